//! The part of the driver API that this back end calls, and how it is loaded.

use std::error::Error as _;
use std::ffi::{OsStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;
use sycl_hal::{Error, Result};

/// The name under which the driver installs itself. `libcuda.so` comes only with development files.
const LIBRARY: &str = "libcuda.so.1";

/// CUDA 11.0, the first to compile PTX 7.0.
const OLDEST_VERSION: c_int = 11_000;

/// A `CUresult`.
pub(crate) type Status = c_uint;

/// The driver's opaque pointer to an object of kind `K`.
#[repr(transparent)]
pub(crate) struct Handle<K>(*mut c_void, PhantomData<K>);

// SAFETY: a handle is never dereferenced here, and the driver API takes any from any thread.
unsafe impl<K> Send for Handle<K> {}
// SAFETY: as for `Send`.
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

impl<K> PartialEq for Handle<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// The kinds of [`Handle`].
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
    Integrated = 18,
    ComputeMode = 20,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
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
pub(crate) const CU_POINTER_ATTRIBUTE_MEMORY_TYPE: c_uint = 2;
pub(crate) const CU_STREAM_CAPTURE_MODE_RELAXED: c_uint = 2;
pub(crate) const CU_STREAM_NON_BLOCKING: c_uint = 1;

/// Calls an entry point and turns its status into a `Result` that names it.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let api: &$crate::api::Api = $api;
        $crate::error::check(api, stringify!($name), (api.$name)($($argument),*))
    }};
}
pub(crate) use call;

type GetUuid = unsafe extern "C" fn(uuid: *mut [u8; 16], device: c_int) -> Status;

macro_rules! entry_points {
    ($(fn $name:ident($($argument:ident: $ty:ty),*);)*) => {
        /// A loaded and initialised driver.
        #[expect(non_snake_case, reason = "the driver's names")]
        pub(crate) struct Api {
            $(pub(crate) $name: unsafe extern "C" fn($($argument: $ty),*) -> Status,)*
            /// The newest version that the driver has. Only the second tells MIG instances apart.
            pub(crate) cuDeviceGetUuid: Option<GetUuid>,
        }

        impl Api {
            #[cfg(test)]
            pub(crate) const REQUIRED: &[&str] = &[$(stringify!($name)),*];

            fn resolve(library: &'static Library) -> Result<Self> {
                // SAFETY: each type is the function's declaration in `cuda.h`.
                unsafe {
                    Ok(Self {
                        $($name: symbol(library, stringify!($name))?,)*
                        cuDeviceGetUuid: symbol(library, "cuDeviceGetUuid_v2")
                            .or_else(|_| symbol(library, "cuDeviceGetUuid"))
                            .ok(),
                    })
                }
            }
        }
    };
}

