//! The runtime's `base` layer.

mod bytes;
mod clock;
mod range_map;
mod unwind;
pub(super) mod workers;

pub(crate) use self::bytes::{Bytes, freeze, freeze_into, frozen_bytes, repeat, repeated_word};
pub(crate) use self::clock::{
    Frontier, INBOUND_LANE, KERNEL_LANES, LANES, OUTBOUND_LANE, SharedFrontier, Stamp,
};
pub(crate) use self::range_map::RangeMap;
pub(crate) use self::unwind::{catch_task_failure, shield};
pub(crate) use self::workers::{ISSUERS, Job, TASKS, WATCHERS, Workers};
