//! What `Read` and `Write` offer, and what they refuse.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sycl_tests::prelude::*;

use crate::ids::Id;

fn every_method<E: Id>(extent: E) {
    on_each_device(|queue| {
        let len = extent.product();
        let input = Buffer::from_vec((0..len as u32).map(|i| i * i).collect()).reshape(extent)?;
        let output = Buffer::filled(extent, [1u32; 8]);
        queue.submit(|h| {
            let (input, output) = (h.read(&input), h.write(&output));
            assert_eq!((input.len(), input.extent()), (len, extent));
            assert_eq!((output.len(), output.extent()), (len, extent));
            h.parallel_for(extent, move |id| {
                let mut seen = output.get(id);
                seen[0] += input[id];
                seen[1] += input.get(id);
                seen[2] += input.as_slice()[id.position(input.extent())];
                // SAFETY: the launch has the extent of both buffers.
                unsafe {
                    seen[3] += input.get_unchecked(id);
                    output.set_unchecked(id, seen);
                    seen = output.get_unchecked(id);
                }
                seen[4] = (input.len() + input.as_slice().len()) as u32;
                output.set(id, seen);
                output.update(id, |seen| {
                    seen[5] = output.len() as u32;
                    seen[6] = id.position(output.extent()) as u32;
                });
            })
        })?;
        let len = len as u32;
        let row = |i| [i * i + 1, i * i + 1, i * i + 1, i * i + 1, 2 * len, len, i, 1];
        assert_holds(&output, (0..len).map(row))
    });
}

#[test]
fn every_method_in_each_dimension() {
    every_method(301);
    every_method([13, 17]);
    every_method([3, 5, 7]);
}

#[test]
fn two_writes_of_one_buffer_see_each_other() {
    on_each_device(|queue| {
        let values = Buffer::from_vec((0..100u32).collect());
        queue.submit(|h| {
            let (a, b) = (h.write(&values), h.write(&values));
            h.parallel_for(100, move |i| {
                let old = b.get(i);
                a.set(i, old + 1000);
                b.set(i, b.get(i) + old);
                a.set(i, a.get(i) + 1);
            })
        })?;
        assert_holds(&values, (0..100).map(|i| 2 * i + 1001))
    });
}

#[test]
fn accessors_can_be_kept_in_arrays_and_chosen_at_run_time() {
    on_each_device(|queue| {
        let inputs = [10, 20, 30].map(|len| Buffer::filled(len, len as u32));
        let outputs = [(); 2].map(|()| Buffer::<u32>::zeroed(6));
        queue.submit(|h| {
            let twice = h.read(&inputs[0]);
            let inputs = inputs.each_ref().map(|buffer| h.read(buffer));
            let outputs = outputs.each_ref().map(|buffer| h.write(buffer));
            h.parallel_for(6, move |i| {
                let input = inputs[i % 3];
                outputs[i % 2].set(i, input[input.len() - 1] + input.len() as u32 + twice[i]);
            })
        })?;
        assert_holds(&outputs[0], [30, 0, 70, 0, 50, 0])?;
        assert_holds(&outputs[1], [0, 50, 0, 30, 0, 70])
    });
}

#[test]
fn conflicting_accessors_are_refused_and_nothing_runs() {
    on_each_device(|queue| {
        let values = Buffer::from_slice(&[5u32]);
        let read_and_write = queue.submit(|h| {
            let (read, write) = (h.read(&values), h.write(&values));
            h.parallel_for(1, move |i| write.set(i, read[i] + 1))
        });
        let read_of_target = queue.submit(|h| {
            let read = h.read(&values);
            h.parallel_for_each(&values, move |i, value: &mut u32| *value += read[i])
        });
        let target_twice = queue.submit(|h| {
            h.parallel_for_each((&values, &values), |_, (a, b): (&mut u32, &mut u32)| *a += *b)
        });
        let write_of_total = queue.submit(|h| {
            let write = h.write(&values);
            h.parallel_reduce(1, &values, 0, move |i| write.get(i) + 1, |a, b| a + b)
        });
        for result in [read_and_write, read_of_target, target_twice, write_of_total] {
            error_of(result, ErrorKind::InvalidAccess, &[]);
        }
        queue.wait()?;
        assert_holds(&values, [5])
    });
}

#[test]
fn an_accessor_gives_no_data_outside_its_kernel() {
    on_each_device(|queue| {
        let (input, output) = (Buffer::from_slice(&[1u32]), Buffer::from_slice(&[2u32]));
        queue.submit(|h| {
            let (read, write) = (h.read(&input), h.write(&output));
            let local = h.local::<u32, _>(1);
            let uses: [&dyn Fn(); 8] = [
                &|| _ = read[0],
                &|| _ = read.get(0),
                &|| _ = read.as_slice(),
                &|| _ = write.get(0),
                &|| write.set(0, 9),
                &|| write.update(0, |x| *x = 9),
                &|| _ = write.atomic(0).swap(9, Ordering::Relaxed),
                &|| local.set(0, 9),
            ];
            for (index, using) in uses.into_iter().enumerate() {
                assert!(catch_unwind(AssertUnwindSafe(using)).is_err(), "use {index} went through");
            }
            h.parallel_for(NdRange::new(1, 1), move |_| write.set(0, write.get(0) + read[0]))
        })?;
        assert_holds(&output, [3])
    });
}
