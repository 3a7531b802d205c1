//! PTX, compiled by the driver for one shape of launch.

mod compiler;

use std::ffi::c_int;
use std::sync::Arc;

use sycl_hal::abi::table::{ENTRY_NAME, specialise_ptx};
use sycl_hal::{Kernel, KernelSource, Result};

use crate::api::{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, Handle, call, kind};
use crate::device::Context;

/// A kernel must ask for more shared memory than this before it is launched.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

pub(crate) struct CudaKernel {
    context: Arc<Context>,
    module: Handle<kind::Module>,
    pub(crate) function: Handle<kind::Function>,
    pub(crate) group_size: [u32; 3],
    pub(crate) local_bytes: u32,
}

impl CudaKernel {
    pub(crate) fn new(context: &Arc<Context>, source: &KernelSource<'_>) -> Result<Self> {
        let &KernelSource { name, image, group_size, local_bytes, specialised, cache } = source;
        let name = identifier(name);
        let ptx = specialise_ptx(&String::from_utf8_lossy(&image.code), group_size, specialised);
        let ptx = ptx.replace(ENTRY_NAME, &name);
        let name = name + "\0";
        context.enter(|api| {
            let module = compiler::load(api, &ptx, cache)?;
            let (context, function) = (context.clone(), Handle::NULL);
            let mut kernel = Self { context, module, function, group_size, local_bytes };
            let name = name.as_ptr().cast();
            // SAFETY: the module is loaded and the name is terminated.
            unsafe { call!(api, cuModuleGetFunction(&mut kernel.function, module, name)) }?;
            if local_bytes > DEFAULT_SHARED_BYTES {
                let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                let bytes = c_int::try_from(local_bytes).unwrap_or(c_int::MAX);
                // SAFETY: the function's module is loaded.
                unsafe { call!(api, cuFuncSetAttribute(kernel.function, limit, bytes)) }?;
            }
            Ok(kernel)
        })
    }
}

impl Kernel for CudaKernel {}

impl Drop for CudaKernel {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and the runtime drops it only when no work uses it.
        self.context.release(|api| unsafe { call!(api, cuModuleUnload(self.module)) });
    }
}

/// A PTX identifier that reads like `name`, so that a profiler can tell kernels apart.
fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.take(24).fold("sycl".to_owned(), |identifier, word| identifier + "_" + word)
}

#[cfg(test)]
mod tests {
    use super::identifier;

    #[test]
    fn any_name_becomes_an_identifier() {
        assert_eq!(identifier("app::blur<f32>::{closure#0}"), "sycl_app_blur_f32_closure_0");
        assert_eq!(identifier("größe\0; .entry"), "sycl_gr_e_entry");
        assert_eq!(identifier(""), "sycl");
    }
}
