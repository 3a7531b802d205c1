//! Runs the items of a work-group as fibers on one thread. A fiber yields at each convergence point,
//! which is a barrier or a collective, and the launch fails if the items do not all reach the same one.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use sycl_device_lib::host::{ConvergencePoint, ExecutionScope, Fibers, GroupSync, SUB_GROUP_WIDTH};
use sycl_hal::abi::failure::{DIVERGENT_BARRIER, DIVERGENT_COLLECTIVE};

use crate::scratch::Scratch;
use crate::stacks::StackReservation;
use crate::{check, current_launch, panics};

type Fiber = Coroutine<(), ConvergencePoint, (), DefaultStack>;
/// The running fiber's yielder, and the addresses of its stack.
type CurrentFiber<'a> = (&'a Yielder<(), ConvergencePoint>, &'a Range<usize>);
type Item<'a> = &'a dyn Fn(usize, &dyn GroupSync);

/// Runs one group after another, on the same stacks.
pub(crate) struct Scheduler {
    stacks: RefCell<StackReservation>,
    /// The work-group's, then each sub-group's.
    scratch: RefCell<Vec<Scratch>>,
}

impl Fibers for Scheduler {
    fn run(&self, count: usize, item: Item<'_>) {
        let mut fibers = Vec::new();
        // After a failure the other items are unwound, which must not happen during an unwind.
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: every fiber is ended below, while `item` is still borrowed.
            unsafe { self.interleave(count, item, &mut fibers) }
        }));
        self.end(&mut fibers);
        result.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }

    fn launch_has_failed(&self) -> bool {
        current_launch::has_failed()
    }
}

impl Scheduler {
    /// For items with so many bytes of variables.
    pub(crate) fn new(private_bytes: usize) -> Self {
        Self { stacks: StackReservation::new(private_bytes).into(), scratch: RefCell::default() }
    }

    /// # Safety
    /// The caller ends all `fibers` before the borrow of `item` does.
    unsafe fn interleave(&self, count: usize, item: Item<'_>, fibers: &mut Vec<Fiber>) {
        let spawn = |index| {
            let stack = self.stacks.borrow_mut().take();
            let addresses = stack.limit().get()..stack.base().get();
            let body = move |yielder: &Yielder<(), ConvergencePoint>, ()| {
                current_launch::switch_to(&addresses);
                item(index, &WorkItem::new(self, index, Some((yielder, &addresses))));
            };
            // SAFETY: the caller's promise.
            unsafe { Fiber::with_stack_unchecked(stack, body) }
        };
        self.stacks.borrow_mut().reserve(1);
        let mut points = (0..count).step_by(SUB_GROUP_WIDTH).map(|first| {
            let (start, others) = (fibers.len(), first + 1..count.min(first + SUB_GROUP_WIDTH));
            fibers.push(spawn(first));
            let point = advance(&mut fibers[start]);
            let point = if point.is_some() {
                self.stacks.borrow_mut().reserve(count);
                fibers.extend(others.map(spawn));
                run_sub_group(point, &mut fibers[start..])
            } else {
                // The first lane reached no convergence point, so no other may, and none needs a stack
                // of its own.
                others.for_each(|index| item(index, &WorkItem::new(self, index, None)));
                None
            };
            if point.is_none() && start == 0 {
                self.end(fibers);
            }
            point
        });
        let mut point =
            check_convergence(ExecutionScope::WorkGroup, points.next().flatten(), points);
        while point.is_some() {
            let sub_groups = fibers.chunks_mut(SUB_GROUP_WIDTH);
            let mut points = sub_groups.map(|lanes| run_sub_group(advance(&mut lanes[0]), lanes));
            point = check_convergence(ExecutionScope::WorkGroup, points.next().flatten(), points);
        }
    }

    fn end(&self, fibers: &mut Vec<Fiber>) {
        for mut fiber in fibers.drain(..) {
            fiber.force_unwind();
            self.stacks.borrow_mut().put_back(fiber.into_stack());
        }
    }
}

/// Runs an item to its next convergence point, or to its end.
fn advance(fiber: &mut Fiber) -> Option<ConvergencePoint> {
    match fiber.resume(()) {
        CoroutineResult::Yield(point) => Some(point),
        CoroutineResult::Return(()) => None,
    }
}

/// Runs a sub-group, whose first lane has stopped at `first`, to the work-group's next convergence
/// point or to its end.
fn run_sub_group(
    mut first: Option<ConvergencePoint>,
    lanes: &mut [Fiber],
) -> Option<ConvergencePoint> {
    while check_convergence(ExecutionScope::SubGroup, first, lanes[1..].iter_mut().map(advance))?
        .execution_scope
        == ExecutionScope::SubGroup
    {
        first = advance(&mut lanes[0]);
    }
    first
}

