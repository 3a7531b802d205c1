//! An operand's tile in work-group memory, where neighbouring lines are always side by side, and of the type of the sums.

use super::shape::Shape;
use super::{DEPTH, Fragment, SIDE, Tiles};
use crate::algorithms::product::element::{Factor, Sum};
use crate::algorithms::product::loader::{K, Loader, nth};
use crate::tiling::partition::CHUNK;
use crate::unroll;

/// The most chunks of one operand that an item loads in a step, which it does in a group that is two items wide.
const MAX_LOADS: usize = SIDE * DEPTH / CHUNK / 2;

/// The chunks in half of the 32 banks of work-group memory.
const MAX_SKEW: u32 = 4;

pub(super) type TileLoader<'h, T> = Loader<'h, T, <T as Factor>::Chunk, CHUNK, MAX_LOADS>;

/// The chunks from one `k` to the next. The padding puts the elements that a sub-group stores at once in different banks.
#[inline]
const fn pitch(lines: u32) -> u32 {
    lines / CHUNK as u32 + 1
}

/// The most chunks that a tile of so many `lines` takes.
#[inline]
pub(super) const fn tile_chunks(lines: usize, shape: Shape) -> u32 {
    (DEPTH as u32 * pitch(lines as u32) + MAX_SKEW) << shape.slices
}

/// An item's part in moving an operand through work-group memory. Places there count chunks from the start of a stage.
pub(super) struct Staging<'h, T: Factor> {
    pub(super) loader: TileLoader<'h, T>,
    pitch: u32,
    /// The place of the first chunk that the item loads, and that of its first fragment.
    stored: u32,
    read: u32,
}

impl<'h, T: Factor> Staging<'h, T> {
    /// The tile starts at `start`. The item is of `slice`, and at `position` among those that share out the lines.
    #[inline]
    pub(super) fn new(
        loader: TileLoader<'h, T>,
        shape: Shape,
        start: u32,
        [slice, position]: [u32; 2],
    ) -> Self {
        let (pitch, [line, k]) = (pitch(loader.loading.tile[0]), loader.first);
        // As the padding does, for a sub-group that stores to several slices.
        let skew =
            if loader.loading.items_along == K { (MAX_SKEW >> shape.slices).max(1) } else { 0 };
        let place = |k: u32| start + k * pitch + k / DEPTH as u32 * skew;
        let (stored, read) =
            (place(k) + line / CHUNK as u32, place(slice * DEPTH as u32) + position);
        Self { loader, pitch, stored, read }
    }

    /// Stores what was loaded last, in the stage that starts at `stage`.
    ///
    /// # Safety
    /// `tiles` are those of the shape, and no item is reading that stage.
    #[inline]
    pub(super) unsafe fn store(&self, tiles: Tiles<'_, T::Sum>, stage: u32) {
        let (loading, line) = (self.loader.loading, self.loader.first[0] % CHUNK as u32);
        let distance = match loading.items_along {
            K => loading.distance / CHUNK as u32,
            _ => loading.distance.wrapping_mul(self.pitch),
        };
        self.loader.for_each(|index, chunk| {
            let (chunk, mut values): ([T; CHUNK], _) =
                (bytemuck::cast(chunk), [T::Sum::ZERO; CHUNK]);
            unroll(CHUNK, |element| values[element] = chunk[element].widen());
            let to = nth(self.stored.wrapping_add(stage), index, distance);
            // SAFETY: the caller's promise, and each element of the tile has one item.
            unsafe {
                match loading.chunks_along {
                    K => unroll(CHUNK, |k| {
                        tiles.set_element(nth(to, k, self.pitch), line, values[k])
                    }),
                    _ => tiles.set(to, values),
                }
            }
        });
    }

    /// The item's lines at one `k` of its slice.
    ///
    /// # Safety
    /// `tiles` are those of the shape, `k` is below [`DEPTH`], and no item is writing the stage.
    #[inline]
    pub(super) unsafe fn fragment(
        &self,
        tiles: Tiles<'_, T::Sum>,
        stage: u32,
        k: usize,
    ) -> Fragment<T::Sum> {
        let chunk = nth(self.read.wrapping_add(stage), k, self.pitch);
        let half = self.loader.loading.tile[0] / SIDE as u32;
        // SAFETY: the caller's promise.
        unsafe { [tiles.get(chunk), tiles.get(chunk.wrapping_add(half))] }
    }
}
