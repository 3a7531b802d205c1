//! What a caller can get wrong. Each is a clear error that leaves the queue working.

use sycl_tests::library;
use sycl_tests::prelude::*;

use crate::ids::Id;

fn still_works(queue: &Queue) -> sycl::Result<()> {
    let values = Buffer::from_slice(&[8]);
    library::divide(queue, &values, 2)?;
    queue.wait()?;
    assert_holds(&values, [4])
}

fn refuses<E: Id>(queue: &Queue, global: E, group: E, parts: &[&str]) {
    let result = queue.submit(|h| h.parallel_for(NdRange::new(global, group), |it| it.barrier()));
    error_of(result, ErrorKind::InvalidLaunch, parts);
}

#[test]
fn a_group_that_does_not_divide_the_range_or_is_empty() {
    on_each_device(|queue| {
        refuses(queue, 1000, 64, &["1000", "64"]);
        refuses(queue, 4, 8, &["4", "8"]);
        refuses(queue, [16, 18], [4, 4], &["[16, 18]", "[4, 4]"]);
        refuses(queue, 8, 0, &[]);
        refuses(queue, 0, 0, &[]);
        refuses(queue, [4, 4], [0, 4], &[]);
        let empty = queue.submit(|h| h.parallel_for_work_group([2, 2], [4, 0], |_| {}));
        error_of(empty, ErrorKind::InvalidLaunch, &[]);
        still_works(queue)
    });
}

#[test]
fn a_group_too_large_for_the_device() {
    on_each_device(|queue| {
        let most = queue.device().max_work_group_size();
        let limit = most.to_string();
        refuses(queue, most + 1, most + 1, &[&limit]);
        refuses(queue, [2, most], [2, most], &[&limit]);
        refuses(queue, (1 << 32) + 1, (1 << 32) + 1, &[&limit]);
        refuses(queue, [1 << 32, 1 << 32], [1 << 32, 1 << 32], &[]);
        let hierarchical = queue.submit(|h| h.parallel_for_work_group(1, most + 1, |_| {}));
        error_of(hierarchical, ErrorKind::InvalidLaunch, &[&limit]);
        still_works(queue)
    });
}

#[test]
fn more_items_than_can_be_counted() {
    on_each_device(|queue| {
        let range = queue.submit(|h| h.parallel_for([usize::MAX, 3], |_| {}));
        error_of(range, ErrorKind::InvalidLaunch, &[]);
        let groups = queue.submit(|h| h.parallel_for_work_group(usize::MAX / 2, 64, |_| {}));
        error_of(groups, ErrorKind::InvalidLaunch, &[]);
        still_works(queue)
    });
}

#[test]
fn work_group_memory_without_groups_or_beyond_the_device_s() {
    on_each_device(|queue| {
        let without_groups = queue.submit(|h| {
            let tile = h.local::<u32, _>(4);
            h.parallel_for(4, move |i| tile.set(i, 1))
        });
        error_of(without_groups, ErrorKind::InvalidLaunch, &[]);

        let bytes = queue.device().local_mem_size();
        for words in [bytes / 4 + 1, (1 << 30) + 1, (1 << 62) + 1, usize::MAX] {
            let too_much = queue.submit(|h| {
                let tile = h.local::<u32, _>(words);
                h.parallel_for(NdRange::new(1, 1), move |_| tile.set(words - 1, 1))
            });
            error_of(too_much, ErrorKind::InvalidLaunch, &[&bytes.to_string()]);
        }
        still_works(queue)
    });
}

#[test]
fn a_buffer_too_large_for_the_device() {
    on_each_device(|queue| {
        for len in [1 << 46, usize::MAX] {
            let huge = Buffer::<u32>::zeroed(len);
            let result = library::divide(queue, &huge, 1).and_then(|event| event.wait());
            error_of(result, ErrorKind::OutOfMemory, &[]);
            error_of(huge.to_vec(), ErrorKind::OutOfMemory, &[]);
            let mapped = queue.collect(|h| h.parallel_map(len, |i| i));
            error_of(mapped.and_then(|buffer| buffer.get(0)), ErrorKind::OutOfMemory, &[]);
        }
        still_works(&Queue::on(queue.device())?)
    });
}

#[test]
fn host_access_outside_a_buffer() {
    let buffer = Buffer::from_vec((0..12u32).collect());
    let refused = |result: sycl::Result<()>| error_of(result, ErrorKind::InvalidAccess, &["12"]);
    refused(buffer.get(12).map(drop));
    refused(buffer.copy_from_slice(10, &[0; 3]));
    refused(buffer.copy_from_slice(usize::MAX, &[0; 2]));
    refused(buffer.copy_to_slice(13, &mut []));
    refused(buffer.copy_to_slice(0, &mut [0; 13]));
    assert_holds(&buffer, 0..12).unwrap();

    let matrix = buffer.reshape([3, 4]).unwrap();
    error_of(matrix.get([0, 4]), ErrorKind::InvalidAccess, &["[0, 4]", "[3, 4]"]);
    refused(matrix.reshape([5, 2]).map(drop));
    refused(Buffer::<u8>::zeroed(12).reshape([(1 << 63) + 6, 2]).map(drop));
}

#[test]
fn buffers_whose_extents_do_not_fit_the_command() {
    on_each_device(|queue| {
        let (short, long) = (Buffer::filled(7, 1u32), Buffer::filled(9, 2u32));
        let empty = Buffer::<u32>::zeroed(0);
        let results = [
            queue.submit(|h| h.copy(&short, &long)),
            queue.submit(|h| h.copy(&long, &short)),
            queue.submit(|h| h.parallel_for_each((&short, &long), |_, (a, b)| *a = *b)),
            queue.submit(|h| h.parallel_reduce(4, &empty, 0, |_| 1, |a, b| a + b)),
        ];
        for (index, result) in results.into_iter().enumerate() {
            let kind = result.err().map(|error| error.kind());
            let is_refusal =
                matches!(kind, Some(ErrorKind::InvalidAccess | ErrorKind::InvalidLaunch));
            assert!(is_refusal, "command {index} gave {kind:?}");
        }
        assert_holds(&short, [1; 7])?;
        assert_holds(&long, [2; 9])?;
        still_works(queue)
    });
}

#[test]
fn an_error_reads_the_same_through_debug_and_crosses_threads() {
    let error = Buffer::<u8>::zeroed(1).get(1).unwrap_err();
    let (display, debug) = (error.to_string(), format!("{error:?}"));
    assert_eq!(display, debug);
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert_eq!(std::thread::spawn(move || boxed.to_string()).join().unwrap(), display);
}
