//! The items of one work-group, taking turns on one thread from meeting to meeting.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use sycl_device_lib::host::{Fibers, Meeting, Party, Peers, SUB_GROUP_WIDTH};
use sycl_hal::abi::failure::{DIVERGENT_BARRIER, DIVERGENT_COLLECTIVE};

use crate::scratch::Scratch;
use crate::stacks::Lease;
use crate::{check, panics, scope};

type Fiber = Coroutine<(), Meeting, (), DefaultStack>;
/// A fiber from within: the way out of it, and the addresses of its stack.
type OwnFiber<'a> = (&'a Yielder<(), Meeting>, &'a Range<usize>);
type Item<'a> = &'a dyn Fn(usize, &dyn Peers);

/// Runs one group after another, on the same stacks.
pub(crate) struct Scheduler {
    lease: RefCell<Lease>,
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
        scope::has_failed()
    }
}

impl Scheduler {
    /// For items with so many bytes of variables.
    pub(crate) fn new(private_bytes: usize) -> Self {
        Self { lease: Lease::new(private_bytes).into(), scratch: RefCell::default() }
    }

    /// # Safety
    /// The caller ends all `fibers` before the borrow of `item` does.
    unsafe fn interleave(&self, count: usize, item: Item<'_>, fibers: &mut Vec<Fiber>) {
        let spawn = |index| {
            let stack = self.lease.borrow_mut().take();
            let addresses = stack.limit().get()..stack.base().get();
            let body = move |yielder: &Yielder<(), Meeting>, ()| {
                scope::switch_to(&addresses);
                item(index, &Member::new(self, index, Some((yielder, &addresses))));
            };
            // SAFETY: the caller's promise.
            unsafe { Fiber::with_stack_unchecked(stack, body) }
        };
        self.lease.borrow_mut().reserve(1);
        let mut stops = (0..count).step_by(SUB_GROUP_WIDTH).map(|first| {
            let (start, others) = (fibers.len(), first + 1..count.min(first + SUB_GROUP_WIDTH));
            fibers.push(spawn(first));
            let stop = advance(&mut fibers[start]);
            let stop = if stop.is_some() {
                self.lease.borrow_mut().reserve(count);
                fibers.extend(others.map(spawn));
                follow(stop, &mut fibers[start..])
            } else {
                // The first lane met nobody, so no other may, and none needs a stack of its own.
                others.for_each(|index| item(index, &Member::new(self, index, None)));
                None
            };
            if stop.is_none() && start == 0 {
                self.end(fibers);
            }
            stop
        });
        let mut stop = agree(Party::WorkGroup, stops.next().flatten(), stops);
        while stop.is_some() {
            let sub_groups = fibers.chunks_mut(SUB_GROUP_WIDTH);
            let mut stops = sub_groups.map(|lanes| follow(advance(&mut lanes[0]), lanes));
            stop = agree(Party::WorkGroup, stops.next().flatten(), stops);
        }
    }

    fn end(&self, fibers: &mut Vec<Fiber>) {
        for mut fiber in fibers.drain(..) {
            fiber.force_unwind();
            self.lease.borrow_mut().put_back(fiber.into_stack());
        }
    }
}

/// Runs an item to its next meeting, or to its end.
fn advance(fiber: &mut Fiber) -> Option<Meeting> {
    match fiber.resume(()) {
        CoroutineResult::Yield(meeting) => Some(meeting),
        CoroutineResult::Return(()) => None,
    }
}

/// Runs a sub-group, whose first lane is at `stop`, to the work-group's next meeting or to its end.
fn follow(mut stop: Option<Meeting>, lanes: &mut [Fiber]) -> Option<Meeting> {
    while agree(Party::SubGroup, stop, lanes[1..].iter_mut().map(advance))?.party == Party::SubGroup
    {
        stop = advance(&mut lanes[0]);
    }
    stop
}

