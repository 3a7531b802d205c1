//! Moves a value of any type as 32-bit words, through memory that work-items share.

use std::arch::asm;
use std::mem::MaybeUninit;

use sycl_abi::{intrinsics, on_device};
use sycl_device_lib::accessor::checked_element;

use crate::{Local, unroll};

/// How many words a `T` takes.
pub(crate) const fn words_of<T>() -> usize {
    size_of::<T>().div_ceil(size_of::<u32>())
}

/// A value, padded to whole words.
#[repr(C)]
union Words<T: Copy> {
    value: MaybeUninit<T>,
    first: MaybeUninit<u32>,
}

/// Calls `put` with the index and the bits of each word of `value`. Its padding has any bits.
#[inline]
pub(crate) fn split<T: Copy>(value: MaybeUninit<T>, mut put: impl FnMut(usize, u32)) {
    let words = Words { value };
    let first = (&raw const words).cast::<MaybeUninit<u32>>();
    // SAFETY: each word is in the union.
    unroll(words_of::<T>(), |index| put(index, freeze(unsafe { first.add(index).read() })));
}

/// The value whose words `get` returns. It is valid if they all come from one [`split`] of a valid value.
#[inline]
pub(crate) fn join<T: Copy>(mut get: impl FnMut(usize) -> u32) -> MaybeUninit<T> {
    let mut words = Words { value: MaybeUninit::uninit() };
    let first = (&raw mut words).cast::<u32>();
    // SAFETY: each word is in the union, and any bytes are a `MaybeUninit`.
    unsafe {
        unroll(words_of::<T>(), |index| first.add(index).write(get(index)));
        words.value
    }
}

/// Work-group memory for the words of values. Unlike a plain `Local`, it does not hide a pointer in them from
/// the compiler's check.
#[derive(Clone, Copy)]
pub(crate) struct SharedWords<'h>(pub(crate) Local<'h, u32>);

impl SharedWords<'_> {
    /// # Safety
    /// `index` is in bounds, and no other item uses that word before a barrier.
    #[inline]
    pub(crate) unsafe fn set(self, index: usize, word: u32) {
        if on_device() {
            // SAFETY: the caller's promise.
            unsafe { checked_element(&self.0, index).write(word) }
        } else {
            self.0.set(index, word)
        }
    }

    /// # Safety
    /// `index` is in bounds, and the word was set before a barrier.
    #[inline]
    pub(crate) unsafe fn get(self, index: usize) -> u32 {
        if on_device() {
            // SAFETY: the caller's promise.
            unsafe { checked_element(&self.0, index).read() }
        } else {
            self.0.get(index)
        }
    }
}

#[inline]
fn freeze(word: MaybeUninit<u32>) -> u32 {
    if on_device() {
        // SAFETY: this is an image.
        return unsafe { intrinsics::freeze(word) };
    }
    let mut word = word;
    // SAFETY: the assembly is empty, and the optimiser must assume that it initialises the word.
    unsafe {
        asm!("/* {0} */", in(reg) &raw mut word, options(nostack, preserves_flags));
        word.assume_init()
    }
}
