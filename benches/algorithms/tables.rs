//! The algorithms that go to places which their data gives: searches, `gather`, `scatter` and the hash map.

#[path = "tables/maps.rs"]
mod maps;
#[path = "tables/peers.rs"]
mod peers;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use sycl::algorithms;
use sycl_benches::Result;
use sycl_benches::algorithms::{Case, Family, Problem, Runner, Work, random};

pub(crate) const FAMILY: Family = Family {
    name: "tables",
    cuda: include_str!("../cuda/algorithms/tables.cu"),
    cases: &[
        case("lower bound, random u32", lower_bound::<false>),
        case("lower bound, ascending u32", lower_bound::<true>),
        case("gather, u32", gather),
        case("scatter, u32", scatter),
        case("hash map extend, u32 to u32", maps::insert::<u32, false>),
        medium("hash map extend, u64 to u64", maps::insert::<u64, false>),
        medium("hash map insert in a kernel, u32 to u32", maps::insert::<u32, true>),
        case("hash map get, half of u32", maps::get::<u32>),
        medium("hash map get, half of u64", maps::get::<u64>),
        medium("hash map aggregate, 16 for each key", |size, run| {
            maps::group_by::<false>(size[0], size[0] / 16, run)
        }),
        medium("hash map aggregate, 10000 keys", |size, run| {
            maps::group_by::<false>(size[0], 10_000, run)
        }),
        medium("hash map entry in a kernel, 16 for each key", |size, run| {
            maps::group_by::<true>(size[0], size[0] / 16, run)
        }),
    ],
};

/// The host's peers miss the cache for each element, so the largest sizes are less than others'.
const fn case(name: &'static str, run: fn(&[usize], Runner<'_>) -> Result<()>) -> Case {
    let gpu_sizes: &[&[usize]] = &[&[1 << 20], &[1 << 24], &[1 << 26]];
    Case { name, work: Work::Keys, gpu_sizes, cpu_sizes: &[&[1 << 21], &[1 << 23]], run }
}

/// A case without the GPU's largest size, whose check on the host takes seconds.
const fn medium(name: &'static str, run: fn(&[usize], Runner<'_>) -> Result<()>) -> Case {
    Case { gpu_sizes: &[&[1 << 20], &[1 << 24]], ..case(name, run) }
}

fn ascending(len: usize, seed: u64) -> Vec<u32> {
    let mut keys = random(len, seed, |bits| bits);
    keys.par_sort_unstable();
    keys
}

fn lower_bound<const ASCEND: bool>(size: &[usize], run: Runner<'_>) -> Result<()> {
    const CHUNK: usize = 1 << 12;
    let sorted = ascending(size[0], 1);
    let needles = if ASCEND { ascending(size[0], 2) } else { random(size[0], 2, |bits| bits) };
    let place = |needle: &u32| sorted.partition_point(|element| element < needle);
    let mut problem = Problem::new(|queue, data| {
        algorithms::lower_bound(queue, data.input::<u32>(0), data.input(1), data.output(0))
    })
    .input(&sorted)
    .input(&needles)
    .output::<usize>(needles.len())
    .peer("rayon", |out| needles.par_iter().map(place).collect_into_vec(&mut out.get(0)));
    if ASCEND {
        // Unlike the others, it must be told that the needles ascend.
        problem = problem.peer("rayon, merging", |out| {
            out.get(0).par_chunks_mut(CHUNK).zip(needles.par_chunks(CHUNK)).for_each(
                |(places, needles)| {
                    let mut at = place(&needles[0]);
                    for (place, needle) in places.iter_mut().zip(needles) {
                        at += sorted[at..].iter().take_while(|&element| element < needle).count();
                        *place = at;
                    }
                },
            );
        });
    }
    // SAFETY: it reads two arrays of that length, and writes one.
    run(unsafe { problem.vendor("lower_bound", size) })
}

/// The places below `len` in a random order.
fn permutation(len: usize) -> Vec<usize> {
    let mut keyed: Vec<_> =
        random(len, 3, |bits| bits).into_par_iter().zip(0..len as u32).collect();
    keyed.par_sort_unstable();
    keyed.into_par_iter().map(|(_, place)| place as usize).collect()
}

fn gather(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (input, places) =
        (random(size[0], 4, |bits| bits), random(size[0], 5, |bits| bits as usize % size[0]));
    let problem = Problem::new(|queue, data| {
        algorithms::gather(queue, data.input::<u32>(0), data.input(1), data.output(0))
    })
    .input(&input)
    .input(&places)
    .output::<u32>(places.len())
    .peer("rayon", |out| {
        places.par_iter().map(|&place| input[place]).collect_into_vec(&mut out.get(0))
    });
    // SAFETY: it reads two arrays of that length and writes one, and the places are below it.
    run(unsafe { problem.vendor("gather", size) })
}

fn scatter(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (input, places) = (random(size[0], 4, |bits| bits), permutation(size[0]));
    let problem = Problem::new(|queue, data| {
        algorithms::scatter(queue, data.input::<u32>(0), data.input(1), data.output(0))
    })
    .input(&input)
    .input(&places)
    .output::<u32>(places.len())
    .peer("rayon", |out| {
        let mut output = out.get::<u32>(0);
        // SAFETY: the two types have one layout, and the elements are borrowed exclusively.
        let output = unsafe { &*(&raw mut output[..] as *const [AtomicU32]) };
        places
            .par_iter()
            .zip(&input)
            .for_each(|(&place, &value)| output[place].store(value, Relaxed));
    })
    .peer("a loop", |out| {
        let output = &mut out.get(0)[..];
        places.iter().zip(&input).for_each(|(&place, &value)| output[place] = value);
    });
    // SAFETY: as for `gather`.
    run(unsafe { problem.vendor("scatter", size) })
}
