//! Runs a test on every device, and checks what comes back. See `docs/internals/testing.md`.

pub mod checker;
pub mod child;
pub mod devices;
pub mod expect;
pub mod images;
pub mod library;
pub mod products;
pub mod ptx;
pub mod skip;
pub mod strategies;

/// All that a device test needs.
pub mod prelude {
    pub use sycl::prelude::*;

    pub use crate::devices::{on_devices_with, on_each_device};
    pub use crate::expect::{agrees_with_host, assert_holds, assert_same, error_of, panic_of};
    pub use crate::marked;
}
