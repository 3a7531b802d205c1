//! Devices that lack a feature or have low limits, imitated by real ones under `SYCL_MASK`.

use sycl_tests::child;
use sycl_tests::devices::{host_queue, under_test};
use sycl_tests::expect::in_debug_info;
use sycl_tests::prelude::*;

/// Runs the ignored test `name` under `mask`, once for each device that runs images.
fn masked(name: &str, mask: &str) {
    on_each_device(|queue| {
        let device = queue.device();
        if device.backend() != sycl::BackendKind::Host {
            let variables = [("SYCL_DEVICE", &*device.selector()), ("SYCL_MASK", mask)];
            child::run_with(&format!("capabilities::{name}"), &variables);
        }
        Ok(())
    });
}

/// Checks that `launch` is refused for want of `need` at the marked line, and that the device which the
/// error offers does run it.
fn refused(aspect: Aspect, need: &str, line: &str, launch: impl Fn(&Queue) -> sycl::Result<Event>) {
    let queue = Queue::new().unwrap();
    assert!(!queue.device().has(aspect));
    let line = in_debug_info(line);
    let parts = ["kernel `device::capabilities::", need, line, queue.device().name(), "host:0"];
    error_of(launch(&queue), ErrorKind::Unsupported, &parts);
    launch(&host_queue().unwrap()).unwrap().wait().unwrap();
}

#[test]
fn f64_by_accident_names_the_kernel_the_line_and_a_device() {
    masked("without_f64", "f64");
}

#[test]
#[ignore = "runs as a child of other tests"]
fn without_f64() -> sycl::Result<()> {
    let (pixels, grey) = (Buffer::from_slice(&[[10u32, 200, 30]]), Buffer::<u32>::zeroed(1));
    let by_accident = |queue: &Queue| {
        queue.submit(|h| {
            let (pixels, grey) = (h.read(&pixels), h.write(&grey));
            h.parallel_for(1, move |i| {
                let [r, g, b] = pixels[i];
                let weights = [0.3, 0.59, 0.11];
                let part = |c: u32, k: usize| weights[k] * c as f64; // fails: f64
                grey.set(i, (part(r, 0) + part(g, 1) + part(b, 2)) as u32);
            })
        })
    };
    refused(Aspect::Fp64, "`f64` arithmetic", marked!("f64"), by_accident);
    let queue = Queue::new()?;
    error_of(by_accident(&queue), ErrorKind::Unsupported, &["`0.3f32`", "SYCL_MASK"]);
    assert_holds(&grey, [124])?;

    queue.submit(|h| {
        let (pixels, grey) = (h.read(&pixels), h.write(&grey));
        h.parallel_for(1, move |i| grey.set(i, (0.25f32 * pixels[i][1] as f32) as u32))
    })?;
    assert_holds(&grey, [50])
}

#[test]
fn every_other_feature_is_named_with_its_line() {
    let mask = "global-atomics-64,local-atomics-64,storage-8,storage-16,sub-groups";
    masked("without_features", mask);
}

#[test]
#[ignore = "runs as a child of other tests"]
fn without_features() {
    // `cmp` gives a byte, which lives only in a register.
    agrees_with_host([[3u32, 7], [7, 3], [5, 5]], |[a, b]| [a.max(b), a.cmp(&b) as u32]);

    let wide = Buffer::<u64>::zeroed(2);
    refused(Aspect::Atomic64, "64-bit atomics in buffers", marked!("global"), |queue| {
        queue.submit(|h| {
            let wide = h.write(&wide);
            h.parallel_for(2, move |i| {
                wide.atomic(0).fetch_add(i as u64, Ordering::Relaxed); // fails: global
            })
        })
    });
    refused(Aspect::LocalAtomic64, "64-bit atomics in work-group", marked!("local"), |queue| {
        queue.submit(|h| {
            let (wide, tile) = (h.write(&wide), h.local::<u64, _>(1));
            h.parallel_for(NdRange::new(2, 2), move |it| {
                let old = tile.atomic(0).fetch_add(1, Ordering::Relaxed); // fails: local
                wide.set(it.global_id(), old);
            })
        })
    });
    let bytes = Buffer::<u8>::zeroed(2);
    refused(Aspect::Storage8, "8-bit access", marked!("byte"), |queue| {
        queue.submit(|h| {
            let bytes = h.write(&bytes);
            h.parallel_for(2, move |i| {
                bytes.set(i, i as u8); // fails: byte
            })
        })
    });
    let shorts = Buffer::<u16>::zeroed(2);
    refused(Aspect::Storage16, "16-bit access", marked!("short"), |queue| {
        queue.submit(|h| {
            let shorts = h.write(&shorts);
            h.parallel_for(2, move |i| {
                shorts.set(i, i as u16); // fails: short
            })
        })
    });
    let lanes = Buffer::<u32>::zeroed(2);
    refused(Aspect::SubGroups, "sub-group operations", marked!("lanes"), |queue| {
        queue.submit(|h| {
            let lanes = h.write(&lanes);
            h.parallel_for(NdRange::new(2, 2), move |it| {
                let id = it.global_id();
                lanes.set(id, it.sub_group().broadcast(id as u32, 0)); // fails: lanes
            })
        })
    });
}

