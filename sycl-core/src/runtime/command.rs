//! A command group as the scheduler takes it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use smallvec::SmallVec;
use sycl_abi::entry::KernelKey;
use sycl_device_lib::host::HostKernel;
use sycl_hal::{BufferUses, NativeStream, Region, SpareBlocks};

use super::bytes::Bytes;
use super::programs::{ClosureFacts, Executable};
use super::{Context, Plan, Progress, Shape, Storage};
use crate::{Result, TaskResult};

/// A valid command. Unless it is a host task, every buffer that it uses has memory on its device.
#[derive(Default)]
pub(crate) struct CommandGroup {
    /// None of them conflict.
    pub(crate) accesses: SmallVec<[Access; 6]>,
    /// The commands that it follows whatever they touch.
    pub(crate) after: SmallVec<[Dependence; 1]>,
    /// One, or two for a reduction; none for any other action.
    pub(crate) operations: SmallVec<[Operation; 1]>,
    pub(crate) action: Action,
}

#[derive(Default)]
pub(crate) enum Action {
    #[default]
    Operations,
    /// The plan has the accesses and the operations.
    Replay(Arc<Plan>),
    Native(Cell<Option<NativeWork>>),
    HostTask(HostTask),
}

pub(crate) type NativeWork = Box<dyn FnOnce(NativeStream) -> TaskResult + Send>;

pub(crate) struct HostTask {
    pub(crate) body: Cell<Option<Box<dyn FnOnce() -> TaskResult + Send>>>,
    /// Each of its accessors, and where that finds its memory.
    pub(crate) views: Vec<(Access, Arc<AtomicPtr<u8>>)>,
}

pub(crate) struct Dependence {
    pub(crate) on: Progress,
    /// Whether it fails if that does.
    pub(crate) inherits: bool,
}

impl CommandGroup {
    /// All that it uses, sorted by buffer once it is prepared.
    #[inline]
    pub(super) fn accesses(&self) -> &[Access] {
        if let Action::Replay(plan) = &self.action { &plan.accesses } else { &self.accesses }
    }

    #[inline]
    pub(super) fn operations(&self) -> &[Operation] {
        if let Action::Replay(plan) = &self.action { &plan.operations } else { &self.operations }
    }

    /// Sorts the accesses, and finds the code of each launch.
    #[inline]
    pub(super) fn prepare(&mut self, context: &'static Context) -> Result<()> {
        self.accesses.sort_unstable_by_key(|access| Arc::as_ptr(&access.storage));
        for operation in &mut self.operations {
            let Operation::Launch(Launch { name, shape, code }) = operation else { continue };
            let programs = &context.programs;
            match code {
                Code::Image { key, arguments, executable, .. } => {
                    let found = programs.executable(context, *key, name, shape, arguments)?;
                    if let Some(atomics) = &found.atomics {
                        atomics.run(context, arguments, &self.accesses)?;
                    }
                    *executable = Some(found);
                }
                Code::Closure(Closure { key, facts, .. }) => {
                    *facts = programs.closure_facts(context, *key, shape)?;
                }
            }
        }
        Ok(())
    }
}

/// A use of a range of a buffer's bytes, which is whole elements.
#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) storage: Arc<Storage>,
    pub(crate) range: Range<usize>,
    pub(crate) mode: Mode,
}

impl Access {
    /// The parts of it whose contents are lost: those that it discards, and none of `others` reads.
    pub(crate) fn discarded(&self, others: &[Self]) -> Vec<Range<usize>> {
        let mut parts = Vec::from_iter((self.mode == Mode::Discard).then(|| self.range.clone()));
        let keeps =
            |other: &&Self| other.mode.reads() && Arc::ptr_eq(&other.storage, &self.storage);
        for Self { range: kept, .. } in others.iter().filter(keeps) {
            let around = |part: &Range<usize>| {
                [part.start..part.end.min(kept.start), part.start.max(kept.end)..part.end]
            };
            parts = parts.iter().flat_map(around).filter(|part| !part.is_empty()).collect();
        }
        parts
    }
}

/// How a command uses a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    /// Reads and writes, through any number of accessors.
    Write,
    /// As `Write`, but what was there does not matter. It may leave elements unset.
    Discard,
    /// Reads and writes, through nothing else.
    Exclusive,
    /// As `Exclusive`, but writes all of the range before it reads, unless it fails.
    Replace,
}

impl Mode {
    #[inline]
    pub(super) fn reads(self) -> bool {
        !matches!(self, Self::Discard | Self::Replace)
    }

    #[inline]
    pub(super) fn writes(self) -> bool {
        self != Self::Read
    }
}

#[derive(Clone)]
pub(crate) enum Operation {
    Launch(Launch),
    Fill { to: Access, pattern: Bytes },
    Copy { from: Access, to: Access },
    Prefetch(Access),
}

#[derive(Clone)]
pub(crate) struct Launch {
    /// The type of the user's closure.
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    pub(crate) code: Code,
}

/// A kernel, as its device takes it.
#[derive(Clone)]
pub(crate) enum Code {
    /// It has its executable once the command is prepared.
    Image {
        key: KernelKey,
        arguments: Bytes,
        align: usize,
        executable: Option<&'static Executable>,
    },
    Closure(Closure),
}

/// The parts of a [`ClosureLaunch`](sycl_hal::ClosureLaunch) that are the same each time that it runs.
#[derive(Clone)]
pub(crate) struct Closure {
    pub(crate) key: KernelKey,
    pub(crate) kernel: Arc<dyn HostKernel>,
    /// Known once the command is prepared.
    pub(crate) facts: ClosureFacts,
    pub(crate) command: u64,
    pub(crate) regions: Vec<Region>,
    pub(crate) uses: BufferUses,
    pub(crate) spare: SpareBlocks,
    pub(crate) is_recorded: bool,
}
