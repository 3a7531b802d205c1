//! The task graph, unified shared memory and recordings. These tests share a few kernels.

mod graph;
mod host;
mod limits;
mod model;
mod reads;
mod replay;
mod slices;
mod unified;
mod unset;
mod usm;

use std::sync::mpsc;

use sycl_tests::prelude::*;

/// A value that [`mix`] panics on.
const POISON: u32 = 0xdead0;

/// One step of a hash, so that steps commute with nothing.
fn step(old: u32, input: u32) -> u32 {
    old.rotate_left(5).wrapping_mul(31).wrapping_add(input) | 1 << 20
}

/// Takes a [`step`] of each element of `to` with its fellow in `from`.
fn mix<'h>(h: Handler<'h>, from: &Buffer<u32>, to: &Buffer<u32>) -> Command<'h> {
    let (from, to) = (h.read(from), h.write(to));
    h.parallel_for(to.len(), move |i| {
        assert!(from[i] != POISON, "poisoned");
        to.set(i, step(to.get(i), from[i]));
    })
}

/// Sets the elements of `to` to `first` and the numbers after it.
fn count<'h>(h: Handler<'h>, to: &Buffer<u32>, first: u32) -> Command<'h> {
    let to = h.write_only(to);
    h.parallel_for(to.len(), move |i| to.set(i, first.wrapping_add(i as u32)))
}

/// A host task that writes `buffer`, and ends when the sender is dropped.
fn gate(queue: &Queue, buffer: &Buffer<u32>) -> sycl::Result<(Event, mpsc::Sender<()>)> {
    let (open, opened) = mpsc::channel();
    let event = queue.submit(|h| {
        h.host_write(buffer);
        h.host_task(move || {
            let _ = opened.recv();
            Ok(())
        })
    })?;
    Ok((event, open))
}

#[track_caller]
fn is_poisoned<T>(result: sycl::Result<T>) {
    error_of(result, ErrorKind::KernelPanic, &["poisoned"]);
}
