//! The inputs and outputs of the algorithms. A kernel always writes a dense buffer that it does not read.

use sycl_device_lib::Offsets;

use crate::error::error;
use crate::iter::{Indexable, IntoChain};
use crate::runtime::InitialContents;
use crate::{AsView, Buffer, Element, Queue, Result};

/// What an algorithm reads items of type `T` from. It is sealed.
///
/// That is an [`Iter`](crate::iter::Iter), or a source as for [`Queue::iter`]: `&buffer`, a view, `up_to` of
/// either, `&slice`, a `Range<usize>`, or a tuple of these.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input of `{T}`",
    label = "expected `&buffer`, a view, `&slice`, a `Range<usize>`, a tuple of them, or a chain by value",
    note = "for a type that is only known to be `AsView` or `Accessible`, pass `x.as_view()`"
)]
pub trait Input<T>: IntoChain<Chain: for<'a> Indexable<Item<'a> = T>> {}

impl<T, S: IntoChain<Chain: for<'a> Indexable<Item<'a> = T>>> Input<T> for S {}

/// The items of `input` in a buffer, for a kernel that reads them in any order or more than once. It waits if
/// their number is on the device.
pub(super) fn stored<T: Element>(queue: &Queue, input: impl Input<T>) -> Result<Buffer<T>> {
    queue.iter(input).into_buffer()
}

/// What an algorithm does with the old contents of an output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Old {
    Kept,
    Replaced,
}

/// Lets `write` submit commands that write `output`, as elements in row-major order. They get a temporary
/// buffer if `output` is not contiguous, or if it `is_input` to them as well.
pub(super) fn output<A: AsView>(
    queue: &Queue,
    output: &A,
    old: Old,
    is_input: bool,
    write: impl FnOnce(&Buffer<A::Element>) -> Result<()>,
) -> Result<()> {
    let view = output.as_view();
    view.parts().storage.check()?;
    let contiguous = view.as_contiguous();
    if let (Some(buffer), false) = (contiguous, is_input) {
        return write(buffer);
    }
    let copy = Buffer::new(view.len(), InitialContents::Nothing);
    // Only a strided layout needs a kernel to copy it.
    let transfer = |is_back| match contiguous {
        None if const { !A::Layout::IS_DENSE } => {
            queue.submit(|h| if is_back { h.copy(&copy, output) } else { h.copy(output, &copy) })
        }
        buffer => {
            let buffer = buffer.expect("a dense layout is contiguous");
            queue.submit(|h| if is_back { h.copy(&copy, buffer) } else { h.copy(buffer, &copy) })
        }
    };
    if old == Old::Kept {
        transfer(false)?;
    }
    write(&copy)?;
    transfer(true).map(drop)
}

/// Refuses two outputs that overlap.
pub(super) fn check_apart(
    algorithm: &str,
    first: &impl AsView,
    second: &impl AsView,
) -> Result<()> {
    if !first.parts().overlaps(&second.parts()) {
        return Ok(());
    }
    Err(error!(
        InvalidAccess,
        "an output of `{algorithm}` overlaps another: give each its own elements"
    ))
}
