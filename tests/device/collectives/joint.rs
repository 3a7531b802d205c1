//! Joint algorithms over a range of indices, and shifts in a sub-group.

use std::ops::Range;

use sycl_tests::prelude::*;

use super::{lanes_around, launch_rows, with_sub_groups};

/// The map `x -> a * x + b`. Composing such maps does not commute.
type Affine = [u32; 2];

const IDENTITY: Affine = [1, 0];

fn compose([a, b]: Affine, [c, d]: Affine) -> Affine {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

fn map(i: usize) -> Affine {
    [2 * i as u32 + 3, (i * i) as u32]
}

/// Runs every algorithm in one work-group, or in its last sub-group, and compares each item's results.
macro_rules! every_algorithm {
    ($($name:ident: |$it:ident| $group:expr, $takes_part:expr;)*) => {$(
        #[test]
        fn $name() {
            with_sub_groups(|queue| {
                let reversed = Range { start: 9, end: 2 };
                for (size, range) in
                    [([1, 1], 2..7), ([8, 8], 5..5), ([8, 8], reversed), ([8, 8], 0..64), ([7, 11], 3..40), ([7, 11], 10..500)]
                {
                    let (Range { start, end }, needle) = (range.clone(), range.end - 1);
                    let maps = Buffer::from_vec((0..500).map(map).collect());
                    let (inclusive, results) = (Buffer::<Affine>::zeroed(500), Buffer::<[u32; 10], _>::zeroed(size));
                    queue.submit(|h| {
                        let (maps, inclusive, results) = (h.write(&maps), h.write(&inclusive), h.write(&results));
                        h.parallel_for(NdRange::new(size, size), move |$it| {
                            if !$takes_part {
                                return;
                            }
                            let (group, read) = ($group, |i| maps.get(i));
                            let [a, b] = group.joint_inclusive_scan(start..end, IDENTITY, read, compose, |i, sum| inclusive.set(i, sum));
                            let seen = inclusive.get(needle)[1];
                            let sum = group.joint_reduce(start..end, 0, |i| read(i)[1], u32::wrapping_add);
                            let any = group.joint_any(start..end, |i| read(i) == map(needle));
                            let none = group.joint_none(start..end, |i| read(i) == map(end));
                            let all = group.joint_all(start..end, |i| read(i) != map(needle));
                            group.barrier();
                            let [c, d] = group.joint_exclusive_scan(start..end, IDENTITY, read, compose, |i, sum| maps.set(i, sum));
                            let [any, none, all] = [any, none, all].map(u32::from);
                            results.set($it.local_id(), [1, a, b, c, d, seen, sum, any, none, all]);
                        })
                    })?;

                    let up_to = |end| (start..end).map(map).fold(IDENTITY, compose);
                    assert_holds(&inclusive, (0..500).map(|i| if range.contains(&i) { up_to(i + 1) } else { [0; 2] }))?;
                    assert_holds(&maps, (0..500).map(|i| if range.contains(&i) { up_to(i) } else { map(i) }))?;
                    let ([a, b], any) = (up_to(end), u32::from(!range.is_empty()));
                    let sum = range.map(|i| map(i)[1]).sum();
                    let mut results = results.to_vec()?;
                    results.retain(|result| result[0] == 1);
                    results.dedup();
                    assert_same(&results, [[1, a, b, a, b, b, sum, any, 1, 1 - any]]);
                }
                Ok(())
            });
        }
    )*};
}

every_algorithm! {
    every_algorithm_of_a_work_group: |it| it.group(), true;
    every_algorithm_of_a_sub_group: |it| it.sub_group(), it.sub_group().group_id() + 1 == it.sub_group().group_range();
}

#[test]
fn items_that_give_different_ranges_fail() {
    with_sub_groups(|queue| {
        let result = launch_rows(queue, 40, |it| {
            let end = 100 + it.local_id() / 39;
            it.group().joint_reduce(0..end, 0, |i| i, |a, b| a + b) // fails: ranges
        });
        error_of(result, ErrorKind::KernelPanic, &[marked!("ranges"), "0..100 and 0..101"]);
        Ok(())
    });
}

#[test]
fn a_shift_gives_a_lane_its_own_value_where_there_is_no_other() {
    with_sub_groups(|queue| {
        for (items, delta) in
            [(64, 0), (64, 1), (77, 3), (77, 31), (5, 4), (64, 200), (64, 1 << 32)]
        {
            let found = launch_rows(queue, items, move |it| {
                let (lanes, id) = (it.sub_group(), it.local_id());
                let shifted = |delta| [lanes.shift_left(id, delta), lanes.shift_right(id, delta)];
                [shifted(delta), shifted(id % 3), [lanes.max_size(); 2]]
            })?;
            let width = found[0][2][0];
            let expected = (0..items).map(|id| {
                let lanes = lanes_around(id, width, items);
                let or_own = |other| if lanes.contains(&other) { other } else { id };
                let shifted = |delta| [or_own(id + delta), or_own(id.wrapping_sub(delta))];
                [shifted(delta), shifted(id % 3), [width; 2]]
            });
            assert_same(&found, expected.clone().chain(expected));
        }
        Ok(())
    });
}
