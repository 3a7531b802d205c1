//! A reduction whose operation commutes.

use std::convert::identity as same;

use super::operand::{self, Input};
use crate::iter::kernels::{self, Monoid};
use crate::{AsView, CopyToDevice, Element, Queue, Result};

/// Leaves the combination of all items of `input` in the first element of `total`.
///
/// `op` should be associative and commutative, and `identity` must change nothing that it is combined
/// with. The order is the same from run to run on one device, so floats give the same bits. For an operation
/// that does not commute, use [`Iter::reduce`](crate::iter::Iter::reduce).
///
/// Its temporary memory is one `T` for each work-group.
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
    let monoid = Monoid::new(identity, op).commuting_if(true);
    queue.iter(input).consume(|queue, chain, length| {
        operand::first_output(queue, chain, total, "a reduction's result", |chain, total| {
            kernels::reduce(queue, chain, 0..length.most, monoid, same, total)
        })
    })
}
