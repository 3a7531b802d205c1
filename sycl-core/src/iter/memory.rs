//! The unsafe primitives from which a kernel takes a chain's items.

use std::mem::{self, MaybeUninit};
use std::slice;

use sycl_device_lib::accessor;
use sycl_device_lib::kernel::Exclusive;

use crate::runtime::AccessMode;
use crate::{
    AsView, Buffer, Dense, Element, Extent, Handler, Layout, PodElement, Read, Write, unroll,
};

/// The positions of a chain, in the kernel of the command that it was bound to.
pub trait Source: Copy + Send + Sync + 'static {
    /// What can be loaded for a position before its turn. It holds no reference.
    type Loaded: Copy;
    /// What a position gives.
    type Item<'a>;

    /// Whether the length may be one that the host does not know.
    const IS_COUNTED: bool = false;
    /// Whether an item is a chunk.
    const GIVES_SLICES: bool = false;
    /// Whether an item can change the source.
    const IS_MUTABLE: bool = false;

    /// The number of positions.
    ///
    /// # Panics
    /// If a length on the device is wrong.
    fn len(&self) -> usize;

    /// # Safety
    /// `position` is below the length.
    unsafe fn load(&self, position: usize) -> Self::Loaded;

    /// Loads the `N` positions from `N * chunk`. If it `IS_ALIASED`, the launch may overwrite their elements
    /// afterwards.
    ///
    /// # Safety
    /// They are below the length, and any store to their elements is ordered after this.
    #[inline]
    unsafe fn load_chunk<const N: usize, const IS_ALIASED: bool>(
        &self,
        chunk: usize,
    ) -> [Self::Loaded; N] {
        // SAFETY: the caller's promise.
        unrolled(|index| unsafe { self.load(chunk.wrapping_mul(N).wrapping_add(index)) })
    }

    /// # Safety
    /// `loaded` is that of `position`, which the launch asks for only once. `'a` ends with the kernel.
    unsafe fn item<'a>(&self, position: usize, loaded: Self::Loaded) -> Self::Item<'a>;
}

/// A `Read` without its command's brand, so that a stage is `'static`. A stage is only ever given to
/// that command's kernel, and the user's closures must take any lifetime, so none can keep it.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Table<T, E: Extent, L>(Read<'static, T, E, L>);

impl<T: Element, E: Extent, L: Layout> Table<T, E, L> {
    pub(crate) fn bind(
        h: &Handler<'_>,
        from: &impl AsView<Element = T, Extent = E, Layout = L>,
    ) -> Self {
        // SAFETY: only the brand changes; see the type.
        Self(unsafe { mem::transmute::<Read<'_, T, E, L>, Read<'static, T, E, L>>(h.read(from)) })
    }

    #[inline]
    pub(crate) fn lend<'a>(self) -> Read<'a, T, E, L> {
        // SAFETY: only the brand changes; see the type.
        unsafe { mem::transmute(self.0) }
    }
}

impl Table<usize, usize, Dense> {
    pub(crate) fn empty() -> Self {
        // SAFETY: it names no element.
        Self(unsafe { accessor::read(0, 0, Dense) })
    }
}

impl<T: Element, E: Extent, L: Layout> Source for Table<T, E, L> {
    type Loaded = T;
    type Item<'a> = T;

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    unsafe fn load(&self, position: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { accessor::elements_at(&self.0, position, 1).read() }
    }

    #[inline]
    unsafe fn load_chunk<const N: usize, const IS_ALIASED: bool>(&self, chunk: usize) -> [T; N] {
        // SAFETY: the caller's promise.
        unsafe { accessor::chunk_at::<_, _, _, N, IS_ALIASED>(&self.0, chunk) }
    }

    #[inline]
    unsafe fn item<'a>(&self, _: usize, loaded: T) -> Self::Item<'a> {
        loaded
    }
}

