//! Vectorised loads and stores of several consecutive elements.
//!
//! A GPU moves 16 aligned bytes in one instruction. Whether a buffer is so aligned is known only at a
//! launch, so each access has an aligned and an unaligned form. The guarded variant uses the first.

use core::mem::MaybeUninit;
use core::ptr;

use sycl_abi::{intrinsics, on_device};

use crate::accessor::memory::prevent_reload;
use crate::{Element, Extent, Local, PodElement, Read, Write, unroll};

/// The bytes of the widest access.
pub(crate) const WIDE: usize = 16;

/// A chunk in registers.
#[repr(C, align(16))]
struct Aligned<C>(MaybeUninit<C>);

/// Whether the memory of an accessor with this handle is sure to be aligned for wide accesses.
#[inline]
pub(crate) fn is_aligned(handle: u64) -> bool {
    // SAFETY: in an image a handle has the low bits of its address.
    unsafe { intrinsics::proved(handle & (WIDE as u64 - 1) == 0) }
}

#[inline]
#[track_caller]
pub(crate) fn check<const N: usize>(chunk: usize, len: usize) {
    const { assert!(N > 0, "a chunk has at least one element") };
    if chunk >= len / N {
        out_of_bounds(chunk, N, len);
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(chunk: usize, size: usize, len: usize) -> ! {
    panic!("chunk {chunk} of {size} elements is out of bounds for a length of {len}")
}

/// Moves a chunk `C` in the widest pieces that its size allows.
///
/// # Safety
/// This is an image, both are valid, and each lies a whole number of chunks after an address that is
/// aligned to [`WIDE`].
#[inline]
unsafe fn move_aligned<C>(to: *mut C, from: *const C) {
    // SAFETY: the size of a piece divides that of a chunk, so each piece is aligned.
    unsafe {
        if const { size_of::<C>().is_multiple_of(WIDE) } {
            let (to, from) = (to.cast::<[u8; WIDE]>(), from.cast::<[u8; WIDE]>());
            unroll(size_of::<C>() / WIDE, |piece| {
                intrinsics::move_wide(to.add(piece).cast(), from.add(piece).cast());
            });
        } else if const { size_of::<C>().is_multiple_of(4) && align_of::<C>() < 4 } {
            let (to, from) = (to.cast::<MaybeUninit<u32>>(), from.cast::<MaybeUninit<u32>>());
            unroll(size_of::<C>() / 4, |word| to.add(word).write(from.add(word).read()));
        } else {
            to.write(from.read());
        }
    }
}

/// # Safety
/// This is an image, and `start` is that of the memory of `handle`, which has the chunk.
#[inline]
pub(crate) unsafe fn load<C>(handle: u64, start: *const C, chunk: usize) -> C {
    // SAFETY: the caller's promise, and the whole value is written.
    unsafe {
        if !is_aligned(handle) {
            return start.add(chunk).read();
        }
        let mut value = Aligned(MaybeUninit::uninit());
        move_aligned(value.0.as_mut_ptr(), start.add(chunk));
        value.0.assume_init()
    }
}

/// # Safety
/// This is an image, and `to` is a chunk that may be written, of memory that `is_aligned` if that is true.
#[inline]
pub(crate) unsafe fn store<C>(is_aligned: bool, to: *mut C, value: C) {
    // SAFETY: the caller's promise.
    unsafe {
        if !is_aligned {
            return to.write(value);
        }
        let value = Aligned(MaybeUninit::new(value));
        move_aligned(to, ptr::from_ref(&value).cast());
    }
}

impl<T: Element, E: Extent> Read<'_, T, E> {
    /// The `N` elements from the row-major position `N * chunk`.
    ///
    /// If they make a multiple of 16 bytes, a GPU loads 16 at a time, which is quicker. For that a
    /// slice of a buffer must start at such a multiple too.
    ///
    /// # Panics
    /// If any is out of bounds.
    #[inline]
    #[track_caller]
    pub fn get_chunk<const N: usize>(&self, chunk: usize) -> [T; N] {
        check::<N>(chunk, self.len());
        if !on_device() {
            // SAFETY: the chunk was just checked.
            return unsafe { self.elements(N * chunk, N, false).cast::<[T; N]>().read() };
        }
        // SAFETY: the chunk was just checked.
        unsafe { load(self.handle, self.as_slice().as_ptr().cast(), chunk) }
    }
}

macro_rules! shared_chunks {
    ($($memory:ident)*) => {$(
        impl<T: PodElement, E: Extent> $memory<'_, T, E> {
            /// The `N` elements from the row-major position `N * chunk`; see [`Read::get_chunk`].
            ///
            /// # Panics
            /// If any is out of bounds, as does `set_chunk`.
            #[inline]
            #[track_caller]
            #[must_use]
            pub fn get_chunk<const N: usize>(&self, chunk: usize) -> [T; N] {
                check::<N>(chunk, self.len());
                if !on_device() {
                    // A closure would hide the caller's line from the checker.
                    let mut values = [T::zeroed(); N];
                    for (index, value) in values.iter_mut().enumerate() {
                        *value = self.get(self.extent().id_at(N * chunk + index));
                    }
                    return values;
                }
                // SAFETY: the chunk was just checked, and a load that races gives some valid value.
                prevent_reload(unsafe { load(self.handle, self.base().cast(), chunk) })
            }

            /// Replaces the `N` elements from the row-major position `N * chunk`.
            #[inline]
            #[track_caller]
            pub fn set_chunk<const N: usize>(&self, chunk: usize, values: [T; N]) {
                check::<N>(chunk, self.len());
                if on_device() {
                    // SAFETY: the chunk was just checked.
                    return unsafe { store(is_aligned(self.handle), self.base().cast::<[T; N]>().add(chunk), values) };
                }
                for (index, value) in values.into_iter().enumerate() {
                    self.set(self.extent().id_at(N * chunk + index), value);
                }
            }
        }
    )*};
}

shared_chunks!(Write Local);
