//! Expands the operations and splits the types that a target lacks.
//!
//! [`scalars`] does so for the SPIR-V translator, the vectoriser and the [`interpreter`]. LLVM's NVPTX back end takes
//! far more, so that target uses only some of these parts. Both end by refusing what is not on their [list](listed).

mod access;
mod alignment;
mod approximations;
mod contraction;
pub(crate) mod copies;
pub(crate) mod hints;
pub(crate) mod interpreter;
pub(crate) mod listed;
pub(crate) mod opaque;
pub(crate) mod operations;
mod scalars;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use self::approximations::approximations;
pub(crate) use self::scalars::scalars;
pub(crate) use self::split::{MULTIPLY_HIGH, multiply_high};
