//! Recordings.

use std::thread;

use sycl::algorithms;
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
fn of_replays_in_flight_only_those_that_read_a_failed_one_fail() {
    on_each_device(|queue| {
        let [state, output] = [(); 2].map(|()| Buffer::zeroed(4));
        let input = Buffer::zeroed(4);
        let chained = queue.record(|queue| queue.submit(|h| mix(h, &input, &state)).map(drop))?;
        let independent = queue.record(|queue| {
            queue.submit(|h| h.fill(&output, 0))?;
            queue.submit(|h| mix(h, &input, &output)).map(drop)
        })?;
        for (recording, is_chained) in [(&chained, true), (&independent, false)] {
            for poisoned in [0, 1, 2, 3, 5] {
                queue.submit(|h| h.fill(&state, 0))?;
                let replay = |index| {
                    queue.submit(|h| {
                        h.fill(&input, if index == poisoned { POISON } else { index })
                    })?;
                    queue.submit(|h| h.replay(recording))
                };
                let events = (0..5).map(replay).collect::<sycl::Result<Vec<_>>>()?;
                for (index, event) in (0..5u32).zip(events).rev() {
                    match index == poisoned || is_chained && index > poisoned {
                        true => is_poisoned(event.wait()),
                        false => event.wait()?,
                    }
                }
            }
            match is_chained {
                true => assert_holds(&state, [(0..5).fold(0, step); 4])?,
                false => assert_holds(&output, [step(0, 4); 4])?,
            }
        }
        is_poisoned(queue.wait());
        Ok(())
    });
}

#[test]
fn each_replay_starts_from_what_the_buffers_made_inside_held() {
    on_each_device(|queue| {
        let makers: [&(dyn Fn() -> sycl::Result<Buffer<u32>> + Sync); 7] = [
            &|| Ok(Buffer::zeroed(3)),
            &|| Ok(Buffer::filled(3, 5)),
            &|| Ok(Buffer::from_slice(&[1, 2, 3])),
            &|| Ok(Buffer::from_vec(vec![9, 1, 2, 3, 9]).slice(1..4)),
            &|| {
                let made = Buffer::filled(3, 5);
                made.copy_from_slice(1, &[6]).map(|()| made)
            },
            &|| {
                let made = Usm::shared(queue.device(), 3)?;
                made.host_write()?[2] = 8;
                Ok(made.slice(..))
            },
            &|| {
                let made = Buffer::zeroed(3);
                queue.submit(|h| count(h, &made, 4)).map(|_| made)
            },
        ];
        let (input, output) = (Buffer::filled(3, 1), Buffer::zeroed(3));
        for make in makers {
            let commands = |queue: &Queue| {
                let made = thread::scope(|scope| scope.spawn(make).join().unwrap())?;
                queue.submit(|h| mix(h, &input, &made))?;
                queue.submit(|h| h.copy(&made, &output)).map(drop)
            };
            let once = queue.record(commands)?;
            let twice = queue.record(|queue| {
                (0..2).try_for_each(|_| queue.submit(|h| h.replay(&once)).map(drop))
            })?;
            let first = make()?.to_vec()?;
            for (value, recording) in [(1, &once), (2, &twice), (POISON, &once), (3, &once)] {
                queue.submit(|h| h.fill(&input, value))?;
                queue.submit(|h| h.replay(recording))?;
                match value {
                    POISON => is_poisoned(output.to_vec()),
                    _ => assert_holds(&output, first.iter().map(|&old| step(old, value)))?,
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_buffer_that_leaves_its_recording_is_reset_too() {
    on_each_device(|queue| {
        let mut kept = None;
        let recording = queue.record(|queue| {
            let (input, sums) = kept.insert((Buffer::filled(2, 3), Buffer::filled(2, 0.5f64)));
            queue.submit(|h| {
                let input = h.read(input);
                h.parallel_for_each(&*sums, move |i, sum| *sum += f64::from(input[i]))
            })?;
            Ok(())
        })?;
        let (input, sums): (Buffer<u32>, _) = kept.unwrap();
        error_of(sums.to_vec(), ErrorKind::InvalidAccess, &["no contents yet"]);
        for _ in 0..2 {
            assert_holds(&input, [3; 2])?;
            input.copy_from_slice(0, &[8])?;
            queue.submit(|h| h.replay(&recording))?;
            assert_holds(&sums, [3.5; 2])?;
        }
        Ok(())
    });
}

#[test]
fn recorded_algorithms_follow_their_input() {
    const LEN: u32 = 9000;
    on_each_device(|queue| {
        let [keys, sorted, sums] = [(); 3].map(|()| Buffer::<u32>::zeroed(LEN as usize));
        let recording = queue.record(|queue| {
            algorithms::sort(queue, &keys, &sorted)?;
            algorithms::inclusive_scan(queue, &sorted, &sums, 0, u32::wrapping_add)
        })?;
        for seed in 0..3 {
            let mut model: Vec<_> = (0..LEN).map(|i| step(i * 77_777, seed)).collect();
            keys.copy_from_slice(0, &model)?;
            queue.submit(|h| h.replay(&recording))?;
            model.sort_unstable();
            (1..model.len()).for_each(|i| model[i] = model[i].wrapping_add(model[i - 1]));
            assert_holds(&sums, model)?;
        }
        Ok(())
    });
}

#[test]
fn nothing_can_overtake_a_recorded_command() {
    on_each_device(|queue| {
        let values = Buffer::filled(6, 1);
        let [read, written, unused] = [0, 2, 4].map(|start| values.slice(start..start + 2));
        let refused = |result: sycl::Result<()>, phrase| {
            _ = error_of(result, ErrorKind::InvalidAccess, &[phrase])
        };
        let recording = queue.record(|lent| {
            lent.submit(|h| mix(h, &read, &written))?;
            refused(values.to_vec().map(drop), "read it after a replay");
            refused(written.host_read().map(drop), "read it after a replay");
            refused(gate(queue, &written).map(drop), "read it after a replay");
            refused(read.copy_from_slice(0, &[2]), "between replays");
            refused(read.host_write().map(drop), "between replays");
            refused(queue.submit(|h| h.copy(&written, &unused)).map(drop), "after a replay");
            refused(queue.submit(|h| h.fill(&read, 2)).map(drop), "between replays");
            queue.submit(|h| h.copy(&read, &unused))?;
            assert_holds(&read, [1; 2])?;
            unused.copy_from_slice(0, &[3, 3])?;
            // A thread that has no part in the recording is not concerned.
            thread::scope(|scope| scope.spawn(|| assert_holds(&written, [1; 2])).join().unwrap())
        })?;
        queue.submit(|h| h.replay(&recording))?;
        assert_holds(&values, [1, 1, step(1, 1), step(1, 1), 3, 3])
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
