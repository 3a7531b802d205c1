//! A kernel is `Fn + Copy + Send + Sync` and borrows nothing from the host.
use std::cell::Cell;

use sycl::prelude::*;

fn borrows_from_the_host(queue: Queue, data: &[u32]) {
    // error: must outlive `'static`
    let _ = queue.submit(|h| h.parallel_for(1, move |i| assert_eq!(data[i], 0)));
}

fn lacks_move(queue: Queue, x: Buffer<u32>) {
    let _ = queue.submit(|h| {
        let x = h.write(&x);
        // error: use the `move` keyword
        h.parallel_for(1, |i| x.set(i, 0))
    });
}

fn changes_a_capture(h: Handler<'_>, mut count: usize) -> Command<'_> {
    // error: captured variable in a `Fn` closure
    h.parallel_for(1, move |i| count += i)
}

fn owns_a_vector(h: Handler<'_>, data: Vec<u32>) -> Command<'_> {
    // error: `Copy` is not implemented for `Vec<u32>`
    h.parallel_for(1, move |i| assert_eq!(data[i], 0))
}

fn shares_a_cell<'h>(h: Handler<'h>, cell: &'static Cell<usize>) -> Command<'h> {
    // error: cannot be shared between threads
    h.parallel_for(1, move |i| cell.set(i))
}

fn items_change_a_plain_variable(g: &Group, mut count: usize) -> usize {
    // error: captured variable in a `Fn` closure
    g.parallel_for_work_item(|_| count += 1);
    count
}

fn two_actions(h: Handler<'_>) -> Command<'_> {
    let _ = h.parallel_for(1, |_| {});
    // error: use of moved value: `h`
    h.parallel_for(1, |_| {})
}

fn main() {}
