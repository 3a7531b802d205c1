//! Side effects in group scope, which happen once for each group, and `core`'s atomics there.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

use sycl_tests::prelude::*;

use super::{GROUPS, ITEMS, N, SIZE, add, check};

#[test]
fn updates_before_between_and_after_item_loops() {
    check(
        &[0, 3],
        |g, out, p| {
            let first = g.group_id() * SIZE;
            out.update(first, |x| *x += 1);
            for _ in 0..p {
                add(g, out, |_| 1);
                out.set(first, out.get(first) * 2);
                out.atomic(first + 1).fetch_add(10, Relaxed);
            }
            out.update(first + 2, |x| *x += 100);
        },
        |p, _, i| match i {
            0 => (0..p).fold(1, |x, _| (x + 1) * 2),
            1 => 11 * p,
            2 => p + 100,
            _ => p,
        },
    );
}

#[test]
fn a_kernel_with_no_item_loop() {
    check(
        &[4],
        |g, out, p| {
            (0..p as usize).for_each(|i| out.update(g.group_id() * SIZE + i % 3, |x| *x += 1))
        },
        |_, _, i| [2, 1, 1].get(i as usize).copied().unwrap_or(0),
    );
}

#[test]
fn groups_draw_work_from_a_shared_counter() {
    const TASKS: usize = 50;
    on_each_device(|queue| {
        let (next, done) = (Buffer::<u32>::zeroed(1), Buffer::<u32, _>::zeroed([TASKS, SIZE]));
        queue.submit(|h| {
            let (next, done) = (h.write(&next), h.write(&done));
            h.parallel_for_work_group(GROUPS, SIZE, move |g| {
                loop {
                    let task = next.atomic(0).fetch_add(1, Relaxed) as usize;
                    if task >= TASKS {
                        return;
                    }
                    g.parallel_for_work_item(|it| done.update([task, it.local_id()], |x| *x += 1));
                }
            })
        })?;
        assert_holds(&done, [1; TASKS * SIZE])?;
        assert_holds(&next, [(TASKS + GROUPS) as u32])
    });
}

#[test]
fn destructors_and_cells_in_group_scope() {
    struct Guard<'a, 'h>(&'a Cell<u32>, Write<'h, u32>, usize);
    impl Drop for Guard<'_, '_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() + 1);
            self.1.update(self.2, |x| *x += 1000);
        }
    }
    check(
        &[3],
        |g, out, p| {
            let dropped = Cell::new(0);
            for round in 0..p {
                let _guard = Guard(&dropped, out, g.group_id() * SIZE);
                if round == 1 {
                    continue;
                }
                let so_far = dropped.get();
                add(g, out, |_| so_far + 10);
            }
        },
        |_, _, i| 22 + if i == 0 { 3000 } else { 0 },
    );
}

#[test]
fn an_atomic_shared_by_group_scope_and_its_items() {
    check(
        &[0, 1, 3],
        |g, out, p| {
            let mut counter = AtomicU32::new(g.group_id() as u32);
            for _ in 0..p {
                let before = counter.fetch_add(1000, Relaxed);
                g.parallel_for_work_item(|_| _ = counter.fetch_add(1, Relaxed));
                let after = counter.load(Relaxed);
                counter.store(after * 2, SeqCst);
                add(g, out, |_| after - before);
            }
            *counter.get_mut() += 5;
            add(g, out, |_| counter.load(Relaxed));
            let last = counter.into_inner();
            add(g, out, |_| last);
        },
        |p, group, _| p * (1000 + N) + 2 * ((0..p).fold(group, |x, _| 2 * (x + 1000 + N)) + 5),
    );
}

#[test]
fn an_atomic_with_only_plain_loads_and_stores() {
    check(
        &[0, 39, 40],
        |g, out, p| {
            let (found, value) = (AtomicBool::new(false), AtomicU32::new(7));
            g.parallel_for_work_item(|it| {
                if it.local_id() as u32 == p {
                    found.store(true, Relaxed);
                    value.store(it.global_id() as u32, Relaxed);
                }
            });
            if found.load(Relaxed) {
                value.store(value.load(Relaxed) + 1000, Relaxed);
            }
            add(g, out, |_| value.load(Relaxed));
        },
        |p, group, _| if p < N { group * N + p + 1000 } else { 7 },
    );
}

#[test]
fn an_atomic_made_in_a_loop_and_arrays_of_small_ones() {
    check(
        &[1, 3],
        |g, out, p| {
            for round in 0..p {
                let bins = [const { AtomicU8::new(0) }; 5];
                g.parallel_for_work_item(|it| _ = bins[it.local_id() % 5].fetch_add(1, Relaxed));
                bins[round as usize].fetch_add(250, Relaxed);
                add(g, out, |i| bins[i as usize % 5].load(Relaxed).into());
            }
        },
        |p, _, i| 8 * p - if i % 5 < p { 6 } else { 0 },
    );
}

#[test]
fn compaction_with_64_bit_atomics() {
    on_devices_with(&[Aspect::LocalAtomic64], |queue| {
        let (output, modulus) = (Buffer::<u64>::zeroed(ITEMS), 3);
        queue.submit(|h| {
            let output = h.write(&output);
            h.parallel_for_work_group(GROUPS, SIZE, move |g| {
                let (kept, len) = (g.local::<u32, SIZE>(), AtomicUsize::new(0));
                g.parallel_for_work_item(|it| {
                    if it.global_id() % modulus == 0 {
                        kept.set(len.fetch_add(1, Relaxed), it.local_id() as u32);
                    }
                });
                let mask = AtomicU64::new(0);
                g.parallel_for_work_item_in(len.into_inner(), |it| {
                    mask.fetch_or(1 << kept.get(it.local_id()), Relaxed);
                });
                g.parallel_for_work_item(|it| output.set(it.global_id(), mask.load(Relaxed)));
            })
        })?;
        let mask = |first| (0..SIZE).filter(|i| (first + i) % modulus == 0).map(|i| 1 << i).sum();
        assert_holds(&output, (0..ITEMS).map(|id| mask(id / SIZE * SIZE)))
    });
}
