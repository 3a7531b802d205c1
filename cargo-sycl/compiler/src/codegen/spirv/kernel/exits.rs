//! Finds the branches whose divergence a driver may overlook.
//!
//! If items leave an inner loop after different numbers of turns, a test in it of what looks like a uniform
//! counter ends the outer loops at different turns too. Intel's CPU runtime misses that, and gives every lane
//! the first one's values. A `for` with a `continue` is enough, since LLVM makes a nest of its two ways back.

use std::collections::HashSet;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::llvm::Value;

/// The divergent branches that leave loops with several ways back in all.
pub(super) fn from_nests<'m>(cfg: &Cfg<'m>) -> HashSet<Value<'m>> {
    let blocks = 0..cfg.blocks.len();
    let mut ways_back = vec![0; blocks.len()];
    for header in blocks.clone() {
        let inside = cfg.natural_loop(header);
        let latches = cfg.predecessors[header].iter().filter(|&&from| inside[from]).count();
        for block in blocks.clone().filter(|&block| inside[block]) {
            if cfg.successors[block].iter().any(|&to| !inside[to]) {
                ways_back[block] += latches;
            }
        }
    }
    let exits = blocks.filter(|&block| ways_back[block] > 1);
    let mut exits: HashSet<_> = exits.map(|block| cfg.blocks[block].terminator()).collect();
    if !exits.is_empty() {
        let uniformity = Uniformity::of(cfg, Scope::WorkGroup);
        exits.retain(|&branch| uniformity.diverges(branch));
    }
    exits
}
