//! The runtime's `memory` layer.

mod host;
mod pool;
mod staging;

pub(crate) use self::host::{HostMemory, no_host_memory};
pub(crate) use self::pool::{Block, Owner, Pool, Reuse, UsmKind, block_size};
pub(crate) use self::staging::{Direction, Porter, StagingPool};
