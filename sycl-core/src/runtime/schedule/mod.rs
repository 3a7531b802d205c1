//! The scheduler: decides when each command, host task and host access may proceed.
//!
//! [`submit()`] issues a command at once or defers it to the graph. Between the start and the end of
//! `Queue::record`, a [`RecordingBuilder`] collects commands instead.

mod host_access;
mod host_task;
mod recording;
mod resets;
mod strided_transfer;
mod submit;

pub(crate) use self::host_access::HostAccessGuard;
pub(crate) use self::recording::RecordingBuilder;
pub(crate) use self::submit::submit;
