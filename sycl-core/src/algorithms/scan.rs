//! Inclusive and exclusive prefix scans.

use super::operand::{self, Input, Old};
use crate::iter::kernels::{self, Monoid, Op, Scan};
use crate::iter::{Copied, Output};
use crate::tiling::partition::check_lengths;
use crate::{AsView, CopyToDevice, PodElement, Queue, Result};

/// Sets each element of `output` to the combination of those of `input` up to and with its place.
///
/// `op` should be associative. It need not be commutative: the earlier elements are on its left.
/// `identity` must change nothing that it is combined with. On a GPU the grouping may differ from run to
/// run, and with it the last bits of floats.
///
/// # Errors
/// `InvalidAccess` if the lengths differ.
pub fn inclusive_scan<T: PodElement>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    scan(queue, input, output, Scan { monoid: Monoid::new(identity, op), is_inclusive: true })
}

/// As [`inclusive_scan`], but of the elements before each place. The first is `identity`.
///
/// # Errors
/// `InvalidAccess` if the lengths differ.
pub fn exclusive_scan<T: PodElement>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    scan(queue, input, output, Scan { monoid: Monoid::new(identity, op), is_inclusive: false })
}

fn scan<T: PodElement>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    scan: Scan<T, impl Op<T>>,
) -> Result<()> {
    let input = operand::stored(queue, input)?;
    let is_input = input.parts().overlaps(&output.parts());
    operand::output(queue, output, Old::Replaced, is_input, |output| {
        check_lengths("the input and the output of a scan", input.len(), output.len())?;
        kernels::scan(queue, &mut Copied::of(&input), scan, &Output::replacing(output), None)
    })
}
