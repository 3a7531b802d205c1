//! Barriers under every kind of control flow, and what happens when items miss one.

use sycl_abi::failure::DIVERGENT_BARRIER;
use sycl_tests::prelude::*;

/// More than one sub-group on any device, and not a multiple of one.
const SIZE: usize = 70;
const ITEMS: usize = 3 * SIZE;

/// Launches `kernel` with work-group memory and a run-time parameter.
fn launch(
    queue: &Queue,
    parameter: usize,
    kernel: impl Fn(&NdItem<'_>, Local<'_, u32>, usize) -> u32 + Copy + Send + Sync + 'static,
) -> sycl::Result<Vec<u32>> {
    let output = Buffer::<u32>::zeroed(ITEMS);
    queue.submit(|h| {
        let (output, tile) = (h.write(&output), h.local::<u32, _>(SIZE));
        h.parallel_for(NdRange::new(ITEMS, SIZE), move |it| {
            output.set(it.global_id(), kernel(&it, tile, parameter));
        })
    })?;
    output.to_vec()
}

/// Gives each item the value of the next in its group.
#[inline(never)]
fn rotate(it: &NdItem<'_>, tile: Local<'_, u32>, value: u32) -> u32 {
    tile.set(it.local_id(), value);
    it.barrier();
    let next = tile.get((it.local_id() + 1) % SIZE);
    it.barrier();
    next
}

/// The global id of the item so many places on in the same group.
fn ahead(id: usize, places: usize) -> u32 {
    (id / SIZE * SIZE + (id + places) % SIZE) as u32
}

#[test]
fn the_same_condition_on_both_sides_of_a_barrier() {
    on_each_device(|queue| {
        for n in [0, 1, 100, ITEMS] {
            let found = launch(queue, n, |it, tile, n| {
                let active = it.global_id() < n;
                let mut value = 0;
                if active {
                    value = it.global_id() as u32 + 1;
                }
                tile.set(it.local_id(), value);
                it.barrier();
                if active { value + tile.get(SIZE - 1 - it.local_id()) } else { 7 }
            })?;
            let value = |id| if id < n { id as u32 + 1 } else { 0 };
            let mirror = |id| id / SIZE * SIZE + SIZE - 1 - id % SIZE;
            assert_same(
                &found,
                (0..ITEMS).map(|id| if id < n { value(id) + value(mirror(id)) } else { 7 }),
            );
        }
        Ok(())
    });
}

#[test]
fn an_option_matched_on_both_sides_of_a_call_that_holds_a_barrier() {
    on_each_device(|queue| {
        let found = launch(queue, 3, |it, tile, n| {
            let mine = if it.local_id() % n == 0 { Some(1000) } else { None };
            let next = rotate(it, tile, it.global_id() as u32);
            match mine {
                Some(extra) => next + extra,
                None => next,
            }
        })?;
        assert_same(
            &found,
            (0..ITEMS).map(|id| ahead(id, 1) + 1000 * u32::from((id % SIZE).is_multiple_of(3))),
        );
        Ok(())
    });
}

#[test]
fn some_items_return_after_the_last_barrier() {
    on_each_device(|queue| {
        let found = launch(queue, 4, |it, tile, n| {
            tile.set(it.local_id(), it.global_id() as u32);
            it.barrier();
            if it.local_id() % n != 0 {
                return 1;
            }
            (0..=it.local_id()).map(|i| tile.get(i)).sum()
        })?;
        let sum = |id: usize| (id / SIZE * SIZE..=id).sum::<usize>() as u32;
        assert_same(
            &found,
            (0..ITEMS).map(|id| if (id % SIZE).is_multiple_of(4) { sum(id) } else { 1 }),
        );
        Ok(())
    });
}

#[test]
fn each_item_keeps_its_own_value_across_barriers_in_a_loop() {
    on_each_device(|queue| {
        let found = launch(queue, SIZE, |it, tile, size| {
            let i = it.local_id();
            tile.set(i, it.global_id() as u32);
            let mut step = 1;
            while step < size {
                it.barrier();
                let kept = if i >= step { tile.get(i - step) } else { 0 };
                it.barrier();
                tile.update(i, |sum| *sum += kept);
                step *= 2;
            }
            tile.get(i)
        })?;
        assert_same(&found, (0..ITEMS).map(|id| (id / SIZE * SIZE..=id).sum::<usize>() as u32));
        Ok(())
    });
}

