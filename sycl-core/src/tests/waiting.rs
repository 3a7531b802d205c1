//! Blocking on the host: a busy device or compiler must not delay unrelated work, and deadlocks are
//! errors.

use std::pin::Pin;
use std::sync::{Arc, Barrier, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

use super::mock::{Setup, until};
use super::{arguments, launch};
use crate::{Buffer, ErrorKind, Event, NdRange, Queue, Result};

/// Runs `test` on a thread of its own, so that a hang is a failure.
fn ends(test: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let (done, result) = mpsc::channel();
    thread::spawn(move || done.send(test()));
    result.recv_timeout(Duration::from_secs(60)).expect("the test ends")
}

/// Polls `event` once. The receiver hears when it is woken.
fn poll(event: &mut Event) -> (Poll<Result<()>>, mpsc::Receiver<()>) {
    struct Notify(mpsc::Sender<()>);
    impl Wake for Notify {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (notify, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Notify(notify)));
    (Pin::new(event).poll(&mut Context::from_waker(&waker)), woken)
}

#[test]
fn commands_and_tasks_behind_a_busy_device_hold_up_no_others() -> Result<()> {
    ends(|| {
        let [(busy, log), (queue, _)] = [(); 2].map(|()| Setup::new(arguments(1)).open());
        let [input, slow, apart] = [(); 3].map(|()| Buffer::zeroed(4));
        log.lock().is_busy = true;
        let running = launch(&busy, 4, [&input], &slow)?;
        for _ in 0..100 {
            launch(&queue, 4, [&slow], &Buffer::zeroed(4))?;
            queue.submit(|h| {
                h.host_read(&slow);
                h.host_task(|| Ok(()))
            })?;
            queue.submit(|h| {
                h.depends_on(&running);
                h.host_task(|| Ok(()))
            })?;
        }
        queue.submit(|h| {
            h.host_write(&apart);
            h.host_task(|| Ok(()))
        })?;
        queue.submit(|h| h.fill(&apart, 1))?.wait()?;
        log.lock().is_busy = false;
        queue.wait()
    })
}

#[test]
fn futures_of_a_busy_device_hold_up_no_others() -> Result<()> {
    ends(|| {
        let [(busy, log), (queue, _)] = [(); 2].map(|()| Setup::new(arguments(0)).open());
        let ([slow, apart], mut pending) = ([(); 2].map(|()| Buffer::zeroed(4)), Vec::new());
        log.lock().is_busy = true;
        for _ in 0..100 {
            let mut event = launch(&busy, 4, [], &slow)?;
            pending.push((poll(&mut event).1, event));
        }
        poll(&mut launch(&queue, 4, [], &apart)?).1.recv().unwrap();
        assert!(log.lock().waits <= 1, "one thread watches a stream");
        log.lock().is_busy = false;
        for (woken, mut event) in pending {
            woken.recv().unwrap();
            assert!(matches!(poll(&mut event).0, Poll::Ready(Ok(()))));
        }
        Ok(())
    })
}

#[test]
fn a_skipped_task_whose_drop_waits_for_it_gets_an_error() -> Result<()> {
    struct Guard(Queue, mpsc::Sender<Result<()>>);
    impl Drop for Guard {
        fn drop(&mut self) {
            let _ = self.1.send(self.0.wait());
        }
    }
    ends(|| {
        let ((queue, _), (report, waited)) = (Setup::new(0).open(), mpsc::channel());
        let failed = queue.submit(|h| h.host_task(|| Err("no".into())))?;
        let guard = Guard(queue.clone(), report);
        let skipped = queue.submit(|h| {
            h.depends_on(&failed);
            h.host_task(move || {
                drop(guard);
                Ok(())
            })
        })?;
        assert_eq!(skipped.wait().unwrap_err().kind(), ErrorKind::HostTask);
        assert_eq!(waited.recv().unwrap().unwrap_err().kind(), ErrorKind::Deadlock);
        Ok(())
    })
}

#[test]
fn a_compiled_kernel_is_launched_while_another_compiles() -> Result<()> {
    ends(|| {
        let (queue, log) = Setup::new(24).open();
        let run = |items| {
            let launched = queue.submit(|h| {
                let tile = h.local::<u32, _>(1);
                h.parallel_for(NdRange::new(64, items), move |_| tile.set(0, 0))
            });
            launched.map(drop)
        };
        run(8)?;
        log.lock().is_compiling = true;
        thread::scope(|scope| {
            let compiling = [(); 2].map(|()| scope.spawn(|| run(16)));
            until(|| log.lock().loads.len() > 1);
            let launched = run(8);
            log.lock().is_compiling = false;
            compiling.into_iter().try_for_each(|thread| thread.join().unwrap()).and(launched)
        })?;
        assert_eq!(log.lock().loads.len(), 2);
        Ok(())
    })
}

#[test]
fn a_poll_is_checked_for_deadlock_but_a_pending_future_is_no_wait() -> Result<()> {
    ends(|| {
        let ((queue, _), [a, b]) = (Setup::new(0).open(), [1, 2].map(|it| Buffer::filled(1, it)));
        let accessor = a.host_write()?;
        let own = poll(&mut queue.submit(|h| h.fill(&a, 3))?).0;
        assert!(matches!(own, Poll::Ready(Err(error)) if error.kind() == ErrorKind::Deadlock));

        let barrier = Barrier::new(2);
        thread::scope(|scope| {
            let other = scope.spawn(|| {
                let _accessor = b.host_write()?;
                barrier.wait();
                barrier.wait();
                a.get(0)
            });
            barrier.wait();
            let mut fill = queue.submit(|h| h.fill(&b, 4))?;
            assert!(poll(&mut fill).0.is_pending());
            barrier.wait();
            // Time for the other thread to start its wait, which must not fail.
            thread::sleep(Duration::from_millis(50));
            drop(accessor);
            assert_eq!(other.join().unwrap()?, 3);
            fill.wait()
        })
    })
}
