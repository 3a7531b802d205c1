//! How failure follows dependences between launches that are still in flight.

use super::mock::Setup;
use super::{arguments, launch};
use crate::{Buffer, ErrorKind, Queue, Result};

const MESSAGE: &str = "kernel `app::kernel` panicked on cuda:0 (Mock) at app.rs:7: bad 42";

fn buffers<const N: usize>() -> [Buffer<u32>; N] {
    std::array::from_fn(|_| Buffer::zeroed(4))
}

#[track_caller]
fn assert_panicked<T>(result: Result<T>) {
    let error = result.err().expect("a failure");
    assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::KernelPanic, MESSAGE));
}

#[test]
fn a_failure_reaches_readers_and_copies_but_nothing_else() -> Result<()> {
    let (queue, log) = Setup::new(arguments(1)).on_one_stream().open();
    let other_queue = Queue::on(queue.device())?;
    let [good, bad, derived, copied, later, apart] = buffers();
    log.lock().panic_with = Some(42);
    let failed = launch(&queue, 4, [&good], &bad)?;
    let skipped = launch(&queue, 4, [&bad], &derived)?;
    let copy = other_queue.submit(|h| h.copy(&derived, &copied))?;
    let unrelated = launch(&queue, 4, [&good], &apart)?;
    assert_eq!(log.lock().waits, 0);

    unrelated.wait()?;
    let known_at_once = launch(&queue, 4, [&copied], &later)?;
    [failed, skipped, copy, known_at_once].iter().for_each(|event| assert_panicked(event.wait()));
    [&bad, &derived, &copied, &later].iter().for_each(|buffer| assert_panicked(buffer.get(0)));
    assert_eq!((good.get(0)?, apart.get(0)?), (0, 0));
    for queue in [queue, other_queue] {
        assert_panicked(queue.wait());
        queue.wait()?;
    }
    let ran: Vec<_> = log.lock().launches.iter().map(|launch| launch.ran).collect();
    assert_eq!(ran, [true, false, true]);
    Ok(())
}

#[test]
fn only_a_whole_overwrite_makes_a_buffer_good_again() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).open();
    let [good, filled, copied, uploaded] = buffers();
    for buffer in [&filled, &copied, &uploaded] {
        log.lock().panic_with = Some(42);
        launch(&queue, 4, [], buffer)?;
    }
    queue.submit(|h| h.fill(&filled, 5))?;
    queue.submit(|h| h.copy(&good, &copied))?;
    uploaded.copy_from_slice(1, &[1, 2, 3])?;
    assert_panicked(uploaded.to_vec());
    uploaded.copy_from_slice(0, &[6; 4])?;
    assert_eq!([filled.to_vec()?, copied.to_vec()?, uploaded.to_vec()?], [[5; 4], [0; 4], [6; 4]]);
    Ok(())
}

#[test]
fn a_relay_carries_a_failure_from_any_of_many_inputs() -> Result<()> {
    for culprit in (0..9).map(Some).chain([None]) {
        let (queue, log) = Setup::new(arguments(9)).open();
        let ([good, output], inputs) = (buffers(), buffers::<9>());
        for (index, input) in inputs.iter().enumerate() {
            log.lock().panic_with = (Some(index) == culprit).then_some(42);
            launch(&queue, 4, [&good; 9], input)?;
        }
        let result = launch(&queue, 4, inputs.each_ref(), &output)?.wait();
        let last: Vec<_> =
            log.lock().launches[9..].iter().map(|it| (it.header.relay, it.ran)).collect();
        assert_eq!(last, [(1, false), (1, false), (0, culprit.is_none())]);
        if culprit.is_some() { assert_panicked(result) } else { result? }
    }
    Ok(())
}

#[test]
fn an_empty_launch_runs_nothing_but_passes_failure_on() -> Result<()> {
    let (queue, log) = Setup::new(arguments(1)).open();
    let [good, bad, middle, last] = buffers();
    launch(&queue, 0, [&good], &middle)?;
    assert!(log.lock().launches.is_empty());
    log.lock().panic_with = Some(42);
    launch(&queue, 4, [&good], &bad)?;
    launch(&queue, 0, [&bad], &middle)?;
    assert_panicked(launch(&queue, 4, [&middle], &last)?.wait());
    assert_eq!(log.lock().launches.iter().filter(|launch| launch.ran).count(), 1);
    Ok(())
}

#[test]
fn a_slot_is_clean_when_it_comes_round_again() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).on_one_stream().open();
    let [bad, good] = buffers();
    log.lock().panic_with = Some(42);
    let failed = launch(&queue, 4, [], &bad)?;
    for _ in 0..4000 {
        launch(&queue, 4, [], &good)?;
    }
    good.get(0)?;
    assert_panicked(failed.wait());
    let launches = &log.lock().launches;
    assert!(launches.iter().all(|launch| launch.ran));
    assert!(launches[1..].iter().any(|launch| launch.header.slot == launches[0].header.slot));
    Ok(())
}

#[test]
fn a_launch_that_cannot_fail_and_watches_nothing_takes_no_slot() -> Result<()> {
    let mut setup = Setup::new(arguments(1));
    setup.kernel.variants[0].can_fail = false;
    let ((queue, log), [a, b]) = (setup.open(), buffers());
    launch(&queue, 4, [&a], &b)?;
    launch(&queue, 4, [&b], &a)?;
    let slots: Vec<_> =
        log.lock().launches.iter().map(|it| (it.header.slot, it.header.watched)).collect();
    assert_eq!(slots, [(0, [0; 4]); 2]);
    Ok(())
}

#[test]
fn a_launch_that_the_driver_refuses_spoils_its_output() -> Result<()> {
    let ((queue, log), [input, output]) = (Setup::new(arguments(1)).open(), buffers());
    log.lock().refuses_launches = true;
    let refusal = launch(&queue, 4, [&input], &output).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Driver);
    assert_eq!(output.to_vec().unwrap_err().to_string(), refusal.to_string());
    assert_eq!(input.to_vec()?, [0; 4]);
    Ok(())
}

#[test]
fn a_failure_follows_a_buffer_to_another_device() -> Result<()> {
    let ((first, log), (second, _)) =
        (Setup::new(arguments(1)).open(), Setup::new(arguments(1)).open());
    let [good, bad, derived] = buffers();
    log.lock().panic_with = Some(42);
    launch(&first, 4, [&good], &bad)?;
    assert_panicked(launch(&second, 4, [&bad], &derived)?.wait());
    assert_panicked(derived.get(0));
    Ok(())
}

#[test]
fn a_kernel_that_needs_what_the_driver_lacks_spoils_nothing() -> Result<()> {
    let ((queue, log), output) = (Setup::new(arguments(0)).open(), Buffer::filled(4, 7));
    log.lock().lacks_a_feature = true;
    let error = launch(&queue, 4, [], &output).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("it has no fences"), "{error}");
    assert_eq!(output.to_vec()?, [7; 4]);
    Ok(())
}
