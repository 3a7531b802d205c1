//! How a stream divides operations into batches.

use std::collections::HashMap;

use sycl_hal::{Device, Step};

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
