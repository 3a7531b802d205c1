//! Stores some of a sub-group's slots at consecutive places. They pass through work-group memory, so that the
//! stores are coalesced.

use std::mem::MaybeUninit;

use crate::tiling::lookback::index_in_tile;
use crate::tiling::partition::{CHUNK, GROUP};
use crate::tiling::words::{self, SharedWords, words_of};
use crate::{Element, Handler, NdItem, SubGroup, unroll};

/// A larger item fills enough of a cache line to be stored straight from its registers.
const MAX_PACKED_WORDS: usize = 4;

/// The order of the chosen slots of a sub-group's [tile](super::tiles::Tiles), in which a work-item has at most 16.
#[derive(Clone, Copy)]
pub(crate) struct Ranks<const N: usize> {
    /// A bit for each of the work-item's slots.
    chosen: u32,
    /// For each chunk, in 16 bits, how many the earlier lanes have chosen, and how many all have.
    earlier: u64,
    totals: u64,
}

impl<const N: usize> Ranks<N> {
    /// One scan serves all chunks, whose counts are packed in one word.
    #[inline]
    pub(crate) fn of(lanes: SubGroup<'_>, chosen: u32) -> Self {
        let mut counts = 0u64;
        unroll(N / CHUNK, |chunk| {
            counts |= u64::from((chosen >> (CHUNK * chunk) & 0xf).count_ones()) << (16 * chunk);
        });
        let earlier = lanes.exclusive_scan(counts, 0, u64::wrapping_add);
        let totals = lanes.broadcast(earlier.wrapping_add(counts), lanes.size().wrapping_sub(1));
        Self { chosen, earlier, totals }
    }

    /// How many slots the sub-group has chosen.
    #[inline]
    pub(crate) fn total(&self) -> u32 {
        let mut total = 0u32;
        unroll(N / CHUNK, |chunk| total = total.wrapping_add(of_chunk(self.totals, chunk)));
        total
    }
}

#[inline]
fn of_chunk(counts: u64, chunk: usize) -> u32 {
    u32::from((counts >> (16 * chunk)) as u16)
}

/// Work-group memory for tiles of `N` slots.
#[derive(Clone, Copy)]
pub(crate) struct Packer<'h, const N: usize>(SharedWords<'h>);

/// The words of work-group memory that a slot of type `T` needs.
pub(crate) const fn packed_words<T>() -> usize {
    if words_of::<T>() <= MAX_PACKED_WORDS { words_of::<T>() } else { 0 }
}

impl<'h, const N: usize> Packer<'h, N> {
    /// The chunks that go through work-group memory together. More would lower occupancy.
    const BATCH: usize = (N / CHUNK).div_ceil(2);
    const ROOM: usize = GROUP * Self::BATCH * CHUNK;

    /// The work-group memory for slots of so many [`packed_words`].
    pub(crate) const fn bytes(words: usize) -> usize {
        size_of::<u32>() * words * Self::ROOM
    }

    pub(crate) fn new(h: &Handler<'h>, words: usize) -> Self {
        Self(SharedWords(h.local(words * Self::ROOM)))
    }

    /// Has some lane call `store` with each chosen value, and its rank plus `first`.
    ///
    /// # Safety
    /// The packer has room for a `T`, and the whole sub-group calls this with the same `first`.
    #[inline]
    pub(crate) unsafe fn store<T: Element>(
        &self,
        it: &NdItem<'_>,
        ranks: &Ranks<N>,
        values: &[MaybeUninit<T>; N],
        first: u32,
        store: impl Fn(u32, MaybeUninit<T>),
    ) {
        let (lanes, packed, mut end) = (it.sub_group(), self.0, first);
        let own = index_in_tile(it, Self::BATCH, 0).wrapping_sub(lanes.lane()).wrapping_mul(CHUNK);
        let width = lanes.max_size() as u32;
        unroll(N / CHUNK / Self::BATCH, |round| {
            let start = end;
            // The remainder changes nothing, but makes the bounds plain.
            let place = |at: u32, word: usize| {
                word * Self::ROOM
                    + (own as u32).wrapping_sub(start).wrapping_add(at) as usize % Self::ROOM
            };
            unroll(Self::BATCH, |chunk| {
                let chunk = round * Self::BATCH + chunk;
                let mut next = end.wrapping_add(of_chunk(ranks.earlier, chunk));
                unroll(CHUNK, |index| {
                    let slot = CHUNK * chunk + index;
                    if ranks.chosen & 1 << slot != 0 {
                        if const { packed_words::<T>() > 0 } {
                            words::split(values[slot], |word, bits| {
                                // SAFETY: the place is in bounds, and is this item's alone.
                                unsafe { packed.set(place(next, word), bits) }
                            });
                        } else {
                            store(next, values[slot]);
                        }
                        next = next.wrapping_add(1);
                    }
                });
                end = end.wrapping_add(of_chunk(ranks.totals, chunk));
            });
            if const { packed_words::<T>() > 0 } {
                lanes.barrier();
                let mut at = (start & width.wrapping_neg()).wrapping_add(lanes.lane() as u32);
                while at < end {
                    if at >= start {
                        // SAFETY: some lane has set these words before the barrier.
                        store(at, words::join(|word| unsafe { packed.get(place(at, word)) }));
                    }
                    at = at.wrapping_add(width);
                }
                lanes.barrier();
            }
        });
    }
}
