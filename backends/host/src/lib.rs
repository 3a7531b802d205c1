//! The host back end of SYCL for Rust: kernels as rustc compiled them, on the CPU.
//!
//! It needs no images, so plain `cargo run`, debuggers and coverage work, and it is the reference that
//! other devices are tested against. A stream is a worker thread. It spreads a launch's work-groups
//! over a thread pool. The items of one group share a thread, as fibers if they have barriers or
//! collectives.
//!
//! With a [`CheckLevel`], one thread runs a launch's groups in order, under a race detector.

mod borrowable;
mod check;
mod current_launch;
mod device;
mod fibers;
mod launch;
mod nounwind;
mod os;
mod panics;
mod pool;
mod stack_overflow;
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
