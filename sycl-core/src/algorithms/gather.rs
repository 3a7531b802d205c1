//! Moves elements from or to the places that an input gives.

use super::operand::{self, Input, Old};
use super::store;
use crate::error::error;
use crate::iter::with::Writable;
use crate::{AsView, Element, ErrorKind, PodElement, Queue, Result};

/// Sets `output[i]` to `input[places[i]]`, for each place. The rest of `output` stays as it is.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let (letters, word) = (Buffer::from_slice(&['a', 'b', 'n']), Buffer::filled(4, ' '));
/// sycl::algorithms::gather(&queue, &letters, &[0, 2, 2, 0], &word)?;
/// assert_eq!(word.to_vec()?, ['a', 'n', 'n', 'a']);
///
/// // Places of another type are converted as they are read.
/// let places = Buffer::from_slice(&[1u32, 0, 1, 0]);
/// sycl::algorithms::gather(&queue, &letters, queue.iter(&places).map(|at| at as usize), &word)?;
/// assert_eq!(word.to_vec()?, ['b', 'a', 'b', 'a']);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// An `input` that is a chain or has gaps is stored first, which waits if its length is on the device. An
/// `output` that has gaps or overlaps an input takes a temporary buffer of its size.
///
/// # Errors
/// `InvalidAccess` if `output` is too short, or a failed launch if only the device knows the number of places. A
/// place that is out of bounds fails the launch.
pub fn gather<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    places: impl Input<usize>,
    output: &impl AsView<Element = T>,
) -> Result<()> {
    let input = operand::stored(queue, input)?;
    let elements = queue.iter(places).with(&input).map(|(place, input)| {
        let len = input.len();
        assert!(
            place < len,
            "`gather` is given the place {place}, but its input has {len} elements"
        );
        input.get(place)
    });
    store::items("gather", elements, output)
}

/// Sets `output[places[i]]` to `input[i]`, for each item. The rest of `output` stays as it is.
///
/// Items that have one place race, and `SYCL_CHECK` reports that. Each number in the element is then that of
/// one of them.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let values = Buffer::filled(4, 9);
/// sycl::algorithms::scatter(&queue, &[10, 20], &[3, 0], &values)?;
/// assert_eq!(values.to_vec()?, [20, 9, 9, 10]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// A chain with a filter is stored first. An `output` that has gaps or overlaps an input takes a temporary buffer
/// of its size.
///
/// # Errors
/// `InvalidAccess` if `input` and `places` differ in length, or a failed launch if only the device knows. A place
/// that is out of bounds fails the launch.
pub fn scatter<T: PodElement>(
    queue: &Queue,
    input: impl Input<T>,
    places: impl Input<usize>,
    output: &impl AsView<Element = T>,
) -> Result<()> {
    let pairs = queue.iter((input, places));
    operand::output(queue, output, Old::Kept, pairs.overlaps(output), |output| {
        let submitted =
            pairs.with(Writable(output.share())).for_each(|((value, place), output)| {
                let len = output.len();
                assert!(
                    place < len,
                    "`scatter` is given the place {place}, but its output has {len} elements"
                );
                output.set(place, value);
            });
        submitted.map_err(|error| match error.kind() {
            ErrorKind::InvalidAccess => {
                error!(InvalidAccess, "in the input and the places of `scatter`: {error}")
            }
            _ => error,
        })
    })
}
