//! The part of OpenCL that this back end calls, and how it is loaded.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

pub(crate) use sycl_hal::loader::Handle;
use sycl_hal::loader::{Library, LibraryName};
use sycl_hal::{Error, Result, entry_points};

const LIBRARY: LibraryName =
    LibraryName { linux: "libOpenCL.so.1", macos: "libOpenCL.dylib", windows: "OpenCL.dll" };

/// A `cl_int` that is zero or an error code.
pub(crate) type Status = i32;

/// The types of object that a [`Handle`] points to.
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
    Vendor = 0x102C,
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
    SystemMemoryCapabilities = 0x4194,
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

    fn clGetPlatformIDs(capacity: u32, platforms: *mut Platform, count: *mut u32) -> Status;
    fn clGetExtensionFunctionAddressForPlatform(platform: Platform, name: *const c_char) -> *mut c_void;
    fn clGetDeviceIDs(platform: Platform, types: u64, capacity: u32, devices: *mut Device, count: *mut u32) -> Status;
    fn clGetDeviceInfo(device: Device, property: Property, capacity: usize, value: *mut c_void, size: *mut usize) -> Status;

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
    fn clGetProgramInfo(program: Program, property: u32, capacity: usize, value: *mut c_void, size: *mut usize) -> Status;
    fn clBuildProgram(
        program: Program, count: u32, devices: *const Device, options: *const c_char, notify: Unused,
        data: Unused
    ) -> Status;
    fn clGetProgramBuildInfo(
        program: Program, device: Device, property: u32, capacity: usize, value: *mut c_void, size: *mut usize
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

    fn clGetEventInfo(event: Event, property: u32, capacity: usize, value: *mut c_void, size: *mut usize) -> Status;
    fn clGetEventProfilingInfo(event: Event, property: u32, capacity: usize, value: *mut c_void, size: *mut usize) -> Status;
    fn clWaitForEvents(count: u32, events: *const Event) -> Status;
    fn clReleaseEvent(event: Event) -> Status;
}

entry_points! {
    /// One platform's functions of `cl_intel_unified_shared_memory`.
    struct UsmApi;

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
        let library = unsafe { Library::open(LIBRARY) }.map_err(|error| {
            Error::Unavailable(match error.is_absent {
                true => format!("no OpenCL loader is installed ({error})"),
                false => format!("the OpenCL loader does not load ({error}): reinstall it"),
            })
        })?;
        // SAFETY: the library's functions are those of OpenCL's headers.
        unsafe { Self::resolve(|name| library.address(name)) }.map_err(|name| {
            Error::Unavailable(format!(
                "the OpenCL loader has no `{name}`: install one for OpenCL 2.1 or later"
            ))
        })
    }

    /// `None` if the platform lacks the extension.
    pub(crate) fn usm_api(&self, platform: Platform) -> Option<UsmApi> {
        let find = self.clGetExtensionFunctionAddressForPlatform;
        // SAFETY: the platform is the loader's, and it finds functions by their names.
        unsafe { UsmApi::resolve(|name| find(platform, name.as_ptr())) }.ok()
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
