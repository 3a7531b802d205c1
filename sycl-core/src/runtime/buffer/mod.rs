//! Untyped buffers. A [`Storage`] has a copy on the host and a replica on each device that uses it.
//!
//! For each byte range it tracks which copies are current, which submissions and graph nodes use it, and
//! which writes to it have failed. Commands get their implicit dependencies from that state.

mod access;
mod borrowed;
mod coherence;
mod epoch;
mod pending;
mod readback;
mod segment;
mod storage;

pub(crate) use self::access::{Access, AccessMode};
pub(crate) use self::borrowed::BorrowedSlice;
pub(crate) use self::epoch::Epoch;
pub(crate) use self::segment::{HostState, Segment};
pub(crate) use self::storage::{InitialContents, LockedStorage, Storage};
