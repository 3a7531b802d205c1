//! Work-items that wait for each other. A fault here is a hang.

use sycl::prelude::Ordering::{Acquire, Relaxed, Release};
use sycl::{Atomic, MemoryScope, fence};
use sycl_tests::prelude::*;

type Word<'a> = Atomic<'a, u32>;

/// Several work-groups, the last with a sub-group that is not full.
const ITEMS: usize = 600;

fn locked(lock: Word<'_>, work: impl FnOnce()) {
    while lock.swap(1, Acquire) != 0 {}
    work();
    lock.store(0, Release);
}

fn released_in_the_loop(lock: Word<'_>, is_hidden: bool, work: impl Fn()) {
    let mut done = false;
    while !(if is_hidden { std::hint::black_box(done) } else { done }) {
        if lock.swap(1, Acquire) == 0 {
            work();
            lock.store(0, Release);
            done = true;
        }
    }
}

/// Loses counts unless it is under a lock.
fn count(counts: Write<'_, u32>, index: usize) {
    counts.set(index, counts.get(index).wrapping_add(1));
}

#[test]
fn each_kind_of_lock_excludes_and_ends() {
    const KINDS: usize = 8;
    on_each_device(|queue| {
        let (words, counts) = (Buffer::<u32>::zeroed(KINDS + 1), Buffer::<u32>::zeroed(KINDS));
        queue.submit(|h| {
            let (words, counts) = (h.write(&words), h.write(&counts));
            h.parallel_for(ITEMS, move |_| {
                locked(words.atomic(0), || count(counts, 0));
                released_in_the_loop(words.atomic(1), false, || count(counts, 1));
                released_in_the_loop(words.atomic(2), true, || count(counts, 2));

                let lock = words.atomic(3);
                while lock.compare_exchange_weak(0, 1, Acquire, Relaxed).is_err() {}
                count(counts, 3);
                lock.swap(0, Release);

                let lock = words.atomic(4);
                while lock.fetch_or(1, Relaxed) != 0 {
                    while lock.load(Relaxed) != 0 {}
                }
                fence(Acquire, MemoryScope::Device);
                count(counts, 4);
                lock.fetch_and(0, Release);

                let lock = words.atomic(5);
                while lock.try_update(Acquire, Relaxed, |x| (x % 2 == 0).then_some(x | 1)).is_err()
                {
                }
                count(counts, 5);
                lock.fetch_add(1, Release);

                let lock = words.atomic(6);
                while lock.compare_exchange(lock.load(Relaxed) & !1, 1, Acquire, Relaxed).is_err() {
                }
                count(counts, 6);
                lock.store(0, Release);

                let ticket = words.atomic(KINDS).fetch_add(1, Relaxed);
                while words.atomic(7).load(Acquire) != ticket {}
                count(counts, 7);
                words.atomic(7).store(ticket + 1, Release);
            })
        })?;
        assert_holds(&counts, [ITEMS as u32; KINDS])
    });
}

/// With nothing else in the kernel, a driver sees the most.
#[test]
fn a_lone_lock_ends_for_any_number_of_items() {
    on_each_device(|queue| {
        for items in [1, 2, 33, 5000] {
            let cells = Buffer::<u32>::zeroed(2);
            queue.submit(|h| {
                let cells = h.write(&cells);
                h.parallel_for(items, move |_| locked(cells.atomic(0), || count(cells, 1)))
            })?;
            assert_holds(&cells, [0, items as u32])?;
        }
        Ok(())
    });
}

/// These have the forms of a search and of a work queue, but for their releases.
#[test]
fn a_lock_may_be_any_of_several_or_a_counter() {
    on_each_device(|queue| {
        let [slots, counters, counts] = [(); 3].map(|()| Buffer::<u32>::zeroed(4));
        queue.submit(|h| {
            let (slots, counts) = (h.write(&slots), h.write(&counts));
            h.parallel_for(ITEMS, move |i| {
                let mut slot = i % 4;
                while slots.atomic(slot).swap(1, Relaxed) != 0 {
                    slot = (slot + 1) % 4;
                }
                counts.atomic(0).fetch_add(1, Relaxed);
                slots.atomic(slot).store(0, Relaxed);
            })
        })?;
        queue.submit(|h| {
            let (counters, counts) = (h.write(&counters), h.write(&counts));
            h.parallel_for(ITEMS, move |i| {
                if i % 3 != 0 {
                    while counters.atomic(i % 2).fetch_add(1, Acquire) != 0 {}
                }
                counts.atomic(1).fetch_add(1, Relaxed);
                if i % 3 != 0 {
                    count(counts, 2 + i % 2);
                    counters.atomic(std::hint::black_box(i) % 2).store(0, Release);
                }
            })
        })?;
        assert_holds(&counts, [600, 600, 200, 200])
    });
}

