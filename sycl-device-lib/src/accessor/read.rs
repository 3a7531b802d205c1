//! Read-only access to a buffer.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Index;
use core::{fmt, ptr};

use sycl_abi::{intrinsics, on_device};

use super::Brand;
use crate::{Dense, DevicePtr, Element, Extent, Layout, chunk, host, unroll};

/// A kernel's read-only access to a buffer or a view, from `Handler::read`.
///
/// One of one dimension dereferences to a slice, and panics if it skips elements. So it has a slice's methods, but for `get`
/// and `get_unchecked`, which are its own.
///
/// Outside its own command's kernel it gives only its length and extent; anything else panics. So does
/// taking a reference from one that lies on the heap, in a recorded kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Read<'h, T, E = usize, L = Dense> {
    pub(crate) handle: u64,
    extent: E,
    pub(super) layout: L,
    marker: PhantomData<(Brand<'h>, T)>,
}

/// Makes a [`Read`].
///
/// # Safety
/// In every kernel that can hold the result, `handle` names `extent` valid elements in `layout`, which
/// nothing writes during the launch.
pub unsafe fn read<'h, T, E, L>(handle: u64, extent: E, layout: L) -> Read<'h, T, E, L> {
    Read { handle, extent, layout, marker: PhantomData }
}

/// A pointer to `count` elements from a row-major position, which the item is about to read.
///
/// # Safety
/// They are in bounds, and adjacent in memory. This is the kernel of the accessor's command, which no
/// reference to them outlasts.
#[inline]
#[track_caller]
pub unsafe fn elements_at<T: Element, E: Extent, L: Layout>(
    read: &Read<'_, T, E, L>,
    position: usize,
    count: usize,
) -> *const T {
    let offset = read.layout.offset_at(read.extent, position);
    // SAFETY: the caller's promise.
    unsafe {
        if !on_device()
            && let Some(start) = host::own_address(read.handle)
        {
            return start.cast::<T>().add(offset);
        }
        read.elements(offset, count, false)
    }
}

/// The `N` elements from the row-major position `N * chunk`, in wide loads where it can. If it `IS_ALIASED`, the launch
/// may also write them, so the compiler does not take them for constant.
///
/// # Safety
/// They are in bounds, and this is the kernel of the accessor's command. If it `IS_ALIASED`, that reads the accessor in
/// no other way.
#[inline]
#[track_caller]
pub unsafe fn chunk_at<T: Element, E: Extent, L: Layout, const N: usize, const IS_ALIASED: bool>(
    read: &Read<'_, T, E, L>,
    chunk: usize,
) -> [T; N] {
    let (first, mut values) = (chunk.wrapping_mul(N), MaybeUninit::<[T; N]>::uninit());
    let to = values.as_mut_ptr().cast::<T>();
    // SAFETY: the caller's promise, and each loop sets all the values.
    unsafe {
        if !on_device() {
            unroll(N, |index| to.add(index).write(elements_at(read, first + index, 1).read()));
            return values.assume_init();
        }
        let start = match IS_ALIASED {
            true => intrinsics::element_memory(intrinsics::global_address(read.handle)).cast(),
            false => read.elements(0, 0, false),
        };
        if const { L::IS_DENSE && N > 1 } {
            return chunk::load(read.handle, start.cast(), chunk);
        }
        unroll(N, |index| {
            let offset = read.layout.offset_at(read.extent, first.wrapping_add(index));
            to.add(index).write(start.add(offset).read());
        });
        values.assume_init()
    }
}

impl<T: Element, E: Extent> Read<'_, T, E> {
    /// The id of the element that `pointer` points to, if that is one of these.
    #[inline]
    #[track_caller]
    pub fn id_of(&self, pointer: DevicePtr<T>) -> Option<E> {
        pointer.position(self.handle, self.len()).map(|position| self.extent.id_at(position))
    }
}

impl<T: Element, E: Extent, L: Layout> Read<'_, T, E, L> {
    /// The extent of the buffer or the view.
    #[inline]
    pub fn extent(&self) -> E {
        self.extent
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.extent.id_count()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of the element at `id`.
    ///
    /// # Panics
    /// If `id` is out of bounds.
    #[inline]
    #[track_caller]
    pub fn get(&self, id: E) -> T {
        if !on_device() {
            // SAFETY: it is an element, and nothing writes the buffer.
            return unsafe { *self.element_on_host(id, false) };
        }
        self.extent.check_id(id);
        // SAFETY: `id` was just checked.
        unsafe { self.get_unchecked(id) }
    }

    /// [`get`](Self::get) without the bounds check.
    ///
    /// # Safety
    /// `id` is in bounds.
    #[inline]
    #[track_caller]
    pub unsafe fn get_unchecked(&self, id: E) -> T {
        // SAFETY: `id` is in bounds, and nothing writes the buffer.
        unsafe { self.elements(self.layout.offset_of(self.extent, id), 1, false).read() }
    }

    /// A pointer to `count` adjacent elements from the offset `first`, which the item is about to read.
    ///
    /// `lends` says that the caller makes a reference of it. The elements then stay unchanged while
    /// `self` is borrowed: once the kernel runs only it can hold a `'h`, and the host refuses a borrow
    /// that could last until the kernel runs again.
    ///
    /// # Safety
    /// They are all among the accessor's elements.
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn elements(&self, first: usize, count: usize, lends: bool) -> *const T {
        if on_device() {
            let bytes = self.layout.span(self.extent).wrapping_mul(size_of::<T>());
            // SAFETY: in an image a buffer's handle is its address, and the caller's promise.
            return unsafe {
                intrinsics::read_only_address(self.handle, bytes).cast::<T>().add(first)
            };
        }
        let (offset, bytes) =
            (first.wrapping_mul(size_of::<T>()), count.wrapping_mul(size_of::<T>()));
        let lender = if lends { Some(ptr::from_ref(self).addr()) } else { None };
        host::resolve_read(self.handle, offset, bytes, lender).cast()
    }

    /// Checks `id`. `lends` is as for [`elements`](Self::elements).
    #[inline]
    #[track_caller]
    fn element_on_host(&self, id: E, lends: bool) -> *const T {
        match host::direct_element(self.handle, self.extent, self.layout, id, lends) {
            Some(element) => element,
            None => {
                let [x, y, z] = id.to_axes(0);
                self.element_indirect(x, y, z, lends)
            }
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn element_indirect(&self, x: usize, y: usize, z: usize, lends: bool) -> *const T {
        let id = E::from_axes([x, y, z]);
        self.extent.check_id(id);
        let offset = self.layout.offset_of(self.extent, id).wrapping_mul(size_of::<T>());
        let lender = if lends { Some(ptr::from_ref(self).addr()) } else { None };
        host::resolve_read_indirect(self.handle, offset, size_of::<T>(), lender).cast()
    }
}

impl<T: Element, E: Extent, L: Layout> Index<E> for Read<'_, T, E, L> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, id: E) -> &T {
        if !on_device() {
            // SAFETY: it is an element, and nothing writes it while it is lent.
            return unsafe { &*self.element_on_host(id, true) };
        }
        self.extent.check_id(id);
        // SAFETY: `id` was just checked, and nothing writes the element while it is lent.
        unsafe { self.elements(self.layout.offset_of(self.extent, id), 1, true).as_ref_unchecked() }
    }
}

impl<T, E: Extent, L> fmt::Debug for Read<'_, T, E, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Read").field("extent", &self.extent).finish_non_exhaustive()
    }
}
