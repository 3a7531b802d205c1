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

#[test]
fn a_kernel_whose_argument_has_grown_is_timed_again() -> Result<()> {
    let mut setup = Setup::new(16);
    let image = &mut setup.kernel.variants[0].images[0];
    let parameter = image.parameters.len() as u32;
    image.parameters.push(LaunchHeader::SIZE + 8);
    image.specialisable = vec![ParameterBits { parameter, mask: u64::MAX }];
    let (queue, log) = with_limit(setup);
    for (steps, is_split) in [(9, true), (9, false), (9999, true), (9, true), (9, false)] {
        log.lock().group_time = Duration::from_micros(steps);
        let kernel = move |_| _ = std::hint::black_box(steps);
        queue.submit(|h| h.parallel_for(1000 * ITEMS, kernel))?.wait()?;
        assert_eq!(parts(log).len() > 1, is_split, "{steps}");
    }
    assert!(log.lock().longest_submission() <= BUDGET);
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
