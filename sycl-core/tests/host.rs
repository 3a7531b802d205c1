//! What only the host device can show, because its kernels can reach the host's statics.

use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::sync::{Barrier, Mutex, OnceLock};
use std::time::Duration;

use sycl::prelude::*;
use sycl_time_limit::TimeLimit;

fn host() -> sycl::Result<Queue> {
    Queue::on(&Device::select("host")?)
}

#[test]
fn neither_submit_nor_an_upload_nor_a_drop_waits_for_a_kernel() -> sycl::Result<()> {
    static GATE: OnceLock<u32> = OnceLock::new();
    let queue = host()?;
    let (input, output) = (Buffer::from_slice(&[1u32]), Buffer::<u32>::zeroed(1));
    queue.submit(|h| {
        let (input, output) = (h.read(&input), h.write(&output));
        h.parallel_for(1, move |i| output.set(i, GATE.wait() + input[i]))
    })?;
    input.copy_from_slice(0, &[500])?;
    drop(input);
    GATE.set(10).unwrap();
    assert_eq!(output.get(0)?, 11);
    Ok(())
}

#[test]
fn an_accessor_outside_its_kernel_gives_only_its_extent() -> sycl::Result<()> {
    let (a, b) = (Buffer::<u32>::zeroed(3), Buffer::<u32>::zeroed(3));
    for device in Device::all() {
        Queue::on(&device)?.submit(|h| {
            let (read, write) = (h.read(&a), h.write(&b));
            assert_eq!((read.len(), write.extent()), (3, 3));
            let uses: [&dyn Fn(); 4] =
                [&|| _ = read[0], &|| _ = read.as_slice(), &|| write.set(0, 1), &|| {
                    _ = write.atomic(0)
                }];
            for misuse in uses {
                let payload = panic::catch_unwind(AssertUnwindSafe(misuse)).unwrap_err();
                assert!(payload.downcast_ref::<&str>().unwrap().contains("outside its own kernel"));
            }
            h.fill(&b, 0)
        })?;
    }
    Ok(())
}

#[test]
fn an_accessor_does_not_work_in_another_commands_kernel() -> sycl::Result<()> {
    static INNER: OnceLock<Buffer<u32>> = OnceLock::new();
    let (queue, outer) = (host()?, Buffer::<u32>::zeroed(1));
    let event = queue.submit(|h| {
        let outer = h.write(&outer);
        h.parallel_for(1, move |_| {
            let inner = INNER.get_or_init(|| Buffer::zeroed(1000));
            let _ = host().unwrap().submit(|h| {
                outer.set(0, h.read(inner)[999]);
                h.fill(inner, 0)
            });
        })
    })?;
    let error = event.wait().unwrap_err();
    assert!(error.to_string().contains("outside its own kernel"), "{error}");
    Ok(())
}

#[test]
fn a_recorded_kernel_gets_no_reference_that_could_outlast_its_replay() -> sycl::Result<()> {
    let (queue, values) = (host()?, Buffer::filled(1, 7u32));
    for is_slice in [false, true] {
        let keep = |queue: &Queue| {
            queue.submit(|h| {
                let values = &*Box::leak(Box::new(h.read(&values)));
                let kept = &*Box::leak(Box::new(Mutex::new(None)));
                h.parallel_for(1, move |i| {
                    assert_eq!((values.get(i), { *values }[i]), (7, 7));
                    let element = if is_slice { &values.as_slice()[i] } else { &values[i] };
                    *kept.lock().unwrap() = Some(element);
                })
            })
        };
        keep(&queue)?.wait()?;
        let recording = queue.record(|queue| keep(queue).map(drop))?;
        let error = queue.submit(|h| h.replay(&recording))?.wait().unwrap_err().to_string();
        assert!(error.contains("host.rs:") && error.contains("outlast the replay"), "{error}");
    }

    // The kernel, its thread's stack and its fibers' stacks all lend.
    let recording = queue.record(|queue| {
        for has_barrier in [false, true] {
            queue.submit(|h| {
                let values = h.read(&values);
                h.parallel_for(NdRange::new(128, 64), move |it| {
                    let copy = std::hint::black_box(values);
                    let before = copy[0];
                    if has_barrier {
                        it.barrier();
                    }
                    assert_eq!([before, copy[0], values.as_slice()[0]], [7; 3]);
                })
            })?;
        }
        Ok(())
    })?;
    queue.submit(|h| h.replay(&recording))?.wait()
}

/// Runs in a child process, where the panic hook and the way out are its own.
fn panic_twice_and_leave_work_pending() -> sycl::Result<()> {
    let queue = host()?;
    let line = line!() + 1;
    let event = queue.submit(|h| h.parallel_for(1, |i| panic!("in item {i}")))?;
    let error = event.wait().unwrap_err().to_string();
    assert!(error.contains(&format!("host.rs:{line}:")) && error.ends_with("in item 0"), "{error}");
    std::thread::spawn(|| panic!("in a thread")).join().unwrap_err();
    queue.submit(|h| h.parallel_for(1, |_| std::thread::sleep(Duration::MAX))).map(drop)
}

