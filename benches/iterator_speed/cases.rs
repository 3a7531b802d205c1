//! Each piece of work as a chain, with `submit`, and in rayon. `cuda/iterators.cu` has it in Thrust.
//!
//! Work in place gives the same result however often it runs, and all sums of floats are exact.

use rayon::prelude::*;
use sycl::algorithms::inclusive_scan;
use sycl::bytemuck::cast_slice;
use sycl::prelude::*;
use sycl_benches::Result;

use crate::harness::{Answer, Harness, Thrust, Times};

type Case = fn(&Harness) -> Result<Times>;

pub(crate) const CASES: [(&str, Case); 11] = [
    ("map, collect", map),
    ("iter_mut, zip, for_each", update),
    ("with, map, collect", gather),
    ("chunks_mut, for_each", rows),
    ("map, sum", dot),
    ("filter, map, sum", filtered_sum),
    ("range, map, filter, count", trials),
    ("enumerate, min_by_key", least),
    ("filter, collect", filter),
    ("filter structs, collect", filter_structs),
    ("map, scan_with, collect", scan),
];

fn mix(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x7feb_352d);
    let x = (x ^ x >> 15).wrapping_mul(0x846c_a68b);
    x ^ x >> 16
}

fn input<T: Element>(len: usize, seed: u32, of: impl Fn(u32) -> T + Sync) -> (Vec<T>, Buffer<T>) {
    let values: Vec<_> = (0..len as u32).into_par_iter().map(|i| of(mix(i ^ mix(seed)))).collect();
    let buffer = Buffer::from_slice(&values);
    (values, buffer)
}

fn words(len: usize, seed: u32) -> (Vec<u32>, Buffer<u32>) {
    input(len, seed, |bits| bits | 16)
}

fn small_floats(len: usize, seed: u32) -> (Vec<f32>, Buffer<f32>) {
    input(len, seed, |bits| (bits % 3) as f32 - 1.0)
}

fn map(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    let ((xs, x), (ys, y)) = (small_floats(len, 1), small_floats(len, 2));
    harness.compare(
        |queue| queue.iter((&x, &y)).map(|(x, y)| 2.0 * x + y).collect(),
        |queue| {
            queue.collect(|h| {
                let (x, y) = (h.read(&x), h.read(&y));
                h.parallel_map(len, move |i| 2.0 * x[i] + y[i])
            })
        },
        (Vec::new(), |out| xs.par_iter().zip(&ys).map(|(x, y)| 2.0 * x + y).collect_into_vec(out)),
        Thrust {
            name: "map",
            len,
            inputs: &[cast_slice(&xs), cast_slice(&ys)],
            answer: Answer::Output,
        },
    )
}

fn update(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    let ((xs, x), (ys, y), (_, other)) = (words(len, 1), words(len, 2), words(len, 2));
    let raise = |y: &mut u32, x: u32| *y = (x / 2).max(*y);
    harness.compare(
        |queue| queue.iter_mut(&y).zip(&x).for_each(move |(y, x)| raise(y, x)).map(|()| y.share()),
        |queue| {
            queue.submit(|h| {
                let x = h.read(&x);
                h.parallel_for_each(&other, move |i, y| raise(y, x[i]))
            })?;
            Ok(other.share())
        },
        (ys.clone(), |ys| ys.par_iter_mut().zip(&xs).for_each(|(y, &x)| raise(y, x))),
        Thrust {
            name: "update",
            len,
            inputs: &[cast_slice(&ys), cast_slice(&xs)],
            answer: Answer::FirstInput,
        },
    )
}

fn gather(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    let ((all_ids, ids), (entries, table)) = (words(len, 1), words(4096, 2));
    harness.compare(
        |queue| {
            queue.iter(&ids).with(&table).map(|(id, table)| table[id as usize % 4096]).collect()
        },
        |queue| {
            queue.collect(|h| {
                let (ids, table) = (h.read(&ids), h.read(&table));
                h.parallel_map(len, move |i| table[ids[i] as usize % 4096])
            })
        },
        (Vec::new(), |out| {
            all_ids.par_iter().map(|&id| entries[id as usize % 4096]).collect_into_vec(out)
        }),
        Thrust {
            name: "gather",
            len,
            inputs: &[cast_slice(&all_ids), cast_slice(&entries)],
            answer: Answer::Output,
        },
    )
}

