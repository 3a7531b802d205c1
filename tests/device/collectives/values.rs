//! Each collective's result, for groups that end in a partial sub-group and for those that do not.

use std::ops::Range;

use sycl_tests::prelude::*;

use super::{lanes_around, launch, launch_rows, with_sub_groups};

/// Consecutive numbers. Joining them is associative and not commutative, and the type has padding.
#[derive(Clone, Copy)]
struct Run {
    start: u32,
    end: u16,
    broken: bool,
}

impl Run {
    const NONE: Self = Self { start: 9999, end: 9999, broken: false };

    fn of(numbers: Range<usize>) -> Self {
        let run = Self { start: numbers.start as u32, end: numbers.end as u16, broken: false };
        if numbers.is_empty() { Self::NONE } else { run }
    }

    fn join(self, next: Self) -> Self {
        let broken = self.broken | next.broken | (u32::from(self.end) != next.start);
        Self { start: self.start, end: next.end, broken }
    }

    fn bits(self) -> u32 {
        u32::from(self.broken) << 31 | self.start << 16 | u32::from(self.end)
    }
}

#[test]
fn reductions_scans_and_broadcasts_keep_the_order_of_the_items() {
    with_sub_groups(|queue| {
        for group @ [planes, rows, columns] in [[1, 1, 1], [1, 1, 70], [3, 5, 9], [2, 8, 16]] {
            let items = planes * rows * columns;
            let (from, corner) = (items * 2 / 3, [planes - 1, 0, columns - 1]);
            let shape = [[2 * planes, rows, columns], group];
            let found = launch(queue, shape, items, move |it| {
                let (group, sub_group) = (it.group(), it.sub_group());
                let mine = Run::of(it.global_linear_id()..it.global_linear_id() + 1);
                [
                    sub_group.max_size() as u32,
                    group.reduce(mine, Run::join).bits(),
                    group.inclusive_scan(mine, Run::join).bits(),
                    group.exclusive_scan(mine, Run::NONE, Run::join).bits(),
                    group.broadcast(mine, from).bits(),
                    group.broadcast(mine.start, corner),
                    sub_group.reduce(mine, Run::join).bits(),
                    sub_group.inclusive_scan(mine, Run::join).bits(),
                    sub_group.exclusive_scan(mine, Run::NONE, Run::join).bits(),
                    sub_group.broadcast(mine, sub_group.size() - 1).bits(),
                ]
            })?;
            let width = found[0][0];
            let expected = (0..2 * items).map(|id| {
                let (base, at) = (id - id % items, id % items);
                let run = |run: Range<usize>| Run::of(base + run.start..base + run.end).bits();
                let lanes = lanes_around(at, width as usize, items);
                [
                    width,
                    run(0..items),
                    run(0..at + 1),
                    run(0..at),
                    run(from..from + 1),
                    (base + (planes - 1) * rows * columns + columns - 1) as u32,
                    run(lanes.clone()),
                    run(lanes.start..at + 1),
                    run(lanes.start..at),
                    run(lanes.end - 1..lanes.end),
                ]
            });
            assert_same(&found, expected);
        }
        Ok(())
    });
}

#[test]
fn ids_shuffles_and_votes() {
    with_sub_groups(|queue| {
        for (items, odd_one) in [(70, 69), (128, 200)] {
            let found = launch_rows(queue, items, move |it| {
                let (group, sub_group, id) = (it.group(), it.sub_group(), it.global_id());
                let (lane, size) = (sub_group.lane(), sub_group.size());
                let votes = sub_group.ballot(id % 3 == 0);
                let [any, all] = [id == odd_one, id != odd_one];
                let answers =
                    [sub_group.any(any), sub_group.all(all), group.any(any), group.all(all)];
                [
                    sub_group.max_size(),
                    lane,
                    size,
                    sub_group.group_id(),
                    sub_group.group_range(),
                    sub_group.shuffle(id, (5 * lane + 1) % size),
                    sub_group.shuffle_xor(Some(id as u8), odd_one % 2).map_or(0, usize::from),
                    votes.bits() as usize,
                    votes.below(lane).count(),
                    u32::from_le_bytes(answers.map(u8::from)) as usize,
                ]
            })?;
            let width = found[0][0];
            assert!(width.is_power_of_two() && width <= 128);
            let expected = (0..2 * items).map(|id| {
                let (base, at) = (id - id % items, id % items);
                let lanes = lanes_around(at, width, items);
                let (first, lane, size) = (base + lanes.start, at - lanes.start, lanes.len());
                let voters = (0..size).filter(|lane| (first + lane) % 3 == 0);
                let [near, far] =
                    [first..first + size, base..base + items].map(|ids| ids.contains(&odd_one));
                [
                    width,
                    lane,
                    size,
                    at / width,
                    items.div_ceil(width),
                    first + (5 * lane + 1) % size,
                    first + (lane ^ (odd_one % 2)),
                    voters.clone().map(|lane| 1u128 << lane).sum::<u128>() as usize,
                    voters.filter(|&voter| voter < lane).count(),
                    u32::from_le_bytes([near, !near, far, !far].map(u8::from)) as usize,
                ]
            });
            assert_same(&found, expected);
        }
        Ok(())
    });
}

/// Wide values pass through work-group memory a few sub-groups at a time, or one.
#[test]
fn values_of_any_size() {
    const ITEMS: usize = 300;
    with_sub_groups(|queue| {
        let from = ITEMS - 2;
        let found = launch_rows(queue, ITEMS, move |it| {
            let (group, id) = (it.group(), it.local_id() as u32);
            let add = |a: [u32; 9], b: [u32; 9]| std::array::from_fn(|i| a[i] + b[i]);
            let sums = group.inclusive_scan(std::array::from_fn(|i| id * i as u32), add);
            let bytes = group.broadcast([id as u8; 131], from);
            () = group.reduce((), |(), ()| ());
            [sums[1], sums[8], bytes[from % 131].into(), bytes[130].into()]
        })?;
        let expected = (0..2 * ITEMS).map(|id| {
            let (sum, byte) = ((0..=(id % ITEMS) as u32).sum(), from as u32 % 256);
            [sum, 8 * sum, byte, byte]
        });
        assert_same(&found, expected);
        Ok(())
    });
}

#[test]
fn wide_values_in_a_group_whose_last_sub_group_is_short() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        for size in [7, 8, 33] {
            let found = Buffer::<u128>::zeroed(2 * size);
            queue.submit(|h| {
                let found = h.write(&found);
                h.parallel_for(NdRange::new(2 * size, size), move |it| {
                    found.set(it.global_id(), it.group().reduce(6u128, |first, _| first));
                })
            })?;
            assert_holds(&found, vec![6; 2 * size])?;
        }
        Ok(())
    });
}
