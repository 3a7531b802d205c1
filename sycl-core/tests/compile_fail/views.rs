//! A view lends nothing beyond its own elements, and a scope's slices outlive it.
use sycl::Strided;
use sycl::prelude::*;

fn chunk_of_a_view(even: Read<'_, u32, usize, Strided>) {
    // error: `get_chunk`
    even.get_chunk::<4>(0);
}

fn range_of_a_view(even: Read<'_, u32, usize, Strided>) {
    // error: mismatched types
    let _ = &even[1..3];
}

fn host_task_of_a_view(h: Handler<'_>, even: View<u32>) {
    // error: View<u32>
    h.host_read(&even);
}

fn too_few_ranges(image: Buffer<u32, [usize; 2]>) {
    // error: `(a..b, ..)`
    image.view(1..2);
}

fn cast_to_what_is_not_pod(bytes: Buffer<u8>) {
    // error: `bool` is not `Pod`
    bytes.cast::<bool>();
}

fn slice_dies_in_the_scope() {
    sycl::scope(|s| {
        let values = vec![1];
        // error: does not live long enough
        s.buffer(&values);
        Ok(())
    });
}

fn slice_is_used_in_the_scope(values: &mut [u32]) {
    sycl::scope(|s| {
        drop(s.buffer_mut(values));
        // error: borrowed
        values[0] = 1;
        Ok(())
    });
}

fn scope_leaves_its_closure() {
    // error: lifetime may not live long enough
    sycl::scope(|s| Ok(s));
}

fn main() {}
