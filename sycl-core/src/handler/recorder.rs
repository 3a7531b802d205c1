//! Builds a command group from a handler's calls, and checks it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sycl_abi::entry::KernelKey;
use sycl_abi::launch::LOCAL_ALIGNMENT;
use sycl_device_lib::host::{HostKernel, Token};
use sycl_device_lib::kernel::Kernel;
use sycl_hal::Region;

use crate::error::error;
use crate::runtime::{
    Access, Code, CommandGroup, Context, Launch, Mode, Operation, Shape, Storage, checked_count,
    frozen_bytes,
};
use crate::{Device, Error, Extent, Result};

/// Each array in work-group memory starts where the widest load can.
const MIN_LOCAL_ALIGNMENT: usize = 16;

/// A handler's methods cannot return errors, so the first is kept for `submit`. After one, the handles
/// mean nothing, and the command never runs.
pub(crate) struct Recorder {
    context: &'static Context,
    /// Tells this command's tokens from all others, on a device that calls closures.
    command: Option<u64>,
    state: RefCell<State>,
}

struct State {
    group: CommandGroup,
    /// What each token names.
    regions: Vec<Region>,
    /// `None` until the first call of `local`.
    local_bytes: Option<usize>,
    error: Option<Error>,
}

impl Recorder {
    #[inline]
    pub(crate) fn new(context: &'static Context) -> Self {
        static COMMANDS: AtomicU64 = AtomicU64::new(0);
        let calls_closures = context.device.info().image_format.is_none();
        let command = calls_closures.then(|| COMMANDS.fetch_add(1, Ordering::Relaxed));
        let group = CommandGroup::new(context);
        let state = State { group, regions: Vec::new(), local_bytes: None, error: None };
        Self { context, command, state: RefCell::new(state) }
    }

    pub(crate) fn finish(&mut self) -> Result<&mut CommandGroup> {
        let state = self.state.get_mut();
        state.error.take().map_or(Ok(&mut state.group), Err)
    }

    pub(super) fn device(&self) -> &Device {
        &self.context.device
    }

    pub(super) fn fail(&self, error: Error) {
        self.state.borrow_mut().error.get_or_insert(error);
    }

    /// Notes that the command uses `storage`, and gives its handle.
    pub(super) fn bind(&self, storage: &Arc<Storage>, mode: Mode) -> u64 {
        let address = self.declare(storage, mode).and_then(|()| storage.address_on(self.context));
        self.handle(address.map(Region::Global))
    }

    /// The handle of room for `count` elements that only this command's kernels use.
    pub(super) fn bind_scratch<T>(&self, count: usize) -> u64 {
        self.bind(&self.context.scratch(count * size_of::<T>(), align_of::<T>()), Mode::Replace)
    }

    /// Reserves work-group memory, and gives its handle.
    pub(super) fn bind_local<T, E: Extent>(&self, extent: E) -> u64 {
        let reserve = || {
            if align_of::<T>() > LOCAL_ALIGNMENT {
                let limit = LOCAL_ALIGNMENT;
                return Err(error!(
                    InvalidLaunch,
                    "`local` aligns a type to at most {limit} bytes"
                ));
            }
            let start =
                self.local_bytes().next_multiple_of(align_of::<T>().max(MIN_LOCAL_ALIGNMENT));
            let is_small = |&n: &usize| u32::try_from(n).is_ok();
            let end = checked_count(extent)
                .and_then(|count| count.checked_mul(size_of::<T>())?.checked_add(start))
                .filter(|end| is_small(end) && extent.to_axes(1).iter().all(is_small))
                .ok_or_else(|| {
                    let limit = self.device().local_mem_size();
                    error!(
                        InvalidLaunch,
                        "work-group memory of extent {extent:?} does not fit the device's {limit} bytes: use a smaller tile"
                    )
                })?;
            self.state.borrow_mut().local_bytes = Some(end);
            Ok(Region::Local(start))
        };
        self.handle(reserve())
    }

    pub(super) fn local_bytes(&self) -> usize {
        self.state.borrow().local_bytes.unwrap_or(0)
    }

    /// For an action that has no work-groups.
    pub(super) fn forbid_local(&self) {
        if self.state.borrow().local_bytes.is_some() {
            self.fail(error!(
                InvalidLaunch,
                "`local` needs a launch with work-groups: \
                 use `parallel_for` with an `NdRange`, or `parallel_for_work_group`"
            ));
        }
    }

    /// Records an action that has no kernel, so that no accessor counts.
    pub(super) fn transfer(&self, uses: &[(&Arc<Storage>, Mode)], operation: Operation) {
        self.forbid_local();
        self.state.borrow_mut().group.accesses.clear();
        for &(storage, mode) in uses {
            self.bind(storage, mode);
        }
        self.state.borrow_mut().group.operations.push(operation);
    }

    /// Records a launch of `kernel`, which the user knows as `name`.
    ///
    /// # Safety
    /// `kernel` borrows nothing, holds only this command's handles, and expects this `shape`.
    pub(super) unsafe fn launch<K: Kernel>(&self, name: &'static str, shape: Shape, kernel: K) {
        let code = match self.command {
            None => Code::Image {
                key: KernelKey::of::<K>(),
                arguments: frozen_bytes(&kernel),
                align: align_of::<K>(),
            },
            Some(command) => {
                let kernel: Box<dyn HostKernel + '_> = Box::new(kernel);
                // SAFETY: the kernel's lifetime is only a brand.
                let kernel: Box<dyn HostKernel> = unsafe { std::mem::transmute(kernel) };
                Code::Closure { kernel, command, regions: self.state.borrow().regions.clone() }
            }
        };
        self.push(Launch { name, shape, code });
    }

    fn push(&self, launch: Launch) {
        self.state.borrow_mut().group.operations.push(Operation::Launch(launch));
    }

    fn declare(&self, storage: &Arc<Storage>, mode: Mode) -> Result<()> {
        let accesses = &mut self.state.borrow_mut().group.accesses;
        let Some(earlier) = accesses.iter().find(|it| Arc::ptr_eq(&it.storage, storage)) else {
            accesses.push(Access { storage: Arc::clone(storage), mode });
            return Ok(());
        };
        match (earlier.mode, mode) {
            (Mode::Read, Mode::Read) | (Mode::Write, Mode::Write) => Ok(()),
            (Mode::Read, Mode::Write) | (Mode::Write, Mode::Read) => Err(error!(
                InvalidAccess,
                "a command has both `read` and `write` of one buffer: use only `write`, which reads too"
            )),
            _ => Err(error!(
                InvalidAccess,
                "the target of `parallel_for_each`, `parallel_reduce` or `copy` is used again in \
                 the same command: put the result in another buffer"
            )),
        }
    }

    /// What an accessor holds for `region`: on a device the number itself, on the host a token.
    fn handle(&self, region: Result<Region>) -> u64 {
        let handle = region.and_then(|region| match (self.command, region) {
            (None, Region::Global(address)) => Ok(address),
            (None, Region::Local(offset)) => Ok(offset as u64),
            (Some(command), _) => {
                let regions = &mut self.state.borrow_mut().regions;
                let too_many = |_| error!(InvalidAccess, "a command has at most 65,536 accessors");
                let index = regions.len().try_into().map_err(too_many)?;
                regions.push(region);
                Ok(Token { command, region: index }.handle())
            }
        });
        handle.unwrap_or_else(|error| {
            self.fail(error);
            0
        })
    }
}
