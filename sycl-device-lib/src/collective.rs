//! Group functions and algorithms: shuffles, votes, reductions, scans and joint matrices.
//!
//! Only [`primitives`] differs between an image and the host. The algorithms built on it are the same
//! code on both, so the host rounds floats as any device with the same sub-group size does.

mod lane_mask;
#[cfg(feature = "half")]
mod matrix;
mod primitives;
mod sub_group;
mod work_group;

pub use self::lane_mask::LaneMask;
#[cfg(feature = "half")]
pub use self::matrix::{LeftMatrix, RightMatrix, SumMatrix};
pub use self::sub_group::SubGroup;
pub use self::work_group::{LocalId, WorkGroup};
