//! The events that kernels on the host report to the race checker. With no checker installed, a
//! report costs at most one test.

use core::panic::Location;
use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering};

use bytemuck::Pod;

use crate::{Extent, MemoryScope};

/// Under an observer, each byte of a new group-scope array. The array may move before it is used,
/// so only its contents can tell that nothing has written it.
pub const UNWRITTEN: u8 = 0xcb;

/// Something that the kernel on this thread does.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A work-group starts, whose items have ids of so many dimensions.
    Group(LaunchKind, usize),
    /// The item at this position in a group of a range launch or a reduction starts.
    Item(usize),
    /// The item at this position in an nd-range group starts. The scheduler reports when it resumes.
    NdItem(usize),
    /// Group scope starts an item loop over this extent. Axis 0 varies fastest.
    ItemLoop([usize; 3]),
    /// An item of that loop starts.
    LogicalItem {
        /// Its row-major position in the loop.
        logical: usize,
        /// That of the physical item that runs it.
        physical: usize,
    },
    /// The item loop has ended.
    GroupScope,
    /// The item has used memory that others can write.
    Access(&'a Access),
    /// The item reads, or gets a reference to, memory that nothing writes during the launch.
    ReadOnly {
        /// Where it starts.
        address: usize,
        /// Its size, which may be zero.
        bytes: usize,
        /// The user's call.
        location: &'static Location<'static>,
    },
    /// The item has passed a fence.
    Fence(Ordering, MemoryScope),
}

/// The kind of a launch, which decides how the checker names its work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchKind {
    /// One item for each id of an extent. The runtime chooses the work-groups.
    Range,
    /// The terms of a reduction.
    Reduction {
        /// Their ids. Axis 0 varies fastest.
        extent: [usize; 3],
        /// How many each group has, in row-major order.
        share: usize,
    },
    /// The items of an nd-range.
    NdRange,
    /// The group scopes and item loops of a hierarchical kernel.
    Hierarchy,
}

/// One use of an element of a buffer or of work-group memory, just after it happened.
#[derive(Debug)]
pub struct Access {
    /// What was done.
    pub operation: Operation,
    /// The element.
    pub address: *const u8,
    /// Its size, which is not zero.
    pub bytes: usize,
    /// The item's copy of what it read, which the observer may zero. Null if it read nothing.
    pub found: *mut u8,
    /// The user's call.
    pub location: &'static Location<'static>,
}

/// The kind of an [`Access`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A plain read.
    Read,
    /// A plain write.
    Write,
    /// A plain write of [`UNWRITTEN`] bytes, which stands for the start of an asynchronous copy.
    Invalidate,
    /// An atomic read, or an exchange that failed.
    Load(Ordering),
    /// An atomic write.
    Store(Ordering),
    /// An atomic read and write in one.
    Update(Ordering),
}

/// Is called with each event on the thread where it happens, and may unwind.
///
/// # Safety
/// The pointers of an [`Access`] are valid for its bytes during the call.
pub type Listener = unsafe fn(Event<'_>);

static LISTENER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Has kernels report to `listener`, at the latest those that this thread runs from now on.
pub fn install(listener: Listener) {
    LISTENER.store(listener as *mut (), Ordering::Relaxed);
}

/// The installed [`Listener`]. Only the host's side of a function may ask for it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Observer(Listener);

impl Observer {
    #[inline]
    pub(crate) fn installed() -> Option<Self> {
        // SAFETY: the static holds null or the `Listener` that `install` stored.
        unsafe { core::mem::transmute(LISTENER.load(Ordering::Relaxed)) }
    }

    /// Reports the start of a work-group, and returns the observer, if there is one.
    #[inline]
    pub(crate) fn begin_group<E: Extent>(launch_kind: LaunchKind) -> Option<Self> {
        let observer = Self::installed()?;
        observer.notify(Event::Group(launch_kind, E::DIMENSIONS));
        Some(observer)
    }

    #[inline]
    pub(crate) fn notify(self, event: Event<'static>) {
        // SAFETY: an `Access` is only ever made by `access`, and is not `'static`.
        unsafe { (self.0)(event) }
    }

    /// Reports that the item has read `found` from `element`, and gives back what it is to go on with.
    /// This and [`write`](Self::write) stay out of the unobserved path.
    ///
    /// # Safety
    /// `element` is valid to read.
    #[cold]
    #[inline(never)]
    #[track_caller]
    pub(crate) unsafe fn read<T: Pod>(self, how: Operation, element: *const T, mut found: T) -> T {
        // SAFETY: the caller's promise, and any bytes make a valid `found`.
        unsafe { self.access(how, element, &raw mut found) };
        found
    }

    /// Reports that the item has written `element`.
    ///
    /// # Safety
    /// `element` is valid to read.
    #[cold]
    #[inline(never)]
    #[track_caller]
    pub(crate) unsafe fn write<T>(self, how: Operation, element: *const T) {
        // SAFETY: the caller's promise.
        unsafe { self.access(how, element, ptr::null_mut()) }
    }

    /// # Safety
    /// `element` is valid to read, and `found` is null or valid to zero.
    #[inline(always)]
    #[track_caller]
    unsafe fn access<T>(self, operation: Operation, element: *const T, found: *mut T) {
        if const { size_of::<T>() > 0 } {
            let (address, found, location) = (element.cast(), found.cast(), Location::caller());
            let access = Access { operation, address, bytes: size_of::<T>(), found, location };
            // SAFETY: the caller's promise.
            unsafe { (self.0)(Event::Access(&access)) }
        }
    }
}
