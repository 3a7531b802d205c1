//! The driver's compiler.

use std::ffi::{CStr, c_uint, c_void};
use std::sync::LazyLock;
use std::{fs, ptr, slice};

use sycl_hal::{Cache, Error, Result};

use crate::api::{
    Api, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_GENERATE_LINE_INFO,
    CU_JIT_INPUT_PTX, Handle, call, kind,
};
use crate::error;

/// How much of the compiler's log is kept.
const LOG_BYTES: usize = 16 << 10;

/// The driver's own version. Its API tells only that of CUDA, which many releases share.
static RELEASE: LazyLock<Vec<u8>> =
    LazyLock::new(|| fs::read("/sys/module/nvidia/version").unwrap_or_default());

/// Loads `ptx` into the current context.
pub(super) fn load(api: &Api, ptx: &str, cache: Option<&Cache>) -> Result<Handle<kind::Module>> {
    let lines = ptx.contains("\t.loc\t");
    let ptx = [ptx.as_bytes(), b"\0"].concat();
    let Some(cache) = cache else { return load_image(api, &ptx, lines) };
    cache.get(
        &[b"cuda", &RELEASE, &ptx],
        |cubin| load_image(api, cubin, lines),
        || match link(api, &ptx, lines) {
            Some(cubin) => Ok((load_image(api, &cubin, lines)?, Some(cubin))),
            // This way gives the reason, if the fault is in the PTX.
            None => Ok((load_image(api, &ptx, lines)?, None)),
        },
    )
}

/// An option that is a number travels in the pointer's place.
fn number(value: usize) -> *mut c_void {
    ptr::without_provenance_mut(value)
}

/// `image` is a cubin that the driver made, or terminated PTX.
fn load_image(api: &Api, image: &[u8], lines: bool) -> Result<Handle<kind::Module>> {
    let mut log = vec![0u8; LOG_BYTES + 1];
    let mut options =
        [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_GENERATE_LINE_INFO];
    let mut values = [log.as_mut_ptr().cast(), number(LOG_BYTES), number(lines.into())];
    let mut module = Handle::NULL;
    // SAFETY: the image is whole, each option has its value, and the log is as long as stated.
    let status = unsafe {
        (api.cuModuleLoadDataEx)(
            &mut module,
            image.as_ptr().cast(),
            options.len() as c_uint,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    if error::is_refusal(status) {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        return Err(Error::Build { code: error::name(api, status), log: log.trim_end().into() });
    }
    error::check(api, "cuModuleLoadDataEx", status).map(|()| module)
}

/// The cubin of terminated `ptx`. Only the driver's linker gives one out.
fn link(api: &Api, ptx: &[u8], lines: bool) -> Option<Vec<u8>> {
    let (mut option, mut value) = (CU_JIT_GENERATE_LINE_INFO, number(lines.into()));
    let (mut link, mut cubin, mut bytes) = (Handle::NULL, ptr::null(), 0);
    let (text, name) = (ptx.as_ptr().cast(), c"kernel".as_ptr());
    let (no_options, no_values) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the option outlives the link, and the cubin is copied before the link frees it.
    unsafe {
        call!(api, cuLinkCreate_v2(1, &mut option, &mut value, &mut link)).ok()?;
        let linked = call!(
            api,
            cuLinkAddData_v2(
                link,
                CU_JIT_INPUT_PTX,
                text,
                ptx.len(),
                name,
                0,
                no_options,
                no_values
            )
        )
        .and_then(|()| call!(api, cuLinkComplete(link, &mut cubin, &mut bytes)));
        let copy =
            (linked.is_ok() && bytes > 0).then(|| slice::from_raw_parts(cubin, bytes).to_vec());
        (api.cuLinkDestroy)(link);
        copy
    }
}
