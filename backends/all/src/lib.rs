//! The list of back ends, which the runtime and `cargo sycl` share.
//!
//! Each back end has a cargo feature of its name, except `host`. That one is the reference device, runs
//! the checker, and is the only device that needs no images, so it is always compiled in.

pub use sycl_backend_host as host;
use sycl_hal::Backend;

/// `$backend` if `$feature` is on, and otherwise a placeholder whose error names the feature.
macro_rules! if_enabled {
    ($feature:literal, $kind:ident, $backend:path) => {
        cfg_select! {
            feature = $feature => $backend,
            _ => Backend {
                kind: sycl_hal::BackendKind::$kind,
                loads_driver: false,
                supports_checker: false,
                adapters: || {
                    Err(sycl_hal::Error::Unavailable(format!(
                        "this program was built without the cargo feature `{}` of sycl-core",
                        $feature
                    )))
                },
            },
        }
    };
}

/// Every back end, including those that are compiled out. Where two reach the same GPU, the earlier
/// is preferred.
pub const BACKENDS: [Backend; 6] = [
    if_enabled!("cuda", Cuda, sycl_backend_cuda::BACKEND),
    if_enabled!("level-zero", LevelZero, sycl_backend_level_zero::BACKEND),
    if_enabled!("vulkan", Vulkan, sycl_backend_vulkan::BACKEND),
    if_enabled!("opencl", OpenCl, sycl_backend_opencl::BACKEND),
    if_enabled!("cpu", Cpu, sycl_backend_cpu::BACKEND),
    host::BACKEND,
];

/// The back end with this name, as `SYCL_DEVICE` spells it, in any letter case.
pub fn find(name: &str) -> Option<Backend> {
    BACKENDS.into_iter().find(|backend| backend.kind.to_string().eq_ignore_ascii_case(name))
}
