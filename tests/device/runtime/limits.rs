//! Buffers and launches whose sizes do not fit 32 bits.

use sycl_tests::prelude::*;
use sycl_tests::skip;

const LARGE: usize = (1 << 32) + 1000;

/// A CPU takes minutes over so many items, and the host may not have the memory.
fn skips(what: &str, device: &Device) -> bool {
    let is_large_gpu = device.has(Aspect::Gpu) && device.global_mem_size() > 4 * LARGE;
    if !is_large_gpu {
        skip::announce(&format!("{what} on {device}: it takes a GPU with more than 16 GiB"));
    }
    !is_large_gpu
}

#[test]
fn a_buffer_above_4_gib_works_or_is_refused_with_the_limit() {
    on_devices_with(&[Aspect::Storage8], |queue| {
        let (limit, bytes) = (queue.device().max_mem_alloc_size(), Buffer::filled(LARGE, 1u8));
        let mark = || {
            queue.submit(|h| {
                let bytes = h.write(&bytes);
                h.parallel_for(LARGE, move |i| bytes.update(i, |byte| *byte += (i >> 28) as u8))
            })
        };
        if limit < LARGE {
            error_of(mark(), ErrorKind::OutOfMemory, &[&format!("at most {limit} bytes")]);
            return assert_holds(&bytes.slice(LARGE - 2..), [1, 1]);
        }
        if !skips("a buffer above 4 GiB", queue.device()) {
            bytes.copy_from_slice(LARGE - 2, &[50])?;
            mark()?;
            queue.submit(|h| h.fill(&bytes.slice(LARGE - 1..), 9))?;
            queue.submit(|h| h.copy(&bytes.slice(LARGE - 3..), &bytes.slice(1..4)))?;
            assert_holds(&bytes.slice(..5), [1, 17, 66, 9, 1])?;
            assert_holds(&bytes.slice((1 << 32) - 1..=1 << 32), [16, 17])?;
        }
        Ok(())
    });
}

/// Where buffers are limited to 4 GiB, an offset has 32 bits, and must not be taken as signed.
#[test]
fn the_ends_of_a_buffer_of_nearly_4_gib() {
    on_each_device(|queue| {
        let device = queue.device();
        if !device.has(Aspect::Gpu) || device.global_mem_size() < 6 << 30 {
            skip::announce(&format!(
                "a buffer of nearly 4 GiB on {device}: it takes a GPU with 6 GiB"
            ));
            return Ok(());
        }
        let len = device.max_mem_alloc_size().min(1 << 32) / size_of::<u32>();
        let words = Buffer::<u32>::zeroed(len);
        queue.submit(|h| {
            let words = h.write(&words);
            h.parallel_for(len, move |i| words.set(i, i as u32))
        })?;
        let ends = Buffer::from_vec(vec![1, len as u32 / 2 + 1, len as u32]);
        queue.submit(|h| {
            let (words, ends) = (h.read(&words), h.write(&ends));
            h.parallel_for(3, move |i| ends.update(i, |end| *end = words.get(*end as usize - 1)))
        })?;
        assert_holds(&ends, [0, len as u32 / 2, len as u32 - 1])
    });
}

#[test]
fn a_launch_above_2_to_the_32_runs_each_id_once() {
    on_each_device(|queue| {
        if skips("a launch above 2^32 items", queue.device()) {
            return Ok(());
        }
        // Every 2^20th id counts, and so do those at the end.
        let hits = Buffer::<u32>::zeroed(2);
        queue.submit(|h| {
            let hits = h.write(&hits);
            h.parallel_for(LARGE, move |i| {
                if i.trailing_zeros() >= 20 || i >> 32 != 0 {
                    hits.atomic(i >> 32).fetch_add(1, Ordering::Relaxed);
                }
            })
        })?;
        assert_holds(&hits, [1 << 12, (LARGE - (1 << 32)) as u32])
    });
}

/// Only one item fails, so the others would go on for centuries.
#[test]
fn the_largest_launches_end_soon_after_a_failure() {
    on_each_device(|queue| {
        let (items, parts) = (1 << 62, ["item 4 fails"]);
        let check = |id: usize| assert!(id != 4, "item {id} fails");
        panic_of(queue.submit(|h| h.parallel_for(isize::MAX as usize, check)), &parts);
        let grid = NdRange::new([1 << 31, 1 << 31], [2, 32]);
        let nd_range = queue.submit(|h| {
            h.parallel_for(grid, move |it| {
                check(it.global_linear_id());
                it.barrier();
            })
        });
        panic_of(nd_range, &parts);
        let recording = queue.record(|queue| {
            queue.submit(|h| {
                h.parallel_for_work_group(items / 64, 64, move |g| {
                    g.parallel_for_work_item(|it| check(it.global_id()));
                })
            })?;
            Ok(())
        })?;
        panic_of(queue.submit(|h| h.replay(&recording)), &parts);
        let term = move |id| {
            check(id);
            id
        };
        for terms in [1 << 40, isize::MAX as usize] {
            let total = Buffer::zeroed(1);
            let sum =
                queue.submit(|h| h.parallel_reduce(terms, &total, 0, term, usize::wrapping_add));
            panic_of(sum, &parts);
        }
        Ok(())
    });
}

#[test]
fn a_launch_in_parts_keeps_what_each_part_wrote() {
    on_each_device(|queue| {
        if queue.device().backend() == sycl::BackendKind::Host {
            return Ok(());
        }
        let count = 9 * queue.device().max_compute_units();
        let (marks, doubled) = (Buffer::<u32>::zeroed(count), Buffer::<u32>::zeroed(count));
        queue.submit(|h| {
            let marks = h.write_only(&marks);
            h.parallel_for(count << 20, move |i| {
                assert!(i.count_ones() < 40);
                if i.trailing_zeros() >= 20 {
                    marks.set(i >> 20, 1 + (i >> 20) as u32);
                }
            })
        })?;
        queue.submit(|h| {
            let (marks, doubled) = (h.read(&marks), h.write(&doubled));
            h.parallel_for(count, move |i| doubled.set(i, 2 * marks[i]))
        })?;
        assert_holds(&doubled, (1..=count as u32).map(|mark| 2 * mark))
    });
}

#[test]
fn a_reduction_in_parts_takes_each_term_once() {
    on_each_device(|queue| {
        if queue.device().backend() == sycl::BackendKind::Host {
            return Ok(());
        }
        let count = (queue.device().max_compute_units().next_power_of_two() << 26) + 1_000_003;
        let total = Buffer::filled(1, 7);
        queue.submit(|h| h.parallel_reduce(count, &total, 0, |i| i as u32, u32::wrapping_add))?;
        assert_holds(&total, [(count as u128 * (count as u128 - 1) / 2) as u32])
    });
}
