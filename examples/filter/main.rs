//! Makes a picture grey and blurs it.
//!
//! ```text
//! filter [INPUT [OUTPUT]]
//! ```

mod kernels;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use image::{ColorType, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage};
use sycl::prelude::*;

const USAGE: &str = "usage: filter [INPUT [OUTPUT]]
  INPUT   a PNG or JPEG file (default: a test pattern)
  OUTPUT  the PNG file to write (default: filtered.png)";

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if arguments.iter().any(|argument| argument == "--help" || argument == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let default_output = Path::new("filtered.png");
    let outcome = match arguments.as_slice() {
        [] => filter(None, default_output),
        [input] => filter(Some(input), default_output),
        [input, output] => filter(Some(input), output),
        _ => Err(format!("too many arguments\n{USAGE}").into()),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn filter(input: Option<&Path>, output: &Path) -> Result<(), Box<dyn Error>> {
    let picture = match input {
        Some(path) => read(path)
            .map_err(|error| format!("cannot read {} as PNG or JPEG: {error}", path.display()))?,
        None => test_pattern(),
    };
    let (width, height) = picture.dimensions();
    let extent = [height as usize, width as usize];

    let queue = Queue::new()?.profiling();
    println!("device: {}", queue.device().name());

    let colour = Buffer::from_slice(picture.as_chunks().0).reshape(extent)?;
    let (grey, blurred) = (Buffer::zeroed(extent), Buffer::zeroed(extent));
    let greying = kernels::grey(&queue, &colour, &grey)?;
    let blurring = kernels::blur(&queue, &grey, &blurred)?;
    let pixels = blurred.to_vec()?;
    let time = greying.elapsed()? + blurring.elapsed()?;
    println!("time: {time:.2?} on the device, for {width} x {height} pixels");

    image::save_buffer_with_format(output, &pixels, width, height, ColorType::L8, ImageFormat::Png)
        .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    println!("wrote {}", output.display());
    Ok(())
}

fn read(path: &Path) -> ImageResult<RgbImage> {
    Ok(ImageReader::open(path)?.with_guessed_format()?.decode()?.into_rgb8())
}

/// Rings that grow finer towards the edge, so that the blur is easy to see.
fn test_pattern() -> RgbImage {
    RgbImage::from_fn(800, 600, |x, y| {
        let ring = (x.abs_diff(400).pow(2) + y.abs_diff(300).pow(2)) / 2048;
        if ring % 2 == 0 { Rgb([255, 230, (x / 4) as u8]) } else { Rgb([(y / 5) as u8, 20, 90]) }
    })
}