/// A `Write` without its command's brand, which is sound as a [`Table`] is.
#[derive(Clone, Copy)]
#[repr(transparent)]
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct SharedTable<T>(Write<'static, T>);

impl<T: PodElement> SharedTable<T> {
    pub(crate) fn bind(h: &Handler<'_>, to: &Buffer<T>) -> Self {
        // SAFETY: only the brand changes; see the type.
        Self(unsafe { mem::transmute::<Write<'_, T>, Write<'static, T>>(h.write(to)) })
    }

    #[inline]
    pub(crate) fn lend<'a>(self) -> Write<'a, T> {
        // SAFETY: only the brand changes; see the type.
        unsafe { mem::transmute(self.0) }
    }
}

/// Elements that nothing else in the command uses.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Owned<T, E, L> {
    elements: Exclusive<T, L>,
    extent: E,
}

impl<T: Element, E: Extent, L: Layout> Owned<T, E, L> {
    pub(crate) fn bind(
        h: &Handler<'_>,
        from: &impl AsView<Element = T, Extent = E, Layout = L>,
    ) -> Self {
        let (elements, extent) = h.exclusive(from, AccessMode::Exclusive);
        Self { elements, extent }
    }
}

impl<T: Element, E: Extent, L: Layout> Source for Owned<T, E, L> {
    type Loaded = ();
    type Item<'a> = &'a mut T;
    const IS_MUTABLE: bool = true;

    #[inline]
    fn len(&self) -> usize {
        self.extent.id_count()
    }

    #[inline]
    unsafe fn load(&self, _: usize) {}

    #[inline]
    unsafe fn item<'a>(&self, position: usize, (): ()) -> Self::Item<'a> {
        // SAFETY: the caller's promise makes this the element's only reference.
        unsafe { self.elements.element_at(self.extent, position).as_mut_unchecked() }
    }
}

/// The chunks of a [`Table`] or an [`Owned`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Slices<S> {
    elements: S,
    size: usize,
    count: usize,
}

impl<S: Source> Slices<S> {
    /// # Safety
    /// `size` is not zero, and the elements of each chunk are adjacent in memory.
    pub(crate) unsafe fn new(elements: S, size: usize) -> Self {
        Self { elements, size, count: elements.len().div_ceil(size) }
    }

    /// The position of a chunk's first element, and its length.
    #[inline]
    fn span(&self, chunk: usize) -> (usize, usize) {
        let start = chunk.wrapping_mul(self.size);
        (start, self.size.min(self.elements.len().wrapping_sub(start)))
    }
}

macro_rules! slices {
    ($memory:ident, $item:ty, |$elements:ident, $start:ident, $len:ident| $slice:expr) => {
        impl<T: Element, E: Extent, L: Layout> Source for Slices<$memory<T, E, L>> {
            type Loaded = ();
            type Item<'a> = $item;
            const GIVES_SLICES: bool = true;
            const IS_MUTABLE: bool = <$memory<T, E, L>>::IS_MUTABLE;

            #[inline]
            fn len(&self) -> usize {
                self.count
            }

            #[inline]
            unsafe fn load(&self, _: usize) {}

            #[inline]
            unsafe fn item<'a>(&self, position: usize, (): ()) -> Self::Item<'a> {
                let ($elements, ($start, $len)) = (&self.elements, self.span(position));
                // SAFETY: the chunk is in bounds and contiguous, no other has any of its elements, and the
                // caller's promise.
                unsafe { $slice }
            }
        }
    };
}

slices!(Table, &'a [T], |table, start, len| {
    slice::from_raw_parts(accessor::elements_at(&table.0, start, len), len)
});
slices!(Owned, &'a mut [T], |owned, start, len| {
    slice::from_raw_parts_mut(owned.elements.element_at(owned.extent, start), len)
});

/// The numbers of a range.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    pub(crate) start: usize,
    pub(crate) len: usize,
}

impl Source for Numbers {
    type Loaded = ();
    type Item<'a> = usize;

