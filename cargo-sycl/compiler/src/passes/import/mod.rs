//! Finds the kernels in the host's bitcode, and gives each a module of its own without host-only
//! code.
//!
//! [`collect`] and [`simplify`] work on all kernels at once, and call the other passes. [`extract`]
//! then copies one kernel out.

mod allocation;
pub(crate) mod collect;
pub(crate) mod extract;
mod hash_keys;
pub(crate) mod host;
mod large_functions;
pub(crate) mod merge_barriers;
mod panics;
mod printing;
pub(crate) mod simplify;
pub(crate) mod zero_undefined;
