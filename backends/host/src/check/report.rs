//! The checker's findings, and their error messages.

use std::panic::Location;

use sycl_device_lib::Axes;
use sycl_device_lib::host::observer::LaunchKind;
use sycl_device_lib::host::{ConvergencePoint, ExecutionScope, SUB_GROUP_WIDTH};
use sycl_hal::Panic;

use super::clock::{Epoch, LocalItemId, PHYSICAL_BITS, Time, UNNAMED_LOGICAL};
use super::shadow::{Kind, Record};
use super::uninit_global::KernelName;
use crate::panics::source_location;

/// A mistake in a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) enum Finding {
    Race { is_local: bool, earlier: (Kind, Record), later: (Kind, Record) },
    UninitLocal((Kind, Record)),
    UninitGlobal((Kind, Record), KernelName),
}

impl Finding {
    /// The source location of the access that revealed it.
    pub(super) fn location(&self) -> &'static Location<'static> {
        let (Self::Race { later: (_, record), .. }
        | Self::UninitLocal((_, record))
        | Self::UninitGlobal((_, record), _)) = self;
        location_of(record)
    }
}

/// `reader` is a line that says who has read the element.
pub(super) fn describe_uninit_global(reader: &str, discarded_by: KernelName) -> String {
    format!(
        "read of an element that a `write_only` kernel has not set{reader}\n    \
         kernel `{discarded_by}` has discarded its contents\n\
         Set every element first, or use `write`, or give `write_only` a slice of the buffer."
    )
}

fn location_of(record: &Record) -> &'static Location<'static> {
    record.location.expect("only an empty record has no location")
}

/// Turns an [`Epoch`] back into ids for a message. In extents and ids, axis 0 varies fastest.
pub(super) struct Reporter {
    groups: [usize; 3],
    group_size: [usize; 3],
    launch_kind: LaunchKind,
    dimensions: usize,
    group_starts: Vec<Time>,
    /// Each time at which an item loop had another extent than the one before.
    item_loops: Vec<(Time, [usize; 3])>,
}

impl Reporter {
    pub(super) fn new(groups: [usize; 3], group_size: [usize; 3]) -> Self {
        let (group_starts, item_loops) = Default::default();
        Self {
            groups,
            group_size,
            launch_kind: LaunchKind::Range,
            dimensions: 1,
            group_starts,
            item_loops,
        }
    }

    pub(super) fn start_group(&mut self, time: Time, launch_kind: LaunchKind, dimensions: usize) {
        (self.launch_kind, self.dimensions) = (launch_kind, dimensions);
        self.group_starts.push(time);
    }

    pub(super) fn start_item_loop(&mut self, time: Time, extent: [usize; 3]) {
        if self.item_loops.last().is_none_or(|&(_, last)| last != extent) {
            self.item_loops.push((time, extent));
        }
    }

    pub(super) fn describe(&self, finding: &Finding) -> Panic {
        let message = match finding {
            Finding::Race { is_local, earlier, later } => format!(
                "data race in {}{}{}\n{}",
                if *is_local { "work-group memory" } else { "global memory" },
                self.line(earlier),
                self.line(later),
                self.remedy(earlier.1.epoch, later.1.epoch),
            ),
            Finding::UninitLocal(read) => format!(
                "read of work-group memory that nothing has written{}\n\
                 Work-group memory starts with unspecified contents: write each element first.",
                self.line(read),
            ),
            Finding::UninitGlobal(read, discarded_by) => {
                describe_uninit_global(&self.line(read), discarded_by)
            }
        };
        Panic { location: Some(source_location(finding.location())), message }
    }

    /// `points` are where the first item of the group or sub-group stopped, and where the item of
    /// `last` did.
    pub(super) fn describe_divergence(
        &self,
        last: Epoch,
        execution_scope: ExecutionScope,
        points: [Option<ConvergencePoint>; 2],
    ) -> String {
        let first = match execution_scope {
            ExecutionScope::WorkGroup => 0,
            ExecutionScope::SubGroup => last.item - last.item % SUB_GROUP_WIDTH as LocalItemId,
        };
        let line = |(item, point): (LocalItemId, Option<ConvergencePoint>)| {
            let item = self.item(Epoch { item, ..last });
            match point {
                Some(point) => format!("\n    {item} waits at {}", point.location),
                None => format!("\n    {item} has returned"),
            }
        };
        [first, last.item].into_iter().zip(points).map(line).collect()
    }

    fn line(&self, (kind, record): &(Kind, Record)) -> String {
        let verb = match kind {
            Kind::Read => "reads",
            Kind::Write => "writes",
            Kind::AtomicRead => "reads atomically",
            Kind::AtomicWrite => "writes atomically",
        };
        format!("\n    {} {verb} at {}", self.item(record.epoch), location_of(record))
    }

    fn remedy(&self, earlier: Epoch, later: Epoch) -> &'static str {
        match (self.launch_kind, self.group_of(earlier) == self.group_of(later)) {
            (LaunchKind::Range | LaunchKind::Reduction { .. }, _) => {
                "Work-items run in any order: give each its own element, or use `atomic`."
            }
            (_, false) => {
                "No barrier orders two work-groups: use `atomic`, a release and an acquire, \
                 or a second launch."
            }
            (LaunchKind::NdRange, true) => {
                "Put a barrier between the two, or use `atomic` for both."
            }
            (LaunchKind::Hierarchy, true) => {
                "The items of one loop run at once: use two item loops, or `atomic` for both."
            }
        }
    }

    fn group_of(&self, epoch: Epoch) -> usize {
        self.group_starts.partition_point(|&start| start <= epoch.time) - 1
    }

    fn item(&self, epoch: Epoch) -> String {
        let (group, position) = (self.group_of(epoch), epoch.item as usize);
        let group_id = id_at(self.groups, group);
        let in_group = |who: String| format!("{who} of work-group {}", self.show(group_id));
        let local = |position| self.show(id_at(self.group_size, position));
        match self.launch_kind {
            LaunchKind::Range => {
                let id = group_id.global_id(self.group_size, id_at(self.group_size, position));
                format!("work-item {}", self.show(id))
            }
            LaunchKind::Reduction { extent, share } => {
                format!("work-item {}", self.show(id_at(extent, group * share + position)))
            }
            LaunchKind::NdRange => in_group(format!("work-item {}", local(position))),
            LaunchKind::Hierarchy => {
                in_group(match (position >> PHYSICAL_BITS, position % (1 << PHYSICAL_BITS)) {
                    (_, physical) if physical == self.group_size.id_count() => "group scope".into(),
                    (UNNAMED_LOGICAL, physical) => {
                        format!("physical work-item {}", local(physical))
                    }
                    (logical, _) => {
                        let loops = self.item_loops.partition_point(|it| it.0 <= epoch.time);
                        let (_, extent) = self.item_loops[loops - 1];
                        format!("work-item {}", self.show(id_at(extent, logical)))
                    }
                })
            }
        }
    }

    /// An id as the kernel has it.
    fn show(&self, [x, y, z]: [usize; 3]) -> String {
        match self.dimensions {
            1 => x.to_string(),
            2 => format!("{:?}", [y, x]),
            _ => format!("{:?}", [z, y, x]),
        }
    }
}

fn id_at(extent: [usize; 3], position: usize) -> [usize; 3] {
    <[usize; 3]>::from_axes(extent).id_at(position).to_axes(0)
}
