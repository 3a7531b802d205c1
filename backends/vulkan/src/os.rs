//! What differs between operating systems: where a Vulkan library may be, the size of a page, and the cost of imports.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sycl_hal::loader::LibraryName;

const LOADER: LibraryName =
    LibraryName { linux: "libvulkan.so.1", macos: "libvulkan.1.dylib", windows: "vulkan-1.dll" };

/// A driver that also serves without a loader.
const MOLTEN_VK: &str = "libMoltenVK.dylib";

/// No page of the host's memory is smaller.
pub(crate) const MIN_PAGE_BYTES: u64 =
    if cfg!(all(target_vendor = "apple", target_arch = "aarch64")) { 16 << 10 } else { 4 << 10 };

/// Whether AMD's kernel driver checks each page of all imported memory at every submission.
pub(crate) const AMD_CHECKS_IMPORTS: bool = cfg!(target_os = "linux");

/// The names and paths of the libraries that may have `vkGetInstanceProcAddr`, best first.
pub(crate) fn libraries() -> Vec<PathBuf> {
    match env::consts::OS {
        "macos" => on_macos(env::var_os("VULKAN_SDK")),
        _ => vec![LOADER.as_ref().into()],
    }
}

/// [`Library::open`](sycl_hal::loader::Library::open) looks for a name in the package managers' folders too.
fn on_macos(sdk: Option<OsString>) -> Vec<PathBuf> {
    let sdk = sdk.map(|sdk| Path::new(&sdk).join("lib")).filter(|folder| folder.is_absolute());
    let folders = sdk.into_iter().chain([PathBuf::new()]);
    let in_each_folder = |name| folders.clone().map(move |folder| folder.join(name));
    [LOADER.macos, MOLTEN_VK].into_iter().flat_map(in_each_folder).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_macos_any_loader_comes_before_molten_vk_itself() {
        let sdk = env::temp_dir();
        let found = on_macos(Some(sdk.clone().into()));
        let expected = [
            sdk.join("lib/libvulkan.1.dylib"),
            "libvulkan.1.dylib".into(),
            sdk.join("lib/libMoltenVK.dylib"),
            "libMoltenVK.dylib".into(),
        ];
        assert_eq!(found, expected);
        assert_eq!(on_macos(Some("".into())), on_macos(None));
    }
}
