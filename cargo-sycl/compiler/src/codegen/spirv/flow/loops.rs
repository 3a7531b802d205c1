//! The loops of any control-flow graph.
//!
//! A loop is a strongly connected set of blocks. Some of its edges are chosen to go *back*, and what is
//! still strongly connected without those is its inner loops.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::cycles::{convergence_scope, cycles};
use crate::analysis::uniformity::Scope;

/// The most instructions of a block that is written inside the loop that it leaves.
const SHORT_EXIT: usize = 32;

/// Some edges: how many there are to each block.
pub(super) type Edges = BTreeMap<usize, usize>;

pub(super) fn join(edges: &mut Edges, more: impl IntoIterator<Item = (usize, usize)>) {
    more.into_iter().for_each(|(to, count)| *edges.entry(to).or_default() += count);
}

pub(super) struct Loop {
    parent: Option<usize>,
    /// The edges into it from outside.
    pub(super) entries: Edges,
    /// Those and the edges that go back: all that reach the start of its body.
    pub(super) starts: Edges,
    /// If given, the edges that go back are those out of the blocks where so many items meet, rather than
    /// those into its entries.
    turns_at: Option<Scope>,
}

pub(super) struct Loops {
    pub(super) all: Vec<Loop>,
    /// For each block, the innermost loop that it is written in.
    innermost: Vec<Option<usize>>,
    /// For each block, whether it is written in a loop that it has left.
    adopted: Vec<bool>,
    /// For each block, the most items that must run it together.
    meetings: Vec<Option<Scope>>,
}

impl Loops {
    pub(super) fn of(cfg: &Cfg<'_>) -> Self {
        let count = cfg.blocks.len();
        let mut loops = Self {
            all: Vec::new(),
            innermost: vec![None; count],
            adopted: vec![false; count],
            meetings: cfg.blocks.iter().copied().map(convergence_scope).collect(),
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
                let widest = blocks.iter().filter_map(|&block| loops.meetings[block]).max();
                let turns_at = widest
                    .filter(|_| may_fall_out_of_step(cfg, &post_dominators, &blocks, &entries));
                let goes_back = |from: usize, to| match turns_at {
                    Some(_) => loops.meetings[from] == turns_at,
                    None => entries.contains_key(&to),
                };
                let starts = edges_in(&|from, to| !blocks.contains(&from) || goes_back(from, to));
                let number = Some(loops.all.len());
                pending.push((number, cycles(cfg, &blocks, goes_back)));
                blocks.into_iter().for_each(|block| loops.innermost[block] = number);
                loops.all.push(Loop { parent, entries, starts, turns_at });
            }
        }
        loops.adopt_short_exits(cfg);
        loops
    }

    /// Where a loop has several exits, writes the short ones as `if c { exit; break }`. They mostly
    /// lead to one place, and then nothing has to be tested after the loop.
    fn adopt_short_exits(&mut self, cfg: &Cfg<'_>) {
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
                && self.meetings[block].is_none()
        };
        for (number, exits) in exits.into_iter().enumerate() {
            if exits.len() > 1 && self.all[number].turns_at.is_none() {
                for exit in exits.into_iter().filter(|&exit| is_short(exit)) {
                    (self.innermost[exit], self.adopted[exit]) = (Some(number), true);
                }
            }
        }
    }

    /// The loops that `block` is written in, from the inside. The number after the last block has none.
    fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        let innermost = self.innermost.get(block).copied().flatten();
        std::iter::successors(innermost, |&inner| self.all[inner].parent)
    }

    pub(super) fn contains(&self, number: usize, block: usize) -> bool {
        self.around(block).any(|outer| outer == number)
    }

    /// The outermost loop inside `current` that holds `block`.
    pub(super) fn entered_by(&self, current: Option<usize>, block: usize) -> Option<usize> {
        self.around(block).take_while(|&number| Some(number) != current).last()
    }

    /// Whether control that goes from the loop to `block` does not come round again.
    pub(super) fn is_left_by(&self, number: usize, block: usize) -> bool {
        !self.contains(number, block) || self.adopted[block]
    }

    /// Whether the edges from `block` that stay in the loop must skip the rest of its body.
    pub(super) fn turns_after(&self, number: usize, block: usize) -> bool {
        self.meetings[block].is_some() && self.meetings[block] == self.all[number].turns_at
    }
}

/// Whether work-items that will all reach one place in a loop may take different numbers of turns to
/// get there, if a turn starts at an entry. That happens when two nested loops share a header, or a loop
/// has several entries, and would let some items run a barrier without the rest.
fn may_fall_out_of_step(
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
    let meeting = std::iter::successors(next(&header), next).last();
    meeting.is_some_and(|meeting| {
        cfg.reachable_after(header, |b| b == meeting || !blocks.contains(&b))[header]
    })
}
