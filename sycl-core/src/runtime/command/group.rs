//! A command group as a `Handler` builds it: its accesses, its dependences and its action.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use smallvec::SmallVec;
use sycl_abi::entry::KernelKey;
use sycl_device_lib::host::{self, HostKernel};
use sycl_hal::{BufferUses, LocalMemoryFreeList, NativeStream, Region};

use super::event::EventState;
use super::queue::QueueState;
use super::replay::RecordedCommands;
use crate::error::{Result, TaskResult};
use crate::runtime::base::Bytes;
use crate::runtime::buffer::Access;
use crate::runtime::kernel::{ClosureInfo, Executable, LaunchShape, Request};

/// A valid command. Unless it is a host task, every buffer that it uses has memory on its device.
#[derive(Default)]
pub(crate) struct CommandGroup {
    /// No two of these conflict.
    pub(crate) accesses: SmallVec<[Access; 6]>,
    /// Explicit dependences: from `depends_on`, or on the previous command of an in-order queue.
    pub(crate) after: SmallVec<[Dependency; 1]>,
    /// For [`Action::Operations`]: one, two for a reduction, or some of a replay's. Empty for any other action.
    pub(crate) operations: SmallVec<[Operation; 1]>,
    pub(crate) action: Action,
    /// Whether its completion has a timing, even if its queue asks for none.
    pub(crate) is_timed: bool,
}

#[derive(Default)]
pub(crate) enum Action {
    /// Launches, fills, copies or prefetches, in [`CommandGroup::operations`].
    #[default]
    Operations,
    /// The recording holds the accesses and the operations.
    Replay(Arc<RecordedCommands>),
    Native(Cell<Option<NativeWork>>),
    HostTask(HostTask),
}

pub(crate) type NativeWork = Box<dyn FnOnce(NativeStream) -> TaskResult + Send>;

pub(crate) struct HostTask {
    pub(crate) body: Cell<Option<Box<dyn FnOnce() -> TaskResult + Send>>>,
    /// Each accessor, and the cell that receives its host pointer when the task starts.
    pub(crate) views: Vec<(Access, Arc<AtomicPtr<u8>>)>,
}

#[derive(Clone)]
pub(crate) struct Dependency {
    pub(crate) on: EventState,
    /// Whether a failure of that command fails this one too.
    pub(crate) inherits_failure: bool,
}

impl CommandGroup {
    /// Its accesses, which are sorted by buffer once it is prepared.
    #[inline]
    pub(crate) fn accesses(&self) -> &[Access] {
        if let Action::Replay(recorded) = &self.action {
            &recorded.accesses
        } else {
            &self.accesses
        }
    }

    #[inline]
    pub(crate) fn operations(&self) -> &[Operation] {
        if let Action::Replay(recorded) = &self.action {
            &recorded.operations
        } else {
            &self.operations
        }
    }

    /// Sorts the accesses, and looks up or compiles the executable of each launch.
    #[inline]
    pub(crate) fn prepare(&mut self, queue: &QueueState) -> Result<()> {
        let &QueueState { context, kernels, .. } = queue;
        self.accesses.sort_unstable_by_key(|access| Arc::as_ptr(&access.storage));
        for operation in &mut self.operations {
            let Operation::Launch(Launch { name, shape, code }) = operation else { continue };

            match code {
                KernelCode::Image { key, arguments, executable, .. } => {
                    let found = kernels
                        .executable(context, &Request { key: *key, name, shape, arguments })?;
                    if let Some(atomics) = &found.atomics {
                        atomics.run(context, arguments, &self.accesses)?;
                    }
                    *executable = Some(found);
                }
                KernelCode::Closure(Closure { key, info, .. }) => {
                    *info = kernels.closure_info(context, *key, shape)?;
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone)]
pub(crate) enum Operation {
    Launch(Launch),
    Fill { to: Access, pattern: Bytes },
    Copy { from: Access, to: Access },
    Prefetch(Access),
}

impl Operation {
    /// Its executable, if it is a prepared launch of an image.
    #[inline]
    pub(crate) fn executable(&self) -> Option<&Executable> {
        match self {
            Self::Launch(Launch { code: KernelCode::Image { executable, .. }, .. }) => {
                executable.as_deref()
            }
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Launch {
    /// The type name of the user's closure, for messages.
    pub(crate) name: &'static str,
    pub(crate) shape: LaunchShape,
    pub(crate) code: KernelCode,
}

/// A kernel: a compiled image, or on the host device a Rust closure.
#[derive(Clone)]
pub(crate) enum KernelCode {
    /// `executable` is set by [`CommandGroup::prepare`].
    Image {
        key: KernelKey,
        arguments: Bytes,
        align: usize,
        executable: Option<Arc<Executable>>,
    },
    Closure(Closure),
}

/// The parts of a [`ClosureLaunch`](sycl_hal::ClosureLaunch) that are the same each time that it runs.
#[derive(Clone)]
pub(crate) struct Closure {
    pub(crate) key: KernelKey,
    pub(crate) kernel: Arc<dyn HostKernel>,
    /// Set by [`CommandGroup::prepare`].
    pub(crate) info: ClosureInfo,
    pub(crate) command: Arc<host::Command>,
    pub(crate) regions: Vec<Region>,
    pub(crate) uses: BufferUses,
    pub(crate) spare: LocalMemoryFreeList,
    pub(crate) is_recorded: bool,
}
