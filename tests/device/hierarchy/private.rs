//! Private memory, and `Group::reduce`.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use sycl_tests::prelude::*;

use super::{N, SIZE, add, check};

/// `base` plus the local id.
#[inline(never)]
fn ramp<'g>(g: &Group<'g>, base: u32) -> Private<'g, u32> {
    let values = g.private(base);
    g.parallel_for_work_item(|it| values.update(&it, |value| *value += it.local_id() as u32));
    values
}

fn emit(g: &Group<'_>, out: Write<'_, u32>, values: &Private<'_, u32>) {
    g.parallel_for_work_item(|it| out.update(it.global_id(), |sum| *sum += values.get(&it)));
}

#[test]
fn values_of_any_type_last_across_item_loops() {
    check(
        &[0, 6],
        |g, out, p| {
            let (state, history) = (g.private((false, None::<u16>)), g.private([1u8; 5]));
            let (unused, nothing) = (g.private(p), g.private(()));
            for round in 0..p {
                g.parallel_for_work_item(|it| {
                    let i = it.local_id();
                    history.update(&it, |history| history[(i + round as usize) % 5] += 1);
                    state.update(&it, |(odd, last)| (*odd, *last) = (!*odd, Some(i as u16)));
                    nothing.set(&it, ());
                });
            }
            drop(unused);
            g.parallel_for_work_item(|it| {
                let ((odd, last), history) = (state.get(&it), history.get(&it));
                let own = u32::from(history[it.local_id() % 5]);
                out.set(it.global_id(), own * 1000 + last.map_or(99, u32::from) + u32::from(odd));
            });
        },
        |p, _, i| if p == 0 { 1099 } else { 3000 + i },
    );
}

#[test]
fn one_made_in_a_loop_starts_afresh_each_round() {
    check(
        &[1, 50],
        |g, out, p| (0..p).for_each(|round| emit(g, out, &ramp(g, round))),
        |p, _, i| (0..p).map(|round| round + i).sum(),
    );
}

#[test]
fn the_one_from_the_last_round_is_still_live() {
    check(
        &[0, 1, 2, 25],
        |g, out, p| {
            let mut previous = ramp(g, 1);
            for _ in 0..p {
                let next = g.private(3);
                g.parallel_for_work_item(|it| next.update(&it, |x| *x += previous.get(&it)));
                emit(g, out, &previous);
                previous = next;
            }
        },
        |p, _, i| (0..p).map(|round| 1 + i + 3 * round).sum(),
    );
}

#[test]
fn swapped_and_chosen_at_run_time() {
    check(
        &[0, 1, 7],
        |g, out, p| {
            let (mut a, mut b) = (ramp(g, 0), g.private(1));
            for _ in 0..p {
                g.parallel_for_work_item(|it| a.set(&it, a.get(&it) + b.get(&it)));
                std::mem::swap(&mut a, &mut b);
            }
            emit(g, out, if g.group_id() == 1 { &a } else { &b });
        },
        |p, group, i| {
            let (a, b) = (0..p).fold((i, 1), |(a, b), _| (b, a + b));
            if group == 1 { a } else { b }
        },
    );
}

#[test]
fn in_one_value_with_a_local_array() {
    check(
        &[3],
        |g, out, p| {
            let both = (g.local::<u32, SIZE>(), ramp(g, p));
            let both = &both;
            g.parallel_for_work_item(|it| both.0.set(it.local_id(), both.1.get(&it)));
            emit(g, out, &both.1);
            g.parallel_for_work_item(|it| out.update(it.global_id(), |x| *x += both.0.get(1)));
        },
        |p, _, i| 2 * p + i + 1,
    );
}

#[test]
fn an_array_of_them_from_one_loop_indexed_by_each_item() {
    check(
        &[0, 2, 6],
        |g, out, p| {
            let mut all = [const { None }; 6];
            for slot in 0..p {
                all[slot as usize] = Some(ramp(g, 100 * slot));
            }
            g.parallel_for_work_item(|it| {
                let chosen = all[it.local_id() % 6].as_ref();
                out.set(it.global_id(), chosen.map_or(7, |values| values.get(&it)));
            });
        },
        |p, _, i| if i % 6 < p { 100 * (i % 6) + i } else { 7 },
    );
}

#[test]
fn reduce_with_several_types_and_in_a_loop() {
    check(
        &[1, 4],
        |g, out, p| {
            let values = ramp(g, g.group_id() as u32);
            for _ in 0..p {
                let largest = g.reduce(&values, u32::max);
                g.parallel_for_work_item(|it| values.update(&it, |value| *value += largest));
            }
            let summary = g.private((0u8, 0u64, false));
            g.parallel_for_work_item(|it| {
                summary.set(&it, (1, u64::from(values.get(&it)) << 30, it.local_id() == SIZE - 1));
            });
            let (count, sum, any) = g.reduce(&summary, |a, b| (a.0 + b.0, a.1 + b.1, a.2 | b.2));
            add(g, out, |_| u32::from(count) + (sum >> 30) as u32 + u32::from(any));
        },
        |p, group, _| {
            let added = (group + N - 1) * ((1 << p) - 1);
            N + (0..N).map(|i| group + i + added).sum::<u32>() + 1
        },
    );
}

/// The counter puts the reduction's variables in work-group memory. LLVM merges the leader's stores to one
/// of them, before the loop and in it, so the leader enters that loop at another block than the rest.
#[test]
fn reduce_in_a_branch_beside_an_atomic_counter() {
    check(
        &[2, 4, N],
        |g, out, p| {
            let (values, counter) = (g.private(p), AtomicU32::new(0));
            g.parallel_for_work_item_in(p as usize, |it| {
                counter.fetch_add(1, Relaxed);
                values.set(&it, 2);
            });
            let sum = if p > 3 { g.reduce(&values, |a, b| a + b) } else { 0 };
            add(g, out, |_| sum + counter.load(Relaxed));
        },
        |p, _, _| p + if p > 3 { 2 * p + p * (N - p) } else { 0 },
    );
}

#[test]
fn reduce_in_groups_of_any_shape() {
    on_each_device(|queue| {
        for size in [[1, 1], [1, 2], [3, 1], [5, 7], [8, 8], [3, 43]] {
            let sums = Buffer::<f32, _>::zeroed([2, 3]);
            queue.submit(|h| {
                let sums = h.write(&sums);
                h.parallel_for_work_group([2, 3], size, move |g| {
                    let value = g.private(g.group_linear_id() as f32);
                    g.parallel_for_work_item_in([size[0], 2 * size[1]], |it| {
                        value.update(&it, |value| *value += 0.25);
                    });
                    sums.set(g.group_id(), g.reduce(&value, |a, b| a + b));
                })
            })?;
            assert_holds(
                &sums,
                (0..6).map(|group| (group as f32 + 0.5) * (size[0] * size[1]) as f32),
            )?;
        }
        Ok(())
    });
}
