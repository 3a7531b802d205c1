//! The checker's state for one launch, and how each event of the kernel updates it.

use std::sync::atomic::Ordering;

use sycl_device_lib::host::observer::{Access, Event, LaunchKind, Operation};
use sycl_device_lib::host::{ConvergencePoint, ExecutionScope, SUB_GROUP_WIDTH};
use sycl_device_lib::{Axes, MemoryScope};

use super::CheckLevel;
use super::clock::{ClockSnapshot, Epoch, LocalItemId, PHYSICAL_BITS, UNNAMED_LOGICAL, too_large};
use super::release_graph::{self, ReleaseGraph, ReleaseHeads};
use super::report::{Finding, Reporter};
use super::shadow::{HappensBefore, Kind, Record, Shadow};
use super::uninit_global::UninitBytes;
use super::uninit_local::{LocalMemory, Space};

pub(super) struct Checker {
    level: CheckLevel,
    /// The number of items in a group.
    size: usize,
    /// Whether the kernel is hierarchical.
    has_group_scope: bool,
    order: ItemOrder,
    shadow: Shadow,
    pub(super) local: LocalMemory,
    pub(super) uninit: UninitBytes,
    pub(super) reporter: Reporter,
    /// A read of uninitialised memory, not yet reported. If a write follows before the next barrier,
    /// the race is reported instead.
    pending_read: Option<Finding>,
}

/// What happens before the item that is running.
struct ItemOrder {
    view: ClockSnapshot,
    /// The bits of an [`LocalItemId`] that tell items apart.
    item_mask: LocalItemId,
    releases: ReleaseGraph,
    /// The item's index in `releases`.
    slot: usize,
}

impl HappensBefore for ItemOrder {
    #[inline(always)]
    fn is_covered(&self, epoch: Epoch) -> bool {
        self.view.covers(epoch, self.item_mask)
    }

    fn is_acquired(&mut self, epoch: Epoch) -> bool {
        self.releases.precedes(epoch, self.slot, self.item_mask)
    }
}

impl Checker {
    pub(super) fn new(
        level: CheckLevel,
        groups: [usize; 3],
        group_size: [usize; 3],
        local: LocalMemory,
        uninit: UninitBytes,
    ) -> Self {
        let size = group_size.id_count();
        // Group scope has the slot after the items'.
        let releases = ReleaseGraph::new(size + 1);
        Self {
            level,
            size,
            has_group_scope: false,
            order: ItemOrder {
                view: ClockSnapshot::default(),
                item_mask: LocalItemId::MAX,
                releases,
                slot: 0,
            },
            shadow: Shadow::new(),
            local,
            uninit,
            reporter: Reporter::new(groups, group_size),
            pending_read: None,
        }
    }

