//! Runs the items of a work-group as fibers on one thread. A fiber yields at each convergence point,
//! which is a barrier or a collective, and the launch fails if the items do not all reach the same one.
//!
//! A fiber whose item has returned is idle, and is used again for the next sub-group or work-group.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;

use corosensei::{Coroutine, CoroutineResult};
use sycl_device_lib::host::{
    ConvergencePoint, ExecutionScope, Fiber, GroupState, Runner, SUB_GROUP_WIDTH, Yielder,
};
use sycl_hal::abi::failure::{DIVERGENT_BARRIER, DIVERGENT_COLLECTIVE};

use crate::stacks::{FiberStack, StackReservation};
use crate::{check, current_launch, panics, stack_overflow};

type Body<'a> = &'a dyn Fn(&Fiber<'_>);

/// Runs the groups of a kernel whose items have so many bytes of variables.
pub(crate) struct Scheduler {
    pub(crate) private_bytes: usize,
}

impl Runner for Scheduler {
    fn run_fibers(&self, items: usize, next_group: &mut dyn FnMut() -> bool, body: Body<'_>) {
        stack_overflow::watch_thread();
        let mut group = Group {
            scheduler: self,
            body,
            items,
            state: &GroupState::new(items),
            is_checked: check::is_active(),
            fibers: Vec::new(),
            stacks: StackReservation::new(self.private_bytes),
        };
        // After a failure the other items are unwound, which must not happen during an unwind.
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            while next_group() {
                group.run();
            }
        }));
        group.end(result.is_ok());
        result.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }

    fn launch_has_failed(&self) -> bool {
        current_launch::has_failed()
    }
}

/// The fibers that run one work-group after another.
struct Group<'a> {
    scheduler: &'a Scheduler,
    body: Body<'a>,
    items: usize,
    state: &'a GroupState,
    is_checked: bool,
    /// Once the whole work-group waits, the fiber at each position has the item at that position.
    fibers: Vec<Slot>,
    stacks: StackReservation,
}

struct Slot {
    coroutine: Coroutine<(), Option<NonNull<ConvergencePoint>>, (), FiberStack>,
    stack: [usize; 2],
}

impl Slot {
    /// Runs the fiber to its next convergence point, or until it is idle.
    #[inline(always)]
    fn advance(&mut self) -> Option<&ConvergencePoint> {
        stack_overflow::enter_stack(self.stack);
        match self.coroutine.resume(()) {
            // SAFETY: the point is valid until the fiber is resumed.
            CoroutineResult::Yield(Some(point)) => Some(unsafe { point.as_ref() }),
            _ => None,
        }
    }
}

impl Group<'_> {
    /// Runs one work-group. All fibers are idle before and after.
    fn run(&mut self) {
        let mut passed = None;
        loop {
            let point = self.run_sub_group(0, 0, passed);
            for first in (SUB_GROUP_WIDTH..self.items).step_by(SUB_GROUP_WIDTH) {
                let fiber = if point.is_some() || passed.is_some() { first } else { 0 };
                let other = self.run_sub_group(first, fiber, passed);
                check_convergence(ExecutionScope::WorkGroup, point.as_ref(), other.as_ref());
            }
            if point.is_none() {
                return;
            }
            self.state.complete(ExecutionScope::WorkGroup, 0);
            passed = point;
        }
    }

    /// Runs the sub-group whose lanes start at `first`, and whose fibers at `fiber`, to the work-group's next
    /// convergence point or to its end. It resumes from the point that it has `passed`, or else starts.
    fn run_sub_group(
        &mut self,
        first: usize,
        fiber: usize,
        mut passed: Option<ConvergencePoint>,
    ) -> Option<ConvergencePoint> {
        let lanes = first..self.items.min(first + SUB_GROUP_WIDTH);
        loop {
            let point = match passed {
                Some(passed) => self.resume_lanes(lanes.clone(), fiber, passed),
                None => self.start_lanes(lanes.clone(), fiber),
            }?;
            if point.execution_scope == ExecutionScope::WorkGroup {
                return Some(point);
            }
            self.state.complete(ExecutionScope::SubGroup, first);
            passed = Some(point);
        }
    }

    fn start_lanes(&mut self, lanes: Range<usize>, fiber: usize) -> Option<ConvergencePoint> {
        let (state, second) = (self.state, lanes.start + 1);
        self.spawn_up_to(fiber + 1);
        state.assign(lanes.start..second);
        let point = self.fibers[fiber].advance().copied();
        if point.is_some() {
            self.spawn_up_to(fiber + lanes.len());
            let others = &mut self.fibers[fiber + 1..fiber + lanes.len()];
            follow(point, others, second, |position| state.assign(position..position + 1));
        } else if second < lanes.end {
            // The first lane reached no convergence point, so no other may, and one fiber runs them all.
            state.assign(second..lanes.end);
            check_convergence(ExecutionScope::SubGroup, None, self.fibers[fiber].advance());
        }
        point
    }

    fn resume_lanes(
        &mut self,
        lanes: Range<usize>,
        fiber: usize,
        passed: ConvergencePoint,
    ) -> Option<ConvergencePoint> {
        if self.is_checked {
            check::resume_item(lanes.start, passed);
        }
        let point = self.fibers[fiber].advance().copied();
        let (others, second) = (&mut self.fibers[fiber + 1..fiber + lanes.len()], lanes.start + 1);
        if self.is_checked {
            follow(point, others, second, |position| check::resume_item(position, passed));
        } else {
            follow(point, others, second, |_| {});
        }
        point
    }

    fn spawn_up_to(&mut self, count: usize) {
        while self.fibers.len() < count {
            self.stacks.reserve(if count == 1 { 1 } else { self.items });
            let Self { scheduler, body, state, .. } = *self;
            let stack = self.stacks.take(self.fibers.len());
            let run = move |yielder: &Yielder, ()| {
                // SAFETY: `Group::run` resumes fibers as `Fiber` asks.
                body(&unsafe { Fiber::new(yielder, state, scheduler) })
            };
            let addresses = stack.addresses();
            // SAFETY: the fiber belongs to `self`, which outlives nothing that it borrows.
            let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, run) };
            self.fibers.push(Slot { coroutine, stack: addresses });
        }
    }

    /// Has the fibers return if they `are_idle`, and otherwise unwinds them.
    fn end(mut self, are_idle: bool) {
        self.state.assign(0..0);
        for mut slot in self.fibers.drain(..) {
            if are_idle {
                slot.advance();
            }
            stack_overflow::enter_stack(slot.stack);
            slot.coroutine.force_unwind();
            self.stacks.put_back(slot.coroutine.into_stack());
        }
        stack_overflow::enter_stack([0, 0]);
    }
}