#[test]
fn groups_take_different_paths_round_barriers() {
    fn walk(group: usize, rounds: usize, mut step: impl FnMut()) {
        'outer: for round in 0..rounds + group {
            for inner in 0..round {
                match (group + inner) % 4 {
                    0 => continue,
                    1 if round == 3 => continue 'outer,
                    3 if round == 5 => break 'outer,
                    _ => step(),
                }
            }
            if group == 1 {
                step();
            }
        }
    }
    on_each_device(|queue| {
        for rounds in [0, 2, 5] {
            let found = launch(queue, rounds, |it, tile, rounds| {
                let mut value = it.global_id() as u32;
                walk(it.group_id(), rounds, || value = rotate(it, tile, value));
                value
            })?;
            let expected = |id| {
                let mut steps = 0;
                walk(id / SIZE, rounds, || steps += 1);
                ahead(id, steps)
            };
            assert_same(&found, (0..ITEMS).map(expected));
        }
        Ok(())
    });
}

#[test]
fn a_loop_whose_end_the_items_agree_on_through_memory() {
    on_each_device(|queue| {
        let found = launch(queue, 9, |it, tile, modulus| {
            let mut value = it.global_id() as u32;
            loop {
                value = rotate(it, tile, value);
                if it.local_id() == 0 {
                    tile.set(0, value);
                }
                it.barrier();
                let done = (tile.get(0) as usize).is_multiple_of(modulus);
                it.barrier();
                if done {
                    return value;
                }
            }
        })?;
        assert_same(&found, (0..ITEMS).map(|id| ahead(id, 9 - id / SIZE * SIZE % 9)));
        Ok(())
    });
}

#[test]
fn items_rejoin_after_loops_of_different_lengths() {
    let steps = |start: usize| {
        let halve = |&x: &usize| (x > 1).then(|| if x % 2 == 0 { x / 2 } else { 3 * x + 1 });
        std::iter::successors(Some(start), halve).count() as u32
    };
    on_each_device(|queue| {
        let found =
            launch(queue, 5, move |it, tile, n| rotate(it, tile, steps(it.global_id() + n)))?;
        assert_same(&found, (0..ITEMS).map(|id| steps(ahead(id, 1) as usize + 5)));
        Ok(())
    });
}

#[test]
fn a_barrier_orders_writes_to_a_buffer() {
    on_each_device(|queue| {
        let (values, rounds) = (Buffer::from_vec((0..ITEMS as u32).collect()), 5);
        queue.submit(|h| {
            let values = h.write(&values);
            h.parallel_for(NdRange::new(ITEMS, SIZE), move |it| {
                for _ in 0..rounds {
                    let next = values.get(ahead(it.global_id(), 33) as usize);
                    it.barrier();
                    values.set(it.global_id(), next);
                    it.barrier();
                }
            })
        })?;
        assert_holds(&values, (0..ITEMS).map(|id| ahead(id, 33 * rounds)))
    });
}

#[test]
fn returning_before_a_barrier_fails_unless_the_whole_group_does() {
    on_each_device(|queue| {
        let returning_from = |first| {
            launch(queue, first, |it, _, first| {
                if it.global_id() >= first {
                    return 1;
                }
                it.barrier(); // fails: after a return
                2
            })
        };
        for first in [1, SIZE + 32, ITEMS - 1] {
            let parts = [marked!("after a return"), DIVERGENT_BARRIER];
            error_of(returning_from(first), ErrorKind::KernelPanic, &parts);
        }
        assert_same(&returning_from(SIZE)?, (0..ITEMS).map(|id| if id < SIZE { 2 } else { 1 }));
        Ok(())
    });
}

