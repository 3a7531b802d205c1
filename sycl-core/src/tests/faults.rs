//! A device that runs out of memory, or is lost.

use super::mock::Setup;
use super::{arguments, launch};
use crate::{Buffer, ErrorKind, Result, Usm};

#[test]
fn running_out_of_memory_fails_one_command_and_changes_nothing() -> Result<()> {
    let (queue, log) = Setup::new(arguments(1)).open();
    log.lock().room = Some(10_000);
    let (kept, large) = (Buffer::filled(1000, 1), Buffer::filled(2000, 2));
    queue.submit(|h| h.fill(&kept, 3))?;
    let errors =
        [launch(&queue, 4, [&large], &kept).err(), Usm::<u32>::device(queue.device(), 2000).err()];
    assert_eq!(errors.map(|error| error.map(|it| it.kind())), [Some(ErrorKind::OutOfMemory); 2]);
    assert_eq!((kept.get(999)?, large.get(1999)?), (3, 2));
    queue.wait()?;

    // The pool makes way, even if its memory is still in use.
    queue.submit(|h| h.fill(&kept, 4))?;
    drop(kept);
    queue.submit(|h| h.prefetch(&large))?.wait()
}

#[test]
fn a_lost_device_takes_only_what_it_alone_held() -> Result<()> {
    let [(lost, log), (sound, _)] = [(); 2].map(|()| Setup::new(arguments(1)).open());
    let [input, output, derived, apart] = [5, 0, 0, 0].map(|value| Buffer::from_slice(&[value; 4]));
    let running = launch(&lost, 4, [&input], &output)?;
    log.lock().is_lost = true;
    let dependent = sound.submit(|h| h.copy(&output, &derived))?;
    let independent = sound.submit(|h| h.copy(&input, &apart))?;

    let results = [running.wait(), dependent.wait(), lost.wait(), sound.wait()];
    for result in results.into_iter().chain([&output, &derived].map(|it| it.get(0).map(drop))) {
        let error = result.unwrap_err();
        assert!(error.kind() == ErrorKind::Driver && error.to_string().contains("LOST"), "{error}");
    }
    independent.wait()?;
    assert_eq!([input.to_vec()?, apart.to_vec()?], [[5; 4]; 2]);
    sound.submit(|h| h.fill(&output, 6))?;
    assert_eq!(output.to_vec()?, [6; 4]);
    sound.wait()
}

#[test]
fn lost_work_stays_lost_if_the_driver_says_so_only_once() -> Result<()> {
    let ((queue, log), output) = (Setup::new(arguments(0)).open(), Buffer::zeroed(4));
    let running = launch(&queue, 4, [], &output)?;
    log.lock().is_lost = true;
    assert_eq!(running.wait().unwrap_err().kind(), ErrorKind::Driver);
    log.lock().is_lost = false;
    // A full stream is waited for too.
    let other = Buffer::zeroed(4);
    assert!((0..10_000).any(|_| launch(&queue, 4, [], &other).is_err()));
    for result in [running.wait(), output.get(0).map(drop)] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Driver);
    }
    Ok(())
}

#[test]
fn what_a_lost_device_shared_is_read_from_another() -> Result<()> {
    for way in 0..3 {
        let [(lost, log), (sound, _), (third, _)] =
            [(); 3].map(|()| Setup { has_peers: true, ..Setup::new(0) }.open());
        let [data, copy] = [(); 2].map(|()| Buffer::<u32>::zeroed(4));
        lost.submit(|h| h.fill(&data, 7))?;
        sound.submit(|h| h.prefetch(&data))?.wait()?;
        log.lock().is_lost = true;
        let seen = match way {
            0 => data.to_vec()?,
            1 => data.host_read()?.to_vec(),
            _ => third.submit(|h| h.copy(&data, &copy)).and_then(|_| copy.to_vec())?,
        };
        assert_eq!(seen, [7; 4]);
    }
    Ok(())
}

/// A small write is enqueued, and a large one first waits for the device.
#[test]
fn a_write_from_the_host_passes_a_lost_device_over() -> Result<()> {
    for (len, is_busy) in [(4, true), (1 << 18, true), (1 << 18, false)] {
        let (queue, log) = Setup::new(0).open();
        let data = Buffer::from_vec(vec![1u32; len + 1]);
        let pinned_down = Usm::<u32>::device(queue.device(), 1)?;
        queue.submit(|h| h.prefetch(&data))?;
        if !is_busy {
            queue.wait()?;
        }
        log.lock().is_lost = true;
        data.copy_from_slice(1, &vec![2; len])?;
        assert_eq!((data.get(0)?, data.get(1)?, data.get(len)?), (1, 2, 2));
        assert_eq!(pinned_down.copy_from_slice(0, &[2]).unwrap_err().kind(), ErrorKind::Driver);
    }
    Ok(())
}

#[test]
fn a_refusal_of_a_held_command_comes_out_of_its_event() -> Result<()> {
    let ((queue, log), input, output) =
        (Setup::new(arguments(1)).open(), Buffer::zeroed(4), Buffer::zeroed(4));
    let accessor = input.host_write()?;
    let held = launch(&queue, 4, [&input], &output)?;
    log.lock().refuses_launches = true;
    drop(accessor);
    for result in [held.wait(), queue.wait(), output.get(0).map(drop)] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Driver);
    }
    assert_eq!(input.to_vec()?, [0; 4]);
    queue.wait()
}
