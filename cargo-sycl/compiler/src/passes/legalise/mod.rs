//! Lets only listed operations reach a target.
//!
//! [`host_code`] and [`Inlined`] replace what is the host's as the program is collected.
//! [`scalars`] and [`native`] each stand just before code is generated, and end by refusing what is
//! not on its list.

mod access;
mod alignment;
mod approximations;
mod contraction;
mod conversions;
mod copies;
mod disguise;
mod division;
mod hints;
mod host;
mod intrinsic;
mod listed;
mod native;
mod opaque;
mod operations;
mod scalars;
mod split;
mod term;
#[cfg(test)]
mod tests;

pub(crate) use self::access::common_alignment;
pub(crate) use self::approximations::approximations;
pub(crate) use self::conversions::{
    hide_converted_constants, keep_signs_of_zeros, separate_conversions,
};
pub(crate) use self::disguise::disguise;
pub(crate) use self::host::{Inlined, host_code, is_in_library};
pub(crate) use self::native::native;
pub(crate) use self::scalars::scalars;
pub(crate) use self::split::MULTIPLY_HIGH;
