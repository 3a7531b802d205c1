//! Makes a kernel's variants, and runs LLVM's optimiser on them.
//!
//! [`prepare`] runs once, [`guard`] and [`hints`] for each variant, and [`gpu`] for each variant that a GPU gets.
//! [`elements`] is part of the first, and [`unroll`] and [`widen`] of the last.
//! The CPU target has an optimiser pipeline of its own.

pub(crate) mod address_spaces;
pub(crate) mod elements;
pub(crate) mod gpu;
pub(crate) mod guard;
pub(crate) mod hints;
pub(crate) mod prepare;
pub(crate) mod unroll;
pub(crate) mod widen;
