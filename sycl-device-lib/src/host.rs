//! The interface between kernels and the `host` back end, which runs them as rustc compiled them.
//!
//! An accessor's handle names its [`Command`], and only the threads that are running that command can
//! turn it into an address.

mod command;
pub mod failure;
mod fiber;
pub mod observer;
mod resolve;
mod rows;
mod scratch;

use core::ops::Range;

pub use self::command::{Command, Region};
pub(crate) use self::command::{handle_of, variable_of};
pub use self::fiber::{
    ConvergencePoint, ExecutionScope, Fiber, GroupState, SUB_GROUP_WIDTH, Yielder,
};
pub(crate) use self::resolve::{
    Key, direct_element, direct_local_element, own_address, resolve, resolve_local, resolve_own,
    resolve_read, resolve_read_indirect,
};
pub use self::resolve::{Memory, enter};
pub(crate) use self::rows::{Rows, run_row};
use crate::{Axes, Extent};

/// A kernel as the host device runs it.
pub trait HostKernel: Send + Sync {
    /// Runs every item of the work-groups at these row-major positions. It may stop early once the launch
    /// has failed.
    ///
    /// # Safety
    /// The thread has [entered](enter) the kernel's command, and each group of a launch runs once.
    unsafe fn run_groups(&self, groups: Range<usize>, grid: &Grid, runner: &dyn Runner);
}

/// The shape of a launch. Axis 0 varies fastest.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// How many work-groups it has.
    pub groups: [usize; 3],
    /// The extent of each.
    pub group_size: [usize; 3],
}

impl Grid {
    /// The ids of the groups at these positions, until the launch fails.
    pub(crate) fn group_ids<E: Extent>(
        &self,
        groups: Range<usize>,
        runner: &dyn Runner,
    ) -> impl Iterator<Item = E> {
        let extent = E::from_axes(self.groups);
        groups.take_while(|_| !runner.launch_has_failed()).map(move |at| extent.id_at(at))
    }

    /// Splits `count` positions evenly among the groups, and returns the part of these.
    pub(crate) fn share(&self, groups: Range<usize>, count: usize) -> Range<usize> {
        let share = count.div_ceil(self.groups.id_count());
        count.min(groups.start * share)..count.min(groups.end * share)
    }
}

/// What the back end does for a kernel that it is running.
pub trait Runner {
    /// Runs a work-group of `items` on fibers of this thread, each time that `next_group` returns true.
    /// Each fiber calls `body` once.
    fn run_fibers(
        &self,
        items: usize,
        next_group: &mut dyn FnMut() -> bool,
        body: &dyn Fn(&Fiber<'_>),
    );

    /// Whether another work-group of the launch has failed.
    fn launch_has_failed(&self) -> bool;
}
