//! Where buffers' bytes are, and when they are freed.

use super::mock::{Log, Setup};
use super::{arguments, launch};
use crate::{Buffer, Element, ErrorKind, Queue, Result};

#[test]
fn any_pattern_fills_any_length_without_an_image() -> Result<()> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(value: T, other: T) -> Result<()> {
        let mut setup = Setup::new(0);
        setup.formats.clear();
        let (queue, _) = setup.open();
        for len in [0, 1, 3, 20_011] {
            let (lazy, target) = (Buffer::filled(len, other), Buffer::filled(len, value));
            assert_eq!(lazy.to_vec()?, vec![other; len]);
            queue.submit(|h| h.copy(&lazy, &target))?;
            assert_eq!(target.to_vec()?, vec![other; len]);
            queue.submit(|h| h.fill(&target, value))?;
            assert_eq!(target.to_vec()?, vec![value; len]);
        }
        Ok(())
    }
    check(1u8, 2)?;
    check([1u8, 2, 3], [4; 3])?;
    check((1u8, 2.5f64), (0, 0.0))?;
    check(Some(true), None)?;
    check((), ())
}

#[test]
fn a_buffer_moves_between_devices_with_its_latest_contents() -> Result<()> {
    let ((first, _), (second, _)) = (Setup::new(0).open(), Setup::new(0).open());
    let (data, copy) = (Buffer::from_slice(&[1, 2, 3]), Buffer::zeroed(3));
    let seen_on =
        |queue: &crate::Queue| queue.submit(|h| h.copy(&data, &copy)).and_then(|_| copy.to_vec());
    assert_eq!([seen_on(&first)?, seen_on(&second)?], [[1, 2, 3]; 2]);
    data.copy_from_slice(1, &[7])?;
    assert_eq!([seen_on(&first)?, seen_on(&second)?, data.to_vec()?], [[1, 7, 3]; 3]);
    first.submit(|h| h.fill(&data, 4))?;
    data.copy_from_slice(2, &[8])?;
    assert_eq!([seen_on(&second)?, seen_on(&first)?, data.to_vec()?], [[4, 4, 8]; 3]);
    Ok(())
}

#[test]
fn only_the_ranges_that_are_read_and_stale_are_moved() -> Result<()> {
    let (queue, log) = Setup::new(24).open();
    let moved = || {
        let log = &mut *log.lock();
        (std::mem::take(&mut log.uploaded), std::mem::take(&mut log.downloaded))
    };
    let data = Buffer::from_vec((0..100u8).collect());
    queue.submit(|h| {
        let part = h.write_only(&data.slice(12..32));
        h.parallel_for(20, move |i| part.set(i, 0))
    })?;
    assert_eq!(moved(), (0, 0));
    queue.submit(|h| h.prefetch(&data.slice(..50)))?;
    assert_eq!(moved(), (30, 0));
    for downloaded in [20, 0] {
        let seen = data.host_read()?;
        assert!((0..12).chain(32..100).all(|i| seen[i] == i as u8));
        assert_eq!(moved(), (0, downloaded));
    }
    data.slice(48..52).host_write()?.fill(7);
    queue.submit(|h| h.prefetch(&data.slice(..50)))?;
    assert_eq!(moved(), (2, 0));
    Ok(())
}

#[test]
fn a_transfer_of_any_number_of_chunks_arrives_whole() -> Result<()> {
    let (queue, _) = Setup::new(0).open();
    let model: Vec<u8> = (0..=250).collect::<Vec<_>>().repeat(20_000);
    let data = Buffer::zeroed(model.len());
    for len in [300_000, 1 << 20, (2 << 20) + 3, model.len() - 1] {
        queue.submit(|h| h.fill(&data, 255))?;
        data.copy_from_slice(1, &model[..len])?;
        assert!(data.slice(1..=len).to_vec()? == model[..len] && data.get(0)? == 255);
    }
    Ok(())
}

#[test]
fn a_small_read_goes_behind_its_writer_and_waits_once() -> Result<()> {
    let ((queue, log), data) = (Setup::new(0).open(), Buffer::zeroed(4));
    queue.submit(|h| h.fill(&data, 3))?;
    assert_eq!(data.get(2)?, 3);
    let Log { waits, downloaded, .. } = *log.lock();
    assert_eq!((waits, downloaded), (1, 0));
    Ok(())
}

