//! The driver's own handles, for libraries that call it themselves.

use std::ffi::c_void;
use std::ptr::NonNull;

use crate::Allocation;

/// The driver's handles of an open device. They stay valid until the process ends.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum NativeDevice {
    /// A device under NVIDIA's driver API.
    Cuda {
        /// The `CUdevice`.
        device: i32,
        /// Its primary `CUcontext`, which CUDA's runtime and libraries use too.
        context: *mut c_void,
    },
    /// A device under Level Zero.
    LevelZero {
        /// The `ze_device_handle_t`.
        device: *mut c_void,
        /// The `ze_context_handle_t`.
        context: *mut c_void,
    },
    /// A device under Vulkan.
    Vulkan {
        /// The `VkInstance`.
        instance: *mut c_void,
        /// The `VkPhysicalDevice`.
        physical_device: *mut c_void,
        /// The `VkDevice`.
        device: *mut c_void,
    },
    /// A device under OpenCL.
    OpenCl {
        /// The `cl_device_id`.
        device: *mut c_void,
        /// The `cl_context`.
        context: *mut c_void,
    },
}

/// The driver's own stream, to which a native command adds its work.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum NativeStream {
    /// A `CUstream`, whose context is current.
    Cuda(*mut c_void),
    /// An immediate `ze_command_list_handle_t`.
    LevelZero(*mut c_void),
    /// A `VkCommandBuffer` that is recording, for compute and transfer commands.
    Vulkan(*mut c_void),
    /// An in-order `cl_command_queue`.
    OpenCl(*mut c_void),
}

/// Device memory that other code owns, for a back end that needs no more than its address.
#[derive(Debug)]
pub struct ImportedMemory(pub u64);

impl Allocation for ImportedMemory {
    fn address(&self) -> u64 {
        self.0
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        None
    }
}
