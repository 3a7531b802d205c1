//! Memory management that needs only a driver: the pool of device blocks, host allocations, and the
//! staging streams that make blocking copies between the two.

mod host;
mod parallel_copy;
mod pool;
mod staging;

pub(crate) use self::host::{HostMemory, MIN_ALIGNMENT, no_host_memory};
pub(crate) use self::pool::{Block, ExternalOwner, Pool, Reuse, UsmKind, block_size};
pub(crate) use self::staging::{Direction, StagingPool, StagingStream};
