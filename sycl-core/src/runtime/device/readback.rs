//! Small downloads that are enqueued behind the submission that writes their source.
//!
//! The host then waits for the device once, and not first for the write and then for the copy. A few
//! words are read by [`Stream::peek`](sycl_hal::Stream::peek) where the back end has it. That retires
//! nothing, so it also reads the status words of the launches that may have spoiled the source.

use std::ops::Range;

use parking_lot::Mutex;
use smallvec::SmallVec;
use sycl_hal::{Allocation, MAX_PEEKED_WORDS, Peek};

use super::memory::DeviceMemory;
use super::outcome::Outcomes;
use super::submission::Submission;
use super::sync_point::SyncPoint;
use crate::error::Result;
use crate::runtime::driver::Activity;

const WORD: usize = size_of::<u32>();

/// A device's pinned blocks of [`Readback::MAX_BYTES`] that are not in use.
#[derive(Default)]
pub(super) struct ReadbackBlocks(Mutex<Vec<Box<dyn Allocation>>>);

/// A download that is on its stream.
pub(crate) struct Readback {
    pub(crate) sync_point: SyncPoint,
    bytes: usize,
    /// The writes that may have spoiled the source.
    outcomes: Outcomes,
    route: Route,
}

enum Route {
    /// The first words are these `statuses`, and the source starts `skipped` bytes after them.
    Peek {
        peek: Box<dyn Peek>,
        statuses: usize,
        skipped: usize,
    },
    Pinned(Box<dyn Allocation>),
}

impl Readback {
    pub(crate) const MAX_BYTES: usize = 64 << 10;

    /// Enqueues a download of `range`, whose last write is `written`. `None` if waiting for that and
    /// then copying is as quick, or if one of the `outcomes` has failed.
    ///
    /// # Safety
    /// The range is within `memory`, and not empty or larger than [`MAX_BYTES`](Self::MAX_BYTES).
    /// `written` follows the pending `outcomes` on its device. The caller records this use of the memory
    /// and calls [`finish`](Self::finish).
    pub(crate) unsafe fn start(
        memory: &DeviceMemory,
        range: &Range<usize>,
        written: SyncPoint,
        mut outcomes: Outcomes,
    ) -> Result<Option<Self>> {
        let Some(mut submission) = Submission::begin_behind(written)? else { return Ok(None) };
        if outcomes.prune() {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        let route = unsafe {
            let peeked = peek(&mut submission, memory, range, &outcomes).transpose();
            peeked.unwrap_or_else(|| copy(&mut submission, memory, range))
        };
        let route = route.map_err(memory.context.driver().lost_during("a download"))?;
        Ok(Some(Self { sync_point: submission.sync_point, bytes: range.len(), outcomes, route }))
    }

    /// Waits for the download. Returns false, and leaves `to` unchanged, if the source is spoiled.
    ///
    /// # Safety
    /// `to` is writable for the range's bytes.
    pub(crate) unsafe fn finish(self, to: *mut u8) -> Result<bool> {
        let Self { sync_point: SyncPoint { context, index }, bytes, outcomes, route } = self;
        let deliver = |from: *const u8| {
            // This also covers a failure that was retired, and its status word cleared, before a peek.
            let is_good = outcomes.error().is_none();
            if is_good {
                // SAFETY: the caller's promise, and each route has the range's bytes at `from`.
                unsafe { to.copy_from_nonoverlapping(from, bytes) };
            }
            is_good
        };
        match route {
            Route::Peek { peek, statuses, skipped } => {
                let driver = context.driver();
                let words = driver
                    .query_marker(|| peek.wait())
                    .map_err(driver.lost_during("a download"))?;
                let mut streams = context.lock_streams();
                let peeked = &mut streams.stream(index.stream).peeked;
                *peeked = index.number.max(*peeked);
                let (statuses, source) = words.split_at(statuses);
                Ok(statuses.iter().all(|&status| status == 0)
                    && deliver(source.as_ptr().cast::<u8>().wrapping_add(skipped)))
            }
            Route::Pinned(block) => {
                let start = block.host_pointer().expect("the memory is mapped").as_ptr();
                let is_good = context.wait(index).map(|()| deliver(start));
                context.readback_blocks.0.lock().push(block);
                is_good
            }
        }
    }
}

/// # Safety
/// As for [`Readback::start`], and `outcomes` are pending.
unsafe fn peek(
    submission: &mut Submission,
    memory: &DeviceMemory,
    range: &Range<usize>,
    outcomes: &Outcomes,
) -> sycl_hal::Result<Option<Route>> {
    let (stream, slots, printer) = submission.launch_state();
    let start = memory.address + range.start as u64;
    let (skipped, statuses) = (start as usize % WORD, outcomes.0.len());
    // Text is printed, and an outcome without a slot decided, only by retirement. A profile needs markers.
    if statuses + (skipped + range.len()).div_ceil(WORD) > MAX_PEEKED_WORDS
        || outcomes.0.iter().any(|outcome| outcome.slot == 0)
        || !printer.is_idle()
        || stream.track.is_profiled()
    {
        return Ok(None);
    }
    let status_words = outcomes.0.iter().map(|it| slots.status + WORD as u64 * u64::from(it.slot));
    let source = (start - skipped as u64..start + range.len() as u64).step_by(WORD);
    let addresses: SmallVec<[u64; MAX_PEEKED_WORDS]> = status_words.chain(source).collect();
    // SAFETY: the caller's promise, and a block starts and ends on whole words.
    let peek = unsafe { stream.raw.peek(&addresses) }?;
    let Some(peek) = peek else { return Ok(None) };
    // Otherwise a wait for the writer would also wait for whatever is submitted after the read.
    stream.add_checkpoint(peek.marker());
    Ok(Some(Route::Peek { peek, statuses, skipped }))
}

/// # Safety
/// As for [`Readback::start`].
unsafe fn copy(
    submission: &mut Submission,
    memory: &DeviceMemory,
    range: &Range<usize>,
) -> sycl_hal::Result<Route> {
    let (context, bytes) = (memory.context, range.len() as u64);
    let spare = context.readback_blocks.0.lock().pop();
    let new = || context.driver().allocate_mapped(Readback::MAX_BYTES as u64);
    let block = spare.map_or_else(new, Ok)?;
    // SAFETY: the caller's promise. The block is large enough, and is kept until the copy is done.
    submission.stream().measure(Activity::Download(bytes), |stream| unsafe {
        stream.copy(memory.at(range.start), (&*block, 0), bytes)
    })?;
    Ok(Route::Pinned(block))
}
