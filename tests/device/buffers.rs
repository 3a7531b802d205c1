//! Buffers from the host's side, and the commands that need no kernel of the user's.

use std::fmt::Debug;

use sycl_tests::library;
use sycl_tests::prelude::*;

#[test]
fn each_constructor_reaches_the_device() {
    on_each_device(|queue| {
        let buffers = [
            (Buffer::from_slice(&[2u32, 4, 6]), vec![1, 2, 3]),
            (Buffer::from_vec((0..1000).map(|i| 2 * i).collect()), (0..1000).collect()),
            (Buffer::filled(777, 10), vec![5; 777]),
            (Buffer::zeroed(1025), vec![0; 1025]),
            (Buffer::zeroed(0), vec![]),
            (Buffer::from_vec(vec![]), vec![]),
        ];
        for (buffer, halves) in buffers {
            assert_eq!((buffer.len(), buffer.extent()), (halves.len(), halves.len()));
            library::divide(queue, &buffer, 2)?;
            assert_holds(&buffer, halves)?;
        }
        Ok(())
    });
}

#[test]
fn new_buffers_do_not_show_what_freed_memory_held() {
    on_each_device(|queue| {
        for round in 1..10 {
            let (zeroed, filled) = (Buffer::zeroed(5000), Buffer::filled(5000, round));
            for (buffer, value) in [(zeroed, 0), (filled, round)] {
                library::divide(queue, &buffer, 1)?;
                assert_holds(&buffer, [value; 5000])?;
                queue.submit(|h| h.fill(&buffer, u32::MAX))?.wait()?;
            }
        }
        Ok(())
    });
}

#[test]
fn reshaping_keeps_what_the_device_wrote_in_row_major_order() {
    on_each_device(|queue| {
        let flat = Buffer::from_vec((0..24).map(|i| 3 * i).collect());
        library::divide(queue, &flat, 3)?;
        let matrix = flat.reshape([4, 6])?;
        assert_eq!((matrix.extent(), matrix.len(), matrix.get([2, 5])?), ([4, 6], 24, 17));
        let cube = matrix.reshape([2, 3, 4])?;
        assert_eq!((cube.extent(), cube.get([1, 0, 2])?), ([2, 3, 4], 14));
        assert_holds(&cube.reshape(24)?, 0..24)
    });
}

#[test]
fn partial_copies_mix_with_the_device_s_writes() {
    on_each_device(|queue| {
        let (buffer, mut model) = (Buffer::filled(300, 1 << 30), vec![1u32 << 30; 300]);
        for (offset, len) in [(0, 1), (299, 1), (17, 100), (300, 0), (0, 300), (110, 13)] {
            let fresh: Vec<u32> = (0..len).map(|i| (i + 1) << 20).collect();
            buffer.copy_from_slice(offset, &fresh)?;
            model[offset..][..fresh.len()].copy_from_slice(&fresh);
            library::divide(queue, &buffer, 2)?;
            model.iter_mut().for_each(|value| *value /= 2);

            let mut part = [0; 40];
            buffer.copy_to_slice(100, &mut part)?;
            assert_eq!(part, model[100..140]);
            assert_eq!(buffer.get(299)?, model[299]);
        }
        assert_holds(&buffer, model)
    });
}

fn fill_and_copy<T: Element + PartialEq + Debug>(
    queue: &Queue,
    old: T,
    new: T,
) -> sycl::Result<()> {
    for len in [0, 1, 3, 1001] {
        let (source, target) = (Buffer::filled(len, old), Buffer::filled(len, old));
        queue.submit(|h| h.fill(&source, new))?;
        queue.submit(|h| h.copy(&source, &target))?;
        queue.submit(|h| h.fill(&source, old))?;
        assert_holds(&target, vec![new; len])?;
        assert_holds(&source, vec![old; len])?;
    }
    Ok(())
}

#[test]
fn fill_and_copy_take_elements_of_any_size() {
    on_each_device(|queue| {
        fill_and_copy(queue, (), ())?;
        fill_and_copy(queue, false, true)?;
        fill_and_copy(queue, 1u16, 0xabcd)?;
        fill_and_copy(queue, [1u8, 2, 3], [4, 5, 6])?;
        fill_and_copy(queue, 1.5f32, -2.25)?;
        fill_and_copy(queue, 0u64, 0x0102_0304_0506_0708)?;
        fill_and_copy(queue, None, Some((1u8, 2u32)))?;
        fill_and_copy(queue, [0u32; 67], std::array::from_fn(|i| i as u32))
    });
}

#[test]
fn fill_and_copy_in_two_and_three_dimensions() {
    on_each_device(|queue| {
        let source = Buffer::from_vec((0..35).collect()).reshape([5, 7])?;
        let (matrix, cube) =
            (Buffer::<i32, _>::zeroed([5, 7]), Buffer::<i32, _>::zeroed([2, 3, 5]));
        queue.submit(|h| h.copy(&source, &matrix))?;
        queue.submit(|h| h.fill(&cube, -1))?;
        assert_holds(&matrix, 0..35)?;
        assert_holds(&cube, [-1; 30])
    });
}

#[test]
fn a_large_buffer_goes_there_and_back() {
    on_each_device(|queue| {
        let len = (5 << 20) + 3;
        let (source, target) = (Buffer::from_vec((0..len).collect()), Buffer::zeroed(len as usize));
        queue.submit(|h| h.copy(&source, &target))?;
        assert_holds(&target, 0u32..len)
    });
}

#[test]
fn dropping_buffers_and_queues_with_work_in_flight() {
    on_each_device(|queue| {
        let mut current = Buffer::filled(20_000, 1 << 30);
        for _ in 0..30 {
            let (queue, next) = (Queue::on(queue.device())?, Buffer::zeroed(20_000));
            library::divide(&queue, &current, 2)?;
            queue.submit(|h| h.copy(&current, &next))?;
            current = next;
        }
        assert_holds(&current, vec![1; 20_000])
    });
}
