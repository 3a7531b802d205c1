//! A stable least-significant-digit radix sort, with 8-bit digits.

mod key;
mod runs;
mod tiles;

pub use self::key::RadixKey;
use super::exclusive_scan;
use super::operand::{self, Input, Old, check_apart};
use crate::tiling::partition::{Runs, check_countable, check_lengths};
use crate::{AsView, Buffer, PodElement, Queue, Result};

/// Which launch of a digit's step a kernel is.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Pass {
    /// The only one, with look-back.
    Single,
    /// Counts the digits of each part, and writes no output.
    Upsweep,
    /// Reads where each part's digits go, and writes the output.
    Downsweep,
}

/// The number of values of a digit.
const RADIX: usize = 256;

/// Puts the keys of `input` in `output` in ascending order. The two may be the same buffer.
///
/// Floats are in the order of `total_cmp`. It takes device memory for one more copy of the keys, and a
/// little over.
///
/// # Errors
/// `InvalidAccess` if the lengths differ, and `InvalidLaunch` for more than 2³² − 2¹⁶ keys.
pub fn sort<K: RadixKey>(
    queue: &Queue,
    input: impl Input<K>,
    output: &impl AsView<Element = K>,
) -> Result<()> {
    let input = operand::stored(queue, input)?;
    let nothing = || Buffer::<()>::zeroed(input.len());
    sort_pairs(queue, (&input, &nothing()), (output, &nothing()))
}

/// As [`sort`], with a value for each key that moves with it. Equal keys keep their order.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let (depth, id) = (Buffer::from_slice(&[0.5f32, -1.0, 0.5]), Buffer::from_slice(&[0u32, 1, 2]));
/// sycl::algorithms::sort_pairs(&queue, (&depth, &id), (&depth, &id))?;
/// assert_eq!(id.to_vec()?, [1, 0, 2]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`sort`].
pub fn sort_pairs<K: RadixKey, V: PodElement>(
    queue: &Queue,
    input: (impl Input<K>, impl Input<V>),
    output: (&impl AsView<Element = K>, &impl AsView<Element = V>),
) -> Result<()> {
    check_apart("sort_pairs", output.0, output.1)?;
    let input = (&operand::stored(queue, input.0)?, &operand::stored(queue, input.1)?);
    operand::output(queue, output.0, Old::Replaced, false, |keys| {
        operand::output(queue, output.1, Old::Replaced, false, |values| {
            run(queue, input, (keys, values))
        })
    })
}

fn run<K: RadixKey, V: PodElement>(
    queue: &Queue,
    input: (&Buffer<K>, &Buffer<V>),
    output: (&Buffer<K>, &Buffer<V>),
) -> Result<()> {
    let len = input.0.len();
    check_countable("sort", len)?;
    for other in [input.1.len(), output.0.len(), output.1.len()] {
        check_lengths("the buffers of a sort", len, other)?;
    }
    if len == 0 {
        return Ok(());
    }
    let (spare, runs) =
        ((&Buffer::scratch(len), &Buffer::scratch(len)), Runs::of(queue.device(), len));
    let take = |step: Step<'_, K, V>, tiles: &Option<tiles::Sorter>| match tiles {
        Some(tiles) => tiles.sort(&step),
        None => count_then_scatter(step.queue, runs.count, |pass, table| {
            runs::launch(&step, runs, pass, table)
        }),
    };
    // These are one command: if another thread changed the keys between their count and their
    // scatter, `spare` would have gaps.
    let tiles = queue.submit_as_one(|queue| {
        let tiles = tiles::Sorter::new::<K, V>(queue, input.0)?;
        take(Step { queue, from: input, to: spare, digit: 0 }, &tiles).map(|()| tiles)
    })?;
    let mut from = spare;
    for digit in 1..size_of::<K>() {
        let to = if digit % 2 == 0 { spare } else { output };
        take(Step { queue, from, to, digit }, &tiles)?;
        from = to;
    }
    if size_of::<K>() % 2 == 1 {
        queue.submit(|h| h.copy(from.0, output.0))?;
        queue.submit(|h| h.copy(from.1, output.1))?;
    }
    Ok(())
}

/// One step of the sort: a stable scatter of all pairs by one digit.
struct Step<'a, K, V> {
    queue: &'a Queue,
    from: (&'a Buffer<K>, &'a Buffer<V>),
    to: (&'a Buffer<K>, &'a Buffer<V>),
    digit: usize,
}

/// A step in two passes over `parts`. The table has a row for each value of the digit and a column
/// for each part. The upsweep writes counts to it, and the downsweep reads their scan as output
/// offsets.
fn count_then_scatter(
    queue: &Queue,
    parts: usize,
    launch: impl Fn(Pass, &Buffer<u32>) -> Result<()>,
) -> Result<()> {
    let (counts, starts) = (Buffer::zeroed(RADIX * parts), Buffer::scratch(RADIX * parts));
    launch(Pass::Upsweep, &counts)?;
    exclusive_scan(queue, &counts, &starts, 0, u32::wrapping_add)?;
    launch(Pass::Downsweep, &starts)
}
