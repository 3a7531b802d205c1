//! `cargo sycl doctor`: takes the sample from Rust source to each device, and says what fails.

use std::process::ExitCode;

use anstyle::AnsiColor;
use sycl_hal::{BackendKind, Mask};

use crate::config::Config;
use crate::devices::probe::{self, Trouble};
use crate::devices::{BACKENDS, Device};
use crate::error::Result;
use crate::report::{Format, Report};
use crate::sample::trial::Subject;
use crate::toolchain::Toolchain;
use crate::{shell, targets};

/// Fails if the toolchain or a driver is broken, but not if a driver is merely absent or old.
pub(crate) fn run() -> Result<ExitCode> {
    let mut findings = Findings::default();
    if Mask::from_environment()? != Mask::default() {
        let text = format!("{} hides some of what devices can do", Mask::VARIABLE);
        findings.note(Verdict::Warning, "mask", &text, None)?;
    }
    let sample = examine_toolchain(&mut findings)?;
    for backend in BACKENDS.map(|backend| backend.kind) {
        for (index, found) in probe::list(backend)?.into_iter().enumerate() {
            let (verdict, reason, help) = match found {
                Ok(device) => {
                    examine_device(&mut findings, backend, index, &device, sample.as_ref())?;
                    continue;
                }
                Err(Trouble::Unavailable(reason)) => (Verdict::Absent, reason, to_get(backend)),
                Err(Trouble::Unfit(reason)) => (Verdict::Warning, reason, Some(PASSED_OVER)),
                Err(Trouble::Broken(reason)) => (Verdict::Broken, reason, Some(TO_AVOID)),
            };
            findings.note(verdict, &backend.to_string(), &reason, help)?;
        }
    }
    Ok(if findings.any_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

const PASSED_OVER: &str = "programs do not use this device, even when asked to";

const TO_AVOID: &str = "update or reinstall this driver; until then, set `SYCL_DEVICE` to another \
    back end, which keeps programs from loading this one";

const UNTESTED: &str = "the cause may be this toolchain, which cargo-sycl has not been tested with";

fn to_get(backend: BackendKind) -> Option<&'static str> {
    match backend {
        BackendKind::Cuda => {
            Some("for an NVIDIA GPU, install NVIDIA's driver; no toolkit is needed")
        }
        BackendKind::LevelZero => Some(
            "for an Intel GPU, install Intel's compute runtime and the Level Zero loader \
             (on Debian, `libze-intel-gpu1` and `libze1`)",
        ),
        BackendKind::Vulkan => Some(
            "for any other GPU, install its Vulkan driver and the Vulkan loader \
             (on Debian, `mesa-vulkan-drivers` and `libvulkan1`)",
        ),
        _ => None,
    }
}

struct Sample {
    table: Vec<u8>,
    /// Whether the toolchain that lowered it is known to work.
    is_trusted: bool,
}

/// Returns the sample, if the toolchain can lower it.
fn examine_toolchain(findings: &mut Findings) -> Result<Option<Sample>> {
    let toolchain = Toolchain::of(&Config::load(&[])?.rustc());
    match toolchain.and_then(|toolchain| Ok((toolchain.try_sample()?, toolchain))) {
        Ok((table, toolchain)) => {
            let (llvm, targets) = (toolchain.llvm.display(), targets::list(&targets::ALL));
            let text = format!("{toolchain} ({llvm}): compiles a kernel for {targets}");
            findings.note(Verdict::Sound, "toolchain", &text, None)?;
            Ok(Some(Sample { table, is_trusted: toolchain.is_tested }))
        }
        Err(error) => {
            findings.note(Verdict::Broken, "toolchain", "it cannot compile a kernel", None)?;
            Report::from(error).emit(Format::Human);
            Ok(None)
        }
    }
}

fn examine_device(
    findings: &mut Findings,
    backend: BackendKind,
    index: usize,
    device: &Device,
    sample: Option<&Sample>,
) -> Result<()> {
    let (verdict, text, help) = match sample {
        _ if device.target.is_none() => (Verdict::Sound, "needs no driver".into(), None),
        None => (Verdict::Absent, "not tried, for want of a kernel".into(), None),
        Some(Sample { table, is_trusted }) => {
            let try_kernel = |subject| probe::try_kernel(backend, index, table, subject);
            match try_kernel(Subject::Driver)? {
                Err(trouble) => (Verdict::Broken, trouble.reason(), Some(TO_AVOID)),
                // A device that lacks what the larger kernel needs cannot judge the toolchain.
                Ok(())
                    if !is_trusted
                        && let Err(Trouble::Broken(reason)) = try_kernel(Subject::Toolchain)? =>
                {
                    (Verdict::Broken, format!("the sample fails: {reason}"), Some(UNTESTED))
                }
                Ok(()) => (Verdict::Sound, "runs a kernel correctly".into(), None),
            }
        }
    };
    findings.note(
        verdict,
        &device.id,
        &format!("{} ({}): {text}", device.name, device.driver),
        help,
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Sound,
    Absent,
    Warning,
    Broken,
}

#[derive(Debug, Default)]
struct Findings {
    any_broken: bool,
}

impl Findings {
    fn note(
        &mut self,
        verdict: Verdict,
        subject: &str,
        text: &str,
        help: Option<&str>,
    ) -> Result<()> {
        self.any_broken |= verdict == Verdict::Broken;
        let (word, colour) = match verdict {
            Verdict::Sound => ("ok", AnsiColor::BrightGreen),
            Verdict::Absent => ("skipped", AnsiColor::Yellow),
            Verdict::Warning => ("warning", AnsiColor::BrightYellow),
            Verdict::Broken => ("FAILED", AnsiColor::BrightRed),
        };
        let style = shell::style_for(&std::io::stdout(), colour.on_default().bold());
        let help = help.map(|help| format!("{:20}help: {help}\n", "")).unwrap_or_default();
        shell::print(format!("{style}{word:>7}{style:#}  {subject:<10} {text}\n{help}"))
    }
}