    #[inline]
    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    unsafe fn load(&self, _: usize) {}

    #[inline]
    unsafe fn item<'a>(&self, position: usize, (): ()) -> Self::Item<'a> {
        self.start.wrapping_add(position)
    }
}

/// A stage or a source, of which only so many positions are used as `count` says, if that has an element.
#[derive(Clone, Copy, Debug)]
pub struct Prefix<S> {
    pub(crate) all: S,
    pub(crate) count: Table<usize, usize, Dense>,
}

impl<S: Source> Source for Prefix<S> {
    type Loaded = S::Loaded;
    type Item<'a> = S::Item<'a>;
    const IS_COUNTED: bool = true;
    const GIVES_SLICES: bool = S::GIVES_SLICES;
    const IS_MUTABLE: bool = S::IS_MUTABLE;

    #[inline]
    fn len(&self) -> usize {
        let len = self.all.len();
        let count = if self.count.0.is_empty() { len } else { self.count.0.get(0) };
        assert!(count <= len, "the count of `up_to` is {count}, but there are only {len} items");
        count
    }

    #[inline]
    unsafe fn load(&self, position: usize) -> S::Loaded {
        // SAFETY: the caller's promise, and this is no longer than `all`.
        unsafe { self.all.load(position) }
    }

    #[inline]
    unsafe fn load_chunk<const N: usize, const IS_ALIASED: bool>(
        &self,
        chunk: usize,
    ) -> [S::Loaded; N] {
        // SAFETY: as for `load`.
        unsafe { self.all.load_chunk::<N, IS_ALIASED>(chunk) }
    }

    #[inline]
    unsafe fn item<'a>(&self, position: usize, loaded: S::Loaded) -> Self::Item<'a> {
        // SAFETY: the caller's promise.
        unsafe { self.all.item(position, loaded) }
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: Source),*> Source for ($($member,)*) {
            type Loaded = ($($member::Loaded,)*);
            type Item<'a> = ($($member::Item<'a>,)*);
            const IS_COUNTED: bool = $($member::IS_COUNTED)||*;
            const GIVES_SLICES: bool = $($member::GIVES_SLICES)||*;
            const IS_MUTABLE: bool = $($member::IS_MUTABLE)||*;

            #[inline]
            fn len(&self) -> usize {
                let len = self.0.len();
                // The host has compared the lengths, unless one is on the device.
                if const { Self::IS_COUNTED } {
                    $(check_same(len, self.$index.len());)*
                }
                len
            }

            #[inline]
            unsafe fn load(&self, position: usize) -> Self::Loaded {
                // SAFETY: the caller's promise, and all members have one length.
                unsafe { ($(self.$index.load(position),)*) }
            }

            #[inline]
            unsafe fn load_chunk<const N: usize, const IS_ALIASED: bool>(&self, chunk: usize) -> [Self::Loaded; N] {
                // SAFETY: as for `load`.
                let chunks = unsafe { ($(self.$index.load_chunk::<N, IS_ALIASED>(chunk),)*) };
                unrolled(|index| ($(chunks.$index[index],)*))
            }

            #[inline]
            unsafe fn item<'a>(&self, position: usize, loaded: Self::Loaded) -> Self::Item<'a> {
                // SAFETY: the caller's promise, and the command lets no member overlap a mutable one.
                unsafe { ($(self.$index.item(position, loaded.$index),)*) }
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

#[inline]
fn check_same(first: usize, other: usize) {
    assert!(first == other, "cannot zip sources of {first} and {other} items");
}

/// As `array::from_fn`, with a loop that is unrolled, so that the array can stay in registers.
#[inline]
pub(crate) fn unrolled<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut all = [MaybeUninit::uninit(); N];
    unroll(N, |index| all[index] = MaybeUninit::new(element(index)));
    // SAFETY: each is set, and the two arrays have one layout.
    unsafe { (&raw const all).cast::<[T; N]>().read() }
}
