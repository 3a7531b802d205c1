//! The back end on every usable Vulkan device of this machine.

mod shader;

use std::io::{self, Write};
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use sycl_backend_vulkan::BACKEND;
use sycl_hal::abi::table::FIRST_SPIRV_CONSTANT;
use sycl_hal::{Allocation, Device, DeviceInfo, Error, Kernel, KernelSource, Step, Stream};
use sycl_time_limit::TimeLimit;

const GROUP: u32 = 32;

fn on_each_device(test: impl Fn(&dyn Device, &DeviceInfo)) {
    let adapters = (BACKEND.adapters)().unwrap_or_else(|error| vec![Err(error)]);
    if adapters.iter().all(Result::is_err) {
        let reasons: Vec<_> =
            adapters.iter().filter_map(|adapter| adapter.as_ref().err()).collect();
        assert!(env::var("CI").as_deref() != Ok("true"), "no Vulkan device: {reasons:?}");
        // Past the harness's capture, so that it is seen.
        let _ = writeln!(io::stderr(), "SKIPPED, no Vulkan device: {reasons:?}");
    }
    for adapter in adapters.iter().flatten() {
        test(&*adapter.open().unwrap(), adapter.info());
    }
}

/// [`shader::accumulate`], with 1000 as its only specialised value.
fn load(device: &dyn Device, constant_id: u32, local_bytes: u32) -> Box<dyn Kernel> {
    let (image, group_size) = (&shader::accumulate(constant_id), [GROUP, 1, 1]);
    let source = KernelSource {
        name: "test",
        image,
        group_size,
        local_bytes,
        specialised: &[1000],
        known: &[],
        cache: None,
    };
    device.load(&source).unwrap()
}

/// # Safety
/// As for [`Stream::download`].
unsafe fn read<T: bytemuck::Pod>(
    stream: &mut dyn Stream,
    from: &dyn Allocation,
    offset: u64,
    count: usize,
) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    let bytes = size_of_val(&values[..]);
    // SAFETY: the caller vouches for the source, and the vector has `bytes` bytes.
    unsafe { stream.download(from, offset, values.as_mut_ptr().cast(), bytes) }.unwrap();
    values
}

#[test]
fn data_larger_than_the_staging_ring_survives_odd_offsets() {
    on_each_device(|device, _| {
        let pattern: Vec<u8> = (0..=250).collect();
        let data = pattern.repeat((70 << 20) / pattern.len());
        let bytes = data.len() as u64;
        let [first, second] = [(); 2].map(|()| device.allocate(bytes + 9).unwrap());
        let mut stream = device.stream().unwrap();
        // SAFETY: every range fits, and the download waits for all of the work.
        let back: Vec<u8> = unsafe {
            stream.upload(data.as_ptr(), &*first, 3, data.len()).unwrap();
            stream.copy((&*first, 3), (&*second, 9), bytes).unwrap();
            read(&mut *stream, &*second, 9, data.len())
        };
        assert!(back == data);
    });
}

#[test]
fn an_upload_keeps_its_bytes_and_leaves_its_neighbours() {
    on_each_device(|device, _| {
        let memory = device.allocate(8).unwrap();
        let mut stream = device.stream().unwrap();
        // SAFETY: every range fits, and the download waits for all of the work.
        let back: Vec<u8> = unsafe {
            stream.fill(&*memory, 0, 8, 0x0a0b_0c0d).unwrap();
            for byte in 1u8..=5 {
                stream.upload(&byte, &*memory, byte.into(), 1).unwrap();
            }
            read(&mut *stream, &*memory, 0, 8)
        };
        assert_eq!(back, [0x0d, 1, 2, 3, 4, 5, 0x0b, 0x0a]);
    });
}

#[test]
fn each_launch_sees_the_one_before() {
    on_each_device(|device, _| {
        let kernel = load(device, FIRST_SPIRV_CONSTANT, 0);
        let chain = || {
            let memory = device.allocate(4 * 4 * u64::from(GROUP)).unwrap();
            let mut stream = device.stream().unwrap();
            let mut expected = 7u32;
            // SAFETY: the memory has a word for each item, and the download waits for all of the work.
            let back: Vec<u32> = unsafe {
                stream.fill(&*memory, 0, 4 * 4 * u64::from(GROUP), expected).unwrap();
                for term in 0..1500 {
                    stream.launch(&*kernel, [4, 1, 1], &[memory.address(), term.into()]).unwrap();
                    expected = expected.wrapping_mul(3).wrapping_add(term + 1000);
                    if term % 400 < 50 {
                        stream.mark(term % 2 == 0).unwrap();
                    }
                }
                read(&mut *stream, &*memory, 0, 4 * GROUP as usize)
            };
            assert_eq!(back, [expected; 4 * GROUP as usize]);
        };
        thread::scope(|scope| {
            scope.spawn(chain);
            chain();
        });
    });
}

