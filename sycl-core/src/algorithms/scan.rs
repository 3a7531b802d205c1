//! Inclusive and exclusive prefix scans.

use super::operand::{self, Input};
use crate::iter::kernels::{self, Monoid, Scan};
use crate::{AsView, CopyToDevice, Element, Queue, Result};

/// Sets each element of `output` to the combination of the items of `input` up to and with its place.
///
/// `op` should be associative. It need not be commutative: the earlier items are on its left.
/// `identity` must change nothing that it is combined with. On a GPU the grouping may differ from run to
/// run, and with it the last bits of floats.
///
/// It works in place. Its temporary memory is a few `T` for each tile or run. If the input's length is on the
/// device, `output` may be longer, and the rest of it stays as it is.
///
/// # Errors
/// `InvalidAccess` if the lengths differ. The launch fails if a length on the device is more than the output's.
pub fn inclusive_scan<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let scan = Monoid::new(identity, op).inclusive();
    run(queue, "inclusive_scan", input, output, scan)
}

/// As [`inclusive_scan`], but of the items before each place. The first is `identity`.
///
/// # Errors
/// As for [`inclusive_scan`].
pub fn exclusive_scan<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    identity: T,
    op: impl Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let scan = Monoid::new(identity, op).exclusive();
    run(queue, "exclusive_scan", input, output, scan)
}

fn run<T: Element>(
    queue: &Queue,
    algorithm: &'static str,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    scan: impl Scan<T>,
) -> Result<()> {
    queue.iter(input).indexed().consume(|queue, chain, length| {
        // SAFETY: the kernel works in place.
        unsafe {
            operand::output_for_each(
                queue,
                algorithm,
                (chain, length),
                output,
                |chain, output, count| kernels::scan(queue, chain, scan, output, count),
            )
        }
    })
}
