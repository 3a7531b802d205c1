//! Stream compaction: copies the elements that pass a test, in their order.

use super::operand::{self, Input, Old, check_apart};
use crate::{AsView, CopyToDevice, PodElement, Queue, Result};

/// Copies the elements of `input` for which `keep` is true to the start of `output`, in their order, and
/// leaves their number in the first element of `count`.
///
/// The rest of `output` stays as it is. If it is too short, it gets the first that fit, and `count` says
/// how many there are in all.
///
/// # Errors
/// `InvalidAccess` if `count` is empty.
pub fn filter<T: PodElement>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
    keep: impl Fn(T) -> bool + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    check_apart("filter", count, output)?;
    let kept = queue.iter(input).filter(move |&value| keep(value));
    operand::output(queue, count, Old::Kept, kept.overlaps(count), |count| {
        operand::output(queue, output, Old::Kept, kept.overlaps(output), |output| {
            kept.collect_what_fits(output, count)
        })
    })
}
