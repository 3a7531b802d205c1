//! The items of one work-group, taking turns on one thread from barrier to barrier.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe, Location};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use sycl_device_lib::host::{Barrier, Fibers};
use sycl_hal::abi::failure::DIVERGENT_BARRIER;

use crate::panics;
use crate::stacks::Lease;

type Site = &'static Location<'static>;
type Fiber = Coroutine<(), Site, (), DefaultStack>;
type Item<'a> = &'a dyn Fn(usize, &dyn Barrier);

/// Runs one group after another, on the same stacks.
#[derive(Default)]
pub(crate) struct Scheduler(RefCell<Lease>);

impl Fibers for Scheduler {
    fn run(&self, count: usize, item: Item<'_>) {
        let lease = &mut *self.0.borrow_mut();
        let mut fibers = Vec::new();
        // After a failure the other items are unwound, which must not happen during an unwind.
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: every fiber is ended below, while `item` is still borrowed.
            unsafe { interleave(count, item, lease, &mut fibers) }
        }));
        for mut fiber in fibers {
            fiber.force_unwind();
            lease.put_back(fiber.into_stack());
        }
        result.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }
}

/// # Safety
/// The caller ends all `fibers` before the borrow of `item` does.
unsafe fn interleave(count: usize, item: Item<'_>, lease: &mut Lease, fibers: &mut Vec<Fiber>) {
    let spawn = |index, lease: &mut Lease| {
        let body = move |yielder: &Yielder<(), Site>, ()| item(index, &Suspend(yielder));
        // SAFETY: the caller's promise.
        unsafe { Fiber::with_stack_unchecked(lease.take(), body) }
    };
    lease.reserve(1);
    fibers.push(spawn(0, lease));
    let mut site = advance(&mut fibers[0]);
    if site.is_none() {
        // The first item met no barrier, so no other may, and none needs a stack of its own.
        return (1..count).for_each(|index| item(index, &Missed));
    }
    lease.reserve(count);
    fibers.extend((1..count).map(|index| spawn(index, lease)));
    loop {
        for fiber in &mut fibers[1..] {
            let other = advance(fiber);
            if let Some(missed) = site.or(other).filter(|_| other != site) {
                panics::raise(missed, DIVERGENT_BARRIER);
            }
        }
        if site.is_none() {
            return;
        }
        site = advance(&mut fibers[0]);
    }
}

/// Runs an item to its next barrier, or to its end.
fn advance(fiber: &mut Fiber) -> Option<Site> {
    match fiber.resume(()) {
        CoroutineResult::Yield(site) => Some(site),
        CoroutineResult::Return(()) => None,
    }
}

/// The barrier of an item that runs as a fiber.
struct Suspend<'a>(&'a Yielder<(), Site>);

impl Barrier for Suspend<'_> {
    fn wait(&self, location: Site) {
        self.0.suspend(location);
    }
}

/// The barrier of a group in which an item has returned.
struct Missed;

impl Barrier for Missed {
    fn wait(&self, location: Site) {
        panics::raise(location, DIVERGENT_BARRIER);
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn items_take_turns_between_barriers() {
        let log = RefCell::new(Vec::new());
        Scheduler::default().run(3, &|index, barrier| {
            for round in 0..2 {
                log.borrow_mut().push(10 * round + index);
                barrier.wait(Location::caller());
            }
        });
        assert_eq!(log.into_inner(), [0, 1, 2, 10, 11, 12]);
    }

    #[test]
    fn a_missed_barrier_is_named_and_the_waiting_items_are_unwound() {
        let (scheduler, site, held) = (Scheduler::default(), Location::caller(), Rc::new(()));
        for (absent, earlier_barriers) in [(0, 0), (2, 0), (0, 1), (3, 1)] {
            let item = |index, barrier: &dyn Barrier| {
                let _held = Rc::clone(&held);
                (0..earlier_barriers).for_each(|_| barrier.wait(Location::caller()));
                if index != absent {
                    barrier.wait(site);
                }
            };
            let panic = panics::catch(|| scheduler.run(4, &item)).unwrap_err();
            assert_eq!(panic.message, DIVERGENT_BARRIER);
            assert_eq!(panic.location.unwrap().line, site.line());
            assert_eq!(Rc::strong_count(&held), 1);
        }
    }
}
