//! The cycles of a control-flow graph, and the barriers and collectives in them.

use std::collections::BTreeSet;

use super::cfg::{Cfg, reverse_post_order};
use super::uniformity::Scope;
use crate::ir::builtin::Builtin;
use crate::llvm::Block;

/// The most work-items that must run `block` together.
pub(crate) fn meeting(block: Block<'_>) -> Option<Scope> {
    let builtins = block.instructions().into_iter().filter_map(Builtin::called_by);
    let scope = |builtin| match builtin {
        Builtin::Barrier | Builtin::VotingBarrier => Scope::WorkGroup,
        _ => Scope::SubGroup,
    };
    builtins.filter(|builtin| builtin.is_convergent()).map(scope).max()
}

/// A strongly connected set of blocks.
pub(crate) struct Loop {
    pub(crate) blocks: BTreeSet<usize>,
    /// Those with an edge from outside.
    pub(crate) entries: BTreeSet<usize>,
}

/// The loops among `blocks`, each before those inside it.
pub(crate) fn loops(cfg: &Cfg<'_>, blocks: &BTreeSet<usize>) -> Vec<Loop> {
    let (mut found, mut pending) = (Vec::new(), cycles(cfg, blocks, |_, _| false));
    while let Some(blocks) = pending.pop() {
        let is_entry = |&to: &usize| cfg.predecessors[to].iter().any(|from| !blocks.contains(from));
        let entries: BTreeSet<_> = blocks.iter().copied().filter(is_entry).collect();
        pending.extend(cycles(cfg, &blocks, |_, to| entries.contains(&to)));
        found.push(Loop { blocks, entries });
    }
    found
}

/// The blocks of an outermost loop that has several entries and a [`meeting`].
pub(crate) fn irreducible_with_meeting(cfg: &Cfg<'_>) -> Option<BTreeSet<usize>> {
    let meets = |it: &Loop| it.blocks.iter().any(|&block| meeting(cfg.blocks[block]).is_some());
    let mut all = loops(cfg, &(0..cfg.blocks.len()).collect()).into_iter();
    all.find(|it| it.entries.len() > 1 && meets(it)).map(|it| it.blocks)
}

/// The strongly connected parts of `blocks` that have a cycle, without the `ignored` edges.
/// This is Kosaraju's algorithm.
pub(crate) fn cycles(
    cfg: &Cfg<'_>,
    blocks: &BTreeSet<usize>,
    ignored: impl Fn(usize, usize) -> bool,
) -> Vec<BTreeSet<usize>> {
    let successors = |from: Option<usize>| match from {
        None => blocks.iter().copied().map(Some).collect(),
        Some(from) => {
            let successors = cfg.successors[from].iter().copied();
            successors.filter(|&to| blocks.contains(&to) && !ignored(from, to)).map(Some).collect()
        }
    };
    let (mut unplaced, mut cycles) = (blocks.clone(), Vec::new());
    for first in reverse_post_order(None, successors).into_iter().flatten() {
        if !unplaced.contains(&first) {
            continue;
        }
        // `first` joins its own part only if an edge leads back to it.
        let (mut part, mut pending) = (BTreeSet::new(), vec![first]);
        while let Some(to) = pending.pop() {
            for &from in &cfg.predecessors[to] {
                if !ignored(from, to) && unplaced.remove(&from) {
                    part.insert(from);
                    pending.push(from);
                }
            }
        }
        unplaced.remove(&first);
        cycles.extend((!part.is_empty()).then_some(part));
    }
    cycles
}
