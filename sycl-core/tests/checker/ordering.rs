//! Kernels that synchronise through atomics and fences, and kernels that nearly do.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use sycl::prelude::*;

use crate::{GLOBAL_RACE, LOCAL_RACE, assert_reports, checked, in_children};

/// Each item leaves a value and `arrives`. The last item of all calls `then` and adds them up.
fn last_item_sums(
    queue: &Queue,
    groups: usize,
    arrive: fn(sycl::Atomic<'_, u32>) -> u32,
    then: fn(),
) -> sycl::Result<Event> {
    let (values, arrived) = (Buffer::<u32>::zeroed(40 * groups), Buffer::<u32>::zeroed(1));
    queue.submit(|h| {
        let (values, arrived) = (h.write(&values), h.write(&arrived));
        h.parallel_for(NdRange::new(values.len(), 40), move |it| {
            values.set(it.global_id(), 1); // leave
            if arrive(arrived.atomic(0)) as usize == values.len() - 1 {
                then();
                let sum: u32 = (0..values.len()).map(|i| values.get(i)).sum(); // sum
                assert_eq!(sum as usize, values.len());
            }
        })
    })
}

#[test]
fn orderings_and_scopes_count_only_when_strict() {
    use MemoryScope::{Device, WorkGroup};
    type Arrive = fn(sycl::Atomic<'_, u32>) -> u32;
    let relaxed: Arrive = |counter| counter.fetch_add(1, Relaxed);
    let releasing: Arrive = |counter| counter.fetch_add(1, Release);
    let widely: Arrive = |c| (sycl::fence(Release, Device), c.fetch_add(1, Relaxed)).1;
    let narrowly: Arrive = |c| (sycl::fence(Release, WorkGroup), c.fetch_add(1, Relaxed)).1;
    let unseen: Arrive = |c| (std::sync::atomic::fence(Release), c.fetch_add(1, Relaxed)).1;
    // With the most groups among which the checker can see the order.
    let cases: [(Arrive, fn(), usize); 8] = [
        (|counter| counter.fetch_add(1, SeqCst), || {}, 3),
        (releasing, || sycl::fence(Acquire, Device), 3),
        (widely, || sycl::fence(SeqCst, Device), 3),
        (narrowly, || sycl::fence(Acquire, Device), 1),
        (narrowly, || sycl::fence(Acquire, WorkGroup), 1),
        (releasing, || {}, 0),
        (relaxed, || sycl::fence(Acquire, Device), 0),
        (unseen, || std::sync::atomic::fence(Acquire), 0),
    ];
    in_children(&["1", "strict"], |level| {
        let queue = Queue::new()?;
        for (arrive, then, reach) in cases {
            for groups in [1, 3] {
                let sum = last_item_sums(&queue, groups, arrive, then);
                if level == "strict" && groups > reach {
                    let writer = "work-item 0 of work-group 0 writes at leave";
                    let reader = format!("work-item 39 of work-group {} reads at sum", groups - 1);
                    assert_reports(sum, &[GLOBAL_RACE, writer, &reader]);
                } else {
                    sum?.wait()?;
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_sum_of_atomics_needs_a_barrier_before_it_is_read() {
    checked(|queue| {
        let total = |has_barrier: bool| {
            let totals = Buffer::<u32>::zeroed(1);
            queue.submit(|h| {
                let (totals, sum) = (h.write(&totals), h.local::<u32, _>(1));
                h.parallel_for(NdRange::new(64, 64), move |it| {
                    if it.local_id() == 0 {
                        sum.set(0, 0);
                    }
                    it.barrier();
                    sum.atomic(0).fetch_add(1, Relaxed); // add
                    if has_barrier {
                        it.barrier();
                    }
                    if it.local_id() == 63 {
                        totals.set(0, sum.get(0)); // total
                    }
                })
            })
        };
        let adder = "work-item 0 of work-group 0 writes atomically at add";
        assert_reports(
            total(false),
            &[LOCAL_RACE, adder, "work-item 63 of work-group 0 reads at total"],
        );
        total(true)?.wait()
    });
}

#[test]
fn a_flag_publishes_only_what_a_barrier_put_before_it() {
    checked(|queue| {
        // Each group passes a row on to the next, and one item speaks for it.
        let relay = |barriers: [bool; 2], from: usize| {
            let (rows, ready) = (Buffer::<u32, _>::zeroed([3, 8]), Buffer::<u32>::zeroed(3));
            queue.submit(|h| {
                let (rows, ready) = (h.write(&rows), h.write(&ready));
                h.parallel_for(NdRange::new(24, 8), move |it| {
                    let (group, id) = (it.group_id(), it.local_id());
                    let barrier = |which: usize| barriers[which].then(|| it.barrier());
                    if group > 0 {
                        while id == 0 && ready.atomic((group - 1) * from).load(Acquire) == 0 {}
                        barrier(0);
                        _ = rows.get([group - 1, id]); // receive
                        _ = rows.get([0, id]);
                    }
                    rows.set([group, id], 1); // send
                    barrier(1);
                    if id == 0 {
                        ready.atomic(group).store(1, Release);
                    }
                })
            })
        };
        relay([true, true], 1)?.wait()?;
        let writer = "work-item 1 of work-group 0 writes at send";
        let reader = "work-item 1 of work-group 1 reads at receive";
        assert_reports(relay([false, true], 1), &[GLOBAL_RACE, writer, reader]);
        assert_reports(relay([true, false], 1), &[GLOBAL_RACE, writer, reader]);
        let writer = "work-item 0 of work-group 1 writes at send";
        let reader = "work-item 0 of work-group 2 reads at receive";
        assert_reports(relay([true, true], 0), &[GLOBAL_RACE, writer, reader]);
        Ok(())
    });
}

#[test]
fn one_item_takes_the_wrong_lock() {
    checked(|queue| {
        let count = |stray: usize| {
            let [locks, counts] = [(); 2].map(|()| Buffer::<u32>::zeroed(4));
            queue.submit(|h| {
                let (locks, counts) = (h.write(&locks), h.write(&counts));
                h.parallel_for(3000, move |i| {
                    let lock = locks.atomic(if i == stray { 3 } else { i % 3 });
                    while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
                    counts.update(i % 3, |count| *count += 1); // count
                    lock.store(0, Release);
                })
            })
        };
        count(3000)?.wait()?;
        let lines = ["work-item 2497 writes at count", "work-item 2500 reads at count"];
        assert_reports(count(2500), &[GLOBAL_RACE, lines[0], lines[1]]);
        Ok(())
    });
}

#[test]
fn plain_and_atomic_uses_of_a_counter_need_a_barrier_between() {
    checked(|queue| {
        let count = |barriers: [bool; 2]| {
            queue.submit(|h| {
                let total = h.local::<f32, _>(1);
                h.parallel_for(NdRange::new(64, 32), move |it| {
                    let barrier = |which: usize| barriers[which].then(|| it.barrier());
                    if it.local_id() == 0 {
                        total.set(0, 0.0); // clear
                    }
                    barrier(0);
                    total.atomic(0).fetch_add(0.5, Relaxed); // add
                    barrier(1);
                    if it.local_id() == 0 {
                        _ = total.get(0); // read
                    }
                })
            })
        };
        count([true, true])?.wait()?;
        let adder = "work-item 1 of work-group 0 writes atomically at add";
        let first = |what| format!("work-item 0 of work-group 0 {what}");
        assert_reports(count([false, true]), &[LOCAL_RACE, &first("writes at clear"), adder]);
        assert_reports(count([true, false]), &[LOCAL_RACE, &first("reads at read"), adder]);
        Ok(())
    });
}

#[test]
fn an_atomic_in_work_group_memory_does_not_link_two_groups() {
    checked(|queue| {
        let cell = Buffer::<u32>::zeroed(1);
        let both = queue.submit(|h| {
            let (cell, flag) = (h.write(&cell), h.local::<u32, _>(1));
            h.parallel_for_work_group(2, 1, move |_| {
                flag.set(0, 0);
                flag.atomic(0).fetch_add(1, SeqCst);
                cell.set(0, 1); // set
                flag.atomic(0).fetch_add(1, SeqCst);
            })
        });
        assert_reports(both, &[GLOBAL_RACE, "group scope of work-group 0 writes at set"]);
        Ok(())
    });
}
