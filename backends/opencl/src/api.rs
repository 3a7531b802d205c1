//! The part of OpenCL that this back end calls, and how it is loaded.

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::{mem, ptr};

use libloading::Library;
use sycl_hal::{Error, Result};

const LIBRARY: &str = "libOpenCL.so.1";

/// A `cl_int` that is zero or an error code.
pub(crate) type Status = i32;

/// The driver's opaque pointer to an object of kind `K`.
#[repr(transparent)]
pub(crate) struct Handle<K>(*mut c_void, PhantomData<K>);

// SAFETY: a handle is never dereferenced here, and OpenCL takes any from any thread.
unsafe impl<K> Send for Handle<K> {}
// SAFETY: as for `Send`. A kernel's arguments are the one exception, and a lock guards them.
unsafe impl<K> Sync for Handle<K> {}

impl<K> Handle<K> {
    pub(crate) const NULL: Self = Self(ptr::null_mut(), PhantomData);

    pub(crate) fn as_ptr(self) -> *mut c_void {
        self.0
    }
}

impl<K> Clone for Handle<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Handle<K> {}

/// The kinds of [`Handle`].
pub(crate) mod kind {
    pub(crate) enum Context {}
    pub(crate) enum Device {}
    pub(crate) enum Event {}
    pub(crate) enum Kernel {}
    pub(crate) enum Platform {}
    pub(crate) enum Program {}
    pub(crate) enum Queue {}
}

/// A `cl_device_info`.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Property {
    Type = 0x1000,
    ComputeUnits = 0x1002,
    MaxWorkGroupSize = 0x1004,
    MaxWorkItemSizes = 0x1005,
    AddressBits = 0x100D,
    MaxAllocation = 0x1010,
    SingleFpConfig = 0x101B,
    GlobalMemory = 0x101F,
    LocalMemory = 0x1023,
    Name = 0x102B,
    DriverVersion = 0x102D,
    Version = 0x102F,
    Extensions = 0x1030,
    HostUnifiedMemory = 0x1035,
    IlVersion = 0x105B,
    GenericAddressSpace = 0x1069,
    Uuid = 0x106A,
    SubGroupSizes = 0x4108,
    HostMemoryCapabilities = 0x4190,
    SharedMemoryCapabilities = 0x4192,
}

pub(crate) const CL_COMPLETE: Status = 0;
pub(crate) const CL_DEVICE_TYPE_CPU: u64 = 1 << 1;
pub(crate) const CL_DEVICE_TYPE_GPU: u64 = 1 << 2;
pub(crate) const CL_EVENT_COMMAND_EXECUTION_STATUS: u32 = 0x11D3;
pub(crate) const CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT: u64 = 1 << 7;
pub(crate) const CL_FP_DENORM: u64 = 1 << 0;
pub(crate) const CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL: u32 = 0x4201;
pub(crate) const CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL: u32 = 0x4200;
pub(crate) const CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL: u32 = 0x4202;
pub(crate) const CL_PROFILING_COMMAND_END: u32 = 0x1283;
pub(crate) const CL_PROGRAM_BINARIES: u32 = 0x1166;
pub(crate) const CL_PROGRAM_BINARY_SIZES: u32 = 0x1165;
pub(crate) const CL_PROGRAM_BUILD_LOG: u32 = 0x1183;
pub(crate) const CL_QUEUE_PROFILING_ENABLE: u64 = 1 << 1;
pub(crate) const CL_QUEUE_PROPERTIES: u64 = 0x1093;
pub(crate) const CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL: u64 = 1 << 1;
pub(crate) const CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL: u64 = 1 << 2;

/// Calls an entry point and turns its status into a `Result` that names it.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::error::check(stringify!($name), ($api.$name)($($argument),*))
    };
}
pub(crate) use call;

/// Like [`call`], for an entry point that returns an object and takes its status as a last argument.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        let object = ($api.$name)($($argument,)* &mut status);
        $crate::error::check(stringify!($name), status).map(|()| object)
    }};
}
pub(crate) use create;

