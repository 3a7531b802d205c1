//! Random kernels, judged by the checker and by the textbook's vector clocks.
//!
//! A kernel logs its steps, and the checker stops it at the first race. So the log must hold no race
//! before its last step, and that step must be one if and only if the launch failed.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use fastrand::Rng;
use sycl::prelude::*;

use crate::in_children;

const GROUPS: usize = 3;
const SIZE: usize = 34;
const STEPS: usize = 12;
const CELLS: usize = 3;
/// The items that do more than call collectives: two of each sub-group.
const ACTIVE: [usize; 4] = [0, 7, 32, 33];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Idle,
    Read(usize),
    Write(usize),
    Load(usize, Ordering),
    Store(usize, Ordering),
    Update(usize, Ordering),
    Fence(Ordering),
    Shuffle,
    SubGroupBarrier,
    Barrier,
}

static LOG: Mutex<Vec<(usize, Step)>> = Mutex::new(Vec::new());

/// A step for each item in each round.
fn program(rng: &mut Rng, synchronises: bool) -> Vec<Step> {
    let mut steps = vec![Step::Idle; STEPS * GROUPS * SIZE];
    for group in steps.chunks_mut(SIZE) {
        let collectives = [Step::Shuffle, Step::SubGroupBarrier, Step::Barrier, Step::Barrier];
        if let Some(&collective) = collectives.get(rng.usize(..8)) {
            group.fill(collective);
            continue;
        }
        for item in ACTIVE {
            let (cell, flag, strong) = (rng.usize(..CELLS), rng.usize(..2), rng.u8(..4) > 0);
            let or_relaxed = |order| if strong { order } else { Relaxed };
            group[item] = match rng.u8(..if synchronises { 40 } else { 30 }) {
                0 => Step::Write(cell),
                1 => Step::Read(cell),
                2 | 3 if !synchronises => Step::Read(cell),
                _ if !synchronises => Step::Idle,
                2..12 => Step::Load(flag, or_relaxed(Acquire)),
                12..16 => Step::Store(flag, or_relaxed(Release)),
                16..32 => Step::Update(flag, or_relaxed([Acquire, Release, AcqRel][cell])),
                _ => Step::Fence([Acquire, Release, AcqRel][cell]),
            };
        }
    }
    steps
}

fn run(queue: &Queue, steps: Vec<Step>) -> sycl::Result<()> {
    let steps = Buffer::from_vec(steps).reshape([STEPS, GROUPS * SIZE])?;
    let [cells, flags] = [(); 2].map(|()| Buffer::<u32>::zeroed(CELLS));
    let event = queue.submit(|h| {
        let (steps, cells, flags) = (h.read(&steps), h.write(&cells), h.write(&flags));
        h.parallel_for(NdRange::new(GROUPS * SIZE, SIZE), move |it| {
            for step in (0..STEPS).map(|round| steps[[round, it.global_id()]]) {
                match step {
                    Step::Shuffle => _ = it.sub_group().shuffle(0, 0),
                    Step::SubGroupBarrier => it.sub_group().barrier(),
                    Step::Barrier => it.barrier(),
                    _ => {}
                }
                LOG.lock().unwrap().push((it.global_id(), step));
                match step {
                    Step::Read(cell) => _ = cells.get(cell),
                    Step::Write(cell) => cells.set(cell, 1),
                    Step::Load(flag, order) => _ = flags.atomic(flag).load(order),
                    Step::Store(flag, order) => flags.atomic(flag).store(1, order),
                    Step::Update(flag, order) => _ = flags.atomic(flag).fetch_add(1, order),
                    Step::Fence(order) => sycl::fence(order, MemoryScope::Device),
                    _ => {}
                }
            }
        })
    })?;
    event.wait()
}

/// For each item, the place in the log up to which its steps are known.
type Clock = [usize; GROUPS * SIZE];
const ZERO: Clock = [0; _];

fn join(into: &mut Clock, from: &Clock) {
    into.iter_mut().zip(from).for_each(|(into, from)| *into = (*into).max(*from));
}

/// The place of the first step that races, and how many steps read its cell since the last write.
fn first_race(log: &[(usize, Step)]) -> Option<(usize, usize)> {
    let (mut clocks, mut flags) = (vec![ZERO; GROUPS * SIZE], [ZERO; 2]);
    let (mut found, mut fenced) = (clocks.clone(), clocks.clone());
    let mut accesses = HashMap::<usize, Vec<(usize, usize, bool)>>::new();
    for (place, &(item, step)) in (1..).zip(log) {
        let (first, position) = (item / SIZE * SIZE, item % SIZE);
        let participants = match step {
            Step::Barrier if position == 0 => first..first + SIZE,
            Step::SubGroupBarrier if position % 32 == 0 => item..(item + 32).min(first + SIZE),
            _ => 0..0,
        };
        let mut all = ZERO;
        clocks[participants.clone()].iter().for_each(|clock| join(&mut all, clock));
        clocks[participants].fill(all);

        let clock = &mut clocks[item];
        clock[item] = place;
        if let Step::Load(flag, order) | Step::Update(flag, order) = step {
            let acquires = matches!(order, Acquire | AcqRel);
            join(if acquires { clock } else { &mut found[item] }, &flags[flag]);
        }
        match step {
            Step::Store(flag, Release) => flags[flag] = *clock,
            Step::Store(flag, _) => flags[flag] = fenced[item],
            Step::Update(flag, Release | AcqRel) => join(&mut flags[flag], clock),
            Step::Update(flag, _) => join(&mut flags[flag], &fenced[item]),
            Step::Fence(order) => {
                if order != Release {
                    join(clock, &found[item]);
                }
                if order != Acquire {
                    fenced[item] = *clock;
                }
            }
            Step::Read(cell) | Step::Write(cell) => {
                let (earlier, writes) =
                    (accesses.entry(cell).or_default(), step == Step::Write(cell));
                if earlier.iter().any(|&(who, when, wrote)| (wrote || writes) && clock[who] < when)
                {
                    return Some((place, earlier.iter().rev().take_while(|it| !it.2).count()));
                }
                earlier.push((item, place, writes));
            }
            _ => {}
        }
    }
    None
}

#[test]
fn the_checker_agrees_with_vector_clocks() {
    in_children(&["strict"], |_| {
        let (queue, mut outcomes) = (Queue::new()?, [[0; 2]; 2]);
        for seed in 0..600 {
            let synchronises = seed % 2 == 1;
            let failed = run(&queue, program(&mut Rng::with_seed(seed), synchronises)).is_err();
            let log = std::mem::take(&mut *LOG.lock().unwrap());
            let (reported, expected) = (failed.then_some(log.len()), first_race(&log));
            // The one miss that is allowed: atomics order the two reads that a cell keeps, not a third.
            if !(synchronises && expected.is_some_and(|(_, reads)| reads > 2)) {
                assert_eq!(reported, expected.map(|(place, _)| place), "seed {seed}");
            }
            outcomes[usize::from(synchronises)][usize::from(failed)] += 1;
        }
        assert!(outcomes.as_flattened().iter().all(|&count| count >= 20), "{outcomes:?}");
        Ok(())
    });
}
