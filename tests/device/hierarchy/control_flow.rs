//! Item loops inside the control flow of group scope.

use sycl_tests::library;
use sycl_tests::prelude::*;

use super::{N, SIZE, add, check};

#[test]
fn the_empty_kernels() {
    on_each_device(|queue| {
        queue.submit(|h| h.parallel_for_work_group(1, 1, |g| g.parallel_for_work_item(|_| {})))?;
        queue.submit(|h| h.parallel_for_work_group([2, 3], [4, 5], |_| {}))?;
        queue.wait()
    });
}

#[test]
fn in_a_loop_whose_length_differs_between_groups() {
    check(
        &[0, 1, 5],
        |g, out, p| {
            for round in 0..p + g.group_id() as u32 {
                add(g, out, |i| round * i + 1);
            }
        },
        |p, group, i| (0..p + group).map(|round| round * i + 1).sum(),
    );
}

#[test]
fn in_branches_and_match_arms() {
    check(
        &[0, 1, 2, 3],
        |g, out, p| {
            let extra = match (g.group_id() as u32 + p) % 4 {
                0 => 7,
                1 => {
                    add(g, out, |i| i);
                    100
                }
                _ if p == 2 => {
                    add(g, out, |i| 2 * i);
                    add(g, out, |_| 1);
                    200
                }
                _ => return,
            };
            add(g, out, |_| extra);
        },
        |p, group, i| match (group + p) % 4 {
            0 => 7,
            1 => i + 100,
            _ if p == 2 => 2 * i + 201,
            _ => 0,
        },
    );
}

#[test]
fn in_nested_loops_with_labelled_exits() {
    fn walk(seed: u32, mut step: impl FnMut(u32)) -> Option<()> {
        'outer: for a in 0..5 {
            for b in 0..=a {
                match (seed + a * b) % 7 {
                    0 => continue 'outer,
                    1 if a > 2 => break 'outer,
                    2 => continue,
                    _ => step(10 * a + b),
                }
                (seed + b).checked_sub(a / 2 + 2).or((a < 4).then_some(0))?;
            }
        }
        step(1000);
        Some(())
    }
    check(
        &[0, 3, 6],
        |g, out, p| _ = walk(p + g.group_id() as u32, |value| add(g, out, |i| value + i)),
        |p, group, i| {
            let mut sum = 0;
            walk(p + group, |value| sum += value + i);
            sum
        },
    );
}

#[test]
fn in_functions_closures_and_another_crate() {
    #[inline(never)]
    fn reverse(g: &Group<'_>, from: Local<'_, u32>, to: Local<'_, u32>) -> u32 {
        g.parallel_for_work_item(|it| to.set(it.local_id(), from.get(SIZE - 1 - it.local_id())));
        to.get(0)
    }
    check(
        &[5],
        |g, out, p| {
            let (a, b) = (g.local::<u32, SIZE>(), g.local::<u32, SIZE>());
            library::fill_ascending(g, a.view(), p);
            let ends = reverse(g, a.view(), b.view()) * 1000 + reverse(g, b.view(), a.view());
            let emit = |factor: u32| add(g, out, |i| factor * b.get(i as usize));
            [p, 2].into_iter().filter(|&factor| factor > 0).for_each(emit);
            add(g, out, |_| ends);
        },
        |p, _, i| (p + 2) * (p + N - 1 - i) + (p + N - 1) * 1000 + p,
    );
}

#[test]
fn the_same_condition_before_and_after_an_item_loop() {
    check(
        &[0, 1, 2],
        |g, out, p| {
            let chosen = if g.group_id() as u32 == p { Some(50) } else { None };
            add(g, out, |i| i);
            if let Some(extra) = chosen {
                add(g, out, |_| extra);
            }
        },
        |p, group, i| i + if group == p { 50 } else { 0 },
    );
}

#[test]
fn a_return_in_item_scope_ends_only_that_item_s_turn() {
    check(
        &[1, 3],
        |g, out, p| {
            g.parallel_for_work_item_in(2 * SIZE, |it| {
                if (it.local_id() as u32).is_multiple_of(p) {
                    return;
                }
                out.update(it.global_id(), |count| *count += 1);
            });
            add(g, out, |_| 10);
        },
        |p, _, i| 10 + u32::from(i % p != 0) + u32::from(!(i + N).is_multiple_of(p)),
    );
}

#[test]
fn a_loop_that_runs_until_the_items_have_converged() {
    check(
        &[1, 1000],
        |g, out, p| {
            let (values, changed) = (g.local::<u32, SIZE>(), g.local::<u32, 1>());
            let scale = p << g.group_id();
            g.parallel_for_work_item(|it| values.set(it.local_id(), scale * it.local_id() as u32));
            let mut rounds = 0;
            loop {
                changed.set(0, 0);
                g.parallel_for_work_item(|it| {
                    if values.get(it.local_id()) > 0 {
                        values.update(it.local_id(), |value| *value /= 2);
                        changed.atomic(0).store(1, Ordering::Relaxed);
                    }
                });
                if changed.get(0) == 0 {
                    break;
                }
                rounds += 1;
            }
            add(g, out, |_| rounds);
        },
        |p, group, _| ((p << group) * (N - 1)).ilog2() + 1,
    );
}
