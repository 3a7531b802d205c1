//! Finds the cycles of a control-flow graph, reducible or not, as nested strongly connected
//! components.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::cfg::Cfg;
use super::uniformity::Scope;
use crate::ir::builtin::Builtin;
use crate::llvm::Block;

/// The widest scope of any convergent operation in `block`.
pub(crate) fn convergence_scope(block: Block<'_>) -> Option<Scope> {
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
    /// The blocks with a predecessor outside the loop. An irreducible loop has several.
    pub(crate) entries: BTreeSet<usize>,
}

/// The loops among `blocks`, outer ones first.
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

/// The blocks of an outermost loop that is irreducible and contains a convergent operation.
pub(crate) fn irreducible_convergent_loop(cfg: &Cfg<'_>) -> Option<BTreeSet<usize>> {
    let is_convergent =
        |it: &Loop| it.blocks.iter().any(|&block| convergence_scope(cfg.blocks[block]).is_some());
    let mut all = loops(cfg, &(0..cfg.blocks.len()).collect()).into_iter();
    all.find(|it| it.entries.len() > 1 && is_convergent(it)).map(|it| it.blocks)
}

/// The strongly connected components of `blocks` that have a cycle, without the `ignored` edges. They are in the
/// order of their first blocks.
pub(crate) fn cycles(
    cfg: &Cfg<'_>,
    blocks: &BTreeSet<usize>,
    ignored: impl Fn(usize, usize) -> bool,
) -> Vec<BTreeSet<usize>> {
    let edges =
        blocks.iter().flat_map(|&from| cfg.successors[from].iter().map(move |&to| (from, to)));
    let graph: DiGraphMap<_, ()> =
        edges.filter(|&(from, to)| blocks.contains(&to) && !ignored(from, to)).collect();
    let mut components = kosaraju_scc(&graph);
    components.retain(|it| it.len() > 1 || graph.contains_edge(it[0], it[0]));
    let mut cycles: Vec<_> = components.into_iter().map(BTreeSet::from_iter).collect();
    cycles.sort_unstable();
    cycles
}
