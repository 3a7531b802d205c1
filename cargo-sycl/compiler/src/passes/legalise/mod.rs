//! Legalisation: expands the operations and splits the types that a target lacks.
//!
//! [`scalars()`] legalises for the SPIR-V translator, the vectoriser and the [`interpreter`]. LLVM's NVPTX back end
//! accepts far more, so that target uses only some of these parts. Both end by checking that all that is left is
//! [`supported`].

mod access;
mod alignment;
mod approximations;
mod contraction;
pub(crate) mod copies;
pub(crate) mod hints;
pub(crate) mod interpreter;
pub(crate) mod operations;
mod scalars;
mod split;
pub(crate) mod supported;
#[cfg(test)]
mod tests;

pub(crate) use self::approximations::approximations;
pub(crate) use self::scalars::scalars;
pub(crate) use self::split::{MULTIPLY_HIGH, multiply_high};