macro_rules! entry_points {
    ($(#[$doc:meta])* struct $table:ident;
     $(fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[expect(non_snake_case, reason = "the driver's names")]
        pub(crate) struct $table {
            $(pub(crate) $name: unsafe extern "C" fn($($argument: $ty),*) -> $result,)*
        }

        impl $table {
            /// Fails with the name of the first function that is missing.
            ///
            /// # Safety
            /// `find` gives null, or the address of OpenCL's function of that name.
            unsafe fn resolve(find: impl Fn(&CStr) -> *mut c_void) -> std::result::Result<Self, &'static str> {
                Ok(Self {
                    $($name: {
                        let name = concat!(stringify!($name), "\0").as_bytes();
                        let address = find(CStr::from_bytes_until_nul(name).unwrap_or_default());
                        // SAFETY: the type is the function's declaration in OpenCL's headers.
                        unsafe { function(address) }.ok_or(stringify!($name))?
                    },)*
                })
            }
        }
    };
}

/// # Safety
/// `address` is null or a function of type `F`.
unsafe fn function<F>(address: *mut c_void) -> Option<F> {
    // SAFETY: the caller's promise.
    (!address.is_null()).then(|| unsafe { mem::transmute_copy(&address) })
}

type Context = Handle<kind::Context>;
type Device = Handle<kind::Device>;
type Event = Handle<kind::Event>;
type Kernel = Handle<kind::Kernel>;
type Platform = Handle<kind::Platform>;
type Program = Handle<kind::Program>;
type Queue = Handle<kind::Queue>;

/// A callback, or its data. This back end passes only null.
type Unused = *const c_void;

entry_points! {
    /// The loader's functions.
    struct Api;

    fn clGetPlatformIDs(room: u32, platforms: *mut Platform, count: *mut u32) -> Status;
    fn clGetExtensionFunctionAddressForPlatform(platform: Platform, name: *const c_char) -> *mut c_void;
    fn clGetDeviceIDs(platform: Platform, types: u64, room: u32, devices: *mut Device, count: *mut u32) -> Status;
    fn clGetDeviceInfo(device: Device, property: Property, room: usize, value: *mut c_void, size: *mut usize) -> Status;

    fn clCreateContext(
        properties: *const isize, count: u32, devices: *const Device, notify: Unused, data: Unused,
        status: *mut Status
    ) -> Context;
    fn clReleaseContext(context: Context) -> Status;

    fn clCreateProgramWithIL(context: Context, code: *const c_void, bytes: usize, status: *mut Status) -> Program;
    fn clCreateProgramWithBinary(
        context: Context, count: u32, devices: *const Device, bytes: *const usize,
        binaries: *const *const u8, statuses: *mut Status, status: *mut Status
    ) -> Program;
    fn clGetProgramInfo(program: Program, property: u32, room: usize, value: *mut c_void, size: *mut usize) -> Status;
    fn clBuildProgram(
        program: Program, count: u32, devices: *const Device, options: *const c_char, notify: Unused,
        data: Unused
    ) -> Status;
    fn clGetProgramBuildInfo(
        program: Program, device: Device, property: u32, room: usize, value: *mut c_void, size: *mut usize
    ) -> Status;
    fn clReleaseProgram(program: Program) -> Status;
    fn clCreateKernel(program: Program, name: *const c_char, status: *mut Status) -> Kernel;
    fn clSetKernelExecInfo(kernel: Kernel, property: u32, size: usize, value: *const c_void) -> Status;
    fn clSetKernelArg(kernel: Kernel, index: u32, size: usize, value: *const c_void) -> Status;
    fn clReleaseKernel(kernel: Kernel) -> Status;

    fn clCreateCommandQueueWithProperties(
        context: Context, device: Device, properties: *const u64, status: *mut Status
    ) -> Queue;
    fn clEnqueueNDRangeKernel(
        queue: Queue, kernel: Kernel, dimensions: u32, offset: *const usize, global: *const usize,
        local: *const usize, waits: u32, wait_for: *const Event, event: *mut Event
    ) -> Status;
    fn clEnqueueMarkerWithWaitList(queue: Queue, waits: u32, wait_for: *const Event, event: *mut Event) -> Status;
    fn clFlush(queue: Queue) -> Status;
    fn clFinish(queue: Queue) -> Status;
    fn clReleaseCommandQueue(queue: Queue) -> Status;

    fn clGetEventInfo(event: Event, property: u32, room: usize, value: *mut c_void, size: *mut usize) -> Status;
    fn clGetEventProfilingInfo(event: Event, property: u32, room: usize, value: *mut c_void, size: *mut usize) -> Status;
    fn clWaitForEvents(count: u32, events: *const Event) -> Status;
    fn clReleaseEvent(event: Event) -> Status;
}

entry_points! {
    /// One platform's functions of `cl_intel_unified_shared_memory`.
    struct UnifiedMemory;

    fn clDeviceMemAllocINTEL(
        context: Context, device: Device, properties: *const u64, bytes: usize, alignment: u32,
        status: *mut Status
    ) -> *mut c_void;
    fn clSharedMemAllocINTEL(
        context: Context, device: Device, properties: *const u64, bytes: usize, alignment: u32,
        status: *mut Status
    ) -> *mut c_void;
    fn clHostMemAllocINTEL(
        context: Context, properties: *const u64, bytes: usize, alignment: u32, status: *mut Status
    ) -> *mut c_void;
    fn clMemFreeINTEL(context: Context, memory: *mut c_void) -> Status;
    fn clEnqueueMemcpyINTEL(
        queue: Queue, blocking: u32, to: *mut c_void, from: *const c_void, bytes: usize, waits: u32,
        wait_for: *const Event, event: *mut Event
    ) -> Status;
    fn clEnqueueMemFillINTEL(
        queue: Queue, to: *mut c_void, pattern: *const c_void, pattern_bytes: usize, bytes: usize,
        waits: u32, wait_for: *const Event, event: *mut Event
    ) -> Status;
}

impl Api {
    /// The system's loader, loaded on the first call.
    pub(crate) fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(Self::load).as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        // SAFETY: the loader's initialisers ask nothing of the program that loads it.
        let library = unsafe { Library::new(LIBRARY) }.map_err(|error| {
            let reason = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            Error::Unavailable(format!("no OpenCL loader is installed ({reason})"))
        })?;
        // Drivers have threads and exit handlers, so the loader must never be unloaded.
        let library = Box::leak(Box::new(library));
        // SAFETY: a symbol is read as an address, and the loader's symbols are OpenCL's functions.
        unsafe { Self::resolve(|name| library.get(name).map_or(ptr::null_mut(), |found| *found)) }
            .map_err(|name| {
                Error::Unavailable(format!(
                    "the OpenCL loader has no `{name}`: install one for OpenCL 2.1 or later"
                ))
            })
    }

    /// `None` if the platform lacks the extension.
    pub(crate) fn unified_memory(&self, platform: Platform) -> Option<UnifiedMemory> {
        let find = self.clGetExtensionFunctionAddressForPlatform;
        // SAFETY: the platform is the loader's, and it finds functions by their names.
        unsafe { UnifiedMemory::resolve(|name| find(platform, name.as_ptr())) }.ok()
    }
}

/// The value of a `clGet…Info` function, which `get` calls with its last three arguments.
pub(crate) fn query(get: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    get(0, ptr::null_mut(), &mut size)?;
    let mut value = vec![0; size];
    if size > 0 {
        get(size, value.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(value)
}

/// A value that is a terminated string.
pub(crate) fn text(value: &[u8]) -> String {
    CStr::from_bytes_until_nul(value).unwrap_or_default().to_string_lossy().trim().into()
}
