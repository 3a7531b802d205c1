//! Recordings.

use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use super::{POISON, count, gate, is_poisoned, mix, step};

#[test]
fn each_replay_runs_the_commands_in_order_on_the_contents_of_that_time() {
    on_each_device(|queue| {
        let [input, state, snapshot, scratch] = [(); 4].map(|()| Buffer::filled(300, 1));
        let once = queue.record(|queue| {
            queue.submit(|h| h.fill(&scratch, 3))?;
            let counted = queue.submit(|h| count(h, &scratch.slice(1..), 4))?;
            queue.submit(|h| {
                h.depends_on(&counted);
                mix(h, &input, &state)
            })?;
            queue.submit(|h| mix(h, &scratch, &state))?;
            queue.submit(|h| h.copy(&state, &snapshot)).map(drop)
        })?;
        let twice = queue
            .record(|queue| (0..2).try_for_each(|_| queue.submit(|h| h.replay(&once)).map(drop)))?;
        drop(scratch);
        assert_holds(&state, [1; 300])?;

        let mut model = vec![1; 300];
        for (value, recording, times) in
            [(5, &once, 1), (6, &twice, 2), (7, &once, 1), (8, &twice, 2)]
        {
            host_queue()?.submit(|h| h.fill(&input, value))?;
            queue.submit(|h| h.replay(recording))?;
            for (model, scratch) in model.iter_mut().zip(3..) {
                (0..times).for_each(|_| *model = step(step(*model, value), scratch));
            }
        }
        drop((once, twice));
        assert_holds(&snapshot, model)
    });
}

#[test]
fn a_failure_in_one_replay_leaves_the_next_alone() {
    on_each_device(|queue| {
        let [good, input, middle, output] = [(); 4].map(|()| Buffer::filled(4, 1));
        let recording = queue.record(|queue| {
            queue.submit(|h| h.fill(&middle, 0))?;
            queue.submit(|h| mix(h, &good, &middle))?;
            queue.submit(|h| mix(h, &input, &middle))?;
            queue.submit(|h| h.copy(&middle, &output)).map(drop)
        })?;
        let run = |value| {
            queue.submit(|h| h.fill(&input, value))?;
            let (event, copy) = (queue.submit(|h| h.replay(&recording))?, Buffer::zeroed(4));
            queue.submit(|h| mix(h, &output, &copy)).map(|_| (event, copy))
        };
        for (value, (event, copy)) in
            [2, POISON, 3].map(|value| run(value).map(|it| (value, it))).map(Result::unwrap)
        {
            if value == POISON {
                is_poisoned(event.wait());
                is_poisoned(copy.to_vec());
            } else {
                assert_holds(&copy, [step(0, step(step(0, 1), value)); 4])?;
            }
        }
        is_poisoned(queue.wait());
        queue.submit(|h| mix(h, &Buffer::filled(4, POISON), &input))?;
        is_poisoned(queue.submit(|h| h.replay(&recording))?.wait());
        assert_holds(&good, [1; 4])
    });
}

#[test]
fn what_cannot_be_recorded_is_refused() {
    on_each_device(|queue| {
        let (values, mut escaped) = (Buffer::zeroed(4), None);
        let outside = queue.submit(|h| count(h, &values, 0))?;
        let unsupported = |result: sycl::Result<()>, phrase| {
            _ = error_of(result, ErrorKind::Unsupported, &[phrase])
        };
        let recording = queue.record(|lent| {
            let inside = lent.submit(|h| h.fill(&values, 1))?;
            let after = |queue: &Queue, event| {
                let submitted = queue.submit(|h| {
                    h.depends_on(event);
                    h.fill(&values, 2)
                });
                submitted.map(drop)
            };
            unsupported(inside.wait(), "only in a replay");
            unsupported(after(queue, &inside), "only in a replay");
            unsupported(after(lent, &outside), "outside it");
            unsupported(lent.wait(), "runs nothing");
            unsupported(gate(lent, &values).map(drop), "cannot be recorded");
            let squares = lent.collect(|h| h.parallel_map(3, |i| i * i))?;
            error_of(squares.to_vec(), ErrorKind::InvalidAccess, &["no contents yet"]);
            escaped = Some((lent.clone(), squares));
            Ok(())
        })?;
        let (lent, squares) = escaped.unwrap();
        unsupported(lent.submit(|h| h.fill(&values, 3)).map(drop), "has ended");
        if queue.device() != host_queue()?.device() {
            unsupported(host_queue()?.submit(|h| h.replay(&recording)).map(drop), "cannot run on");
        }
        let empty = queue.record(|_| Ok(()))?;
        queue.submit(|h| h.replay(&empty))?.wait()?;
        queue.submit(|h| h.replay(&recording))?;
        assert_holds(&squares, [0, 1, 4])?;
        assert_holds(&values, [1; 4])
    });
}
