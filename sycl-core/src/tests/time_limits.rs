//! How work is divided on a device that is reset if a submission runs too long.

use std::time::Duration;

use parking_lot::Mutex;
use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::ParameterBits;

use super::mock::{Log, Setup};
use super::{arguments, launch};
use crate::{Buffer, ErrorKind, Queue, Result};

/// A fortieth of the limit.
const BUDGET: Duration = Duration::from_millis(50);

const MILLISECOND: Duration = Duration::from_millis(1);

/// The work-items in a group of [`launch`].
const ITEMS: usize = 256;

fn with_limit(mut setup: Setup) -> (Queue, &'static Mutex<Log>) {
    setup.info.time_limit = Some(40 * BUDGET);
    let (queue, log) = setup.open();
    log.lock().group_time = MILLISECOND;
    (queue, log)
}

/// The number of groups in each launch since the last call.
fn parts(log: &Mutex<Log>) -> Vec<u32> {
    std::mem::take(&mut log.lock().launches).iter().map(|launch| launch.groups[0]).collect()
}

#[test]
fn a_first_launch_starts_small_and_later_ones_are_split_only_if_they_are_long() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    for (groups, expected) in [(150, &[2, 8, 32, 50, 50, 8][..]), (120, &[50, 50, 20]), (40, &[40])]
    {
        let event = launch(&queue, groups * ITEMS, [], &output)?;
        event.wait()?;
        assert_eq!(parts(log), expected);
        assert!(event.elapsed().is_err(), "the queue is not timed");
    }
    assert!(log.lock().longest_submission() <= BUDGET);
    Ok(())
}

#[test]
fn without_a_limit_nothing_is_split_or_timed() -> Result<()> {
    let ((queue, log), output) = (Setup::new(arguments(0)).open(), Buffer::zeroed(4));
    log.lock().group_time = MILLISECOND;
    launch(&queue, 5000 * ITEMS, [], &output)?;
    assert_eq!(parts(log), [5000]);
    assert_eq!(log.lock().waits, 0);
    Ok(())
}

#[test]
fn many_short_launches_and_replays_of_them_are_several_submissions() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    let many =
        |queue: &Queue| (0..100).try_for_each(|_| launch(queue, 2 * ITEMS, [], &output).map(drop));
    launch(&queue, 2 * ITEMS, [], &output)?.wait()?;
    let waits = log.lock().waits;
    many(&queue)?;
    let recording = queue.record(many)?;
    queue.submit(|h| h.replay(&recording))?;
    assert_eq!(parts(log), [2; 201]);
    assert_eq!(log.lock().waits, waits);
    assert!(log.lock().longest_submission() <= BUDGET);
    Ok(())
}

/// A kernel of two words, each of which may be a trip count.
fn with_two_counts() -> Setup {
    let mut setup = Setup::new(24);
    let image = &mut setup.kernel.variants[0].images[0];
    for offset in [8, 16] {
        let parameter = image.parameters.len() as u32;
        image.parameters.push(LaunchHeader::SIZE + offset);
        image.specialisable.push(ParameterBits { parameter, mask: u64::MAX });
    }
    setup
}

/// Whether a launch with these `counts` is split, if each group takes so many `micros`.
fn is_split(queue: &Queue, log: &Mutex<Log>, counts: [u64; 2], micros: u64) -> Result<bool> {
    log.lock().group_time = Duration::from_micros(micros);
    let kernel = move |_| _ = std::hint::black_box(counts);
    queue.submit(|h| h.parallel_for(1000 * ITEMS, kernel))?.wait()?;
    Ok(parts(log).len() > 1)
}

#[test]
fn a_kernel_whose_argument_has_grown_is_timed_again() -> Result<()> {
    let (queue, log) = with_limit(with_two_counts());
    for (steps, expected) in [(9, true), (9, false), (999, true), (9, false), (999, true)] {
        assert_eq!(is_split(&queue, log, [steps, 0], steps + 1)?, expected, "{steps}");
    }
    assert!(log.lock().longest_submission() <= BUDGET);
    Ok(())
}

#[test]
fn alternating_arguments_are_each_timed_once() -> Result<()> {
    let (queue, log) = with_limit(with_two_counts());
    for is_first in [true, false, false] {
        for counts in [[4096, 64], [64, 4096]] {
            assert_eq!(is_split(&queue, log, counts, 2)?, is_first);
        }
    }
    Ok(())
}

#[test]
fn a_measurement_that_predicts_too_little_is_forgotten() -> Result<()> {
    let (queue, log) = with_limit(with_two_counts());
    assert!(is_split(&queue, log, [9, 9], 1)?);
    assert!(is_split(&queue, log, [999, 9], 500)?);
    assert!(is_split(&queue, log, [9, 9], 500)?);
    Ok(())
}

#[test]
fn long_work_groups_come_to_fill_the_device() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    log.lock().wave = 16;
    log.lock().group_time = 200 * MILLISECOND;
    for expected in [&[2, 5, 12, 13][..], &[5, 12, 15], &[12, 16, 4], &[16, 16], &[16, 16]] {
        launch(&queue, 32 * ITEMS, [], &output)?.wait()?;
        assert_eq!(parts(log), expected);
    }
    Ok(())
}

