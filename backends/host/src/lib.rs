//! The host back end of SYCL for Rust: kernels as rustc compiled them, on the CPU.
//!
//! It needs no images, so plain `cargo run`, debuggers and coverage work, and it is the reference that
//! other devices are tested against. A stream is a worker thread. It spreads a launch's work-groups
//! over a thread pool; the items of one group share a thread, as fibers if they meet at barriers.
//!
//! At a [`CheckLevel`], one thread runs a launch's groups in order, and a checker watches them.

mod abandon;
mod check;
mod device;
mod fibers;
mod launch;
mod lenders;
mod overflow;
mod panics;
mod pool;
mod scope;
mod scratch;
mod stacks;
mod stream;

use sycl_hal::{Backend, BackendKind};

pub use self::check::{CheckLevel, InvalidCheckLevel};

/// The host back end, which always has one device.
pub const BACKEND: Backend = Backend {
    kind: BackendKind::Host,
    loads_driver: false,
    supports_checker: true,
    adapters: device::adapters,
};
