//! Runs the work-groups of a launch on the thread pool.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use sycl_device_lib::Axes;
use sycl_device_lib::host::Grid;
use sycl_hal::host_memory::{HeapBlock, at};
use sycl_hal::{ClosureLaunch, Panic};

use crate::check::{self, CheckLevel};
use crate::fibers::Scheduler;
use crate::pool::Pool;
use crate::{current_launch, panics};

/// Enough chunks for each thread that groups of uneven cost still balance.
const CHUNKS_PER_THREAD: usize = 16;

/// Runs `launch` unless one that it depends on has failed, and sets its status word if either has.
///
/// # Safety
/// The launch's regions and status words are valid, and nothing else uses them meanwhile.
pub(crate) unsafe fn run(launch: &ClosureLaunch, pool: &Pool) {
    let word = |slot: u16| at::<u32>(launch.status).wrapping_add(slot.into());
    // SAFETY: the caller's promise.
    let dependency_failed = launch.watched.iter().any(|&slot| unsafe { word(slot).read() } != 0);
    if !dependency_failed {
        // SAFETY: the caller's promise.
        unsafe {
            match CheckLevel::requested() {
                Ok(Some(level)) => pool.run(1, &|| run_checked(launch, level)),
                _ => run_groups(launch, pool),
            }
        }
    }
    if dependency_failed || launch.panic.get().is_some() {
        // SAFETY: the caller's promise.
        unsafe { word(launch.slot).write(1) };
    }
}

/// # Safety
/// As for [`run`].
unsafe fn run_groups(launch: &ClosureLaunch, pool: &Pool) {
    let groups = launch.groups.id_count();
    let chunk = groups.div_ceil(pool.size() * CHUNKS_PER_THREAD).max(1);
    let next = AtomicUsize::new(0);
    pool.run(groups.div_ceil(chunk).min(pool.size()), &|| {
        while let first = next.fetch_add(chunk, Ordering::Relaxed)
            && first < groups
        {
            let positions = first..groups.min(first + chunk);
            // SAFETY: the chunks do not overlap, and only this one has the block.
            with_local_memory(launch, |local| unsafe { run_chunk(launch, positions, local) });
        }
    });
}

/// Calls `work` with the address of a block of work-group memory, and keeps its panic if that is the
/// launch's first.
fn with_local_memory(launch: &ClosureLaunch, work: impl FnOnce(u64) -> Result<(), Panic>) {
    let reused = launch.spare.lock().pop();
    let new = || HeapBlock::zeroed(launch.local_bytes as u64).map(|block| Box::new(block) as _);
    let result = match reused.map_or_else(new, Ok) {
        Ok(local) => {
            let result = work(local.address());
            launch.spare.lock().push(local);
            result
        }
        Err(error) => Err(Panic { location: None, message: error.to_string() }),
    };
    if let Err(panic) = result {
        launch.panic.get_or_init(|| panic);
    }
}

/// Runs the groups in order on this thread, so that the checker finds the same each time.
///
/// # Safety
/// As for [`run`].
unsafe fn run_checked(launch: &ClosureLaunch, level: CheckLevel) {
    let groups = 0..launch.groups.id_count();
    // SAFETY: the caller's promise, and the block is this launch's work-group memory alone.
    with_local_memory(launch, |local| unsafe {
        check::run_with_checker(launch, level, at(local), || run_chunk(launch, groups, local))
    });
}

/// # Safety
/// As for [`run`]; no other call has any of these groups, or `local` meanwhile.
unsafe fn run_chunk(launch: &ClosureLaunch, groups: Range<usize>, local: u64) -> Result<(), Panic> {
    let scheduler = Scheduler { private_bytes: launch.private_bytes };
    let grid = Grid { groups: launch.groups, group_size: launch.group_size };
    // SAFETY: the caller's promise, and a thread of the pool runs one chunk at a time.
    unsafe {
        current_launch::enter(launch, local, || {
            panics::catch(|| launch.kernel.run_groups(groups, &grid, &scheduler))
        })
    }
}
