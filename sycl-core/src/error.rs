//! The error type of the whole API.

use std::fmt;
use std::sync::Arc;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a host task or a native command returns. `?` turns any error into this one.
pub type TaskResult = std::result::Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A failure, with a message that says what to do. Its `Debug` is that message, since `main` prints it.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No device matches, or the one that does cannot be used.
    NoDevice,
    /// The binary has no code of the kernel for the device.
    NoImage,
    /// The device or the queue lacks a feature.
    Unsupported,
    /// The launch's extents or work-group memory are wrong, or too large for the device.
    InvalidLaunch,
    /// A range is out of a buffer's bounds, or a command's uses of a buffer conflict.
    InvalidAccess,
    /// A kernel panicked, or only some items of a work-group reached a barrier.
    KernelPanic,
    /// A buffer does not fit on the device or the host.
    OutOfMemory,
    /// The driver reported a failure.
    Driver,
    /// A host task or a native command returned an error or panicked.
    HostTask,
    /// A wait would never end, as the waiting thread's own host accessor or host task blocks it.
    Deadlock,
    /// This process was forked from one that had loaded a driver or opened a device.
    Forked,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    /// A back end's error, after what was being done.
    #[cold]
    pub(crate) fn from_backend(during: impl fmt::Display, cause: &sycl_hal::Error) -> Self {
        let kind = match cause {
            sycl_hal::Error::OutOfMemory { .. } | sycl_hal::Error::OutOfPrivateMemory { .. } => {
                ErrorKind::OutOfMemory
            }
            _ => ErrorKind::Driver,
        };
        Self::new(kind, format_args!("{during}: {cause}"))
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Makes an [`Error`] of a kind, with a message as for `format!`.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)*))
    };
}
pub(crate) use error;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
