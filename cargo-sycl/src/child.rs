//! Runs a child process transparently: requests to end are passed on to it, and this process exits as it did.

use std::process::{Command, ExitCode, ExitStatus};

use crate::error::{IoContext, Result};
use crate::os;

/// Runs `command` as this process's last act.
pub(crate) fn exec(command: &mut Command) -> Result<ExitCode> {
    os::exec(command).map(exit_like).while_trying("run", command.get_program())
}

/// Runs `command` and waits for it, even through an interrupt.
pub(crate) fn run(command: &mut Command) -> Result<ExitStatus> {
    os::run(command).while_trying("run", command.get_program())
}

/// Ends this process as a child ended: with the same code, or by the same signal.
pub(crate) fn exit_like(status: ExitStatus) -> ExitCode {
    os::exit_abnormally_like(status);
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
