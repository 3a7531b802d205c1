//! Reductions and scans of each of many segments.
//!
//! Work is shared out by positions, so its time depends little on the lengths of the segments.

mod reduce;
mod scan;

use super::operand::{self, Input, Old, check_length};
use super::segments::{Division, Segments};
use crate::error::error;
use crate::iter::chain::Length;
use crate::iter::in_place::{Aliased, Overlap};
use crate::iter::kernels::{Monoid, Scan};
use crate::iter::memory::Source;
use crate::iter::stage::Stage;
use crate::iter::{Chain, Output};
use crate::{AsView, CopyToDevice, Element, Queue, Result};

/// Sets each element of `output` to the combination of the items in that segment of `input`, or to `identity` if it
/// has none.
///
/// `op` should be associative. It need not be commutative: the earlier items are on its left. `identity` must change
/// nothing that it is combined with. On a GPU the grouping of a segment of thousands may differ from run to run, and
/// with it the last bits of floats.
///
/// ```
/// # use sycl::prelude::*;
/// use sycl::algorithms::{Rows, segmented_reduce};
///
/// # let queue = Queue::new()?;
/// let (values, sums) = (Buffer::from_slice(&[1, 2, 3, 4, 5, 6]), Buffer::zeroed(3));
/// segmented_reduce(&queue, &values, Rows(2), &sums, 0, |a, b| a + b)?;
/// assert_eq!(sums.to_vec()?, [3, 7, 11]);
/// segmented_reduce(&queue, &values, &[0u32, 5, 5, 6], &sums, 0, |a, b| a + b)?;
/// assert_eq!(sums.to_vec()?, [15, 0, 6]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// Its temporary memory is a copy of the offsets, and a few `T` for each tile or run. It waits if the input's length
/// is on the device.
///
/// # Errors
/// `InvalidAccess` unless `output` has an element for each segment, and those of [`Segments`].
pub fn segmented_reduce<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    segments: impl Segments,
    output: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    const NAME: &str = "segmented_reduce";
    queue.iter(input).indexed().consume(|queue, chain, length| {
        let len = wait_for_length(queue, NAME, chain, length)?;
        let division = Division::of(queue, NAME, segments, len)?;
        let is_input = Overlap::of(chain, output) != Overlap::None;
        operand::output(queue, output, Old::Replaced, is_input, |output| {
            let (count, room) = (division.count(), output.len());
            if count != room {
                return Err(error!(
                    InvalidAccess,
                    "`{NAME}` has {count} segments, but its output has {room} elements"
                ));
            }
            let submit = queue.submit_chain(Some(NAME), |h| {
                let (stage, output) = (chain.bind(queue, &h)?, Output::replacing(output).bind(&h));
                let (input, monoid) = (Counted { stage, len }, Monoid::new(identity, op));
                reduce::launch(&h, queue.device(), input, &division, monoid, output)
                    .map(|()| h.done())
            });
            submit.map(drop)
        })
    })
}

/// As [`inclusive_scan`](super::inclusive_scan), of each segment of `input`.
///
/// ```
/// # use sycl::prelude::*;
/// use sycl::algorithms::{Rows, segmented_inclusive_scan};
///
/// # let queue = Queue::new()?;
/// let matrix = Buffer::from_slice(&[1, 2, 3, 4, 5, 6]).reshape([2, 3])?;
/// segmented_inclusive_scan(&queue, &matrix, Rows(3), &matrix, 0, |a, b| a + b)?;
/// assert_eq!(matrix.to_vec()?, [1, 3, 6, 4, 9, 15]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// It works in place. Its temporary memory is a copy of the offsets, a few `T` for each tile or run, and on a GPU a
/// bit for each item. If the input's length is on the device it waits for that. `output` may then be longer, and the
/// rest of it stays as it is.
///
/// # Errors
/// `InvalidAccess` if the lengths differ, and those of [`Segments`].
pub fn segmented_inclusive_scan<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    segments: impl Segments,
    output: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let scan = Monoid::new(identity, op).inclusive();
    run_scan(queue, "segmented_inclusive_scan", input, segments, output, scan)
}

/// As [`segmented_inclusive_scan`], but of the items before each place. The first of each segment is `identity`.
///
/// # Errors
/// As for [`segmented_inclusive_scan`].
pub fn segmented_exclusive_scan<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    segments: impl Segments,
    output: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let scan = Monoid::new(identity, op).exclusive();
    run_scan(queue, "segmented_exclusive_scan", input, segments, output, scan)
}

fn run_scan<T: Element>(
    queue: &Queue,
    algorithm: &'static str,
    input: impl Input<T>,
    segments: impl Segments,
    output: &impl AsView<Element = T>,
    scan: impl Scan<T>,
) -> Result<()> {
    queue.iter(input).indexed().consume(|queue, chain, length| {
        let len = wait_for_length(queue, algorithm, chain, length)?;
        let division = Division::of(queue, algorithm, segments, len)?;
        // SAFETY: the kernel works in place.
        unsafe {
            operand::output_in_place(
                queue,
                chain,
                output,
                Old::for_each(length),
                |chain, output| {
                    let is_exact = length.is_exact || len > output.buffer.len();
                    check_length(algorithm, Length { most: len, is_exact }, output)?;
                    let submit = queue.submit_chain(Some(algorithm), |h| {
                        let input = Counted { stage: Aliased(chain.bind(queue, &h)?), len };
                        scan::launch(&h, queue.device(), input, &division, scan, output.bind(&h))
                            .map(|()| h.done())
                    });
                    submit.map(drop)
                },
            )
        }
    })
}

/// The number of positions of `chain`, against which the host checks the segments.
fn wait_for_length<C: Chain>(
    queue: &Queue,
    algorithm: &'static str,
    chain: &mut C,
    length: Length,
) -> Result<usize> {
    if const { <C::Stage as Stage>::Source::IS_COUNTED } && !length.is_exact {
        let what = format!("`{algorithm}` of an input whose length is on the device");
        queue.check_can_wait(
            &what,
            "give it the whole buffer, and offsets that end at the length",
        )?;
        let len = Output::new(1);
        queue.submit_chain(Some(algorithm), |h| {
            let (source, len) = (chain.bind(queue, &h)?.source(), len.bind(&h));
            // SAFETY: it has one element, and there is one item.
            Ok(h.parallel_for(1, move |_| unsafe { len.set(0, source.len()) }))
        })?;
        return len.buffer.get(0);
    }
    Ok(length.most)
}

/// A stage, and the length that its segments were checked against.
#[derive(Clone, Copy)]
struct Counted<S> {
    stage: S,
    len: usize,
}

impl<S: Stage> Counted<S> {
    /// # Panics
    /// If another thread has changed a length on the device since the host read it.
    #[inline]
    fn check(&self) {
        if S::Source::IS_COUNTED {
            let (now, then) = (self.stage.source().len(), self.len);
            assert!(now == then, "the input's length has changed from {then} to {now}");
        }
    }
}
