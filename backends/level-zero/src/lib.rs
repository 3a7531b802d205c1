//! The Level Zero back end: the system's loader, loaded at run time, running Kernel-flavour SPIR-V.
//!
//! **It has not run on Intel hardware.** It is written against the specification, and tested behind the
//! real loader with a driver that enforces the specification; see `docs/internals/testing.md`.
//!
//! - Each device has a context of its own, and each stream is an immediate command list.
//! - The device touches only memory that the driver has allocated, so transfers are staged.
//! - A copy engine, if there is one, runs the transfer streams and the large transfers of the others.

mod adapter;
mod api;
mod device;
mod error;
mod event;
mod kernel;
mod memory;
mod stream;

use sycl_hal::{Backend, BackendKind};

/// The Level Zero back end.
pub const BACKEND: Backend = Backend {
    kind: BackendKind::LevelZero,
    loads_driver: true,
    supports_checker: false,
    adapters: || adapter::list(api::Api::get()?),
};
