//! Random command graphs over several queues, devices and threads, against a sequential model.
//!
//! Each thread owns a stripe of every buffer, which makes its results independent of the others' timing,
//! and all of them read one more. `SYCL_TEST_GRAPHS` sets how many seeds are run.

use std::ops::Range;
use std::{env, thread};

use fastrand::Rng;
use sycl::Recording;
use sycl_tests::devices::{host_queue, under_test};
use sycl_tests::prelude::*;

use super::{POISON, mix, step};

const BUFFERS: usize = 3;
const THREADS: usize = 3;
const STRIPE: usize = 24;

#[derive(Clone, Copy)]
struct Scale {
    /// How many equal elements a cell of the model stands for.
    grain: usize,
    steps: usize,
}

const SMALL: Scale = Scale { grain: 1, steps: 150 };

/// A copy of one cell from or to pinned memory takes a stream for copies, and a transfer of more than
/// eight is too large to be enqueued.
const LARGE: Scale = Scale { grain: 1 << 14, steps: 60 };

#[derive(Clone, Debug, Default)]
struct Cell {
    value: u32,
    /// The ranges of the failed writes that still spoil it.
    spoiled: Vec<Range<usize>>,
}

/// A range of one buffer.
#[derive(Clone, Debug)]
struct Part(usize, Range<usize>);

#[derive(Clone, Debug)]
enum Action {
    Mix(Part, Part),
    Copy(Part, Part),
    HostMix(Part, Part),
    Count(Part, u32),
    Fill(Part, u32),
}

/// One thread's commands, and its model of what they leave in the buffers.
struct Worker<'a> {
    random: Rng,
    grain: usize,
    queues: &'a [Queue],
    buffers: &'a [Buffer<u32>],
    model: Vec<Vec<Cell>>,
    stripe: usize,
    /// Each with whether it is to succeed.
    events: Vec<(Event, bool)>,
    recordings: Vec<(&'a Queue, Recording, Part, Part)>,
}

impl<'a> Worker<'a> {
    fn part(&mut self, stripe: usize, len: usize) -> Part {
        let start = stripe * STRIPE + self.random.usize(..=STRIPE - len);
        Part(self.random.usize(..BUFFERS), start..start + len)
    }

    /// A source and a target that do not overlap.
    fn pair(&mut self) -> (Part, Part) {
        loop {
            let len = self.random.usize(1..=STRIPE);
            let stripe = if self.random.u8(..5) == 0 { THREADS } else { self.stripe };
            let (from, to) = (self.part(stripe, len), self.part(self.stripe, len));
            if from.0 != to.0 || from.1.start.abs_diff(to.1.start) >= len {
                return (from, to);
            }
        }
    }

    fn slice(&self, Part(buffer, range): &Part) -> Buffer<u32> {
        self.buffers[*buffer].slice(range.start * self.grain..range.end * self.grain)
    }

    /// The value of each cell of `elements`.
    fn cells(&self, elements: &[u32]) -> Vec<u32> {
        let value = |cell: &[u32]| {
            assert!(cell[1..] == cell[..cell.len() - 1], "the elements of a cell differ");
            cell[0]
        };
        elements.chunks(self.grain).map(value).collect()
    }

    fn check_part(&self, part: &Part) {
        let seen = self.slice(part).to_vec().ok();
        assert_eq!(seen.map(|it| self.cells(&it)), self.read(part), "{part:?}");
    }

    /// The values that a read must give, unless it must fail.
    fn read(&self, Part(buffer, range): &Part) -> Option<Vec<u32>> {
        let cells = self.model[*buffer][range.clone()].iter();
        cells.map(|cell| cell.spoiled.is_empty().then_some(cell.value)).collect()
    }

    /// Notes a write of `values`, or a failed one, and says which it was.
    fn write(&mut self, Part(buffer, range): &Part, reads: bool, values: Option<Vec<u32>>) -> bool {
        for (index, cell) in self.model[*buffer][range.clone()].iter_mut().enumerate() {
            cell.spoiled.retain(|old| !reads && (old.start < range.start || old.end > range.end));
            match &values {
                Some(values) => cell.value = values[index],
                None => cell.spoiled.push(range.clone()),
            }
        }
        values.is_some()
    }

