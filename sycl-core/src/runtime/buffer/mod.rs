//! The runtime's `buffer` layer.

mod access;
mod coherence;
mod epoch;
mod pending;
mod segment;
mod storage;

pub(crate) use self::access::{Access, Mode};
pub(crate) use self::epoch::Epoch;
pub(crate) use self::segment::{OnHost, Segment};
pub(crate) use self::storage::{Locked, Origin, Storage};