#[test]
fn a_lock_is_released_through_another_accessor() {
    on_each_device(|queue| {
        let (slots, entered) = (Buffer::<u32>::zeroed(4), Buffer::<u32>::zeroed(ITEMS));
        queue.submit(|h| {
            let (taken, released, entered) = (h.write(&slots), h.write(&slots), h.write(&entered));
            h.parallel_for(ITEMS, move |i| {
                let mut slot = i % 4;
                while taken.atomic(slot).swap(1, Relaxed) != 0 {
                    slot = (slot + 1) % 4;
                }
                entered.set(i, 1);
                released.atomic(slot).store(0, Relaxed);
            })
        })?;
        assert_holds(&entered, [1; ITEMS])
    });
}

/// The item that sets the flag has left the loop, and the others would count for years.
#[test]
fn a_long_count_ends_when_one_item_finds_the_answer() {
    on_each_device(|queue| {
        let found = Buffer::<u32>::zeroed(1);
        queue.submit(|h| {
            let found = h.write(&found);
            h.parallel_for(NdRange::new(32, 32), move |it| {
                for n in (it.local_id() as u64) << 56..u64::MAX {
                    if found.atomic(0).load(Relaxed) != 0 {
                        break;
                    } else if n < 1000 && n * n == 729 {
                        found.atomic(0).store(n as u32, Relaxed);
                        break;
                    }
                }
            })
        })?;
        assert_holds(&found, [27])
    });
}

#[test]
fn locks_nest_and_stand_in_loops_branches_and_calls() {
    const BUCKETS: usize = 5;
    #[inline(never)]
    fn add(locks: Write<'_, u32>, counts: Write<'_, u32>, bucket: usize) {
        locked(locks.atomic(bucket), || count(counts, bucket));
    }
    fn work(locks: Write<'_, u32>, counts: Write<'_, u32>, i: usize) {
        for step in 0..i % 4 {
            if !(i + step).is_multiple_of(3) {
                add(locks, counts, (i + step) % BUCKETS);
            }
        }
        // Only some items take the outer lock, and they take both in order.
        let (outer, inner) = (i % 2, 2 + i % 3);
        if i % 7 < 5 {
            while locks.atomic(outer).swap(1, Acquire) != 0 {}
        }
        add(locks, counts, inner);
        if i % 7 < 5 {
            count(counts, outer);
            locks.atomic(outer).store(0, Release);
        }
        let mut bucket = i % BUCKETS;
        while bucket < BUCKETS {
            if locks.atomic(bucket).swap(1, Acquire) == 0 {
                count(counts, bucket);
                locks.atomic(bucket).store(0, Release);
                bucket += 2;
            }
        }
    }
    let run = |queue: &Queue| {
        let (locks, counts) = (Buffer::<u32>::zeroed(BUCKETS), Buffer::<u32>::zeroed(BUCKETS));
        queue.submit(|h| {
            let (locks, counts) = (h.write(&locks), h.write(&counts));
            h.parallel_for(ITEMS, move |i| work(locks, counts, i))
        })?;
        counts.to_vec()
    };
    let expected = run(&sycl_tests::devices::host_queue().unwrap()).unwrap();
    on_each_device(|queue| run(queue).map(|counts| assert_same(&counts, expected.clone())));
}