/// Reverses a group's ids through `words` of work-group memory, behind checks that may fail.
fn reverse(queue: &Queue, items: usize, words: usize) -> sycl::Result<Vec<u32>> {
    let order = Buffer::from_vec((words - items..words).rev().collect());
    let result = Buffer::zeroed(items);
    queue.submit(|h| {
        let (order, result, tile) = (h.read(&order), h.write(&result), h.local::<u32, _>(words));
        h.parallel_for(NdRange::new(items, items), move |it| {
            let id = it.local_id();
            tile.set(order[id], id as u32);
            it.barrier();
            result.set(id, tile.get(words - items + id));
        })
    })?;
    result.to_vec()
}

/// `on_each_device` skips what is refused, so it would not notice if that were too much.
#[test]
fn only_pocl_refuses_a_barrier_and_only_between_several_items() -> sycl::Result<()> {
    for device in under_test() {
        let (queue, total) = (Queue::on(device)?, Buffer::zeroed(1));
        queue.submit(|h| h.parallel_reduce(5000, &total, 0, |i| i, usize::wrapping_add))?;
        assert_holds(&total, [5000 * 4999 / 2])?;
        assert_same(&reverse(&queue, 1, 4)?, [0]);
        if device.driver().contains("PoCL") {
            error_of(reverse(&queue, 2, 4), ErrorKind::Unsupported, &["barrier", "`cpu` device"]);
        } else {
            assert_same(&reverse(&queue, 2, 4)?, [1, 0]);
        }
    }
    Ok(())
}

#[test]
fn all_that_a_device_reports_can_be_used() {
    on_each_device(|queue| {
        let (items, bytes) =
            (queue.device().max_work_group_size(), queue.device().local_mem_size());
        assert!(items <= 1024);
        assert_same(&reverse(queue, items, bytes / 4)?, (0..items as u32).rev());
        Ok(())
    });
}

#[test]
fn lower_limits_hold_and_launches_without_groups_adapt() {
    masked("with_low_limits", "work-group-size=24,local-memory=512,buffer-size=65536");
}

#[test]
#[ignore = "runs as a child of other tests"]
fn with_low_limits() -> sycl::Result<()> {
    let queue = Queue::new()?;
    let device = queue.device();
    assert_eq!(
        (device.max_work_group_size(), device.local_mem_size(), device.max_mem_alloc_size()),
        (24, 512, 65536)
    );
    assert_same(&reverse(&queue, 24, 128)?, (0..24).rev());
    error_of(reverse(&queue, 25, 128), ErrorKind::InvalidLaunch, &["24 items", "host:0"]);
    error_of(reverse(&queue, 24, 129), ErrorKind::InvalidLaunch, &["516", "512", "host:0"]);

    let count = |len: usize| queue.collect(|h| h.parallel_map(len, |i| i as u32));
    error_of(count(16385), ErrorKind::OutOfMemory, &["65536", "host:0"]);
    let (values, total) = (count(16384)?, Buffer::zeroed(1));
    queue.submit(|h| {
        let values = h.read(&values);
        h.parallel_reduce(values.len(), &total, 0, move |i| values[i], u32::wrapping_add)
    })?;
    assert_holds(&total, [16384 * 16383 / 2])
}

#[test]
fn a_bad_mask_is_an_error_on_any_device() {
    child::run_with("capabilities::with_a_bad_mask", &[("SYCL_MASK", "f64,fp16")]);
}

#[test]
#[ignore = "runs as a child of other tests"]
fn with_a_bad_mask() {
    let parts = ["SYCL_MASK", "\"fp16\"", "global-atomics-64", "local-memory=BYTES"];
    error_of(Queue::new(), ErrorKind::NoDevice, &parts);
    error_of(Device::select("host"), ErrorKind::NoDevice, &parts);
    assert_eq!(Device::all(), []);
    error_of(Err::<(), _>(Device::unavailable().remove(0)), ErrorKind::NoDevice, &parts);
}
