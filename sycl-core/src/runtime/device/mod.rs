//! The runtime's `device` layer.

pub(super) mod callbacks;
mod context;
mod memory;
mod outcome;
mod printing;
mod status;
mod stream;
mod stream_set;
mod sync_point;
mod transfer;

pub(crate) use self::context::Context;
pub(crate) use self::memory::Memory;
pub(crate) use self::outcome::{Fate, FirstFailure, Outcome};
pub(crate) use self::status::{Board, Evidence, Witness};
pub(crate) use self::stream_set::{Route, Turn};
pub(crate) use self::sync_point::{Attempt, Stall, Ticket, persist, persist_as_worker};
