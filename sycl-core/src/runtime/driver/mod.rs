//! The runtime's `driver` layer.

pub(super) mod capture;
mod catalog;
mod descriptor;
mod handle;
pub(super) mod profile;
mod section;

pub(crate) use self::catalog::{Catalog, Embedded};
pub(crate) use self::descriptor::DeviceDescriptor;
pub(crate) use self::handle::Driver;
pub(crate) use self::profile::{Activity, Track};
