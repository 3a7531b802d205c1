//! The kernel's side of the fibers on which the host runs an nd-range work-group.
//!
//! A switch of stacks is inlined into the kernel, and a fiber goes from item to item in the kernel's own
//! frame. The CPU would mispredict every return from a function in which it had switched.

use alloc::vec::Vec;
use core::alloc::Layout;
use core::any::TypeId;
use core::cell::Cell;
use core::ops::Range;
use core::panic::Location;
use core::ptr::{self, NonNull};

use super::Runner;
use super::observer::{Event, Observer};
use super::scratch::Scratch;

/// The size of a full sub-group on the host: that of most GPUs.
pub const SUB_GROUP_WIDTH: usize = 32;

/// The items that must reach a convergence point together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutionScope {
    /// All of the work-group.
    WorkGroup,
    /// [`SUB_GROUP_WIDTH`] consecutive items, or fewer at the end of the work-group.
    SubGroup,
}

/// A convergence point: a barrier, or one step of a collective.
#[derive(Clone, Copy, Debug)]
pub struct ConvergencePoint {
    /// The user's call.
    pub location: &'static Location<'static>,
    /// The items that must reach it.
    pub execution_scope: ExecutionScope,
    /// The type that a collective passes between items, or `None` for a work-group barrier. One
    /// location may be reached with several types.
    pub value_type: Option<&'static TypeId>,
}

impl ConvergencePoint {
    /// Whether each item then sees what the others wrote. A work-group's collectives contain a
    /// barrier; a sub-group's pass their values in registers, and only its barrier passes none.
    pub fn orders_memory(&self) -> bool {
        self.execution_scope == ExecutionScope::WorkGroup
            || self.value_type == Some(&TypeId::of::<()>())
    }
}

impl PartialEq for ConvergencePoint {
    /// Equal constants nearly always have one address, which is quicker to compare.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let has_same_type = match (self.value_type, other.value_type) {
            (Some(one), Some(other)) => ptr::eq(one, other) || one == other,
            (None, None) => true,
            _ => false,
        };
        has_same_type
            && self.execution_scope as u8 == other.execution_scope as u8
            && (ptr::eq(self.location, other.location) || self.location == other.location)
    }
}

/// A fiber yields the convergence point at which it waits, which is valid until it is resumed, or `None`
/// once its items have returned.
pub type Yielder = corosensei::Yielder<(), Option<NonNull<ConvergencePoint>>>;

/// What the fibers of a work-group share with their scheduler.
pub struct GroupState {
    /// The first and the end of the positions that the next idle fiber to be resumed runs.
    assigned: Cell<(usize, usize)>,
    work_group: Scratch,
    sub_groups: Vec<Scratch>,
}

impl GroupState {
    /// For groups of so many `items`.
    pub fn new(items: usize) -> Self {
        let sub_groups = (0..items).step_by(SUB_GROUP_WIDTH).map(|_| Scratch::default()).collect();
        Self { assigned: Cell::default(), work_group: Scratch::default(), sub_groups }
    }

    /// Has the next idle fiber to be resumed run the items at these positions. With none, it returns.
    #[inline]
    pub fn assign(&self, positions: Range<usize>) {
        self.assigned.set((positions.start, positions.end));
    }

    /// Call this once all items of the scope have reached a convergence point, before any is resumed.
    /// `position` is that of one of them.
    #[inline]
    pub fn complete(&self, execution_scope: ExecutionScope, position: usize) {
        self.scratch(execution_scope, position / SUB_GROUP_WIDTH).flip();
    }

    #[inline]
    fn scratch(&self, execution_scope: ExecutionScope, sub_group: usize) -> &Scratch {
        match execution_scope {
            ExecutionScope::WorkGroup => &self.work_group,
            ExecutionScope::SubGroup => &self.sub_groups[sub_group],
        }
    }
}

/// How a work-item synchronises and exchanges values with the rest of its work-group.
pub struct Fiber<'a> {
    yielder: &'a Yielder,
    group: &'a GroupState,
    pub(crate) runner: &'a dyn Runner,
}

impl<'a> Fiber<'a> {
    /// # Safety
    /// The fiber is resumed from a convergence point only when all items in its scope have reached an
    /// equal one, and after [`GroupState::complete`]. They are resumed in order. Otherwise it is unwound.
    pub unsafe fn new(yielder: &'a Yielder, group: &'a GroupState, runner: &'a dyn Runner) -> Self {
        Self { yielder, group, runner }
    }

    /// Calls `item` with each position that the fiber is [assigned](GroupState::assign).
    #[inline]
    pub fn run(&self, item: impl Fn(usize)) {
        let observer = Observer::installed();
        while let (mut position, end) = self.group.assigned.get()
            && position < end
        {
            while position < end {
                if let Some(observer) = observer {
                    observer.notify(Event::NdItem(position));
                }
                item(position);
                position += 1;
            }
            self.yielder.suspend(None);
        }
    }

    /// Returns when every item in its scope has reached an equal convergence point. Unwinds if one
    /// never will.
    #[inline]
    pub fn converge(&self, point: ConvergencePoint) {
        self.yielder.suspend(Some(NonNull::from_ref(&point)));
    }

    /// Memory that these items share, for each to write before their next convergence point and to read
    /// after it, until the one after.
    #[inline]
    pub(crate) fn scratch(
        &self,
        execution_scope: ExecutionScope,
        sub_group: usize,
        layout: Layout,
    ) -> *mut u8 {
        self.group.scratch(execution_scope, sub_group).area(layout)
    }
}
