//! Arrays in work-group memory that are declared in group scope.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use sycl_abi::{intrinsics, on_device};

use crate::accessor::shared::shared_memory;
use crate::accessor::{self, memory};
use crate::host::observer::{Observer, UNWRITTEN};
use crate::{Extent, Local, PodElement, host};

/// A variable that the items of a group write through `&`.
pub(super) struct GroupVariable<A>(UnsafeCell<MaybeUninit<A>>);

// SAFETY: it gives only a raw pointer, whose users either take turns or use racing loads and stores.
unsafe impl<A: Send> Sync for GroupVariable<A> {}

impl<A> GroupVariable<A> {
    /// Uninitialised in an image, filled on the host.
    #[inline]
    pub(super) fn new() -> Self {
        if on_device() { Self(UnsafeCell::new(MaybeUninit::uninit())) } else { Self::filled() }
    }

    #[inline(never)]
    fn filled() -> Self {
        let byte = if Observer::installed().is_some() { UNWRITTEN } else { 0 };
        let variable = Self(UnsafeCell::new(MaybeUninit::uninit()));
        // SAFETY: these are the variable's own bytes.
        unsafe { variable.0.get().write_bytes(byte, 1) };
        variable
    }

    #[inline]
    pub(super) fn base<T>(&self) -> *mut T {
        memory::group_variable(self.0.get().cast())
    }

    /// # Safety
    /// `A` is `extent` elements of `T`.
    #[inline]
    unsafe fn view<T, E: Extent>(&self, extent: E) -> Local<'_, T, E> {
        let variable: *const u8 = self.0.get().cast();
        // SAFETY: only hierarchical kernels make such variables, and the view borrows this one.
        unsafe {
            let handle = if on_device() {
                intrinsics::local_handle(variable)
            } else {
                host::handle_of(variable.cast_mut())
            };
            accessor::local(handle, extent)
        }
    }
}

/// `N` elements of work-group memory, from [`Group::local`](super::Group::local).
pub struct LocalArray<T, const N: usize>(GroupVariable<[T; N]>);

impl<T: PodElement, const N: usize> LocalArray<T, N> {
    #[inline]
    pub(super) fn new() -> Self {
        Self(GroupVariable::new())
    }

    /// The array's extent.
    #[inline]
    pub fn extent(&self) -> usize {
        N
    }

    /// A `Copy` view of the array, whose type does not state its size.
    #[inline]
    pub fn view(&self) -> Local<'_, T> {
        // SAFETY: the variable is `N` elements.
        unsafe { self.0.view(N) }
    }

    #[inline]
    fn base(&self) -> *mut T {
        self.0.base()
    }

    #[inline]
    #[track_caller]
    fn direct_element(&self, id: usize) -> Option<*mut T> {
        memory::direct_variable_element(self.0.0.get().cast(), N, id)
    }
}

shared_memory!([T: PodElement, const N: usize] LocalArray<T, N>, id: usize, atomic: '_);

/// `R` rows and `C` columns of work-group memory, from [`Group::local_2d`](super::Group::local_2d).
pub struct LocalArray2d<T, const R: usize, const C: usize>(GroupVariable<[[T; C]; R]>);

impl<T: PodElement, const R: usize, const C: usize> LocalArray2d<T, R, C> {
    #[inline]
    pub(super) fn new() -> Self {
        Self(GroupVariable::new())
    }

    /// The array's extent.
    #[inline]
    pub fn extent(&self) -> [usize; 2] {
        [R, C]
    }

    /// A `Copy` view of the array, whose type does not state its size.
    #[inline]
    pub fn view(&self) -> Local<'_, T, [usize; 2]> {
        // SAFETY: the variable is `R` rows of `C` elements.
        unsafe { self.0.view([R, C]) }
    }

    #[inline]
    fn base(&self) -> *mut T {
        self.0.base()
    }

    #[inline]
    #[track_caller]
    fn direct_element(&self, id: [usize; 2]) -> Option<*mut T> {
        memory::direct_variable_element(self.0.0.get().cast(), [R, C], id)
    }
}

shared_memory!(
    [T: PodElement, const R: usize, const C: usize] LocalArray2d<T, R, C>, id: [usize; 2], atomic: '_
);
