//! Divides a product's output into blocks for a CPU's threads.

use crate::algorithms::product::operand::Product;

/// The rows that the micro-kernel takes at once, at most. A *strip* is so many rows of a panel.
pub(super) const STRIP: usize = 12;

/// The rows of all of a block's strips together. Their sums stay in the second-level cache from step to step.
pub(super) const MAX_STRIP_ROWS: usize = 4608;

/// What it costs to pack an element, in multiply-adds.
const PACKING: usize = 24;

/// The rows and the columns of a block. Each packs its own share of both factors, so the best are as large and as
/// square as leaves no thread idle. The columns are whole panels.
pub(super) fn choose<T>(
    product: &Product<T>,
    threads: usize,
    most_rows: usize,
    panel: usize,
) -> [usize; 2] {
    let (&Product { batch, m, n, .. }, threads) = (product, threads.max(1));
    let (strips, panels) = (m.div_ceil(STRIP), n.div_ceil(panel));
    let plan = |down: usize| {
        let rows = strips.div_ceil(down) * STRIP;
        let column_of_blocks = batch * m.div_ceil(rows);
        let fewest = panels.div_ceil(MAX_STRIP_ROWS / rows);
        // More blocks take no more time, as long as they fill the last round.
        let rounds = (column_of_blocks * fewest).div_ceil(threads);
        let columns = panels.div_ceil(rounds * threads / column_of_blocks) * panel;
        let cost = rounds.saturating_mul(rows * columns + PACKING * (rows + columns));
        (cost, [rows, columns])
    };
    let fewest = strips.div_ceil(most_rows / STRIP);
    (fewest + 1..=strips.min(fewest + threads)).map(plan).fold(plan(fewest), Ord::min).1
}
