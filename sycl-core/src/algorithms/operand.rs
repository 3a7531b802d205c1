//! Gives the algorithms' kernels dense buffers. A view that is not contiguous goes through a copy.

use sycl_device_lib::Offsets;

use crate::error::error;
use crate::runtime::InitialContents;
use crate::{AsView, Buffer, Queue, Result};

/// The elements of `input` in row-major order.
pub(super) fn input<A: AsView>(queue: &Queue, input: &A) -> Result<Buffer<A::Element>> {
    if const { !A::Layout::IS_DENSE } && !input.parts().is_contiguous() {
        return Ok(Buffer::copy_of(queue, input)?.flat());
    }
    contiguous(input)
}

/// What an algorithm does with the old contents of an output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Old {
    Kept,
    Replaced,
}

/// Lets `write` submit commands that write `output`, as elements in row-major order.
pub(super) fn output<A: AsView>(
    queue: &Queue,
    output: &A,
    old: Old,
    write: impl FnOnce(&Buffer<A::Element>) -> Result<()>,
) -> Result<()> {
    if const { !A::Layout::IS_DENSE } && !output.parts().is_contiguous() {
        let copy = match old {
            Old::Kept => input(queue, output)?,
            Old::Replaced => Buffer::new(output.parts().len(), InitialContents::Nothing),
        };
        write(&copy)?;
        return queue.submit(|h| h.copy(&copy, output)).map(drop);
    }
    write(&contiguous(output)?)
}

fn contiguous<A: AsView>(elements: &A) -> Result<Buffer<A::Element>> {
    let buffer = elements.as_view().as_contiguous().expect("the caller checked").share();
    buffer.check().map(|()| buffer)
}

/// Refuses an overlap that a copy would hide from the commands, which refuse any other.
pub(super) fn check_apart(
    algorithm: &str,
    output: &impl AsView,
    other: &impl AsView,
) -> Result<()> {
    let (output, other) = (output.parts(), other.parts());
    if output.is_contiguous() && other.is_contiguous() || !output.overlaps(&other) {
        return Ok(());
    }
    Err(error!(
        InvalidAccess,
        "an output of `{algorithm}` overlaps another of its arguments: put the result elsewhere"
    ))
}