/// Fails the launch unless all `others` stopped at `first`, where the first item of the group or
/// sub-group did.
fn check_convergence(
    execution_scope: ExecutionScope,
    first: Option<ConvergencePoint>,
    others: impl Iterator<Item = Option<ConvergencePoint>>,
) -> Option<ConvergencePoint> {
    for other in others {
        if let Some(point) = first.or(other).filter(|_| other != first) {
            raise_divergence(point, execution_scope, [first, other]);
        }
    }
    first
}

/// `points` are where the first item of the group or sub-group stopped, and where the item that ran
/// last did.
fn raise_divergence(
    point: ConvergencePoint,
    execution_scope: ExecutionScope,
    points: [Option<ConvergencePoint>; 2],
) -> ! {
    let message = point.value_type.map_or(DIVERGENT_BARRIER, |_| DIVERGENT_COLLECTIVE);
    let details = check::describe_divergence(execution_scope, points).unwrap_or_default();
    panics::raise(point.location, &format!("{message}{details}"))
}

/// What a work-item synchronises with the others through.
struct WorkItem<'a> {
    scheduler: &'a Scheduler,
    index: usize,
    is_checked: bool,
    /// `None` if another lane has returned.
    fiber: Option<CurrentFiber<'a>>,
    /// Which of the two scratch areas is next, for the work-group and for the sub-group.
    parities: [Cell<bool>; 2],
}

impl<'a> WorkItem<'a> {
    fn new(scheduler: &'a Scheduler, index: usize, fiber: Option<CurrentFiber<'a>>) -> Self {
        let is_checked = check::is_active();
        if is_checked {
            check::resume_item(index, None);
        }
        Self { scheduler, index, is_checked, fiber, parities: Default::default() }
    }
}

impl GroupSync for WorkItem<'_> {
    fn launch_has_failed(&self) -> bool {
        current_launch::has_failed()
    }

    fn converge(&self, point: ConvergencePoint) {
        let alone = || raise_divergence(point, ExecutionScope::SubGroup, [None, Some(point)]);
        let (yielder, stack) = self.fiber.unwrap_or_else(alone);
        yielder.suspend(point);
        current_launch::switch_to(stack);
        if self.is_checked {
            check::resume_item(self.index, Some(point));
        }
    }

    fn scratch(&self, execution_scope: ExecutionScope, layout: Layout) -> *mut u8 {
        let (index, parity) = match execution_scope {
            ExecutionScope::WorkGroup => (0, &self.parities[0]),
            ExecutionScope::SubGroup => (1 + self.index / SUB_GROUP_WIDTH, &self.parities[1]),
        };
        let scratch = &mut *self.scheduler.scratch.borrow_mut();
        scratch.resize_with(scratch.len().max(index + 1), Scratch::default);
        scratch[index].area(parity.replace(!parity.get()), layout)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::Location;
    use std::rc::Rc;

    use super::*;

    fn barrier(location: &'static Location<'static>) -> ConvergencePoint {
        ConvergencePoint { location, execution_scope: ExecutionScope::WorkGroup, value_type: None }
    }

    #[test]
    fn items_take_turns_between_barriers() {
        let log = RefCell::new(Vec::new());
        Scheduler::new(0).run(3, &|index, sync| {
            for round in 0..2 {
                log.borrow_mut().push(10 * round + index);
                sync.converge(barrier(Location::caller()));
            }
        });
        assert_eq!(log.into_inner(), [0, 1, 2, 10, 11, 12]);
    }

    #[test]
    fn a_missed_barrier_is_named_and_the_waiting_items_are_unwound() {
        let (scheduler, site, held) = (Scheduler::new(0), Location::caller(), Rc::new(()));
        for (absent, earlier_barriers) in [(0, 0), (2, 0), (35, 0), (0, 1), (32, 1), (39, 1)] {
            let item = |index, sync: &dyn GroupSync| {
                let _held = Rc::clone(&held);
                (0..earlier_barriers).for_each(|_| sync.converge(barrier(Location::caller())));
                if index != absent {
                    sync.converge(barrier(site));
                }
            };
            let panic = panics::catch(|| scheduler.run(40, &item)).unwrap_err();
            assert_eq!(panic.message, DIVERGENT_BARRIER);
            assert_eq!(panic.location.unwrap().line, site.line());
            assert_eq!(Rc::strong_count(&held), 1);
        }
    }
}
