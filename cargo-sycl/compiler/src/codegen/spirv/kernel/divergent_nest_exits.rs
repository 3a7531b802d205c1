//! Finds the branches that [`DIVERGENT_NEST_EXITS`](crate::ir::workarounds::Workarounds::DIVERGENT_NEST_EXITS) applies
//! to.
//!
//! If work-items leave an inner loop in different iterations, a test in it of a seemingly uniform counter makes the
//! outer loops divergent too. Intel's CPU runtime misses this temporal divergence. A `for` with a `continue` is enough,
//! since LLVM turns its two back edges into a loop nest.

use std::collections::HashSet;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::llvm::Value;

/// The divergent branches that exit loops with several back edges in total.
pub(super) fn find<'m>(cfg: &Cfg<'m>) -> HashSet<Value<'m>> {
    let blocks = 0..cfg.blocks.len();
    let mut back_edges = vec![0; blocks.len()];
    for header in blocks.clone() {
        let inside = cfg.natural_loop(header);
        let latches = cfg.predecessors[header].iter().filter(|&&from| inside[from]).count();
        for block in blocks.clone().filter(|&block| inside[block]) {
            if cfg.successors[block].iter().any(|&to| !inside[to]) {
                back_edges[block] += latches;
            }
        }
    }
    let exits = blocks.filter(|&block| back_edges[block] > 1);
    let mut exits: HashSet<_> = exits.map(|block| cfg.blocks[block].terminator()).collect();
    if !exits.is_empty() {
        let uniformity = Uniformity::of(cfg, Scope::WorkGroup);
        exits.retain(|&branch| uniformity.diverges(branch));
    }
    exits
}
