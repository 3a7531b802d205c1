//! A command group as the scheduler takes it.

use std::sync::Arc;

use smallvec::SmallVec;
use sycl_abi::entry::KernelKey;
use sycl_device_lib::host::HostKernel;
use sycl_hal::Region;

use super::bytes::Bytes;
use super::{Context, Shape, Storage};

/// A valid command. Every buffer that it uses has memory on its device.
pub(crate) struct CommandGroup {
    pub(crate) context: &'static Context,
    /// One for each buffer.
    pub(crate) accesses: SmallVec<[Access; 8]>,
    /// One, or two for a reduction.
    pub(crate) operations: SmallVec<[Operation; 2]>,
}

impl CommandGroup {
    #[inline]
    pub(crate) fn new(context: &'static Context) -> Self {
        Self { context, accesses: SmallVec::new(), operations: SmallVec::new() }
    }
}

pub(crate) struct Access {
    pub(crate) storage: Arc<Storage>,
    pub(crate) mode: Mode,
}

/// How a command uses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    /// Reads and writes, through any number of accessors.
    Write,
    /// Reads and writes, through nothing else.
    Exclusive,
    /// Writes before it reads, so what was there does not matter.
    Replace,
}

impl Mode {
    pub(super) fn reads(self) -> bool {
        self != Self::Replace
    }

    pub(super) fn writes(self) -> bool {
        self != Self::Read
    }
}

pub(crate) enum Operation {
    Launch(Launch),
    Fill { to: Arc<Storage>, pattern: Bytes },
    Copy { from: Arc<Storage>, to: Arc<Storage> },
}

pub(crate) struct Launch {
    /// The type of the user's closure.
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) code: Code,
}

/// A kernel, as its device takes it.
#[expect(clippy::large_enum_variant, reason = "a launch of an image takes no allocation")]
pub(crate) enum Code {
    Image { key: KernelKey, arguments: Bytes, align: usize },
    Closure { kernel: Box<dyn HostKernel>, command: u64, regions: Vec<Region> },
}
