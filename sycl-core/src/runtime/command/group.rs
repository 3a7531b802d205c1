//! A command group as the scheduler takes it.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use smallvec::SmallVec;
use sycl_abi::entry::KernelKey;
use sycl_device_lib::host::HostKernel;
use sycl_hal::{BufferUses, NativeStream, Region, SpareBlocks};

use super::event::Progress;
use super::queue::Ledger;
use super::replay::Plan;
use crate::error::{Result, TaskResult};
use crate::runtime::base::Bytes;
use crate::runtime::buffer::Access;
use crate::runtime::kernel::{ClosureFacts, Executable, Shape};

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
    pub(crate) fn accesses(&self) -> &[Access] {
        if let Action::Replay(plan) = &self.action { &plan.accesses } else { &self.accesses }
    }

    #[inline]
    pub(crate) fn operations(&self) -> &[Operation] {
        if let Action::Replay(plan) = &self.action { &plan.operations } else { &self.operations }
    }

    /// Sorts the accesses, and finds the code of each launch.
    #[inline]
    pub(crate) fn prepare(&mut self, ledger: &Ledger) -> Result<()> {
        let &Ledger { context, programs, .. } = ledger;
        self.accesses.sort_unstable_by_key(|access| Arc::as_ptr(&access.storage));
        for operation in &mut self.operations {
            let Operation::Launch(Launch { name, shape, code }) = operation else { continue };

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
