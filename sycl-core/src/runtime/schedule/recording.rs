//! Collects commands during `Queue::record`, and refuses uses of their buffers outside the
//! recording that would conflict with them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::error::{Result, error};
use crate::runtime::base::RangeMap;
use crate::runtime::buffer::{Access, AccessMode, Epoch, Storage};
use crate::runtime::command::{
    Action, CommandGroup, EventState, KernelCode, Launch, Operation, QueueState, RecordedCommands,
};

/// A recording that is still open.
pub(crate) struct RecordingBuilder {
    queue: Arc<QueueState>,
    began: Epoch,
    /// `None` once the recording has ended.
    commands: Mutex<Option<Commands>>,
}

#[derive(Default)]
struct Commands {
    /// The combined access mode of each range of each buffer, by the address of its storage.
    uses: BTreeMap<usize, (Arc<Storage>, RangeMap<Option<AccessMode>>)>,
    operations: Vec<Operation>,
}

thread_local! {
    /// The recordings that this thread has added to. Other threads are not restricted by them.
    static OPEN_RECORDINGS: RefCell<Vec<Weak<RecordingBuilder>>> = const { RefCell::new(Vec::new()) };
}

impl RecordingBuilder {
    pub(crate) fn begin(queue: &Arc<QueueState>) -> Arc<Self> {
        let commands = Mutex::new(Some(Commands::default()));
        let builder = Arc::new(Self { queue: Arc::clone(queue), began: Epoch::begin(), commands });
        builder.register_with_thread();
        builder
    }

    fn register_with_thread(self: &Arc<Self>) {
        // If thread-locals are already destroyed, the thread is ending and reads no more buffers.
        let _ = OPEN_RECORDINGS.try_with(|open| {
            let mut open = open.borrow_mut();
            open.retain(|it| it.strong_count() > 0 && it.as_ptr() != Arc::as_ptr(self));
            open.push(Arc::downgrade(self));
        });
    }

    pub(crate) fn add(self: &Arc<Self>, group: &mut CommandGroup) -> Result<EventState> {
        let mut commands = self.commands.lock();
        let over = || error!(Unsupported, "this queue was lent for a recording that has ended");
        let commands = commands.as_mut().ok_or_else(over)?;
        if matches!(group.action, Action::Native(_) | Action::HostTask(_)) {
            let advice = "submit it between replays";
            return Err(error!(
                Unsupported,
                "a host task or a native command cannot be recorded: {advice}"
            ));
        }
        if group.after.iter().any(|dependence| !dependence.on.is_recorded()) {
            let advice = "give the event to the handler that replays it";
            return Err(error!(
                Unsupported,
                "a recording cannot depend on a command outside it: {advice}"
            ));
        }
        group.prepare(&self.queue)?;
        commands.add(group);
        self.register_with_thread();
        Ok(EventState::Recorded)
    }

    /// Closes the recording. The result can be replayed once as it is.
    pub(crate) fn end(&self) -> RecordedCommands {
        let Commands { uses, operations } = self.commands.lock().take().unwrap_or_default();
        let mut accesses = Vec::new();
        for (storage, modes) in uses.values() {
            modes.visit(&(0..storage.bytes), |range, mode| {
                let access = |mode| Access::new(Arc::clone(storage), range, mode);
                accesses.extend(mode.map(access));
            });
        }
        RecordedCommands { context: self.queue.context, accesses, operations, in_driver: None }
    }

    /// Prepares the result of [`end`](Self::end) to be replayed many times.
    pub(crate) fn make_replayable(&self, recorded: &mut RecordedCommands) -> Result<()> {
        recorded.add_resets(self.began, &self.queue)?;
        recorded.prepare(self.queue.kernels)
    }
}

impl Commands {
    fn add(&mut self, group: &CommandGroup) {
        // Within one command, a range that is both discarded and read counts as read.
        let mut accesses: Vec<_> = group.accesses().iter().collect();
        accesses.sort_by_key(|access| !access.needs_contents());
        for access in accesses {
            // A recording has only ranges, so a write that leaves gaps reads them.
            let Access { storage, range, mode, .. } = access;
            let has_gaps = access.strided.is_some() && mode.writes();
            let mode = if has_gaps { &AccessMode::Write } else { mode };
            let new = || (Arc::clone(storage), RangeMap::new(storage.bytes, None));
            let (_, modes) = self.uses.entry(Arc::as_ptr(storage).addr()).or_insert_with(new);
            let combine = |so_far: &mut Option<AccessMode>| {
                let first = so_far.unwrap_or(*mode);
                *so_far =
                    Some(if first.reads() && mode.writes() { AccessMode::Write } else { first });
            };
            modes.update(range, combine, Option::eq);
        }
        for mut operation in group.operations().iter().cloned() {
            if let Operation::Launch(Launch { code: KernelCode::Closure(closure), .. }) =
                &mut operation
            {
                closure.is_recorded = true;
            }
            self.operations.push(operation);
        }
    }

    /// Fails if it matters whether `access` comes before the commands or after them.
    fn check_outside_access(&self, access: &Access) -> Result<()> {
        let Some((_, modes)) = self.uses.get(&Arc::as_ptr(&access.storage).addr()) else {
            return Ok(());
        };
        modes.try_visit(&access.range, |_, mode| match mode {
            Some(mode) if mode.writes() && access.mode.reads() => Err(error!(
                InvalidAccess,
                "the host or a command outside the recording reads a buffer that has no contents yet, \
                 as a recorded command writes it: read it after a replay, or on the lent queue"
            )),
            Some(_) if access.mode.writes() => Err(error!(
                InvalidAccess,
                "the host or a command outside the recording writes a buffer that a recorded command \
                 has yet to use: write it between replays, or on the lent queue"
            )),
            _ => Ok(()),
        })
    }
}

/// Refuses accesses that would run before a conflicting command that this thread has recorded.
#[inline]
pub(super) fn check_open_recordings(accesses: &[Access]) -> Result<()> {
    let alive = |open: &RefCell<Vec<Weak<RecordingBuilder>>>| {
        open.borrow().iter().filter_map(Weak::upgrade).collect::<Vec<_>>()
    };
    OPEN_RECORDINGS.try_with(alive).unwrap_or_default().iter().try_for_each(|builder| {
        let Some(commands) = &*builder.commands.lock() else { return Ok(()) };
        accesses.iter().try_for_each(|access| commands.check_outside_access(access))
    })
}
