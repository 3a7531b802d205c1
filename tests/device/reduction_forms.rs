//! Reductions over an nd-range, several in one launch, and those that add to their totals.

use sycl_tests::prelude::*;

fn value(i: usize) -> i16 {
    (i * 7919 + 500) as i16
}

#[test]
fn several_have_their_own_totals_identities_and_operations() {
    on_each_device(|queue| {
        let sums = Buffer::from_slice(&[1000i64, 5, 7]);
        let (least, mut expected_sum) = (Buffer::filled(1, (i16::MIN, 0)), 1000);
        let launch = |len: usize, [first, second]: [usize; 2]| {
            let input = Buffer::from_vec((0..len).map(value).collect());
            queue.submit(|h| {
                let (input, sum, count) =
                    (h.read(&input), sums.slice(first..first + 1), sums.slice(second..));
                let reductions = (
                    Reduction::new(&sum, 0, |a, b| a + b).accumulate(),
                    Reduction::new(&least, (i16::MAX, u32::MAX), Ord::min),
                    Reduction::new(&count, 0, |a, b| a + b),
                );
                h.parallel_reduce_into(len, reductions, move |i| {
                    (input[i].into(), (input[i], i as u32), 1)
                })
            })
        };
        for len in [0, 1, 300, 100_003] {
            launch(len, [0, 1])?;
            expected_sum += (0..len).map(|i| i64::from(value(i))).sum::<i64>();
            assert_holds(&sums, [expected_sum, len as i64, 7])?;
            let expected = (0..len).map(|i| (value(i), i as u32)).min();
            assert_holds(&least, [expected.unwrap_or((i16::MAX, u32::MAX))])?;
        }
        error_of(launch(5, [1, 1]), ErrorKind::InvalidAccess, &["used again"]);
        error_of(launch(5, [0, 3]), ErrorKind::InvalidAccess, &["is empty"]);
        assert_holds(&sums, [expected_sum, 100_003, 7])
    });
}

#[test]
fn items_of_an_nd_range_share_memory_and_each_gives_a_term() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let launch = |total: &Buffer<u64>, global: [usize; 2], group: [usize; 2], bad: usize| {
            queue.submit(|h| {
                let tile = h.local::<u64, _>(group[0] * group[1]);
                let term = move |it: NdItem<[usize; 2]>| {
                    assert!(it.global_linear_id() != bad, "item {bad}"); // fails: term
                    tile.set(it.local_linear_id(), it.global_linear_id() as u64);
                    it.barrier();
                    tile.get(tile.len() - 1 - it.local_linear_id()).pow(2)
                };
                h.parallel_reduce(NdRange::new(global, group), total, 0, term, |a, b| a + b)
            })
        };
        let total = Buffer::filled(1, 99);
        // The last has more groups than one group combines the results of.
        for (global, group) in
            [([0, 8], [1, 8]), ([1, 1], [1, 1]), ([21, 33], [7, 11]), ([150, 120], [3, 2])]
        {
            launch(&total, global, group, usize::MAX)?;
            assert_holds(&total, [(0..global[0] * global[1]).map(|i| (i * i) as u64).sum()])?;
        }
        error_of(launch(&total, [5, 5], [2, 2], 0), ErrorKind::InvalidLaunch, &["does not divide"]);
        panic_of(launch(&total, [8, 8], [2, 8], 19), &[marked!("term"), "item 19"]);
        error_of(total.get(0), ErrorKind::KernelPanic, &["item 19"]);
        Ok(())
    });
}

#[test]
fn a_recorded_reduction_over_an_nd_range_adds_to_its_total_at_each_replay() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let total = Buffer::filled(1, 0.5f32);
        let recording = queue.record(|queue| {
            queue.submit(|h| {
                let sum = Reduction::new(&total, 0.0, |a, b| a + b).accumulate();
                h.parallel_reduce_into(NdRange::new(640, 64), sum, |it| it.local_id() as f32)
            })?;
            Ok(())
        })?;
        for _ in 0..3 {
            queue.submit(|h| h.replay(&recording))?;
        }
        assert_holds(&total, [0.5 + 3.0 * 10.0 * 2016.0])
    });
}
