//! Compiles PTX with the driver's JIT, specialised for one work-group size.
//!
//! The driver keeps what it compiles in a cache of its own, so ours is not used. Only its linker would
//! give out a binary, and that compiles relocatable code, which takes more registers and is slower.

mod target;
mod tensor_maps;

use std::ffi::{CStr, c_int, c_uint};
use std::ptr;
use std::sync::Arc;

use sycl_hal::abi::features::DeviceFeature;
use sycl_hal::abi::table::{ENTRY_NAME, ptx_for_ampere, specialise_ptx};
use sycl_hal::{Error, Kernel, KernelSource, Result};

use self::tensor_maps::TensorMaps;
use crate::api::{
    Api, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_GENERATE_LINE_INFO, Handle, call, kind,
};
use crate::device::Context;
use crate::error;

/// A kernel must ask for more shared memory than this before it is launched.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// A context starts with so much private memory for each thread. A launch that needs more allocates it.
const RESERVED_PRIVATE_BYTES: u64 = 1 << 10;

/// How much of the compiler's log is kept.
const LOG_BYTES: usize = 16 << 10;

pub(crate) struct CudaKernel {
    context: Arc<Context>,
    module: Handle<kind::Module>,
    pub(crate) function: Handle<kind::Function>,
    pub(crate) group_size: [u32; 3],
    pub(crate) local_bytes: u32,
    pub(crate) tensor_maps: TensorMaps,
    private_bytes: u64,
}

impl CudaKernel {
    pub(crate) fn new(context: &Arc<Context>, source: &KernelSource<'_>) -> Result<Self> {
        let &KernelSource { name, image, group_size, local_bytes, specialised, known, .. } = source;
        let name = identifier(name);
        let code = image.code_with(known);
        let ptx = specialise_ptx(&String::from_utf8_lossy(&code), group_size, specialised);
        let capability = context.gpu.capability()?;
        let ptx = if capability >= (8, 0) { ptx_for_ampere(ptx) } else { ptx };
        let ptx = ptx.replace(ENTRY_NAME, &name);
        let is_sm90a = image.needs.contains(DeviceFeature::Sm90a);
        let tensor_maps = if is_sm90a { TensorMaps::of(&ptx)? } else { TensorMaps::default() };
        let name = name + "\0";
        context.with_current(|api| {
            let version = api.version()?;
            let retargeted = (!is_sm90a).then(|| target::retarget(&ptx, capability, version));
            let module = match retargeted.map(|ptx| compile(api, ptx)) {
                // A future driver may number its versions otherwise. Each accepts the image's own.
                None | Some(Err(Error::Build { .. })) => compile(api, ptx),
                Some(result) => result,
            }?;
            let (context, function) = (context.clone(), Handle::NULL);
            let private_bytes = image.private_bytes();
            let mut kernel = Self {
                context,
                module,
                function,
                group_size,
                local_bytes,
                tensor_maps,
                private_bytes,
            };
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

    /// Names the cause of a launch's `error`.
    #[cold]
    pub(crate) fn explain(&self, error: Error) -> Error {
        match error {
            Error::OutOfMemory { call, code } if self.private_bytes > RESERVED_PRIVATE_BYTES => {
                Error::OutOfPrivateMemory { call, code, bytes: self.private_bytes }
            }
            other => other,
        }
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

fn compile(api: &Api, ptx: String) -> Result<Handle<kind::Module>> {
    let has_lines = ptx.contains("\t.loc\t");
    let ptx = ptx + "\0";
    let mut log = vec![0u8; LOG_BYTES + 1];
    let mut options =
        [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_GENERATE_LINE_INFO];
    // A numeric option is passed as the value of the pointer.
    let number = ptr::without_provenance_mut;
    let mut values = [log.as_mut_ptr().cast(), number(LOG_BYTES), number(has_lines.into())];
    let mut module = Handle::NULL;
    // SAFETY: the text is terminated, each option has its value, and the log is as long as stated.
    let status = unsafe {
        (api.cuModuleLoadDataEx)(
            &mut module,
            ptx.as_ptr().cast(),
            options.len() as c_uint,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    if error::is_build_error(status) {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        return Err(Error::Build { code: error::name(api, status), log: log.trim_end().into() });
    }
    error::check(api, "cuModuleLoadDataEx", status).map(|()| module)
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
