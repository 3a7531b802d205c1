//! Immediate command lists, and the checks on what is appended to them.

use std::collections::VecDeque;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use level_zero_sys::*;

use crate::device::{COMPUTE_ENGINE, DEVICE, GpuModel, MAX_FILL_PATTERN, QUEUES};
use crate::executor;
use crate::module::Entry;
use crate::state::{
    CHANGED, CallError, CallResult, Handle, State, handle_call, handle_release, hazard, live,
    require, require_type,
};

pub(crate) struct List {
    pub(crate) context: Handle,
    engine: u32,
    pub(crate) in_order: bool,
    /// A command stays here until it has run.
    pub(crate) commands: VecDeque<Command>,
}

#[derive(Clone)]
pub(crate) struct Command {
    /// Larger for one that was appended later.
    pub(crate) number: usize,
    pub(crate) work: Work,
    pub(crate) signal: Option<Handle>,
    pub(crate) waits: Vec<Handle>,
}

#[derive(Clone)]
pub(crate) enum Work {
    Barrier,
    Timestamp(usize),
    Copy { from: usize, to: usize, bytes: usize },
    Fill { to: usize, bytes: usize, pattern: Vec<u8> },
    Launch { handle: Handle, entry: Arc<Entry>, groups: [u32; 3], arguments: Vec<u64> },
}

impl Work {
    /// Whether it is given an address in `range`.
    pub(crate) fn touches(&self, range: &Range<usize>) -> bool {
        match self {
            Self::Barrier => false,
            Self::Timestamp(to) | Self::Fill { to, .. } => range.contains(to),
            Self::Copy { from, to, .. } => range.contains(from) || range.contains(to),
            Self::Launch { arguments, .. } => {
                arguments.iter().any(|&argument| range.contains(&(argument as usize)))
            }
        }
    }
}

impl State {
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = &Command> {
        self.lists.values().flat_map(|list| &list.commands)
    }

    fn check_memory(&self, context: Handle, start: usize, bytes: usize) -> CallResult {
        let containing = self.heap.containing(start..start.saturating_add(bytes));
        let is_own = containing.is_some_and(|allocation| allocation.context == context);
        require(is_own, "a range is not within an allocation of the context")
    }
}

pub(crate) extern "C" fn create_immediate(
    context: Handle,
    device: Handle,
    description: &ze_command_queue_desc_t,
    list: &mut Handle,
) -> ze_result_t {
    handle_call(|state| {
        let &ze_command_queue_desc_t { stype, ordinal: engine, index, flags, .. } = description;
        state.check_context(context)?;
        require_type(stype, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC)?;
        require(device == DEVICE, "the device is not this driver's")?;
        let abilities = GpuModel::get().engines().get(engine as usize).copied().unwrap_or(0);
        let copies = abilities & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY != 0;
        require(copies && index < QUEUES[engine as usize], "the device has no such queue")?;
        let in_order = flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER != 0;
        require(!in_order || GpuModel::get().has_new_driver(), "a flag is newer than the driver")?;
        *list = state.new_handle();
        state.lists.insert(*list, List { context, engine, in_order, commands: VecDeque::new() });
        Ok(())
    })
}

pub(crate) extern "C" fn destroy(list: Handle) -> ze_result_t {
    handle_release(|state| {
        let is_idle = state.lists.remove(&list).is_some_and(|list| list.commands.is_empty());
        require(is_idle, "a command list is destroyed that is not live, or has unfinished commands")
    })
}

/// Appends what `work` makes, given the list's context and whether its engine runs kernels.
///
/// # Safety
/// The last of `events` points to so many as the one before it says.
unsafe fn append(
    list: Handle,
    events: (Handle, u32, *const Handle),
    work: impl FnOnce(&mut State, Handle, bool) -> CallResult<Work>,
) -> ze_result_t {
    let (signal, count, waits) = (Some(events.0).filter(|&event| event != 0), events.1, events.2);
    let waits = match count {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { slice::from_raw_parts(waits, count as usize) },
    };
    handle_call(|state| {
        state.check_not_lost()?;
        let &mut List { context, engine, .. } = live(&mut state.lists, list)?;
        for &event in waits.iter().chain(&signal) {
            let is_own = live(&mut state.events, event)?.context == context;
            require(is_own, "an event is of another context")?;
        }
        if let Some(event) = signal {
            let is_taken = state.unfinished().any(|command| command.signal == signal);
            let is_fresh = !is_taken && !state.events[&event].signalled;
            require(is_fresh, "an event is signalled again without a reset")?;
        }
        let work = work(state, context, engine == COMPUTE_ENGINE)?;
        let command = Command { number: state.new_handle(), work, signal, waits: waits.into() };
        live(&mut state.lists, list)?.commands.push_back(command);
        CHANGED.notify_all();
        Ok(())
    })
}

