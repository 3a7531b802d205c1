//! All that differs between operating systems.

mod section;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;

/// The bytes of the section in which `cargo sycl` puts the images.
pub(crate) use self::section::contents as image_section;
/// Whether the process goes on without the threads that it had, which may have held locks.
pub(crate) use self::system::has_lost_threads;
/// The error for any use of the runtime once it has.
pub(crate) use self::system::lost_threads;
/// Has [`has_lost_threads`] hold in every child that is forked from now on.
pub(crate) use self::system::watch_forks;
