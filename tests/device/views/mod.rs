//! Boxes, steps and transpositions of a buffer.

mod accessors;
mod algorithms;
mod borrowed;
mod conflicts;
mod handles;
mod model;

use sycl_tests::prelude::*;

type Plane = View<u16, [usize; 2]>;

/// A buffer whose elements are their own positions.
fn numbered<const N: usize>(extent: [usize; N]) -> Buffer<u16, [usize; N]>
where
    [usize; N]: Extent,
{
    let len = extent.iter().product::<usize>();
    Buffer::from_vec((0..len).map(|at| at as u16).collect()).reshape(extent).unwrap()
}

/// Sets each element of `to` to 1000 more than that of `from`, which must be as large.
fn add_1000<'h>(h: Handler<'h>, from: &Plane, to: &Plane) -> Command<'h> {
    let (from, to) = (h.read(from), h.write_only(to));
    h.parallel_for(to.extent(), move |id| to.set(id, from[id].wrapping_add(1000)))
}
