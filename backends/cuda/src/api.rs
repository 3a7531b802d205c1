//! The part of the driver API that this back end calls, and how it is loaded.

use std::ffi::{CStr, OsStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;

pub(crate) use sycl_hal::loader::Handle;
use sycl_hal::loader::{Library, LibraryName};
use sycl_hal::{Error, Result, entry_points};

const LIBRARY: LibraryName =
    LibraryName { linux: "libcuda.so.1", macos: "libcuda.dylib", windows: "nvcuda.dll" };

/// CUDA 11.0, the first to compile PTX 7.0.
const OLDEST_VERSION: c_int = 11_000;

/// A `CUresult`.
pub(crate) type Status = c_uint;

/// The types of object that a [`Handle`] points to.
pub(crate) mod kind {
    pub(crate) enum Context {}
    pub(crate) enum Event {}
    pub(crate) enum Function {}
    pub(crate) enum Graph {}
    pub(crate) enum GraphExec {}
    pub(crate) enum Module {}
    pub(crate) enum Stream {}
}

/// A `CUdevice_attribute`.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Attribute {
    MaxThreadsPerBlock = 1,
    MaxBlockDimX = 2,
    MaxBlockDimY = 3,
    MaxBlockDimZ = 4,
    MaxGridDimX = 5,
    MaxGridDimY = 6,
    MaxGridDimZ = 7,
    MultiprocessorCount = 16,
    KernelExecTimeout = 17,
    Integrated = 18,
    ComputeMode = 20,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    PageableMemoryAccess = 88,
    ConcurrentManagedAccess = 89,
    MaxSharedMemoryPerBlockOptin = 97,
}

pub(crate) const CU_COMPUTEMODE_PROHIBITED: u32 = 2;
pub(crate) const CU_EVENT_DEFAULT: c_uint = 0;
pub(crate) const CU_EVENT_DISABLE_TIMING: c_uint = 2;
pub(crate) const CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_uint = 8;
pub(crate) const CU_JIT_ERROR_LOG_BUFFER: c_uint = 5;
pub(crate) const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_uint = 6;
pub(crate) const CU_JIT_GENERATE_LINE_INFO: c_uint = 13;
pub(crate) const CU_LAUNCH_PARAM_END: *mut c_void = ptr::null_mut();
pub(crate) const CU_LAUNCH_PARAM_BUFFER_POINTER: *mut c_void = ptr::without_provenance_mut(1);
pub(crate) const CU_LAUNCH_PARAM_BUFFER_SIZE: *mut c_void = ptr::without_provenance_mut(2);
pub(crate) const CU_MEM_ATTACH_GLOBAL: c_uint = 1;
pub(crate) const CU_MEMHOSTALLOC_DEVICEMAP: c_uint = 2;
pub(crate) const CU_MEMHOSTREGISTER_DEVICEMAP: c_uint = 2;
pub(crate) const CU_POINTER_ATTRIBUTE_MEMORY_TYPE: c_uint = 2;
pub(crate) const CU_STREAM_CAPTURE_MODE_RELAXED: c_uint = 2;
pub(crate) const CU_STREAM_NON_BLOCKING: c_uint = 1;
pub(crate) const CU_TENSOR_MAP_DATA_TYPE_UINT8: c_uint = 0;
pub(crate) const CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE: c_uint = 0;
pub(crate) const CU_TENSOR_MAP_INTERLEAVE_NONE: c_uint = 0;
pub(crate) const CU_TENSOR_MAP_L2_PROMOTION_L2_256B: c_uint = 3;
pub(crate) const CU_TENSOR_MAP_SWIZZLE_128B: c_uint = 3;

/// Calls an entry point and turns its status into a `Result` that names it.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let api: &$crate::api::Api = $api;
        $crate::error::check(api, stringify!($name), (api.$name)($($argument),*))
    }};
}
pub(crate) use call;

