//! Asynchronous copies from a buffer to work-group memory: `cp.async` where the device has it.

use core::{fmt, ptr};

use sycl_abi::{intrinsics, on_device};

use crate::accessor::memory;
use crate::chunk::{self, WIDE, is_aligned};
use crate::{Extent, Local, NdItem, PodElement, Read, unroll};

/// A copy of `N` elements to work-group memory that has been started, from [`NdItem::start_copy`].
///
/// Until it is finished, and for good if it is dropped, the elements at its target are unspecified.
#[derive(Clone, Copy)]
#[must_use = "call `finish` before the barrier after which the elements are read"]
pub struct PendingCopy<'h, T, E, const N: usize> {
    to: Local<'h, T, E>,
    chunk: usize,
    /// The chunk's address in an image. It is computed at the start, where the guard can bound its
    /// operands.
    target: *mut [T; N],
    /// Whether both chunks move 16 bytes at a time. A device with asynchronous copies then never loads
    /// `values`.
    is_wide: bool,
    values: [T; N],
}

impl<R: Extent> NdItem<'_, R> {
    /// Starts to copy `from.get_chunk::<N>(from_chunk)` to the chunk `to_chunk` of `to`.
    ///
    /// Start the copies of the next tile, compute with this one, finish them, and wait at a barrier. With
    /// chunks of a multiple of 16 bytes, NVIDIA's GPUs from Ampere on do that without registers under
    /// CUDA. Every other device starts a load here, and stores in [`PendingCopy::finish`].
    ///
    /// # Panics
    /// If either chunk is out of bounds.
    #[inline]
    #[track_caller]
    pub fn start_copy<'h, const N: usize, T: PodElement, E: Extent>(
        &self,
        from: Read<'_, T, impl Extent>,
        from_chunk: usize,
        to: Local<'h, T, E>,
        to_chunk: usize,
    ) -> PendingCopy<'h, T, E, N> {
        let values: [T; N] = from.get_chunk(from_chunk);
        chunk::check::<N>(to_chunk, to.len());
        let target = if on_device() {
            to.base().cast::<[T; N]>().wrapping_add(to_chunk)
        } else {
            ptr::null_mut()
        };
        if !on_device() {
            // SAFETY: the chunk was just checked.
            unsafe { memory::invalidate_on_host(to.base().add(N * to_chunk), N) };
        }
        let is_wide = on_device()
            && const { size_of::<[T; N]>().is_multiple_of(WIDE) }
            && is_aligned(from.handle) & is_aligned(to.handle);
        if is_wide {
            // SAFETY: both chunks are in bounds and aligned, and any bytes are valid elements.
            unsafe {
                let source = from.as_slice().as_ptr().cast::<[T; N]>().add(from_chunk);
                let (source, target) = (source.cast::<[u8; WIDE]>(), target.cast::<[u8; WIDE]>());
                unroll(size_of::<[T; N]>() / WIDE, |piece| {
                    let loaded = values.as_ptr().cast::<u128>().add(piece).read_unaligned();
                    intrinsics::start_copy(
                        target.add(piece).cast(),
                        source.add(piece).cast(),
                        loaded,
                    );
                });
            }
        }
        PendingCopy { to, chunk: to_chunk, target, is_wide, values }
    }
}

impl<T: PodElement, E: Extent, const N: usize> PendingCopy<'_, T, E, N> {
    /// Waits until the elements are in work-group memory. Other items see them after a barrier.
    ///
    /// It may wait for the item's other copies too.
    #[inline]
    #[track_caller]
    pub fn finish(self) {
        if !on_device() {
            return self.to.set_chunk(self.chunk, self.values);
        }
        // SAFETY: this is an image, and the chunk was checked at the start.
        unsafe {
            if self.is_wide && intrinsics::copies_are_asynchronous() {
                intrinsics::finish_copies();
            } else {
                chunk::store(self.is_wide, self.target, self.values);
            }
        }
    }
}

impl<T, E, const N: usize> fmt::Debug for PendingCopy<'_, T, E, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingCopy").field("chunk", &self.chunk).finish_non_exhaustive()
    }
}