#[test]
fn items_at_different_barriers_or_rounds_fail() {
    on_each_device(|queue| {
        let split = launch(queue, 40, |it, _, n| {
            if it.local_id() < n {
                it.barrier();
                1
            } else {
                it.barrier();
                2
            }
        });
        error_of(split, ErrorKind::KernelPanic, &[file!(), DIVERGENT_BARRIER]);

        let uneven = launch(queue, 100, |it, _, odd_one| {
            for _ in 0..2 + usize::from(it.global_id() == odd_one) {
                it.barrier(); // fails: one round more
            }
            0
        });
        error_of(uneven, ErrorKind::KernelPanic, &[marked!("one round more"), DIVERGENT_BARRIER]);
        Ok(())
    });
}

#[test]
fn a_check_that_fails_for_one_item_before_a_barrier_in_a_loop() {
    on_each_device(|queue| {
        let with_victim = |victim| {
            launch(queue, victim, |it, tile, victim| {
                let mut value = it.global_id() as u32;
                for round in 0..victim % 3 + 4 {
                    let overrun = if it.global_id() == victim && round == 2 { 500 } else { 0 };
                    tile.set(it.local_id() + overrun, value); // fails: one item
                    it.barrier();
                    value = tile.get((it.local_id() + 1) % SIZE);
                    it.barrier();
                }
                value
            })
        };
        for victim in [0, SIZE + 33, ITEMS - 1] {
            let index = (victim % SIZE + 500).to_string();
            error_of(with_victim(victim), ErrorKind::KernelPanic, &[marked!("one item"), &index]);
            assert_same(&with_victim(ITEMS)?, (0..ITEMS).map(|id| ahead(id, 4)));
        }
        Ok(())
    });
}

#[test]
fn a_panic_ends_a_loop_that_only_the_failed_item_would_have_ended() {
    on_each_device(|queue| {
        let result = launch(queue, 3, |it, tile, last| {
            for round in 0.. {
                if it.local_id() == 0 {
                    assert!(round < last, "gave up in round {round}"); // fails: the leader
                    tile.set(0, u32::from(round == 2 * last));
                }
                it.barrier();
                let done = tile.get(0) == 1;
                it.barrier();
                if done {
                    break;
                }
            }
            0
        });
        error_of(result, ErrorKind::KernelPanic, &[marked!("the leader"), "gave up in round 3"]);
        Ok(())
    });
}

#[test]
fn a_panic_where_two_different_barriers_may_come_next() {
    on_each_device(|queue| {
        let with_victim = |victim| {
            launch(queue, victim, |it, tile, victim| {
                assert!(it.global_id() != victim, "item {victim}"); // fails: before a fork
                let id = it.global_id() as u32;
                match it.group_id() {
                    0 => rotate(it, tile, id),
                    1 => rotate(it, tile, rotate(it, tile, id)),
                    _ => id,
                }
            })
        };
        for victim in [5, SIZE + 64, 2 * SIZE] {
            let parts: [&str; 2] = [marked!("before a fork"), &format!("item {victim}")];
            error_of(with_victim(victim), ErrorKind::KernelPanic, &parts);
        }
        assert_same(&with_victim(ITEMS)?, (0..ITEMS).map(|id| ahead(id, [1, 2, 0][id / SIZE])));
        Ok(())
    });
}

#[test]
fn a_collective_behind_a_pointer_between_two_tests_of_one_value() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let (input, output) = (Buffer::from_vec((0..50u32).collect()), Buffer::<u32>::zeroed(50));
        queue.submit(|h| {
            let (input, output) = (h.read(&input), h.write(&output));
            h.parallel_for(NdRange::new(64, 64), move |it| {
                let sum = |value| it.group().reduce(value, |a: u32, b| a + b);
                let most = |value| it.group().reduce(value, u32::max);
                let combine: &dyn Fn(u32) -> u32 = if input.len() > 7 { &sum } else { &most };
                let id = it.global_id();
                let inside = id < input.len();
                let value = if inside { input[id] } else { 0 };
                let total = combine(value);
                if inside {
                    output.set(id, total);
                }
            })
        })?;
        assert_holds(&output, [(0..50).sum::<u32>(); 50])
    });
}

