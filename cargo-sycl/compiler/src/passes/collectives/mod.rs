//! Lowers the steps of group and sub-group collectives, whose algorithms are in `sycl-device-lib`.
//!
//! - [`scratch`] gives work-group collectives their memory, before the kernel is optimised.
//! - [`meetings`] then sees to it that all lanes of a sub-group come to each step, or fail together.
//! - [`lanes`] leaves only what a target has instructions for.
//!
//! A meeting of the work-group is a barrier, and so is left to [`failures`](super::failures).

pub(crate) mod lanes;
pub(crate) mod meetings;
pub(crate) mod scratch;
