//! A chain's references last for one call, and its closures are kernels.
use std::sync::Mutex;

use sycl::prelude::*;

fn result_borrows_its_item(queue: Queue, x: Buffer<u32>) {
    // error: lifetime may not live long enough
    let _ = queue.chunks(&x, 2).map(|chunk| &chunk[0]);
    // error: lifetime may not live long enough
    let _ = queue.chunks(&x, 2).flat_map(|chunk| chunk.iter());
    // error: lifetime may not live long enough
    let _ = queue.iter(&x).with(&x).map(|(_, table)| table);
}

fn reference_leaves_its_call(queue: Queue, x: Buffer<u32>) {
    static KEPT: Mutex<Option<&mut u32>> = Mutex::new(None);
    // error: escapes
    let _ = queue.iter_mut(&x).for_each(|it| *KEPT.lock().unwrap() = Some(it));
}

fn references_are_stored(queue: Queue, x: Buffer<u32>) {
    // error: mismatched types
    let _ = queue.chunks(&x, 2).collect();
}

fn references_are_numbered_after_a_filter(queue: Queue, x: Buffer<u32>) {
    // error: `&mut u32: Copy`
    let _ = queue.iter_mut(&x).filter(|it| **it > 0).enumerate();
}

fn closure_borrows_the_host(queue: Queue, factor: usize) {
    // error: use the `move` keyword
    let _ = queue.iter(0..3).map(|n| n * factor);
}

fn closure_owns_a_vec(queue: Queue, table: Vec<usize>) {
    // error: in an iterator use `.with(&buffer)`
    let _ = queue.iter(0..3).map(move |n| table[n]);
}

fn slice_changes_through_a_shared_reference(queue: Queue, values: Vec<u32>) {
    // error: borrow it with `&mut`
    let _ = queue.iter_mut(&values);
}

fn slice_is_read_while_a_chain_holds_it(queue: Queue, mut values: Vec<u32>) {
    let chain = queue.iter_mut(&mut values);
    // error: also borrowed as mutable
    let _ = chain.zip(&values);
}

fn range_is_not_of_usize(queue: Queue) {
    // error: a range must be `start..end` of `usize`
    let _ = queue.iter(0..=3);
}

fn main() {}
