//! Turns a checked kernel into one function that every work-item runs. The result is the same for all targets.

pub(crate) mod calls;
pub(crate) mod collective_memory;
pub(crate) mod fast_math;
pub(crate) mod heap;
pub(crate) mod hierarchy;
pub(crate) mod line_info;
pub(crate) mod matrices;
pub(crate) mod text;
