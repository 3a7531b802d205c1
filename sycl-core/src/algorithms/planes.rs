//! Elements of any type in work-group memory.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::Local;
use crate::tiling::words::{self, SharedWords};

/// An array with a plane for each word of an element, so that neighbours are in different banks.
#[derive(Clone, Copy)]
pub(super) struct Planes<'h, T> {
    words: SharedWords<'h>,
    first: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<'h, T: Copy> Planes<'h, T> {
    /// For `len` elements, from the `first` plane of `memory`. Both numbers should be constants.
    #[inline]
    pub(super) fn new(memory: Local<'h, u32>, first: usize, len: usize) -> Self {
        Self { words: SharedWords(memory), first, len, element: PhantomData }
    }

    #[inline]
    fn word(&self, index: usize, at: usize) -> usize {
        self.first.wrapping_add(index).wrapping_mul(self.len).wrapping_add(at)
    }

    /// # Safety
    /// The element was set, by this item or before a barrier.
    #[inline]
    pub(super) unsafe fn get(&self, at: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { words::join(|index| self.words.get(self.word(index, at))).assume_init() }
    }

    /// # Safety
    /// The memory has that element, and no other item uses it before a barrier.
    #[inline]
    pub(super) unsafe fn set(&self, at: usize, value: T) {
        // SAFETY: the caller's promise.
        words::split(MaybeUninit::new(value), |index, bits| unsafe {
            self.words.set(self.word(index, at), bits)
        });
    }
}