pub(crate) unsafe extern "C" fn append_barrier(
    list: Handle,
    signal: Handle,
    count: u32,
    waits: *const Handle,
) -> ze_result_t {
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { append(list, (signal, count, waits), |_, _, _| Ok(Work::Barrier)) }
}

pub(crate) unsafe extern "C" fn append_timestamp(
    list: Handle,
    to: usize,
    signal: Handle,
    count: u32,
    waits: *const Handle,
) -> ze_result_t {
    let work = |state: &mut State, context, _| {
        require(to.is_multiple_of(8), "a timestamp is not aligned")?;
        state.check_memory(context, to, 8).map(|()| Work::Timestamp(to))
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { append(list, (signal, count, waits), work) }
}

pub(crate) unsafe extern "C" fn append_copy(
    list: Handle,
    to: usize,
    from: usize,
    bytes: usize,
    signal: Handle,
    count: u32,
    waits: *const Handle,
) -> ze_result_t {
    let work = |state: &mut State, context, _| {
        state.check_memory(context, from, bytes)?;
        state.check_memory(context, to, bytes)?;
        require(from.abs_diff(to) >= bytes, "the ranges of a copy overlap")?;
        Ok(Work::Copy { from, to, bytes })
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { append(list, (signal, count, waits), work) }
}

pub(crate) unsafe extern "C" fn append_fill(
    list: Handle,
    to: usize,
    pattern: *const u8,
    size: usize,
    bytes: usize,
    signal: Handle,
    count: u32,
    waits: *const Handle,
) -> ze_result_t {
    let work = |state: &mut State, context, computes| {
        state.check_memory(context, to, bytes)?;
        let largest = if computes { MAX_FILL_PATTERN } else { 1 };
        require(size.is_power_of_two() && size <= largest, "the engine has no such pattern")?;
        require((to | bytes).is_multiple_of(size), "a fill is not of whole, aligned patterns")?;
        hazard(size > 1, "a pattern of several bytes takes memory that the list keeps");
        hazard(u32::try_from(bytes).is_err(), "the size of a fill is cut to 32 bits");
        // SAFETY: the specification requires valid pointers of the caller.
        let pattern = unsafe { slice::from_raw_parts(pattern, size) }.into();
        Ok(Work::Fill { to, bytes, pattern })
    };
    // SAFETY: as above.
    unsafe { append(list, (signal, count, waits), work) }
}

pub(crate) unsafe extern "C" fn append_launch(
    list: Handle,
    handle: Handle,
    groups: &ze_group_count_t,
    signal: Handle,
    count: u32,
    waits: *const Handle,
) -> ze_result_t {
    let groups = [groups.groupCountX, groups.groupCountY, groups.groupCountZ];
    let work = |state: &mut State, context, computes| {
        require(computes, "a kernel is launched on a copy engine")?;
        let fits =
            groups.iter().zip(executor::max_groups()).all(|(n, most)| (1..=most).contains(n));
        require(fits, "a launch has no groups, or too many")?;
        let kernel = live(&mut state.kernels, handle)?;
        require(
            state.modules[&kernel.module].context == context,
            "a kernel is of another context",
        )?;
        require(kernel.has_group_size, "a kernel is launched without a group size")?;
        let arguments: Option<Vec<_>> = kernel.arguments.iter().copied().collect();
        let arguments = arguments.ok_or(CallError::Forbidden("an argument is not set"))?;
        let containing =
            |&word: &u64| state.heap.containing(word as usize..word.saturating_add(1) as usize);
        let resident =
            arguments.iter().filter_map(containing).all(|it| it.kind & kernel.indirect_access != 0);
        require(
            resident,
            "a kernel is given memory to which it has not asked for indirect access",
        )?;
        Ok(Work::Launch { handle, entry: kernel.entry.clone(), groups, arguments })
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { append(list, (signal, count, waits), work) }
}
