//! Analyses that several passes share. None of them changes the IR.

pub(crate) mod atomics;
pub(crate) mod call_graph;
pub(crate) mod cfg;
pub(crate) mod cycles;
pub(crate) mod feature_uses;
pub(crate) mod folding;
pub(crate) mod group_sizes;
pub(crate) mod origin;
pub(crate) mod points_to;
pub(crate) mod racing_loads;
pub(crate) mod specialisable;
pub(crate) mod spin_loops;
pub(crate) mod uniformity;
pub(crate) mod unwinding;
