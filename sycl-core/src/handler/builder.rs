//! Builds a command group from a handler's calls, and checks it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use sycl_abi::entry::KernelKey;
use sycl_abi::launch::LOCAL_ALIGNMENT;
use sycl_backends::host::CheckLevel;
use sycl_device_lib::host::{self, HostKernel};
use sycl_device_lib::kernel::Kernel;
use sycl_hal::{BufferUses, Region, Usage};

use crate::error::error;
use crate::runtime::{
    Access, AccessMode, Action, Bytes, Closure, CommandGroup, Context, Dependency,
    DeviceDescriptor, EventState, HostTask, InitialContents, KernelCode, Launch, LaunchShape,
    Operation, Storage, checked_count, freeze_into,
};
use crate::view::Parts;
use crate::{Error, Extent, Layout, Result, TaskResult};

/// Each array in work-group memory starts where the widest load can.
const MIN_LOCAL_ALIGNMENT: usize = 16;

/// The state behind a `Handler`. Its methods cannot return errors, so the first is kept for
/// `submit`. After an error, handles are meaningless and the command never runs.
///
/// A *handle* is what an accessor stores: an address or a work-group memory offset, which on the host
/// device also names the [command](host::Command).
pub(crate) struct CommandBuilder {
    context: &'static Context,
    /// On the host device, tells this command's handles from all others.
    command: Option<Arc<host::Command>>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    group: CommandGroup,
    /// The memory that each handle refers to.
    regions: Vec<Region>,
    /// The accessors of a host task.
    views: Vec<(Access, Arc<AtomicPtr<u8>>)>,
    has_device_accessors: bool,
    /// `None` until the first call of `local`.
    local_bytes: Option<usize>,
    /// If the command is one of an iterator chain's, its name in messages.
    chain: Option<&'static str>,
    error: Option<Error>,
}

impl CommandBuilder {
    #[inline]
    pub(crate) fn new(context: &'static Context) -> Self {
        let calls_closures = context.info().image_format.is_none();
        let command = calls_closures.then(|| Arc::new(host::Command::new(is_checked())));
        Self { context, command, state: RefCell::default() }
    }

    pub(crate) fn belongs_to_chain(&mut self, name: &'static str) {
        self.state.get_mut().chain = Some(name);
    }

    pub(crate) fn finish(&mut self) -> Result<&mut CommandGroup> {
        let state = self.state.get_mut();
        if !state.views.is_empty() && state.error.is_none() {
            return Err(error!(
                InvalidAccess,
                "`host_read` and `host_write` are only for a `host_task`"
            ));
        }
        state.error.take().map_or(Ok(&mut state.group), Err)
    }

