//! Times kernels that build a short `Vec` or `String` in each work-item, beside CUDA C++ with device `malloc`, and
//! checks every result. `docs/performance.md` describes the method.

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use sycl::bytemuck;
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::cuda::{self, Array, Context, Grid, Kernel, Module};
use sycl_benches::timing::{Launcher, Method, Run, Time};

const BLOCK: usize = 256;

/// Room for every resident thread's blocks, and for the allocator's own data.
const BASELINE_HEAP: usize = 256 << 20;

/// Times kernels that allocate beside CUDA C++ with `malloc`, and checks their results.
#[derive(Parser)]
struct Options {
    /// Check a few work-items on the default device, with no baseline.
    #[arg(long)]
    small: bool,
}

fn hash<T: Copy + Into<u32>>(values: &[T]) -> u32 {
    values.iter().rev().fold(0, |hash, &value| hash.wrapping_mul(31).wrapping_add(value.into()))
}

fn collected(seed: u32) -> u32 {
    hash(&(0..1 + seed % 16).map(|k| seed >> k).collect::<Vec<_>>())
}

fn pushed(seed: u32) -> u32 {
    let mut bits = Vec::new();
    for k in 0..24u32 {
        if seed >> k & 1 == 1 {
            bits.push(k);
        }
    }
    hash(&bits)
}

fn formatted(seed: u32) -> u32 {
    hash(format!("item {seed}").as_bytes())
}

fn lettered(mut seed: u32) -> u32 {
    let mut text = String::new();
    while seed != 0 {
        text.push(char::from(b'a' + (seed % 5) as u8));
        seed /= 5;
    }
    hash(text.as_bytes())
}

fn main() -> ExitCode {
    sycl_benches::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let harness = Harness::open(options.small)?;
    println!("| Kernel | Implementation | Time | Spread | Speed-up |\n|---|---|--:|--:|--:|");
    harness.compare("collected", collected)?;
    harness.compare("pushed", pushed)?;
    harness.compare("formatted", formatted)?;
    harness.compare("lettered", lettered)
}

struct Harness {
    seeds: Vec<u32>,
    queues: Vec<Queue>,
    baseline: Option<(Context, Module)>,
    method: Method,
}

impl Harness {
    fn open(is_small: bool) -> Result<Self> {
        let items = if is_small { 1 << 10 } else { 1 << 20 };
        let seeds = (0..items).map(|id: u32| id.wrapping_mul(2_654_435_761)).collect();
        if is_small {
            let method = Method { batch: Duration::ZERO, rounds: 1 };
            return Ok(Self { seeds, queues: vec![Queue::new()?], baseline: None, method });
        }
        if cfg!(debug_assertions) {
            return Err("the times of a debug build mean nothing; add `--release`".into());
        }
        let context = Context::open()?;
        context.set_heap_size(BASELINE_HEAP)?;
        let module = context.load(&cuda::compile(include_str!("cuda/heap.cu"), &[])?)?;
        let open = |name| Queue::on(&Device::select(name)?);
        let queues = vec![open("cuda")?, open("vulkan")?];
        println!("{items} work-items on {}, {}\n", queues[0].device().name(), context.compiler);
        let method = Method { batch: Duration::from_millis(100), rounds: 5 };
        Ok(Self { seeds, queues, baseline: Some((context, module)), method })
    }

    fn compare(
        &self,
        name: &str,
        kernel: impl Fn(u32) -> u32 + Copy + Send + Sync + 'static,
    ) -> Result<()> {
        let expected: Vec<_> = self.seeds.iter().copied().map(kernel).collect();
        let seeds = Buffer::from_slice(&self.seeds);
        let submit = |queue: &Queue, hashes: &Buffer<u32>| {
            queue.submit(|h| {
                let seeds = h.read(&seeds);
                h.parallel_for_each(hashes, move |i, hash| *hash = kernel(seeds[i]))
            })
        };
        let run = |queue| Run { queue, submit: &submit, output: Buffer::zeroed(expected.len()) };
        let runs: Vec<_> = self.queues.iter().map(run).collect();
        let baseline = self.baseline.as_ref().map(|it| Baseline::new(it, name, &self.seeds));
        let baseline = baseline.transpose()?;

        let mut launchers: Vec<&dyn Launcher> = runs.iter().map(|run| run as _).collect();
        launchers.extend(baseline.as_ref().map(|baseline| baseline as &dyn Launcher));
        let times = self.method.measure(&launchers).into_iter().collect::<Result<Vec<_>>>()?;
        let baseline_time = times.get(runs.len()).copied();
        let report = |implementation: &str, output: &[u32], time: Time| -> Result<()> {
            if output != expected {
                return Err(format!("{name} is wrong in {implementation}").into());
            }
            let Time { median, spread, .. } = time;
            let ratio =
                baseline_time.map_or(String::new(), |it| format!("{:.0}", it.median / median));
            let (micros, percent) = (median * 1e6, spread * 100.0);
            println!("| {name} | {implementation} | {micros:.0} µs | {percent:.0}% | {ratio} |");
            Ok(())
        };
        if let Some((baseline, time)) = baseline.zip(baseline_time) {
            let mut output = vec![0u32; expected.len()];
            baseline.hashes.read(bytemuck::cast_slice_mut(&mut output))?;
            report("CUDA C++", &output, time)?;
        }
        runs.iter().zip(times).try_for_each(|(run, time)| {
            let implementation = format!("Rust on {}", run.queue.device().backend());
            report(&implementation, &run.output.to_vec()?, time)
        })
    }
}

/// A kernel of `cuda/heap.cu`, and its data.
struct Baseline {
    kernel: Kernel,
    seeds: Array,
    hashes: Array,
    items: usize,
}

impl Baseline {
    fn new((context, module): &(Context, Module), name: &str, seeds: &[u32]) -> Result<Self> {
        Ok(Self {
            kernel: module.kernel(name)?,
            seeds: context.upload(bytemuck::cast_slice(seeds))?,
            hashes: context.allocate(size_of_val(seeds))?,
            items: seeds.len(),
        })
    }
}

impl Launcher for Baseline {
    fn run(&self, count: u32) -> Result<()> {
        let grid = Grid { blocks: [1, 1, self.items / BLOCK], threads: [1, 1, BLOCK] };
        for _ in 0..count {
            // SAFETY: each kernel takes these two arrays, and each thread uses one element of each.
            unsafe {
                self.kernel.launch(grid, &mut [self.seeds.parameter(), self.hashes.parameter()])
            }?;
        }
        self.kernel.wait()
    }
}
