//! Keeps a buffer's copies on the host and on devices coherent, by moving stale ranges on demand.
//!
//! These functions run with the buffer locked, so they return [`Stall::WouldBlock`] rather than
//! wait for a device's work. What they have moved by then stays valid when they are retried.
//!
//! [`Stall::WouldBlock`]: crate::runtime::device::Stall::WouldBlock

use std::ops::Range;

use super::access::{Access, AccessMode};
use super::borrowed::BorrowedSlice;
use super::segment::{HostState, Segment};
use super::storage::LockedStorage;
use crate::error::{Result, error};
use crate::runtime::base::{Bytes, VectorClock, repeat};
use crate::runtime::device::{
    DeviceMemory, Outcomes, StallResult, StreamHint, Submission, SyncPoint,
};
use crate::runtime::driver::Activity;

/// The largest upload that is enqueued on a stream. A larger one would hold the device lock too
/// long, so it goes through a staging stream.
const MAX_QUEUED_UPLOAD: usize = 512 << 10;

/// Where a segment's current contents are.
#[derive(Clone, Copy)]
enum Source<'a> {
    Pattern,
    /// The start of the host's copy, or of the borrowed slice.
    Host(*const u8),
    Replica(&'a DeviceMemory),
}

impl Source<'_> {
    fn check_read(self, range: &Range<usize>) -> Result<()> {
        if let Self::Replica(memory) = self { memory.check_read(range) } else { Ok(()) }
    }
}

impl<'a> LockedStorage<'a> {
    /// The parts of `range` that are `wanted`, each with its source. Stalls while a source is being
    /// written.
    fn sources(
        &self,
        range: &Range<usize>,
        wanted: impl Fn(&Segment) -> bool,
    ) -> StallResult<Vec<(Range<usize>, Source<'a>)>> {
        let mut sources = Vec::new();
        self.state.segments.try_visit(range, |part, segment| -> StallResult<()> {
            if wanted(segment) {
                sources.push((part, self.source(segment)?));
            }
            Ok(())
        })?;
        Ok(sources)
    }

