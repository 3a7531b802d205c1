//! Wide loads and stores of memory whose alignment the host has checked.
//!
//! `get_chunk` leaves that check to the guard, and so needs a second variant of the whole kernel.

use std::mem::MaybeUninit;

use sycl_abi::{intrinsics, on_device};
use sycl_device_lib::accessor::checked_element;

use crate::{Handler, Local, PodElement, unroll};

/// The bytes of a GPU's widest access.
pub(super) const WIDEST: usize = 16;

/// The bytes that move at once of a `C`, whose address must be a multiple of that.
pub(super) const fn piece<C>() -> usize {
    1 << (size_of::<C>() | WIDEST).trailing_zeros()
}

#[repr(C, align(16))]
struct InRegisters<C>(MaybeUninit<C>);

/// # Safety
/// This is an image, and both are valid and aligned to a [`piece`].
#[inline]
unsafe fn move_pieces<C>(to: *mut C, from: *const C) {
    /// # Safety
    /// As above, and a `P` is that piece.
    #[inline]
    unsafe fn each<C, P>(to: *mut C, from: *const C, move_one: impl Fn(*mut P, *const P)) {
        unroll(size_of::<C>() / size_of::<P>(), |index| {
            // SAFETY: both have so many pieces.
            unsafe { move_one(to.cast::<P>().add(index), from.cast::<P>().add(index)) }
        });
    }
    // SAFETY: the caller's promise.
    unsafe {
        match const { if align_of::<C>() < piece::<C>() { piece::<C>() } else { 0 } } {
            WIDEST => each::<C, [u8; WIDEST]>(to, from, |to, from| {
                intrinsics::move_wide(to.cast(), from.cast())
            }),
            8 => each::<C, MaybeUninit<u64>>(to, from, |to, from| to.write(from.read())),
            4 => each::<C, MaybeUninit<u32>>(to, from, |to, from| to.write(from.read())),
            _ => to.write(from.read()),
        }
    }
}

/// # Safety
/// As for `ptr::read`. In an image, `from` is aligned to a [`piece`].
#[inline]
pub(super) unsafe fn load<C>(from: *const C) -> C {
    let mut value = InRegisters(MaybeUninit::uninit());
    // SAFETY: the caller's promise, and the whole value is written.
    unsafe {
        if !on_device() {
            return from.read();
        }
        move_pieces(value.0.as_mut_ptr(), from);
        value.0.assume_init()
    }
}

/// # Safety
/// As for `ptr::write`. In an image, `to` is aligned to a [`piece`].
#[inline]
pub(super) unsafe fn store<C>(to: *mut C, value: C) {
    // SAFETY: the caller's promise.
    unsafe {
        if !on_device() {
            return to.write(value);
        }
        move_pieces(to, InRegisters(MaybeUninit::new(value)).0.as_ptr());
    }
}

/// Work-group memory, in chunks of `N` elements. Only `host` checks bounds.
#[derive(Clone, Copy)]
pub(super) struct LocalChunks<'h, T, const N: usize>(Local<'h, T>);

impl<'h, T: PodElement, const N: usize> LocalChunks<'h, T, N> {
    pub(super) fn new(h: &Handler<'h>, chunks: usize) -> Self {
        Self(h.local(chunks * N))
    }

    /// The first byte, for a kernel that lays the memory out itself.
    ///
    /// # Safety
    /// This is an image, and there is a chunk.
    #[inline]
    pub(super) unsafe fn start(&self) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { self.address(0).cast() }
    }

    /// # Safety
    /// This is an image, and `chunk` is in bounds.
    #[inline]
    pub(super) unsafe fn address(&self, chunk: u32) -> *mut [T; N] {
        // SAFETY: the caller's promise.
        unsafe { checked_element(&self.0, 0).cast::<[T; N]>().add(chunk as usize) }
    }

    /// # Safety
    /// `chunk` is in bounds, and no other item writes it meanwhile.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn get(&self, chunk: u32) -> [T; N] {
        if on_device() {
            // SAFETY: the caller's promise, and `Handler::local` aligns for the widest access.
            unsafe { load(self.address(chunk)) }
        } else {
            self.0.get_chunk(chunk as usize)
        }
    }

    /// # Safety
    /// `chunk` is in bounds, and no other item uses it meanwhile.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn set(&self, chunk: u32, values: [T; N]) {
        if !on_device() {
            return self.0.set_chunk(chunk as usize, values);
        }
        // SAFETY: as for `get`.
        unsafe { store(self.address(chunk), values) }
    }

    /// # Safety
    /// As for [`set`](Self::set), of one element, whose `index` is below `N`.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn set_element(&self, chunk: u32, index: u32, value: T) {
        if !on_device() {
            return self.0.set(chunk as usize * N + index as usize, value);
        }
        // SAFETY: the caller's promise.
        unsafe { self.address(chunk).cast::<T>().add(index as usize).write(value) }
    }
}
