//! Small reads on the host of what the device is still writing.

use sycl_tests::prelude::*;

use super::{POISON, is_poisoned, mix, step};

#[test]
fn each_read_gives_the_latest_result_or_its_failure() {
    on_each_device(|queue| {
        let [input, state] = [(); 2].map(|()| Buffer::filled(20, 1));
        let mut model = 1;
        for value in 0..150 {
            queue.submit(|h| h.fill(&input, value))?;
            let event = queue.submit(|h| mix(h, &input, &state))?;
            model = step(model, value);
            assert_holds(
                &state.slice(..1 + value as usize % 20),
                vec![model; 1 + value as usize % 20],
            )?;
            assert!(value % 7 != 0 || event.is_complete());
        }
        for len in [1, 20] {
            let (copy, mut seen) = (Buffer::zeroed(20), [7; 20]);
            queue.submit(|h| h.fill(&state, 0))?;
            queue.submit(|h| mix(h, &Buffer::filled(20, POISON), &state))?;
            queue.submit(|h| h.copy(&state, &copy))?;
            is_poisoned(copy.copy_to_slice(0, &mut seen[..len]));
            assert_eq!(seen, [7; 20]);
        }
        is_poisoned(queue.wait());
        Ok(())
    });
}

#[test]
fn a_read_may_start_and_end_within_a_word() {
    on_each_device(|queue| {
        let model: Vec<u8> = (100..153).collect();
        let (source, bytes) = (Buffer::from_slice(&model), Buffer::zeroed(53));
        for range in [0..1, 3..5, 1..48, 1..49, 4..52, 51..53] {
            queue.submit(|h| h.fill(&bytes, 0))?;
            queue.submit(|h| h.copy(&source, &bytes))?;
            assert_holds(&bytes.slice(range.clone()), model[range].to_vec())?;
        }
        Ok(())
    });
}
