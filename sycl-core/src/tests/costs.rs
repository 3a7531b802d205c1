//! Heap allocations by `submit`, and the growth of memory over many commands.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ops::Range;

use super::mock::Setup;
use super::{arguments, launch, specialisation};
use crate::{Buffer, Result};

struct CountingAllocator;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn back_to_back_launches_allocate_only_for_a_rare_marker() -> Result<()> {
    let (queue, log) = Setup::new(arguments(2)).open();
    log.lock().launches.reserve(3000);
    let [a, b, c] = [(); 3].map(|()| Buffer::zeroed(4));
    let run = |count| (0..count).try_for_each(|_| launch(&queue, 4, [&a, &b], &c).map(drop));
    run(2000)?;
    let (allocations, marks) = (ALLOCATIONS.get(), log.lock().marks);
    run(640)?;
    assert_eq!((ALLOCATIONS.get() - allocations, log.lock().marks - marks), (10, 10));
    Ok(())
}

#[test]
fn looking_for_steady_arguments_allocates_nothing() -> Result<()> {
    let (queue, log) = specialisation::setup().on_one_stream().open();
    log.lock().launches.reserve(7000);
    let run =
        |mut steps: Range<u32>| steps.try_for_each(|it| specialisation::launch(&queue, [7, it]));
    run(0..2000)?;
    specialisation::finish_compilations();
    let (allocations, marks) = (ALLOCATIONS.get(), log.lock().marks);
    run(2000..7000)?;
    assert_eq!(ALLOCATIONS.get() - allocations, log.lock().marks - marks);
    assert_eq!(log.lock().launches.last().unwrap().known, 1);
    Ok(())
}

/// Nothing here waits, so nothing but the runtime's own limits retires work.
#[test]
fn a_million_submits_leave_memory_flat() -> Result<()> {
    const ROUND: usize = 10_000;
    let rounds = 100;
    let (queue, log) = Setup::new(arguments(1)).open();
    let (input, output) = (Buffer::zeroed(64), Buffer::zeroed(4096));
    let mut live = Vec::with_capacity(rounds);
    for _ in 0..rounds {
        for step in 0..ROUND {
            let start = step * 37 % 4000;
            match step % 3 {
                0 => launch(&queue, 4, [&input], &output.slice(start..start + 50))?,
                1 => launch(&queue, 4, [&input], &Buffer::zeroed(8))?,
                _ => queue.submit(|h| h.fill(&output.slice(start..start + 9), 0))?,
            };
        }
        log.lock().launches.clear();
        live.push(LIVE_BYTES.get());
    }
    let growth = live[rounds - 1] - live[1];
    assert!(growth < 200 << 10, "{growth} bytes more: {live:?}");
    Ok(())
}

#[test]
fn dropped_vectors_that_were_used_in_place_do_not_pile_up() -> Result<()> {
    const BYTES: usize = 1 << 20;
    let mut setup = Setup { shares_host_memory: true, ..Setup::new(arguments(0)) };
    // The pool keeps an eighth, which is two vectors.
    setup.info.global_memory = 16 * BYTES as u64;
    let ((queue, log), start) = (setup.open(), LIVE_BYTES.get());
    for _ in 0..20 {
        let buffer = Buffer::from_vec(vec![0; BYTES / 4]);
        launch(&queue, 4, [], &buffer)?;
        let waits = log.lock().waits;
        drop(buffer);
        assert_eq!(log.lock().waits, waits, "dropping a buffer does not wait");
        let vectors = (LIVE_BYTES.get() - start) / BYTES as isize;
        assert!(vectors <= 3, "{vectors} are alive");
    }
    Ok(())
}
