//! Windows.

pub(crate) use memmap2::Mmap as Code;
use memmap2::MmapMut;
use sycl_hal::{Error, Result};
use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

pub(crate) fn load_code(bytes: &[u8]) -> Result<Code> {
    let load = |mut code: MmapMut| {
        code.copy_from_slice(bytes);
        code.make_exec()
    };
    let code = MmapMut::map_anon(bytes.len()).and_then(load).map_err(|cause| Error::Driver {
        call: "VirtualProtect",
        code: cause.to_string(),
        advice: "Arbitrary Code Guard may forbid this program to load code of its own; turn that \
                 off, or use SYCL_DEVICE=host",
    })?;
    // SAFETY: the range is mapped.
    unsafe { FlushInstructionCache(GetCurrentProcess(), code.as_ptr().cast(), code.len()) };
    Ok(code)
}
