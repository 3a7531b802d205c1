//! Which streams commands go to, and when those wait for each other.

use parking_lot::Mutex;

use super::mock::{Log, Setup};
use super::{arguments, launch};
use crate::{Buffer, Result, Usm};

/// The stream of each launch, numbered by first use.
fn streams(log: &Mutex<Log>) -> Vec<usize> {
    let mut seen = Vec::new();
    let number = |stream| {
        seen.iter().position(|&known| known == stream).unwrap_or_else(|| {
            seen.push(stream);
            seen.len() - 1
        })
    };
    log.lock().launches.iter().map(|launch| launch.stream).map(number).collect()
}

#[test]
fn independent_chains_get_a_stream_each_and_synchronise_once() -> Result<()> {
    let (queue, log) = Setup::new(arguments(1)).open();
    let (input, whole) = (Buffer::from_slice(&[1; 4]), Buffer::zeroed(8));
    let halves = [whole.slice(..4), whole.slice(4..)];
    for half in halves.iter().cycle().take(6) {
        launch(&queue, 4, [&input], half)?;
    }
    // The second chain waits for the upload of the input that both read.
    assert_eq!(streams(log), [0, 1, 0, 1, 0, 1]);
    assert_eq!(log.lock().stream_waits, 1);
    for _ in 0..3 {
        launch(&queue, 4, [&input], &whole)?;
    }
    assert_eq!(streams(log)[6..], [1; 3]);
    let Log { stream_waits, waits, .. } = *log.lock();
    assert_eq!((stream_waits, waits), (2, 0));
    Ok(())
}

#[test]
fn the_two_sides_of_a_diamond_overlap() -> Result<()> {
    let (queue, log) = Setup::new(arguments(2)).open();
    let [input, top, left, right, bottom] = [(); 5].map(|()| Buffer::zeroed(4));
    launch(&queue, 4, [&input; 2], &top)?;
    launch(&queue, 4, [&top; 2], &left)?;
    launch(&queue, 4, [&top; 2], &right)?;
    launch(&queue, 4, [&left, &right], &bottom)?;
    assert_eq!(streams(log), [0, 0, 1, 1]);
    Ok(())
}

#[test]
fn explicit_order_keeps_unrelated_commands_on_one_stream() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).open();
    let in_order = queue.in_order();
    let [a, b, c, d] = [(); 4].map(|()| Buffer::zeroed(4));
    launch(&in_order, 4, [], &a)?;
    let second = launch(&in_order, 4, [], &b)?;
    queue.submit(|h| {
        h.depends_on(&second);
        let c = h.write(&c);
        h.parallel_for(4, move |i| c.set(i, 0))
    })?;
    launch(&queue, 4, [], &d)?;
    assert_eq!(streams(log), [0, 0, 0, 1]);
    Ok(())
}

#[test]
fn copies_of_pinned_memory_run_beside_kernels() -> Result<()> {
    const CHUNK: usize = 1 << 14;
    let (queue, log) = Setup::new(arguments(0)).open();
    let (pinned, data) = (Usm::<u32>::host(queue.device(), 3 * CHUNK)?, Buffer::zeroed(3 * CHUNK));
    for chunk in (0..3).map(|index| index * CHUNK..(index + 1) * CHUNK) {
        let (pinned, data) = (pinned.slice(chunk.clone()), data.slice(chunk));
        queue.submit(|h| h.copy(&pinned, &data))?;
        launch(&queue, 4, [], &data)?;
        queue.submit(|h| h.copy(&data, &pinned))?;
    }
    // Each kernel waits for its upload, and each download for its kernel.
    let Log { stream_waits, waits, .. } = *log.lock();
    assert_eq!((stream_waits, waits), (6, 0));
    Ok(())
}

#[test]
fn a_slot_is_not_reused_while_another_stream_watches_it() -> Result<()> {
    let (queue, log) = Setup::new(arguments(2)).open();
    let [input, first, second, other] = [(); 4].map(|()| Buffer::zeroed(4));
    let watched = launch(&queue, 4, [&input; 2], &first)?;
    launch(&queue, 4, [&input; 2], &second)?;
    launch(&queue, 4, [&first, &second], &Buffer::zeroed(4))?;
    watched.wait()?;
    launch(&queue, 4, [&input; 2], &other)?;
    assert_eq!(streams(log)[..3], [0, 1, 1]);
    let launches = &log.lock().launches;
    assert_ne!(launches[3].header.slot, launches[0].header.slot);
    Ok(())
}
