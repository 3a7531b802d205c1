//! An open device. Its [`Context`] has in-order streams, on which work is enqueued as [`Submission`]s.
//!
//! This layer chooses streams, waits for submissions and retires them. With that it tracks their failure
//! status, their printed output and the [`DeviceMemory`] that they use. It knows nothing of buffers or
//! commands.

pub(super) mod callbacks;
mod context;
mod memory;
mod outcome;
mod printing;
mod readback;
mod status;
mod stream;
mod stream_set;
mod submission;
mod sync_point;
mod transfer;

pub(crate) use self::context::Context;
pub(crate) use self::memory::DeviceMemory;
pub(crate) use self::outcome::{FirstFailure, Outcome, Outcomes};
pub(crate) use self::readback::Readback;
pub(crate) use self::status::{FailureSource, ReplayStatus, StatusBuffer};
pub(crate) use self::stream_set::StreamHint;
pub(crate) use self::submission::Submission;
pub(crate) use self::sync_point::{Stall, StallResult, SyncPoint, retry, retry_on_worker};
