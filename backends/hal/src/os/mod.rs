//! All that differs between operating systems.

#[cfg(any(target_vendor = "apple", test))]
mod dyld;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::time::Duration;

#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;
use crate::USUAL_TIME_LIMIT;

/// Creates a folder, and those above it, in which no other user can write.
pub(crate) use self::system::create_private_folder;
/// Loads a shared library by its name or its path, and tells one that is absent from one that is broken.
pub(crate) use self::system::load_library;
/// Opens a file whose times may then be set.
pub(crate) use self::system::open_to_touch;
/// The bytes of physical memory, if the system tells.
pub(crate) use self::system::physical_memory;
/// Keeps the shared library that holds this code, if one does, from being unloaded under our threads.
pub(crate) use self::system::pin_library;
/// Has [`drain_all`](crate::exit::drain_all) called when the process exits, if its threads still run then.
pub(crate) use self::system::watch_exit;
pub use self::system::{
    prefer_huge_pages, reregister_handler, skip_handlers_in_children, thread_stack,
};

/// The [time limit](crate::DeviceInfo::time_limit) that this operating system puts on every GPU.
pub const SYSTEM_TIME_LIMIT: Option<Duration> =
    if cfg!(any(windows, target_vendor = "apple")) { Some(USUAL_TIME_LIMIT) } else { None };

/// Advice to the user that names something of their operating system.
#[derive(Clone, Copy, Debug)]
pub struct Advice {
    /// For Linux and macOS.
    pub unix: &'static str,
    /// For Windows.
    pub windows: &'static str,
}

impl Advice {
    /// The one for this system.
    pub const fn here(self) -> &'static str {
        if cfg!(windows) { self.windows } else { self.unix }
    }
}
