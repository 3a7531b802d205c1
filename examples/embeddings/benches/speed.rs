//! Times a model with the shapes of all-MiniLM-L6-v2 and seeded weights, on the default device.
//!
//! It leaves the model, the tokens and its results in a folder. `reference.py time` then runs the same in
//! PyTorch, and checks the vectors.

#[path = "../tests/embed/seeded.rs"]
mod seeded;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use embeddings::model::Files;
use embeddings::{Batch, Encoder, Real};
use serde_json::{Value, json};
use sycl::prelude::*;
use sycl::{DeviceType, f16};

use self::seeded::{Random, Shapes};

const MODEL: Shapes =
    Shapes { words: 30522, positions: 512, width: 384, wide: 1536, heads: 12, blocks: 6 };

#[derive(Parser)]
struct Options {
    /// A new folder, or one from an earlier run.
    folder: PathBuf,
    /// Each batch's number of sentences, and the tokens of each.
    #[arg(default_values = ["1x16", "32x128", "256x128"], value_parser = parse_batch)]
    batches: Vec<[usize; 2]>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn parse_batch(text: &str) -> Result<[usize; 2]> {
    let (sentences, length) = text.split_once('x').context("expected a form like 32x128")?;
    let (sentences, length) = (sentences.parse::<u16>()?.into(), length.parse()?);
    ensure!(length <= MODEL.positions, "a sentence has at most {} tokens", MODEL.positions);
    Ok([sentences, length])
}

fn main() -> Result<()> {
    let Options { folder, batches, .. } = Options::parse();
    let marker = folder.join("seeded");
    if !marker.exists() {
        let is_new = !fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
        ensure!(is_new, "{} holds other files: give a new folder", folder.display());
        seeded::write_model(&folder, &MODEL)?;
        fs::write(marker, "")?;
    }
    let (queue, files) = (Queue::new()?, Files::open(&folder)?);
    let device = queue.device();
    let is_gpu = device.device_type() != DeviceType::Cpu;
    println!("{device}, in ms\n             submitted  replayed");
    let mut cases = measure::<f32>(&queue, &files, &batches, "f32")?;
    if is_gpu {
        cases.extend(measure::<f16>(&queue, &files, &batches, "f16")?);
    }
    let results = json!({"device": device.to_string(), "is_gpu": is_gpu, "cases": cases});
    let name = format!("results-{}.json", device.selector().replace(':', "-"));
    Ok(fs::write(folder.join(name), results.to_string())?)
}

fn measure<T: Real>(
    queue: &Queue,
    files: &Files,
    batches: &[[usize; 2]],
    precision: &str,
) -> Result<Vec<Value>> {
    let capacity = batches.iter().map(|[sentences, length]| sentences * length).fold(0, usize::max);
    let encoder = Encoder::<T>::load(files, capacity)?;
    let measure = |[sentences, length]: [usize; 2]| {
        let (shape, mut random) = (format!("{sentences}x{length}"), Random(2));
        let mut token = || (random.next() * MODEL.words as f32) as u32;
        let tokens: Vec<Vec<_>> =
            (0..sentences).map(|_| (0..length).map(|_| token()).collect()).collect();
        fs::write(files.path(&format!("tokens-{shape}.json")), json!(tokens).to_string())?;

        let batch = Batch::new(tokens.iter().map(Vec::as_slice));
        let vectors = encoder.encode(queue, &batch)?.to_vec()?;
        let mut again = Buffer::zeroed([0, 0]);
        let recording = queue.record(|queue| encoder.encode(queue, &batch).map(|it| again = it))?;
        let replayed = milliseconds(queue, || queue.submit(|h| h.replay(&recording)).map(drop))?;
        ensure!(again.to_vec()? == vectors, "a replay gives other vectors");
        // This comes second, by when the runtime has specialised the kernels.
        let submitted = milliseconds(queue, || encoder.encode(queue, &batch).map(drop))?;

        println!("{precision} {shape:>8}{submitted:10.3}{replayed:10.3}");
        Ok(json!({
            "precision": precision, "shape": shape, "milliseconds": [submitted, replayed],
            "vectors": vectors.chunks(MODEL.width).collect::<Vec<_>>(),
        }))
    };
    batches.iter().copied().map(measure).collect()
}

/// The median time from `submit` to the end of its commands, after a run to warm up.
fn milliseconds(queue: &Queue, submit: impl Fn() -> sycl::Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    // Enough that the few which wait while a driver specialises a kernel are not the median.
    while times.len() < 32 || times[1..].iter().sum::<f64>() < 0.15 {
        let start = Instant::now();
        submit()?;
        queue.wait()?;
        times.push(start.elapsed().as_secs_f64());
    }
    let times = &mut times[1..];
    times.sort_by(f64::total_cmp);
    Ok(1e3 * times[times.len() / 2])
}
