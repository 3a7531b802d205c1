//! An element-wise map.

use super::operand::{self, Input};
use crate::iter::kernels;
use crate::{AsView, CopyToDevice, Element, Queue, Result};

/// Sets each element of `output` to `f` of the item at the same place in `input`.
///
/// It works in place, and needs no temporary memory. If the input's length is on the device, `output` may be
/// longer, and the rest of it stays as it is.
///
/// # Errors
/// `InvalidAccess` if the lengths differ. The launch fails if a length on the device is more than the output's.
pub fn map<T: Element, U: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = U>,
    f: impl Fn(T) -> U + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    queue.iter(input).indexed().map(f).consume(|queue, chain, length| {
        // SAFETY: the kernel works in place.
        unsafe {
            operand::output_for_each(
                queue,
                "map",
                (chain, length),
                output,
                |chain, output, count| kernels::store_in_place(queue, chain, length, output, count),
            )
        }
    })
}
