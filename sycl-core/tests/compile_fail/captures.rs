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
    // error: for a `Vec` or a `String`: put the data in a `Buffer`
    h.parallel_for(1, move |i| assert_eq!(data[i], 0))
}

fn owns_a_string(queue: Queue, text: String) {
    // error: this kernel captures a value that cannot be copied to a device
    let _ = queue.collect(|h| h.parallel_map(1, move |i| text.as_bytes()[i]));
}

fn owns_a_buffer<'h>(h: Handler<'h>, x: Buffer<u32>, total: &Buffer<u32>) -> Command<'h> {
    // error: for a `Buffer`: capture `h.read(&buffer)`
    h.parallel_reduce(1, total, 0, move |i| x.get(i).unwrap(), |a, b| a + b)
}

fn indexes_a_buffer(h: Handler<'_>, x: Buffer<u32>) {
    // error: in a kernel, index the accessor from `h.read(&buffer)`
    let _ = h.parallel_for(1, move |i| assert_eq!(x[i], 0));
}

fn calls_any_closure(h: Handler<'_>, f: impl Fn(usize) + Send + Sync + 'static) -> Command<'_> {
    // error: add `+ Copy + Send + Sync + 'static` to its bounds
    h.parallel_for(1, move |i| f(i))
}

struct Particles {
    step: f32,
    places: Buffer<f32>,
}

impl Particles {
    fn captures_mutable_self(&mut self, queue: Queue) {
        let _ = queue.submit(|h| {
            let places = h.write(&self.places);
            // error: for `self`: copy the fields that the kernel needs
            h.parallel_for(1, move |i| places.set(i, self.step))
        });
    }

    /// `cargo sycl` adds help to this one; see its tests of diagnostics.
    fn captures_shared_self(&self, queue: Queue) {
        // error: must outlive `'static`
        let _ = queue.submit(|h| h.parallel_for_each(&self.places, move |_, x| *x += self.step));
    }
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
