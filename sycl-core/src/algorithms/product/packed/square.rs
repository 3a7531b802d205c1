//! Loads a square of an operand into a sub-group's registers, with vector loads whichever way it is stored.

use crate::algorithms::product::element::{Factor, Sum};
use crate::algorithms::product::operand::Operand;
use crate::{SubGroup, unroll};

/// The most lanes that a CPU's sub-group has.
pub(super) const WIDEST: usize = 16;

/// A lane's column of a square with a row for each lane.
pub(super) struct Square<S> {
    rows: [S; WIDEST],
    side: usize,
}

impl<S: Sum> Square<S> {
    /// The square from the element `first`, widened. Beyond the operand's edges it has arbitrary numbers.
    ///
    /// # Safety
    /// The operand has that matrix, and is not empty. The sub-group is full, and has at most [`WIDEST`] lanes.
    #[inline]
    pub(super) unsafe fn load<T: Factor<Sum = S>>(
        operand: &Operand<'_, T>,
        [batch, row, column]: [usize; 3],
        lanes: SubGroup<'_>,
    ) -> Self {
        let mut square = Self { rows: [S::ZERO; WIDEST], side: lanes.max_size() };
        let [_, down, across] = operand.layout.strides;
        // SAFETY: the caller's promise, and each gives the operand's own stride.
        unsafe {
            if across == 1 {
                square.read(operand, [batch, row, column.wrapping_add(lanes.lane())], 1);
            } else if down == 1 {
                square.read(
                    &operand.transposed(),
                    [batch, column, row.wrapping_add(lanes.lane())],
                    1,
                );
                square.exchange::<1>(lanes);
                square.exchange::<2>(lanes);
                square.exchange::<4>(lanes);
                square.exchange::<8>(lanes);
            } else {
                square.read(operand, [batch, row, column.wrapping_add(lanes.lane())], across);
            }
        }
        square
    }

    /// # Safety
    /// As for [`load`](Self::load), and `across` is the distance between columns. A constant 1 makes vector loads.
    #[inline]
    unsafe fn read<T: Factor<Sum = S>>(
        &mut self,
        operand: &Operand<'_, T>,
        [batch, top, column]: [usize; 3],
        across: usize,
    ) {
        let [_, rows, columns] = operand.layout.extent;
        if column >= columns {
            return;
        }
        unroll(WIDEST, |index| {
            if index < self.side {
                let row = top.wrapping_add(index).min(rows.wrapping_sub(1));
                let start = operand.layout.offset_of([batch, row, 0]);
                // SAFETY: the operand has that row and that column.
                let element =
                    unsafe { operand.get(start.wrapping_add(column.wrapping_mul(across))) };
                self.rows[index] = element.widen();
            }
        });
    }

    /// One stage of a transposition: swaps the bit `BIT` of the row with that of the lane.
    #[inline]
    fn exchange<const BIT: usize>(&mut self, lanes: SubGroup<'_>) {
        if BIT >= self.side {
            return;
        }
        let is_high = lanes.lane() & BIT != 0;
        unroll(WIDEST / 2, |pair| {
            let first = pair / BIT * 2 * BIT + pair % BIT;
            let (low, high) = (self.rows[first], self.rows[first | BIT]);
            let given = lanes.shuffle_xor(if is_high { low } else { high }, BIT);
            self.rows[first] = if is_high { given } else { low };
            self.rows[first | BIT] = if is_high { high } else { given };
        });
    }

    /// Calls `put` with each row's index and the lane's element of it.
    #[inline]
    pub(super) fn for_each(&self, mut put: impl FnMut(usize, S)) {
        unroll(WIDEST, |index| {
            if index < self.side {
                put(index, self.rows[index]);
            }
        });
    }
}
