//! The data behind the public API: a [`CommandGroup`] for a `Handler`, a [`QueueState`] for a `Queue`, an
//! [`EventState`] for an `Event`, and [`RecordedCommands`] for a `Recording`.

mod event;
mod group;
mod long_launch;
mod queue;
mod replay;

pub(crate) use self::event::{Completion, EventState, Timing, WakerSlot};
pub(crate) use self::group::{
    Action, Closure, CommandGroup, Dependency, HostTask, KernelCode, Launch, NativeWork, Operation,
};
pub(crate) use self::long_launch::{PART_GROWTH, part_size};
pub(crate) use self::queue::QueueState;
pub(crate) use self::replay::RecordedCommands;
