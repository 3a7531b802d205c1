//! Puts one result for each item of a chain at the start of an output.

use super::operand::{self, Old};
use crate::error::error;
use crate::iter::chain::Length;
use crate::iter::memory::Source;
use crate::iter::stage::{Arity, Stage};
use crate::iter::{Chain, Iter, Output, kernels};
use crate::{AsView, Element, Queue, Result};

/// Stores `items` at the start of `output`, whose other elements stay as they are.
pub(crate) fn items<C, T: Element>(
    algorithm: &'static str,
    items: Iter<'_, C>,
    output: &impl AsView<Element = T>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let is_input = items.overlaps(output);
    items.consume(|queue, chain, length| {
        with_room::<C::Stage, _>(algorithm, queue, length, output, is_input, |output, count| {
            if const { <C::Stage as Stage>::Arity::IS_ONE } {
                return kernels::store::<_, _, false>(queue, chain, length, output, count)
                    .map(drop);
            }
            let count = count.expect("only the device knows the number of items");
            kernels::compact(queue, chain, 0..length.most, output.buffer.len(), output, count)
        })
    })
}

/// Lets `write` store the results for a stage `S` of this `length`, and fails if `output` is too short for them.
///
/// If the host knows their number, `write` must set all that it is given. Otherwise it stores those that fit, and
/// their number in the count that it then gets.
pub(super) fn with_room<S: Stage, T: Element>(
    algorithm: &'static str,
    queue: &Queue,
    length: Length,
    output: &impl AsView<Element = T>,
    is_input: bool,
    write: impl FnOnce(&Output<T>, Option<&Output<usize>>) -> Result<()>,
) -> Result<()> {
    let (most, is_exact) = (length.most, S::Arity::IS_ONE && length.is_exact);
    let old = if is_exact && most == output.parts().len() { Old::Replaced } else { Old::Kept };
    operand::output(queue, output, old, is_input, |output| {
        let room = output.len();
        if const { !S::Arity::IS_ONE || S::Source::IS_COUNTED } && !is_exact {
            let count = Output::new(1);
            write(&Output::keeping(output), Some(&count))?;
            if S::Arity::EXPANDS || most > room {
                kernels::check_room(queue, algorithm, output, &count.buffer)?;
            }
            return Ok(());
        }
        // A user's `Deref` may have given a longer buffer this time, whose end `write` would not set.
        if most > room || old == Old::Replaced && most != room {
            return Err(error!(
                InvalidAccess,
                "`{algorithm}` has {most} results, but its output has room for {room}"
            ));
        }
        let start = if most == room { output.share() } else { output.slice(..most) };
        write(&Output::replacing(&start), None)
    })
}
