//! The runtime's `schedule` layer.

mod host_access;
mod host_task;
mod recording;
mod resets;
mod submit;

pub(crate) use self::host_access::Lease;
pub(crate) use self::recording::Draft;
pub(crate) use self::submit::submit;
