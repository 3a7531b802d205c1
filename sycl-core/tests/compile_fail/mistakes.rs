//! Common mistakes, whose messages say what to do.
use sycl::prelude::*;

fn index_a_write<'h>(h: Handler<'h>, y: &Buffer<f32>) -> Command<'h> {
    let y = h.write(y);
    // error: use `get(id)`, `set(id, value)` or `update(
    h.parallel_for(3, move |i| y[i] = 1.0)
}

fn signed_extent(h: Handler<'_>, n: i32) -> Command<'_> {
    // error: convert another integer with `as usize`
    h.parallel_for(n, |_| {})
}

fn write_what_is_not_pod(h: Handler<'_>, flags: &Buffer<bool>) {
    // error: derive `bytemuck::Pod` for it, or use `parallel_for_each`
    h.write(flags);
}

fn local_of_what_is_not_pod(h: Handler<'_>) {
    // error: `char` is not `Pod`
    h.local::<char, _>(4);
}

fn nested_item_loops(g: &Group) {
    // error: ItemLoopsCannotNest
    g.parallel_for_work_item(|_| g.parallel_for_work_item(|_| {}));
}

fn element_that_owns_memory() {
    // error: must be `Copy + Send + Sync
    Buffer::filled(1, String::new());
}

fn atomic_of_128_bits(wide: Write<u128>) {
    // error: atomics are for integers and floats of up to 64 bits
    wide.atomic(0);
}

fn main() {}
