//! What the sorts share: the lengths of their arguments, and the places that they move instead of large elements.

use super::operand::{self, Input, Old};
use crate::error::error;
use crate::iter::memory::Source;
use crate::iter::stage::{One, Stage};
use crate::iter::{Chain, Iter, Output, kernels, len_of};
use crate::tiling::partition::check_countable;
use crate::{AsView, Buffer, Element, Queue, Result};

/// A chain with one `T` for each position.
pub(super) trait Items<T>: for<'a> Chain<Item<'a> = T, Stage: Stage<Arity = One>> {}

impl<T, C: for<'a> Chain<Item<'a> = T, Stage: Stage<Arity = One>>> Items<T> for C {}

/// The number of items in an input, whose places fit 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Size {
    algorithm: &'static str,
    pub(super) len: usize,
    /// Whether it came from the device. An output then only needs room.
    is_counted: bool,
}

impl Size {
    fn new(algorithm: &'static str, len: usize, is_counted: bool) -> Result<Self> {
        check_countable(algorithm, len).map(|()| Self { algorithm, len, is_counted })
    }

    /// That of both inputs together.
    pub(super) fn plus(self, other: Self) -> Result<Self> {
        Self::new(self.algorithm, self.len + other.len, self.is_counted || other.is_counted)
    }

    /// Whether an output of `len` elements has one for each item.
    pub(super) fn fits(self, len: usize) -> bool {
        len == self.len || self.is_counted && len > self.len
    }

    /// Checks that `output` [fits](Self::fits).
    pub(super) fn check(self, output: &impl AsView) -> Result<()> {
        self.check_len(len_of(output)?)
    }

    /// Checks that there is a value for each key. Values with a count of their own must have no more.
    pub(super) fn check_values(self, values: Self) -> Result<()> {
        Self { is_counted: self.is_counted && !values.is_counted, ..self }.check_len(values.len)
    }

    fn check_len(self, other: usize) -> Result<()> {
        if self.fits(other) {
            return Ok(());
        }
        let Self { algorithm, len, .. } = self;
        Err(error!(
            InvalidAccess,
            "the inputs and outputs of `{algorithm}` must be of one length, but have {len} and {other} elements"
        ))
    }
}

/// Whether only the device can tell the number of `items`. A sort waits for that, so it refuses to be recorded.
fn is_counted(queue: &Queue, algorithm: &str, items: &Iter<'_, impl Chain>) -> Result<bool> {
    if items.is_length_known()? {
        return Ok(false);
    }
    queue.check_can_wait(
        &format!("`{algorithm}` of an input whose length is on the device"),
        "give it a whole buffer, or `segmented_sort` one with offsets that end at the length",
    )?;
    Ok(true)
}

/// As [`Iter::consume`], with the number of items. It waits if that is on the device, and a kernel that relies on
/// it must then [check that it is unchanged](check_unchanged).
pub(super) fn consume<C: Chain, R>(
    queue: &Queue,
    algorithm: &'static str,
    items: Iter<'_, C>,
    consumer: impl FnOnce(&mut C, Size) -> Result<R>,
) -> Result<R> {
    let is_counted = is_counted(queue, algorithm, &items)?;
    items.consume(|queue, chain, length| {
        let mut len = length.most;
        if const { <C::Stage as Stage>::Source::IS_COUNTED } && !length.is_exact {
            let count = Buffer::scratch(1);
            queue.submit_chain(Some(algorithm), |h| {
                let (source, count) = (chain.bind(queue, &h)?.source(), h.write_only(&count));
                Ok(h.parallel_for(1, move |_| count.set(0, source.len())))
            })?;
            len = count.get(0)?;
        }
        consumer(chain, Size::new(algorithm, len, is_counted)?)
    })
}

/// Panics unless `stage` still has the `len` that the host has read, which another thread may have changed.
#[inline]
pub(super) fn check_unchanged<S: Stage>(stage: &S, len: usize) {
    if const { S::Source::IS_COUNTED } {
        assert!(stage.source().len() == len, "the count of `up_to` has changed during a sort");
    }
}

/// As [`operand::stored`], with their number.
pub(super) fn stored<T: Element>(
    queue: &Queue,
    algorithm: &'static str,
    input: impl Input<T>,
) -> Result<(Buffer<T>, Size)> {
    let items = queue.iter(input);
    let is_counted = is_counted(queue, algorithm, &items)?;
    let items = operand::stored(queue, items)?;
    let size = Size::new(algorithm, items.len(), is_counted)?;
    Ok((items, size))
}

/// As [`operand::output`], for commands that replace the first `len` elements. It has as many.
pub(super) fn output<A: AsView>(
    queue: &Queue,
    output: &A,
    len: usize,
    is_input: bool,
    write: impl FnOnce(&Buffer<A::Element>) -> Result<()>,
) -> Result<()> {
    let old = if len == output.as_view().len() { Old::Replaced } else { Old::Kept };
    operand::output(queue, output, old, is_input, |output| write(&output.slice(..len)))
}

/// The places below `len`, in order.
#[inline]
pub(super) fn identity(queue: &Queue, len: usize) -> Iter<'_, impl Items<u32> + use<>> {
    queue.iter(0..len).map(|place| place as u32)
}

/// Each item of `input`, and its place.
pub(super) fn with_places<T: Element, I: Input<T>>(
    queue: &Queue,
    input: I,
) -> Iter<'_, impl Items<(T, u32)> + use<T, I>> {
    queue.iter(input).enumerate().map(|(place, item)| (item, place as u32))
}

/// Copies `places` to the start of `output`.
pub(super) fn widen(
    queue: &Queue,
    places: &Buffer<u32>,
    output: &impl AsView<Element = usize>,
) -> Result<()> {
    store(queue, queue.iter(places).map(|place| place as usize), places.len(), output)
}

/// Copies the element of `values` at each of `places` to the start of `output`.
pub(super) fn gather<T: Element>(
    queue: &Queue,
    places: &Buffer<u32>,
    values: &Buffer<T>,
    output: &impl AsView<Element = T>,
) -> Result<()> {
    let gathered = queue.iter(places).with(values).map(|(place, values)| values[place as usize]);
    store(queue, gathered, places.len(), output)
}

/// Copies the `len` items of a chain to the start of `target`, which has room.
pub(super) fn store<T: Element>(
    queue: &Queue,
    items: Iter<'_, impl Items<T>>,
    len: usize,
    target: &impl AsView<Element = T>,
) -> Result<()> {
    output(queue, target, len, items.overlaps(target), |output| {
        items.consume(|queue, chain, length| {
            let output = Output::replacing(output);
            kernels::store::<_, _, false>(queue, chain, length, &output, None).map(drop)
        })
    })
}
