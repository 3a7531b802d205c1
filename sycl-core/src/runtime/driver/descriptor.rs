//! What is known of a device before it is opened.

use std::fmt;

use sycl_abi::features::DeviceFeatures;
use sycl_hal::{BackendKind, DeviceInfo};

use super::images::ImageRegistry;

type DeviceFilter<'a> = &'a dyn Fn(&DeviceInfo) -> bool;

/// A device's identity, limits and images. The public `Device` is a handle to one.
pub(crate) struct DeviceDescriptor {
    pub(crate) backend: BackendKind,
    /// Its position among the back end's devices.
    pub(crate) index: usize,
    /// Its features and limits, after `SYCL_MASK`.
    pub(crate) info: DeviceInfo,
    pub(crate) unmasked_features: DeviceFeatures,
    pub(crate) images: &'static dyn ImageRegistry,
    /// Writes the sentence of an error message that names the other devices that pass a test. It is a
    /// callback because the list of devices lies above the runtime.
    pub(crate) alternatives: fn(DeviceFilter<'_>) -> String,
}

impl DeviceDescriptor {
    /// The name that `SYCL_DEVICE` takes for it, such as `vulkan:0`.
    pub(crate) fn selector(&self) -> String {
        format!("{}:{}", self.backend, self.index)
    }
}

impl fmt::Display for DeviceDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} ({})", self.selector(), self.info.name))
    }
}
