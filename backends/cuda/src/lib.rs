//! The CUDA back end: NVIDIA's driver API, loaded at run time, running PTX.
//!
//! - It needs the driver alone (CUDA 11.0 or later), never the toolkit.
//! - It works in each device's primary context, as the CUDA runtime and its libraries do. A thread
//!   whose current context is another gets that back after each call.
//! - The entry points are a table of its own. The published bindings panic when the library or a symbol
//!   is missing, and give error codes as enums, which a newer driver's code would make invalid.

mod adapter;
mod api;
mod device;
mod error;
mod graph;
mod kernel;
mod memory;
mod stream;
#[cfg(test)]
mod tests;

use sycl_hal::{Backend, BackendKind};

/// The CUDA back end.
pub const BACKEND: Backend = Backend {
    kind: BackendKind::Cuda,
    loads_driver: true,
    supports_checker: false,
    adapters: || adapter::list(api::Api::get()?),
};
