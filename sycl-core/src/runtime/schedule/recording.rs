//! The commands of a recording that is not finished, and what may be done outside it meanwhile.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::slice;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::error::{Result, error};
use crate::runtime::base::RangeMap;
use crate::runtime::buffer::{Access, Epoch, Mode, Storage};
use crate::runtime::command::{
    Action, Code, CommandGroup, Launch, Ledger, Operation, Plan, Progress, Stage,
};

pub(crate) struct Draft {
    ledger: Arc<Ledger>,
    began: Epoch,
    /// `None` once the recording has ended.
    commands: Mutex<Option<Commands>>,
}

#[derive(Default)]
struct Commands {
    /// How they together use each buffer, by its address.
    uses: BTreeMap<usize, (Arc<Storage>, RangeMap<Option<Mode>>)>,
    operations: Vec<Operation>,
}

thread_local! {
    /// The drafts that this thread has added to. Other threads may use the same buffers as ever.
    static JOINED: RefCell<Vec<Weak<Draft>>> = const { RefCell::new(Vec::new()) };
}

impl Draft {
    pub(crate) fn begin(ledger: &Arc<Ledger>) -> Arc<Self> {
        let commands = Mutex::new(Some(Commands::default()));
        let draft = Arc::new(Self { ledger: Arc::clone(ledger), began: Epoch::begin(), commands });
        draft.join();
        draft
    }

    fn join(self: &Arc<Self>) {
        // A thread whose variables are gone is past reading buffers.
        let _ = JOINED.try_with(|joined| {
            let mut joined = joined.borrow_mut();
            joined.retain(|it| it.strong_count() > 0 && it.as_ptr() != Arc::as_ptr(self));
            joined.push(Arc::downgrade(self));
        });
    }

    pub(crate) fn add(self: &Arc<Self>, group: &mut CommandGroup) -> Result<Progress> {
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
        group.prepare(&self.ledger)?;
        commands.add(group);
        self.join();
        Ok(Progress(Stage::Recorded))
    }

    /// Takes no more commands, and gives a plan that is fit to run them once.
    pub(crate) fn end(&self) -> Plan {
        let Commands { uses, operations } = self.commands.lock().take().unwrap_or_default();
        let mut accesses = Vec::new();
        for (storage, modes) in uses.values() {
            modes.visit(&(0..storage.bytes), |range, mode| {
                let access = |mode| Access { storage: Arc::clone(storage), range, mode };
                accesses.extend(mode.map(access));
            });
        }
        Plan { context: self.ledger.context, accesses, operations, prepared: None }
    }

    /// Makes what [`end`](Self::end) gave fit to run many times.
    pub(crate) fn make_replayable(&self, plan: &mut Plan) -> Result<()> {
        plan.add_resets(self.began, &self.ledger)?;
        plan.prepare()
    }
}

impl Commands {
    fn add(&mut self, group: &CommandGroup) {
        // Within one command, a range that is both discarded and read counts as read.
        let mut accesses: Vec<_> = group.accesses().iter().collect();
        accesses.sort_by_key(|access| !access.mode.reads());
        for Access { storage, range, mode } in accesses {
            let new = || (Arc::clone(storage), RangeMap::new(storage.bytes, None));
            let (_, modes) = self.uses.entry(Arc::as_ptr(storage).addr()).or_insert_with(new);
            let combine = |so_far: &mut Option<Mode>| {
                let first = so_far.unwrap_or(*mode);
                *so_far = Some(if first.reads() && mode.writes() { Mode::Write } else { first });
            };
            modes.update(range, combine, Option::eq);
        }
        for mut operation in group.operations().iter().cloned() {
            if let Operation::Launch(Launch { code: Code::Closure(closure), .. }) = &mut operation {
                closure.is_recorded = true;
            }
            self.operations.push(operation);
        }
    }

    /// Fails if it matters whether `access` comes before the commands or after them.
    fn allow(&self, access: &Access) -> Result<()> {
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

impl CommandGroup {
    /// [`Access::check_drafts`], for all that it uses.
    #[inline]
    pub(crate) fn check_drafts(&self) -> Result<()> {
        check_drafts(self.accesses())
    }
}

impl Access {
    /// Refuses a use that would overtake a command that this thread has recorded.
    pub(crate) fn check_drafts(&self) -> Result<()> {
        check_drafts(slice::from_ref(self))
    }
}

#[inline]
fn check_drafts(accesses: &[Access]) -> Result<()> {
    let alive = |joined: &RefCell<Vec<Weak<Draft>>>| {
        joined.borrow().iter().filter_map(Weak::upgrade).collect::<Vec<_>>()
    };
    JOINED.try_with(alive).unwrap_or_default().iter().try_for_each(|draft| {
        let Some(commands) = &*draft.commands.lock() else { return Ok(()) };
        accesses.iter().try_for_each(|access| commands.allow(access))
    })
}