fn rows(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    fn level(row: &mut [u32]) {
        let least = row.iter().copied().fold(u32::MAX, u32::min);
        row.iter_mut().for_each(|value| *value -= least);
    }
    let ((values, rows), (_, other), width) =
        (words(len, 1), words(len, 1), std::hint::black_box(64));
    harness.compare(
        |queue| queue.chunks_mut(&rows, width).for_each(level).map(|()| rows.share()),
        |queue| {
            queue.submit(|h| {
                let rows = h.write(&other);
                h.parallel_for(len / width, move |row| {
                    let row = row * width..(row + 1) * width;
                    let least = row.clone().map(|at| rows.get(at)).fold(u32::MAX, u32::min);
                    row.for_each(|at| rows.set(at, rows.get(at) - least));
                })
            })?;
            Ok(other.share())
        },
        (values.clone(), |rows| rows.par_chunks_mut(width).for_each(level)),
        Thrust { name: "rows", len, inputs: &[cast_slice(&values)], answer: Answer::FirstInput },
    )
}

fn dot(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    let ((xs, x), (ys, y), total) = (small_floats(len, 1), small_floats(len, 2), Buffer::zeroed(1));
    let whole = |sum: f32| sum as i64 as u64;
    harness.compare(
        |queue| queue.iter((&x, &y)).map(|(x, y)| x * y).sum().map(whole),
        |queue| {
            queue.submit(|h| {
                let (x, y) = (h.read(&x), h.read(&y));
                h.parallel_reduce(len, &total, 0.0, move |i| x[i] * y[i], |a, b| a + b)
            })?;
            total.get(0).map(whole)
        },
        (0, |sum| *sum = whole(xs.par_iter().zip(&ys).map(|(x, y)| x * y).sum())),
        Thrust {
            name: "dot",
            len,
            inputs: &[cast_slice(&xs), cast_slice(&ys)],
            answer: Answer::Returned,
        },
    )
}

fn filtered_sum(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    let ((xs, x), total) = (words(len, 1), Buffer::zeroed(1));
    harness.compare(
        |queue| queue.iter(&x).filter(|x| x % 2 == 0).map(u64::from).sum(),
        |queue| {
            queue.submit(|h| {
                let x = h.read(&x);
                let term = move |i| if x[i] % 2 == 0 { u64::from(x[i]) } else { 0 };
                h.parallel_reduce(len, &total, 0, term, |a, b| a + b)
            })?;
            total.get(0)
        },
        (0, |sum| *sum = xs.par_iter().filter(|&x| x % 2 == 0).map(|&x| u64::from(x)).sum()),
        Thrust { name: "filtered_sum", len, inputs: &[cast_slice(&xs)], answer: Answer::Returned },
    )
}

fn trials(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    fn trial(i: usize) -> bool {
        let (x, y) = (mix(2 * i as u32) >> 17, mix(2 * i as u32 + 1) >> 17);
        x * x + y * y < 1 << 30
    }
    let total = Buffer::zeroed(1);
    harness.compare(
        |queue| Ok(queue.iter(0..len).map(trial).filter(|&hit| hit).count()? as u64),
        |queue| {
            queue
                .submit(|h| h.parallel_reduce(len, &total, 0, |i| trial(i).into(), |a, b| a + b))?;
            total.get(0)
        },
        (0, |hits| *hits = (0..len).into_par_iter().map(trial).filter(|&hit| hit).count() as u64),
        Thrust { name: "trials", len, inputs: &[&[0]], answer: Answer::Returned },
    )
}

fn least(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    let ((xs, x), total) = (words(len, 1), Buffer::filled(1, (0, 0)));
    harness.compare(
        |queue| {
            Ok(queue.iter(&x).enumerate().min_by_key(|&(_, x)| x)?.map_or(0, |(at, _)| at as u64))
        },
        |queue| {
            queue.submit(|h| {
                let x = h.read(&x);
                h.parallel_reduce(len, &total, (u32::MAX, usize::MAX), move |i| (x[i], i), Ord::min)
            })?;
            Ok(total.get(0)?.1 as u64)
        },
        (0, |at| {
            *at = xs.par_iter().enumerate().min_by_key(|&(_, &x)| x).map_or(0, |it| it.0 as u64)
        }),
        Thrust { name: "least", len, inputs: &[cast_slice(&xs)], answer: Answer::Returned },
    )
}

