//! How a stream divides operations into batches.

use std::collections::HashMap;

use sycl_hal::{Device, MAX_PEEKED_WORDS, Step};

use super::*;
use crate::device::VulkanDevice;
use crate::estimate::{BUDGET, MIN_TIME};
use crate::testing::on_each_adapter;

fn on_each_stream(test: impl Fn(&VulkanDevice, &mut VulkanStream)) {
    on_each_adapter(|adapter| {
        let device = VulkanDevice::open(&adapter).unwrap();
        test(&device, &mut VulkanStream::new(&device.context, QueueIndex::FIRST).unwrap());
    });
}

#[test]
fn no_batch_is_over_budget() {
    on_each_stream(|device, stream| {
        let large = device.allocate(32 << 20).unwrap();
        // These keep the device busy, so that batches are held back.
        // SAFETY: the range fits, and the work is waited for.
        (0..8).for_each(|word| unsafe { stream.fill(&*large, 0, 32 << 20, word) }.unwrap());
        let mut batches = HashMap::<_, u64>::new();
        for time in
            [[MIN_TIME; 300], [BUDGET / 3; 300]].concat().into_iter().chain([BUDGET, MIN_TIME])
        {
            *batches.entry(stream.submitter.record(time, |_, _| ()).unwrap()).or_default() += time;
        }
        stream.mark(false).unwrap().wait().unwrap();
        assert!(batches.values().all(|&time| time <= BUDGET), "{batches:?}");
    });
}

/// Nothing here waits for a marker, so only the stream's thread can submit the last fills.
#[test]
fn what_is_held_back_starts_without_a_further_call() {
    on_each_stream(|device, stream| {
        let memory = device.allocate_mapped(4).unwrap();
        let word = memory.host_pointer().unwrap().cast::<u32>();
        for last in [100, 200, 300] {
            // SAFETY: the range fits, and the work is waited for.
            unsafe {
                (last - 99..=last).for_each(|value| stream.fill(&*memory, 0, 4, value).unwrap());
                while word.read_volatile() != last {
                    std::thread::yield_now();
                }
            }
        }
        stream.mark(false).unwrap().wait().unwrap();
    });
}

#[test]
fn a_peek_sees_earlier_work_and_no_later() {
    on_each_stream(|device, stream| {
        let memory = device.allocate(4 * MAX_PEEKED_WORDS as u64).unwrap();
        let value = |round: u32, index: usize| (round + index as u32).wrapping_mul(0x9e37_79b9);
        // More rounds than a batch has command buffers, and all unfinished at once.
        let start = |round| {
            let indices = (0..=round as usize % MAX_PEEKED_WORDS).rev();
            let offsets = indices.clone().map(|index| 4 * index as u64);
            // SAFETY: the words are in the allocation, and the work is waited for.
            unsafe {
                for (offset, index) in offsets.clone().zip(indices.clone()) {
                    stream.fill(&*memory, offset, 4, value(round, index)).unwrap();
                }
                let addresses: Vec<_> = offsets.map(|offset| memory.address() + offset).collect();
                let expected: Vec<_> = indices.map(|index| value(round, index)).collect();
                (stream.peek(&addresses).unwrap().unwrap(), expected)
            }
        };
        for (peek, expected) in (0..100).map(start).collect::<Vec<_>>() {
            assert_eq!(peek.wait().unwrap()[..expected.len()], expected);
        }
        stream.mark(false).unwrap().wait().unwrap();
    });
}

#[test]
fn the_marker_of_a_peek_covers_no_long_operation() {
    on_each_stream(|device, stream| {
        let memory = device.allocate(4).unwrap();
        // SAFETY: the word is in the allocation, and the work is waited for.
        let peek = unsafe { stream.peek(&[memory.address()]) }.unwrap().unwrap();
        let marker = peek.marker();
        let long = stream.submitter.record(BUDGET / 2, |_, _| ()).unwrap();
        assert!(downcast::<BatchEnd>(&*marker).signal().unwrap().1 < long);
        marker.wait().unwrap();
        stream.mark(false).unwrap().wait().unwrap();
    });
}

#[test]
fn a_recording_is_measured_and_runs_step_by_step_unless_it_is_quick() {
    on_each_stream(|device, stream| {
        let memory = device.allocate(4).unwrap();
        let fill = |word| Step::Fill { to: &*memory, offset: 0, bytes: 4, word };
        // SAFETY: the range fits.
        let list =
            unsafe { VulkanRecording::new(&device.context, &Vec::from_iter((0..600).map(fill))) };
        let list = list.unwrap();
        // Without the submit thread, each operation is a batch.
        stream.submitter.stop();
        let operations = |stream: &mut VulkanStream| {
            let before = stream.submitter.submit().unwrap();
            // SAFETY: the steps are valid, and the work is waited for.
            unsafe { stream.replay(&list) }.unwrap();
            stream.mark(false).unwrap().wait().unwrap();
            stream.gpu_timer.iter_mut().for_each(GpuTimer::collect);
            stream.submitter.submit().unwrap() - before
        };
        assert!(operations(stream) >= 600);
        if stream.gpu_timer.is_some() {
            assert!(list.parts.iter().all(|part| part.estimator.measured(1).is_some()));
            // Enough to outweigh what was measured.
            list.parts
                .iter()
                .for_each(|part| (0..9).for_each(|_| part.estimator.add_measurement(1, 1)));
            assert_eq!(operations(stream), 3);
            list.parts[0].estimator.add_measurement(1, 10 * BUDGET);
            assert!(operations(stream) > 256);
        }
    });
}
