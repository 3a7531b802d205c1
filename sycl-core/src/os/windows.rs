//! Windows, which ends all other threads and detaches the drivers before the thread that exits drops its
//! thread-locals.

use crate::error::{Error, Result, error};

#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

pub(crate) fn watch_forks() -> Result<()> {
    Ok(())
}

#[inline]
pub(crate) fn has_lost_threads() -> bool {
    RtlDllShutdownInProgress() != 0
}

#[cold]
pub(crate) fn lost_threads() -> Error {
    error!(
        NoDevice,
        "the process is exiting, and Windows has ended the threads that run commands: finish the \
         work before `main` returns, not in the destructor of a thread-local or of a DLL"
    )
}
