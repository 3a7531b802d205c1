//! Tests of the Level Zero back end that the device suite does not cover.

use std::time::{Duration, Instant};

use sycl_hal::abi::table::{Image, ImageFormat};
use sycl_hal::{Allocation, Device, DeviceInfo, DeviceType, Error, KernelSource, Stream};

use crate::{in_children, passed};

const BOTH: &[&str] = &["discrete", "integrated"];

/// Nothing that `test` does may be forbidden or a hazard, and the loader must find that all was given back.
fn on(models: &[&str], test: impl FnOnce(&DeviceInfo, &dyn Device, &mut dyn Stream)) {
    let open = || {
        let adapter = (sycl_backend_level_zero::BACKEND.adapters)().unwrap().remove(0).unwrap();
        let device = adapter.open().unwrap();
        test(adapter.info(), &*device, &mut *device.stream().unwrap());
    };
    for said in in_children(models, open).into_iter().map(passed) {
        assert!(said.contains("Check balance"), "the validation layer is not on:\n{said}");
        assert!(!["LEAK", "forbidden", "hazard"].iter().any(|word| said.contains(word)), "{said}");
    }
}

fn download(stream: &mut dyn Stream, from: &dyn Allocation, offset: u64, bytes: usize) -> Vec<u8> {
    let mut to = vec![0; bytes];
    // SAFETY: each test names a range within its allocation.
    unsafe { stream.download(from, offset, to.as_mut_ptr(), bytes) }.unwrap();
    to
}

#[test]
fn transfers_and_fills_keep_their_order_across_engines() {
    on(BOTH, |_, device, stream| {
        // More than can be staged at once.
        const BYTES: usize = (70 << 20) + 3;
        let [first, second] = [(); 2].map(|()| device.allocate(BYTES as u64 + 5).unwrap());
        let mut data = (0..251).collect::<Vec<u8>>().repeat(BYTES / 251 + 1);
        data.truncate(BYTES);
        // SAFETY: the ranges are within the allocations, which outlive the download.
        unsafe {
            stream.fill(&*first, 0, BYTES as u64 + 5, 0x0101_0101).unwrap();
            stream.upload(data.as_ptr(), &*first, 1, BYTES).unwrap();
            stream.fill(&*first, (69 << 20) + 4, 4, 0).unwrap();
            stream.copy((&*first, 1), (&*second, 2), BYTES as u64).unwrap();
        }
        data[(69 << 20) + 3..][..4].fill(0);
        assert!(download(stream, &*second, 2, BYTES) == data);
    });
}

#[test]
fn a_transfer_stream_and_two_for_kernels_wait_for_each_other() {
    on(BOTH, |_, device, first| {
        const BYTES: u64 = 1 << 20;
        let (pinned, memory) =
            (device.allocate_mapped(BYTES).unwrap(), device.allocate(BYTES).unwrap());
        let (mut inbound, mut second) =
            (device.transfer_stream().unwrap(), device.stream().unwrap());
        // SAFETY: the ranges are the allocations, which outlive the download.
        unsafe {
            first.fill(&*pinned, 0, BYTES, 0x0505_0505).unwrap();
            inbound.wait_for(&first.mark(false).unwrap()).unwrap();
            inbound.copy((&*pinned, 0), (&*memory, 0), BYTES).unwrap();
        }
        second.wait_for(&inbound.mark(true).unwrap()).unwrap();
        assert_eq!(download(&mut *second, &*memory, BYTES - 4, 4), [5; 4]);
    });
}

#[test]
fn a_fill_repeats_any_word_over_its_range_and_no_further() {
    on(BOTH, |_, device, stream| {
        // Several doublings of a seed, and a part of one.
        const BYTES: usize = (600 << 10) + 12;
        let memory = device.allocate(BYTES as u64 + 8).unwrap();
        let mut for_transfers = device.transfer_stream().unwrap();
        let check = |stream: &mut dyn Stream| {
            for (word, bytes) in [(0x0403_0201u32, BYTES), (0x0807_0605, 4), (0x0909_0909, BYTES)] {
                // SAFETY: the ranges are within the allocation, which outlives the download.
                unsafe {
                    stream.fill(&*memory, 0, BYTES as u64 + 8, 0).unwrap();
                    stream.fill(&*memory, 4, bytes as u64, word).unwrap();
                }
                let mut expected = vec![0; BYTES + 8];
                expected[4..][..bytes].copy_from_slice(&word.to_ne_bytes().repeat(bytes / 4));
                assert!(download(stream, &*memory, 0, BYTES + 8) == expected, "{word:#x}");
            }
        };
        check(stream);
        check(&mut *for_transfers);
    });
}

