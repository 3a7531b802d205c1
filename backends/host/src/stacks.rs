//! A pool of fiber stacks for the whole process, with a limit on how many are in use.

use std::cell::RefCell;
use std::ops::Range;
use std::slice;

use corosensei::stack::{DefaultStack, Stack, StackPointer};
use parking_lot::{Condvar, Mutex};

use crate::device::MAX_GROUP_ITEMS;
use crate::os;

/// Address space; only the pages that an item touches take memory.
const STACK_BYTES: usize = 1 << 20;

/// The most bytes of variables that a work-item may have.
pub(crate) const MAX_PRIVATE_BYTES: usize = 16 << 20;

/// The stack for so many bytes of variables, which a debug build copies as it moves them.
pub(crate) const fn bytes_for(private_bytes: usize) -> usize {
    (4 * private_bytes + STACK_BYTES / 2).next_multiple_of(STACK_BYTES)
}

/// A stack is two mappings, and Linux gives a process 65,530. Beyond this, a group waits for another to
/// end.
const MAX_STACKS: usize = 16 * MAX_GROUP_ITEMS as usize;

struct Pool {
    free: Vec<DefaultStack>,
    reserved: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), reserved: 0 });
static RETURNED: Condvar = Condvar::new();

thread_local! {
    /// The size of this thread's one reservation, and the addresses of its stacks, which fibers may
    /// own.
    static HELD: RefCell<(usize, Vec<Range<usize>>)> = const { RefCell::new((0, Vec::new())) };
}

fn note_held(stacks: &[DefaultStack]) {
    let addresses = stacks.iter().map(|stack| stack.limit().get()..stack.base().get());
    HELD.with_borrow_mut(|(_, held)| held.extend(addresses));
}

/// Ends the reservation of a thread that will never run again, and unmaps its stacks but for the one
/// that it is on.
///
/// # Safety
/// Nothing uses or drops the reservation, its fibers or what lies on their stacks after this.
pub(crate) unsafe fn release_abandoned() {
    let (count, stacks) = HELD.take();
    let here = (&raw const count).addr();
    for stack in stacks.into_iter().filter(|stack| !stack.contains(&here)) {
        // SAFETY: a stack is one mapping with its guard page, and the caller's promise.
        unsafe { os::unmap(stack) };
    }
    POOL.lock().reserved -= count;
    RETURNED.notify_all();
}

/// A stack that starts at one of several offsets in its top page. Otherwise the frames of all the items in a
/// group would compete for the same few sets of the cache.
pub(crate) struct FiberStack {
    mapping: DefaultStack,
    base: StackPointer,
}

impl FiberStack {
    /// The stack of the fiber with this `index` on its thread.
    fn new(mapping: DefaultStack, index: usize) -> Self {
        const CACHE_LINE: usize = 64;
        // A fiber's first frame is written from outside, so on Windows it must lie in the top 4 KiB: the pages
        // below are committed only as the fiber itself touches them.
        const OFFSETS: usize = 60;
        let top = mapping.base();
        let base = StackPointer::new(top.get() - index % OFFSETS * CACHE_LINE);
        Self { mapping, base: base.unwrap_or(top) }
    }

    /// Its start, which is that of the guard page, and its end.
    pub(crate) fn addresses(&self) -> [usize; 2] {
        [self.mapping.limit().get(), self.base.get()]
    }
}

// SAFETY: it is all of a valid stack but for less than a page at the top, and the base is still aligned.
unsafe impl Stack for FiberStack {
    #[inline]
    fn base(&self) -> StackPointer {
        self.base
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        self.mapping.limit()
    }

    os::forward_stack_methods!(mapping);
}

/// A share of [`MAX_STACKS`], and those of its stacks that no fiber is using.
pub(crate) struct StackReservation {
    /// The size of each. The pool keeps only those of the usual size.
    bytes: usize,
    count: usize,
    stacks: Vec<DefaultStack>,
}

impl StackReservation {
    pub(crate) fn new(private_bytes: usize) -> Self {
        Self { bytes: bytes_for(private_bytes), count: 0, stacks: Vec::new() }
    }

    /// Waits until the reservation covers `count` stacks.
    pub(crate) fn reserve(&mut self, count: usize) {
        if count <= self.count {
            return;
        }
        let more = count - self.count;
        let mut pool = POOL.lock();
        // Every thread may hold one stack as it asks for a group's worth, so the first is never refused.
        while count > 1 && pool.reserved + more > MAX_STACKS {
            RETURNED.wait(&mut pool);
        }
        pool.reserved += more;
        HELD.with_borrow_mut(|(held, _)| *held = count);
        if self.bytes == STACK_BYTES {
            let kept = pool.free.len().saturating_sub(more);
            note_held(&pool.free[kept..]);
            self.stacks.extend(pool.free.drain(kept..));
        }
        self.count = count;
    }

    /// A stack for the fiber with this `index`.
    ///
    /// # Panics
    /// If the system has no room, which fails the launch.
    pub(crate) fn take(&mut self, index: usize) -> FiberStack {
        let new = || DefaultStack::new(self.bytes).inspect(|it| note_held(slice::from_ref(it)));
        let stack = self.stacks.pop().map_or_else(new, Ok);
        FiberStack::new(
            stack.unwrap_or_else(|error| panic!("no memory for a work-item's stack: {error}")),
            index,
        )
    }

    pub(crate) fn put_back(&mut self, stack: FiberStack) {
        self.stacks.push(stack.mapping);
    }
}

impl Drop for StackReservation {
    fn drop(&mut self) {
        if self.count > 0 {
            let mut pool = POOL.lock();
            pool.reserved -= self.count;
            HELD.take();
            if self.bytes == STACK_BYTES {
                pool.free.append(&mut self.stacks);
            }
            RETURNED.notify_all();
        }
    }
}
