//! Finds work-items that may wait for each other. As lanes they could wait for ever, since one that has
//! left a loop stands still until the others have too.

use std::collections::HashSet;

use crate::analysis::cfg::{Cfg, PostDominator};
use crate::llvm::{Opcode, Ordering, Value};

/// Whether the end of some loop depends on what an atomic operation in it finds.
pub(super) fn polls(cfg: &Cfg<'_>) -> bool {
    let instructions = cfg.blocks.iter().flat_map(|block| block.instructions());
    let atomics: Vec<_> =
        instructions.filter(|&instruction| reads_atomically(instruction)).collect();
    if atomics.is_empty() {
        return false;
    }
    let joins = cfg.post_dominators();
    (0..cfg.blocks.len()).any(|header| {
        let inside = cfg.natural_loop(header);
        let block_inside = |value: Value<'_>| cfg.number(value.block()).filter(|&at| inside[at]);
        // A check that fails leaves the loop too, but ends all lanes.
        let is_exit = |&to: &usize| !inside[to] && joins[to] != PostDominator::NeverReturns;
        let (mut pending, mut seen) = (atomics.clone(), HashSet::new());
        while let Some(value) = pending.pop() {
            let Some(block) = block_inside(value).filter(|_| seen.insert(value)) else { continue };
            if value.condition().is_some() && cfg.successors[block].iter().any(is_exit) {
                return true;
            }
            pending.extend(value.users());
        }
        false
    })
}

fn reads_atomically(instruction: Value<'_>) -> bool {
    instruction.opcode() != Opcode::Store
        && instruction.is_used()
        && instruction.ordering().is_some_and(|ordering| ordering != Ordering::Unordered)
}
