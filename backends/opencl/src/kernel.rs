//! Builds a SPIR-V image into a program and a kernel, specialised for one work-group size.

use std::ffi::{CStr, CString};
use std::ptr::{from_mut, from_ref, null, null_mut};
use std::sync::Arc;

use sycl_hal::abi::features::DeviceFeature;
use sycl_hal::abi::table::ENTRY_NAME;
use sycl_hal::spirv_kernel::{self, Arguments};
use sycl_hal::{Error, Kernel, KernelSource, Result, exit};

use crate::api::{
    self, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
    CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
    CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES,
    CL_PROGRAM_BUILD_LOG, Handle, call, create, kind,
};
use crate::device::Context;
use crate::{error, rewrite};

pub(crate) struct OpenClKernel {
    program: Program,
    handle: Handle<kind::Kernel>,
    group_size: [usize; 3],
    arguments: Arguments,
}

impl OpenClKernel {
    pub(crate) fn new(context: &Arc<Context>, source: &KernelSource<'_>) -> Result<Self> {
        let api = context.api;
        let program = Program::new(context, source)?;
        let name = CString::new(ENTRY_NAME).unwrap_or_default();
        // SAFETY: the program is built and the name is terminated.
        let handle = unsafe { create!(api, clCreateKernel(program.handle, name.as_ptr())) }?;
        let arguments = Arguments::new(source);
        let group_size = spirv_kernel::launched_size(source).map(|extent| extent as usize);
        let kernel = Self { program, handle, group_size, arguments };
        // Addresses arrive as integers, so the driver cannot see which memory a launch uses.
        for access in [
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
        ] {
            let (size, yes) = (size_of::<u32>(), 1u32);
            // SAFETY: each of these properties is a `cl_bool`.
            unsafe {
                call!(api, clSetKernelExecInfo(handle, access, size, (&raw const yes).cast()))
            }?;
        }
        // The driver's compiler has exit handlers of its own.
        exit::reregister_handler();
        Ok(kernel)
    }

    /// # Safety
    /// As for [`Stream::launch`](sycl_hal::Stream::launch), and `queue` is of this kernel's context.
    pub(crate) unsafe fn enqueue(
        &self,
        queue: Handle<kind::Queue>,
        groups: [u32; 3],
        parameters: &[u64],
        event: Option<&mut Handle<kind::Event>>,
    ) -> Result<()> {
        let (api, kernel) = (self.program.context.api, self.handle);
        // SAFETY: every argument is a 64-bit integer, which the driver copies.
        let set = |index, value: &u64| unsafe {
            call!(api, clSetKernelArg(kernel, index, size_of::<u64>(), from_ref(value).cast()))
        };
        let items = [0, 1, 2].map(|axis| groups[axis] as usize * self.group_size[axis]);
        let (items, size) = (items.as_ptr(), self.group_size.as_ptr());
        // SAFETY: both extents have three dimensions, and the caller vouches for the arguments.
        self.arguments.set_and_launch(parameters, set, || unsafe {
            call!(
                api,
                clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    3,
                    null(),
                    items,
                    size,
                    0,
                    null(),
                    event.map_or(null_mut(), from_mut)
                )
            )
        })
    }
}

impl Kernel for OpenClKernel {}

impl Drop for OpenClKernel {
    fn drop(&mut self) {
        // SAFETY: the kernel is ours.
        unsafe { (self.program.context.api.clReleaseKernel)(self.handle) };
    }
}

struct Program {
    context: Arc<Context>,
    handle: Handle<kind::Program>,
}

