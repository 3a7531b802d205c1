//! Times kernels on the host device with and without `SYCL_CHECK=1`.
//!
//! The variable is read once in a process, so each side runs in a child of its own.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use sycl::prelude::*;
use sycl_benches::timing::processor_time;

const ROUNDS: usize = 5;

/// The side of a picture. An unoptimised build gets less work.
const SIDE: usize = if cfg!(debug_assertions) { 256 } else { 1024 };
const COUNT: usize = SIDE * SIDE;
const GROUP: usize = 256;
const TILE: usize = 16;

/// Submits a command that reads `COUNT` ones, and whose output adds up to `COUNT`.
type Kernel = fn(&Queue, &Buffer<u32>, &Buffer<u32>) -> sycl::Result<Event>;

const KERNELS: [(&str, Kernel); 8] = [
    ("copy", copy),
    ("update at scattered places", scatter),
    ("one write to each row of 4 KiB", column),
    ("histogram, an atomic for each item", histogram),
    ("last item sums, after a release by each", last_item_sums),
    ("reduction, nd-range", nd_range_reduction),
    ("reduction, hierarchical", hierarchical_reduction),
    ("tiled matrix product, hierarchical", matrix_product),
];

fn main() -> Result<(), Box<dyn Error>> {
    if env::args().any(|argument| argument == "--child") {
        return Ok(time_kernels()?);
    }
    let (plain, checked) = (seconds_with("0")?, seconds_with("1")?);
    println!("{COUNT} elements, {} threads\n", thread::available_parallelism()?);
    println!("| Kernel | Host (ms) | Checked (ms) | Ratio | In processor time |");
    println!("|---|--:|--:|--:|--:|");
    for (((name, _), plain), checked) in KERNELS.iter().zip(plain).zip(checked) {
        let [ratio, work] = [0, 1].map(|clock| checked[clock] / plain[clock]);
        let [plain, checked] = [plain, checked].map(|[elapsed, _]| 1e3 * elapsed);
        println!("| {name} | {plain:.1} | {checked:.1} | {ratio:.1} | {work:.1} |");
    }
    Ok(())
}

/// For each kernel, the time that passed and the time that all threads ran.
fn seconds_with(level: &str) -> Result<Vec<[f64; 2]>, Box<dyn Error>> {
    let mut child = Command::new(env::current_exe()?);
    let output = child.arg("--child").env("SYCL_CHECK", level).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let text = String::from_utf8(output.stdout)?;
    let seconds: Vec<f64> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    Ok(seconds.as_chunks().0.to_vec())
}

/// Prints the best times of each kernel.
fn time_kernels() -> sycl::Result<()> {
    let queue = Queue::on(&Device::select("host")?)?;
    let (ones, output) = (Buffer::filled(COUNT, 1), Buffer::zeroed(COUNT));
    for (name, kernel) in KERNELS {
        let (mut elapsed, mut busy) = (Duration::MAX, Duration::MAX);
        for _ in 0..ROUNDS {
            queue.submit(|h| h.fill(&output, 0))?.wait()?;
            let (start, work) = (Instant::now(), processor_time());
            kernel(&queue, &ones, &output)?.wait()?;
            (elapsed, busy) = (elapsed.min(start.elapsed()), busy.min(processor_time() - work));
            assert_eq!(output.to_vec()?.iter().sum::<u32>() as usize, COUNT, "{name}");
        }
        println!("{} {}", elapsed.as_secs_f64(), busy.as_secs_f64());
    }
    Ok(())
}

fn copy(queue: &Queue, input: &Buffer<u32>, output: &Buffer<u32>) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for(COUNT, move |i| output.set(i, input[i]))
    })
}

fn scatter(queue: &Queue, input: &Buffer<u32>, output: &Buffer<u32>) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for(COUNT, move |i| output.update(i * 40_503 % COUNT, |x| *x += input[i]))
    })
}

fn column(queue: &Queue, input: &Buffer<u32>, output: &Buffer<u32>) -> sycl::Result<Event> {
    const ROW: usize = 1024;
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for(COUNT / ROW, move |i| output.set(i * ROW, input[i] * ROW as u32))
    })
}

fn histogram(queue: &Queue, input: &Buffer<u32>, output: &Buffer<u32>) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, bins) = (h.read(input), h.write(output));
        h.parallel_for(COUNT, move |i| {
            bins.atomic(i * 40_503 % 4096).fetch_add(input[i], Ordering::Relaxed);
        })
    })
}

fn last_item_sums(queue: &Queue, input: &Buffer<u32>, output: &Buffer<u32>) -> sycl::Result<Event> {
    let (values, arrived) = (Buffer::<u32>::zeroed(COUNT), Buffer::<u32>::zeroed(1));
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        let (values, arrived) = (h.write(&values), h.write(&arrived));
        h.parallel_for(COUNT, move |i| {
            values.set(i, input[i]);
            if arrived.atomic(0).fetch_add(1, Ordering::AcqRel) as usize == COUNT - 1 {
                output.set(0, (0..COUNT).map(|i| values.get(i)).sum());
            }
        })
    })
}

fn nd_range_reduction(
    queue: &Queue,
    input: &Buffer<u32>,
    output: &Buffer<u32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output, tile) = (h.read(input), h.write(output), h.local::<u32, _>(GROUP));
        h.parallel_for(NdRange::new(COUNT, GROUP), move |it| {
            let i = it.local_id();
            tile.set(i, input[it.global_id()]);
            for half in (0..GROUP.ilog2()).rev().map(|step| 1 << step) {
                it.barrier();
                if i < half {
                    tile.set(i, tile.get(i) + tile.get(i + half));
                }
            }
            if i == 0 {
                output.set(it.group_id(), tile.get(0));
            }
        })
    })
}

fn hierarchical_reduction(
    queue: &Queue,
    input: &Buffer<u32>,
    output: &Buffer<u32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for_work_group(COUNT / GROUP, GROUP, move |g| {
            let tile = g.local::<u32, GROUP>();
            g.parallel_for_work_item(|it| tile.set(it.local_id(), input[it.global_id()]));
            for half in (0..GROUP.ilog2()).rev().map(|step| 1 << step) {
                g.parallel_for_work_item_in(half, |it| {
                    let i = it.local_id();
                    tile.set(i, tile.get(i) + tile.get(i + half));
                });
            }
            output.set(g.group_id(), tile.get(0));
        })
    })
}

/// Of a matrix of `COUNT / TILE^2` rows and `TILE` columns with one of `TILE` by `TILE`.
fn matrix_product(queue: &Queue, input: &Buffer<u32>, output: &Buffer<u32>) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for_work_group([COUNT / TILE.pow(3), 1], [TILE, TILE], move |g| {
            let (a, b) = (g.local_2d::<u32, TILE, TILE>(), g.local_2d::<u32, TILE, TILE>());
            g.parallel_for_work_item(|it| {
                let ([row, _], [r, c]) = (it.global_id(), it.local_id());
                a.set([r, c], input[row * TILE + c]);
                b.set([r, c], input[r * TILE + c]);
            });
            g.parallel_for_work_item(|it| {
                let ([row, _], [r, c]) = (it.global_id(), it.local_id());
                output.set(row * TILE + c, (0..TILE).map(|k| a.get([r, k]) * b.get([k, c])).sum());
            });
        })
    })
}
