//! The runtime's view of a back end: a device's description and images, the open [`Driver`], and the
//! hooks through which `cargo sycl profile` and `cargo sycl repro` observe it.

pub(super) mod capture;
mod catalog;
mod descriptor;
mod handle;
pub(super) mod profile;
mod section;

pub(crate) use self::catalog::{Catalog, EmbeddedCatalog};
pub(crate) use self::descriptor::DeviceDescriptor;
pub(crate) use self::handle::Driver;
pub(crate) use self::profile::{Activity, Track};
