//! Moves the contents of a buffer's ranges to where they are needed.
//!
//! A step here stalls rather than wait for a device. What it has moved by then stays moved.

use std::ops::Range;

use super::access::Mode;
use super::segment::{OnHost, Segment};
use super::storage::Locked;
use crate::error::{Result, error};
use crate::runtime::base::{Frontier, repeat};
use crate::runtime::device::{Attempt, Fate, Memory, Route, Ticket, Turn};
use crate::runtime::driver::Activity;

/// An upload up to this size takes a turn on a lane. A larger one would keep the device locked too long.
const MAX_QUEUED_UPLOAD: usize = 512 << 10;

/// Where a segment's contents can be had.
#[derive(Clone, Copy)]
enum Source<'a> {
    Pattern,
    Host,
    Replica(&'a Memory),
}

impl<'a> Locked<'a> {
    /// The parts of `range` that are `wanted`, each with its source, which no unfinished work writes.
    fn sources(
        &self,
        range: &Range<usize>,
        wanted: impl Fn(&Segment) -> bool,
    ) -> Attempt<Vec<(Range<usize>, Source<'a>)>> {
        let mut sources = Vec::new();
        self.state.segments.try_visit(range, |part, segment| -> Attempt<()> {
            if wanted(segment) {
                sources.push((part, self.source(segment)?));
            }
            Ok(())
        })?;
        Ok(sources)
    }

