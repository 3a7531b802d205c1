//! Emulates joint matrices with shuffles, on a device without matrix units.
//!
//! The columns of a matrix are distributed round-robin over the first 16 lanes, or over all if there
//! are fewer. Each further 16 lanes hold a copy of their own.

use core::panic::Location;

use half::f16;

use super::SIDE;
use crate::collective::primitives::{CallSite, LaneContext, ShuffleSource, min_u32};
use crate::{Local, Write};

const FEWEST_LANES: usize = 4;

/// A lane's columns, then zeros.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Columns([[f32; SIDE]; SIDE / FEWEST_LANES]);

impl Columns {
    /// The block of `tile` that starts at this row and column.
    #[inline]
    #[track_caller]
    pub(super) fn load(
        lanes: LaneContext<'_>,
        tile: Local<'_, f16, [usize; 2]>,
        [top, left]: [usize; 2],
    ) -> Self {
        let (layout, mut fragment) = (Distribution::converged(lanes), Self::default());
        for (slot, column) in fragment.0.iter_mut().enumerate().take(layout.slots()) {
            for (row, element) in column.iter_mut().enumerate() {
                *element = tile.get([top + row, left + layout.column(slot)]).to_f32();
            }
        }
        fragment
    }

    #[inline]
    #[track_caller]
    pub(super) fn store(
        &self,
        lanes: LaneContext<'_>,
        to: Write<'_, f32, [usize; 2]>,
        [top, left]: [usize; 2],
    ) {
        let layout = Distribution::converged(lanes);
        if lanes.lane as usize >= SIDE {
            return;
        }
        for (slot, column) in self.0.iter().enumerate().take(layout.slots()) {
            for (row, &element) in column.iter().enumerate() {
                to.set([top + row, left + layout.column(slot)], element);
            }
        }
    }

    /// Each column of `left` comes from its lane, and is weighted by a row of `right`.
    #[inline]
    pub(super) fn plus_product(
        mut self,
        lanes: LaneContext<'_>,
        site: CallSite,
        left: &Self,
        right: &Self,
    ) -> Self {
        let layout = Distribution::of(lanes);
        for inner in 0..SIDE {
            let (slot, holder) = layout.locate(inner);
            // SAFETY: a work-group is a multiple of 32 items, so each set of holders is whole.
            let factors = unsafe { lanes.shuffle(site, left.0[slot], ShuffleSource::Lane(holder)) };
            for (sums, weights) in self.0.iter_mut().zip(&right.0).take(layout.slots()) {
                for (sum, factor) in sums.iter_mut().zip(factors) {
                    // The product of two `f16` is exact, so nothing is gained by fusing.
                    *sum += factor * weights[inner];
                }
            }
        }
        self
    }
}

/// The distribution of columns over lanes, as one lane sees it.
#[derive(Clone, Copy)]
struct Distribution {
    /// The logarithm of how many lanes hold one copy.
    shift: u32,
    lane: u32,
}

impl Distribution {
    #[inline]
    fn of(lanes: LaneContext<'_>) -> Self {
        Self { shift: min_u32(lanes.width, SIDE as u32).trailing_zeros(), lane: lanes.lane }
    }

    /// Also checks that the lanes have converged, as matrix units demand. It orders none of their
    /// accesses.
    #[inline]
    #[track_caller]
    fn converged(lanes: LaneContext<'_>) -> Self {
        assert!(lanes.width as usize >= FEWEST_LANES, "joint matrices need 4 lanes or more");
        lanes.ballot(Location::caller(), true);
        Self::of(lanes)
    }

    #[inline]
    fn mask(self) -> u32 {
        (1 << self.shift) - 1
    }

    #[inline]
    fn slots(self) -> usize {
        SIDE >> self.shift
    }

    /// The column that this lane keeps in `slot`.
    #[inline]
    fn column(self, slot: usize) -> usize {
        (slot << self.shift) | (self.lane & self.mask()) as usize
    }

    /// The slot that holds a column, and the lane that has it in this lane's copy.
    #[inline]
    fn locate(self, column: usize) -> (usize, u32) {
        (column >> self.shift, (self.lane & !self.mask()) | (column as u32 & self.mask()))
    }
}
