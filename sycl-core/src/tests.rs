//! The runtime against a mock back end, for what a real device cannot show or be made to do.

mod costs;
mod failure;
mod faults;
mod launches;
mod memory;
pub(crate) mod mock;
mod specialisation;
mod streams;
mod time_limits;
mod unified_memory;
mod waiting;

use crate::{Buffer, Event, Queue, Result};

/// The size of the arguments of [`launch`]'s kernel.
const fn arguments(inputs: usize) -> u64 {
    8 + 16 * (inputs as u64 + 1)
}

/// A range launch whose arguments are the extent, the inputs, then the output.
fn launch<const N: usize>(
    queue: &Queue,
    extent: usize,
    inputs: [&Buffer<u32>; N],
    output: &Buffer<u32>,
) -> Result<Event> {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct InOrder<A, B>(A, B);

    queue.submit(|h| {
        let captured = InOrder(inputs.map(|input| h.read(input)), h.write(output));
        h.parallel_for(extent, move |i| {
            let whole = captured;
            whole.1.set(i, whole.0.iter().map(|input| input[i]).sum());
        })
    })
}
