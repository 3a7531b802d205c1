//! What Linux and macOS share.

mod exit;
#[cfg(not(target_vendor = "apple"))]
mod linux;
#[cfg(target_vendor = "apple")]
mod macos;

use std::fs::{DirBuilder, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

pub(crate) use self::exit::watch_exit;
pub use self::exit::{reregister_handler, skip_handlers_in_children};
#[cfg(not(target_vendor = "apple"))]
use self::linux as system;
#[cfg(target_vendor = "apple")]
use self::macos as system;
pub(crate) use self::system::load_library;
pub use self::system::{prefer_huge_pages, thread_stack};

pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub(crate) fn open_to_touch(file: &Path) -> io::Result<File> {
    File::open(file)
}

pub(crate) fn physical_memory() -> Option<u64> {
    // SAFETY: the call has no precondition.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    ask(libc::_SC_PHYS_PAGES)?.checked_mul(ask(libc::_SC_PAGESIZE)?)
}

/// Also, `dlclose` would run the exit handler under the dynamic linker's lock, which its thread needs.
pub(crate) fn pin_library() {
    let mut object = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills in `object` if it succeeds, and with `RTLD_NOLOAD` no new code is run.
    unsafe {
        if libc::dladdr(pin_library as *const _, object.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            // It finds no executable, which stays anyway.
            libc::dlopen(object.assume_init().dli_fname, flags);
        }
    }
}