impl Program {
    fn new(context: &Arc<Context>, source: &KernelSource<'_>) -> Result<Self> {
        let words = spirv_kernel::specialise(source, context.exact, context.sub_group_size)?;
        let not_spirv = || Error::Build { code: "it is not SPIR-V".into(), log: String::new() };
        let mut words = rewrite::for_driver(words, context.workarounds).ok_or_else(not_spirv)?;
        if context.workarounds.refuse_barriers {
            let without = rewrite::remove_barriers(&words).ok_or_else(not_spirv)?;
            if without != words && source.group_size != [1; 3] {
                let lack = "it has a work-group barrier, which PoCL miscompiles. Run it on the `cpu` device instead.";
                return Err(Error::Unavailable(lack.into()));
            }
            words = without;
        }
        let code: &[u8] = bytemuck::cast_slice(&words);
        let options = if context.exact { c"-cl-fp32-correctly-rounded-divide-sqrt" } else { c"" };
        let compile = || Self::from_spirv(context, code)?.build(options)?.check_vectorised(source);
        let Some(cache) = source.cache.filter(|_| !context.workarounds.skip_cache) else {
            return compile();
        };
        cache.get(
            &[b"opencl-2", code, options.to_bytes()],
            |binary| Self::from_binary(context, binary)?.build(options),
            || {
                let program = compile()?;
                let binary = program.binary().ok().filter(|binary| !binary.is_empty());
                Ok((program, binary))
            },
        )
    }

    fn from_spirv(context: &Arc<Context>, code: &[u8]) -> Result<Self> {
        let (api, start, bytes) = (context.api, code.as_ptr().cast(), code.len());
        // SAFETY: the code is as long as stated, and the driver copies it.
        let handle = unsafe { create!(api, clCreateProgramWithIL(context.handle, start, bytes)) }?;
        Ok(Self { context: context.clone(), handle })
    }

    fn from_binary(context: &Arc<Context>, binary: &[u8]) -> Result<Self> {
        let (&Context { api, handle, device, .. }, start) = (&**context, binary.as_ptr());
        // SAFETY: there is one device and one binary, which the driver gave and now copies.
        let handle = unsafe {
            create!(
                api,
                clCreateProgramWithBinary(handle, 1, &device, &binary.len(), &start, null_mut())
            )
        }?;
        Ok(Self { context: context.clone(), handle })
    }

    fn binary(&self) -> Result<Vec<u8>> {
        let (api, capacity, mut bytes) = (self.context.api, size_of::<usize>(), 0usize);
        // SAFETY: the program is of one device, so each property is one size or one pointer, and
        // there is as much room as the driver asks for.
        unsafe {
            let get = |property, value| {
                call!(api, clGetProgramInfo(self.handle, property, capacity, value, null_mut()))
            };
            get(CL_PROGRAM_BINARY_SIZES, (&raw mut bytes).cast())?;
            let mut binary = vec![0u8; bytes];
            let mut start = binary.as_mut_ptr();
            get(CL_PROGRAM_BINARIES, (&raw mut start).cast()).map(|()| binary)
        }
    }

    fn build(self, options: &CStr) -> Result<Self> {
        let (&Context { api, device, .. }, handle) = (&*self.context, self.handle);
        // SAFETY: there is one device and no callback, and the options are terminated.
        match unsafe { (api.clBuildProgram)(handle, 1, &device, options.as_ptr(), null(), null()) }
        {
            status @ error::BUILD_PROGRAM_FAILURE => {
                let code = format!("{} in clBuildProgram", error::name(status));
                Err(Error::Build { code, log: self.log().unwrap_or_default() })
            }
            status => error::check("clBuildProgram", status).map(|()| self),
        }
    }

    /// Applies [`check_vectorised`](crate::workarounds::Workarounds::check_vectorised).
    fn check_vectorised(self, source: &KernelSource<'_>) -> Result<Self> {
        if self.context.workarounds.check_vectorised
            && source.image.needs.contains(DeviceFeature::SubGroups)
            && spirv_kernel::launched_size(source)[0] > 1
        {
            let log = self.log()?;
            if log.contains(&format!("Kernel \"{ENTRY_NAME}\" was not vectorized")) {
                let code = "it has sub-group operations, and was not vectorised".into();
                return Err(Error::Build { code, log });
            }
        }
        Ok(self)
    }

    fn log(&self) -> Result<String> {
        let (&Context { api, device, .. }, log) = (&*self.context, CL_PROGRAM_BUILD_LOG);
        // SAFETY: `query` passes as much room as it states.
        let log = api::query(|capacity, value, size| unsafe {
            call!(api, clGetProgramBuildInfo(self.handle, device, log, capacity, value, size))
        })?;
        Ok(api::text(&log))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours.
        unsafe { (self.context.api.clReleaseProgram)(self.handle) };
    }
}
