//! Follows one launch from event to event.

use std::sync::atomic::Ordering;

use sycl_device_lib::host::observer::{Access, Event, Operation, Scheme};
use sycl_device_lib::host::{Meeting, Party, SUB_GROUP_WIDTH};
use sycl_device_lib::{Axes, MemoryScope};

use super::CheckLevel;
use super::clock::{ItemCode, PHYSICAL_BITS, Stamp, UNNAMED_LOGICAL, View, too_large};
use super::releases::{self, Heads, Releases};
use super::report::{Finding, Names};
use super::shadow::{Kind, Past, Record, Shadow};
use super::unset::UnsetBytes;
use super::unwritten::{LocalMemory, Space};

pub(super) struct Checker {
    level: CheckLevel,
    /// The number of items in a group.
    size: usize,
    /// Whether the kernel is hierarchical.
    has_group_scope: bool,
    order: Order,
    shadow: Shadow,
    pub(super) local: LocalMemory,
    pub(super) unset: UnsetBytes,
    pub(super) names: Names,
    /// A read of unwritten memory. If its writer comes before the next barrier, that race is the mistake.
    suspect: Option<Finding>,
}

/// All that precedes the item that is running.
struct Order {
    view: View,
    /// The bits of an [`ItemCode`] that tell items apart.
    identity: ItemCode,
    releases: Releases,
    /// The item's place in `releases`.
    place: usize,
}

impl Past for Order {
    #[inline(always)]
    fn is_covered(&self, stamp: Stamp) -> bool {
        self.view.covers(stamp, self.identity)
    }

    fn is_acquired(&mut self, stamp: Stamp) -> bool {
        self.releases.precedes(stamp, self.place, self.identity)
    }
}

impl Checker {
    pub(super) fn new(
        level: CheckLevel,
        groups: [usize; 3],
        group_size: [usize; 3],
        local: LocalMemory,
        unset: UnsetBytes,
    ) -> Self {
        let size = group_size.id_count();
        // Group scope has the place after the items'.
        let releases = Releases::new(size + 1);
        Self {
            level,
            size,
            has_group_scope: false,
            order: Order { view: View::default(), identity: ItemCode::MAX, releases, place: 0 },
            shadow: Shadow::new(),
            local,
            unset,
            names: Names::new(groups, group_size),
            suspect: None,
        }
    }

    /// The item that is running, and the time.
    pub(super) fn now(&self) -> Stamp {
        self.order.view.own
    }

    /// # Safety
    /// The pointers of an access are valid.
    #[inline(always)]
    pub(super) unsafe fn observe(&mut self, event: Event<'_>) -> Result<(), Finding> {
        match event {
            // SAFETY: the caller's promise.
            Event::Access(access) => unsafe {
                return match access.operation {
                    Operation::Read => self.access::<true, false, false>(access),
                    Operation::Write | Operation::Unwrite => {
                        self.access::<false, true, false>(access)
                    }
                    Operation::Load(_) => self.access::<true, false, true>(access),
                    Operation::Store(_) => self.access::<false, true, true>(access),
                    Operation::Update(_) => self.access::<true, true, true>(access),
                };
            },
            Event::ReadOnly { address, bytes, location } => {
                if let Some(culprit) = self.unset.read(address, bytes) {
                    let record = Record { stamp: self.now(), location: Some(location) };
                    return Err(Finding::Unset((Kind::Read, record), culprit));
                }
            }
            Event::Group(scheme, dimensions) => self.start_group(scheme, dimensions)?,
            // These items never meet, so they take turns at one place.
            Event::Item(position) => {
                self.order.releases.forget(1);
                self.order.view.own.item = position.try_into().unwrap_or_else(|_| too_large());
            }
            Event::ItemLoop(extent) => {
                self.pass_barrier()?;
                self.names.start_item_loop(self.now().time, extent);
            }
            Event::LogicalItem { logical, physical } => {
                self.switch_to(physical);
                self.order.view.own.item |= (logical.min(UNNAMED_LOGICAL) << PHYSICAL_BITS) as u32;
            }
            Event::GroupScope => {
                self.pass_barrier()?;
                self.switch_to(self.size);
            }
            Event::Fence(order, scope) if self.level == CheckLevel::Strict => {
                let Order { view, releases, place, .. } = &mut self.order;
                releases.fence(*place, order, scope == MemoryScope::Device, view);
                view.tick();
            }
            Event::Fence(..) => {}
        }
        Ok(())
    }

