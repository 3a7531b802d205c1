//! Races between different ways to the same bytes.

use sycl::prelude::*;
use sycl::{DevicePtr, Usm};

use crate::{GLOBAL_RACE, assert_reports, checked};

#[test]
fn two_slices_of_a_buffer_overlap() {
    checked(|queue| {
        let halves = |second: usize| {
            let whole = Buffer::<u16>::zeroed(6000);
            queue.submit(|h| {
                let (low, high) = (h.write(&whole.slice(..3000)), h.write(&whole.slice(second..)));
                h.parallel_for(3000, move |i| {
                    low.set(i, 1); // low
                    high.set(i, 2); // high
                })
            })
        };
        halves(3000)?.wait()?;
        let lines = ["work-item 0 writes at high", "work-item 2999 writes at low"];
        assert_reports(halves(2999), &[GLOBAL_RACE, lines[0], lines[1]]);
        Ok(())
    });
}

#[test]
fn a_pointer_reaches_one_byte_of_an_element_of_another_item() {
    checked(|queue| {
        let patch = |shift: usize| {
            let words = Usm::<[u64; 3]>::device(queue.device(), 400)?;
            let bytes = DevicePtr::<u8>::from_address(words.as_ptr().address());
            queue.submit(|h| {
                let words = h.write(&words);
                h.parallel_for(399, move |i| {
                    words.set(i, [1; 3]); // whole
                    if i >= 300 {
                        // SAFETY: the byte is in the allocation, which this command writes.
                        unsafe { bytes.at(24 * i - shift).write(2) }; // byte
                    }
                })
            })
        };
        patch(0)?.wait()?;
        let lines = ["work-item 299 writes at whole", "work-item 300 writes at byte"];
        assert_reports(patch(1), &[GLOBAL_RACE, lines[0], lines[1]]);
        Ok(())
    });
}
