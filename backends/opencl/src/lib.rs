//! The OpenCL back end: the system's ICD loader, loaded at run time, running Kernel-flavour SPIR-V.
//!
//! - A kernel reaches memory by its address, which a `cl_mem` does not have. So memory is that of
//!   `cl_intel_unified_shared_memory`, which Intel's drivers and PoCL offer.
//! - Each device has a context of its own, and each stream is an in-order queue.

mod adapter;
mod api;
mod device;
mod error;
mod event;
mod kernel;
mod memory;
mod rewrite;
mod stream;
mod workarounds;

use sycl_hal::{Backend, BackendKind};

/// The OpenCL back end.
pub const BACKEND: Backend = Backend {
    kind: BackendKind::OpenCl,
    loads_driver: true,
    supports_checker: false,
    adapters: || adapter::list(api::Api::get()?),
};
