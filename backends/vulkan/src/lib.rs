//! The Vulkan back end: the system's loader, opened at run time, running SPIR-V compute shaders.
//!
//! - A device needs Vulkan 1.2 with buffer device addresses, 64-bit integers, timeline semaphores and
//!   rounding to nearest even. Kernels reach memory by address and take their parameters as push
//!   constants, so there are no descriptors.
//! - A stream submits an operation at once unless it has just submitted, or its queue is busy. Otherwise
//!   it batches operations into one command buffer, since each submission costs several microseconds.
//!   Measured run times keep a batch within the kernel driver's time limit.
//! - A wait polls before it sleeps, and a few words are read without a semaphore. Both avoid the
//!   device's interrupt, which takes longer than a small kernel.
//! - It installs no debug messenger, so a validation layer prints its findings itself.

mod adapter;
mod api;
mod device;
mod error;
mod estimate;
mod kernel;
mod memory;
#[doc(hidden)]
pub mod offline;
mod os;
mod probe;
mod recording;
mod scratch;
mod spirv_builder;
mod stream;
#[cfg(test)]
mod testing;

use sycl_hal::{Backend, BackendKind};

/// The Vulkan back end.
pub const BACKEND: Backend = Backend {
    kind: BackendKind::Vulkan,
    loads_driver: true,
    supports_checker: false,
    adapters: || adapter::list(api::instance()?),
};
