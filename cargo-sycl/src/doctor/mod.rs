//! `cargo sycl doctor`: compiles the sample kernels, runs them on each device, and reports what fails.

use std::process::ExitCode;

use anstyle::AnsiColor;
use sycl_backends::BACKENDS;
use sycl_hal::{BackendKind, Mask};

use crate::config::Config;
use crate::devices::Device;
use crate::devices::probe::{self, ProbeError};
use crate::error::Result;
use crate::report::{Format, Report};
use crate::sample::self_test::SampleKernel;
use crate::toolchain::Toolchain;
use crate::{formats, os, shell, targets};

/// Fails if the toolchain or a driver is broken, but not if a driver is merely absent or old.
pub(crate) fn run() -> Result<ExitCode> {
    let mut findings = Findings::default();
    if Mask::from_environment()? != Mask::default() {
        let text = format!("{} hides some of what devices can do", Mask::VARIABLE);
        findings.print(Status::Warning, "mask", &text, None)?;
    }
    let sample = check_toolchain(&mut findings)?;
    for backend in BACKENDS.map(|backend| backend.kind) {
        for (index, found) in probe::list(backend)?.into_iter().enumerate() {
            let (status, reason, help) = match found {
                Ok(device) => {
                    check_device(&mut findings, backend, index, &device, sample.as_ref())?;
                    continue;
                }
                Err(ProbeError::Unavailable(reason)) => {
                    (Status::Skipped, reason, install_help(backend))
                }
                Err(ProbeError::Unfit(reason)) => (Status::Warning, reason, Some(UNUSED_HELP)),
                Err(ProbeError::Broken(reason)) => {
                    (Status::Failed, reason, Some(BROKEN_DRIVER_HELP))
                }
            };
            findings.print(status, &backend.to_string(), &reason, help)?;
        }
    }
    Ok(if findings.any_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

const UNUSED_HELP: &str = "programs do not use this device, even when asked to";

const BROKEN_DRIVER_HELP: &str = "update or reinstall this driver; until then, set `SYCL_DEVICE` to another \
    back end, which keeps programs from loading this one";

const UNTESTED_HELP: &str =
    "the cause may be this toolchain, which cargo-sycl has not been tested with";

fn install_help(backend: BackendKind) -> Option<&'static str> {
    match backend {
        BackendKind::Cuda => os::ADVICE.cuda,
        BackendKind::LevelZero => os::ADVICE.level_zero,
        BackendKind::Vulkan => Some(os::ADVICE.vulkan),
        _ => None,
    }
}

/// The sample kernels, compiled.
struct Sample {
    table: Vec<u8>,
    /// Whether the toolchain that lowered it is known to work.
    is_trusted: bool,
}

/// Returns the sample, if the toolchain can lower it.
fn check_toolchain(findings: &mut Findings) -> Result<Option<Sample>> {
    let toolchain = Toolchain::of(&Config::load(&[])?.rustc());
    match toolchain.and_then(|toolchain| Ok((toolchain.try_sample()?, toolchain))) {
        Ok((table, toolchain)) => {
            let (llvm, targets) = (toolchain.llvm.display(), targets::list(formats::ALL));
            let text = format!("{toolchain} ({llvm}): compiles a kernel for {targets}");
            findings.print(Status::Ok, "toolchain", &text, None)?;
            Ok(Some(Sample { table, is_trusted: toolchain.is_tested }))
        }
        Err(error) => {
            findings.print(Status::Failed, "toolchain", "it cannot compile a kernel", None)?;
            Report::from(error).emit(Format::Human);
            Ok(None)
        }
    }
}

fn check_device(
    findings: &mut Findings,
    backend: BackendKind,
    index: usize,
    device: &Device,
    sample: Option<&Sample>,
) -> Result<()> {
    let (status, text, help) = match sample {
        _ if device.target.is_none() => (Status::Ok, "needs no driver".into(), None),
        None => (Status::Skipped, "not tried, for want of a kernel".into(), None),
        Some(Sample { table, is_trusted }) => {
            let try_kernel = |subject| probe::try_kernel(backend, index, table, subject);
            match try_kernel(SampleKernel::Driver)? {
                Err(trouble) => (Status::Failed, trouble.reason(), Some(BROKEN_DRIVER_HELP)),
                // On a device that lacks what the larger kernel needs, its failure says nothing of the
                // toolchain.
                Ok(())
                    if !is_trusted
                        && let Err(ProbeError::Broken(reason)) =
                            try_kernel(SampleKernel::Toolchain)? =>
                {
                    (Status::Failed, format!("the sample fails: {reason}"), Some(UNTESTED_HELP))
                }
                Ok(()) => (Status::Ok, "runs a kernel correctly".into(), None),
            }
        }
    };
    findings.print(
        status,
        &device.id,
        &format!("{} ({}): {text}", device.name, device.driver),
        help,
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Ok,
    Skipped,
    Warning,
    Failed,
}

/// Prints the result of each check, and remembers whether any failed.
#[derive(Debug, Default)]
struct Findings {
    any_failed: bool,
}

impl Findings {
    fn print(
        &mut self,
        status: Status,
        subject: &str,
        text: &str,
        help: Option<&str>,
    ) -> Result<()> {
        self.any_failed |= status == Status::Failed;
        let (word, colour) = match status {
            Status::Ok => ("ok", AnsiColor::BrightGreen),
            Status::Skipped => ("skipped", AnsiColor::Yellow),
            Status::Warning => ("warning", AnsiColor::BrightYellow),
            Status::Failed => ("FAILED", AnsiColor::BrightRed),
        };
        let style = shell::style_for(&std::io::stdout(), colour.on_default().bold());
        let help = help.map(|help| format!("{:20}help: {help}\n", "")).unwrap_or_default();
        shell::print(format!("{style}{word:>7}{style:#}  {subject:<10} {text}\n{help}"))
    }
}
