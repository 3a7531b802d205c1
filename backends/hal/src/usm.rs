//! Unified shared memory, which OpenCL's extension and Level Zero define alike.

use std::ptr;

use crate::Allocation;

/// The kind of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// On the device, and not accessible to the host.
    Device,
    /// On the host, and accessible to the device.
    Host,
    /// Migrates between the two.
    Shared,
}

/// The access capabilities that a device reports for host and shared allocations.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// Whether the host may use shared memory while kernels are queued or running.
    pub concurrent_shared_access: bool,
    /// Whether kernels can use atomic operations on host memory.
    pub host_atomics: bool,
    /// Whether kernels can use atomic operations on shared memory.
    pub shared_atomics: bool,
}

impl Capabilities {
    /// The kind that [`Device::allocate_shared`](crate::Device::allocate_shared) should use. Without
    /// concurrent access, Intel's driver migrates whole allocations when any kernel is queued and when the
    /// host next touches them, which loses what the other side writes meanwhile.
    pub fn kind_for_shared(self) -> Kind {
        if self.concurrent_shared_access { Kind::Shared } else { Kind::Host }
    }

    /// The kind that [`Device::allocate_unified`](crate::Device::allocate_unified) should use.
    pub fn kind_for_unified(self) -> Kind {
        if self.host_atomics { Kind::Host } else { Kind::Device }
    }

    /// Whether kernels can use atomic operations on memory of the [kind for shared](Self::kind_for_shared) allocations.
    pub fn has_shared_atomics(self) -> bool {
        if self.concurrent_shared_access { self.shared_atomics } else { self.host_atomics }
    }
}

/// The address of a byte of `allocation`, as the driver takes it.
pub fn pointer(allocation: &dyn Allocation, offset: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut((allocation.address() + offset) as usize)
}