/// The first replays go step by step, and the later ones part by part.
#[test]
fn a_long_recording_keeps_its_order_at_each_replay() {
    on_each_device(|device, _| {
        let kernel = load(device, FIRST_SPIRV_CONSTANT, 0);
        let (memory, bytes) =
            (device.allocate(8 * u64::from(GROUP)).unwrap(), 4 * u64::from(GROUP));
        let launch = |term: u32| {
            let parameters = vec![memory.address(), term.into()];
            Step::Launch { kernel: &*kernel, groups: [1; 3], parameters }
        };
        let mut steps: Vec<_> = (0..600).map(launch).collect();
        steps.push(Step::Copy { from: (&*memory, 0), to: (&*memory, bytes), bytes });
        let (mut stream, mut expected) = (device.stream().unwrap(), 7u32);
        // SAFETY: the memory has two words for each item, and each download waits for all of the work.
        unsafe {
            let recording = device.record(&steps).unwrap().unwrap();
            stream.fill(&*memory, 0, bytes, expected).unwrap();
            for _ in 0..5 {
                stream.replay(&*recording).unwrap();
                expected =
                    (1000..1600).fold(expected, |x, term| x.wrapping_mul(3).wrapping_add(term));
                assert_eq!(read::<u32>(&mut *stream, &*memory, bytes, 2), [expected; 2]);
            }
        }
    });
}

#[test]
fn constants_reach_the_shader_and_mapped_memory_reaches_the_host() {
    on_each_device(|device, _| {
        let mut stream = device.stream().unwrap();
        for (id, local_bytes, expected) in [(0, 0, GROUP), (3, 0, 2), (3, 9, 4), (5, 0, 1000)] {
            let kernel = load(device, id, local_bytes);
            let memory = device.allocate_mapped(4 * u64::from(GROUP)).unwrap();
            // SAFETY: the memory has a word for each item, and is read after the work is done.
            let words = unsafe {
                stream.launch(&*kernel, [1, 1, 1], &[memory.address(), 0]).unwrap();
                stream.mark(false).unwrap().wait().unwrap();
                memory.host_pointer().unwrap().cast::<[u32; GROUP as usize]>().read()
            };
            assert_eq!(words, [expected; GROUP as usize]);
        }
    });
}

#[test]
fn work_that_is_held_back_starts_without_a_further_call() {
    on_each_device(|device, _| {
        let (large, flag) =
            (device.allocate(32 << 20).unwrap(), device.allocate_mapped(4).unwrap());
        let mut stream = device.stream().unwrap();
        // SAFETY: the ranges fit, the flag is mapped, and the stream waits when it is dropped.
        unsafe {
            (0..8).for_each(|word| stream.fill(&*large, 0, 32 << 20, word).unwrap());
            stream.fill(&*flag, 0, 4, 1).unwrap();
            let start = Instant::now();
            while flag.host_pointer().unwrap().cast::<u32>().read_volatile() != 1 {
                assert!(start.elapsed() < Duration::from_secs(300), "the work never started");
                thread::sleep(Duration::from_millis(1));
            }
        }
    });
}

#[test]
fn timed_markers_outlive_their_stream() {
    on_each_device(|device, _| {
        let memory = device.allocate(16 << 20).unwrap();
        let mut stream = device.stream().unwrap();
        assert!(stream.mark(false).unwrap().is_reached().unwrap());
        let start = stream.mark(true).unwrap();
        // SAFETY: the range fits, and the stream, dropped first, waits for its work.
        unsafe { stream.fill(&*memory, 0, 16 << 20, 1) }.unwrap();
        let end = stream.mark(true).unwrap();
        drop(stream);
        assert!(start.is_reached().unwrap() && end.is_reached().unwrap());
        assert!(end.elapsed_since(&*start).unwrap() > Duration::ZERO);
    });
}

#[test]
fn allocations_are_aligned_many_and_limited() {
    on_each_device(|device, info| {
        // More than the 4096 allocations that a driver need allow.
        let small: Vec<_> = (1..5000).map(|bytes| device.allocate(bytes).unwrap()).collect();
        assert!(small.iter().all(|memory| memory.address() % 256 == 0));
        for bytes in [info.max_allocation + 1, u64::MAX] {
            assert!(matches!(device.allocate(bytes).err(), Some(Error::OutOfMemory { .. })));
        }
    });
}

#[test]
fn exiting_with_work_pending_is_silent() {
    const CHILD: &str = "SYCL_TEST_EXIT_WITH_WORK_PENDING";
    on_each_device(|device, info| match env::var(CHILD) {
        Ok(name) if name == info.name => {
            let kernel = load(device, 0, 0);
            let memory = device.allocate(4 * 4096 * u64::from(GROUP)).unwrap();
            let mut stream = device.stream().unwrap();
            for _ in 0..20 {
                // SAFETY: the memory has a word for each item, and is never freed.
                unsafe { stream.launch(&*kernel, [4096, 1, 1], &[memory.address(), 0]) }.unwrap();
            }
            process::exit(42);
        }
        Ok(_) => {}
        Err(_) => {
            let mut child = Command::new(env::current_exe().unwrap());
            child.args(["--exact", "exiting_with_work_pending_is_silent"]).env(CHILD, &info.name);
            let output = child.env("MESA_SHADER_CACHE_DISABLE", "true").output_in_time();
            assert_eq!(output.status.code(), Some(42), "{output:?}");
            assert!(!String::from_utf8_lossy(&output.stdout).contains("Validation"), "{output:?}");
        }
    });
}
