//! Lowering: replaces the builtins of an optimised kernel with those that a target implements.

pub(crate) mod arguments;
pub(crate) mod constants;
pub(crate) mod convergence;
pub(crate) mod emulate;
pub(crate) mod failure_record;
pub(crate) mod failures;
pub(crate) mod specialisation;
pub(crate) mod spin_loops;
pub(crate) mod sub_groups;
pub(crate) mod unwritten_memory;
