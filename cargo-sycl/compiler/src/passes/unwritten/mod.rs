//! Keeps addresses out of the bytes that a value does not use, such as the rest of an enum's short variant.
//! [`pointers`](super::pointers) could not tell an address there from one that is meant.
//!
//! One gets there in two ways. LLVM lets an undefined byte be whatever saves an instruction, such as the other
//! side of a `select`, so those become [`zeros`]. And rustc writes a variant over an older one without a word
//! about the rest, which for [`enums`] of a known type is marked. Both need code that LLVM has not optimised.

pub(crate) mod enums;
mod origins;
mod tag;
pub(crate) mod zeros;
