//! Explicit dependences, in-order queues, overlap, and events as futures.

use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use sycl::{BackendKind, NativeDevice, NativeStream};
use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use super::{POISON, count, gate, is_poisoned, mix, step};

#[test]
fn a_command_follows_the_events_that_it_depends_on_and_fails_with_them() {
    on_each_device(|queue| {
        for other in [queue.clone(), host_queue()?] {
            let [gated, first, second, apart] = [(); 4].map(|()| Buffer::zeroed(4));
            let (task, open) = gate(&other, &gated)?;
            let after = |event: &Event, to| {
                queue.submit(|h| {
                    h.depends_on(event);
                    count(h, to, 1)
                })
            };
            let held = after(&after(&task, &first)?, &second)?;
            queue.submit(|h| count(h, &apart, 1))?.wait()?;
            assert!(!held.is_complete());
            drop(open);
            held.wait()?;
            assert!(held.is_complete() && task.is_complete());
            assert_holds(&second, 1..5)?;

            let failing = other.submit(|h| mix(h, &Buffer::filled(4, POISON), &gated))?;
            is_poisoned(after(&failing, &first)?.wait());
            is_poisoned(first.to_vec());
        }
        Ok(())
    });
}

#[test]
fn an_in_order_queue_orders_unrelated_commands_and_outlives_a_failure() {
    on_each_device(|queue| {
        let (queue, seen) = (queue.in_order().profiling(), Arc::new(Mutex::new(Vec::new())));
        let (poison, mut kernels) = (Buffer::filled(5000, POISON), Vec::<Event>::new());
        for round in 0..10 {
            let input = if round == 4 { &poison } else { &Buffer::zeroed(5000) };
            kernels.push(queue.submit(|h| mix(h, input, &Buffer::zeroed(5000)))?);
            let (kernel, seen) = (kernels[round].clone(), Arc::clone(&seen));
            queue.submit(|h| {
                h.host_task(move || {
                    seen.lock().unwrap().push((round, kernel.is_complete()));
                    Ok(())
                })
            })?;
        }
        is_poisoned(queue.wait());
        assert!(kernels[9].elapsed()? > Duration::ZERO);
        assert!(seen.lock().unwrap().iter().copied().eq((0..10).map(|round| (round, true))));
        assert!(kernels.iter().map(|it| it.wait().is_ok()).eq((0..10).map(|round| round != 4)));
        Ok(())
    });
}

#[test]
fn independent_host_tasks_run_at_the_same_time() -> sycl::Result<()> {
    static ARRIVED: AtomicUsize = AtomicUsize::new(0);
    let (queue, values) = (host_queue()?, Buffer::<u32>::zeroed(3));
    for part in 0..3 {
        queue.submit(|h| {
            h.host_write(&values.slice(part..=part));
            h.host_task(|| {
                let start = Instant::now();
                ARRIVED.fetch_add(1, Ordering::Relaxed);
                while ARRIVED.load(Ordering::Relaxed) < 3 {
                    assert!(start.elapsed().as_secs() < 60, "the others never came");
                    thread::sleep(Duration::from_millis(1));
                }
                Ok(())
            })
        })?;
    }
    queue.wait()
}

fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, mut future) = (Waker::from(Arc::new(Unpark(thread::current()))), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

#[test]
fn events_are_futures() {
    on_each_device(|queue| {
        let (input, output) = (Buffer::filled(100_000, 2), Buffer::zeroed(100_000));
        let (_, open) = gate(queue, &input)?;
        let mut held = queue.submit(|h| mix(h, &input, &output))?;
        assert!(pin!(&mut held).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        drop(open);
        block_on(async {
            held.await?;
            queue.submit(|h| mix(h, &input, &output))?.await?;
            assert_eq!(output.get(99_999)?, step(step(0, 2), 2));
            is_poisoned(
                queue.submit(|h| mix(h, &Buffer::filled(1, POISON), &output.slice(..1)))?.await,
            );
            Ok(())
        })
    });
}

#[test]
fn a_native_command_gets_its_driver_s_stream_in_its_turn() {
    on_each_device(|queue| {
        let (device, values) = (queue.device(), Buffer::zeroed(4));
        let (_, open) = gate(queue, &values)?;
        let (called, calls) = std::sync::mpsc::channel();
        let submitted = queue.submit(|h| {
            assert!(!h.write_ptr(&values).is_null());
            // SAFETY: it enqueues nothing.
            unsafe {
                h.native(move |stream| {
                    called.send(match stream {
                        NativeStream::Cuda(it) => (BackendKind::Cuda, it.is_null()),
                        NativeStream::LevelZero(it) => (BackendKind::LevelZero, it.is_null()),
                        NativeStream::Vulkan(it) => (BackendKind::Vulkan, it.is_null()),
                        NativeStream::OpenCl(it) => (BackendKind::OpenCl, it.is_null()),
                        other => panic!("{other:?}"),
                    })?;
                    Err("the library refused".into())
                })
            }
        });
        let Ok::<NativeDevice, _>(_) = device.native() else {
            error_of(submitted, ErrorKind::Unsupported, &["no native handles"]);
            return Ok(());
        };
        assert!(calls.try_recv().is_err());
        drop(open);
        error_of(submitted?.wait(), ErrorKind::HostTask, &["the library refused"]);
        error_of(values.to_vec(), ErrorKind::HostTask, &["the library refused"]);
        assert_eq!(calls.recv(), Ok((device.backend(), false)));
        Ok(())
    });
}
