//! Has a GPU's compiler compile every Vulkan image of some binaries, through the Vulkan back end, and launches nothing.
//! See `docs/internals/drivers.md`.

mod case;
mod driver;
mod metal;
mod outcome;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use self::case::{Case, Launch};
use self::driver::Worker;
use self::outcome::{Outcome, Summary};

/// Compiles every Vulkan image of some binaries with the first Vulkan device's driver
#[derive(Parser)]
struct Options {
    /// Binaries that `cargo sycl` built, or `.spv` files
    #[arg(required_unless_present = "serve")]
    files: Vec<PathBuf>,
    /// Translate to Metal's language instead, with `spirv-cross`, as MoltenVK does on this release of macOS
    #[arg(long, value_name = "RELEASE", value_parser = clap::value_parser!(u8).range(13..))]
    macos: Option<u8>,
    /// The GPU rounds `Fma` twice, which a driver without it cannot show
    #[arg(long)]
    split_fma: bool,
    #[command(flatten)]
    launch: Launch,
    /// Only the images whose names contain one of these
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Only the images of at most this size
    #[arg(long, value_name = "BYTES", default_value_t = usize::MAX, hide_default_value = true)]
    max_size: usize,
    /// Only one of so many equal shares of the images, counted from 0
    #[arg(long, value_names = ["INDEX", "COUNT"], num_args = 2, default_values = ["0", "1"])]
    shard: Vec<usize>,
    /// Skip the images that this file lists, and add those that compile. It is for one compiler and one back end
    #[arg(long, value_name = "FILE")]
    seen: Option<PathBuf>,
    /// The time for one image
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    limit: u64,
    /// Start no more images after this time, and fail if any is left
    #[arg(long, value_name = "SECONDS", default_value_t = u64::MAX, hide_default_value = true)]
    stop_after: u64,
    /// Images to compile at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// Print a line for every image, and not only for failures
    #[arg(long)]
    verbose: bool,
    /// Write each image that fails to this folder, and each translation
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    #[arg(long, hide = true)]
    serve: bool,
    /// A command that starts the driver's process, such as another system's `ld.so`; for Metal, `spirv-cross` itself
    #[arg(last = true)]
    launcher: Vec<OsString>,
}

