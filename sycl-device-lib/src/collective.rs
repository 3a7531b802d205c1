//! What the items of a work-group or a sub-group compute together.
//!
//! [`lanes`] is all that differs between an image and the host. The algorithms above it are the same
//! code on both, so the host's floats are those of any device whose sub-groups are as wide.

mod lane_mask;
mod lanes;
#[cfg(feature = "half")]
mod matrix;
mod sub_group;
mod work_group;

pub use self::lane_mask::LaneMask;
#[cfg(feature = "half")]
pub use self::matrix::{LeftMatrix, RightMatrix, SumMatrix};
pub use self::sub_group::SubGroup;
pub use self::work_group::{LocalId, WorkGroup};
