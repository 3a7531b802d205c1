//! Variables that are too large for registers, or for a device.

use std::process::Command;

use sycl::BackendKind;
use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;
use sycl_tests::skip;
use sycl_time_limit::TimeLimit;

/// Counts in a table of `N` words.
fn tally<const N: usize>(seed: usize) -> u64 {
    let mut table = [seed as u64; N];
    for k in 0..20 {
        table[(k * 997 + seed) % N] += 1 << (3 * k);
    }
    table[(seed * 998) % N] ^ table[(19 * 997 + seed) % N]
}

#[test]
fn each_item_of_a_launch_in_pieces_has_its_own_large_array() {
    on_each_device(|queue| {
        // 96 KiB for each of 32 places in 45 groups is more than a small device lends at once.
        let found = Buffer::<u64, [usize; 3]>::zeroed([3, 5, 9]);
        let run = |queue: &Queue| {
            let launch = queue.submit(|h| {
                let found = h.write(&found);
                h.parallel_for(NdRange::new([3, 5, 9], [1, 1, 3]), move |it| {
                    let [z, y, x] = it.global_id();
                    let id = (z * 5 + y) * 9 + x;
                    let mut own = [id as u8; 96 << 10];
                    own[id * 700] = 255;
                    it.barrier();
                    let sum = own[id * 700 - id.min(2)..][..5].iter().map(|&byte| u64::from(byte));
                    found.update([z, y, x], |old| *old += sum.sum::<u64>());
                })
            });
            launch.map(drop)
        };
        run(queue)?;
        let recording = queue.record(run)?;
        queue.submit(|h| h.replay(&recording))?;
        assert_holds(&found, (0..135).map(|id| 2 * (255 + 4 * id)))
    });
}

#[test]
fn a_kernel_with_a_large_array_also_has_many_arguments() {
    let weights: [usize; 20] = std::array::from_fn(|k| std::hint::black_box(k + 1));
    agrees_with_host(0..70, move |i| {
        weights.iter().fold(0, |sum, w| sum * 3 + w) as u64 ^ tally::<700>(i)
    });
}

#[test]
fn references_of_every_width_lead_to_a_large_variable_or_to_a_table() {
    #[derive(Clone, Copy)]
    struct Row(u8, u16, f32, u64);
    static ROWS: [Row; 2] = [Row(1, 2, 3.0, 4 << 40), Row(5, 6, 7.0, 8)];
    agrees_with_host(0..70usize, |i| {
        let mut own = [Row(i as u8, 300, 0.5, !0); 200];
        own[i] = Row(9, i as u16, i as f32, (i as u64) << 31);
        let rows = [&own[i], &ROWS[i % 2], &own[i + 1]];
        let &Row(a, b, c, d) = rows[i % 3];
        (a, b, c.to_bits(), d)
    });
}

#[test]
fn a_stable_sort_of_byte_pairs() {
    agrees_with_host(0..40usize, |i| {
        let mut pairs: [(u8, u8); 45] = std::array::from_fn(|k| ((k * k * i % 11) as u8, k as u8));
        pairs.sort_by_key(|&(key, _)| key);
        pairs.map(|(_, place)| place)
    });
}

/// Has each of two items keep `BYTES` across a barrier.
fn keep<const BYTES: usize>(queue: &Queue) -> sycl::Result<Vec<u32>> {
    let found = Buffer::from_slice(&[3u32, 4]);
    queue.submit(|h| {
        let found = h.write(&found);
        h.parallel_for(NdRange::new(2, 2), move |it| {
            let (mut own, at) = ([1u8; BYTES], found.get(it.local_id()) as usize);
            own[at] = 7;
            it.barrier();
            found.set(it.local_id(), u32::from(own[at * at - 6] + own[BYTES - at]));
        })
    })?;
    found.to_vec()
}

#[test]
fn a_huge_variable_works_or_is_refused_with_its_size_and_the_limit() {
    if !Device::all().iter().any(|it| it.has_images() && it.backend() != BackendKind::Host) {
        return skip::announce("a huge variable: only an image gives its size");
    }
    on_each_device(|queue| {
        let fitting = match queue.device().backend() {
            BackendKind::Cuda => 0,
            BackendKind::Vulkan | BackendKind::Host => 1,
            _ if queue.device().has(Aspect::Gpu) => {
                skip::announce("a huge variable: only this GPU's driver knows the limit");
                return Ok(());
            }
            _ => 2,
        };
        let outcomes = [keep::<1_500_000>(queue), keep::<70_000_000>(queue)];
        for (index, (outcome, size)) in outcomes.into_iter().zip(["15000", "700000"]).enumerate() {
            if index < fitting {
                assert_eq!(outcome?, [8, 2]);
            } else {
                error_of(outcome, ErrorKind::InvalidLaunch, &[&format!("needs {size}"), "allows"]);
            }
        }
        Ok(())
    });
}

#[test]
fn an_overflow_of_an_item_s_stack_on_the_host_is_named() {
    let test = concat!(module_path!(), "::recurses_without_end");
    let (_, test) = test.split_once("::").expect("a path starts with the crate");
    let mut child = Command::new(std::env::current_exe().expect("the path of this binary"));
    let output = child.args(["--exact", test, "--ignored"]).output_in_time();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("a work-item on the host has overflowed its stack of 1 MiB"), "{said}");
}

#[test]
#[ignore = "ends the process"]
fn recurses_without_end() -> sycl::Result<()> {
    fn descend(depth: u64) -> u64 {
        if depth == 0 { 1 } else { descend(depth - 1).rotate_left(3) ^ depth }
    }
    let depth = Buffer::filled(1, u64::MAX);
    let launch = host_queue()?.submit(|h| {
        let depth = h.write(&depth);
        h.parallel_for(NdRange::new(1, 1), move |_| depth.set(0, descend(depth.get(0))))
    });
    launch?.wait()
}

#[test]
fn a_reduction_of_large_values() {
    const BINS: usize = 6144;
    on_each_device(|queue| {
        let total = Buffer::filled(1, [0u32; BINS]);
        let term = |i| {
            let mut bins = [0; BINS];
            bins[i % 50 * 123] = i as u32;
            bins
        };
        let add = |mut sums: [u32; BINS], more: [u32; BINS]| {
            (0..BINS).for_each(|bin| sums[bin] += more[bin]);
            sums
        };
        queue.submit(|h| h.parallel_reduce(100, &total, [0; BINS], term, add))?;
        assert_same(&total.get(0)?, (0..100).map(term).fold([0; BINS], add));
        Ok(())
    });
}