#[test]
fn long_work_groups_that_run_in_turn_stay_within_a_quarter_of_the_limit() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    log.lock().group_time = 100 * MILLISECOND;
    (0..3).try_for_each(|_| launch(&queue, 32 * ITEMS, [], &output)?.wait())?;
    assert_eq!(log.lock().longest_submission(), 10 * BUDGET);
    Ok(())
}

#[test]
fn only_the_first_of_queued_replays_is_timed() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    log.lock().records = true;
    let steps =
        |queue: &Queue| (0..20).try_for_each(|_| launch(queue, ITEMS, [], &output).map(drop));
    let recording = queue.record(steps)?;
    log.lock().is_busy = true;
    let submitted = (0..4).try_for_each(|_| queue.submit(|h| h.replay(&recording)).map(drop));
    log.lock().is_busy = false;
    submitted.and_then(|()| queue.wait())?;
    assert_eq!(parts(log), [1; 20]);
    let log = log.lock();
    assert_eq!(log.replays, 3);
    assert!(log.waits < 15, "{} waits", log.waits);
    Ok(())
}

#[test]
fn a_replay_is_the_drivers_within_a_quarter_of_the_limit() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    log.lock().records = true;
    launch(&queue, 10 * ITEMS, [], &output)?.wait()?;
    for (steps, replays) in [(45, 1), (55, 0)] {
        let recording = queue.record(|queue| {
            (0..steps).try_for_each(|_| launch(queue, 10 * ITEMS, [], &output).map(drop))
        })?;
        queue.submit(|h| h.replay(&recording))?.wait()?;
        assert_eq!(std::mem::take(&mut log.lock().replays), replays);
    }
    Ok(())
}

#[test]
fn copies_within_the_device_are_expected_to_be_quick() -> Result<()> {
    let ((queue, log), [from, to]) =
        (with_limit(Setup::new(0)), [0u8, 1].map(|it| Buffer::filled(2 << 20, it)));
    log.lock().records = true;
    let recording = queue.record(|queue| {
        (0..2000).try_for_each(|_| queue.submit(|h| h.copy(&from, &to)).map(drop))
    })?;
    queue.submit(|h| h.replay(&recording))?.wait()?;
    assert_eq!(log.lock().replays, 1);
    Ok(())
}

#[test]
fn a_kernel_that_slows_down_is_noticed() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    for round in 0..200 {
        log.lock().group_time = MILLISECOND.mul_f64(1.02f64.powi(round) / 10.0);
        launch(&queue, 100 * ITEMS, [], &output)?.wait()?;
    }
    assert!(log.lock().longest_submission() <= 2 * BUDGET);
    Ok(())
}

#[test]
fn a_launch_that_fails_says_nothing_of_its_kernels_time() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::zeroed(4));
    log.lock().panic_with = Some(1);
    let error = launch(&queue, 40 * ITEMS, [], &output)?.wait().unwrap_err();
    assert_eq!((error.kind(), parts(log)), (ErrorKind::KernelPanic, vec![2]));
    launch(&queue, 40 * ITEMS, [], &Buffer::zeroed(4))?.wait()?;
    assert_eq!(parts(log), [2, 8, 30]);
    Ok(())
}

#[test]
fn no_part_inherits_the_failure_of_what_the_launch_only_writes() -> Result<()> {
    let ((queue, log), output) = (with_limit(Setup::new(arguments(0))), Buffer::<u32>::zeroed(4));
    let write = |to: &Buffer<u32>| {
        let event = queue.submit(|h| {
            let to = h.write_only(to);
            h.parallel_for(40 * ITEMS, move |i| to.set(i, 0))
        });
        event?.wait()
    };
    log.lock().panic_with = Some(1);
    assert!(write(&output).is_err());
    write(&output.slice(1..))?;
    assert_eq!(parts(log), [2, 2, 8, 30]);
    assert!(output.to_vec().is_err());
    Ok(())
}

#[test]
fn large_fills_and_copies_go_in_pieces() -> Result<()> {
    const LEN: usize = 100_003;
    let (mut setup, budget) = (Setup::new(0), Duration::from_nanos(8192));
    setup.info.time_limit = Some(40 * budget);
    let ((queue, log), [from, to]) = (setup.open(), [0, 1].map(|value| Buffer::filled(LEN, value)));
    queue.submit(|h| h.fill(&from, 7u32))?;
    queue.submit(|h| h.copy(&from.slice(1..), &to.slice(..LEN - 1)))?;
    assert!(log.lock().longest_submission() <= budget);
    assert!(to.to_vec()?.into_iter().eq(std::iter::repeat_n(7, LEN - 1).chain([1])));
    Ok(())
}

#[test]
fn the_loss_of_the_device_names_the_limit() -> Result<()> {
    let (queue, log) = with_limit(Setup::new(0));
    let event = queue.submit(|h| h.fill(&Buffer::zeroed(4), 1u32))?;
    log.lock().is_lost = true;
    let error = event.wait().unwrap_err().to_string();
    assert!(error.contains("for about 2s") && error.contains("a work-group cannot be"), "{error}");
    Ok(())
}
