//! The runtime's `command` layer.

mod event;
mod group;
mod long_launch;
mod queue;
mod replay;

pub(crate) use self::event::{Alarm, Progress, Receipt, Stage, Timing};
pub(crate) use self::group::{
    Action, Closure, Code, CommandGroup, Dependence, HostTask, Launch, NativeWork, Operation,
};
pub(crate) use self::long_launch::{GROWTH, part_size};
pub(crate) use self::queue::Ledger;
pub(crate) use self::replay::Plan;
