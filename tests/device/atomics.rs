//! Atomic operations on buffers and work-group memory.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI8, AtomicI32, AtomicI64, AtomicU16, AtomicU32, AtomicU64, fence};

use sycl_tests::prelude::*;

const SIZE: usize = 96;

fn flatten<T: std::ops::Not<Output = T>>(result: Result<T, T>) -> T {
    result.unwrap_or_else(|old| !old)
}

/// Runs every method once on `$cell`, and gives what each returned.
macro_rules! sequence {
    ($cell:expr, $a:expr, $b:expr) => {{
        let (cell, a, b) = ($cell, $a, $b);
        cell.store(a, Relaxed);
        [
            cell.fetch_add(b, Relaxed),
            cell.fetch_max(a, AcqRel),
            cell.fetch_xor(b, Acquire),
            cell.fetch_min(a, Release),
            cell.fetch_sub(b, SeqCst),
            cell.fetch_or(a, Relaxed),
            cell.fetch_and(b, Relaxed),
            cell.fetch_nand(a, Relaxed),
            cell.swap(b, Relaxed),
            flatten(cell.compare_exchange(a, 5, SeqCst, Relaxed)),
            flatten(cell.compare_exchange(b, a, AcqRel, Acquire)),
            #[allow(deprecated, reason = "ours calls `try_update`, so this tests both")]
            flatten(cell.fetch_update(Relaxed, Relaxed, |x| (x > b).then_some(x / 3))),
            cell.load(SeqCst),
        ]
    }};
}

macro_rules! integer_atomics {
    ($($name:ident: $ty:ty, $core:ty, $aspects:expr;)*) => {$(
        #[test]
        fn $name() {
            let edges = [0, 1, 77, <$ty>::MAX, <$ty>::MIN, <$ty>::MAX / 2 + 1, !5, !0 << (<$ty>::BITS * 5 / 8)];
            let pairs: Vec<_> = edges.iter().flat_map(|&a| edges.map(|b| (a, b))).collect();
            on_devices_with($aspects, |queue| {
                let (input, cells) = (Buffer::from_slice(&pairs), Buffer::<$ty>::zeroed(64));
                let returned = Buffer::<[[$ty; 13]; 2]>::zeroed(64);
                let totals = Buffer::<$ty>::zeroed(2);
                queue.submit(|h| {
                    let (input, cells) = (h.read(&input), h.write(&cells));
                    let (returned, totals) = (h.write(&returned), h.write(&totals));
                    let local = h.local::<$ty, _>(33);
                    h.parallel_for(NdRange::new(64, 32), move |it| {
                        let (id, (a, b)) = (it.global_id(), input[it.global_id()]);
                        let global = sequence!(cells.atomic(id), a, b);
                        returned.set(id, [global, sequence!(local.atomic(it.local_id()), a, b)]);

                        local.atomic(32).store(0, Relaxed);
                        it.barrier();
                        local.atomic(32).fetch_add(b, Relaxed);
                        totals.atomic(0).fetch_add(b, Relaxed);
                        it.barrier();
                        if it.local_id() == 0 {
                            totals.atomic(1).fetch_add(local.get(32), Relaxed);
                        }
                    })
                })?;
                let expected = pairs.iter().map(|&(a, b)| sequence!(<$core>::new(0), a, b));
                assert_holds(&returned, expected.clone().map(|row| [row; 2]))?;
                assert_holds(&cells, expected.map(|row| row[12]))?;
                assert_holds(&totals, [pairs.iter().fold(0, |sum, p| p.1.wrapping_add(sum)); 2])
            });
        }
    )*};
}

integer_atomics! {
    every_method_on_i8: i8, AtomicI8, &[];
    every_method_on_u16: u16, AtomicU16, &[];
    every_method_on_u32: u32, AtomicU32, &[];
    every_method_on_i32: i32, AtomicI32, &[];
    every_method_on_u64: u64, AtomicU64, &[Aspect::Atomic64, Aspect::LocalAtomic64];
    every_method_on_i64: i64, AtomicI64, &[Aspect::Atomic64, Aspect::LocalAtomic64];
}

