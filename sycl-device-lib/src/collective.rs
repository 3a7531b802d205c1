//! Group functions and algorithms: shuffles, votes, reductions, scans and joint matrices.
//!
//! The algorithms are built on [`primitives`], and are the same code in an image and on the host, except
//! where [`on_host`] has a quicker way to the same result. So the host rounds floats as any device with the
//! same sub-group size does.

mod joint;
mod lane_mask;
#[cfg(feature = "half")]
mod matrix;
mod on_host;
mod primitives;
mod sub_group;
mod work_group;

pub use self::lane_mask::LaneMask;
#[cfg(feature = "half")]
pub use self::matrix::{LeftMatrix, RightMatrix, SumMatrix};
pub use self::sub_group::{SubGroup, for_each_span};
pub use self::work_group::{LocalId, WorkGroup};
