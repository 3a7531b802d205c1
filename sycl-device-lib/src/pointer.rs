//! Addresses in a device's memory, as plain data.

use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::{fmt, ptr};

use bytemuck::{Pod, Zeroable};
use sycl_abi::{intrinsics, on_device};

use crate::accessor::memory;
use crate::{Atomic, AtomicElement, PodElement};

/// The address of a `T` on a device, from `Usm::as_ptr`. It is [`Pod`], so kernels can capture it and
/// data structures can hold it.
///
/// A kernel follows it safely through an accessor of its allocation, whose `id_of` checks it, or with
/// the `unsafe` methods here, which reach any allocation and check nothing.
///
/// # Safety
/// For each `unsafe` method: it is called in a kernel on the allocation's device, the pointer is to an
/// element of that allocation, and the allocation lives until the command has finished. No `read`
/// accessor or host code has an element while it is written, and other commands that use it are ordered
/// before or after this one: by `Handler::read_ptr` or `write_ptr`, `depends_on`, or an in-order queue.
#[repr(transparent)]
pub struct DevicePtr<T> {
    address: u64,
    element: PhantomData<fn() -> T>,
}

// SAFETY: it is one `u64`, for which any bits are valid.
unsafe impl<T> Zeroable for DevicePtr<T> {}
// SAFETY: as above.
unsafe impl<T: 'static> Pod for DevicePtr<T> {}

impl<T> DevicePtr<T> {
    /// Points to nothing. Zeroed memory holds this.
    pub const NULL: Self = Self::from_address(0);

    /// The pointer with this address.
    #[inline]
    pub const fn from_address(address: u64) -> Self {
        Self { address, element: PhantomData }
    }

    /// The address, as the device's driver knows it.
    #[inline]
    pub const fn address(self) -> u64 {
        self.address
    }

    /// Whether this is [`NULL`](Self::NULL).
    #[inline]
    pub const fn is_null(self) -> bool {
        self.address == 0
    }

    /// The pointer to the element `index` places on. It wraps on overflow.
    #[inline]
    #[must_use]
    pub const fn at(self, index: usize) -> Self {
        Self::from_address(self.address.wrapping_add(index.wrapping_mul(size_of::<T>()) as u64))
    }

    /// Its position among the `len` elements of the accessor with `handle`.
    #[inline]
    #[track_caller]
    pub(crate) fn position(self, handle: u64, len: usize) -> Option<usize> {
        let start = if on_device() { handle } else { crate::host::resolve(handle).addr() as u64 };
        let (offset, size) = (self.address.wrapping_sub(start) as usize, size_of::<T>().max(1));
        (offset % size == 0 && offset / size < len).then_some(offset / size)
    }

    #[inline]
    fn element(self) -> *mut T {
        if on_device() {
            // SAFETY: this is an image.
            unsafe { intrinsics::global_address(self.address).cast() }
        } else {
            ptr::with_exposed_provenance_mut(self.address as usize)
        }
    }
}

#[expect(clippy::missing_safety_doc, reason = "stated once, for the type")]
impl<T: PodElement> DevicePtr<T> {
    /// A copy of the element.
    #[inline]
    #[track_caller]
    pub unsafe fn read(self) -> T {
        // SAFETY: the caller's promise.
        unsafe { memory::load(self.element()) }
    }

    /// Replaces the element.
    #[inline]
    #[track_caller]
    pub unsafe fn write(self, value: T) {
        // SAFETY: the caller's promise.
        unsafe { memory::store(self.element(), value) }
    }

    /// The element, for atomic operations within this kernel. The device must have them in that kind of
    /// memory; `submit` checks this only for what the command has a `write` accessor of.
    #[inline]
    #[track_caller]
    pub unsafe fn atomic<'k>(self) -> Atomic<'k, T>
    where
        T: AtomicElement,
    {
        // SAFETY: the caller's promise.
        unsafe { Atomic::new(self.element()) }
    }
}

impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

impl<T> PartialEq for DevicePtr<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl<T> Eq for DevicePtr<T> {}

impl<T> Hash for DevicePtr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl<T> fmt::Debug for DevicePtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePtr({:#x})", self.address)
    }
}
