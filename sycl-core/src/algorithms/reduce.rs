//! A reduction of a buffer, with vector loads.

use super::operand::{self, Input, Old};
use crate::tiling::partition::CHUNK;
use crate::{AsView, Buffer, CopyToDevice, Element, Queue, Result, unroll};

/// The vector loads that an item has in flight at once.
const LOADS: usize = 2;

/// Leaves the combination of all elements of `input` in the first element of `total`.
///
/// `op` should be associative and commutative, and `identity` must change nothing that it is combined
/// with. The order is the same from run to run on one device, so floats give the same bits. To combine a
/// function of the elements, use [`Handler::parallel_reduce`](crate::Handler::parallel_reduce).
///
/// # Errors
/// `InvalidAccess` if `total` is empty.
pub fn reduce<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    total: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let input = operand::stored(queue, input)?;
    let is_input = input.parts().overlaps(&total.parts());
    operand::output(queue, total, Old::Kept, is_input, |total| {
        run(queue, &input, total, identity, op)
    })
}

fn run<T: Element>(
    queue: &Queue,
    input: &Buffer<T>,
    total: &Buffer<T>,
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Result<()> {
    queue.submit(|h| {
        let input = h.read(input);
        // The input is `LOADS` spans, and each term loads a chunk of each. One more term takes the
        // remainder.
        let span = input.len() / (LOADS * CHUNK);
        let term = move |index| {
            if index >= span {
                return (LOADS * CHUNK * span..input.len()).map(|at| input[at]).fold(identity, op);
            }
            let mut sum = identity;
            unroll(LOADS, |load| {
                let [a, b, c, d] = input.get_chunk::<CHUNK>(load * span + index);
                sum = op(sum, op(op(a, b), op(c, d)));
            });
            sum
        };
        let terms = span + usize::from(LOADS * CHUNK * span < input.len());
        h.parallel_reduce(terms, total, identity, term, op)
    })?;
    Ok(())
}
