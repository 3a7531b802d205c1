//! BabelStream's triad. It has a file of its own so that `cubecl-speed` can time it too.

use sycl::prelude::*;

pub(crate) const SCALAR: f64 = 0.4;

pub(crate) fn submit(
    queue: &Queue,
    a: &Buffer<f64>,
    b: &Buffer<f64>,
    out: &Buffer<f64>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (a, b, out) = (h.read(a), h.read(b), h.write(out));
        h.parallel_for(out.len(), move |i| out.set(i, SCALAR.mul_add(b[i], a[i])))
    })
}
