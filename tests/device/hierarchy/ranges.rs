//! Logical ranges, and the ids of items and groups.

use sycl_tests::prelude::*;

use super::{N, add, check};
use crate::ids::Id;

fn fold(hash: usize, position: usize) -> usize {
    hash.wrapping_mul(31).wrapping_add(position + 1)
}

/// Each logical item reports its ids; each physical item, the logical ones that it ran, in order.
fn ids_and_order<E: Id>(groups: E, size: E, ranges: &[E]) {
    on_each_device(|queue| {
        for &range in ranges {
            let global = groups.combine(size, |a, b| a * b);
            let logical = Buffer::<[[usize; 3]; 6], _>::zeroed([groups.product(), range.product()]);
            let (order, shapes) = (Buffer::zeroed(global), Buffer::zeroed(groups));
            queue.submit(|h| {
                let (logical, order, shapes) =
                    (h.write(&logical), h.write(&order), h.write(&shapes));
                h.parallel_for_work_group(groups, size, move |g| {
                    shapes
                        .set(g.group_id(), [g.group_range(), g.local_range()].map(|e| e.padded(0)));
                    let (group, ran) = (g.group_linear_id(), g.private(0));
                    g.parallel_for_work_item_in(range, |it| {
                        ran.update(&it, |hash| *hash = fold(*hash, it.local_linear_id()));
                        let ids = [
                            it.physical_local_id(),
                            it.global_id(),
                            it.group_id(),
                            it.local_range(),
                            it.physical_local_range(),
                            it.global_range(),
                        ];
                        logical.set(
                            [group, it.local_id().position(range)],
                            ids.map(|id| id.padded(0)),
                        );
                    });
                    g.parallel_for_work_item(|it| {
                        assert_eq!(it.global_linear_id(), it.global_id().position(global));
                        assert_eq!(it.group_linear_id(), group);
                        order.set(it.global_id(), ran.get(&it));
                    });
                })
            })?;

            println!("{groups:?} groups of {size:?}, range {range:?}");
            let physical = |id: E| id.combine(size, |i, n| i % n);
            let ids = |group: E, id: E| {
                let first = group.combine(size, |i, n| i * n);
                let global_id = first.combine(physical(id), |a, b| a + b);
                [physical(id), global_id, group, range, size, global].map(|id| id.padded(0))
            };
            let all = groups.ids().flat_map(|group| range.ids().map(move |id| ids(group, id)));
            assert_holds(&logical, all)?;
            let ran = |id: E| {
                let mine = range.ids().filter(|&logical| physical(logical) == physical(id));
                mine.map(|logical| logical.position(range)).fold(0, fold)
            };
            assert_holds(&order, global.ids().map(ran))?;
            assert_holds(&shapes, groups.ids().map(|_| [groups.padded(0), size.padded(0)]))?;
        }
        Ok(())
    });
}

#[test]
fn every_relation_to_the_group_in_one_dimension() {
    ids_and_order(3, 40, &[0, 1, 39, 40, 41, 80, 81, 1000]);
    ids_and_order(2, 1, &[0, 1, 5]);
    ids_and_order(0, 8, &[8]);
    ids_and_order(66_000, 1, &[1]);
}

#[test]
fn every_relation_to_the_group_in_two_dimensions() {
    let ranges = [[0, 9], [9, 0], [1, 1], [4, 9], [3, 20], [11, 2], [9, 4], [8, 18], [13, 19]];
    ids_and_order([2, 3], [4, 9], &ranges);
}

#[test]
fn every_relation_to_the_group_in_three_dimensions() {
    ids_and_order([2, 1, 3], [2, 3, 4], &[[2, 0, 4], [2, 3, 4], [1, 7, 2], [5, 1, 9], [5, 7, 9]]);
}

#[test]
fn the_largest_group() {
    on_each_device(|queue| {
        let (size, sums) = (queue.device().max_work_group_size(), Buffer::zeroed(2));
        queue.submit(|h| {
            let sums = h.write(&sums);
            h.parallel_for_work_group(2, size, move |g| {
                let id = g.private(0);
                g.parallel_for_work_item(|it| id.set(&it, it.global_id()));
                sums.set(g.group_id(), g.reduce(&id, |a, b| a + b));
            })
        })?;
        assert_holds(&sums, [(0..size).sum::<usize>(), (size..2 * size).sum()])
    });
}

#[test]
fn a_range_that_differs_between_groups_and_rounds() {
    check(
        &[0, 17, 40],
        |g, out, p| {
            for round in 0..4 {
                g.parallel_for_work_item_in(round * p as usize + g.group_id(), |it| {
                    out.update(it.global_id(), |sum| *sum += it.local_id() as u32 + 1);
                });
            }
        },
        |p, group, i| {
            (0..4).flat_map(|r| (i..r * p + group).step_by(N as usize)).map(|l| l + 1).sum()
        },
    );
}

#[test]
fn a_range_that_an_item_computed() {
    check(
        &[0, 7, 95],
        |g, out, p| {
            let (range, marks) = (g.local::<u32, 1>(), g.local::<u32, 100>());
            g.parallel_for_work_item_in(100, |it| {
                marks.set(it.local_id(), 0);
                if it.local_id() == 77 {
                    range.set(0, p + it.group_id() as u32);
                }
            });
            g.parallel_for_work_item_in(range.get(0) as usize, |it| {
                marks.set(it.local_id(), 1);
                range.atomic(0).store(0, Ordering::Relaxed);
            });
            add(g, out, |_| (0..100).map(|i| marks.get(i)).sum());
        },
        |p, group, _| p + group,
    );
}

#[test]
fn a_range_with_an_empty_axis_ends_however_long_the_others_are() {
    on_each_device(|queue| {
        let (runs, long) = (Buffer::<u32>::zeroed(1), usize::MAX);
        for range in [[long, long, 0], [long, 0, long], [0, long, long], [1, 2, 3]] {
            queue.submit(|h| {
                let runs = h.write(&runs);
                h.parallel_for_work_group([1; 3], [2, 1, 4], move |g| {
                    g.parallel_for_work_item_in(range, |_| {
                        runs.atomic(0).fetch_add(1, Ordering::Relaxed);
                    });
                })
            })?;
        }
        assert_holds(&runs, [6])
    });
}
