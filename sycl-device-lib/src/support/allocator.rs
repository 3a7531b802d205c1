//! The allocator of a kernel's [heap](sycl_abi::heap): first fit, from a free list in address order.
//!
//! Only one work-item uses a heap, so there are no atomics. A kernel has a copy of this code for each place that
//! allocates, so it is written to be short. Nothing in it can panic.

use core::mem::MaybeUninit;
use core::ptr;

use sycl_abi::heap::{FreeBlock, MAX_BYTES};

/// The unit of sizes and offsets.
type Word = MaybeUninit<FreeBlock>;
const WORD: u32 = size_of::<Word>() as u32;

/// Returns a block of `size` bytes, or null.
///
/// # Safety
/// `heap` is a heap that nothing else is using. `size` is not zero, and `align` is a power of two.
#[inline(never)]
pub unsafe extern "C" fn allocate(heap: *mut u8, size: usize, align: usize) -> *mut u8 {
    let (heap, bytes) = (Heap(heap), rounded(size));
    // SAFETY: the caller's promise, and the block is free.
    unsafe {
        let Some((hole, start)) = heap.find(bytes, align) else { return ptr::null_mut() };
        heap.take(hole, start, bytes, align);
        heap.address(start)
    }
}

/// Frees a block.
///
/// # Safety
/// `heap` is a heap that nothing else is using, and has a block of `size` bytes in use at `block`.
#[inline(never)]
pub unsafe extern "C" fn release(heap: *mut u8, block: *mut u8, size: usize) {
    let heap = Heap(heap);
    // SAFETY: the caller's promise.
    unsafe { heap.free(heap.offset(block), rounded(size)) };
}

/// Gives a block a new size, in place if there is room after it. Returns its address, or null if it is unchanged.
///
/// # Safety
/// As for [`release`]. The block has the alignment `align`, and `new_size` is not zero.
#[inline(never)]
pub unsafe extern "C" fn resize(
    heap: *mut u8,
    block: *mut u8,
    size: usize,
    align: usize,
    new_size: usize,
) -> *mut u8 {
    let heap = Heap(heap);
    let (old, old_bytes, new_bytes) = (heap.offset(block), rounded(size), rounded(new_size));
    // SAFETY: the caller's promise. Freeing a block overwrites only its first word.
    unsafe {
        let first = *heap.word(old);
        // Free it first, so that it can also move down into the space that it shares with a free neighbour.
        let (mut hole, mut start) = (heap.free(old, old_bytes), old);
        let mut fits = old.wrapping_add(new_bytes) <= hole.end;
        if !fits && let Some(found) = heap.find(new_bytes, align) {
            ((hole, start), fits) = (found, true);
            // If the two overlap, the new block is the lower.
            let mut at = WORD;
            while at < old_bytes {
                *heap.word(start.wrapping_add(at)) = *heap.word(old.wrapping_add(at));
                at = at.wrapping_add(WORD);
            }
        }
        heap.take(hole, start, if fits { new_bytes } else { old_bytes }, usize::MAX);
        *heap.word(start) = first;
        if fits { heap.address(start) } else { ptr::null_mut() }
    }
}

/// Limits a size to one that no heap holds, and that sums of offsets cannot overflow with.
#[inline]
fn limited(bytes: usize) -> u32 {
    if bytes > MAX_BYTES { const { 2 * MAX_BYTES as u32 } } else { bytes as u32 }
}

#[inline]
fn rounded(size: usize) -> u32 {
    limited(size).wrapping_add(const { WORD - 1 }) & const { !(WORD - 1) }
}

/// A free block, and its neighbours in the list.
#[derive(Clone, Copy)]
struct Hole {
    /// The free block before it, or the head of the list.
    previous: u32,
    start: u32,
    end: u32,
    next: u32,
}

/// The address of a heap's header. Its unsafe methods need the heap to be valid, and offsets to be within it.
#[derive(Clone, Copy)]
struct Heap(*mut u8);

impl Heap {
    #[inline]
    fn address(self, offset: u32) -> *mut u8 {
        self.0.wrapping_add(offset as usize)
    }

    #[inline]
    fn offset(self, block: *mut u8) -> u32 {
        block.addr().wrapping_sub(self.0.addr()) as u32
    }

    #[inline]
    fn word(self, offset: u32) -> *mut Word {
        self.address(offset).cast()
    }

    #[inline]
    fn block(self, offset: u32) -> *mut FreeBlock {
        self.address(offset).cast()
    }

    /// The first hole with room for `bytes`, and where in it they start.
    #[inline]
    unsafe fn find(self, bytes: u32, align: usize) -> Option<(Hole, u32)> {
        // SAFETY: the head and each block that the list leads to is a `FreeBlock`.
        let read = |offset| unsafe { *self.block(offset) };
        let (mut previous, mut start) = (0, read(0).next);
        while start != 0 {
            let block = read(start);
            // Every block is aligned to a word, so for most types this folds to zero.
            let mask = align.wrapping_sub(1) & const { !(WORD as usize - 1) };
            let padding = limited(self.address(start).addr().wrapping_neg() & mask);
            if padding.wrapping_add(bytes) <= block.bytes {
                let end = start.wrapping_add(block.bytes);
                let hole = Hole { previous, start, end, next: block.next };
                return Some((hole, start.wrapping_add(padding)));
            }
            (previous, start) = (start, block.next);
        }
        None
    }

