//! `Group::local` arrays, which are values like any other.

use sycl::LocalArray;
use sycl_tests::prelude::*;

use super::{GROUPS, ITEMS, N, SIZE, add, check};

/// `base` plus the index.
#[inline(never)]
fn ramp(g: &Group<'_>, base: u32) -> LocalArray<u32, SIZE> {
    let array = g.local();
    g.parallel_for_work_item(|it| array.set(it.local_id(), base + it.local_id() as u32));
    array
}

fn next(i: u32) -> usize {
    (i as usize + 1) % SIZE
}

#[test]
fn written_and_read_in_both_scopes() {
    check(
        &[3],
        |g, out, p| {
            let array = ramp(g, g.group_id() as u32);
            for i in 1..array.len() {
                array.update(i, |sum| *sum += array.get(i - 1));
            }
            let (old, index) = (array.get(p as usize), array.extent() - 1);
            array.set(p as usize, 0);
            add(g, out, |i| array.get(index - i as usize) + old);
        },
        |p, group, i| {
            let scan = |last: u32| (0..=last).map(|i| group + i).sum::<u32>();
            scan(p) + if N - 1 - i == p { 0 } else { scan(N - 1 - i) }
        },
    );
}

#[test]
fn moved_into_a_struct_an_option_and_a_closure() {
    struct Holder {
        flag: u8,
        array: Option<LocalArray<u32, SIZE>>,
    }
    check(
        &[0, 1],
        |g, out, p| {
            let mut holder = Holder { flag: p as u8, array: Some(ramp(g, 10)) };
            add(g, out, |i| holder.array.as_ref().map_or(0, |array| array.get(next(i))));
            let taken = holder.array.take_if(|_| holder.flag == 1).unwrap_or_else(|| ramp(g, 500));
            add(g, out, move |i| taken.get(next(i)));
        },
        |p, _, i| 2 * next(i) as u32 + if p == 1 { 20 } else { 510 },
    );
}

#[test]
fn two_swapped_by_value_or_by_view() {
    let expected = |p, _, i| (i + p) % N + p;
    check(
        &[0, 1, 6],
        |g, out, p| {
            let (mut from, mut to) = (ramp(g, 0), g.local());
            for _ in 0..p {
                g.parallel_for_work_item(|it| {
                    to.set(it.local_id(), from.get(next(it.local_id() as u32)) + 1);
                });
                std::mem::swap(&mut from, &mut to);
            }
            add(g, out, |i| from.get(i as usize));
        },
        expected,
    );
    check(
        &[0, 1, 6],
        |g, out, p| {
            let (short, long) = (ramp(g, 0), g.local::<u32, 99>());
            let (mut from, mut to) = (short.view(), long.view());
            for _ in 0..p {
                g.parallel_for_work_item(|it| {
                    to.set(it.local_id(), from.get(next(it.local_id() as u32)) + 1);
                });
                (from, to) = (to, from);
            }
            assert!(from.len() == if p % 2 == 0 { SIZE } else { 99 });
            add(g, out, |i| from.get(i as usize));
        },
        expected,
    );
}

#[test]
fn made_in_a_loop_while_the_last_round_s_is_live() {
    check(
        &[0, 1, 5],
        |g, out, p| {
            let mut previous = ramp(g, 0);
            for round in 1..=p {
                let current = ramp(g, 100 * round);
                add(g, out, |i| current.get(next(i)) - previous.get(next(i)) + previous.get(1));
                previous = current;
            }
        },
        |p, _, _| (1..=p).map(|round| 100 * round + 1).sum(),
    );
}

#[test]
fn an_array_of_them_indexed_by_each_item() {
    check(
        &[1, 2],
        |g, out, p| {
            let arrays: [_; 3] = std::array::from_fn(|k| ramp(g, 100 * k as u32));
            add(g, out, |i| arrays[(i * p) as usize % 3].get(next(i)));
        },
        |p, _, i| 100 * (i * p % 3) + next(i) as u32,
    );
}

#[test]
fn two_dimensions_and_single_bytes() {
    check(
        &[2],
        |g, out, p| {
            let (grid, empty) = (g.local_2d::<u8, 5, 8>(), g.local::<u64, 0>());
            g.parallel_for_work_item(|it| {
                let i = it.local_id();
                grid.set([i / 8, i % 8], (i as u32 * p) as u8);
            });
            grid.update([4, 7], |last| *last += 100);
            let view = grid.view();
            let sizes = (view.extent()[0] + grid.len() + empty.len()) as u32;
            add(g, out, |i| u32::from(view.get([i as usize % 5, i as usize / 5])) + sizes);
        },
        |p, _, i| (i % 5 * 8 + i / 5) * p + 45 + if i == N - 1 { 100 } else { 0 },
    );
}

#[test]
fn a_histogram_with_atomics_beside_the_handler_s_local_memory() {
    on_each_device(|queue| {
        let (output, bins) = (Buffer::zeroed(ITEMS), 7);
        queue.submit(|h| {
            let (output, dynamic) = (h.write(&output), h.local::<u32, _>(bins));
            h.parallel_for_work_group(GROUPS, SIZE, move |g| {
                let fixed = g.local::<u32, 3>();
                (0..bins).for_each(|bin| dynamic.set(bin, 0));
                g.parallel_for_work_item_in(3, |it| fixed.set(it.local_id(), 0));
                g.parallel_for_work_item_in(500, |it| {
                    dynamic.atomic(it.local_id() % bins).fetch_add(1, Ordering::Relaxed);
                    fixed.atomic(it.local_id() % 3).fetch_add(1000, Ordering::Relaxed);
                });
                let view = if g.group_id() == 1 { fixed.view() } else { dynamic };
                add(g, output, |i| view.get(i as usize % view.len()));
            })
        })?;
        let count = |bins, i: usize| (i % bins..500).step_by(bins).count() as u32;
        let expected =
            |id| if id / SIZE == 1 { 1000 * count(3, id % SIZE) } else { count(7, id % SIZE) };
        assert_holds(&output, (0..ITEMS).map(expected))
    });
}

#[test]
fn arrays_beyond_the_device_s_work_group_memory_are_refused() {
    const WORDS: usize = 2000;
    on_each_device(|queue| {
        let device = queue.device();
        let result = queue.submit(|h| {
            let dynamic = h.local::<u32, _>(device.local_mem_size() / 4 - WORDS / 2);
            h.parallel_for_work_group(1, SIZE, move |g| {
                let fixed = g.local::<u32, WORDS>();
                g.parallel_for_work_item_in(WORDS, |it| fixed.set(it.local_id(), 1));
                g.parallel_for_work_item(|it| {
                    let index = fixed.get(WORDS - 1 - it.local_id()) as usize;
                    assert!(fixed.get(index) == 1);
                    dynamic.set(it.local_id(), 1);
                });
            })
        });
        // On the host a group-scope variable lies on the stack.
        if device.backend() == sycl::BackendKind::Host {
            return result?.wait();
        }
        error_of(result, ErrorKind::InvalidLaunch, &[&device.local_mem_size().to_string()]);
        Ok(())
    });
}
