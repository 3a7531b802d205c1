//! The merge of two sorted inputs.

use std::cmp::Ordering;

use super::operand::Input;
use super::sort::{self, RadixKey};
use super::sort_by::{by_itself, less_by};
use super::{merge_sort, permutation};
use crate::error::error;
use crate::iter::len_of;
use crate::{AsView, CopyToDevice, Element, Queue, Result};

/// Puts the keys of `a` and `b`, which are each in the order of [`sort`](super::sort), in `output` in that order.
///
/// If either is not sorted, the output is still a permutation of both. It takes temporary memory of less than 2 bytes
/// for each key, and for a copy of an input that is a chain, or of an output that overlaps one.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let both = Buffer::zeroed(5);
/// sycl::algorithms::merge(&queue, &[1, 4, 9], &[2, 4], &both)?;
/// assert_eq!(both.to_vec()?, [1, 2, 4, 4, 9]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// `InvalidAccess` unless `output` is as long as both together, and `InvalidLaunch` for more than 2³² − 2¹⁶ keys.
pub fn merge<K: RadixKey>(
    queue: &Queue,
    a: impl Input<K>,
    b: impl Input<K>,
    output: &impl AsView<Element = K>,
) -> Result<()> {
    merge_by(queue, a, b, output, sort::compare)
}

/// As [`merge`], for items that are in the order of `compare`. Equal items keep their order, and those of `a` come
/// first.
///
/// # Errors
/// As for [`merge`].
pub fn merge_by<T: Element>(
    queue: &Queue,
    a: impl Input<T>,
    b: impl Input<T>,
    output: &impl AsView<Element = T>,
    compare: impl Fn(&T, &T) -> Ordering + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let ((a, first), (b, second)) =
        (permutation::stored(queue, "merge", a)?, permutation::stored(queue, "merge", b)?);
    let (size, less) = (first.plus(second)?, less_by(compare));
    let room = len_of(output)?;
    if !size.fits(room) {
        let (a, b) = (a.len(), b.len());
        return Err(error!(
            InvalidAccess,
            "the inputs of `merge` have {a} and {b} elements, so its output needs {}, but has {room}",
            size.len
        ));
    }
    let is_input = [&a, &b].iter().any(|input| input.parts().conflicts(&output.parts()));
    permutation::output(queue, output, size.len, is_input, |output| {
        merge_sort::merge(queue, [&a, &b], output, by_itself(less))
    })
}
