//! The runtime's view of a back end: a device's description and images, the open [`Driver`], and the
//! hooks through which `cargo sycl profile` and `cargo sycl repro` observe it.

pub(super) mod capture;
mod descriptor;
mod handle;
mod images;
pub(super) mod profile;
pub(super) mod time_limit;

pub(crate) use self::descriptor::DeviceDescriptor;
pub(crate) use self::handle::Driver;
pub(crate) use self::images::{EmbeddedRegistry, ImageRegistry};
pub(crate) use self::profile::{Activity, Track};