/// A scan of flags gives each element its place.
fn filter_by_hand<T: PodElement>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<T>,
    ends: &Buffer<u32>,
    keep: impl Fn(&T) -> bool + Copy + Send + Sync + 'static,
) -> sycl::Result<Buffer<T>> {
    let flags = queue.collect(|h| {
        let input = h.read(input);
        h.parallel_map(input.len(), move |i| u32::from(keep(&input[i])))
    })?;
    inclusive_scan(queue, &flags, ends, 0, |a, b| a + b)?;
    queue.submit(|h| {
        let (input, ends, output) = (h.read(input), h.read(ends), h.write(output));
        h.parallel_for(input.len(), move |i| {
            if keep(&input[i]) {
                output.set(ends[i] as usize - 1, input[i]);
            }
        })
    })?;
    Ok(output.slice(..ends.get(ends.len() - 1)? as usize))
}

fn filter_of<T: PodElement>(
    harness: &Harness,
    name: &str,
    (values, input): (Vec<T>, Buffer<T>),
    keep: impl Fn(&T) -> bool + Copy + Send + Sync + 'static,
) -> Result<Times> {
    let len = values.len();
    let (output, ends) = (Buffer::zeroed(len), Buffer::zeroed(len));
    harness.compare(
        |queue| queue.iter(&input).filter(keep).collect(),
        |queue| filter_by_hand(queue, &input, &output, &ends, keep),
        (Vec::new(), |kept: &mut Vec<T>| {
            kept.clear();
            kept.par_extend(values.par_iter().copied().filter(keep));
        }),
        Thrust { name, len, inputs: &[cast_slice(&values)], answer: Answer::StartOfOutput },
    )
}

fn filter(harness: &Harness) -> Result<Times> {
    filter_of(harness, "filter", words(harness.len, 1), |x| x % 2 == 0)
}

fn filter_structs(harness: &Harness) -> Result<Times> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "sycl::bytemuck")]
    #[repr(C)]
    struct Particle {
        position: [f32; 3],
        distance: f32,
        velocity: [f32; 3],
        id: u32,
    }
    let particle =
        |id| Particle { position: [1.0; 3], distance: (id % 10) as f32, velocity: [2.0; 3], id };
    filter_of(harness, "filter_structs", input(harness.len / 8, 1, particle), |it| {
        it.distance < 1.0
    })
}

fn scan(harness @ &Harness { len, .. }: &Harness) -> Result<Times> {
    const RUN: usize = 1 << 16;
    let ((xs, x), sums) = (words(len, 1), Buffer::zeroed(len));
    // Rayon has no scan, so this sums each run, and then scans each from its prefix.
    let in_rayon = |sums: &mut Vec<u32>| {
        let total = |run: &[u32]| run.iter().fold(0u32, |sum, x| sum.wrapping_add(x & 255));
        let mut starts: Vec<_> = xs.par_chunks(RUN).map(total).collect();
        starts.iter_mut().fold(0u32, |sum, it| sum.wrapping_add(std::mem::replace(it, sum)));
        sums.par_chunks_mut(RUN).zip(xs.par_chunks(RUN)).zip(starts).for_each(
            |((sums, xs), mut sum)| {
                for (through, x) in sums.iter_mut().zip(xs) {
                    sum = sum.wrapping_add(x & 255);
                    *through = sum;
                }
            },
        );
    };
    harness.compare(
        |queue| queue.iter(&x).map(|x| x & 255).scan_with(0, u32::wrapping_add).collect(),
        |queue| {
            let bytes = queue.collect(|h| {
                let x = h.read(&x);
                h.parallel_map(len, move |i| x[i] & 255)
            })?;
            inclusive_scan(queue, &bytes, &sums, 0, u32::wrapping_add).map(|()| sums.share())
        },
        (vec![0; len], in_rayon),
        Thrust { name: "scan", len, inputs: &[cast_slice(&xs)], answer: Answer::Output },
    )
}