/// The mock runs no code, so this sets nothing.
fn discard(queue: &Queue, buffer: &Buffer<u32>) -> Result<()> {
    let submitted = queue.submit(|h| {
        let buffer = h.write_only(buffer);
        h.parallel_for(1, move |i| buffer.set(i, 1))
    });
    submitted.map(drop)
}

#[test]
fn write_only_clears_each_part_of_new_memory_once() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).open();
    let (data, other) = (Buffer::from_vec(vec![0; 100]), Buffer::from_vec(vec![0; 100]));
    discard(&queue, &data.slice(10..30))?;
    assert_eq!(log.lock().overwritten, 80);
    discard(&queue, &data)?;
    assert_eq!((data.to_vec()?, log.lock().overwritten), (vec![0; 100], 400));
    for _ in 0..3 {
        discard(&queue, &data)?;
        launch(&queue, 1, [], &other)?;
        queue.submit(|h| h.copy(&other, &data))?;
        discard(&queue, &data)?;
        data.host_write()?.fill(2);
    }
    assert_eq!(log.lock().overwritten, 400 + 3 * 400, "nothing but the copies");
    Ok(())
}

#[test]
fn a_replay_resets_only_what_it_reads_and_could_have_changed() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).open();
    let recording = queue.record(|queue| {
        let [discarded, read, changed] = [(); 3].map(|()| Buffer::from_vec(vec![0; 100]));
        discard(queue, &discarded)?;
        launch(queue, 1, [], &discarded)?;
        queue.submit(|h| h.prefetch(&read))?;
        launch(queue, 1, [], &changed.slice(..5)).map(drop)
    })?;
    queue.submit(|h| h.replay(&recording))?;
    log.lock().overwritten = 0;
    queue.submit(|h| h.replay(&recording))?;
    assert_eq!(log.lock().overwritten, 20);
    Ok(())
}

#[test]
fn a_buffer_goes_from_peer_to_peer_without_the_host() -> Result<()> {
    for (has_peers, through_host) in [(true, 0), (false, 12)] {
        let [(first, from), (second, to)] =
            [(); 2].map(|()| Setup { has_peers, ..Setup::new(0) }.open());
        let (data, copy) = (Buffer::<u32>::zeroed(3), Buffer::zeroed(3));
        first.submit(|h| h.fill(&data, 9))?;
        second.submit(|h| h.copy(&data, &copy))?.wait()?;
        assert_eq!((from.lock().downloaded, to.lock().uploaded), (through_host, through_host));
        assert_eq!(copy.to_vec()?, [9; 3]);
    }
    Ok(())
}

#[test]
fn a_large_transfer_is_shared_among_threads_and_arrives_whole() -> Result<()> {
    let mut setup = Setup::new(0);
    setup.info.max_allocation = 1 << 30;
    let ((queue, log), bytes) = (setup.open(), (0..=250u8).collect::<Vec<_>>().repeat(70_001));
    let (data, copy) = (Buffer::from_slice(&bytes), Buffer::zeroed(bytes.len() + 3));
    queue.submit(|h| h.copy(&data, &copy.slice(3..)))?;
    assert!(copy.to_vec()?[3..] == bytes);
    assert_eq!(log.lock().uploaded, 0, "it passes through pinned blocks");
    Ok(())
}

#[test]
fn dropped_buffers_are_reused_and_freed_on_request() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).open();
    for len in [1000, 1010, 5000].repeat(100) {
        launch(&queue, 4, [], &Buffer::zeroed(len))?;
    }
    let counts = || {
        let log = log.lock();
        (log.allocations, log.frees)
    };
    assert_eq!(counts(), (8, 0));
    assert_eq!(log.lock().waits, 0);
    queue.device().release_memory()?;
    assert_eq!(counts(), (8, 8));
    Ok(())
}

#[test]
fn a_buffer_that_is_too_large_is_an_error_when_it_is_used() {
    let (queue, _) = Setup::new(arguments(0)).open();
    let error = launch(&queue, 1, [], &Buffer::zeroed(1 << 40)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert!(error.to_string().contains("at most 16777216 bytes"), "{error}");

    let absurd = Buffer::filled([usize::MAX, 3], 1u16);
    let errors = [
        queue.submit(|h| h.fill(&absurd, 0)).err(),
        absurd.to_vec().err(),
        absurd.get([5, 1]).err(),
    ];
    assert_eq!(errors.map(|error| error.map(|it| it.kind())), [Some(ErrorKind::OutOfMemory); 3]);
}