    /// The item at `position` of an nd-range group starts, or goes on from `meeting`. The first of a
    /// party goes on first.
    pub(super) fn take_turn(
        &mut self,
        position: usize,
        meeting: Option<Meeting>,
    ) -> Result<(), Finding> {
        if position / SUB_GROUP_WIDTH != self.order.place / SUB_GROUP_WIDTH {
            self.order.view.sub_group_barrier = 0;
        }
        self.switch_to(position);
        match meeting {
            Some(Meeting { party: Party::WorkGroup, .. }) if position == 0 => {
                self.pass_barrier()?
            }
            Some(meeting @ Meeting { party: Party::SubGroup, .. })
                if position.is_multiple_of(SUB_GROUP_WIDTH) && meeting.orders_memory() =>
            {
                let lanes = position..self.size.min(position + SUB_GROUP_WIDTH);
                let Order { view, releases, .. } = &mut self.order;
                view.sub_group_barrier = view.tick();
                releases.pool(Some(lanes), view.own.time);
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the read of unwritten memory that no race has explained.
    pub(super) fn settle(&mut self) -> Result<(), Finding> {
        self.suspect.take().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn start_group(&mut self, scheme: Scheme, dimensions: usize) -> Result<(), Finding> {
        self.settle()?;
        let view = &mut self.order.view;
        view.group_start = view.tick();
        self.names.start_group(view.group_start, scheme, dimensions);
        self.order.releases.start_group();
        self.local.start_group();
        if scheme == Scheme::Hierarchy {
            (self.has_group_scope, self.order.identity) = (true, (1 << PHYSICAL_BITS) - 1);
            self.switch_to(self.size);
        }
        Ok(())
    }

    #[inline(never)]
    fn pass_barrier(&mut self) -> Result<(), Finding> {
        let Order { view, releases, .. } = &mut self.order;
        view.barrier = view.tick();
        releases.pool(None, view.barrier);
        self.settle()
    }

    #[inline(always)]
    fn switch_to(&mut self, place: usize) {
        (self.order.place, self.order.view.own.item) = (place, place as ItemCode);
    }

    /// Nearly all of the checker's time is spent here, so there is a copy for each kind of access.
    ///
    /// # Safety
    /// The pointers of `access` are valid, and the constants are true of it.
    #[inline(never)]
    unsafe fn access<const READS: bool, const WRITES: bool, const ATOMIC: bool>(
        &mut self,
        access: &Access,
    ) -> Result<(), Finding> {
        let read = if ATOMIC { Kind::AtomicRead } else { Kind::Read };
        let write = if ATOMIC { Kind::AtomicWrite } else { Kind::Write };
        let released = self.order.view;
        // A fence that is only assumed stands before the write, and so does not release that too.
        if ATOMIC && self.level == CheckLevel::Standard && writes_without_release(access.operation)
        {
            self.order.view.tick();
        }
        let record = Record { stamp: self.order.view.own, location: Some(access.location) };
        let space = self.local.space_of(access, self.has_group_scope);
        let is_local = !matches!(space, Space::Global);
        // SAFETY: the caller's promise.
        unsafe {
            if READS && is_local && self.local.read_unwritten(access, space) {
                self.suspect.get_or_insert(Finding::Unwritten((read, record)));
            }
            if WRITES && is_local {
                self.local.note_write(access, space);
            }
        }

        let bytes = (access.address as usize, access.bytes);
        if READS && let Some(culprit) = self.unset.read(bytes.0, bytes.1) {
            self.suspect.get_or_insert(Finding::Unset((read, record), culprit));
        }
        if WRITES {
            self.unset.write(bytes.0, bytes.1);
        }

        let floor = if is_local { self.order.view.group_start } else { 1 };
        let later = (if WRITES { write } else { read }, record);
        if let Err(earlier) = self.shadow.access(bytes, later, floor, &mut self.order) {
            return Err(Finding::Race { is_local, earlier, later });
        }
        // After the test, since an operation that acquires might as well have come before the release.
        if ATOMIC {
            self.synchronise(access, is_local, released);
        }
        Ok(())
    }

    fn synchronise(&mut self, access: &Access, is_local: bool, released: View) {
        let heads = self.shadow.heads(access.address.addr());
        let Order { view, releases, place, .. } = &mut self.order;
        *view = released;
        if is_local {
            releases.renew(heads);
        }
        let taken = |order| match self.level {
            CheckLevel::Standard => Ordering::AcqRel,
            CheckLevel::Strict => order,
        };
        match access.operation {
            Operation::Read | Operation::Write | Operation::Unwrite => {}
            Operation::Load(order) => releases.load(*place, *heads, taken(order), view.own.time),
            Operation::Store(order) => {
                *heads = Heads::default();
                releases.store(*place, heads, taken(order), view);
                view.tick();
            }
            Operation::Update(order) => {
                releases.update(*place, heads, taken(order), view);
                view.tick();
            }
        }
    }
}

fn writes_without_release(operation: Operation) -> bool {
    matches!(operation, Operation::Store(order) | Operation::Update(order) if !releases::releases(order))
}
