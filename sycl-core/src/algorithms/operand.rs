//! The inputs and outputs of the algorithms. A kernel always writes a dense buffer, which it reads only in place.

use sycl_device_lib::Offsets;

use crate::error::error;
use crate::iter::chain::{Length, first_of};
use crate::iter::in_place::Overlap;
use crate::iter::memory::Source;
use crate::iter::stage::Stage;
use crate::iter::{Chain, Indexable, IntoChain, Output, kernels};
use crate::runtime::InitialContents;
use crate::tiling::partition::check_lengths;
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

impl Old {
    /// For an output with an element for each position.
    pub(super) fn for_each(length: Length) -> Self {
        if length.is_exact { Self::Replaced } else { Self::Kept }
    }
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

/// As [`output`], for a consumer of `chain` that needs no temporary buffer where it overlaps that in place.
///
/// # Safety
/// `write` is such a consumer, as [`Output::in_place`] describes.
pub(super) unsafe fn output_in_place<C: Chain, A: AsView>(
    queue: &Queue,
    chain: &mut C,
    target: &A,
    old: Old,
    write: impl FnOnce(&mut C, &Output<A::Element>) -> Result<()>,
) -> Result<()> {
    let view = target.as_view();
    let overlap = Overlap::of(chain, &view);
    if let (Overlap::InPlace, Some(buffer)) = (overlap, view.as_contiguous()) {
        // SAFETY: the caller's promise.
        return write(chain, &unsafe { Output::in_place(buffer) });
    }
    output(queue, target, old, overlap != Overlap::None, |buffer| match old {
        Old::Kept => write(chain, &Output::keeping(buffer)),
        Old::Replaced => write(chain, &Output::replacing(buffer)),
    })
}

/// As [`output_in_place`], for a consumer that sets an element for each position. It gets a count to set if the
/// length is on the device. The output may then be longer, and if it is shorter a later launch fails.
///
/// # Safety
/// As for [`output_in_place`].
pub(super) unsafe fn output_for_each<C: Chain, A: AsView>(
    queue: &Queue,
    algorithm: &'static str,
    (chain, length): (&mut C, Length),
    target: &A,
    write: impl FnOnce(&mut C, &Output<A::Element>, Option<&Output<usize>>) -> Result<()>,
) -> Result<()> {
    let write = |chain: &mut C, output: &Output<_>| {
        check_length(algorithm, length, output)?;
        let count = (!length.is_exact && length.most > output.buffer.len()).then(|| Output::new(1));
        write(chain, output, count.as_ref())?;
        if const { <C::Stage as Stage>::Source::IS_COUNTED }
            && let Some(count) = count
        {
            kernels::check_room(queue, algorithm, &output.buffer, &count.buffer)?;
        }
        Ok(())
    };
    // SAFETY: the caller's promise.
    unsafe { output_in_place(queue, chain, target, Old::for_each(length), write) }
}

/// Refuses an output of another length than an input whose length the host knows.
pub(super) fn check_length<T: Element>(
    algorithm: &str,
    input: Length,
    output: &Output<T>,
) -> Result<()> {
    let output = output.buffer.len();
    if !input.is_exact || input.most == output {
        return Ok(());
    }
    check_lengths(&format!("the input and the output of `{algorithm}`"), input.most, output)
}

/// Lets `write` submit commands that read `chain` and set the first element of `target`, which is for `what`.
pub(super) fn first_output<C: Chain, A: AsView>(
    queue: &Queue,
    chain: &mut C,
    target: &A,
    what: &str,
    write: impl FnOnce(&mut C, &Output<A::Element>) -> Result<()>,
) -> Result<()> {
    output(queue, target, Old::Kept, Overlap::of(chain, target) != Overlap::None, |buffer| {
        write(chain, &Output::replacing(&first_of(buffer, what)?))
    })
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
