//! Runs the device compiler in a process of its own, so that a crash of LLVM is only an error.
//!
//! The child reads a [`Request`] as JSON and writes an [`Event`] on each line.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode, ExitStatus, Stdio};

use serde::{Deserialize, Serialize};
use sycl_abi::table::{ImageFormat, Table};
use sycl_compiler::{Compiler, Diagnostic, Job, Observer, Progress};

use crate::error::{IoContext, Result};
use crate::progress::{self, Verbosity};
use crate::report::{self, Package, Report};
use crate::{os, role, shell, targets};

/// The most bytes in the compiler's cache of images. Beyond this, those used least recently are removed.
const CACHE_CAPACITY: u64 = 1 << 30;

/// The encoded table, or what is wrong with the kernels.
pub(crate) type Lowered<T = Vec<u8>> = Result<T, Vec<Report>>;

/// A [`Job`] for the child process.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    /// The path of `libLLVM`.
    pub(crate) llvm: PathBuf,
    /// What to add to each error.
    pub(crate) note: Option<String>,
    pub(crate) bitcode: Vec<PathBuf>,
    /// The program's libraries, for errors to name.
    pub(crate) packages: Vec<Package>,
    pub(crate) standard_libraries: Vec<PathBuf>,
    pub(crate) formats: Vec<ImageFormat>,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) dump: Option<PathBuf>,
    pub(crate) lines: bool,
    pub(crate) only: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Event {
    Found(usize),
    Lowering(String),
    Fresh(String),
    Failed(Vec<Report>),
    /// The table follows, to the end of the stream.
    Done,
}

/// How a child ended.
enum ChildOutcome {
    Finished(Lowered),
    Crashed { status: ExitStatus, last_kernel: Option<String>, output: String },
}

/// Lowers the kernels of the program `name`, and reports progress to `socket`.
pub(crate) fn run(name: &str, request: &Request, socket: Option<&Path>) -> Result<Lowered> {
    let say = |verbosity, verb, message: &str| progress::send(socket, verbosity, verb, message);
    let mut headline = None;
    let outcome = run_child(request, false, |event| match event {
        Event::Found(count) => {
            let (kernels, formats) = (shell::kernels(*count), targets::list(&request.formats));
            headline = Some(format!("{kernels} of {name} ({formats})"));
        }
        Event::Lowering(kernel) => {
            if let Some(headline) = headline.take() {
                say(Verbosity::Normal, "Lowering", &headline);
            }
            say(Verbosity::Verbose, "Lowering", &format!("kernel `{kernel}`"));
        }
        Event::Fresh(kernel) => say(Verbosity::Verbose, "Fresh", &format!("kernel `{kernel}`")),
        Event::Failed(_) | Event::Done => {}
    })?;
    let outcome = match outcome {
        // Several kernels were being lowered at once. On one thread, the last to start is the one that
        // crashes.
        ChildOutcome::Crashed { .. } => run_child(request, true, |_| {})?,
        finished => finished,
    };
    let lowered = match outcome {
        ChildOutcome::Finished(lowered) => lowered,
        ChildOutcome::Crashed { status, last_kernel, output } => {
            let subject = match last_kernel {
                Some(kernel) => format!("lowering the kernel `{kernel}`"),
                None => format!("looking for the kernels of {name}"),
            };
            let report = Report::error(format!("the device compiler crashed while {subject}"));
            let note = format!("it ended with {status}\n{output}");
            Err(vec![report.with_note(note.trim_end()).with_help(report::OUR_BUG)])
        }
    };
    Ok(lowered.map_err(|reports| match &request.note {
        Some(note) => reports.into_iter().map(|report| report.with_note(note)).collect(),
        None => reports,
    }))
}