    pub(super) fn device(&self) -> &'static DeviceDescriptor {
        self.context.device()
    }

    pub(super) fn has_native_handles(&self) -> bool {
        self.context.driver().native().is_some()
    }

    pub(super) fn fail(&self, error: Error) {
        self.state.borrow_mut().error.get_or_insert(error);
    }

    /// Declares an access on the device, and returns its handle.
    #[inline]
    pub(super) fn bind(&self, access: Access) -> u64 {
        let address = self.bind_address(access);
        if self.command.is_none() { address } else { self.handle(Ok(Region::Global(address))) }
    }

    /// Declares all that `elements` covers, and returns the handle of the first element.
    #[inline]
    pub(super) fn bind_parts<T>(
        &self,
        elements: &Parts<'_, T, impl Extent, impl Layout>,
        mode: AccessMode,
    ) -> u64 {
        let (first, others) = elements.accesses(mode);
        let handle = self.bind(first);
        others.into_iter().for_each(|access| _ = self.bind_address(access));
        handle
    }

    /// Declares an access on the device, and returns its address.
    pub(super) fn bind_address(&self, access: Access) -> u64 {
        let address = access.storage.address_on(self.context);
        let (offset, state) = (access.range.start as u64, &mut *self.state.borrow_mut());
        state.has_device_accessors = true;
        match state.declare(access).and(address) {
            Ok(address) => address + offset,
            Err(error) => {
                state.error.get_or_insert(error);
                0
            }
        }
    }

    /// Fails if an earlier access overlaps this one, which the command does not make.
    pub(super) fn check_apart(&self, access: &Access) {
        let state = &mut *self.state.borrow_mut();
        let mut earlier = state.group.accesses.iter().filter(|it| it.overlaps(access));
        if let Err(error) =
            earlier.try_for_each(|it| check_overlap(it, access, state.chain.is_some()))
        {
            state.error.get_or_insert(error);
        }
    }

    /// Declares a host task's access, and returns the cell that will receive its pointer.
    pub(super) fn bind_on_host(&self, access: Result<Access>) -> Arc<AtomicPtr<u8>> {
        let (start, state) = (Arc::default(), &mut *self.state.borrow_mut());
        match access.and_then(|access| state.declare(access.clone()).map(|()| access)) {
            Ok(access) => state.views.push((access, Arc::clone(&start))),
            Err(error) => _ = state.error.get_or_insert(error),
        }
        start
    }

    /// The handle of a temporary buffer of `count` elements that only this command uses.
    pub(super) fn bind_scratch<T>(&self, count: usize) -> u64 {
        let bytes = count.saturating_mul(size_of::<T>());
        let storage = Arc::new(Storage::new(bytes, align_of::<T>(), InitialContents::Nothing));
        self.bind(Access::new(storage, 0..bytes, AccessMode::Replace))
    }

    pub(super) fn depend_on(&self, on: &EventState) {
        self.state
            .borrow_mut()
            .group
            .after
            .push(Dependency { on: on.clone(), inherits_failure: true });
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
                    let limit = self.device().info.local_memory;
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

    /// Fails if `local` was called, for an action that has no work-groups.
    pub(super) fn forbid_local(&self) {
        if self.state.borrow().local_bytes.is_some() {
            self.fail(error!(
                InvalidLaunch,
                "`local` needs a launch with work-groups: \
                 use `parallel_for` with an `NdRange`, or `parallel_for_work_group`"
            ));
        }
    }

    /// Drops the accessors so far, for an action that runs no kernel of the user's.
    pub(super) fn forget_accessors(&self) {
        self.state.borrow_mut().group.accesses.clear();
    }

    /// Drops the reads so far of bytes that `access`, which the command is about to declare, covers.
    pub(super) fn forget_reads(&self, access: &Access) {
        let accesses = &mut self.state.borrow_mut().group.accesses;
        accesses.retain(|it| it.mode != AccessMode::Read || !it.overlaps(access));
    }

    /// Drops the work-group memory so far, for a further launch.
    pub(super) fn forget_local(&self) {
        self.state.borrow_mut().local_bytes = None;
    }

    /// Sets a fill, copy or prefetch as the action.
    pub(super) fn transfer<const N: usize>(&self, uses: [Access; N], operation: Operation) {
        self.forbid_local();
        self.forget_accessors();
        uses.into_iter().for_each(|access| _ = self.bind_address(access));
        self.state.borrow_mut().group.operations.push(operation);
    }

    /// Sets an action that has no operations of its own.
    pub(super) fn set_action(&self, action: Action) {
        self.forbid_local();
        self.state.borrow_mut().group.action = action;
    }

    pub(super) fn host_task(&self, body: Box<dyn FnOnce() -> TaskResult + Send>) {
        if self.state.borrow().has_device_accessors {
            let advice = "use `host_read` and `host_write`";
            self.fail(error!(
                InvalidAccess,
                "a host task cannot use a kernel's accessors: {advice}"
            ));
        }
        let views = std::mem::take(&mut self.state.borrow_mut().views);
        self.set_action(Action::HostTask(HostTask { body: Cell::new(Some(body)), views }));
    }

    /// Adds a launch of `kernel`. `name` is for messages.
    ///
    /// # Safety
    /// `kernel` borrows nothing, holds only this command's handles, and expects this `shape`.
    pub(super) unsafe fn launch<K: Kernel>(
        &self,
        name: &'static str,
        shape: LaunchShape,
        kernel: K,
    ) {
        let name = self.state.borrow().chain.unwrap_or(name);
        match &self.command {
            None => {
                self.push_image(name, shape, KernelKey::of::<K>(), align_of::<K>(), &|arguments| {
                    freeze_into(arguments, &kernel);
                })
            }
            Some(command) => {
                let kernel: Arc<dyn HostKernel + '_> = Arc::new(kernel);
                // SAFETY: the kernel's lifetime is only a brand.
                let kernel: Arc<dyn HostKernel> = unsafe { std::mem::transmute(kernel) };
                self.push_closure(name, shape, KernelKey::of::<K>(), kernel, Arc::clone(command));
            }
        }
    }

    fn push_image(
        &self,
        name: &'static str,
        shape: LaunchShape,
        key: KernelKey,
        align: usize,
        freeze: &dyn Fn(&mut Bytes),
    ) {
        let operations = &mut self.state.borrow_mut().group.operations;
        let code = KernelCode::Image { key, arguments: Bytes::new(), align, executable: None };
        operations.push(Operation::Launch(Launch { name, shape, code }));
        if let Some(Operation::Launch(Launch {
            code: KernelCode::Image { arguments, .. }, ..
        })) = operations.last_mut()
        {
            freeze(arguments);
        }
    }

    fn push_closure(
        &self,
        name: &'static str,
        shape: LaunchShape,
        key: KernelKey,
        kernel: Arc<dyn HostKernel>,
        command: Arc<host::Command>,
    ) {
        let State { group, regions, error: None, .. } = &mut *self.state.borrow_mut() else {
            return;
        };
        let (regions, uses, spare) = (regions.clone(), self.uses(group), Arc::default());
        let code = KernelCode::Closure(Closure {
            key,
            kernel,
            info: Default::default(),
            command,
            regions,
            uses,
            spare,
            is_recorded: false,
        });
        group.operations.push(Operation::Launch(Launch { name, shape, code }));
    }

    /// How the next launch of `group` uses its buffers. Only the checker needs it, so it is empty
    /// without.
    fn uses(&self, group: &CommandGroup) -> BufferUses {
        if !is_checked() {
            return BufferUses::default();
        }
        let mut uses = Vec::new();
        for access in &group.accesses {
            let Ok(start) = access.storage.address_on(self.context) else { continue };
            let at = |range: &Range<usize>| start + range.start as u64..start + range.end as u64;
            let runs = |usage| access.bytes().runs().map(move |run| (at(&run), usage));
            // The second launch of a reduction keeps what the first has set.
            if access.mode == AccessMode::Discard && group.operations.is_empty() {
                let is_read = |other: &Access| other.mode.reads() && other.overlaps(access);
                if group.accesses.iter().any(is_read) {
                    let parts = access.discarded(&group.accesses);
                    uses.extend(parts.iter().map(|part| (at(part), Usage::Discarded)));
                } else {
                    uses.extend(runs(Usage::Discarded));
                }
            }
            match access.mode {
                AccessMode::Exclusive => uses.extend(runs(Usage::AllRead)),
                AccessMode::Replace => uses.extend(runs(Usage::AllWritten)),
                _ => uses.push((at(&access.range), Usage::ByElement)),
            }
        }
        uses.into()
    }

    /// What an accessor holds for `region`. On a device, that is the number itself.
    fn handle(&self, region: Result<Region>) -> u64 {
        let handle = region.and_then(|region| match (&self.command, region) {
            (None, Region::Global(address)) => Ok(address),
            (None, Region::Local(offset)) => Ok(offset as u64),
            (Some(command), _) => {
                let regions = &mut self.state.borrow_mut().regions;
                let too_many = |_| error!(InvalidAccess, "a command has at most 65,536 accessors");
                let index = regions.len().try_into().map_err(too_many)?;
                regions.push(region);
                Ok(command.handle(index, region))
            }
        });
        handle.unwrap_or_else(|error| {
            self.fail(error);
            0
        })
    }
}

