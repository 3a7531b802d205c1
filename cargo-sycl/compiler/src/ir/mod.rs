//! The conventions of this compiler's IR, and the settings that a target gives to passes.

pub(crate) mod builtin;
pub(crate) mod capabilities;
pub(crate) mod expr;
pub(crate) mod intrinsic;
pub(crate) mod launch;
pub(crate) mod leader_loop;
pub(crate) mod linking;
pub(crate) mod local_memory;
pub(crate) mod sites;
pub(crate) mod workarounds;
