//! Runs a child process transparently: signals are forwarded to it, and this process exits as it did.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::error::{IoContext, Result};

/// Replaces this process with `command`, and so returns only an error.
pub(crate) fn exec(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).while_trying("run", command.get_program())
}

/// Runs `command` and waits for it, forwarding signals instead of dying of them.
pub(crate) fn run(command: &mut Command) -> Result<ExitStatus> {
    let program = command.get_program().to_owned();
    let mut wait = || {
        let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        let mut child = command.spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            for signal in signals.wait() {
                // The terminal sends an interrupt or a quit to the child as well.
                if let (SIGHUP | SIGTERM, Some(signal)) = (signal, Signal::from_named_raw(signal)) {
                    kill_process(Pid::from_child(&child), signal)?;
                }
            }
        }
    };
    wait().while_trying("run", program)
}

/// Ends this process as a child ended: with the same code, or by the same signal.
pub(crate) fn exit_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // If this returns, the code below reports the failure.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
