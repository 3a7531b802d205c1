//! The control-flow graph of a function, with dominators, post-dominators and reachability.

use std::collections::HashMap;

use petgraph::adj::UnweightedList;
use petgraph::algo::dominators;

use crate::llvm::{Block, Opcode, Value};

/// A snapshot of a function's reachable blocks, numbered in reverse post-order: the entry is 0, and
/// a block comes after its dominators.
pub(crate) struct Cfg<'m> {
    pub(crate) blocks: Vec<Block<'m>>,
    /// One for each edge, so a block may repeat.
    pub(crate) successors: Vec<Vec<usize>>,
    pub(crate) predecessors: Vec<Vec<usize>>,
    numbers: HashMap<Block<'m>, usize>,
    dominators: Vec<Option<usize>>,
}

impl<'m> Cfg<'m> {
    pub(crate) fn of(function: Value<'m>) -> Self {
        let blocks = reverse_post_order(function.entry_block(), Block::successors);
        let numbers: HashMap<_, _> =
            blocks.iter().enumerate().map(|(n, &block)| (block, n)).collect();
        let successors: Vec<Vec<_>> = blocks
            .iter()
            .map(|block| block.successors().iter().map(|to| numbers[to]).collect())
            .collect();
        let predecessors = reversed(&successors);
        let dominators = immediate_dominators(0, &successors);
        Self { blocks, successors, predecessors, numbers, dominators }
    }

    /// `None` for a block that cannot be reached.
    pub(crate) fn number(&self, block: Block<'m>) -> Option<usize> {
        self.numbers.get(&block).copied()
    }

    /// The immediate dominator; `None` for the entry.
    pub(crate) fn dominator(&self, block: usize) -> Option<usize> {
        self.dominators[block]
    }

    /// Whether every path to `block` passes `dominator`, which may be the same block.
    pub(crate) fn dominates(&self, dominator: usize, block: usize) -> bool {
        let mut upwards = std::iter::successors(Some(block), |&block| self.dominator(block));
        upwards.find(|&block| block <= dominator) == Some(dominator)
    }

    /// The immediate post-dominator of each block. Paths that never return are ignored.
    pub(crate) fn post_dominators(&self) -> Vec<PostDominator> {
        let exit = self.blocks.len();
        let mut forward = self.successors.clone();
        for (block, successors) in self.blocks.iter().zip(&mut forward) {
            successors.extend((block.terminator().opcode() == Opcode::Ret).then_some(exit));
        }
        forward.push(Vec::new());
        let tree = immediate_dominators(exit, &reversed(&forward));
        let classify = |&parent: &Option<usize>| match parent {
            None => PostDominator::NeverReturns,
            Some(block) if block == exit => PostDominator::Return,
            Some(block) => PostDominator::Block(block),
        };
        tree[..exit].iter().map(classify).collect()
    }

    /// Marks the blocks that are reachable from the successors of `block`. The search does not
    /// enter a block that `is_blocked`.
    pub(crate) fn reachable_after(
        &self,
        block: usize,
        is_blocked: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        flood_fill(&self.successors, &self.successors[block], is_blocked)
    }

    /// Marks `blocks` and every block from which one of them is reachable.
    pub(crate) fn reaching(&self, blocks: &[usize]) -> Vec<bool> {
        self.reaching_within(blocks, |_| false)
    }

    /// Like [`reaching`](Self::reaching), but does not enter a block that `is_blocked`.
    pub(crate) fn reaching_within(
        &self,
        blocks: &[usize],
        is_blocked: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        flood_fill(&self.predecessors, blocks, is_blocked)
    }

    /// Marks the blocks of the natural loop with this `header`. Marks none if it has no back edge.
    pub(crate) fn natural_loop(&self, header: usize) -> Vec<bool> {
        let mut latches = self.predecessors[header].clone();
        latches.retain(|&from| self.dominates(header, from));
        let mut inside = flood_fill(&self.predecessors, &latches, |block| block == header);
        inside[header] = !latches.is_empty();
        inside
    }
}

fn flood_fill(
    edges: &[Vec<usize>],
    starts: &[usize],
    is_blocked: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; edges.len()], starts.to_vec());
    while let Some(next) = pending.pop() {
        if !is_blocked(next) && !std::mem::replace(&mut reached[next], true) {
            pending.extend(&edges[next]);
        }
    }
    reached
}

/// The immediate post-dominator of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PostDominator {
    Block(usize),
    /// The virtual exit: its paths return without a common block.
    Return,
    NeverReturns,
}

/// The nodes that are reachable from `root`, in reverse post-order.
pub(crate) fn reverse_post_order<N: Copy + Eq + std::hash::Hash>(
    root: N,
    successors: impl Fn(N) -> Vec<N>,
) -> Vec<N> {
    let mut seen = std::collections::HashSet::from([root]);
    let (mut order, mut stack) = (Vec::new(), vec![(root, successors(root))]);
    while let Some((node, pending)) = stack.last_mut() {
        match pending.pop() {
            Some(next) if seen.insert(next) => stack.push((next, successors(next))),
            Some(_) => {}
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, successors) in successors.iter().enumerate() {
        successors.iter().for_each(|&to| predecessors[to].push(from));
    }
    predecessors
}

/// The root, and nodes that it does not reach, have `None`.
fn immediate_dominators(root: usize, successors: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut graph = UnweightedList::<usize>::with_capacity(successors.len());
    for targets in successors {
        graph.add_node_from_edges(targets.iter().map(|&to| (to, ())));
    }
    let tree = dominators::simple_fast(&graph, root);
    (0..successors.len()).map(|node| tree.immediate_dominator(node)).collect()
}
