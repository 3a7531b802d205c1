//! Stream compaction: copies the elements that pass a test, in their order.

use crate::{Buffer, PodElement, Queue, Result};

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
    input: &Buffer<T>,
    output: &Buffer<T>,
    count: &Buffer<usize>,
    keep: impl Fn(T) -> bool + Copy + Send + Sync + 'static,
) -> Result<()> {
    queue.iter(input).filter(move |&value| keep(value)).collect_what_fits(output, count)
}