#[test]
fn an_item_waits_for_an_earlier_one_of_its_group() {
    on_each_device(|queue| {
        let (flags, order) = (Buffer::<u32>::zeroed(2), Buffer::<u32>::zeroed(50));
        queue.submit(|h| {
            let (flags, order) = (h.write(&flags), h.write(&order));
            h.parallel_for(NdRange::new(50, 50), move |it| {
                let id = it.local_id() as u32;
                if id == 0 {
                    flags.atomic(0).store(1, Relaxed);
                } else {
                    while flags.atomic(0).load(Relaxed) == 0 {}
                }
                while flags.atomic(1).load(Relaxed) != id {}
                order.set(it.local_id(), flags.atomic(1).fetch_add(1, Relaxed));
            })
        })?;
        assert_holds(&order, 0..50)
    });
}

#[test]
fn locks_stand_between_barriers_and_collectives() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let (cells, rounds) = (Buffer::<u32>::zeroed(4), std::hint::black_box(3));
        queue.submit(|h| {
            let (cells, local) = (h.write(&cells), h.local::<u32, _>(2));
            h.parallel_for(NdRange::new(ITEMS, 100), move |it| {
                let one = it.sub_group().reduce(1, u32::min);
                if it.local_id() == 0 {
                    (0..2).for_each(|index| local.set(index, 0));
                }
                it.barrier();
                for round in 0..rounds {
                    locked(local.atomic(0), || local.set(1, local.get(1) + one));
                    released_in_the_loop(cells.atomic(0), false, || count(cells, 1));
                    if round == 1 {
                        it.barrier();
                    }
                }
                it.barrier();
                let items = it.group().reduce(one, u32::wrapping_add);
                if it.local_id() == 0 {
                    let both = local.get(1) + items;
                    locked(cells.atomic(2), || cells.set(3, cells.get(3) + both));
                }
            })
        })?;
        assert_holds(&cells, [0, 3 * ITEMS as u32, 0, 4 * ITEMS as u32])
    });
}

/// A vote on whether a lane has failed would usually come before the branch.
#[test]
fn a_lock_is_released_on_either_side_of_a_branch_to_a_collective() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let cells = Buffer::<u32>::zeroed(3);
        queue.submit(|h| {
            let cells = h.write(&cells);
            h.parallel_for(NdRange::new(ITEMS, 100), move |it| {
                while cells.atomic(0).compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
                cells.set(1, cells.get(1).strict_add(1));
                if it.group_id() % 2 == 0 {
                    cells.atomic(0).store(0, Release);
                    cells.atomic(2).fetch_add(it.sub_group().any(true).into(), Relaxed);
                } else {
                    cells.atomic(0).fetch_sub(1, Release);
                }
            })
        })?;
        assert_holds(&cells, [0, 600, 300])
    });
}

#[test]
fn both_scopes_of_a_hierarchical_kernel_take_locks() {
    on_each_device(|queue| {
        let cells = Buffer::<u32>::zeroed(4);
        queue.submit(|h| {
            let cells = h.write(&cells);
            h.parallel_for_work_group(6, 40, move |g| {
                g.parallel_for_work_item_in(100, |_| locked(cells.atomic(0), || count(cells, 1)));
                locked(cells.atomic(2), || count(cells, 3));
            })
        })?;
        assert_holds(&cells, [0, 600, 0, 6])
    });
}

#[test]
fn a_panic_under_a_lock_ends_those_that_wait() {
    on_each_device(|queue| {
        let cells = Buffer::<u32>::zeroed(2);
        let launch = queue.submit(|h| {
            let cells = h.write(&cells);
            h.parallel_for(10 * ITEMS, move |_| {
                locked(cells.atomic(0), || {
                    count(cells, 1);
                    assert!(cells.get(1) != 2000, "under the lock");
                })
            })
        });
        panic_of(launch, &["under the lock"]);
        Ok(())
    });
}

#[test]
fn a_panic_under_a_lock_ends_those_that_wait_before_a_collective() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let cells = Buffer::<u32>::zeroed(3);
        let launch = queue.submit(|h| {
            let cells = h.write(&cells);
            h.parallel_for(NdRange::new(10 * ITEMS, 100), move |it| {
                locked(cells.atomic(0), || {
                    count(cells, 1);
                    assert!(cells.get(1) != 2003, "under the lock at {}", cells.get(1));
                });
                cells.atomic(2).fetch_add(it.group().reduce(1, u32::wrapping_add), Relaxed);
            })
        });
        panic_of(launch, &["under the lock at 2003"]);
        Ok(())
    });
}