/// Fails the launch at the first of `others` that is not `stop`, where the first item of `party` is.
fn agree(
    party: Party,
    stop: Option<Meeting>,
    others: impl Iterator<Item = Option<Meeting>>,
) -> Option<Meeting> {
    for other in others {
        if let Some(meeting) = stop.or(other).filter(|_| other != stop) {
            missed(meeting, party, [stop, other]);
        }
    }
    stop
}

/// `stops` are those of the first item of `party`, and of the item that ran last.
fn missed(meeting: Meeting, party: Party, stops: [Option<Meeting>; 2]) -> ! {
    let message = meeting.exchanges.map_or(DIVERGENT_BARRIER, |_| DIVERGENT_COLLECTIVE);
    let details = check::describe_divergence(party, stops).unwrap_or_default();
    panics::raise(meeting.location, &format!("{message}{details}"))
}

/// One item's way to the others.
struct Member<'a> {
    scheduler: &'a Scheduler,
    index: usize,
    is_checked: bool,
    /// `None` if another lane has returned.
    fiber: Option<OwnFiber<'a>>,
    /// Which area is next, of the work-group's scratch and of the sub-group's.
    turns: [Cell<bool>; 2],
}

impl<'a> Member<'a> {
    fn new(scheduler: &'a Scheduler, index: usize, fiber: Option<OwnFiber<'a>>) -> Self {
        let is_checked = check::is_watching();
        if is_checked {
            check::take_turn(index, None);
        }
        Self { scheduler, index, is_checked, fiber, turns: Default::default() }
    }
}

impl Peers for Member<'_> {
    fn launch_has_failed(&self) -> bool {
        scope::has_failed()
    }

    fn meet(&self, meeting: Meeting) {
        let alone = || missed(meeting, Party::SubGroup, [None, Some(meeting)]);
        let (yielder, stack) = self.fiber.unwrap_or_else(alone);
        yielder.suspend(meeting);
        scope::switch_to(stack);
        if self.is_checked {
            check::take_turn(self.index, Some(meeting));
        }
    }

    fn scratch(&self, party: Party, layout: Layout) -> *mut u8 {
        let (index, turn) = match party {
            Party::WorkGroup => (0, &self.turns[0]),
            Party::SubGroup => (1 + self.index / SUB_GROUP_WIDTH, &self.turns[1]),
        };
        let scratch = &mut *self.scheduler.scratch.borrow_mut();
        scratch.resize_with(scratch.len().max(index + 1), Scratch::default);
        scratch[index].area(turn.replace(!turn.get()), layout)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::Location;
    use std::rc::Rc;

    use super::*;

    fn barrier(location: &'static Location<'static>) -> Meeting {
        Meeting { location, party: Party::WorkGroup, exchanges: None }
    }

    #[test]
    fn items_take_turns_between_barriers() {
        let log = RefCell::new(Vec::new());
        Scheduler::new(0).run(3, &|index, peers| {
            for round in 0..2 {
                log.borrow_mut().push(10 * round + index);
                peers.meet(barrier(Location::caller()));
            }
        });
        assert_eq!(log.into_inner(), [0, 1, 2, 10, 11, 12]);
    }

    #[test]
    fn a_missed_barrier_is_named_and_the_waiting_items_are_unwound() {
        let (scheduler, site, held) = (Scheduler::new(0), Location::caller(), Rc::new(()));
        for (absent, earlier_barriers) in [(0, 0), (2, 0), (35, 0), (0, 1), (32, 1), (39, 1)] {
            let item = |index, peers: &dyn Peers| {
                let _held = Rc::clone(&held);
                (0..earlier_barriers).for_each(|_| peers.meet(barrier(Location::caller())));
                if index != absent {
                    peers.meet(barrier(site));
                }
            };
            let panic = panics::catch(|| scheduler.run(40, &item)).unwrap_err();
            assert_eq!(panic.message, DIVERGENT_BARRIER);
            assert_eq!(panic.location.unwrap().line, site.line());
            assert_eq!(Rc::strong_count(&held), 1);
        }
    }
}
