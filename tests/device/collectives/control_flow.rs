//! Collectives under control flow that is uniform, though the compiler cannot prove it.

use sycl_tests::prelude::*;

use super::{lanes_around, launch_rows, with_several_lanes, with_sub_groups};

const ITEMS: usize = 70;

#[test]
fn sub_groups_go_their_own_ways_between_barriers() {
    with_sub_groups(|queue| {
        let rounds = 2;
        let found = launch_rows(queue, ITEMS, move |it| {
            let (sub_group, mut value) = (it.sub_group(), it.local_id());
            for _ in 0..rounds {
                // A different number of iterations in each sub-group, and none in some.
                for _ in 0..it.local_id() / sub_group.max_size() % 3 {
                    value = sub_group.shuffle(value, (sub_group.lane() + 1) % sub_group.size());
                }
                it.barrier();
            }
            if sub_group.group_id() == 1 {
                return [sub_group.max_size(), value];
            }
            [sub_group.max_size(), value + sub_group.reduce(1000, usize::wrapping_add)]
        })?;
        let width = found[0][0];
        let expected = (0..2 * ITEMS).map(|id| id % ITEMS).map(|at| {
            let lanes = lanes_around(at, width, ITEMS);
            let moved = (at - lanes.start + rounds * (at / width % 3)) % lanes.len();
            [width, lanes.start + moved + if at / width == 1 { 0 } else { 1000 * lanes.len() }]
        });
        assert_same(&found, expected);
        Ok(())
    });
}

#[test]
fn a_loop_runs_until_the_group_agrees_to_stop() {
    fn collatz(n: u32) -> u32 {
        if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 }
    }
    with_sub_groups(|queue| {
        let found = launch_rows(queue, ITEMS, |it| {
            let (mut n, mut highest, mut iterations) = (it.global_id() as u32 + 1, 0, 0);
            while it.group().any(n != 1) {
                if n != 1 {
                    n = collatz(n);
                }
                highest = it.group().reduce(n, u32::max).max(highest);
                iterations += 1;
            }
            [iterations, highest]
        })?;
        let of_group = |first: usize| {
            let path =
                |n| std::iter::successors(Some(n), |&n| (n != 1).then(|| collatz(n))).skip(1);
            let paths = (first as u32 + 1..).take(ITEMS).map(path);
            let iterations = paths.clone().map(|path| path.count() as u32).max();
            [[iterations, paths.flatten().max()].map(Option::unwrap); ITEMS]
        };
        assert_same(&found, [of_group(0), of_group(ITEMS)].concat());
        Ok(())
    });
}

/// rustc copies what lies between two tests of one condition.
#[test]
fn the_same_condition_on_both_sides_of_a_collective() {
    with_sub_groups(|queue| {
        let n = ITEMS + 3;
        let found = launch_rows(queue, ITEMS, move |it| {
            let active = it.global_id() < n;
            let mut value = 0u32;
            if active {
                value = 1;
            }
            let rank = it.group().exclusive_scan(value, 0, u32::wrapping_add);
            if active { rank } else { 999 }
        })?;
        assert_same(
            &found,
            (0..2 * ITEMS).map(|id| if id < n { (id % ITEMS) as u32 } else { 999 }),
        );
        Ok(())
    });
}

#[test]
fn an_endless_loop_that_no_item_enters() {
    let never = std::hint::black_box(usize::MAX);
    with_sub_groups(|queue| {
        let found = launch_rows(queue, ITEMS, move |it| {
            let votes = it.sub_group().ballot(it.local_id() % 2 == 0).count();
            while it.global_id() == never {
                std::hint::spin_loop();
            }
            [it.sub_group().max_size(), votes]
        })?;
        let width = found[0][0];
        let even = |at| lanes_around(at, width, ITEMS).filter(|lane| lane % 2 == 0).count();
        assert_same(&found, (0..2 * ITEMS).map(|id| [width, even(id % ITEMS)]));
        Ok(())
    });
}

#[test]
fn a_variable_with_elements_that_are_written_and_never_read() {
    with_several_lanes(|queue| {
        let chosen = Specialised::new(3usize);
        let found = launch_rows(queue, ITEMS, move |it| {
            let (sub_group, id) = (it.sub_group(), it.local_id() as u32);
            let pairs = [[0, id ^ 5], [0, id]];
            let mut value = pairs[chosen.get() % 2][1];
            if chosen.get() == 0 {
                value += pairs[id as usize % 2][id as usize / 2 % 2];
            }
            // So many calls follow that a driver stops looking for loads, and keeps the dead stores.
            macro_rules! four_times {
                ($($step:tt)*) => { $($step)*; $($step)*; $($step)*; $($step)*; };
            }
            let mut swap = || value = sub_group.shuffle(value, sub_group.lane() ^ 1) + 1;
            four_times!(four_times!(swap(); swap(); swap()));
            value
        })?;
        assert_same(&found, (0..2 * ITEMS).map(|id| (id % ITEMS) as u32 + 48));
        Ok(())
    });
}

#[test]
fn a_pointer_leads_to_a_scalar_or_into_an_array() {
    fn change(id: usize, length: usize) -> u64 {
        let (mut scalar, mut array) = (id as u8, [1, 2, 3, 4, 5, 6, 7].map(|k| k ^ id as u8));
        let chosen = if id.is_multiple_of(3) { &mut scalar } else { &mut array[id % length] };
        *chosen = 100;
        array.into_iter().fold(scalar.into(), |all, byte| all * 257 + u64::from(byte))
    }
    let length = std::hint::black_box(7);
    with_several_lanes(|queue| {
        let found = launch_rows(queue, ITEMS, move |it| {
            it.sub_group().shuffle(change(it.local_id(), length), it.sub_group().lane() ^ 1)
        })?;
        assert_same(&found, (0..2 * ITEMS).map(|id| change((id % ITEMS) ^ 1, length)));
        Ok(())
    });
}

/// The formatter follows pointers that it chooses among several variables.
#[test]
fn each_lane_formats_its_own_values_between_barriers() {
    struct Sum(u64);
    impl std::fmt::Write for Sum {
        fn write_str(&mut self, part: &str) -> std::fmt::Result {
            self.0 += part.bytes().map(u64::from).sum::<u64>();
            Ok(())
        }
    }
    fn digest(id: usize) -> u64 {
        let mut sum = Sum(0);
        let text = format_args!("{:?}", (id as u8, [id as u16; 2]));
        std::fmt::write(&mut sum, text).map_or(0, |()| sum.0)
    }
    with_sub_groups(|queue| {
        let found = launch_rows(queue, ITEMS, |it| {
            it.barrier();
            let own = digest(it.local_id());
            it.barrier();
            it.sub_group().shuffle(own, it.sub_group().lane() ^ 1)
        })?;
        assert_same(&found, (0..2 * ITEMS).map(|id| digest((id % ITEMS) ^ 1)));
        Ok(())
    });
}