    /// The item that is running, and the time.
    pub(super) fn now(&self) -> Epoch {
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
                    Operation::Write | Operation::Invalidate => {
                        self.access::<false, true, false>(access)
                    }
                    Operation::Load(_) => self.access::<true, false, true>(access),
                    Operation::Store(_) => self.access::<false, true, true>(access),
                    Operation::Update(_) => self.access::<true, true, true>(access),
                };
            },
            Event::ReadOnly { address, bytes, location } => {
                if let Some(discarded_by) = self.uninit.read(address, bytes) {
                    let record = Record { epoch: self.now(), location: Some(location) };
                    return Err(Finding::UninitGlobal((Kind::Read, record), discarded_by));
                }
            }
            Event::Group(launch_kind, dimensions) => self.start_group(launch_kind, dimensions)?,
            // These items never synchronise, so they use one slot in turn.
            Event::Item(position) => {
                self.order.releases.reset_items(1);
                self.order.view.own.item = position.try_into().unwrap_or_else(|_| too_large());
            }
            Event::NdItem(position) => self.resume_item(position, None)?,
            Event::ItemLoop(extent) => {
                self.pass_barrier()?;
                self.reporter.start_item_loop(self.now().time, extent);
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
                let ItemOrder { view, releases, slot, .. } = &mut self.order;
                releases.fence(*slot, order, scope == MemoryScope::Device, view);
                view.tick();
            }
            Event::Fence(..) => {}
        }
        Ok(())
    }

    /// The item at `position` of an nd-range group starts, or resumes from `point`. The first item of a
    /// group or sub-group resumes first.
    pub(super) fn resume_item(
        &mut self,
        position: usize,
        point: Option<ConvergencePoint>,
    ) -> Result<(), Finding> {
        if position / SUB_GROUP_WIDTH != self.order.slot / SUB_GROUP_WIDTH {
            self.order.view.sub_group_barrier = 0;
        }
        self.switch_to(position);
        match point {
            Some(ConvergencePoint { execution_scope: ExecutionScope::WorkGroup, .. })
                if position == 0 =>
            {
                self.pass_barrier()?
            }
            Some(point @ ConvergencePoint { execution_scope: ExecutionScope::SubGroup, .. })
                if position.is_multiple_of(SUB_GROUP_WIDTH) && point.orders_memory() =>
            {
                let lanes = position..self.size.min(position + SUB_GROUP_WIDTH);
                let ItemOrder { view, releases, .. } = &mut self.order;
                view.sub_group_barrier = view.tick();
                releases.merge_at_barrier(Some(lanes), view.own.time);
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the read of uninitialised memory that no race has explained.
    pub(super) fn take_pending_read(&mut self) -> Result<(), Finding> {
        self.pending_read.take().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn start_group(&mut self, launch_kind: LaunchKind, dimensions: usize) -> Result<(), Finding> {
        self.take_pending_read()?;
        let view = &mut self.order.view;
        view.group_start = view.tick();
        self.reporter.start_group(view.group_start, launch_kind, dimensions);
        self.order.releases.start_group();
        self.local.start_group();
        if launch_kind == LaunchKind::Hierarchy {
            (self.has_group_scope, self.order.item_mask) = (true, (1 << PHYSICAL_BITS) - 1);
            self.switch_to(self.size);
        }
        Ok(())
    }

    #[inline(never)]
    fn pass_barrier(&mut self) -> Result<(), Finding> {
        let ItemOrder { view, releases, .. } = &mut self.order;
        view.barrier = view.tick();
        releases.merge_at_barrier(None, view.barrier);
        self.take_pending_read()
    }

    #[inline(always)]
    fn switch_to(&mut self, slot: usize) {
        (self.order.slot, self.order.view.own.item) = (slot, slot as LocalItemId);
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
        let record = Record { epoch: self.order.view.own, location: Some(access.location) };
        let space = self.local.space_of(access, self.has_group_scope);
        let is_local = !matches!(space, Space::Global);
        // SAFETY: the caller's promise.
        unsafe {
            if READS && is_local && self.local.reads_uninit(access, space) {
                self.pending_read.get_or_insert(Finding::UninitLocal((read, record)));
            }
            if WRITES && is_local {
                self.local.note_write(access, space);
            }
        }

        let bytes = (access.address as usize, access.bytes);
        if READS && let Some(discarded_by) = self.uninit.read(bytes.0, bytes.1) {
            self.pending_read.get_or_insert(Finding::UninitGlobal((read, record), discarded_by));
        }
        if WRITES {
            self.uninit.write(bytes.0, bytes.1);
        }

        let valid_from = if is_local { self.order.view.group_start } else { 1 };
        let later = (if WRITES { write } else { read }, record);
        if let Err(earlier) = self.shadow.access(bytes, later, valid_from, &mut self.order) {
            return Err(Finding::Race { is_local, earlier, later });
        }
        // After the test, since an operation that acquires might as well have come before the release.
        if ATOMIC {
            self.synchronise(access, is_local, released);
        }
        Ok(())
    }

    fn synchronise(&mut self, access: &Access, is_local: bool, released: ClockSnapshot) {
        let heads = self.shadow.heads(access.address.addr());
        let ItemOrder { view, releases, slot, .. } = &mut self.order;
        *view = released;
        if is_local {
            releases.clear_stale(heads);
        }
        let taken = |order| match self.level {
            CheckLevel::Standard => Ordering::AcqRel,
            CheckLevel::Strict => order,
        };
        match access.operation {
            Operation::Read | Operation::Write | Operation::Invalidate => {}
            Operation::Load(order) => releases.load(*slot, *heads, taken(order), view.own.time),
            Operation::Store(order) => {
                *heads = ReleaseHeads::default();
                releases.store(*slot, heads, taken(order), view);
                view.tick();
            }
            Operation::Update(order) => {
                releases.update(*slot, heads, taken(order), view);
                view.tick();
            }
        }
    }
}

fn writes_without_release(operation: Operation) -> bool {
    matches!(operation, Operation::Store(order) | Operation::Update(order) if !release_graph::is_release(order))
}