/// Runs the `others` of a sub-group, from the one at `position`, to the `point` where its first lane stopped.
/// A switch saves no registers, so this loop has a frame of its own, with few variables to reload.
#[inline(never)]
fn follow(
    point: Option<ConvergencePoint>,
    others: &mut [Slot],
    mut position: usize,
    prepare: impl Fn(usize),
) {
    let point = point.as_ref();
    for slot in others {
        prepare(position);
        check_convergence(ExecutionScope::SubGroup, point, slot.advance());
        position += 1;
    }
}

/// Fails the launch unless the item that ran last stopped at `first`, where the first item of the group or
/// sub-group did.
#[inline(always)]
fn check_convergence(
    execution_scope: ExecutionScope,
    first: Option<&ConvergencePoint>,
    other: Option<&ConvergencePoint>,
) {
    match (first, other) {
        (None, None) => {}
        (Some(first), Some(other)) if *first == *other => {}
        (Some(&point), _) | (_, Some(&point)) => {
            raise_divergence(point, execution_scope, [first.copied(), other.copied()])
        }
    }
}

/// `points` are where the first item of the group or sub-group stopped, and where the item that ran
/// last did.
#[cold]
fn raise_divergence(
    point: ConvergencePoint,
    execution_scope: ExecutionScope,
    points: [Option<ConvergencePoint>; 2],
) -> ! {
    let message = point.value_type.map_or(DIVERGENT_BARRIER, |_| DIVERGENT_COLLECTIVE);
    let details = check::describe_divergence(execution_scope, points).unwrap_or_default();
    panics::raise(point.location, &format!("{message}{details}"))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::panic::Location;
    use std::rc::Rc;

    use super::*;

    fn barrier(location: &'static Location<'static>) -> ConvergencePoint {
        ConvergencePoint { location, execution_scope: ExecutionScope::WorkGroup, value_type: None }
    }

    fn run(groups: usize, items: usize, item: impl Fn(usize, &Fiber<'_>)) {
        let mut groups = 0..groups;
        let body = |fiber: &Fiber<'_>| fiber.run(|index| item(index, fiber));
        Scheduler { private_bytes: 0 }.run_fibers(items, &mut || groups.next().is_some(), &body);
    }

    #[test]
    fn items_take_turns_between_barriers() {
        let log = RefCell::new(Vec::new());
        run(2, 3, |index, sync| {
            for round in 0..2 {
                log.borrow_mut().push(10 * round + index);
                sync.converge(barrier(Location::caller()));
            }
        });
        assert_eq!(log.into_inner(), [0, 1, 2, 10, 11, 12].repeat(2));
    }

    #[test]
    fn a_missed_barrier_is_named_and_the_waiting_items_are_unwound() {
        let (site, held) = (Location::caller(), Rc::new(()));
        for (absent, earlier_barriers) in [(0, 0), (2, 0), (35, 0), (0, 1), (32, 1), (39, 1)] {
            let item = |index, sync: &Fiber<'_>| {
                let _held = Rc::clone(&held);
                (0..earlier_barriers).for_each(|_| sync.converge(barrier(Location::caller())));
                if index != absent {
                    sync.converge(barrier(site));
                }
            };
            let panic = panics::catch(|| run(1, 40, item)).unwrap_err();
            assert_eq!(panic.message, DIVERGENT_BARRIER);
            assert_eq!(panic.location.unwrap().line, site.line());
            assert_eq!(Rc::strong_count(&held), 1);
        }
    }
}