macro_rules! float_atomics {
    ($($name:ident: $ty:ty, $aspects:expr;)*) => {$(
        #[test]
        fn $name() {
            on_devices_with($aspects, |queue| {
                let cells = Buffer::<$ty>::from_slice(&[0.0, 0.0, -1e9, 1e9, 0.0, 0.0]);
                queue.submit(|h| {
                    let (cells, local) = (h.write(&cells), h.local::<$ty, _>(1));
                    h.parallel_for(NdRange::new(10 * SIZE, SIZE), move |it| {
                        // Halves of small integers, whose sums are exact in any order.
                        let x = it.global_id() as $ty * 0.5 - 100.0;
                        cells.atomic(0).fetch_add(x, Relaxed);
                        cells.atomic(1).fetch_sub(x, Relaxed);
                        cells.atomic(2).fetch_max(x, Relaxed);
                        cells.atomic(3).fetch_min(x, Relaxed);
                        local.atomic(0).store(0.0, Relaxed);
                        it.barrier();
                        local.atomic(0).fetch_add(x, Relaxed);
                        it.barrier();
                        cells.atomic(4).fetch_add(local.atomic(0).swap(0.0, Relaxed), Relaxed);
                        if it.global_id() == 7 {
                            cells.atomic(5).store(cells.atomic(5).load(Relaxed) + x, Relaxed);
                        }
                    })
                })?;
                assert_holds(&cells, [134_160.0, -134_160.0, 379.5, -100.0, 134_160.0, -96.5])
            });
        }
    )*};
}

float_atomics! {
    contended_f32: f32, &[];
    contended_f64: f64, &[Aspect::Fp64, Aspect::Atomic64, Aspect::LocalAtomic64];
}

#[test]
fn contended_counters_hand_out_each_ticket_once() {
    on_each_device(|queue| {
        let n = 5003;
        let (counters, tickets) = (Buffer::<u32>::zeroed(2), Buffer::<u32, _>::zeroed([2, n]));
        queue.submit(|h| {
            let (counters, tickets) = (h.write(&counters), h.write(&tickets));
            h.parallel_for(n, move |i| {
                tickets.set([0, i], counters.atomic(0).fetch_add(1, Relaxed));
                let counter = counters.atomic(1);
                let mut seen = counter.load(Relaxed);
                while let Err(now) = counter.compare_exchange_weak(seen, seen + 1, Relaxed, Relaxed)
                {
                    seen = now;
                }
                tickets.set([1, i], seen);
            })
        })?;
        for row in tickets.to_vec()?.chunks_mut(n) {
            row.sort_unstable();
            assert_same(row, 0..n as u32);
        }
        assert_holds(&counters, [n as u32; 2])
    });
}

/// The last item to arrive sums what all the others published.
fn publish(queue: &Queue, n: usize) -> sycl::Result<Buffer<u32>> {
    let (data, state) = (Buffer::<u32>::zeroed(n), Buffer::<u32>::zeroed(2));
    queue.submit(|h| {
        let (data, state) = (h.write(&data), h.write(&state));
        h.parallel_for(n, move |i| {
            data.set(i, i as u32);
            if state.atomic(0).fetch_add(1, Release) as usize == n - 1 {
                fence(SeqCst);
                state.set(1, (0..n).map(|i| data.get(i)).sum());
            }
        })
    })?;
    Ok(state)
}

#[test]
fn data_published_by_release_is_seen_after_a_fence() {
    on_each_device(|queue| assert_holds(&publish(queue, 20_000)?, [20_000, 199_990_000]));
}

#[test]
fn atomic_additions_of_zeros_and_tiny_numbers_are_exact() {
    let tiny = 1e-35f32;
    let pairs = [
        (-0.0, 0.0),
        (-0.0, -0.0),
        (0.0, -0.0),
        (3.0, 0.0),
        (3.0, tiny),
        (tiny, tiny),
        (tiny, -tiny),
    ];
    on_each_device(|queue| {
        let (cells, addends) =
            (Buffer::from_slice(&pairs.map(|it| it.0)), Buffer::from_slice(&pairs.map(|it| it.1)));
        let old = queue.collect(|h| {
            let (cells, addends) = (h.write(&cells), h.read(&addends));
            h.parallel_map(cells.len(), move |i| {
                cells.atomic(i).fetch_add(addends[i], Ordering::Relaxed).to_bits()
            })
        })?;
        assert_holds(&old, pairs.map(|(cell, _)| cell.to_bits()))?;
        let sums: Vec<_> = cells.to_vec()?.into_iter().map(f32::to_bits).collect();
        assert_same(&sums, pairs.map(|(cell, addend)| (cell + addend).to_bits()));
        Ok(())
    });
}
