//! Loads the Vulkan loader, and creates the process's one `VkInstance`.

use std::path::PathBuf;
use std::sync::OnceLock;

use ash::{Entry, Instance, StaticFn, ext, khr, vk};
use sycl_hal::loader::{Library, LoadError};
use sycl_hal::{Error, Result};

use crate::error::Check;
use crate::os;

/// The oldest version that runs SPIR-V 1.5.
pub(crate) const OLDEST_VERSION: u32 = vk::API_VERSION_1_2;

/// The instance, made on the first call. Drivers have threads and exit handlers, and few survive being
/// unloaded, so it is never destroyed.
pub(crate) fn instance() -> Result<&'static Instance> {
    static INSTANCE: OnceLock<Result<Instance>> = OnceLock::new();
    INSTANCE.get_or_init(|| from_first_of(&os::libraries())).as_ref().map_err(Error::clone)
}

/// An instance from the first of `libraries` that gives one. Otherwise the error is that of the first that is present.
fn from_first_of(libraries: &[PathBuf]) -> Result<Instance> {
    let (mut absence, mut failure) = (None, None);
    for name in libraries {
        // SAFETY: the initialisers of a loader or a driver ask nothing of the program.
        let instance = match unsafe { Library::open(name) } {
            Ok(library) => entry_of(library).and_then(|entry| create(&entry)),
            Err(error) if error.is_absent => {
                absence.get_or_insert(error.to_string());
                continue;
            }
            Err(error) => Err(is_broken(error)),
        };
        match instance {
            Ok(instance) => return Ok(instance),
            Err(error) => _ = failure.get_or_insert(error),
        }
    }
    let absence = absence.unwrap_or_default();
    Err(failure.unwrap_or_else(|| {
        Error::Unavailable(format!("no Vulkan loader is installed ({absence})"))
    }))
}

fn is_broken(error: LoadError) -> Error {
    Error::Unavailable(format!("the Vulkan loader does not load ({error}); reinstall it"))
}

fn entry_of(library: Library) -> Result<Entry> {
    // SAFETY: the symbol has the type that the specification gives it.
    unsafe {
        let get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr =
            library.function(c"vkGetInstanceProcAddr").map_err(is_broken)?;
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
    // SAFETY: the call has no preconditions.
    let offered =
        unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
    let has =
        |name| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
    let (mut info, mut extensions) =
        (vk::InstanceCreateInfo::default().application_info(&application), Vec::new());
    // Without this the loader hides the drivers that lack a part of Vulkan, as MoltenVK does.
    if has(khr::portability_enumeration::NAME) {
        extensions.push(khr::portability_enumeration::NAME.as_ptr());
        info.flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
    }
    let setting = [no_fast_math()];
    let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&setting);
    if has(ext::layer_settings::NAME) {
        extensions.push(ext::layer_settings::NAME.as_ptr());
        info = info.push_next(&mut settings);
    }
    // SAFETY: the description is complete and borrows only locals, and the extensions are offered.
    unsafe { entry.create_instance(&info.enabled_extension_names(&extensions), None) }
        .check("vkCreateInstance")
        .map_err(|error| Error::Unavailable(error.to_string()))
}

/// Has MoltenVK compile every shader with IEEE arithmetic, whatever the environment says. Other drivers ignore it.
fn no_fast_math() -> vk::LayerSettingEXT<'static> {
    static NEVER: u32 = 0;
    let setting = vk::LayerSettingEXT {
        value_count: 1,
        p_values: (&raw const NEVER).cast(),
        ..Default::default()
    };
    setting
        .layer_name(c"MoltenVK")
        .setting_name(c"MVK_CONFIG_FAST_MATH_ENABLED")
        .ty(vk::LayerSettingTypeEXT::UINT32)
}

/// The end of the error message for a loader or a driver older than [`OLDEST_VERSION`].
pub(crate) fn too_old(version: u32) -> String {
    let name = |v| format!("{}.{}", vk::api_version_major(v), vk::api_version_minor(v));
    format!("has Vulkan {}, and kernels need {}; update it", name(version), name(OLDEST_VERSION))
}

#[cfg(test)]
mod tests {
    use sycl_hal::loader::LibraryName;

    use super::*;

    #[test]
    fn a_library_that_is_absent_or_no_loader_is_an_error() {
        let absent = PathBuf::from("libvulkan-that-is-absent.so.1");
        let other =
            LibraryName { linux: "libm.so.6", macos: "libSystem.B.dylib", windows: "ntdll.dll" };
        for (libraries, start) in [
            (vec![absent.clone()], "no Vulkan loader is installed ("),
            (vec![absent, other.as_ref().into()], "the Vulkan loader does not load ("),
        ] {
            let reason = from_first_of(&libraries).err().unwrap().to_string();
            assert!(reason.starts_with(start), "{reason}");
        }
    }

    #[test]
    fn a_later_library_serves_if_the_first_is_absent() {
        let libraries = [vec!["libvulkan-that-is-absent.so.1".into()], os::libraries()].concat();
        assert_eq!(from_first_of(&libraries).is_ok(), instance().is_ok());
    }
}
