//! Turns a `VkResult` into an error with advice for the user.

use ash::prelude::VkResult;
use ash::vk;
use sycl_hal::{Error, Result};

/// Converts the result of the Vulkan function named `call`.
pub(crate) trait Check<T> {
    fn check(self, call: &'static str) -> Result<T>;
}

impl<T> Check<T> for VkResult<T> {
    #[inline]
    fn check(self, call: &'static str) -> Result<T> {
        self.map_err(|code| failure(call, code))
    }
}

#[cold]
pub(crate) fn failure(call: &'static str, code: vk::Result) -> Error {
    let advice = match code {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
            return Error::OutOfMemory { call, code: name(code) };
        }
        vk::Result::ERROR_DEVICE_LOST => {
            "a kernel crashed or ran too long, and the device is lost until the process ends; check \
             the `unsafe` code in kernels, and split long launches"
        }
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
            "the loader found no driver; install the Vulkan driver for your GPU"
        }
        vk::Result::ERROR_INITIALIZATION_FAILED => {
            "the driver could not start or found no device; check that `vulkaninfo` works"
        }
        vk::Result::ERROR_LAYER_NOT_PRESENT => {
            "a layer that the environment asks for is missing; check VK_INSTANCE_LAYERS"
        }
        vk::Result::ERROR_TOO_MANY_OBJECTS => {
            "the driver's limit on objects is reached; keep fewer buffers and queues alive"
        }
        _ => "update the driver, and if that does not help, please report this as a bug",
    };
    Error::Driver { call, code: name(code), advice }
}

pub(crate) fn name(code: vk::Result) -> String {
    let name = format!("{code:?}");
    // A code that is newer than the bindings prints as its number.
    if name.starts_with(char::is_alphabetic) {
        format!("VK_{name}")
    } else {
        format!("code {name}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_have_the_names_of_the_specification() {
        assert_eq!(name(vk::Result::ERROR_DEVICE_LOST), "VK_ERROR_DEVICE_LOST");
        assert_eq!(name(vk::Result::from_raw(-77)), "code -77");
    }
}
