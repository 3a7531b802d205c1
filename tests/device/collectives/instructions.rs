//! What collectives, fences and atomics become in the images.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use sycl_abi::table::ImageFormat;
use sycl_tests::images::{own_images_of, spirv_instructions};
use sycl_tests::prelude::*;

use super::with_sub_groups;

/// The PTX of each variant of a kernel.
fn ptx_of(path: &str) -> impl Iterator<Item = &'static str> {
    let images = own_images_of(path).into_iter().filter(|image| image.format == ImageFormat::Ptx);
    images.map(|image| str::from_utf8(&image.code).expect("PTX is text"))
}

/// The scope of each memory barrier, in each variant of a kernel for Vulkan.
fn barrier_scopes_of(path: &str) -> impl Iterator<Item = Vec<u32>> {
    const OP_CONSTANT: u16 = 43;
    const OP_MEMORY_BARRIER: u16 = 225;
    let images = own_images_of(path).into_iter();
    images.filter(|image| image.format == ImageFormat::SpirvVulkan).map(|image| {
        let all = |op| spirv_instructions(&image.code).filter(move |&(found, _)| found == op);
        let value =
            |id| all(OP_CONSTANT).find(|(_, words)| words[1] == id).expect("a constant").1[2];
        all(OP_MEMORY_BARRIER).map(|(_, words)| value(words[0])).collect()
    })
}

const DEVICE_SCOPE: u32 = 1;
const WORK_GROUP_SCOPE: u32 = 2;

#[test]
fn a_sum_in_a_sub_group_is_shuffles_and_additions_alone() {
    with_sub_groups(|queue| {
        let (halves, sums) = (Buffer::filled(128, 0.5f32), Buffer::<[f32; 2]>::zeroed(128));
        queue.submit(|h| {
            let (halves, sums) = (h.read(&halves), h.write(&sums));
            h.parallel_for(NdRange::new(128, 128), move |it| {
                let sum = it.sub_group().reduce(halves[it.global_id()], |a, b| a + b);
                sums.set(it.global_id(), [sum, it.sub_group().size() as f32]);
            })
        })?;
        let [_, size] = sums.get(0)?;
        assert_holds(&sums, [[size / 2.0, size]; 128])
    });
    // The first variant has no bounds checks, so its lanes cannot part.
    if let Some(ptx) = ptx_of("a_sum_in_a_sub_group").next() {
        let counts = ["shfl.sync.bfly", "add.rn.f32", "vote", "match", "bar", ".local", ".shared"];
        assert_eq!(counts.map(|text| ptx.matches(text).count()), [5, 5, 0, 0, 0, 0, 0], "{ptx}");
    }
}

#[test]
fn a_fence_keeps_its_scope() {
    const KERNEL: &str = "data_is_published_within_each_scope";
    for ptx in ptx_of(KERNEL) {
        for fence in ["fence.acq_rel.cta", "fence.sc.cta", "fence.acq_rel.gpu"] {
            assert!(ptx.contains(fence), "no {fence} in {ptx}");
        }
    }
    for scopes in barrier_scopes_of(KERNEL) {
        assert_eq!(scopes, [WORK_GROUP_SCOPE, WORK_GROUP_SCOPE, DEVICE_SCOPE, DEVICE_SCOPE]);
    }
}

#[test]
fn release_and_acquire_reach_the_images() {
    on_each_device(|queue| {
        let (flags, data) = (Buffer::<u32>::zeroed(1), Buffer::from_slice(&[1.5f32, 0.0]));
        queue.submit(|h| {
            let (flags, data) = (h.write(&flags), h.write(&data));
            h.parallel_for(2, move |i| {
                if i == 0 {
                    data.atomic(0).fetch_add(2.0, Relaxed);
                    flags.atomic(0).store(1, Release);
                } else if flags.atomic(0).load(Acquire) == 1 {
                    data.set(1, data.get(0) - 3.5);
                }
            })
        })?;
        assert_holds(&data, [3.5, 0.0])
    });
    const KERNEL: &str = "release_and_acquire_reach_the_images";
    for ptx in ptx_of(KERNEL) {
        for instruction in ["st.release.gpu", "ld.acquire.gpu", ".add.f32"] {
            assert!(ptx.contains(instruction), "no {instruction} in {ptx}");
        }
    }
    barrier_scopes_of(KERNEL).for_each(|scopes| assert_eq!(scopes, [DEVICE_SCOPE; 2]));
}
