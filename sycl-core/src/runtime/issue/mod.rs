//! Issues commands: enqueues their operations on a stream, after their dependencies and the transfers of
//! their inputs. The entry point is [`try_issue`]. When to call it is the scheduler's decision.

mod buffers;
mod command;
mod dispatch;
pub(super) mod parts;
mod timed_parts;

pub(crate) use self::buffers::LockedBuffers;
pub(crate) use self::command::try_issue;
pub(crate) use self::parts::LaunchParts;