#[test]
fn an_allocation_may_pass_4_gib_where_the_driver_allows() {
    on(BOTH, |info, device, stream| {
        let (bytes, end) = (5 << 30, (5 << 30) - 4);
        if info.device_type == DeviceType::IntegratedGpu {
            assert!(info.max_allocation < 4 << 30);
            return;
        }
        let memory = device.allocate(bytes).unwrap();
        // SAFETY: the ranges are within the allocation, which outlives the download.
        unsafe {
            stream.fill(&*memory, end, 4, 0x0403_0201).unwrap();
            stream.fill(&*memory, end - (4 << 30), 4, 0).unwrap();
        }
        assert_eq!(download(stream, &*memory, end, 4), [1, 2, 3, 4]);
        let error = device.allocate(info.max_allocation).err().unwrap().to_string();
        assert!(
            error.contains("zeMemAllocDevice (ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY): use fewer"),
            "{error}"
        );
    });
}

#[test]
fn the_host_reads_host_and_shared_memory_in_place() {
    on(BOTH, |_, device, stream| {
        for memory in [device.allocate_mapped(8).unwrap(), device.allocate_shared(8).unwrap()] {
            // SAFETY: the range is within the allocation, and is read once the fill is done.
            let words = unsafe {
                stream.fill(&*memory, 4, 4, 7).unwrap();
                stream.mark(false).unwrap().wait().unwrap();
                memory.host_pointer().unwrap().cast::<[u32; 2]>().read()
            };
            assert_eq!(words, [0, 7]);
        }
    });
}

#[test]
fn atomics_in_mapped_memory_are_offered_only_where_the_driver_has_them() {
    on(BOTH, |info, device, _| {
        assert_eq!(device.has_mapped_atomics(), info.device_type == DeviceType::IntegratedGpu);
    });
}

#[test]
fn timestamps_lie_between_the_hosts_own() {
    on(BOTH, |_, _, stream| {
        let (pause, outer) = (Duration::from_millis(20), Instant::now());
        let start = stream.mark(true).unwrap();
        start.wait().unwrap();
        std::thread::sleep(pause);
        // More than one pool holds.
        let markers: Vec<_> = (0..100).map(|_| stream.mark(true).unwrap()).collect();
        markers[99].wait().unwrap();
        let time = markers[99].elapsed_since(&*start).unwrap();
        assert!(pause <= time && time <= outer.elapsed(), "{time:?}");
    });
}

#[test]
fn a_refused_module_gives_its_build_log() {
    on(&["discrete"], |_, device, _| {
        let code = [0x0723_0203, 0x0001_0600, 0, 1, 0].map(u32::to_le_bytes).concat();
        let image = &Image::new(ImageFormat::SpirvKernel, code, Vec::new());
        let source = KernelSource {
            name: "new",
            image,
            group_size: [1; 3],
            local_bytes: 0,
            specialised: &[],
            known: &[],
            cache: None,
        };
        let Some(Error::Build { code, log }) = device.load(&source).err() else { panic!("built") };
        assert_eq!(code, "ZE_RESULT_ERROR_MODULE_BUILD_FAILURE in zeModuleCreate");
        assert_eq!(log, "the SPIR-V is too new");
    });
}

#[test]
fn a_wait_ends_when_the_device_is_lost() {
    on(&["failing"], |_, device, stream| {
        let memory = device.allocate(4).unwrap();
        // SAFETY: the range is the allocation.
        let error = unsafe { stream.download(&*memory, 0, [0; 4].as_mut_ptr(), 4) }.unwrap_err();
        assert!(error.to_string().contains("ZE_RESULT_ERROR_DEVICE_LOST"), "{error}");
        assert!(stream.mark(false).is_err());
    });
}