    fn source(&self, segment: &Segment) -> StallResult<Source<'a>> {
        match segment.on_host {
            HostState::Pattern => return Ok(Source::Pattern),
            HostState::Borrowed | HostState::Current => {
                return Ok(Source::Host(self.host_contents(segment.on_host)));
            }
            HostState::Stale => {}
        }
        let replicas = self.storage.replicas().zip(&segment.replicas);
        let best = replicas.filter(|(_, state)| state.is_current).min_by_key(|(memory, state)| {
            (memory.context.driver().is_lost(), !memory.context.retired().contains(state.written))
        });
        let (memory, state) = best.ok_or_else(|| {
            let advice = "replay the recording that makes it first";
            error!(InvalidAccess, "a buffer is read that has no contents yet: {advice}")
        })?;
        SyncPoint { context: memory.context, index: state.written }.require_done()?;
        Ok(Source::Replica(memory))
    }

    /// The start of the memory that has the contents of a segment that is borrowed or current.
    fn host_contents(&self, on_host: HostState) -> *const u8 {
        let start = match on_host {
            HostState::Borrowed => self.state.borrowed.as_ref().map(BorrowedSlice::start),
            _ => self.state.host.as_ref().map(|host| host.start.as_ptr().cast_const()),
        };
        start.expect("memory is kept while a segment is in it")
    }

    /// Whether host reads and writes should skip this replica, because its device is lost.
    fn should_avoid(&self, replica: &DeviceMemory) -> bool {
        replica.context.driver().is_lost() && !self.storage.is_fixed()
    }

    /// The submissions that a write of `range` in a replica must wait for.
    fn uses(&self, replica: usize, range: &Range<usize>) -> VectorClock {
        let mut work = VectorClock::default();
        self.state.segments.visit(range, |_, segment| work.merge(&segment.replicas[replica].used));
        work
    }

    pub(super) fn is_current(&self, replica: usize, range: &Range<usize>) -> bool {
        let check =
            |_, it: &Segment| if it.replicas[replica].is_current { Ok(()) } else { Err(()) };
        self.state.segments.try_visit(range, check).is_ok()
    }

    /// Gives the error of a failed write to the bytes of `access`, or stalls while a write may still
    /// fail.
    pub(super) fn check_failed_writes(&self, access: &Access) -> StallResult<()> {
        let check = |_, it: &Segment| it.outcomes_for(access).try_for_each(|it| it.try_result());
        self.state.segments.try_visit(&access.range, check)
    }

    /// Records the `outcomes` of a write, and changes no copy.
    pub(crate) fn track_failures(&mut self, access: &Access, outcomes: &Outcomes) {
        self.update(&access.range, |segment| segment.track_failures(access, outcomes));
    }

    /// # Safety
    /// `source` is that of `part`, and `to` is writable for its bytes.
    unsafe fn copy_out(
        &mut self,
        part: &Range<usize>,
        source: Source<'_>,
        to: *mut u8,
    ) -> StallResult<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match source {
                Source::Pattern => repeat(&self.state.pattern_from(part.start), to, part.len()),
                Source::Host(start) => {
                    to.copy_from_nonoverlapping(start.add(part.start), part.len())
                }
                Source::Replica(memory) => {
                    let Err(error) = memory.download_blocking(part, to) else { return Ok(()) };
                    // That may have shown the device to be lost, and another may have the part.
                    for (piece, other) in self.sources(part, |_| true)? {
                        if !memory.context.driver().is_lost()
                            || matches!(other, Source::Replica(it) if it.context.driver().is_lost())
                        {
                            return Err(error.into());
                        }
                        self.copy_out(&piece, other, to.add(piece.start - part.start))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Copies the range of `access` to the host memory at `to`.
    ///
    /// # Safety
    /// `to` is writable for its bytes.
    pub(crate) unsafe fn read(&mut self, access: &Access, to: *mut u8) -> StallResult<()> {
        self.check_failed_writes(access)?;
        for (part, source) in self.sources(&access.range, |_| true)? {
            // The checker's objection may be to a gap.
            if source.check_read(&part).is_err() {
                let within = |run: Range<usize>| run.start.max(part.start)..run.end.min(part.end);
                let mut runs = access.bytes().runs().map(within).filter(|run| !run.is_empty());
                runs.try_for_each(|run| source.check_read(&run))?;
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.read_unchecked(&access.range, to) }
    }

    /// Copies `range` out even if it is spoiled or unset.
    ///
    /// # Safety
    /// `to` is writable for its bytes, which need not be valid elements afterwards.
    pub(crate) unsafe fn read_unchecked(
        &mut self,
        range: &Range<usize>,
        to: *mut u8,
    ) -> StallResult<()> {
        for (part, source) in self.sources(range, |_| true)? {
            // SAFETY: the caller's promise, and the part is within the range.
            unsafe { self.copy_out(&part, source, to.add(part.start - range.start)) }?;
        }
        Ok(())
    }

    /// Overwrites the range of `access` from host memory, in the copy that is likely to be read next.
    /// Any gaps must get the contents that they have.
    ///
    /// # Safety
    /// `from` holds valid elements for the range.
    pub(crate) unsafe fn write(&mut self, access: &Access, from: *const u8) -> StallResult<()> {
        let range = &access.range;
        let replicas =
            || self.storage.replicas().enumerate().filter(|(_, it)| !self.should_avoid(it));
        let current = replicas().find(|&(replica, _)| self.is_current(replica, range));
        let target = current.or_else(|| replicas().next().filter(|_| !self.state.keeps_host));
        let written = match target {
            // SAFETY: the caller's promise, and no accessor has the range.
            None => unsafe {
                self.host_start()?.add(range.start).copy_from_nonoverlapping(from, range.len());
                Ok(())
            },
            Some((replica, memory)) => {
                let uses = self.uses(replica, range);
                let is_mapped_and_idle =
                    memory.on_host().is_some() && memory.context.retired().contains_all(&uses);
                if range.len() <= MAX_QUEUED_UPLOAD && !is_mapped_and_idle {
                    Submission::begin(memory.context, &uses, StreamHint::Prefer(0)).and_then(
                        |mut submission| {
                            // SAFETY: the caller's promise, and the submission follows the range's
                            // uses.
                            unsafe { self.upload(&mut submission, range, from) }?;
                            submission
                                .stream()
                                .mark_fork_point()
                                .map_err(memory.context.driver().lost_during("an upload"))
                        },
                    )
                } else {
                    memory.context.require_all_done(&uses)?;
                    // SAFETY: the caller's promise, and no work is using the range.
                    unsafe { memory.upload_blocking(range, from) }
                }
            }
        };
        if written.is_err() && target.is_some_and(|(_, memory)| self.should_avoid(memory)) {
            // SAFETY: the caller's promise.
            return unsafe { self.write(access, from) };
        }
        let outcomes = written.clone().map_or_else(Outcomes::failed, |()| Outcomes::default());
        // An upload that fails may have changed the gaps too.
        let whole = written.is_err().then(|| access.with_bytes(range.clone().into()));
        self.update(range, |segment| {
            segment.invalidate_others(target.map(|(replica, _)| replica));
            segment.track_failures(whole.as_ref().unwrap_or(access), &outcomes);
        });
        Ok(written?)
    }

    /// A host pointer to the current contents of a range: in a mapped replica if there is one, and
    /// else in the host's copy. For a writing `mode`, all other copies become stale.
    pub(crate) fn map(&mut self, access: &Access) -> StallResult<*mut u8> {
        self.check_failed_writes(access)?;
        let &Access { ref range, mode, .. } = access;
        let in_place = self.storage.replicas().enumerate().find_map(|(replica, memory)| {
            let is_usable = self.is_current(replica, range) && !self.should_avoid(memory);
            Some((replica, memory, memory.on_host().filter(|_| is_usable)?))
        });
        let start = match in_place {
            Some((replica, memory, start)) => {
                let mut work =
                    if mode.writes() { self.uses(replica, range) } else { VectorClock::default() };
                self.state
                    .segments
                    .visit(range, |_, it| work.include(it.replicas[replica].written));
                memory.context.require_all_done(&work)?;
                memory.check_read(range)?;
                start
            }
            None if self.storage.is_fixed() => {
                // If the buffer has no contents yet, report that instead.
                self.sources(range, |segment| !segment.replicas[0].is_current)?;
                let advice = "use `to_vec` or `copy_from_slice`, or make it `Usm::shared`";
                return Err(
                    error!(InvalidAccess, "the host cannot reach device memory: {advice}").into()
                );
            }
            None => self.bring_to_host(range)?,
        };
        if mode.writes() {
            self.update(range, |segment| {
                segment.invalidate_others(in_place.map(|(replica, ..)| replica))
            });
        }
        Ok(start.wrapping_add(range.start))
    }

    /// Makes the host's copy of `range` current, and returns the start of the whole copy.
    pub(super) fn bring_to_host(&mut self, range: &Range<usize>) -> StallResult<*mut u8> {
        let start = self.host_start()?;
        self.state.keeps_host = true;
        for (part, source) in
            self.sources(range, |segment| segment.on_host != HostState::Current)?
        {
            source.check_read(&part)?;
            // SAFETY: the part is within the host's copy, and no accessor has it, as it is stale.
            unsafe { self.copy_out(&part, source, start.add(part.start)) }?;
            self.update(&part, |segment| segment.on_host = HostState::Current);
        }
        Ok(start)
    }

    /// Makes `range` current in a replica by blocking copies. It leaves fills and small uploads to
    /// [`enqueue_inputs`](Self::enqueue_inputs).
    pub(crate) fn transfer_inputs(
        &mut self,
        (replica, memory): (usize, &DeviceMemory),
        range: &Range<usize>,
    ) -> StallResult<()> {
        for (part, source) in
            self.sources(range, |segment| !segment.replicas[replica].is_current)?
        {
            let is_small = part.len() <= MAX_QUEUED_UPLOAD;
            if matches!(source, Source::Pattern) || matches!(source, Source::Host(_)) && is_small {
                continue;
            }
            memory.context.require_all_done(&self.uses(replica, &part))?;
            // SAFETY: no work is writing the source or using the target.
            unsafe {
                let start = match source {
                    // If this fails, copying through the host shows which device is at fault.
                    Source::Replica(other)
                        if memory.copy_from_peer(other, &part).unwrap_or(false) =>
                    {
                        None
                    }
                    Source::Host(start) => Some(start),
                    _ => Some(self.bring_to_host(&part)?.cast_const()),
                };
                match start {
                    Some(_) if is_small => continue,
                    Some(start) => memory.upload_blocking(&part, start.add(part.start))?,
                    None => {}
                }
            }
            self.update(&part, |segment| segment.replicas[replica].is_current = true);
        }
        Ok(())
    }

    /// Enqueues the fills and small uploads that [`transfer_inputs`](Self::transfer_inputs) left,
    /// and returns whether there were any.
    ///
    /// # Safety
    /// The submission follows the uses of the parts that are not current.
    pub(crate) unsafe fn enqueue_inputs(
        &mut self,
        submission: &mut Submission,
        range: &Range<usize>,
    ) -> Result<bool> {
        let (replica, _) = self.storage.replica_on(submission.context());
        let mut parts = Vec::new();
        self.state.segments.visit(range, |part, segment| {
            parts
                .extend((!segment.replicas[replica].is_current).then_some((part, segment.on_host)));
        });
        for (part, on_host) in &parts {
            // SAFETY: the caller's promise, and `transfer_inputs` left only what the host has.
            unsafe {
                if *on_host == HostState::Pattern {
                    self.fill(submission, part, *on_host)?;
                } else {
                    let from = self.host_contents(*on_host).add(part.start);
                    self.upload(submission, part, from)?;
                }
            }
            self.update(part, |segment| segment.replicas[replica].is_current = true);
        }
        Ok(!parts.is_empty())
    }

    /// Enqueues a fill of the uninitialised parts of `range`, and returns whether there were any.
    ///
    /// # Safety
    /// The submission follows the uses of `range`, whose contents its command discards.
    pub(crate) unsafe fn enqueue_clear(
        &mut self,
        submission: &mut Submission,
        range: &Range<usize>,
    ) -> Result<bool> {
        let (replica, _) = self.storage.replica_on(submission.context());
        let mut parts = Vec::new();
        self.state.segments.visit(range, |part, segment| {
            parts.extend((!segment.is_initialised(replica)).then_some((part, segment.on_host)));
        });
        for (part, on_host) in &parts {
            // SAFETY: the caller's promise.
            unsafe { self.fill(submission, part, *on_host) }?;
            self.update(part, |segment| segment.replicas[replica].is_initialised = true);
        }
        Ok(!parts.is_empty())
    }

    /// Fills `range` with the buffer's pattern if it still holds that, and else with zeros.
    ///
    /// # Safety
    /// The submission follows the uses of `range`.
    unsafe fn fill(
        &mut self,
        submission: &mut Submission,
        range: &Range<usize>,
        on_host: HostState,
    ) -> Result<()> {
        let (_, memory) = self.storage.replica_on(submission.context());
        self.record_write(submission, range);
        let pattern = match on_host {
            HostState::Pattern => self.state.pattern_from(range.start),
            _ => Bytes::from_slice(&[0]),
        };
        // SAFETY: the caller's promise.
        submission.stream().measure(Activity::Fill(range.len() as u64), |stream| unsafe {
            memory.fill(stream, range, &pattern)
        })
    }

    /// # Safety
    /// The submission follows the uses of `range`, and `from` is readable for its bytes.
    unsafe fn upload(
        &mut self,
        submission: &mut Submission,
        range: &Range<usize>,
        from: *const u8,
    ) -> Result<()> {
        let (_, memory) = self.storage.replica_on(submission.context());
        self.record_write(submission, range);
        // SAFETY: the caller's promise.
        submission.stream().measure(Activity::Upload(range.len() as u64), |stream| unsafe {
            memory.upload(stream, range, from)
        })
    }

    fn record_write(&mut self, submission: &Submission, range: &Range<usize>) {
        let (replica, _) = self.storage.replica_on(submission.context());
        self.update(range, |segment| {
            segment.replicas[replica].record_use(AccessMode::Replace, submission.sync_point.index)
        });
    }
}
