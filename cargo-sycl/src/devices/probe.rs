//! Calls drivers in a child process, so that a driver that crashes or hangs can be reported.

use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sycl_hal::{Adapter, BackendKind, Mask};

use super::Device;
use crate::error::{IoContext, Result};
use crate::sample::self_test::{self, SampleKernel};
use crate::{os, role, settings};

/// Holds the path of a file, which holds the [`Request`] and then the answer. Drivers print on the
/// standard streams.
const VARIABLE: &str = "CARGO_SYCL_PROBE";

const TIMEOUT: Duration = Duration::from_secs(60);

/// Why a driver or a device cannot be used.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ProbeError {
    /// The driver is absent, old or lacks something, and programs pass over it.
    Unavailable(String),
    /// The driver works, but this device is too old, lacks something or is known to give wrong answers.
    Unfit(String),
    /// It failed, crashed or hung.
    Broken(String),
}

impl ProbeError {
    pub(crate) fn reason(self) -> String {
        let (Self::Unavailable(reason) | Self::Unfit(reason) | Self::Broken(reason)) = self;
        reason
    }
}

impl From<sycl_hal::Error> for ProbeError {
    fn from(error: sycl_hal::Error) -> Self {
        match error {
            sycl_hal::Error::Unavailable(reason) => Self::Unavailable(reason),
            other => Self::Broken(other.to_string()),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Request {
    backend: String,
    /// A device's index, and the sample's table, to run a kernel of. Without this, they are listed.
    self_test: Option<(usize, Vec<u8>, SampleKernel)>,
}

/// The devices of `backend`, or for each that cannot be used, the reason. Never empty.
pub(crate) fn list(backend: BackendKind) -> Result<Vec<Result<Device, ProbeError>>> {
    let answer: Result<Vec<_>, _> =
        ask(&Request { backend: backend.to_string(), self_test: None })?;
    Ok(match answer {
        Ok(found) if found.is_empty() => {
            vec![Err(ProbeError::Unavailable("the driver finds no device".into()))]
        }
        Ok(found) => found,
        Err(trouble) => vec![Err(trouble)],
    })
}

/// Runs a kernel of the sample from `table` on a device, and checks the result.
pub(crate) fn try_kernel(
    backend: BackendKind,
    index: usize,
    table: &[u8],
    subject: SampleKernel,
) -> Result<Result<(), ProbeError>> {
    ask(&Request { backend: backend.to_string(), self_test: Some((index, table.into(), subject)) })
}

/// Sends `request` to a new child process.
fn ask<T: DeserializeOwned>(request: &Request) -> Result<Result<T, ProbeError>> {
    let file = tempfile::NamedTempFile::new().while_trying("write in", env::temp_dir())?;
    fs::write(&file, serde_json::to_vec(request)?).while_trying("write", &file)?;
    let executable = role::executable()?;
    let status = Command::new(&executable)
        .arg(role::PROBE)
        .env(VARIABLE, serde_json::to_string(file.path())?)
        .stdout(io::stderr())
        .spawn()
        .and_then(wait_with_timeout)
        .while_trying("run", &executable)?;
    let answer = serde_json::from_slice(&fs::read(&file).while_trying("read", &file)?);
    let reason = match (status, answer) {
        (Some(status), Ok(answer)) if status.success() => return Ok(answer),
        (Some(status), _) => format!("the driver ended the process that called it ({status})"),
        (None, _) => format!("the driver did not answer in {} seconds", TIMEOUT.as_secs()),
    };
    Ok(Err(ProbeError::Broken(reason)))
}

fn wait_with_timeout(mut child: Child) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(Duration::from_millis(10));
    }
    // A process that is stuck in the kernel's driver may never die, so it is not waited for.
    child.kill().map(|()| None)
}

/// The entry point of the child process.
pub(crate) fn serve() -> Result<ExitCode> {
    os::crash_quietly();
    let file: PathBuf = settings::from_variable(VARIABLE)?;
    let request: Request = serde_json::from_slice(&fs::read(&file).while_trying("read", &file)?)?;
    let mask = Mask::from_environment()?;
    let backend = sycl_backends::find(&request.backend);
    let adapters =
        backend.map_or(Ok(Vec::new()), |backend| (backend.adapters)()).map_err(ProbeError::from);
    let answer = match &request.self_test {
        Some((index, table, subject)) => serde_json::to_vec(&adapters.and_then(|adapters| {
            let adapter = adapters.into_iter().nth(*index).transpose()?;
            let adapter =
                adapter.ok_or_else(|| ProbeError::Broken("the device has gone".into()))?;
            self_test::run(&*adapter, table, *subject)
        })),
        None => serde_json::to_vec(&adapters.map(|adapters| {
            let describe = |(index, adapter): (usize, sycl_hal::Result<Box<dyn Adapter>>)| {
                let id = format!("{}:{index}", request.backend);
                match adapter {
                    Ok(adapter) => Ok(Device::new(id, &mask.apply(adapter.info()))),
                    Err(sycl_hal::Error::Unavailable(reason)) => Err(ProbeError::Unfit(reason)),
                    Err(error) => Err(ProbeError::from(error)),
                }
            };
            adapters.into_iter().enumerate().map(describe).collect::<Vec<_>>()
        })),
    };
    fs::write(&file, answer?).while_trying("write", &file)?;
    Ok(ExitCode::SUCCESS)
}
