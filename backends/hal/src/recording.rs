//! Command sequences that a driver prepares once and replays, such as CUDA graphs.

use std::any::Any;

use crate::{Allocation, Kernel};

/// One operation of a [`Recording`], with the arguments of the [`Stream`](crate::Stream) method of
/// the same name.
#[expect(missing_docs, reason = "described at those methods")]
pub enum Step<'a> {
    Launch { kernel: &'a dyn Kernel, groups: [u32; 3], parameters: Vec<u64> },
    Copy { from: (&'a dyn Allocation, u64), to: (&'a dyn Allocation, u64), bytes: u64 },
    Fill { to: &'a dyn Allocation, offset: u64, bytes: u64, word: u32 },
}

/// Steps that run in order, on any stream of their device.
pub trait Recording: Any + Send + Sync {}
