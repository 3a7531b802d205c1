//! Looks up a kernel's images: in the binary's image table, or in a test's mock of it.

use std::sync::LazyLock;

use sycl_abi::entry::KernelKey;
use sycl_abi::table::{ImageFormat, Kernel, Table, TableError};

use crate::error::{Error, Result, error};
use crate::os;

/// A set of compiled kernels.
pub(crate) trait ImageRegistry: Sync {
    /// The formats that they were built for.
    fn formats(&self) -> Result<&[ImageFormat]>;
    /// The kernel with this key.
    fn find(&self, key: KernelKey) -> Result<Option<Kernel>>;
}

/// The kernels that `cargo sycl` linked into this binary.
pub(crate) struct EmbeddedRegistry;

impl EmbeddedRegistry {
    fn table() -> Result<&'static Table<'static>> {
        static TABLE: LazyLock<Result<Table<'static>>> =
            LazyLock::new(|| Table::parse(os::image_section()).map_err(unreadable));
        TABLE.as_ref().map_err(Error::clone)
    }
}

impl ImageRegistry for EmbeddedRegistry {
    fn formats(&self) -> Result<&[ImageFormat]> {
        Ok(Self::table()?.formats())
    }

    fn find(&self, key: KernelKey) -> Result<Option<Kernel>> {
        Self::table()?.find(key).map_err(unreadable)
    }
}

fn unreadable(cause: TableError) -> Error {
    error!(NoImage, "{cause}")
}