entry_points! {
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuGetErrorName(status: Status, name: *mut *const c_char);

    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut c_int, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: Attribute, device: c_int);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    fn cuDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int);

    fn cuDevicePrimaryCtxRetain(context: *mut Handle<kind::Context>, device: c_int);
    fn cuDevicePrimaryCtxRelease_v2(device: c_int);
    fn cuCtxGetCurrent(context: *mut Handle<kind::Context>);
    fn cuCtxPushCurrent_v2(context: Handle<kind::Context>);
    fn cuCtxPopCurrent_v2(context: *mut Handle<kind::Context>);
    fn cuCtxEnablePeerAccess(peer: Handle<kind::Context>, flags: c_uint);

    fn cuMemAllocManaged(address: *mut u64, bytes: usize, flags: c_uint);
    fn cuMemAlloc_v2(address: *mut u64, bytes: usize);
    fn cuMemFree_v2(address: u64);
    fn cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemHostGetDevicePointer_v2(address: *mut u64, pointer: *mut c_void, flags: c_uint);
    fn cuMemFreeHost(pointer: *mut c_void);
    fn cuPointerGetAttributes(
        count: c_uint, attributes: *mut c_uint, values: *mut *mut c_void, address: u64
    );

    fn cuModuleLoadDataEx(
        module: *mut Handle<kind::Module>, image: *const c_void,
        count: c_uint, options: *mut c_uint, values: *mut *mut c_void
    );
    fn cuModuleUnload(module: Handle<kind::Module>);
    fn cuModuleGetFunction(
        function: *mut Handle<kind::Function>, module: Handle<kind::Module>, name: *const c_char
    );
    fn cuFuncSetAttribute(function: Handle<kind::Function>, attribute: c_uint, value: c_int);

    fn cuStreamCreate(stream: *mut Handle<kind::Stream>, flags: c_uint);
    fn cuStreamDestroy_v2(stream: Handle<kind::Stream>);
    fn cuStreamSynchronize(stream: Handle<kind::Stream>);
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle<kind::Stream>);
    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Handle<kind::Stream>);
    fn cuStreamWaitEvent(stream: Handle<kind::Stream>, event: Handle<kind::Event>, flags: c_uint);
    fn cuMemPrefetchAsync(address: u64, bytes: usize, device: c_int, stream: Handle<kind::Stream>);
    fn cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle<kind::Stream>);
    fn cuMemsetD32Async(to: u64, word: c_uint, words: usize, stream: Handle<kind::Stream>);
    fn cuLaunchKernel(
        function: Handle<kind::Function>,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint, stream: Handle<kind::Stream>,
        parameters: *mut *mut c_void, extra: *mut *mut c_void
    );

    fn cuStreamBeginCapture_v2(stream: Handle<kind::Stream>, mode: c_uint);
    fn cuStreamEndCapture(stream: Handle<kind::Stream>, graph: *mut Handle<kind::Graph>);
    fn cuGraphInstantiate_v2(
        ready: *mut Handle<kind::GraphExec>, graph: Handle<kind::Graph>,
        faulty_node: *mut *mut c_void, log: *mut c_char, log_bytes: usize
    );
    fn cuGraphDestroy(graph: Handle<kind::Graph>);
    fn cuGraphLaunch(ready: Handle<kind::GraphExec>, stream: Handle<kind::Stream>);
    fn cuGraphExecDestroy(ready: Handle<kind::GraphExec>);

    fn cuEventCreate(event: *mut Handle<kind::Event>, flags: c_uint);
    fn cuEventDestroy_v2(event: Handle<kind::Event>);
    fn cuEventRecord(event: Handle<kind::Event>, stream: Handle<kind::Stream>);
    fn cuEventQuery(event: Handle<kind::Event>);
    fn cuEventSynchronize(event: Handle<kind::Event>);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle<kind::Event>, end: Handle<kind::Event>);
}

/// # Safety
/// `F` is the type of the function called `name`.
unsafe fn symbol<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    unsafe { library.get::<F>(name) }.map(|function| *function).map_err(|_| {
        Error::Unavailable(format!(
            "the CUDA driver has no `{name}`: update it to one for CUDA {} or later",
            version_name(OLDEST_VERSION)
        ))
    })
}

impl Api {
    /// The system's driver, loaded on the first call.
    pub(crate) fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(|| Self::load(LIBRARY.as_ref())).as_ref().map_err(Error::clone)
    }

    pub(crate) fn load(path: &OsStr) -> Result<Self> {
        // SAFETY: the driver's initialisers ask nothing of the program that loads it.
        let library = unsafe { Library::new(path) }.map_err(|error| {
            let reason = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            Error::Unavailable(
                match reason.starts_with(&format!("{}: cannot open", path.display())) {
                    true => format!("no CUDA driver is installed ({reason})"),
                    false => format!("the CUDA driver does not load ({reason}): reinstall it"),
                },
            )
        })?;
        // The driver has threads and exit handlers, so it must never be unloaded.
        let api = Self::resolve(Box::leak(Box::new(library)))?;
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
