//! The hash map's problems. One that builds a map clears it first, and ends by looking up a few keys, whose values
//! are the result that is checked.

use std::cell::{OnceCell, RefCell};
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use sycl::collections::HashMap;
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::algorithms::{Problem, Runner, random};

use super::peers::{AtomicMap, SerialMap, Word};

/// The keys that are looked up in a map that was built.
const SAMPLE: usize = 4096;

/// The most keys for which one thread is timed. Beyond that it takes most of a second, and is no nearer to winning.
const MAX_SERIAL: usize = 1 << 21;

/// A map for each device, so that none moves while it is timed.
struct Maps<W>(RefCell<Vec<(Device, HashMap<W, W>)>>);

impl<W: Word> Maps<W> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    /// The map of `queue`'s device, and whether it is new.
    fn of(&self, queue: &Queue, capacity: usize) -> (HashMap<W, W>, bool) {
        let mut maps = self.0.borrow_mut();
        if let Some((_, map)) = maps.iter().find(|(device, _)| device == queue.device()) {
            return (map.share(), false);
        }
        let map = HashMap::with_capacity(capacity);
        maps.push((queue.device().clone(), map.share()));
        (map, true)
    }
}

/// Fills `values` with those of the first `keys`.
fn look_up<W: Word>(
    queue: &Queue,
    map: &HashMap<W, W>,
    keys: &Buffer<W>,
    values: &Buffer<W>,
) -> sycl::Result<()> {
    map.get_each(queue, keys.slice(..values.len()), values, |value| value.unwrap_or(W::NONE))
}

/// Random keys, each with a value that does not depend on which of its copies wins.
fn pairs<W: Word>(len: usize) -> (Vec<W>, Vec<W>) {
    (random(len, 6, W::from_bits), random(len, 6, |bits| W::from_bits(!bits)))
}

pub(super) fn insert<W: Word, const IN_A_KERNEL: bool>(
    size: &[usize],
    run: Runner<'_>,
) -> Result<()> {
    let (len, (keys, values)) = (size[0], pairs::<W>(size[0]));
    let (maps, atomic, serial) =
        (Maps::new(), AtomicMap::new(len), RefCell::new(SerialMap::default()));
    let sample = &keys[..SAMPLE];
    let mut problem = Problem::new(|queue, data| {
        let (mut map, pairs) = (maps.of(queue, len).0, (data.input::<W>(0), data.input::<W>(1)));
        map.clear(queue)?;
        if const { IN_A_KERNEL } {
            queue
                .iter(pairs)
                .with(&mut map)
                .for_each(|((key, value), map)| _ = map.insert(key, value))?;
        } else {
            map.extend(queue, pairs)?;
        }
        look_up(queue, &map, pairs.0, data.output(0))
    })
    .input(&keys)
    .input(&values)
    .output::<W>(SAMPLE)
    .peer("rayon", |out| {
        atomic.clear();
        keys.par_iter().zip(&values).for_each(|(&key, value)| value.store(atomic.entry(key)));
        *out.get(0) = sample.iter().map(|&key| atomic.get(key)).collect();
    });
    if len <= MAX_SERIAL {
        problem = problem.peer("std", |out| {
            let mut map = serial.borrow_mut();
            map.clear();
            map.extend(keys.iter().copied().zip(values.iter().copied()));
            *out.get(0) = sample.iter().map(|key| map[key]).collect();
        });
    }
    // SAFETY: it reads two arrays of that length, and writes the sample.
    run(unsafe {
        problem.vendor(if size_of::<W>() == 4 { "insert_32" } else { "insert_64" }, &[len, SAMPLE])
    })
}