    fn mixed(&self, from: &Part, to: &Part) -> Option<Vec<u32>> {
        let inputs = self.read(from).filter(|inputs| !inputs.contains(&POISON))?;
        Some(self.read(to)?.into_iter().zip(inputs).map(|(old, input)| step(old, input)).collect())
    }

    fn submit(&mut self, action: &Action) -> sycl::Result<()> {
        let after = (!self.events.is_empty() && self.random.u8(..8) == 0)
            .then(|| self.events[self.random.usize(..self.events.len())].clone());
        let event = self.queues[self.random.usize(..self.queues.len())].submit(|h| {
            after.iter().for_each(|(event, _)| h.depends_on(event));
            match action {
                Action::Mix(from, to) => mix(h, &self.slice(from), &self.slice(to)),
                Action::Copy(from, to) => h.copy(&self.slice(from), &self.slice(to)),
                Action::Count(to, first) => {
                    let (to, first, grain) = (h.write_only(&self.slice(to)), *first, self.grain);
                    h.parallel_for(to.len(), move |i| to.set(i, first + (i / grain) as u32))
                }
                Action::Fill(to, value) => h.fill(&self.slice(to), *value),
                Action::HostMix(from, to) => {
                    let (from, mut to) =
                        (h.host_read(&self.slice(from)), h.host_write(&self.slice(to)));
                    h.host_task(move || {
                        to.iter_mut()
                            .zip(&*from)
                            .for_each(|(old, &input)| *old = step(*old, input));
                        if from.contains(&POISON) { Err("poisoned".into()) } else { Ok(()) }
                    })
                }
            }
        })?;
        let (to, reads, values) = match action {
            Action::Mix(from, to) | Action::HostMix(from, to) => (to, true, self.mixed(from, to)),
            Action::Copy(from, to) => (to, false, self.read(from)),
            Action::Count(to, first) => (to, false, Some((*first..).take(to.1.len()).collect())),
            Action::Fill(to, value) => (to, false, Some(vec![*value; to.1.len()])),
        };
        let succeeds = self.write(to, reads, values.filter(|_| after.is_none_or(|(_, good)| good)));
        self.events.push((event, succeeds));
        Ok(())
    }

    fn replay(&mut self, from: Part, to: Part) -> sycl::Result<()> {
        if self.recordings.len() < 3 {
            let queue = &self.queues[self.random.usize(..self.queues.len())];
            let (source, target) = (self.slice(&from), self.slice(&to));
            let twice = |queue: &Queue| {
                (0..2).try_for_each(|_| queue.submit(|h| mix(h, &source, &target)).map(drop))
            };
            self.recordings.push((queue, queue.record(twice)?, from, to));
        }
        let (queue, recording, from, to) =
            self.recordings[self.random.usize(..self.recordings.len())].clone();
        let event = queue.submit(|h| h.replay(&recording))?;
        self.write(&to, true, self.mixed(&from, &to));
        let succeeds = self.write(&to, true, self.mixed(&from, &to));
        self.events.push((event, succeeds));
        Ok(())
    }