    fn source(&self, segment: &Segment) -> Attempt<Source<'a>> {
        match segment.on_host {
            OnHost::Pattern => return Ok(Source::Pattern),
            OnHost::Current => return Ok(Source::Host),
            OnHost::Stale => {}
        }
        let replicas = self.storage.replicas().zip(&segment.on_devices);
        let best = replicas.filter(|(_, state)| state.is_current).min_by_key(|(memory, state)| {
            (memory.context.driver().is_lost(), !memory.context.retired().has(state.written))
        });
        let (memory, state) = best.ok_or_else(|| {
            let advice = "replay the recording that makes it first";
            error!(InvalidAccess, "a buffer is read that has no contents yet: {advice}")
        })?;
        Ticket { context: memory.context, stamp: state.written }.require()?;
        Ok(Source::Replica(memory))
    }

    /// Whether the host's uses of the buffer pass this replica over.
    fn avoids(&self, replica: &Memory) -> bool {
        replica.context.driver().is_lost() && !self.storage.is_fixed()
    }

    /// The work that a write of `range` in a replica must follow.
    fn uses(&self, replica: usize, range: &Range<usize>) -> Frontier {
        let mut work = Frontier::default();
        self.state
            .segments
            .visit(range, |_, segment| work.merge(&segment.on_devices[replica].used));
        work
    }

    fn is_current(&self, replica: usize, range: &Range<usize>) -> bool {
        let check =
            |_, it: &Segment| if it.on_devices[replica].is_current { Ok(()) } else { Err(()) };
        self.state.segments.try_visit(range, check).is_ok()
    }

    /// Fails if a write of `range` has.
    fn check_taints(&self, range: &Range<usize>) -> Attempt<()> {
        let check =
            |_, it: &Segment| it.taints.iter().try_for_each(|taint| taint.outcome.require());
        self.state.segments.try_visit(range, check)
    }

    /// Notes that a write of `range` has this `fate`, and has changed nothing that can be read.
    pub(crate) fn spoil(&mut self, range: &Range<usize>, mode: Mode, fate: &Fate) {
        self.update(range, |segment| segment.retaint(range, mode, fate));
    }

    /// # Safety
    /// `source` is that of `part`, and `to` is writable for its bytes.
    unsafe fn copy_out(
        &mut self,
        part: &Range<usize>,
        source: Source<'_>,
        to: *mut u8,
    ) -> Attempt<()> {
        // SAFETY: the caller's promise. A part is whole elements, which a pattern divides.
        unsafe {
            match source {
                Source::Pattern => repeat(&self.state.pattern, to, part.len()),
                Source::Host => {
                    to.copy_from_nonoverlapping(self.host_start()?.add(part.start), part.len())
                }
                Source::Replica(memory) => {
                    memory.check_read(part)?;
                    let Err(error) = memory.receive(part, to) else { return Ok(()) };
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

    /// Copies `range` out.
    ///
    /// # Safety
    /// `to` is writable for its bytes.
    pub(crate) unsafe fn read(&mut self, range: &Range<usize>, to: *mut u8) -> Attempt<()> {
        self.check_taints(range)?;
        for (part, source) in self.sources(range, |_| true)? {
            // SAFETY: the caller's promise, and the part is within the range.
            unsafe { self.copy_out(&part, source, to.add(part.start - range.start)) }?;
        }
        Ok(())
    }

    /// Replaces `range`, on the device that is likely to read it next.
    ///
    /// # Safety
    /// `from` holds valid elements for the range.
    pub(crate) unsafe fn write(&mut self, range: &Range<usize>, from: *const u8) -> Attempt<()> {
        let replicas = || self.storage.replicas().enumerate().filter(|(_, it)| !self.avoids(it));
        let current = replicas().find(|&(index, _)| self.is_current(index, range));
        let target = current.or_else(|| replicas().next().filter(|_| !self.state.keeps_host));
        let written = match target {
            // SAFETY: the caller's promise, and no accessor has the range.
            None => unsafe {
                self.host_start()?.add(range.start).copy_from_nonoverlapping(from, range.len());
                Ok(())
            },
            Some((index, memory)) => {
                let uses = self.uses(index, range);
                let is_in_reach =
                    memory.on_host().is_some() && memory.context.retired().has_all(&uses);
                if range.len() <= MAX_QUEUED_UPLOAD && !is_in_reach {
                    Turn::take(memory.context, &uses, Route::Near(0)).and_then(|mut turn| {
                        // SAFETY: the caller's promise, and the turn follows the range's uses.
                        unsafe { self.upload(&mut turn, range, from) }?;
                        turn.lane().offer_fork().map_err(memory.context.driver().lost("an upload"))
                    })
                } else {
                    memory.context.require(&uses)?;
                    // SAFETY: the caller's promise, and no work is using the range.
                    unsafe { memory.send(range, from) }
                }
            }
        };
        if written.is_err() && target.is_some_and(|(_, memory)| self.avoids(memory)) {
            // SAFETY: the caller's promise.
            return unsafe { self.write(range, from) };
        }
        let fate = written.clone().map_or_else(Fate::failed, |()| Fate::default());
        self.update(range, |segment| {
            segment.keep_only(target.map(|(index, _)| index));
            segment.retaint(range, Mode::Replace, &fate);
        });
        Ok(written?)
    }

    /// The start of `range` where the host can use it in place, with its contents there.
    pub(crate) fn lend(&mut self, range: &Range<usize>, mode: Mode) -> Attempt<*mut u8> {
        self.check_taints(range)?;
        let in_place = self.storage.replicas().enumerate().find_map(|(index, memory)| {
            let is_usable = self.is_current(index, range) && !self.avoids(memory);
            Some((index, memory, memory.on_host().filter(|_| is_usable)?))
        });
        let start = match in_place {
            Some((index, memory, start)) => {
                let mut work =
                    if mode.writes() { self.uses(index, range) } else { Frontier::default() };
                self.state
                    .segments
                    .visit(range, |_, it| work.include(it.on_devices[index].written));
                memory.context.require(&work)?;
                memory.check_read(range)?;
                start
            }
            None if self.storage.is_fixed() => {
                // That it has no contents is the better reason.
                self.sources(range, |segment| !segment.on_devices[0].is_current)?;
                let advice = "use `to_vec` or `copy_from_slice`, or make it `Usm::shared`";
                return Err(
                    error!(InvalidAccess, "the host cannot reach device memory: {advice}").into()
                );
            }
            None => self.bring_to_host(range)?,
        };
        if mode.writes() {
            self.update(range, |segment| segment.keep_only(in_place.map(|(index, ..)| index)));
        }
        Ok(start.wrapping_add(range.start))
    }

    /// Makes the host's copy of `range` current, and gives the start of all of it.
    fn bring_to_host(&mut self, range: &Range<usize>) -> Attempt<*mut u8> {
        let start = self.host_start()?;
        self.state.keeps_host = true;
        for (part, source) in self.sources(range, |segment| segment.on_host != OnHost::Current)? {
            // SAFETY: the part is within the host's copy, and no accessor has it, as it is stale.
            unsafe { self.copy_out(&part, source, start.add(part.start)) }?;
            self.update(&part, |segment| segment.on_host = OnHost::Current);
        }
        Ok(start)
    }

    /// Makes `range` current in a replica, except for the parts that [`supply`](Self::supply) can enqueue.
    pub(crate) fn fetch(
        &mut self,
        (index, memory): (usize, &Memory),
        range: &Range<usize>,
    ) -> Attempt<()> {
        for (part, source) in
            self.sources(range, |segment| !segment.on_devices[index].is_current)?
        {
            let is_small = part.len() <= MAX_QUEUED_UPLOAD;
            if matches!(source, Source::Pattern) || matches!(source, Source::Host) && is_small {
                continue;
            }
            memory.context.require(&self.uses(index, &part))?;
            // SAFETY: no work is writing the source or using the target.
            unsafe {
                let start = match source {
                    // If that fails, the way by the host shows which of the two devices is at fault.
                    Source::Replica(other) if memory.take_from(other, &part).unwrap_or(false) => {
                        None
                    }
                    Source::Replica(_) => Some(self.bring_to_host(&part)?),
                    _ => Some(self.host_start()?),
                };
                match start {
                    Some(_) if is_small => continue,
                    Some(start) => memory.send(&part, start.add(part.start))?,
                    None => {}
                }
            }
            self.update(&part, |segment| segment.on_devices[index].is_current = true);
        }
        Ok(())
    }

    /// Enqueues the fills and small uploads that [`fetch`](Self::fetch) left, and says whether there were any.
    ///
    /// # Safety
    /// The turn follows the uses of the parts that are not current.
    pub(crate) unsafe fn supply(&mut self, turn: &mut Turn, range: &Range<usize>) -> Result<bool> {
        let (index, _) = self.storage.replica_on(turn.ticket.context);
        let mut parts = Vec::new();
        self.state.segments.visit(range, |part, segment| {
            parts
                .extend((!segment.on_devices[index].is_current).then_some((part, segment.on_host)));
        });
        for (part, on_host) in &parts {
            // SAFETY: the caller's promise, and `fetch` left only what the host has.
            unsafe {
                if *on_host == OnHost::Pattern {
                    self.fill(turn, part, *on_host)?;
                } else {
                    let from = self.host_start()?.add(part.start);
                    self.upload(turn, part, from)?;
                }
            }
            self.update(part, |segment| segment.on_devices[index].is_current = true);
        }
        Ok(!parts.is_empty())
    }

    /// Enqueues a fill of the parts of `range` that are not initialised, and says whether there were any.
    ///
    /// # Safety
    /// The turn follows the uses of `range`, whose contents its command discards.
    pub(crate) unsafe fn clear(&mut self, turn: &mut Turn, range: &Range<usize>) -> Result<bool> {
        let (index, _) = self.storage.replica_on(turn.ticket.context);
        let mut parts = Vec::new();
        self.state.segments.visit(range, |part, segment| {
            parts.extend((!segment.is_initialised(index)).then_some((part, segment.on_host)));
        });
        for (part, on_host) in &parts {
            // SAFETY: the caller's promise.
            unsafe { self.fill(turn, part, *on_host) }?;
            self.update(part, |segment| segment.on_devices[index].is_initialised = true);
        }
        Ok(!parts.is_empty())
    }

    /// Fills `range` with the buffer's pattern if it still holds that, and else with zeros.
    ///
    /// # Safety
    /// The turn follows the uses of `range`.
    unsafe fn fill(
        &mut self,
        turn: &mut Turn,
        range: &Range<usize>,
        on_host: OnHost,
    ) -> Result<()> {
        let (_, memory) = self.storage.replica_on(turn.ticket.context);
        self.note_write(turn, range);
        let pattern = if on_host == OnHost::Pattern { &*self.state.pattern } else { &[0] };
        // SAFETY: the caller's promise.
        turn.lane().measure(Activity::Fill(range.len() as u64), |stream| unsafe {
            memory.fill(stream, range, pattern)
        })
    }

    /// # Safety
    /// The turn follows the uses of `range`, and `from` is readable for its bytes.
    unsafe fn upload(
        &mut self,
        turn: &mut Turn,
        range: &Range<usize>,
        from: *const u8,
    ) -> Result<()> {
        let (_, memory) = self.storage.replica_on(turn.ticket.context);
        self.note_write(turn, range);
        // SAFETY: the caller's promise.
        turn.lane().measure(Activity::Upload(range.len() as u64), |stream| unsafe {
            memory.upload(stream, range, from)
        })
    }

    fn note_write(&mut self, turn: &Turn, range: &Range<usize>) {
        let (index, _) = self.storage.replica_on(turn.ticket.context);
        self.update(range, |segment| {
            segment.on_devices[index].note(Mode::Replace, turn.ticket.stamp)
        });
    }
}