#[test]
fn only_kernels_panic_quietly_and_pending_work_does_not_delay_the_exit() -> sycl::Result<()> {
    const IS_CHILD: &str = "SYCL_TEST_IS_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return panic_twice_and_leave_work_pending();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["only_kernels", "--nocapture"]).env(IS_CHILD, "1").output_in_time();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    assert!(stderr.contains("in a thread") && !stderr.contains("in item"), "{stderr}");
    Ok(())
}

#[test]
fn a_second_panic_that_must_abort_names_both() -> sycl::Result<()> {
    struct Bomb;
    const SECOND: u32 = line!() + 3;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in the destructor");
        }
    }
    const FIRST: u32 = line!() + 3;
    fn kernel(item: usize) {
        let _bomb = Bomb;
        panic!("in item {item}");
    }

    const IS_CHILD: &str = "SYCL_TEST_IS_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        return host()?.submit(|h| h.parallel_for(1, kernel))?.wait();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.arg("a_second_panic").env(IS_CHILD, "1").output_in_time();
    let stderr = String::from_utf8_lossy(&output.stderr);
    for (line, message) in [(FIRST, "in item 0"), (SECOND, "in the destructor")] {
        let names =
            |said: &str| said.contains(&format!("host.rs:{line}:")) && said.ends_with(message);
        assert!(stderr.lines().any(names), "{stderr}");
    }
    Ok(())
}

#[test]
fn a_subscriber_sees_the_spans_of_a_command() -> sycl::Result<()> {
    use tracing::{Event, Metadata, Subscriber, span};

    static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    struct Names;
    impl Subscriber for Names {
        fn enabled(&self, metadata: &Metadata<'_>) -> bool {
            metadata.target().starts_with("sycl")
        }
        fn new_span(&self, span: &span::Attributes<'_>) -> span::Id {
            NAMES.lock().unwrap().push(span.metadata().name());
            span::Id::from_u64(1)
        }
        fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
        fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
        fn event(&self, _: &Event<'_>) {}
        fn enter(&self, _: &span::Id) {}
        fn exit(&self, _: &span::Id) {}
    }
    tracing::subscriber::set_global_default(Names).unwrap();

    let queue = host()?;
    queue.submit(|h| h.parallel_for(1, |_| {}))?.wait()?;
    queue.submit(|h| h.host_task(|| Ok(())))?.wait()?;
    let names = NAMES.lock().unwrap();
    assert!(names.contains(&"submit") && names.contains(&"host_task"), "{names:?}");
    Ok(())
}

#[test]
fn an_item_that_reads_an_atomic_is_not_unwound_for_the_failure_of_another() -> sycl::Result<()> {
    static BOTH: Barrier = Barrier::new(2);
    static HAS_ENDED: OnceLock<()> = OnceLock::new();
    let (queue, count) = (host()?, Buffer::<u32>::zeroed(1));
    if queue.device().max_compute_units() < 2 {
        return Ok(());
    }
    let launch = queue.submit(|h| {
        let count = h.write(&count);
        h.parallel_for(NdRange::new(2, 1), move |it| {
            BOTH.wait();
            assert!(it.global_id() == 1, "the other item");
            while !it.launch_has_failed() {}
            count.atomic(0).fetch_add(1, Ordering::Relaxed);
            HAS_ENDED.get_or_init(|| ());
        })
    })?;
    assert!(launch.wait().unwrap_err().to_string().contains("the other item"));
    assert!(HAS_ENDED.get().is_some());
    Ok(())
}

/// An operator with captures runs in every item, as on a device. One without runs only in the first.
#[test]
fn collectives_combine_in_one_order_whether_or_not_the_operator_captures() -> sycl::Result<()> {
    /// Neither associative nor commutative, so any other order gives another result.
    fn mix(left: u64, right: u64, factor: u64) -> u64 {
        (left.wrapping_mul(factor) ^ right).rotate_left(7)
    }
    fn results(it: NdItem<'_>, op: impl Fn(u64, u64) -> u64 + Copy + Sync) -> [u64; 6] {
        let (value, group, lanes) = (it.global_id() as u64, it.group(), it.sub_group());
        [
            group.reduce(value, op),
            group.inclusive_scan(value, op),
            group.exclusive_scan(value, value, op),
            lanes.reduce(value, op),
            lanes.inclusive_scan(value, op),
            lanes.exclusive_scan(value, value, op),
        ]
    }
    let (queue, factor) = (host()?, 1_000_003);
    for size in [1, 2, 7, 31, 32, 33, 64, 100, 1024] {
        let launch = queue.submit(|h| {
            h.parallel_for(NdRange::new(2 * size, size), move |it| {
                let expected = results(it, move |a, b| mix(a, b, factor));
                assert_eq!(results(it, |a, b| mix(a, b, 1_000_003)), expected);
            })
        });
        launch?.wait()?;
    }
    Ok(())
}
