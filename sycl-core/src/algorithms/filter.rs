//! Stream compaction, and a stable partition.

use super::operand::{self, Input, Old, check_apart, check_length};
use crate::iter::stage::{Arity, Stage};
use crate::iter::{Chain, IntoChain, Iter, kernels};
use crate::{AsView, CopyToDevice, Element, Queue, Result};

/// Copies the items of `input` for which `keep` is true to the start of `output`, in their order, and
/// leaves their number in the first element of `count`.
///
/// The rest of `output` stays as it is. If it is too short, it gets the first that fit, and `count` says
/// how many there are in all.
///
/// It works in place. Its temporary memory is a few words for each tile on a GPU with
/// [forward progress](crate::Aspect::ForwardProgress). Elsewhere it is the input's size up to 64 MiB, and on a
/// CPU as much again up to 512 KiB for each core. The items of a `flat_map` are stored first.
///
/// # Errors
/// `InvalidAccess` if `count` is empty.
pub fn filter<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
    keep: impl Fn(T) -> bool + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    check_apart("filter", count, output)?;
    filter_input(queue, input, output, count, move |&item| keep(item))
}

fn filter_input<T: Element, I: Input<T>>(
    queue: &Queue,
    input: I,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
    keep: impl Fn(&T) -> bool + Copy + Send + Sync + 'static,
) -> Result<()> {
    if const { <<<I as IntoChain>::Chain as Chain>::Stage as Stage>::Arity::EXPANDS } {
        store(queue.iter(input).indexed().filter(keep), output, count)
    } else {
        store(queue.iter(input).filter(keep), output, count)
    }
}

fn store<T: Element>(
    kept: Iter<'_, impl for<'a> Chain<Item<'a> = T>>,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
) -> Result<()> {
    kept.consume(|queue, chain, length| {
        operand::first_output(queue, chain, count, "the count", |chain, count| {
            // SAFETY: the kernel works in place.
            unsafe {
                operand::output_in_place(queue, chain, output, Old::Kept, |chain, output| {
                    kernels::filter(queue, chain, length, output, count)
                })
            }
        })
    })
}

/// Copies the items of `input` for which `test` is true to the start of `output`, and the others after them.
/// Both keep their order. The number of the first is left in the first element of `count`.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let (values, count) = (Buffer::from_slice(&[5, 2, 9, 4, 7]), Buffer::zeroed(1));
/// sycl::algorithms::partition(&queue, &values, &values, &count, |x| x % 2 == 0)?;
/// assert_eq!((values.to_vec()?, count.get(0)?), (vec![2, 4, 5, 9, 7], 2));
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// Its temporary memory is twice that of [`filter`]. In place, or if the input's length is on the device, it also
/// needs a buffer of the input's size. In the second case `output` may be longer, and the rest of it stays as it is.
///
/// # Errors
/// `InvalidAccess` if the lengths differ, or if `count` is empty. The launch fails if a length on the device is
/// more than the output's.
pub fn partition<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
    test: impl Fn(T) -> bool + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    check_apart("partition", count, output)?;
    queue.iter(input).indexed().consume(|queue, chain, length| {
        operand::first_output(queue, chain, count, "the count", |chain, count| {
            // SAFETY: the kernel works in place.
            unsafe {
                operand::output_in_place(
                    queue,
                    chain,
                    output,
                    Old::for_each(length),
                    |chain, output| {
                        check_length("partition", length, output)?;
                        kernels::partition(queue, chain, length, test, output, count)
                    },
                )
            }
        })
    })
}
