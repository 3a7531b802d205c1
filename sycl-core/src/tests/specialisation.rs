//! Which launches are specialised automatically, and the bounds on compiled kernels.

use std::sync::mpsc;

use parking_lot::Mutex;
use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::ParameterBits;

use super::mock::{Log, Setup, until};
use crate::runtime::COMPILE_THREAD;
use crate::{Queue, Result};

/// Held by each test that holds up the thread that compiles, or needs that to be quick.
static COMPILE_THREAD_USER: Mutex<()> = Mutex::new(());

/// A kernel whose second word of arguments is two specialisable `u32`s.
pub(super) fn setup() -> Setup {
    let mut setup = Setup::new(16);
    let image = &mut setup.kernel.variants[0].images[0];
    let parameter = image.parameters.len() as u32;
    image.parameters.push(LaunchHeader::SIZE + 8);
    image.specialisable =
        [0, 32].map(|at| ParameterBits { parameter, mask: 0xffff_ffff << at }).into();
    setup
}

/// The mock checks that a specialised kernel gets only its own values.
pub(super) fn launch(queue: &Queue, values: [u32; 2]) -> Result<()> {
    queue.submit(|h| h.parallel_for(1, move |_| assert_ne!(values, [u32::MAX; 2]))).map(drop)
}

pub(super) fn finish_compilations() {
    let (sender, receiver) = mpsc::channel::<()>();
    COMPILE_THREAD.prepare().unwrap();
    COMPILE_THREAD.run(Box::new(|| drop(sender)));
    let _ = receiver.recv();
}

/// Makes `count` launches, and returns the log and how many values the last one had as constants.
fn run(count: u32, values: impl Fn(u32) -> [u32; 2]) -> Result<(&'static Mutex<Log>, usize)> {
    let (queue, log) = setup().open();
    for number in 0..count {
        launch(&queue, values(number))?;
        if number % 16 == 15 {
            finish_compilations();
        }
    }
    let known = log.lock().launches.last().unwrap().known;
    Ok((log, known))
}

#[test]
fn steady_values_become_constants_and_a_counter_beside_them_does_not() -> Result<()> {
    let (log, known) = run(50, |_| [7, 9])?;
    assert_eq!((log.lock().specialisations.clone(), known), (vec![vec![7, 9 << 32]], 2));
    let (log, known) = run(1000, |step| [7, step])?;
    assert_eq!((log.lock().specialisations.clone(), known), (vec![vec![7]], 1));
    Ok(())
}

#[test]
fn a_value_that_changes_slowly_soon_stops_causing_compilations() -> Result<()> {
    let (log, known) = run(10_000, |number| [number / 100, 9])?;
    let compiled = log.lock().specialisations.clone();
    assert!(known == 1 && compiled.len() <= 5 && compiled.contains(&vec![9 << 32]), "{compiled:?}");
    Ok(())
}

#[test]
fn each_of_a_few_alternating_sets_gets_its_own_code() -> Result<()> {
    let (log, _) = run(400, |number| [number % 5, 10 + number % 5])?;
    assert!(log.lock().launches[390..].iter().all(|it| it.known == 2));
    assert_eq!(log.lock().specialisations.len(), 5);
    Ok(())
}

#[test]
fn values_that_never_repeat_compile_nothing() -> Result<()> {
    assert_eq!(run(1000, |number| [number, 3 * number])?.0.lock().loads.len(), 1);
    Ok(())
}

#[test]
fn launches_go_on_while_a_specialisation_is_slow_and_after_it_fails() -> Result<()> {
    let ((queue, log), _alone) = (setup().open(), COMPILE_THREAD_USER.lock());
    log.lock().is_specialising = true;
    log.lock().refuses_specialisations = true;
    (0..40).try_for_each(|_| launch(&queue, [1, 2]))?;
    until(|| log.lock().specialisations.len() == 1);
    // Another kernel is compiled meanwhile.
    let other = [3u32, 4];
    queue.submit(|h| h.parallel_for(1, move |_| assert_eq!(other, [3, 4])))?;
    log.lock().is_specialising = false;
    finish_compilations();
    (0..200).try_for_each(|_| launch(&queue, [1, 2]))?;
    queue.wait()?;
    finish_compilations();
    assert_eq!(log.lock().specialisations.len(), 1);
    assert!(log.lock().launches.iter().all(|it| it.ran && it.known == 0));
    Ok(())
}

#[test]
fn old_specialisations_are_unloaded_but_not_that_of_a_recording() -> Result<()> {
    let ((queue, log), _alone) = (setup().open(), COMPILE_THREAD_USER.lock());
    let record = || queue.record(|queue| launch(queue, [100, 100]));
    // The first may give up waiting, on a busy machine.
    record().map(|_| finish_compilations())?;
    let recording = record()?;
    for phase in 0..12 {
        while {
            // Compilations are held up until the device is idle, as only then do they unload.
            let (resume, paused) = mpsc::channel::<()>();
            COMPILE_THREAD.run(Box::new(move || _ = paused.recv()));
            (0..16).try_for_each(|_| launch(&queue, [phase, phase]))?;
            queue.wait()?;
            drop(resume);
            finish_compilations();
            log.lock().launches.pop().unwrap().known == 0
        } {}
    }
    // One is general and one the recording's. The last to be evicted is unloaded by the next compilation.
    let (loads, unloads) = {
        let log = log.lock();
        (log.loads.len(), log.unloads)
    };
    assert!(loads == 14 && (3..=4).contains(&unloads), "{loads} loads, {unloads} unloads");
    queue.submit(|h| h.replay(&recording))?;
    assert_eq!(log.lock().launches.last().unwrap().known, 2);
    queue.wait()
}

#[test]
fn a_kernel_keeps_its_latest_configurations_and_unloads_none_that_may_be_running() -> Result<()> {
    let mut setup = Setup::new(16);
    setup.kernel.variants[0].specialised = vec![8];
    let (queue, log) = setup.open();
    for value in 1..=200 {
        launch(&queue, [value, 0])?;
        launch(&queue, [0, 0])?;
    }
    let counts = || {
        let log = log.lock();
        (log.loads.len(), log.unloads)
    };
    assert_eq!(counts(), (201, 0));
    queue.wait()?;
    launch(&queue, [200, 0])?;
    launch(&queue, [1, 0])?;
    assert_eq!(counts(), (202, 201 - 128));
    queue.wait()
}

#[test]
fn kernels_with_equal_constants_share_one_copy_on_the_device() -> Result<()> {
    let mut setup = Setup::new(16);
    setup.kernel.variants[0].images[0].constants.parts = vec![[1; 64].into()];
    let ((queue, log), other) = (setup.open(), [3u32, 4]);
    launch(&queue, [1, 2])?;
    queue.submit(|h| h.parallel_for(1, move |_| assert_eq!(other, [3, 4])))?;
    let log = log.lock();
    let [first, second] = [0, 1].map(|index| log.launches[index].header.constants);
    assert!(log.loads.len() == 2 && first == second && first != 0);
    Ok(())
}
