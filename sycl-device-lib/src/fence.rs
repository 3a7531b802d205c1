//! Memory fences with a scope.

use core::sync::atomic::{self, Ordering};

use sycl_abi::{intrinsics, on_device};

use crate::host::observer::{Event, Observer};

/// The work-items for which a [`fence`] orders accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryScope {
    /// The lanes of the item's sub-group.
    SubGroup,
    /// The items of its work-group.
    WorkGroup,
    /// All items of the launch.
    Device,
}

/// As [`core::sync::atomic::fence`], which has device scope, but only for the items in `scope`. A
/// narrower scope may be quicker. It waits for no other item.
///
/// # Panics
/// If `order` is `Relaxed`.
#[inline]
#[track_caller]
pub fn fence(order: Ordering, scope: MemoryScope) {
    assert!(!matches!(order, Ordering::Relaxed), "there is no such thing as a relaxed fence");
    if !on_device() {
        return fence_on_host(order, scope);
    }
    // SAFETY: this is an image, and each argument is a constant.
    unsafe {
        match (scope, order) {
            (MemoryScope::Device, _) => atomic::fence(order),
            (_, Ordering::SeqCst) => intrinsics::group_fence(true),
            _ => intrinsics::group_fence(false),
        }
    }
}

#[inline(never)]
fn fence_on_host(order: Ordering, scope: MemoryScope) {
    atomic::fence(order);
    if let Some(observer) = Observer::installed() {
        observer.notify(Event::Fence(order, scope));
    }
}
