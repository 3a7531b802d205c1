//! Linearises the CFG into the order in which a packet runs its blocks.
//!
//! The blocks form a tree. A block's parent is its immediate dominator or, if that lies in a loop which does not
//! contain the block, that loop's header. The order is a pre-order walk, so a skipped block skips all that it
//! dominates. Every edge leads forwards, if a back edge is taken to lead to its loop's end.

use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value};

#[derive(Clone, Copy)]
pub(super) enum Step {
    Enter(usize),
    /// The end of the loop with this header, where lanes may start another iteration.
    Repeat(usize),
    /// The end of this block's subtree.
    Leave(usize),
}

/// The index of a step. One past the last stands for the kernel's exit.
pub(super) type Position = usize;

#[derive(Clone, Default)]
pub(super) struct Node {
    /// Whether the block leads only to failures. It then has no step.
    pub(super) fails: bool,
    pub(super) parent: usize,
    /// Whether it comes after its parent's loop, rather than inside it.
    pub(super) follows_loop: bool,
    pub(super) children: Vec<usize>,
    pub(super) position: Position,
    /// For a loop header, the position of its loop's end.
    pub(super) repeat: Option<Position>,
    /// For a loop header, its loop's exit blocks.
    pub(super) exits: Vec<usize>,
    /// Whether all lanes that enter the parent reach this block, within the same iteration of the enclosing loop.
    pub(super) is_certain: bool,
}

pub(super) struct Order {
    pub(super) steps: Vec<Step>,
    /// One for each block.
    pub(super) nodes: Vec<Node>,
}

pub(super) fn is_convergent(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction).is_some_and(Builtin::is_convergent)
}

impl Order {
    /// Needs a reducible CFG.
    pub(super) fn of(cfg: &Cfg<'_>) -> Self {
        let needs_lanes = |&block: &usize| {
            let goes_on = |i: Value<'_>| i.opcode() == Opcode::Ret || is_convergent(i);
            block == 0 || cfg.blocks[block].instructions().into_iter().any(goes_on)
        };
        let live = cfg.reaching(&(0..cfg.blocks.len()).filter(needs_lanes).collect::<Vec<_>>());
        let nodes = live.iter().map(|&live| Node { fails: !live, ..Node::default() }).collect();
        let mut order = Self { steps: Vec::new(), nodes };
        let headers = order.build_tree(cfg);
        order.walk_tree(&headers);
        order.find_certain(cfg);
        order
    }

    /// Returns whether each block is a loop header.
    fn build_tree(&mut self, cfg: &Cfg<'_>) -> Vec<bool> {
        let count = cfg.blocks.len();
        // For each block, the headers of its enclosing loops, outermost first.
        let mut loops = vec![Vec::new(); count];
        for header in (0..count).filter(|&block| !self.nodes[block].fails) {
            let mut pending = cfg.predecessors[header].clone();
            pending.retain(|&from| from >= header);
            loops[header].extend((!pending.is_empty()).then_some(header));
            while let Some(block) = pending.pop() {
                if loops[block].last() != Some(&header) {
                    loops[block].push(header);
                    pending.extend(&cfg.predecessors[block]);
                }
            }
        }
        for block in 1..count {
            let Some(dominator) = cfg.dominator(block).filter(|_| !self.nodes[block].fails) else {
                continue;
            };
            let left =
                |from: usize| loops[from].iter().copied().filter(|it| !loops[block].contains(it));
            let outermost = left(dominator).next();
            let parent = outermost.unwrap_or(dominator);
            (self.nodes[block].parent, self.nodes[block].follows_loop) =
                (parent, outermost.is_some());
            self.nodes[parent].children.push(block);
            for header in cfg.predecessors[block].iter().flat_map(|&from| left(from)) {
                self.nodes[header].exits.push(block);
            }
        }
        (0..count).map(|block| loops[block].last() == Some(&block)).collect()
    }

    fn walk_tree(&mut self, headers: &[bool]) {
        let mut pending = vec![Step::Enter(0)];
        while let Some(step) = pending.pop() {
            match step {
                Step::Enter(block) => {
                    self.nodes[block].position = self.steps.len();
                    let children = self.nodes[block].children.iter().rev();
                    let (after, inside): (Vec<_>, Vec<_>) =
                        children.partition(|&&child| self.nodes[child].follows_loop);
                    pending.push(Step::Leave(block));
                    pending.extend(after.into_iter().map(|&child| Step::Enter(child)));
                    pending.extend(headers[block].then_some(Step::Repeat(block)));
                    pending.extend(inside.into_iter().map(|&child| Step::Enter(child)));
                }
                Step::Repeat(header) => self.nodes[header].repeat = Some(self.steps.len()),
                Step::Leave(_) => {}
            }
            self.steps.push(step);
        }
    }

    fn find_certain(&mut self, cfg: &Cfg<'_>) {
        let furthest = |step: &Step| match *step {
            Step::Enter(block) => self.targets(cfg, block).into_iter().max().unwrap_or(0),
            _ => 0,
        };
        let furthest: Vec<_> = self.steps.iter().map(furthest).collect();
        for block in 0..self.nodes.len() {
            let Node { parent, position, .. } = self.nodes[block];
            let since_parent = &furthest[self.nodes[parent].position..position];
            self.nodes[block].is_certain = since_parent.iter().all(|&target| target <= position);
        }
    }

    /// The position at which the lanes that take an edge become pending. Neither block may be a failing one.
    pub(super) fn target(&self, from: usize, to: usize) -> Position {
        self.nodes[to].repeat.filter(|_| to <= from).unwrap_or(self.nodes[to].position)
    }

    /// The positions that lanes may go to from `block`, unless they fail.
    pub(super) fn targets(&self, cfg: &Cfg<'_>, block: usize) -> Vec<Position> {
        if cfg.blocks[block].terminator().opcode() == Opcode::Ret {
            return vec![self.steps.len()];
        }
        let successors = cfg.successors[block].iter().filter(|&&to| !self.nodes[to].fails);
        let mut targets: Vec<_> = successors.map(|&to| self.target(block, to)).collect();
        targets.dedup();
        targets
    }
}
