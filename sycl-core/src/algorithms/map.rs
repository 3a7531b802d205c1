//! An element-wise map, with vector loads and stores.

use super::operand::{self, Input, Old};
use crate::tiling::partition::{CHUNK, check_lengths};
use crate::{AsView, Buffer, CopyToDevice, Element, PodElement, Queue, Result};

/// Sets each element of `output` to `f` of the one at the same place in `input`.
///
/// For a result that is not `Pod`, use [`Queue::collect`].
///
/// # Errors
/// `InvalidAccess` if the lengths differ.
pub fn map<T: Element, U: PodElement>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = U>,
    f: impl Fn(T) -> U + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let input = operand::stored(queue, input)?;
    let is_input = input.parts().overlaps(&output.parts());
    operand::output(queue, output, Old::Replaced, is_input, |output| run(queue, &input, output, f))
}

fn run<T: Element, U: PodElement>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<U>,
    f: impl Fn(T) -> U + Copy + Send + Sync + 'static,
) -> Result<()> {
    check_lengths("the input and the output of `map`", input.len(), output.len())?;
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write_only(output));
        h.parallel_for(input.len().div_ceil(CHUNK), move |chunk| {
            if chunk < input.len() / CHUNK {
                let [a, b, c, d] = input.get_chunk::<CHUNK>(chunk);
                output.set_chunk(chunk, [f(a), f(b), f(c), f(d)]);
            } else {
                (CHUNK * chunk..input.len()).for_each(|at| output.set(at, f(input[at])));
            }
        })
    })?;
    Ok(())
}