    /// Removes `bytes` at `start` from a hole. If `align` is at most a word, they are at the hole's start.
    #[inline]
    unsafe fn take(self, hole: Hole, start: u32, bytes: u32, align: usize) {
        let (end, mut before, mut next) = (start.wrapping_add(bytes), hole.previous, hole.next);
        // SAFETY: what is left on either side is free, and is at least a word.
        unsafe {
            if end != hole.end {
                *self.block(end) = FreeBlock { next, bytes: hole.end.wrapping_sub(end) };
                next = end;
            }
            if align > WORD as usize && start != hole.start {
                (*self.block(hole.start)).bytes = start.wrapping_sub(hole.start);
                before = hole.start;
            }
            (*self.block(before)).next = next;
        }
    }

    /// Adds a block to the list, joined with any free neighbours. Returns the hole that holds it.
    #[inline]
    unsafe fn free(self, start: u32, bytes: u32) -> Hole {
        // SAFETY: the list leads only to `FreeBlock`s, and the block is no longer in use.
        unsafe {
            let (mut earlier, mut previous, mut below) = (0, 0, *self.block(0));
            // The end of the list, zero, wraps to the greatest offset.
            while below.next.wrapping_sub(1) < start {
                (earlier, previous, below) = (previous, below.next, *self.block(below.next));
            }
            let mut hole =
                Hole { previous, start, end: start.wrapping_add(bytes), next: below.next };
            if hole.end == hole.next {
                let above = *self.block(hole.next);
                (hole.end, hole.next) = (hole.end.wrapping_add(above.bytes), above.next);
            }
            if previous.wrapping_add(below.bytes) == start {
                (hole.previous, hole.start) = (earlier, previous);
            }
            (*self.block(hole.previous)).next = hole.start;
            *self.block(hole.start) =
                FreeBlock { next: hole.next, bytes: hole.end.wrapping_sub(hole.start) };
            hole
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;
    use alloc::vec::Vec;
    use core::slice;

    use sycl_abi::heap::{self, Header};

    use super::*;

    const BYTES: usize = 4096;

    /// Calls `test` with an empty heap.
    fn with_heap(test: impl FnOnce(*mut u8)) {
        let mut memory = vec![MaybeUninit::<Header>::zeroed(); 1 + BYTES / size_of::<Header>()];
        let heap = memory.as_mut_ptr().cast::<u8>();
        for (offset, word) in heap::initial_words(BYTES as u32) {
            // SAFETY: the offsets are within the heap.
            unsafe { heap.add(offset as usize).cast::<u32>().write(word) };
        }
        test(heap);
    }

    #[test]
    fn a_block_grows_to_the_whole_heap_and_no_further() {
        // SAFETY: each block is in use when it is resized or freed, and has the size that is given.
        with_heap(|heap| unsafe {
            let [below, block] = [100, 8].map(|size| allocate(heap, size, 4));
            block.cast::<u64>().write(77);
            assert_eq!(resize(heap, block, 8, 4, 2000), block);
            assert!(resize(heap, block, 2000, 4, BYTES).is_null());
            release(heap, below, 100);
            assert!(resize(heap, block, 2000, 4, usize::MAX >> 1).is_null());
            assert_eq!(resize(heap, block, 2000, 4, BYTES), below);
            assert_eq!(below.cast::<u64>().read(), 77);
            assert!(allocate(heap, 1, 1).is_null());
        });
    }

    #[test]
    fn random_blocks_keep_their_bytes_and_leave_the_heap_whole() {
        let mut state = 1u64;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % below
        };
        // SAFETY: as above.
        with_heap(|heap| unsafe {
            let mut live: Vec<(*mut u8, usize, Vec<u8>)> = Vec::new();
            let mut refused = 0;
            for step in 0..50_000 {
                let (size, mut align) = (1 + random(400), 1 << random(8));
                let mut bytes = Vec::new();
                let block = if random(5) < 2 || live.is_empty() {
                    allocate(heap, size, align)
                } else {
                    let old;
                    (old, align, bytes) = live.swap_remove(random(live.len()));
                    assert_eq!(slice::from_raw_parts(old, bytes.len()), bytes);
                    if random(2) == 0 {
                        release(heap, old, bytes.len());
                        continue;
                    }
                    let new = resize(heap, old, bytes.len(), align, size);
                    live.extend(new.is_null().then(|| (old, align, bytes.clone())));
                    new
                };
                if block.is_null() {
                    refused += 1;
                    continue;
                }
                assert!(block.addr().is_multiple_of(align));
                bytes.truncate(size);
                assert_eq!(slice::from_raw_parts(block, bytes.len()), bytes);
                bytes = (0..size).map(|at| (at + step) as u8).collect();
                block.copy_from(bytes.as_ptr(), size);
                live.push((block, align, bytes));
            }
            assert!(refused > 1000, "the heap was seldom full");
            live.into_iter().for_each(|(block, _, bytes)| release(heap, block, bytes.len()));
            assert!(!allocate(heap, BYTES, 16).is_null());
        });
    }
}