fn run_child(
    request: &Request,
    one_thread: bool,
    mut observe: impl FnMut(&Event),
) -> Result<ChildOutcome> {
    let executable = role::executable()?;
    let request = serde_json::to_vec(request)?;
    let mut communicate = || {
        // Files, unlike pipes, cannot fill up while this process reads the events.
        let (mut input, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(&request)?;
        input.rewind()?;
        let (events, events_end) = io::pipe()?;
        let mut child = Command::new(&executable)
            .arg(role::LOWERING)
            .envs(one_thread.then_some(("RAYON_NUM_THREADS", "1")))
            .stdin(input)
            .stdout(Stdio::from(events_end))
            .stderr(errors.try_clone()?)
            .spawn()?;

        let mut events = BufReader::new(events);
        let (mut last_kernel, mut lowered, mut line) = (None, None, Vec::new());
        while events.read_until(b'\n', &mut line)? != 0 {
            match serde_json::from_slice(&std::mem::take(&mut line)).inspect(&mut observe) {
                Ok(Event::Lowering(kernel)) => last_kernel = Some(kernel),
                Ok(Event::Failed(reports)) => lowered = Some(Err(reports)),
                Ok(Event::Done) => {
                    let mut table = Vec::new();
                    events.read_to_end(&mut table)?;
                    lowered = Some(Ok(table));
                }
                _ => {}
            }
        }
        let status = child.wait()?;
        if let Some(lowered) = lowered.filter(|lowered| status.success() || lowered.is_err()) {
            return Ok(ChildOutcome::Finished(lowered));
        }
        let mut output = Vec::new();
        errors.rewind()?;
        errors.read_to_end(&mut output)?;
        Ok(ChildOutcome::Crashed {
            status,
            last_kernel,
            output: String::from_utf8_lossy(&output).into(),
        })
    };
    communicate().while_trying("run", &executable)
}

/// The child's `main`.
pub(crate) fn serve() -> Result<ExitCode> {
    os::crash_quietly();
    let request = serde_json::from_reader(io::stdin().lock())?;
    match compile(request).unwrap_or_else(|error| Err(vec![error.into()])) {
        Ok(table) => {
            Parent.send(&Event::Done);
            let mut stdout = io::stdout().lock();
            let written = stdout.write_all(&table).and_then(|()| stdout.flush());
            written.while_trying("write to", "the link step")?;
        }
        Err(reports) => Parent.send(&Event::Failed(reports)),
    }
    Ok(ExitCode::SUCCESS)
}

fn compile(request: Request) -> Result<Lowered> {
    let job = Job {
        bitcode: request.bitcode,
        sysroot_libraries: request.standard_libraries,
        formats: request.formats,
        cache: request.cache,
        dump: request.dump,
        lines: request.lines,
        only: request.only,
    };
    for folder in job.cache.iter().chain(&job.dump) {
        std::fs::create_dir_all(folder).while_trying("create", folder)?;
    }
    let compiled = Compiler::load(&request.llvm)?.compile(&job, &Parent);
    if let Some(cache) = &job.cache {
        // A fault of the cache is no error of the build.
        let _ = sycl_hal::trim_folder(cache, CACHE_CAPACITY, |_| true);
    }
    Ok(match compiled {
        Ok(kernels) => Ok(Table::encode(&job.formats, &kernels)?),
        Err(diagnostics) => {
            let report = |diagnostic| Report::in_program(diagnostic, &request.packages);
            Err(diagnostics.into_iter().map(report).collect())
        }
    })
}

/// The child's channel to its parent: standard output.
struct Parent;

impl Parent {
    fn send(&self, event: &Event) {
        if let Ok(line) = serde_json::to_string(event) {
            // If the link step has gone, nobody wants the result either.
            let _ = writeln!(io::stdout().lock(), "{line}");
        }
    }
}

impl Observer for Parent {
    fn progress(&self, progress: Progress<'_>) {
        self.send(&match progress {
            Progress::Found(count) => Event::Found(count),
            Progress::Lowering(kernel) => Event::Lowering(kernel.into()),
            Progress::Fresh(kernel) => Event::Fresh(kernel.into()),
        });
    }

    fn abort(&self, diagnostic: Diagnostic) -> ! {
        self.send(&Event::Failed(vec![diagnostic.into()]));
        process::exit(1)
    }
}
