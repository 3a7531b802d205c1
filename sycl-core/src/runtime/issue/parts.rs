//! Issues a very long launch in parts, so that it ends soon after it has failed, and so that no part reaches
//! the device's time limit.
//!
//! A driver cannot be told to drop the rest of a launch, and a test in every work-item would slow all
//! launches. So each part is issued like a command of its own, once the one before has succeeded. The parts
//! grow, so that the device is seldom idle between two.

use std::sync::Arc;

use sycl_hal::DeviceInfo;

use super::buffers::LockedBuffers;
use super::command::try_issue;
use super::timed_parts::TimedParts;
use crate::runtime::buffer::AccessMode;
use crate::runtime::command::{
    CommandGroup, Completion, Launch, Operation, PART_GROWTH, QueueState, Timing, part_size,
};
use crate::runtime::device::StallResult;
use crate::runtime::kernel::LaunchShape;

/// Whether `group`, which is prepared, has a launch that is issued in parts.
#[inline]
pub(crate) fn are_needed(group: &CommandGroup, info: &DeviceInfo) -> bool {
    group.operations().iter().any(|operation| is_long(operation, info))
}

#[inline]
fn is_long(operation: &Operation, info: &DeviceInfo) -> bool {
    matches!(operation, Operation::Launch(it) if part_size(it, info).is_some() || it.needs_timing(info))
}

/// The progress of a command that is issued in parts.
#[derive(Default)]
pub(crate) struct LaunchParts {
    operation: usize,
    /// The first work-group of that operation's next part, if it is a long launch.
    first_group: [usize; 3],
    /// The combined completion of the parts so far.
    issued: Option<Completion>,
    count: usize,
    /// For that operation, if it is a launch that must be timed.
    timed: Option<TimedParts>,
}

impl LaunchParts {
    /// Whether a part has been issued.
    pub(crate) fn have_begun(&self) -> bool {
        self.issued.is_some()
    }

    /// Issues parts until all are on the device or one has failed, and waits for the last if it is timed.
    /// After a stall, call it again to resume.
    pub(crate) fn issue(
        &mut self,
        group: &CommandGroup,
        queue: &QueueState,
    ) -> StallResult<Completion> {
        let (operations, info) = (group.operations(), queue.context.info());
        while self.operation < operations.len() || self.timed.is_some() {
            if let Some(earlier) = &self.issued {
                earlier.sync_point.map_or(Ok(()), |sync_point| sync_point.require_done())?;
                if earlier.result().is_err() {
                    break;
                }
            }
            let is_between_operations = self.first_group == [0; 3];
            if let Some(timed) = self.timed.take_if(|timed| timed.end() && is_between_operations) {
                timed.finish(info);
                continue;
            }
            let (mut operation, mut rest, mut groups) =
                (operations[self.operation].clone(), None, 0);
            if let Operation::Launch(launch) = &mut operation {
                if is_between_operations {
                    self.timed = TimedParts::new(launch, info);
                }
                if let Some(size) = self.next_size(launch, info) {
                    (launch.shape, rest) = cut(launch.shape, self.first_group, size);
                    groups = launch.shape.group_count();
                }
            }
            let mut part = self.command(group, operation);
            // Short operations need no wait between them.
            if groups == 0 {
                let later = operations[self.operation + 1..].iter();
                part.operations.extend(later.take_while(|it| !is_long(it, info)).cloned());
            }
            let mut buffers = LockedBuffers::default();
            buffers.lock(part.accesses());
            let mut completion = try_issue(&part, &mut buffers, queue)?;
            if let Some(timed) = &mut self.timed {
                timed.start(groups, completion.timing.clone());
                completion.timing.take_if(|_| !queue.is_timed);
            }
            self.add(completion);
            self.first_group = rest.unwrap_or_default();
            if rest.is_none() {
                self.operation += part.operations.len();
            }
        }
        Ok(self.issued.clone().unwrap_or_default())
    }

    /// The most work-groups in the next part of `launch`, or `None` if it is issued whole.
    fn next_size(&self, launch: &Launch, info: &DeviceInfo) -> Option<usize> {
        let growth = PART_GROWTH[self.count.min(PART_GROWTH.len() - 1)];
        let limits = [
            part_size(launch, info).map(|size| size * growth),
            launch.shape.max_part_groups.map(|most| most.get() as usize),
            self.timed.as_ref().map(|timed| timed.groups),
        ];
        limits.into_iter().flatten().min()
    }

    fn command(&self, group: &CommandGroup, operation: Operation) -> CommandGroup {
        let mut part = CommandGroup {
            accesses: group.accesses().into(),
            is_timed: self.timed.is_some(),
            ..Default::default()
        };
        part.operations.push(operation);
        if self.issued.is_none() {
            part.after.clone_from(&group.after);
        }
        // It writes only some of what the whole command replaces, and the rest may never run. What earlier parts wrote
        // stays, since only uninitialised memory is cleared. To read it would be to inherit its old failures.
        for access in part.accesses.iter_mut().filter(|it| it.mode == AccessMode::Replace) {
            access.mode = AccessMode::Discard;
        }
        part
    }

    fn add(&mut self, mut completion: Completion) {
        let earlier = self.issued.take().unwrap_or_default();
        if let (Some(Timing::Device([start, _])), Some(Timing::Device([_, end]))) =
            (earlier.timing.as_deref(), completion.timing.as_deref())
        {
            completion.timing = Some(Arc::new(Timing::Device([start, end].map(Arc::clone))));
        }
        (self.issued, self.count) = (Some(completion), self.count + 1);
    }
}

/// The box of at most `size` groups that starts at `first_group`, and where the next starts.
fn cut(
    whole: LaunchShape,
    first_group: [usize; 3],
    size: usize,
) -> (LaunchShape, Option<[usize; 3]>) {
    let (mut groups, mut room) = ([0; 3], size);
    for axis in 0..3 {
        groups[axis] = room.min(whole.groups[axis] - first_group[axis]);
        room = if groups[axis] == whole.groups[axis] { room / groups[axis] } else { 1 };
    }
    let onwards = |axis: usize| {
        let mut next = first_group;
        next[..axis].fill(0);
        next[axis] += groups[axis];
        (next[axis] < whole.groups[axis]).then_some(next)
    };
    (LaunchShape { first_group, groups, ..whole }, (0..3).find_map(onwards))
}
