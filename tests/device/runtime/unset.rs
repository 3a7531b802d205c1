//! Elements that a `write_only` kernel does not write never expose the contents of other buffers.

use sycl_tests::checker;
use sycl_tests::prelude::*;

use super::{POISON, count, mix};

/// No other test has buffers of this size, so these reuse each other's memory.
const LEN: usize = 1777;
const SECRET: u32 = 0x5ec2_e700;

/// Leaves [`SECRET`] in the memory that the next few buffers get.
fn leave_secrets(queue: &Queue) -> sycl::Result<()> {
    let buffers = [(); 8].map(|()| Buffer::zeroed(LEN));
    for buffer in &buffers {
        queue.submit(|h| h.fill(buffer, SECRET))?;
    }
    buffers.iter().try_for_each(|buffer| buffer.get(0).map(drop))
}

/// A buffer of zeros, unless `input` is poisoned. Then the kernel fails before it writes anything.
fn zeros(queue: &Queue, input: u32) -> sycl::Result<Buffer<u32>> {
    let input = Buffer::filled(1, input);
    queue.collect(|h| {
        let input = h.read(&input);
        h.parallel_map(LEN, move |_| {
            assert!(input[0] != POISON, "poisoned");
            0
        })
    })
}

#[test]
fn it_is_zero_or_what_it_was_whatever_the_memory_held() {
    if checker::is_on() {
        return;
    }
    on_each_device(|queue| {
        let copy_of_failure = |queue: &Queue, to: &Buffer<u32>| {
            let from = zeros(queue, POISON)?;
            queue.submit(|h| h.copy(&from, to)).map(drop)
        };
        for history in 0..10 {
            leave_secrets(queue)?;
            let mut values = Buffer::filled(LEN, 7);
            match history {
                0 => {}
                1 => values = Buffer::from_slice(&[7; LEN]),
                2 => _ = queue.submit(|h| h.fill(&values.slice(5..9), 7))?,
                3 => _ = sycl_tests::devices::host_queue()?.submit(|h| h.fill(&values, 7))?,
                4 => values = zeros(queue, POISON)?,
                5 => {
                    queue.submit(|h| h.fill(&values, 7))?;
                    copy_of_failure(queue, &values)?;
                }
                6 => {
                    let recording = queue.record(|queue| copy_of_failure(queue, &values))?;
                    queue.submit(|h| h.replay(&recording))?;
                }
                7 => {
                    let failed = zeros(queue, POISON)?;
                    failed.get(0).unwrap_err();
                    queue.submit(|h| mix(h, &failed, &values))?;
                }
                // A launch in parts, whose first succeeds.
                8 if queue.device().backend() != sycl::BackendKind::Host => {
                    let part = queue.device().max_compute_units() << 21;
                    let recording = queue.record(|queue| {
                        queue.submit(|h| h.parallel_for(5 * part, move |i| assert!(i != part)))?;
                        zeros(queue, 0).map(|made| values = made)
                    })?;
                    queue.submit(|h| h.replay(&recording))?.wait().unwrap_err();
                }
                _ => drop(queue.record(|queue| zeros(queue, 0).map(|made| values = made))?),
            }
            let set_first = |queue: &Queue| {
                queue.submit(|h| {
                    let values = h.write_only(&values);
                    h.parallel_for(1, move |i| values.set(i, 7))
                })
            };
            if history % 2 == 0 {
                set_first(queue)?;
            } else {
                let recording = queue.record(|queue| set_first(queue).map(drop))?;
                queue.submit(|h| h.replay(&recording))?;
            }
            let foreign = values.to_vec()?.into_iter().find(|value| ![0, 7].contains(value));
            assert_eq!(foreign, None, "after history {history}");
        }
        Ok(())
    });
}

#[test]
fn what_another_accessor_reads_is_not_cleared() {
    on_each_device(|queue| {
        let input = Buffer::zeroed(8);
        queue.submit(|h| count(h, &input, 1))?;
        // It may yet fail when the next command is submitted.
        let values = queue.collect(|h| {
            let input = h.read(&input);
            h.parallel_map(8, move |i| input[i].strict_mul(2))
        })?;
        queue.submit(|h| {
            let (all, kept) = (h.write_only(&values), h.write(&values.slice(3..5)));
            h.parallel_for(6, move |i| all.set(i + i / 3 * 2, kept.get(i / 3)))
        })?;
        assert_holds(&values, [8, 8, 8, 8, 10, 10, 10, 10])
    });
}
