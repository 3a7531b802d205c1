//! The part of Level Zero that this back end calls, and how it is loaded.

use std::ffi::c_char;
use std::ptr::null_mut;
use std::sync::OnceLock;

use level_zero_sys::*;
pub(crate) use sycl_hal::loader::Handle;
use sycl_hal::loader::{Library, LibraryName};
use sycl_hal::{Error, Result, entry_points};

const LIBRARY: LibraryName = LibraryName {
    linux: "libze_loader.so.1",
    macos: "libze_loader.dylib",
    windows: "ze_loader.dll",
};

/// Calls an entry point and turns its result into a `Result` that names it.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::error::check(stringify!($name), ($api.$name)($($argument),*))
    };
}
pub(crate) use call;

/// Like [`call`], for an entry point that gives a handle through a last argument.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut handle = $crate::api::Handle::NULL;
        $crate::api::call!($api, $name($($argument,)* &mut handle.0)).map(|()| handle)
    }};
}
pub(crate) use create;

entry_points! {
    /// The loader's functions.
    struct Api;

    zeInit: ze_pfnInit_t,
    zeDriverGet: ze_pfnDriverGet_t,
    zeDriverGetApiVersion: ze_pfnDriverGetApiVersion_t,
    zeDriverGetProperties: ze_pfnDriverGetProperties_t,
    zeDriverGetExtensionProperties: ze_pfnDriverGetExtensionProperties_t,

    zeDeviceGet: ze_pfnDeviceGet_t,
    zeDeviceGetProperties: ze_pfnDeviceGetProperties_t,
    zeDeviceGetComputeProperties: ze_pfnDeviceGetComputeProperties_t,
    zeDeviceGetModuleProperties: ze_pfnDeviceGetModuleProperties_t,
    zeDeviceGetMemoryProperties: ze_pfnDeviceGetMemoryProperties_t,
    zeDeviceGetMemoryAccessProperties: ze_pfnDeviceGetMemoryAccessProperties_t,
    zeDeviceGetCommandQueueGroupProperties: ze_pfnDeviceGetCommandQueueGroupProperties_t,

    zeContextCreate: ze_pfnContextCreate_t,
    zeContextGetStatus: ze_pfnContextGetStatus_t,
    zeContextDestroy: ze_pfnContextDestroy_t,

    zeMemAllocDevice: ze_pfnMemAllocDevice_t,
    zeMemAllocHost: ze_pfnMemAllocHost_t,
    zeMemAllocShared: ze_pfnMemAllocShared_t,
    zeMemFree: ze_pfnMemFree_t,

    zeModuleCreate: ze_pfnModuleCreate_t,
    zeModuleGetNativeBinary: ze_pfnModuleGetNativeBinary_t,
    zeModuleDestroy: ze_pfnModuleDestroy_t,
    zeModuleBuildLogGetString: ze_pfnModuleBuildLogGetString_t,
    zeModuleBuildLogDestroy: ze_pfnModuleBuildLogDestroy_t,
    zeKernelCreate: ze_pfnKernelCreate_t,
    zeKernelGetProperties: ze_pfnKernelGetProperties_t,
    zeKernelSetGroupSize: ze_pfnKernelSetGroupSize_t,
    zeKernelSetIndirectAccess: ze_pfnKernelSetIndirectAccess_t,
    zeKernelSetArgumentValue: ze_pfnKernelSetArgumentValue_t,
    zeKernelDestroy: ze_pfnKernelDestroy_t,

    zeCommandListCreateImmediate: ze_pfnCommandListCreateImmediate_t,
    zeCommandListAppendBarrier: ze_pfnCommandListAppendBarrier_t,
    zeCommandListAppendMemoryCopy: ze_pfnCommandListAppendMemoryCopy_t,
    zeCommandListAppendMemoryFill: ze_pfnCommandListAppendMemoryFill_t,
    zeCommandListAppendLaunchKernel: ze_pfnCommandListAppendLaunchKernel_t,
    zeCommandListAppendWriteGlobalTimestamp: ze_pfnCommandListAppendWriteGlobalTimestamp_t,
    zeCommandListDestroy: ze_pfnCommandListDestroy_t,

    zeEventPoolCreate: ze_pfnEventPoolCreate_t,
    zeEventPoolDestroy: ze_pfnEventPoolDestroy_t,
    zeEventCreate: ze_pfnEventCreate_t,
    zeEventQueryStatus: ze_pfnEventQueryStatus_t,
    zeEventHostSynchronize: ze_pfnEventHostSynchronize_t,
    zeEventHostReset: ze_pfnEventHostReset_t,
    zeEventDestroy: ze_pfnEventDestroy_t,

    // From version 1.10, in place of `zeInit` and `zeDriverGet`.
    #[optional]
    zeInitDrivers: ze_pfnInitDrivers_t,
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
                true => format!("no Level Zero loader is installed ({error})"),
                false => format!("the Level Zero loader does not load ({error}): reinstall it"),
            })
        })?;
        // SAFETY: the library's functions are those of the headers.
        unsafe { Self::resolve(|name| library.address(name)) }.map_err(|name| {
            Error::Unavailable(format!("the Level Zero loader has no `{name}`: update it"))
        })
    }

    /// Initialises and lists the GPU drivers. A new loader may have only old drivers, which refuse
    /// `zeInitDrivers`.
    pub(crate) fn drivers(&self) -> Result<Vec<ze_driver_handle_t>> {
        let new_way = self.zeInitDrivers.and_then(|start| {
            let get = |count, drivers| {
                let mut wanted = ze_init_driver_type_desc_t {
                    stype: ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC,
                    flags: ZE_INIT_DRIVER_TYPE_FLAG_GPU,
                    ..Default::default()
                };
                // SAFETY: `enumerate` passes as much room as it states.
                crate::error::check("zeInitDrivers", unsafe { start(count, drivers, &mut wanted) })
            };
            enumerate(null_mut(), get).ok().filter(|drivers| !drivers.is_empty())
        });
        // SAFETY: `zeInit` takes only flags, and `enumerate` passes as much room as it states.
        new_way.map(Ok).unwrap_or_else(|| unsafe {
            call!(self, zeInit(ZE_INIT_FLAG_GPU_ONLY))?;
            enumerate(null_mut(), |count, drivers| call!(self, zeDriverGet(count, drivers)))
        })
    }
}

/// Calls `get` twice, first for the count and then for the elements, which start as `blank`.
pub(crate) fn enumerate<T: Clone>(
    blank: T,
    get: impl Fn(*mut u32, *mut T) -> Result<()>,
) -> Result<Vec<T>> {
    let mut count = 0;
    get(&mut count, null_mut())?;
    let mut list = vec![blank; count as usize];
    if count > 0 {
        get(&mut count, list.as_mut_ptr())?;
    }
    list.truncate(count as usize);
    Ok(list)
}

/// The text before the first zero.
pub(crate) fn text(characters: &[c_char]) -> String {
    let bytes = characters.iter().map(|c| c.to_ne_bytes()[0]).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).trim().into()
}
