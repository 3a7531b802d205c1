//! The CPU back end of SYCL for Rust: kernels as `cargo sycl` vectorised them, on the host's processor.
//!
//! There is a device for each instruction set that the processor has, the widest first, and all share one
//! pool of threads. An image needs no compiler: loading it is a copy to executable memory.

mod adapter;
mod device;
mod kernel;
mod memory;
mod os;
mod pool;
mod stream;

use sycl_hal::{Backend, BackendKind};

/// The CPU back end, which needs no driver.
pub const BACKEND: Backend = Backend {
    kind: BackendKind::Cpu,
    loads_driver: false,
    supports_checker: false,
    adapters: adapter::adapters,
};
