//! The stages between the host's bitcode and a target, a pass to a file.

pub(crate) mod arguments;
pub(crate) mod calls;
pub(crate) mod check;
pub(crate) mod collect;
pub(crate) mod collectives;
pub(crate) mod constants;
pub(crate) mod converge;
pub(crate) mod demote;
pub(crate) mod extract;
pub(crate) mod failures;
pub(crate) mod guard;
pub(crate) mod hierarchy;
pub(crate) mod hints;
pub(crate) mod legalise;
pub(crate) mod lines;
pub(crate) mod local_memory;
pub(crate) mod matrices;
pub(crate) mod optimise;
pub(crate) mod panics;
pub(crate) mod portable;
pub(crate) mod printing;
pub(crate) mod prune;
pub(crate) mod relax;
pub(crate) mod simplify;
pub(crate) mod waits;
