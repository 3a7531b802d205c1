//! The runtime's `kernel` layer.

mod atomics;
mod cache;
mod shape;

pub(crate) use self::cache::{ClosureFacts, Executable, Programs};
pub(crate) use self::shape::{Shape, checked_count, in_pieces};
