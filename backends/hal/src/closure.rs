//! The arguments of a launch on the host device, which calls the kernel's closure instead of running an
//! image.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use sycl_abi::failure::SourceLocation;
pub use sycl_device_lib::host::Region;
use sycl_device_lib::host::{Command, HostKernel};

use crate::Allocation;

/// The free blocks of work-group memory of one kernel. The kernel can keep an `Atomic` in a block past
/// its group, and past its launch if it is replayed, so none is freed before the kernel is.
pub type LocalMemoryFreeList = Arc<Mutex<Vec<Box<dyn Allocation>>>>;

/// All that [`Stream::call`](crate::Stream::call) needs.
///
/// Failure follows dependences through status words, as [`sycl_abi::launch`] describes, but any number
/// of slots can be watched and [`panic`](Self::panic) stands in for the record.
pub struct ClosureLaunch {
    /// The kernel's name, for messages.
    pub name: &'static str,
    /// The kernel and its arguments.
    pub kernel: Arc<dyn HostKernel>,
    /// Whether the kernel may be launched again, after its buffers have changed.
    pub is_recorded: bool,
    /// Whether the kernel is known to use no thread, and no lock but to print.
    pub is_self_contained: bool,
    /// The command that made the kernel's handles.
    pub command: Arc<Command>,
    /// What those name.
    pub regions: Vec<Region>,
    /// How it uses its buffers, for the checker.
    pub uses: BufferUses,
    /// How many work-groups there are. With none, the launch only passes failure on.
    pub groups: [usize; 3],
    /// The extent of each.
    pub group_size: [usize; 3],
    /// Bytes of work-group memory.
    pub local_bytes: usize,
    /// Bytes of each item's variables, within the device's limit; zero if that is not known.
    pub private_bytes: usize,
    /// Where the blocks of work-group memory are taken from, and put back.
    pub spare: LocalMemoryFreeList,
    /// The address of the status words.
    pub status: u64,
    /// This launch's slot.
    pub slot: u16,
    /// The slots of the launches that it depends on. It is skipped if one of them has failed.
    pub watched: Vec<u16>,
    /// Receives the first panic.
    pub panic: Arc<OnceLock<Panic>>,
}

/// Ranges of addresses that a launch uses, which may overlap.
pub type BufferUses = Arc<[(Range<u64>, Usage)]>;

/// What a checker must know of a range beyond the accesses that the kernel reports.
#[derive(Clone, Copy, Debug)]
pub enum Usage {
    /// Only the reported accesses count.
    ByElement,
    /// Its old contents are lost.
    Discarded,
    /// All of it counts as read.
    AllRead,
    /// All of it is written before it is read.
    AllWritten,
}

/// Why a work-item failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    /// Where, if that is known.
    pub location: Option<SourceLocation>,
    /// The panic's message.
    pub message: String,
}