    fn random_step(&mut self) -> sycl::Result<()> {
        let ((from, to), value) = (self.pair(), self.random.u32(1 << 20..1 << 30));
        match self.random.u8(..32) {
            0..10 => self.submit(&Action::Mix(from, to))?,
            10..13 => self.submit(&Action::Copy(from, to))?,
            13..16 => self.submit(&Action::HostMix(from, to))?,
            16..19 => self.submit(&Action::Count(to, value))?,
            19 => self.submit(&Action::Fill(Part(to.0, to.1.start..to.1.start + 1), POISON))?,
            20..23 => {
                let whole = self.part(self.stripe, STRIPE);
                self.submit(&Action::Fill(whole, value))?;
            }
            23..25 => self.replay(from, to)?,
            25..27 => {
                let values: Vec<_> = (value..).take(to.1.len()).collect();
                let cells: Vec<_> = values.iter().map(|&it| vec![it; self.grain]).collect();
                self.buffers[to.0].copy_from_slice(to.1.start * self.grain, &cells.concat())?;
                self.write(&to, false, Some(values));
            }
            27..29 => self.check_part(&from),
            29 => {
                // Commands pile up behind the accessor, which must not see them.
                let (slice, expected) = (self.slice(&to), self.read(&to));
                let mut accessor = slice.host_write().ok();
                if expected.is_some() {
                    self.write(&to, true, Some(vec![value; to.1.len()]));
                }
                for _ in 0..4 {
                    let (from, to) = self.pair();
                    self.submit(&Action::Mix(from, to))?;
                }
                assert_eq!(accessor.as_deref().map(|it| self.cells(it)), expected, "{to:?}");
                accessor.iter_mut().for_each(|elements| elements.fill(value));
            }
            _ => {
                let latest = self.events.last();
                latest
                    .into_iter()
                    .for_each(|(event, good)| assert_eq!(event.wait().is_ok(), *good));
            }
        }
        Ok(())
    }

    fn check(&self) {
        for (index, (event, good)) in self.events.iter().enumerate() {
            let result = event.wait();
            assert_eq!(result.is_ok(), *good, "command {index}: {result:?}");
        }
        for (buffer, at) in (0..BUFFERS).flat_map(|it| (0..STRIPE).map(move |at| (it, at))) {
            let at = self.stripe * STRIPE + at;
            self.check_part(&Part(buffer, at..at + 1));
        }
    }
}

fn run(seed: u64, Scale { grain, steps }: Scale, devices: &[Device]) -> sycl::Result<()> {
    let cells = (THREADS + 1) * STRIPE;
    let len = cells * grain;
    let mut buffers =
        [Buffer::filled(len, 1), Buffer::from_vec(vec![1; len]), Buffer::filled(len, 1)];
    // Pinned memory belongs to one device.
    if let [device] = devices
        && grain == LARGE.grain
    {
        buffers[2] = Usm::host(device, len)?.slice(..);
        buffers[2].host_write()?.fill(1);
    }
    let shared: Vec<_> = devices.iter().map(Queue::on).collect::<sycl::Result<_>>()?;
    let random_step = |stripe: usize| {
        // A shared in-order queue would tie each thread to the others' accessors.
        let own: Vec<_> = shared.iter().map(Queue::in_order).collect();
        let mut worker = Worker {
            random: Rng::with_seed(seed * THREADS as u64 + stripe as u64),
            grain,
            queues: &[&shared[..], &shared, &own].concat(),
            buffers: &buffers,
            model: vec![vec![Cell { value: 1, ..Cell::default() }; cells]; BUFFERS],
            stripe,
            events: Vec::new(),
            recordings: Vec::new(),
        };
        (0..steps).try_for_each(|_| worker.random_step()).map(|()| worker.check())
    };
    thread::scope(|scope| {
        let start = |stripe| {
            let name = format!("seed {seed} on {devices:?}");
            thread::Builder::new()
                .name(name)
                .spawn_scoped(scope, move || random_step(stripe))
                .unwrap()
        };
        let threads: Vec<_> = (0..THREADS).map(start).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("the results match the model"))
    })
}

/// One in eight is large, and so is one of those that run by default.
fn seeds() -> impl Iterator<Item = (u64, Scale)> {
    let count = env::var("SYCL_TEST_GRAPHS").map_or(4, |count| count.parse().expect("a number"));
    (0..count).map(|seed| (seed, if seed % 8 == 3 { LARGE } else { SMALL }))
}

#[test]
pub(super) fn random_graphs_on_one_device() {
    on_each_device(|queue| {
        seeds().try_for_each(|(seed, scale)| run(seed, scale, std::slice::from_ref(queue.device())))
    });
}

#[test]
fn random_graphs_across_devices() -> sycl::Result<()> {
    let devices = [under_test(), &[host_queue()?.device().clone()]].concat();
    seeds().try_for_each(|(seed, scale)| run(seed + (1 << 32), scale, &devices))
}