/// The sign of `factor` is known only to the driver's compiler.
#[test]
fn a_negated_float_outlives_a_barrier() {
    let factor = Specialised::new(-1i32);
    on_each_device(|queue| {
        let negated = launch(queue, 0, |it, tile, _| {
            let value = -(rotate(it, tile, it.global_id() as u32) as f32);
            rotate(it, tile, value.to_bits()) ^ value.to_bits() >> 1
        })?;
        let scaled = launch(queue, 0, move |it, tile, _| {
            let value = rotate(it, tile, it.global_id() as u32) as f32 * factor.get() as f32;
            rotate(it, tile, value.to_bits()) ^ value.to_bits() >> 1
        })?;
        let masked = launch(queue, 0, move |it, tile, _| {
            let value = rotate(it, tile, it.global_id() as u32) as f32;
            let value = f32::from_bits(value.to_bits() | (factor.get() as u32) << 31);
            rotate(it, tile, value.to_bits()) ^ value.to_bits() >> 1
        })?;
        let chosen = launch(queue, 0, move |it, tile, _| {
            let factor = if factor.get() < 0 { -1 } else { it.local_id() as i32 - 9 };
            let value = rotate(it, tile, it.global_id() as u32) as f32 * factor as f32;
            rotate(it, tile, value.to_bits()) ^ value.to_bits() >> 1
        })?;
        let bits = |id, places| (-(ahead(id, places) as f32)).to_bits();
        for found in [negated, scaled, masked, chosen] {
            assert_same(&found, (0..ITEMS).map(|id| bits(id, 2) ^ bits(id, 1) >> 1));
        }
        Ok(())
    });
}

/// The private array keeps a driver from vectorising the kernel, which would hide its fault.
#[test]
fn a_loop_sees_its_writes_through_a_pointer_that_outlives_a_barrier() {
    let rounds = std::hint::black_box(3);
    on_each_device(|queue| {
        let found = Buffer::<u32>::zeroed(3);
        queue.submit(|h| {
            let (found, tile) = (h.write(&found), h.local::<u32, _>(3));
            h.parallel_for(NdRange::new(3, 3), move |it| {
                tile.set(it.local_id(), 2 - it.local_id() as u32);
                it.barrier();
                let (place, mut seen) = (tile.get(it.local_id()) as usize % 3, 0u32);
                for round in 1..rounds + 1 {
                    it.barrier();
                    tile.set(place, round);
                    it.barrier();
                    seen = seen << 4 | tile.get(0);
                }
                it.barrier();
                let mut options = [0; 5];
                options[place] = seen;
                found.set(it.global_id(), options[2 - it.local_id()]);
            })
        })?;
        assert_holds(&found, [0x123; 3])
    });
}

/// Words that are never indexed, so that each stays in a register.
trait Registers: Copy + Default {
    /// Passes `carry` through each in turn.
    fn stir(&mut self, carry: u32) -> u32;
}

impl Registers for u32 {
    fn stir(&mut self, carry: u32) -> u32 {
        *self = self.wrapping_add(carry) ^ 0x9e37;
        *self
    }
}

impl<T: Registers> Registers for (T, T) {
    #[inline(always)]
    fn stir(&mut self, carry: u32) -> u32 {
        self.1.stir(self.0.stir(carry))
    }
}

#[test]
fn many_values_outlive_the_barriers_of_a_loop_with_two_ways_round() {
    type Four<T> = ((T, T), (T, T));
    fn run(id: u32, rounds: usize, exchange: impl Fn(u32) -> u32) -> u32 {
        let (mut state, mut round) = (Four::<Four<Four<(u32, u32)>>>::default(), 0);
        let mut last = id;
        while round < rounds {
            last = state.stir((last & 0xffff) + 1);
            if last & 48 == 0 {
                continue;
            }
            last ^= exchange(round as u32);
            round += 1;
        }
        state.stir(last)
    }
    on_each_device(|queue| {
        let found = launch(queue, 3, |it, tile, rounds| {
            run(it.global_id() as u32, rounds, |value| rotate(it, tile, value))
        })?;
        assert_same(&found, (0..ITEMS as u32).map(|id| run(id, 3, |value| value)));
        Ok(())
    });
}