impl State {
    #[inline]
    fn declare(&mut self, access: Access) -> Result<()> {
        let accesses = &mut self.group.accesses;
        for earlier in accesses.iter().filter(|it| it.overlaps(&access)) {
            check_overlap(earlier, &access, self.chain.is_some())?;
            if (earlier.bytes(), earlier.mode) == (access.bytes(), access.mode) {
                return Ok(());
            }
        }
        accesses.push(access);
        Ok(())
    }
}

fn is_checked() -> bool {
    matches!(CheckLevel::requested(), Ok(Some(_)))
}

fn check_overlap(first: &Access, second: &Access, is_chain: bool) -> Result<()> {
    use AccessMode::{Discard, Read, Write};
    match (first.mode, second.mode) {
        // On the host each access is made of atomics as wide as the alignment, and a race between
        // atomics of different sizes is undefined.
        (Write | Discard, Write | Discard) if first.align != second.align => Err(error!(
            InvalidAccess,
            "a command writes the same bytes as types of different alignments: use one `cast` of them"
        )),
        (Read, Read) | (Write | Discard, Write | Discard) => Ok(()),
        (Read, Write | Discard) | (Write | Discard, Read) => Err(error!(
            InvalidAccess,
            "a command has both `read` and `write` of some elements of one buffer: \
             use only `write`, which reads too"
        )),
        _ if is_chain => Err(error!(
            InvalidAccess,
            "an input overlaps a mutable source or the output: put the result in another buffer, or read \
             from a copy that `to_buffer` makes"
        )),
        _ => Err(error!(
            InvalidAccess,
            "the target of `parallel_for_each`, `parallel_reduce`, `copy` or `host_write` is used \
             again in the same command: put the result in another buffer"
        )),
    }
}
