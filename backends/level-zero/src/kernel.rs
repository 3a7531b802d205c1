//! Builds a SPIR-V image into a module and a kernel, specialised for one work-group size.

use std::ffi::{CStr, CString};
use std::ptr::{from_ref, null_mut};
use std::sync::Arc;

use level_zero_sys::*;
use sycl_hal::abi::table::ENTRY_NAME;
use sycl_hal::abi::table::spirv::KERNEL_SUB_GROUP_SIZE;
use sycl_hal::spirv_kernel::{self, Arguments};
use sycl_hal::{Error, Kernel, KernelSource, Result, exit};

use crate::api::{Api, Handle, call, create, text};
use crate::device::Context;
use crate::error;

/// Without the first flag, the compiler may reach a buffer by a 32-bit offset.
const FLAGS: &CStr = c"-ze-opt-greater-than-4GB-buffer-required";
const EXACT_FLAGS: &CStr =
    c"-ze-opt-greater-than-4GB-buffer-required -ze-fp32-correctly-rounded-divide-sqrt";

pub(crate) struct LevelZeroKernel {
    module: Module,
    handle: Handle<_ze_kernel_handle_t>,
    arguments: Arguments,
}

impl LevelZeroKernel {
    pub(crate) fn new(context: &Arc<Context>, source: &KernelSource<'_>) -> Result<Self> {
        let module = Module::new(context, source)?;
        let (api, name) = (context.api, CString::new(ENTRY_NAME).unwrap_or_default());
        let stype = ZE_STRUCTURE_TYPE_KERNEL_DESC;
        let description =
            ze_kernel_desc_t { stype, pKernelName: name.as_ptr(), ..Default::default() };
        // SAFETY: the module is built and the name is terminated.
        let handle = unsafe { create!(api, zeKernelCreate(module.handle.0, &description)) }?;
        let arguments = Arguments::new(source);
        let kernel = Self { module, handle, arguments };

        // Addresses arrive as integers, so the driver cannot see which memory a launch uses.
        let any_memory = ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
        let ([x, y, z], stype) =
            (spirv_kernel::launched_size(source), ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
        let mut properties = ze_kernel_properties_t { stype, ..Default::default() };
        // SAFETY: no other thread has the kernel yet, and the pointer is to a local.
        unsafe {
            call!(api, zeKernelSetIndirectAccess(handle.0, any_memory))?;
            call!(api, zeKernelSetGroupSize(handle.0, x, y, z))?;
            call!(api, zeKernelGetProperties(handle.0, &mut properties))?;
        }
        tracing::debug!(
            name = source.name,
            sub_group = properties.maxSubgroupSize,
            private_bytes = properties.privateMemSize,
            spilled_bytes = properties.spillMemSize,
            "compiled"
        );
        // The driver's compiler has exit handlers of its own.
        exit::reregister_handler();
        Ok(kernel)
    }

    /// Sets the kernel's arguments and calls `launch`, which appends a launch and so copies them.
    pub(crate) fn with_arguments(
        &self,
        parameters: &[u64],
        launch: impl FnOnce(ze_kernel_handle_t) -> Result<()>,
    ) -> Result<()> {
        let (api, kernel) = (self.module.context.api, self.handle.0);
        let size = size_of::<u64>();
        // SAFETY: every argument is a 64-bit integer, which the driver copies.
        let set = |index, value: &u64| unsafe {
            call!(api, zeKernelSetArgumentValue(kernel, index, size, from_ref(value).cast()))
        };
        self.arguments.set_and_launch(parameters, set, || launch(kernel))
    }
}

impl Kernel for LevelZeroKernel {}

impl Drop for LevelZeroKernel {
    fn drop(&mut self) {
        // SAFETY: the kernel is ours, and the runtime drops it only when no work uses it.
        unsafe { (self.module.context.api.zeKernelDestroy)(self.handle.0) };
    }
}

struct Module {
    context: Arc<Context>,
    handle: Handle<_ze_module_handle_t>,
}

impl Module {
    fn new(context: &Arc<Context>, source: &KernelSource<'_>) -> Result<Self> {
        let words = spirv_kernel::specialise(source, context.gpu.exact, KERNEL_SUB_GROUP_SIZE)?;
        let code: &[u8] = bytemuck::cast_slice(&words);
        let flags = if context.gpu.exact { EXACT_FLAGS } else { FLAGS };
        let compile = || Self::build(context, ZE_MODULE_FORMAT_IL_SPIRV, code, flags);
        let Some(cache) = source.cache else { return compile() };
        cache.get(
            &[b"level-zero", code, flags.to_bytes()],
            |binary| Self::build(context, ZE_MODULE_FORMAT_NATIVE, binary, flags),
            || {
                let module = compile()?;
                let binary = module.binary().ok().filter(|binary| !binary.is_empty());
                Ok((module, binary))
            },
        )
    }

    fn binary(&self) -> Result<Vec<u8>> {
        let (api, module, mut size) = (self.context.api, self.handle.0, 0);
        // SAFETY: the driver writes no more bytes than it has said there are.
        unsafe {
            call!(api, zeModuleGetNativeBinary(module, &mut size, null_mut()))?;
            let mut binary = vec![0; size];
            call!(api, zeModuleGetNativeBinary(module, &mut size, binary.as_mut_ptr()))?;
            Ok(binary)
        }
    }

    fn build(
        context: &Arc<Context>,
        format: ze_module_format_t,
        code: &[u8],
        flags: &CStr,
    ) -> Result<Self> {
        let Context { api, gpu, handle: Handle(context_handle) } = **context;
        let description = ze_module_desc_t {
            stype: ZE_STRUCTURE_TYPE_MODULE_DESC,
            format,
            inputSize: code.len(),
            pInputModule: code.as_ptr(),
            pBuildFlags: flags.as_ptr(),
            ..Default::default()
        };
        let (mut handle, mut log) = (Handle::NULL, BuildLog(api, null_mut()));
        // SAFETY: the code is as long as stated, the flags are terminated, and the rest are locals.
        match unsafe {
            (api.zeModuleCreate)(
                context_handle,
                gpu.handle.0,
                &description,
                &mut handle.0,
                &mut log.1,
            )
        } {
            result @ (ZE_RESULT_ERROR_MODULE_BUILD_FAILURE
            | ZE_RESULT_ERROR_MODULE_LINK_FAILURE) => {
                let code = format!("{} in zeModuleCreate", error::name(result));
                Err(Error::Build { code, log: log.text().unwrap_or_default() })
            }
            result => error::check("zeModuleCreate", result)
                .map(|()| Self { context: context.clone(), handle }),
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and its one kernel is gone.
        unsafe { (self.context.api.zeModuleDestroy)(self.handle.0) };
    }
}

/// A module's build log. The handle is null if the compiler never ran.
struct BuildLog(&'static Api, ze_module_build_log_handle_t);

impl BuildLog {
    fn text(&self) -> Result<String> {
        let (&Self(api, log), mut size) = (self, 0);
        if log.is_null() {
            return Ok(String::new());
        }
        // SAFETY: the driver writes no more characters than it has said there are.
        unsafe {
            call!(api, zeModuleBuildLogGetString(log, &mut size, null_mut()))?;
            let mut characters = vec![0; size + 1];
            call!(api, zeModuleBuildLogGetString(log, &mut size, characters.as_mut_ptr()))?;
            Ok(text(&characters))
        }
    }
}

impl Drop for BuildLog {
    fn drop(&mut self) {
        if !self.1.is_null() {
            // SAFETY: the log is ours.
            unsafe { (self.0.zeModuleBuildLogDestroy)(self.1) };
        }
    }
}
