//! Kernels and functions that lie in another crate than the tests that use them.

use sycl::prelude::*;

/// A generic kernel, compiled as part of its caller.
pub fn map<I: Element, O: Element>(
    queue: &Queue,
    input: &Buffer<I>,
    f: impl Fn(I) -> O + Copy + Send + Sync + 'static,
) -> sycl::Result<Buffer<O>> {
    queue.collect(|h| {
        let input = h.read(input);
        h.parallel_map(input.len(), move |i| f(input[i]))
    })
}

/// A kernel compiled as part of this crate. It divides each element, so it can panic.
#[inline(never)]
pub fn divide(queue: &Queue, values: &Buffer<u32>, divisor: u32) -> sycl::Result<Event> {
    queue.submit(|h| h.parallel_for_each(values, move |_, value: &mut u32| *value /= divisor))
}

/// A function whose code and table are only in this crate.
#[inline(never)]
pub fn next_prime(after: u32) -> Option<u32> {
    static PRIMES: [u32; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];
    PRIMES.iter().copied().find(|&prime| prime > after)
}

/// An item loop in a function that is only in this crate.
#[inline(never)]
pub fn fill_ascending(g: &Group<'_>, tile: Local<'_, u32>, first: u32) {
    g.parallel_for_work_item_in(tile.len(), |it| {
        tile.set(it.local_id(), first + it.local_id() as u32);
    });
}
