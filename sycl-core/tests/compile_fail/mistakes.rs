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

trait Float: Copy {}

fn generic_read_without_element<T: Float>(h: Handler<'_>, x: &Buffer<T>) {
    // error: add the bound `T: sycl::Element`
    h.read(x);
}

fn generic_fill_without_element<T: Float>(h: Handler<'_>, x: &Buffer<T>, zero: T) {
    // error: add the bound `T: sycl::Element`
    let _ = h.fill(&x, zero);
}

fn generic_iterator_without_element<T: Float>(queue: Queue, x: &Buffer<T>) {
    // error: generic code writes as `T: sycl::Element`
    let _ = queue.iter(x);
}

fn read_of_a_vector(h: Handler<'_>, x: &Vec<f32>) {
    // error: put the data in a buffer with `Buffer::from_vec`
    h.read(x);
}

fn atomic_of_128_bits(wide: Write<u128>) {
    // error: atomics are for integers and floats of up to 64 bits
    wide.atomic(0);
}

fn main() {}