/// What the threads of a run share.
struct Run<'a> {
    options: &'a Options,
    start: Instant,
    /// Each case that is still to be compiled, with the number of images that are the same to a driver.
    queue: Mutex<Vec<(Case, usize)>>,
    summary: Mutex<Summary>,
    seen: Option<File>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if options.serve {
        return driver::serve(!options.split_fma).map(|()| ExitCode::SUCCESS);
    }
    let compiler = match options.macos {
        Some(release) => format!("SPIRV-Cross, for macOS {release}"),
        None => options.worker()?.name.clone(),
    };
    let summary = Run::new(&options)?.finish()?;
    println!("{compiler}: {summary}");
    Ok(if summary.failed + summary.left == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Options {
    /// The chosen cases, without repeats, each with the number of its images.
    fn cases(&self) -> Result<Vec<(Case, usize)>> {
        let mut cases = Vec::new();
        for file in &self.files {
            let found = Case::all_in(file, &self.launch);
            cases.extend(found.with_context(|| file.display().to_string())?);
        }
        cases.retain(|case| {
            (self.only.is_empty() || self.only.iter().any(|text| case.name.contains(text)))
                && case.image.code.len() <= self.max_size
        });
        cases.sort_by_key(|case| case.key);
        let mut distinct: Vec<(Case, usize)> = Vec::new();
        for case in cases {
            match distinct.last_mut() {
                Some((last, count)) if last.key == case.key => *count += 1,
                _ => distinct.push((case, 1)),
            }
        }
        let (index, count) = (self.shard[0], self.shard[1]);
        ensure!(index < count, "there is no shard {index} of {count}");
        let chosen: Vec<_> = distinct.into_iter().skip(index).step_by(count).collect();
        ensure!(!chosen.is_empty(), "no image is chosen");
        Ok(chosen)
    }

    /// The launcher, and then `last`.
    fn launcher(&self, last: Option<OsString>) -> Command {
        let mut words = self.launcher.iter().cloned().chain(last);
        let mut command = Command::new(words.next().unwrap_or("spirv-cross".into()));
        command.args(words);
        command
    }

    fn worker(&self) -> Result<Worker> {
        let mut command = self.launcher(Some(env::current_exe()?.into()));
        command.arg("--serve").args(self.split_fma.then_some("--split-fma"));
        Worker::start(&mut command, Duration::from_secs(self.limit))
    }

    fn keep(&self, case: &Case, extension: &str, contents: &[u8]) -> Result<()> {
        let Some(folder) = &self.keep else { return Ok(()) };
        fs::create_dir_all(folder)?;
        Ok(fs::write(folder.join(format!("{:016x}.{extension}", case.key)), contents)?)
    }
}

impl<'a> Run<'a> {
    fn new(options: &'a Options) -> Result<Self> {
        let (mut queue, mut summary, mut seen) = (options.cases()?, Summary::default(), None);
        if let Some(path) = &options.seen {
            seen = Some(File::options().create(true).append(true).open(path)?);
            let keys = fs::read_to_string(path)?;
            let keys: HashSet<_> =
                keys.lines().flat_map(|it| u64::from_str_radix(it, 16)).collect();
            let earlier = queue.extract_if(.., |(case, _)| keys.contains(&case.key));
            summary.seen = earlier.map(|(_, images)| images).sum();
        }
        Ok(Self {
            options,
            start: Instant::now(),
            queue: queue.into(),
            summary: summary.into(),
            seen,
        })
    }

    fn finish(self) -> Result<Summary> {
        let jobs = self.options.jobs.map_or_else(thread::available_parallelism, Ok)?;
        thread::scope(|scope| {
            let threads: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(|| self.work())).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
        })?;
        let mut summary = self.summary.into_inner()?;
        summary.left = self.queue.into_inner()?.iter().map(|(_, images)| images).sum();
        Ok(summary)
    }

    fn next(&self) -> Option<(Case, usize)> {
        let has_time = self.start.elapsed().as_secs() < self.options.stop_after;
        has_time.then(|| self.queue.lock().expect("no thread panics").pop())?
    }

    fn work(&self) -> Result<()> {
        let mut worker = None;
        while let Some((case, images)) = self.next() {
            let start = Instant::now();
            let outcome = self.compile(&mut worker, &case)?;
            let (key, time) = (case.key, start.elapsed());
            let has_failed = matches!(outcome, Outcome::Failed(_));
            if has_failed || self.options.verbose {
                let bytes = case.image.code.len();
                println!(
                    "{key:016x} {:.2}s {bytes} bytes {}: {outcome}",
                    time.as_secs_f32(),
                    case.name
                );
            }
            if has_failed {
                self.options.keep(&case, "spv", &case.image.code)?;
            }
            if let (Outcome::Compiled, Some(mut seen)) = (&outcome, self.seen.as_ref()) {
                seen.write_all(format!("{key:016x}\n").as_bytes())?;
            }
            self.summary.lock().expect("no thread panics").add(&outcome, images, time);
        }
        Ok(())
    }

    fn compile(&self, worker: &mut Option<Worker>, case: &Case) -> Result<Outcome> {
        let options = self.options;
        if let Some(release) = options.macos {
            let (outcome, text) = metal::translate(options.launcher(None), release, case)?;
            if !text.is_empty() {
                options.keep(case, "metal", text.as_bytes())?;
            }
            return Ok(outcome);
        }
        let mut running = worker.take().map_or_else(|| options.worker(), Ok)?;
        let outcome = running.compile(case, Duration::from_secs(options.limit))?;
        *worker = (!matches!(outcome, Outcome::Failed(_))).then_some(running);
        Ok(outcome)
    }
}
