//! Joint matrices without matrix units.
//!
//! The columns of a matrix are dealt in turn to the first 16 lanes, or to all if there are fewer. Each
//! further 16 lanes hold a copy of their own.

use core::panic::Location;

use half::f16;

use super::SIDE;
use crate::collective::lanes::{Lanes, Site, Source, least};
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
        lanes: Lanes<'_>,
        tile: Local<'_, f16, [usize; 2]>,
        [top, left]: [usize; 2],
    ) -> Self {
        let (deal, mut share) = (Deal::among(lanes), Self::default());
        for (turn, column) in share.0.iter_mut().enumerate().take(deal.turns()) {
            for (row, element) in column.iter_mut().enumerate() {
                *element = tile.get([top + row, left + deal.column(turn)]).to_f32();
            }
        }
        share
    }

    #[inline]
    #[track_caller]
    pub(super) fn store(
        &self,
        lanes: Lanes<'_>,
        to: Write<'_, f32, [usize; 2]>,
        [top, left]: [usize; 2],
    ) {
        let deal = Deal::among(lanes);
        if lanes.lane as usize >= SIDE {
            return;
        }
        for (turn, column) in self.0.iter().enumerate().take(deal.turns()) {
            for (row, &element) in column.iter().enumerate() {
                to.set([top + row, left + deal.column(turn)], element);
            }
        }
    }

    /// Each column of `left` comes from its lane, and is weighted by a row of `right`.
    #[inline]
    pub(super) fn plus_product(
        mut self,
        lanes: Lanes<'_>,
        site: Site,
        left: &Self,
        right: &Self,
    ) -> Self {
        let deal = Deal::of(lanes);
        for inner in 0..SIDE {
            let (turn, holder) = deal.place_of(inner);
            // SAFETY: a work-group is a multiple of 32 items, so each set of holders is whole.
            let factors = unsafe { lanes.shuffle(site, left.0[turn], Source::Lane(holder)) };
            for (sums, weights) in self.0.iter_mut().zip(&right.0).take(deal.turns()) {
                for (sum, factor) in sums.iter_mut().zip(factors) {
                    // The product of two `f16` is exact, so nothing is gained by fusing.
                    *sum += factor * weights[inner];
                }
            }
        }
        self
    }
}

/// How the columns are dealt, as one lane sees it.
#[derive(Clone, Copy)]
struct Deal {
    /// The logarithm of how many lanes hold one copy.
    shift: u32,
    lane: u32,
}

impl Deal {
    #[inline]
    fn of(lanes: Lanes<'_>) -> Self {
        Self { shift: least(lanes.width, SIDE as u32).trailing_zeros(), lane: lanes.lane }
    }

    /// Also checks that all lanes have come, as matrix units demand. It orders none of their accesses.
    #[inline]
    #[track_caller]
    fn among(lanes: Lanes<'_>) -> Self {
        assert!(lanes.width as usize >= FEWEST_LANES, "joint matrices need 4 lanes or more");
        lanes.ballot(Location::caller(), true);
        Self::of(lanes)
    }

    #[inline]
    fn mask(self) -> u32 {
        (1 << self.shift) - 1
    }

    #[inline]
    fn turns(self) -> usize {
        SIDE >> self.shift
    }

    /// The column that this lane gets at a turn.
    #[inline]
    fn column(self, turn: usize) -> usize {
        (turn << self.shift) | (self.lane & self.mask()) as usize
    }

    /// The turn at which a column is dealt, and the lane of this one's copy that gets it.
    #[inline]
    fn place_of(self, column: usize) -> (usize, u32) {
        (column >> self.shift, (self.lane & !self.mask()) | (column as u32 & self.mask()))
    }
}
