//! Where a failed command's error goes, and where it does not.

use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

const LEN: usize = 1000;
const MESSAGE: &str = "the source failed with code";

/// Fills `target` with ones, and panics unless `code` is zero. The code comes from a buffer, so that
/// nothing can know in advance that the launch will succeed.
fn source(queue: &Queue, target: &Buffer<u32>, code: u32) -> sycl::Result<Event> {
    let code = Buffer::from_slice(&[code]);
    queue.submit(|h| {
        let (code, target) = (h.read(&code), h.write(target));
        h.parallel_for(LEN, move |i| {
            assert!(code[0] == 0 || i != LEN - 1, "the source failed with code {};", code[0]);
            target.set(i, 1);
        })
    })
}

fn sum<const N: usize>(
    queue: &Queue,
    inputs: [&Buffer<u32>; N],
    output: &Buffer<u32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (inputs, output) = (inputs.map(|input| h.read(input)), h.write(output));
        h.parallel_for(LEN, move |i| {
            output.set(i, inputs.iter().fold(0, |sum, input| input[i].wrapping_add(sum)));
        })
    })
}

fn buffers<const N: usize>() -> [Buffer<u32>; N] {
    [(); N].map(|()| Buffer::zeroed(LEN))
}

#[track_caller]
fn fails_with<T>(result: sycl::Result<T>, code: u32) {
    error_of(result, ErrorKind::KernelPanic, &[&format!("{MESSAGE} {code};")]);
}

fn finish(submitted: sycl::Result<Event>) -> sycl::Result<()> {
    submitted?.wait()
}

#[test]
fn the_error_comes_out_of_the_event_the_queue_and_each_read() {
    on_each_device(|queue| {
        let [target] = buffers();
        let event = source(queue, &target, 7)?;
        fails_with(event.wait(), 7);
        fails_with(event.wait(), 7);
        fails_with(queue.wait(), 7);
        queue.wait()?;
        fails_with(target.to_vec(), 7);
        fails_with(target.get(0), 7);
        fails_with(target.copy_to_slice(5, &mut [0]), 7);
        fails_with(target.reshape([10, LEN / 10]).and_then(|matrix| matrix.to_vec()), 7);
        Ok(())
    });
}

#[test]
fn the_queue_reports_a_failure_whose_event_and_buffer_are_gone() {
    on_each_device(|queue| {
        source(queue, &buffers::<1>()[0], 8)?;
        source(queue, &buffers::<1>()[0], 0)?;
        fails_with(queue.wait(), 8);
        queue.wait()
    });
}

#[test]
fn it_follows_a_chain_of_kernels_and_copies() {
    on_each_device(|queue| {
        let others = [queue.clone(), Queue::on(queue.device())?, host_queue()?];
        for (other, wait_first) in others.iter().flat_map(|other| [(other, false), (other, true)]) {
            let chain = buffers::<10>();
            let first = source(queue, &chain[0], 3)?;
            if wait_first {
                fails_with(first.wait(), 3);
            }
            let mut events = Vec::new();
            for (step, pair) in chain.windows(2).enumerate() {
                let queue = if step % 3 == 1 { other } else { queue };
                events.push(match step {
                    2 | 6 => queue.submit(|h| h.copy(&pair[0], &pair[1]))?,
                    _ => sum(queue, [&pair[0]], &pair[1])?,
                });
            }
            chain.iter().rev().for_each(|buffer| fails_with(buffer.to_vec(), 3));
            events.iter().for_each(|event| fails_with(event.wait(), 3));
        }
        Ok(())
    });
}

#[test]
fn any_one_of_many_inputs_fails_the_command() {
    on_each_device(|queue| {
        for failing in 0..=11 {
            let (inputs, [output, later]) = (buffers::<11>(), buffers());
            for (index, input) in (1..).zip(&inputs) {
                source(queue, input, if index == failing { index } else { 0 })?;
            }
            sum(queue, inputs.each_ref(), &output)?;
            sum(queue, [&output], &later)?;
            match failing {
                0 => assert_holds(&later, [11; LEN])?,
                _ => fails_with(later.to_vec(), failing),
            }
        }
        Ok(())
    });
}

#[test]
fn independent_commands_and_inputs_are_unaffected() {
    on_each_device(|queue| {
        let [before, bad, worse, after, mixed, clean] = buffers();
        source(queue, &before, 0)?;
        source(queue, &bad, 1)?;
        source(queue, &worse, 2)?;
        let good = source(queue, &after, 0)?;
        sum(queue, [&before, &bad], &mixed)?;
        sum(queue, [&before, &after], &clean)?;
        good.wait()?;
        assert_holds(&clean, [2; LEN])?;
        assert_holds(&before, [1; LEN])?;
        fails_with(worse.to_vec(), 2);
        fails_with(mixed.to_vec(), 1);
        Queue::on(queue.device())?.wait()
    });
}

#[test]
fn only_a_whole_overwrite_clears_a_buffer() {
    type Overwrite<'a> = dyn Fn(&Buffer<u32>) -> sycl::Result<()> + 'a;
    on_each_device(|queue| {
        let twos = Buffer::filled(LEN, 2);
        let overwrites: [&Overwrite; 3] = [
            &|target| queue.submit(|h| h.fill(target, 2)).map(drop),
            &|target| queue.submit(|h| h.copy(&twos, target)).map(drop),
            &|target| target.copy_from_slice(0, &[2; LEN]),
        ];
        for (overwrite, wait_first) in overwrites.iter().flat_map(|o| [(o, false), (o, true)]) {
            let [target, output] = buffers();
            source(queue, &target, 4)?;
            if wait_first {
                fails_with(finish(source(queue, &target, 0)), 4);
                fails_with(target.copy_from_slice(0, &[2]).and_then(|()| target.to_vec()), 4);
            }
            overwrite(&target)?;
            sum(queue, [&target], &output)?;
            assert_holds(&output, [2; LEN])?;
            assert_holds(&target, [2; LEN])?;
        }
        Ok(())
    });
}

#[test]
fn a_command_with_a_failed_input_does_not_run_on_it() {
    on_each_device(|queue| {
        let [ones, total] = buffers();
        source(queue, &ones, 5)?;
        let mapped = queue.collect(|h| {
            let ones = h.read(&ones);
            h.parallel_map(LEN, move |i| 1 / ones[i])
        });
        fails_with(mapped.and_then(|mapped| mapped.to_vec()), 5);
        let reduced = queue.submit(|h| {
            let ones = h.read(&ones);
            h.parallel_reduce(LEN, &total, 0, move |i| 1 / ones[i], |a, b| a + b)
        });
        fails_with(finish(reduced), 5);
        fails_with(total.get(0), 5);
        Ok(())
    });
}

#[test]
fn a_failure_is_kept_through_thousands_of_later_launches() {
    on_each_device(|queue| {
        let [early, busy, late, output] = buffers();
        source(queue, &early, 6)?;
        for round in 1..=1500 {
            source(queue, &busy, 0)?;
            if round % 100 == 0 {
                fails_with(finish(source(queue, &buffers::<1>()[0], round)), round);
            }
        }
        source(queue, &late, 9)?;
        sum(queue, [&early], &output)?;
        assert_holds(&busy, [1; LEN])?;
        fails_with(output.to_vec(), 6);
        fails_with(late.to_vec(), 9);
        Ok(())
    });
}
