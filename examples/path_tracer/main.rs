//! Renders spheres of several materials by following rays of light backwards. The kernel calls plain
//! Rust in `scene.rs`, which uses `glam`, `fastrand`, enums and recursion.

mod scene;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use glam::Vec3;
use image::{ImageFormat, Rgb, RgbImage};
use indicatif::ProgressIterator;
use sycl::prelude::*;

/// The host renders about so many pixels again, spread over the picture.
const CHECKED_PIXELS: usize = 2000;

/// Renders a picture, and checks it against the host.
#[derive(Parser)]
struct Options {
    /// The PNG file to write.
    #[arg(default_value = "spheres.png")]
    output: PathBuf,
    /// The picture's width, in pixels. Its height is 9/16 of that.
    #[arg(long, default_value_t = 800, value_parser = value_parser!(u32).range(2..=16384))]
    width: u32,
    /// How many paths to follow through each pixel.
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u32).range(1..))]
    samples: u32,
}

fn main() -> Result<()> {
    let Options { output, width, samples } = Options::parse();
    let height = width * 9 / 16;
    let extent @ [_, columns] = [height as usize, width as usize];
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let spheres = scene::spheres();
    let (scene, sums) = (Buffer::from_slice(&spheres), Buffer::filled(extent, Vec3::ZERO));
    for pass in (0..samples).progress() {
        let event = queue.submit(|h| {
            let scene = h.read(&scene);
            h.parallel_for_each(&sums, move |pixel, sum: &mut Vec3| {
                *sum += scene::sample(scene.as_slice(), extent, pixel, pass);
            })
        })?;
        // Without a wait, the bar would show what is submitted and not what is done.
        event.wait()?;
    }
    let sums = sums.to_vec()?;

    let picture = RgbImage::from_fn(width, height, |x, y| {
        let mean = sums[y as usize * columns + x as usize] / samples as f32;
        Rgb(mean.to_array().map(|light| (255.0 * light.powf(1.0 / 2.2)) as u8))
    });
    picture
        .save_with_format(&output, ImageFormat::Png)
        .with_context(|| format!("cannot write {}", output.display()))?;
    println!("wrote {}", output.display());

    // One different bit would send a path elsewhere, but a device's arithmetic is the host's.
    for at in (0..sums.len()).step_by(sums.len().div_ceil(CHECKED_PIXELS)) {
        let pixel = [at / columns, at % columns];
        let sum: Vec3 = (0..samples).map(|pass| scene::sample(&spheres, extent, pixel, pass)).sum();
        ensure!(sums[at] == sum, "pixel {pixel:?} is {}, and {sum} on the host", sums[at]);
    }
    println!("matches the host");
    Ok(())
}
