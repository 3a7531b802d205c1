//! All that differs between operating systems.

#[cfg(all(unix, not(target_vendor = "apple")))]
mod linux;
#[cfg(target_vendor = "apple")]
mod macos;
#[cfg(windows)]
mod windows;

#[cfg(all(unix, not(target_vendor = "apple")))]
use self::linux as system;
#[cfg(target_vendor = "apple")]
use self::macos as system;
#[cfg(windows)]
use self::windows as system;

/// Machine code that starts on a page, and that any thread may run.
pub(crate) use self::system::Code;
/// Makes a [`Code`] of a copy of some bytes.
pub(crate) use self::system::load_code;
