//! Lets only listed operations reach a target.
//!
//! [`scalars`] and [`native`] each stand just before one code generator, and end by refusing what is
//! not on its list.

mod access;
mod alignment;
mod copies;
mod hints;
mod intrinsic;
mod listed;
mod native;
mod operations;
mod scalars;
mod split;
mod term;
#[cfg(test)]
mod tests;

pub(crate) use self::native::native;
pub(crate) use self::scalars::scalars;
