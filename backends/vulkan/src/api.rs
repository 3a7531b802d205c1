//! Loads the Vulkan loader, and creates the process's one `VkInstance`.

use std::ffi::OsStr;
use std::sync::OnceLock;

use ash::{Entry, Instance, StaticFn, vk};
use sycl_hal::loader::{Library, LibraryName, LoadError};
use sycl_hal::{Error, Result};

use crate::error::Check;

const LIBRARY: LibraryName =
    LibraryName { linux: "libvulkan.so.1", macos: "libvulkan.1.dylib", windows: "vulkan-1.dll" };

/// The oldest version that runs SPIR-V 1.5.
pub(crate) const OLDEST_VERSION: u32 = vk::API_VERSION_1_2;

/// The instance, made on the first call. Drivers have threads and exit handlers, and few survive being
/// unloaded, so it is never destroyed.
pub(crate) fn instance() -> Result<&'static Instance> {
    static INSTANCE: OnceLock<Result<Instance>> = OnceLock::new();
    INSTANCE.get_or_init(|| create(&load(LIBRARY)?)).as_ref().map_err(Error::clone)
}

fn load(name: impl AsRef<OsStr>) -> Result<Entry> {
    let unavailable = |error: LoadError| {
        Error::Unavailable(match error.is_absent {
            true => format!("no Vulkan loader is installed ({error})"),
            false => format!("the Vulkan loader does not load ({error}); reinstall it"),
        })
    };
    // SAFETY: the loader's initialisers ask nothing of the program, and the symbol has the type that the
    // specification gives it.
    unsafe {
        let library = Library::open(name).map_err(unavailable)?;
        let get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr =
            library.function(c"vkGetInstanceProcAddr").map_err(unavailable)?;
        // `ash` would panic on the first call.
        if get_instance_proc_addr(vk::Instance::null(), c"vkCreateInstance".as_ptr()).is_none() {
            let reason = "the Vulkan loader has no `vkCreateInstance`; reinstall it";
            return Err(Error::Unavailable(reason.into()));
        }
        Ok(Entry::from_static_fn(StaticFn { get_instance_proc_addr }))
    }
}

fn create(entry: &Entry) -> Result<Instance> {
    // SAFETY: the call has no preconditions.
    let version = unsafe { entry.try_enumerate_instance_version() };
    let version = version.check("vkEnumerateInstanceVersion")?.unwrap_or(vk::API_VERSION_1_0);
    if version < OLDEST_VERSION {
        return Err(Error::Unavailable(format!("the loader {}", too_old(version))));
    }
    let application =
        vk::ApplicationInfo::default().engine_name(c"SYCL for Rust").api_version(OLDEST_VERSION);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the description is complete and borrows only locals.
    unsafe { entry.create_instance(&info, None) }
        .check("vkCreateInstance")
        .map_err(|error| Error::Unavailable(error.to_string()))
}

/// The end of the error message for a loader or a driver older than [`OLDEST_VERSION`].
pub(crate) fn too_old(version: u32) -> String {
    let name = |v| format!("{}.{}", vk::api_version_major(v), vk::api_version_minor(v));
    format!("has Vulkan {}, and kernels need {}; update it", name(version), name(OLDEST_VERSION))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_that_is_absent_or_no_loader_is_an_error() {
        let other =
            LibraryName { linux: "libm.so.6", macos: "libSystem.B.dylib", windows: "ntdll.dll" };
        for (name, start) in [
            (OsStr::new("libvulkan-that-is-absent.so.1"), "no Vulkan loader is installed ("),
            (other.as_ref(), "the Vulkan loader does not load ("),
        ] {
            let reason = load(name).err().unwrap().to_string();
            assert!(reason.starts_with(start), "{reason}");
        }
    }
}
