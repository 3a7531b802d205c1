//! Hierarchical kernels.

mod control_flow;
mod effects;
mod local_arrays;
mod panics;
mod private;
mod ranges;
mod variables;

use sycl_tests::prelude::*;

const GROUPS: usize = 3;
/// More than one sub-group on any device, and not a multiple of one.
const SIZE: usize = 40;
const ITEMS: usize = GROUPS * SIZE;

/// Launches `kernel` with a run-time parameter and a zeroed output that has an element for each item.
fn launch(
    queue: &Queue,
    parameter: u32,
    kernel: impl Fn(&Group<'_>, Write<'_, u32>, u32) + Copy + Send + Sync + 'static,
) -> sycl::Result<Vec<u32>> {
    let output = Buffer::zeroed(ITEMS);
    queue.submit(|h| {
        let output = h.write(&output);
        h.parallel_for_work_group(GROUPS, SIZE, move |g| kernel(g, output, parameter))
    })?;
    output.to_vec()
}

/// For each of `parameters`, checks the output against `expected(parameter, group, item)`.
#[track_caller]
fn check(
    parameters: &[u32],
    kernel: impl Fn(&Group<'_>, Write<'_, u32>, u32) + Copy + Send + Sync + 'static,
    expected: impl Fn(u32, u32, u32) -> u32,
) {
    on_each_device(|queue| {
        for &p in parameters {
            println!("parameter {p}");
            let expected = (0..ITEMS).map(|id| expected(p, (id / SIZE) as u32, (id % SIZE) as u32));
            assert_same(&launch(queue, p, kernel)?, expected);
        }
        Ok(())
    });
}

/// Adds `value(local id)` to each item's element.
fn add(g: &Group<'_>, output: Write<'_, u32>, value: impl Fn(u32) -> u32 + Sync) {
    g.parallel_for_work_item(|it| {
        output.update(it.global_id(), |sum| *sum += value(it.local_id() as u32));
    });
}

/// `SIZE`, for arithmetic on values.
const N: u32 = SIZE as u32;
