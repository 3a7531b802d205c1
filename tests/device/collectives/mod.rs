//! What the items of a work-group or a sub-group compute together, and how they order their accesses.

mod control_flow;
mod failures;
mod instructions;
mod joint;
mod memory_order;
mod values;

use sycl_tests::prelude::*;

/// Runs `test` on each device that has sub-groups.
#[track_caller]
fn with_sub_groups(test: impl Fn(&Queue) -> sycl::Result<()>) {
    on_devices_with(&[Aspect::SubGroups], test);
}

/// The lanes of a full sub-group.
fn width(queue: &Queue) -> sycl::Result<usize> {
    Ok(launch_rows(queue, 128, |it| it.sub_group().reduce(1, usize::wrapping_add))?[0])
}

/// Like [`with_sub_groups`], but announces and skips a device on which a lane has no neighbour.
#[track_caller]
fn with_several_lanes(test: impl Fn(&Queue) -> sycl::Result<()>) {
    let caller = std::panic::Location::caller();
    with_sub_groups(|queue| {
        if width(queue)? > 1 {
            return test(queue);
        }
        let device = queue.device();
        sycl_tests::skip::announce(&format!("{caller} on {device}: a sub-group has one lane"));
        Ok(())
    });
}

/// A run that asks a driver for another size names it in this variable, since the driver may ignore the request.
#[test]
fn sub_groups_have_the_size_that_the_run_expects() {
    with_sub_groups(|queue| {
        let size = width(queue)?;
        assert!(size.is_power_of_two());
        if let Ok(expected) = std::env::var("SYCL_TEST_SUB_GROUP_SIZE") {
            assert_eq!(size.to_string(), expected);
        }
        Ok(())
    });
}

/// Launches two groups. Gives each item's result, in the row-major order of each group in turn.
fn launch<E: Extent, T: PodElement>(
    queue: &Queue,
    [global, group]: [E; 2],
    items: usize,
    kernel: impl Fn(&NdItem<'_, E>) -> T + Copy + Send + Sync + 'static,
) -> sycl::Result<Vec<T>> {
    let output = Buffer::<T, _>::zeroed([2, items]);
    queue.submit(|h| {
        let output = h.write(&output);
        h.parallel_for(NdRange::new(global, group), move |it| {
            output.set([it.group_linear_id(), it.local_linear_id()], kernel(&it));
        })
    })?;
    output.to_vec()
}

/// [`launch`] in one dimension.
fn launch_rows<T: PodElement>(
    queue: &Queue,
    items: usize,
    kernel: impl Fn(&NdItem<'_>) -> T + Copy + Send + Sync + 'static,
) -> sycl::Result<Vec<T>> {
    launch(queue, [2 * items, items], items, kernel)
}

/// The positions of the lanes of the sub-group that holds `position`.
fn lanes_around(position: usize, width: usize, items: usize) -> std::ops::Range<usize> {
    let first = position / width * width;
    first..items.min(first + width)
}
