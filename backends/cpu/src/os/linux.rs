//! Linux.

pub(crate) use memmap2::Mmap as Code;
use sycl_hal::{Error, Result};

use crate::memory::pages;

/// The kernel cleans the caches, where the processor needs that, as new pages become executable.
pub(crate) fn load_code(bytes: &[u8]) -> Result<Code> {
    let mut code = pages(bytes.len() as u64)?;
    code.copy_from_slice(bytes);
    code.make_exec().map_err(|cause| Error::Driver {
        call: "mprotect",
        code: cause.to_string(),
        advice: "this system forbids a program to load code of its own; use SYCL_DEVICE=host",
    })
}