entry_points! {
    /// The driver's functions, as `cuda.h` declares them.
    struct Api;

    fn cuInit(flags: c_uint) -> Status;
    fn cuDriverGetVersion(version: *mut c_int) -> Status;
    fn cuGetErrorName(status: Status, name: *mut *const c_char) -> Status;

    fn cuDeviceGetCount(count: *mut c_int) -> Status;
    fn cuDeviceGet(device: *mut c_int, ordinal: c_int) -> Status;
    fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int) -> Status;
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: Attribute, device: c_int) -> Status;
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int) -> Status;
    fn cuDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) -> Status;

    fn cuDevicePrimaryCtxRetain(context: *mut Handle<kind::Context>, device: c_int) -> Status;
    fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status;
    fn cuCtxGetCurrent(context: *mut Handle<kind::Context>) -> Status;
    fn cuCtxPushCurrent_v2(context: Handle<kind::Context>) -> Status;
    fn cuCtxPopCurrent_v2(context: *mut Handle<kind::Context>) -> Status;
    fn cuCtxEnablePeerAccess(peer: Handle<kind::Context>, flags: c_uint) -> Status;

    fn cuMemAllocManaged(address: *mut u64, bytes: usize, flags: c_uint) -> Status;
    fn cuMemAlloc_v2(address: *mut u64, bytes: usize) -> Status;
    fn cuMemFree_v2(address: u64) -> Status;
    fn cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint) -> Status;
    fn cuMemHostGetDevicePointer_v2(address: *mut u64, pointer: *mut c_void, flags: c_uint) -> Status;
    fn cuMemFreeHost(pointer: *mut c_void) -> Status;
    fn cuMemHostRegister_v2(pointer: *mut c_void, bytes: usize, flags: c_uint) -> Status;
    fn cuMemHostUnregister(pointer: *mut c_void) -> Status;
    fn cuPointerGetAttributes(
        count: c_uint, attributes: *mut c_uint, values: *mut *mut c_void, address: u64
    ) -> Status;

    fn cuModuleLoadDataEx(
        module: *mut Handle<kind::Module>, image: *const c_void,
        count: c_uint, options: *mut c_uint, values: *mut *mut c_void
    ) -> Status;
    fn cuModuleUnload(module: Handle<kind::Module>) -> Status;
    fn cuModuleGetFunction(
        function: *mut Handle<kind::Function>, module: Handle<kind::Module>, name: *const c_char
    ) -> Status;
    fn cuFuncSetAttribute(function: Handle<kind::Function>, attribute: c_uint, value: c_int) -> Status;

    fn cuStreamCreate(stream: *mut Handle<kind::Stream>, flags: c_uint) -> Status;
    fn cuStreamDestroy_v2(stream: Handle<kind::Stream>) -> Status;
    fn cuStreamQuery(stream: Handle<kind::Stream>) -> Status;
    fn cuStreamSynchronize(stream: Handle<kind::Stream>) -> Status;
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle<kind::Stream>) -> Status;
    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Handle<kind::Stream>) -> Status;
    fn cuStreamWaitEvent(stream: Handle<kind::Stream>, event: Handle<kind::Event>, flags: c_uint) -> Status;
    fn cuMemPrefetchAsync(address: u64, bytes: usize, device: c_int, stream: Handle<kind::Stream>) -> Status;
    fn cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle<kind::Stream>) -> Status;
    fn cuMemsetD32Async(to: u64, word: c_uint, words: usize, stream: Handle<kind::Stream>) -> Status;
    fn cuLaunchKernel(
        function: Handle<kind::Function>,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint, stream: Handle<kind::Stream>,
        parameters: *mut *mut c_void, extra: *mut *mut c_void
    ) -> Status;

    fn cuStreamBeginCapture_v2(stream: Handle<kind::Stream>, mode: c_uint) -> Status;
    fn cuStreamEndCapture(stream: Handle<kind::Stream>, graph: *mut Handle<kind::Graph>) -> Status;
    fn cuGraphInstantiate_v2(
        exec: *mut Handle<kind::GraphExec>, graph: Handle<kind::Graph>,
        faulty_node: *mut *mut c_void, log: *mut c_char, log_bytes: usize
    ) -> Status;
    fn cuGraphDestroy(graph: Handle<kind::Graph>) -> Status;
    fn cuGraphLaunch(exec: Handle<kind::GraphExec>, stream: Handle<kind::Stream>) -> Status;
    fn cuGraphExecDestroy(exec: Handle<kind::GraphExec>) -> Status;

    fn cuEventCreate(event: *mut Handle<kind::Event>, flags: c_uint) -> Status;
    fn cuEventDestroy_v2(event: Handle<kind::Event>) -> Status;
    fn cuEventRecord(event: Handle<kind::Event>, stream: Handle<kind::Stream>) -> Status;
    fn cuEventQuery(event: Handle<kind::Event>) -> Status;
    fn cuEventSynchronize(event: Handle<kind::Event>) -> Status;
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle<kind::Event>, end: Handle<kind::Event>) -> Status;

    #[optional]
    fn cuTensorMapEncodeTiled(
        map: *mut c_void, data_type: c_uint, rank: c_uint, address: u64,
        extent: *const u64, strides: *const u64, box_extent: *const u32, steps: *const u32,
        interleave: c_uint, swizzle: c_uint, promotion: c_uint, fill: c_uint
    ) -> Status;
    #[optional]
    fn cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: c_int) -> Status;
    #[optional]
    fn cuDeviceGetUuid(uuid: *mut [u8; 16], device: c_int) -> Status;
}

impl Api {
    /// The system's driver, loaded on the first call.
    pub(crate) fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(|| Self::load(LIBRARY.as_ref())).as_ref().map_err(Error::clone)
    }

    pub(crate) fn load(path: &OsStr) -> Result<Self> {
        // SAFETY: the driver's initialisers ask nothing of the program that loads it.
        let library = unsafe { Library::open(path) }.map_err(|error| {
            Error::Unavailable(match error.is_absent {
                true => format!("no CUDA driver is installed ({error})"),
                false => format!("the CUDA driver does not load ({error}): reinstall it"),
            })
        })?;
        // SAFETY: the library's functions are those of `cuda.h`.
        unsafe { Self::start(|name| library.address(name)) }
    }

    /// Initialises the driver.
    ///
    /// # Safety
    /// `find` returns null, or the address of the function that has this name in `cuda.h`.
    pub(crate) unsafe fn start(find: impl Fn(&CStr) -> *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        let api = unsafe { Self::resolve(find) }.map_err(|name| {
            Error::Unavailable(format!(
                "the CUDA driver has no `{name}`: update it to one for CUDA {} or later",
                version_name(OLDEST_VERSION)
            ))
        })?;
        // SAFETY: zero is the only value of the flags.
        unsafe { call!(&api, cuInit(0)) }.map_err(|error| Error::Unavailable(error.to_string()))?;
        match api.version()? {
            OLDEST_VERSION.. => Ok(api),
            version => Err(Error::Unavailable(format!(
                "the driver is for CUDA {}: update it to one for CUDA {} or later",
                version_name(version),
                version_name(OLDEST_VERSION)
            ))),
        }
    }

    /// The newest CUDA that the driver supports, as 1000 × major + 10 × minor.
    pub(crate) fn version(&self) -> Result<c_int> {
        let mut version = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(self, cuDriverGetVersion(&mut version)) }?;
        Ok(version)
    }
}

pub(crate) fn version_name(version: c_int) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}