pub(super) fn get<W: Word>(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (len, (keys, values)) = (size[0], pairs::<W>(size[0]));
    let needles = random(len, 7, |bits| match bits % 2 {
        0 => keys[bits as usize / 2 % len],
        _ => W::from_bits(bits),
    });
    let (maps, atomic, serial) =
        (Maps::new(), AtomicMap::new(len), OnceCell::<SerialMap<W>>::new());
    atomic.clear();
    keys.par_iter().zip(&values).for_each(|(&key, value)| value.store(atomic.entry(key)));
    let problem = Problem::new(|queue, data| {
        let (map, is_new) = maps.of(queue, len);
        if is_new {
            map.extend(queue, (data.input(0), data.input(1)))?;
        }
        look_up::<W>(queue, &map, data.input(2), data.output(0))
    })
    .input(&keys)
    .input(&values)
    .input(&needles)
    .output::<W>(len)
    .peer("rayon", |out| {
        needles.par_iter().map(|&key| atomic.get(key)).collect_into_vec(&mut out.get(0))
    })
    .peer("rayon on std's", |out| {
        let map = serial.get_or_init(|| keys.iter().copied().zip(values.iter().copied()).collect());
        let value = |key| map.get(key).copied().unwrap_or(W::NONE);
        needles.par_iter().map(value).collect_into_vec(&mut out.get(0));
    });
    // SAFETY: it reads three arrays of that length, and writes one.
    run(unsafe { problem.vendor(if size_of::<W>() == 4 { "get_32" } else { "get_64" }, size) })
}

pub(super) fn group_by<const IN_A_KERNEL: bool>(
    len: usize,
    groups: usize,
    run: Runner<'_>,
) -> Result<()> {
    let keys = random(len, 8, |bits| u32::from_bits(bits % groups as u32));
    let values = random(len, 9, |bits| bits % 100);
    let (maps, atomic, serial) =
        (Maps::new(), AtomicMap::new(groups), RefCell::new(SerialMap::default()));
    let sample = &keys[..SAMPLE];
    let add = |map: &mut SerialMap<u32>, (&key, &value): (&u32, &u32)| {
        *map.entry(key).or_default() += value
    };
    let mut problem = Problem::new(|queue, data| {
        let (mut map, pairs) =
            (maps.of(queue, groups).0, (data.input::<u32>(0), data.input::<u32>(1)));
        map.clear(queue)?;
        if const { IN_A_KERNEL } {
            queue.iter(pairs).with(&mut map).for_each(|((key, value), map)| {
                map.entry(key).fetch_add(value, Relaxed);
            })?;
        } else {
            map.aggregate(queue, pairs, |sum, value| sum.fetch_add(value, Relaxed))?;
        }
        look_up(queue, &map, pairs.0, data.output(0))
    })
    .input(&keys)
    .input(&values)
    .output::<u32>(SAMPLE)
    .peer("rayon", |out| {
        atomic.clear();
        keys.par_iter()
            .zip(&values)
            .for_each(|(&key, &value)| _ = atomic.entry(key).fetch_add(value, Relaxed));
        *out.get(0) = sample.iter().map(|&key| atomic.get(key)).collect();
    })
    .peer("a map for each thread", |out| {
        let share = len.div_ceil(rayon::current_num_threads());
        let parts = keys.par_chunks(share).zip(values.par_chunks(share)).map(|(keys, values)| {
            let mut map = SerialMap::with_capacity_and_hasher(groups, Default::default());
            keys.iter().zip(values).for_each(|pair| add(&mut map, pair));
            map
        });
        let merged = parts.reduce_with(|mut map, other| {
            other.iter().for_each(|pair| add(&mut map, pair));
            map
        });
        let map = merged.unwrap_or_default();
        *out.get(0) = sample.iter().map(|key| map[key]).collect();
    });
    if len <= MAX_SERIAL {
        problem = problem.peer("std", |out| {
            let mut map = serial.borrow_mut();
            map.clear();
            keys.iter().zip(&values).for_each(|pair| add(&mut map, pair));
            *out.get(0) = sample.iter().map(|key| map[key]).collect();
        });
    }
    // SAFETY: it reads two arrays of that length and writes the sample, and the keys are at most that many.
    run(unsafe { problem.vendor("group_by", &[len, SAMPLE, groups]) })
}
