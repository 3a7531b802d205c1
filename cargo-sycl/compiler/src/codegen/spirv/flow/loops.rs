//! The loop nesting forest of any CFG, reducible or not.
//!
//! A loop is a strongly connected component. Some of its edges are chosen as *back edges*, and the components that
//! remain without those are its inner loops.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::cycles::{convergence_scope, cycles};
use crate::analysis::uniformity::Scope;

/// The most instructions of an exit block that is emitted inside its loop.
const SHORT_EXIT: usize = 32;

/// A multiset of edges: how many lead to each block.
pub(super) type Edges = BTreeMap<usize, usize>;

pub(super) fn join(edges: &mut Edges, more: impl IntoIterator<Item = (usize, usize)>) {
    more.into_iter().for_each(|(to, count)| *edges.entry(to).or_default() += count);
}

pub(super) struct Loop {
    parent: Option<usize>,
    /// The edges that enter it.
    pub(super) entries: Edges,
    /// Those and the back edges: all the edges that start an iteration.
    pub(super) starts: Edges,
    /// If set, the back edges are the edges out of the convergence points of this scope, rather than those into the
    /// loop's entries.
    back_edge_scope: Option<Scope>,
}

pub(super) struct Loops {
    pub(super) all: Vec<Loop>,
    /// For each block, the innermost loop that it is emitted in.
    innermost: Vec<Option<usize>>,
    /// For each block, whether it is an exit block that is emitted inside its loop.
    is_inlined_exit: Vec<bool>,
    /// For each block, the widest scope of its convergence points.
    scopes: Vec<Option<Scope>>,
}

impl Loops {
    pub(super) fn of(cfg: &Cfg<'_>) -> Self {
        let count = cfg.blocks.len();
        let mut loops = Self {
            all: Vec::new(),
            innermost: vec![None; count],
            is_inlined_exit: vec![false; count],
            scopes: cfg.blocks.iter().copied().map(convergence_scope).collect(),
        };
        let post_dominators = cfg.post_dominators();
        let mut pending = vec![(None, cycles(cfg, &(0..count).collect(), |_, _| false))];
        while let Some((parent, siblings)) = pending.pop() {
            for blocks in siblings {
                let edges_in = |chosen: &dyn Fn(usize, usize) -> bool| {
                    let edges = blocks.iter().map(|&to| {
                        (to, cfg.predecessors[to].iter().filter(|&&from| chosen(from, to)).count())
                    });
                    edges.filter(|&(_, count)| count > 0).collect::<Edges>()
                };
                let entries = edges_in(&|from, _| !blocks.contains(&from));
                let widest = blocks.iter().filter_map(|&block| loops.scopes[block]).max();
                let back_edge_scope = widest.filter(|_| {
                    may_diverge_in_iterations(cfg, &post_dominators, &blocks, &entries)
                });
                let is_back_edge = |from: usize, to| match back_edge_scope {
                    Some(_) => loops.scopes[from] == back_edge_scope,
                    None => entries.contains_key(&to),
                };
                let starts =
                    edges_in(&|from, to| !blocks.contains(&from) || is_back_edge(from, to));
                let number = Some(loops.all.len());
                pending.push((number, cycles(cfg, &blocks, is_back_edge)));
                blocks.into_iter().for_each(|block| loops.innermost[block] = number);
                loops.all.push(Loop { parent, entries, starts, back_edge_scope });
            }
        }
        loops.inline_short_exits(cfg);
        loops
    }

    /// Where a loop has several exit blocks, emits the short ones as `if c { exit; break }`. They usually share a
    /// successor, and then no test is needed after the loop.
    fn inline_short_exits(&mut self, cfg: &Cfg<'_>) {
        let mut exits = vec![Vec::new(); self.all.len()];
        for (from, successors) in cfg.successors.iter().enumerate() {
            if let Some(number) = self.innermost[from] {
                exits[number].extend(successors.iter().filter(|&&to| !self.contains(number, to)));
            }
        }
        let is_short = |block: usize| {
            let only_joins = match cfg.successors[block][..] {
                [to] => to > block && cfg.dominator(to) != Some(block),
                ref others => others.is_empty(),
            };
            only_joins
                && cfg.predecessors[block].len() == 1
                && cfg.blocks[block].instructions().len() <= SHORT_EXIT
                && self.scopes[block].is_none()
        };
        for (number, exits) in exits.into_iter().enumerate() {
            if exits.len() > 1 && self.all[number].back_edge_scope.is_none() {
                for exit in exits.into_iter().filter(|&exit| is_short(exit)) {
                    (self.innermost[exit], self.is_inlined_exit[exit]) = (Some(number), true);
                }
            }
        }
    }

    /// The loops that `block` is emitted in, innermost first. The kernel's exit is in none.
    fn enclosing(&self, block: usize) -> impl Iterator<Item = usize> {
        let innermost = self.innermost.get(block).copied().flatten();
        std::iter::successors(innermost, |&inner| self.all[inner].parent)
    }

    pub(super) fn contains(&self, number: usize, block: usize) -> bool {
        self.enclosing(block).any(|outer| outer == number)
    }

    /// The outermost loop inside `current` that contains `block`.
    pub(super) fn entered_by(&self, current: Option<usize>, block: usize) -> Option<usize> {
        self.enclosing(block).take_while(|&number| Some(number) != current).last()
    }

    /// Whether an edge from the loop to `block` exits the loop.
    pub(super) fn is_left_by(&self, number: usize, block: usize) -> bool {
        !self.contains(number, block) || self.is_inlined_exit[block]
    }

    /// Whether the edges from `block` that stay in the loop are back edges, and so must skip the rest of its body.
    pub(super) fn has_back_edges(&self, number: usize, block: usize) -> bool {
        self.scopes[block].is_some() && self.scopes[block] == self.all[number].back_edge_scope
    }
}

/// Whether work-items that all reach one block of a loop may do so in different iterations, if an iteration starts at
/// an entry. That happens when two nested loops share a header, or a loop is irreducible. It would let some work-items
/// run a barrier without the rest.
fn may_diverge_in_iterations(
    cfg: &Cfg<'_>,
    post_dominators: &[PostDominator],
    blocks: &BTreeSet<usize>,
    entries: &Edges,
) -> bool {
    let [header] = entries.keys().copied().collect::<Vec<_>>()[..] else { return true };
    let next = |&block: &usize| match post_dominators[block] {
        PostDominator::Block(next) if blocks.contains(&next) => Some(next),
        _ => None,
    };
    let join = std::iter::successors(next(&header), next).last();
    join.is_some_and(|join| {
        cfg.reachable_after(header, |b| b == join || !blocks.contains(&b))[header]
    })
}
