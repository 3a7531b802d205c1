//! Buffers on devices that have the host's memory, and work on devices that have a time limit.

use sycl::{BackendKind, DeviceType};
use sycl_tests::child;
use sycl_tests::prelude::*;

use super::{POISON, count, is_poisoned, mix, step};

/// Enough to be imported, and no whole number of pages.
const LEN: usize = 40_001;

pub(super) fn is_masked() -> bool {
    std::env::var("SYCL_MASK").is_ok_and(|mask| mask.contains("unified-memory"))
}

#[test]
fn a_vector_is_used_in_place_by_a_device_that_is_the_processor() {
    on_each_device(|queue| {
        let (elements, input) = (vec![5; LEN], Buffer::from_vec((0..LEN as u32).collect()));
        let (address, output) = (elements.as_ptr(), Buffer::from_vec(elements));
        queue.submit(|h| mix(h, &input, &output))?;
        assert_holds(&output, (0..LEN as u32).map(|it| step(5, it)))?;
        let device = queue.device();
        let has_driver = ![BackendKind::Cpu, BackendKind::Host].contains(&device.backend());
        if device.device_type() == DeviceType::Cpu && !(has_driver && is_masked()) {
            // PoCL has no shared system memory, so there the vector has moved, and must not move again.
            let has_moved = device.driver().contains("PoCL");
            let address = if has_moved { output.host_read()?.as_ptr() } else { address };
            queue.submit(|h| mix(h, &input, &output))?;
            assert_eq!(output.host_read()?.as_ptr(), address);
        }
        Ok(())
    });
}

#[test]
fn the_host_and_the_device_take_turns_with_a_large_buffer() {
    on_each_device(|queue| {
        // These may share pages.
        let [input, output] = [1, 2].map(|value| Buffer::from_vec(vec![value; LEN]));
        queue.submit(|h| mix(h, &input, &output))?;
        let replay = queue.record(|queue| queue.submit(|h| mix(h, &input, &output)).map(drop))?;
        input.host_write()?.fill(3);
        queue.submit(|h| h.replay(&replay))?;
        assert_holds(&output, [step(step(2, 1), 3); LEN])?;

        input.copy_from_slice(LEN - 1, &[POISON])?;
        is_poisoned(queue.submit(|h| mix(h, &input, &output))?.wait());
        is_poisoned(output.host_read());
        queue.submit(|h| count(h, &output, 7))?;
        queue.submit(|h| h.fill(&input.slice(1..), 9))?;
        queue.submit(|h| h.copy(&input.slice(..2), &output.slice(LEN - 2..)))?;
        assert_holds(&output, (7..LEN as u32 + 5).chain([3, 9]))
    });
}

#[test]
#[ignore = "runs as a child of another test"]
fn under_a_mask() {
    the_host_and_the_device_take_turns_with_a_large_buffer();
    super::model::random_graphs_on_one_device();
}

#[test]
fn copies_and_launches_in_parts_give_the_same_results() {
    on_each_device(|queue| {
        let device = queue.device();
        if device.native().is_ok() {
            for mask in ["unified-memory", "time-limit=4"] {
                let variables = [("SYCL_DEVICE", &*device.selector()), ("SYCL_MASK", mask)];
                child::run_with("runtime::unified::under_a_mask", &variables);
            }
        }
        Ok(())
    });
}
