//! The structuriser: turns any CFG into `if`s, loops and `break`s, without duplicating a block.
//!
//! A block is emitted, in its own loop, at the first point that all of its incoming edges have fallen through to. That
//! is after the `if` or loop in which its paths diverged, so work-items reconverge before a barrier. Where edges to
//! different blocks fall through to one point, each sets a *destination* variable, and the blocks are guarded by tests
//! of it. Code that was structured in the source needs no such test.

use super::loops::{Edges, Loops, join};
use crate::analysis::cfg::Cfg;
use crate::diagnostic::{Diagnostic, Result};

/// How deep `if`s nest in one loop's body before the remaining blocks are deferred to that body's top level. Drivers
/// are slow or wrong on deep nests, which a long sequence of checks would give.
const MAX_IF_DEPTH: usize = 12;
/// Loops that are nested deeper than this keep their bodies flat.
const DEEP: usize = 32;

/// Blocks are numbered as in the [`Cfg`]. The number after the last is the kernel's exit.
#[derive(Debug)]
pub(super) enum Statement {
    /// The instructions of a block, without its terminator.
    Block(usize),
    /// Sets the phis of `to`, and the destination if that is tested.
    Edge {
        from: usize,
        to: usize,
    },
    If {
        condition: Condition,
        then: Vec<Self>,
        otherwise: Vec<Self>,
    },
    Loop {
        /// The blocks at which an iteration may start.
        starts: Vec<usize>,
        iteration: Vec<Self>,
    },
    Break,
    Continue,
}

#[derive(Debug)]
pub(super) enum Condition {
    /// The condition of this block's branch has this value.
    Branch(usize, bool),
    /// The destination is one of these.
    Destination(Vec<usize>),
}

pub(super) struct Structure {
    pub(super) statements: Vec<Statement>,
    /// For each block, whether a test of the destination must distinguish it from another.
    pub(super) tested: Vec<bool>,
}

pub(super) fn of(cfg: &Cfg<'_>) -> Result<Structure> {
    let count = cfg.blocks.len();
    let mut state = Structuriser {
        cfg,
        loops: &Loops::of(cfg),
        tested: vec![false; count + 1],
        deferred: vec![false; count],
        written: vec![false; count],
        breaks: Edges::new(),
    };
    let mut statements = Vec::new();
    let top = Nesting { inside: None, start: 0, depth: 0 };
    state.continue_from(Edges::from([(0, 0)]), top, &mut statements);
    if state.written.contains(&false) {
        return Err(Diagnostic::internal("the kernel's control flow could not be structured"));
    }
    Ok(Structure { statements, tested: state.tested })
}

/// The position in the nest of `if`s and loops at which statements are appended.
#[derive(Clone, Copy)]
struct Nesting {
    /// The innermost loop.
    inside: Option<usize>,
    /// The nesting depth of that loop's body.
    start: usize,
    depth: usize,
}

impl Nesting {
    fn nested(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    fn is_too_deep(self) -> bool {
        self.depth - self.start > if self.start < DEEP { MAX_IF_DEPTH } else { 1 }
    }
}

/// Each method that appends to `out` returns the edges that fall through the appended code.
struct Structuriser<'c, 'm> {
    cfg: &'c Cfg<'m>,
    loops: &'c Loops,
    tested: Vec<bool>,
    deferred: Vec<bool>,
    written: Vec<bool>,
    /// The edges that break from the innermost loop.
    breaks: Edges,
}

impl Structuriser<'_, '_> {
    /// Emits every block and loop that becomes ready after `edges`.
    fn continue_from(
        &mut self,
        mut edges: Edges,
        nesting: Nesting,
        out: &mut Vec<Statement>,
    ) -> Edges {
        while let Some(entries) = self.next_entries(&edges, nesting) {
            let block = entries[0];
            if edges.len() == entries.len() {
                edges = self.block_or_loop(block, nesting, out);
                continue;
            }
            let condition = self.test(&edges, entries.clone());
            edges.retain(|to, _| !entries.contains(to));
            let mut then = Vec::new();
            let after = self.block_or_loop(block, nesting.nested(), &mut then);
            join(&mut edges, self.continue_from(after, nesting.nested(), &mut then));
            out.push(Statement::If { condition, then, otherwise: Vec::new() });
        }
        edges
    }

    /// The first block, or the entries of the first loop, whose incoming edges are all among `edges`.
    fn next_entries(&mut self, edges: &Edges, nesting: Nesting) -> Option<Vec<usize>> {
        edges.keys().find_map(|&block| {
            if *self.written.get(block)? {
                return None;
            }
            let entries = match self.loops.entered_by(nesting.inside, block) {
                Some(number) => self.loops.all[number].entries.clone(),
                None => Edges::from([(block, self.cfg.predecessors[block].len())]),
            };
            if entries.iter().any(|(to, count)| edges.get(to) < Some(count)) {
                return None;
            }
            let deferred = &mut self.deferred[*entries.keys().next()?];
            *deferred |= nesting.is_too_deep();
            (!*deferred || nesting.depth == nesting.start).then(|| entries.into_keys().collect())
        })
    }

    /// A test that distinguishes those of `edges` that lead to `destinations` from the rest.
    fn test(&mut self, edges: &Edges, destinations: Vec<usize>) -> Condition {
        edges.keys().for_each(|&to| self.tested[to] = true);
        Condition::Destination(destinations)
    }

    fn block_or_loop(&mut self, block: usize, nesting: Nesting, out: &mut Vec<Statement>) -> Edges {
        let Some(number) = self.loops.entered_by(nesting.inside, block) else {
            return self.block(block, nesting, out);
        };
        let inside =
            Nesting { inside: Some(number), start: nesting.depth + 1, depth: nesting.depth + 1 };
        let outer_breaks = std::mem::take(&mut self.breaks);
        let mut body = Vec::new();
        // Only back edges fall through, and the end of the body is an implicit `continue`.
        self.continue_from(self.loops.all[number].starts.clone(), inside, &mut body);
        let starts = self.loops.all[number].starts.keys().copied().collect();
        out.push(Statement::Loop { starts, iteration: body });
        let exits = std::mem::replace(&mut self.breaks, outer_breaks);
        self.break_if_outside(exits, nesting, out)
    }

    fn block(&mut self, from: usize, nesting: Nesting, out: &mut Vec<Statement>) -> Edges {
        self.written[from] = true;
        out.push(Statement::Block(from));
        let (on_true, on_false) = match self.cfg.successors[from][..] {
            [on_true, on_false] => (on_true, on_false),
            [to] => return self.edge(from, to, nesting, out),
            _ => return self.edge(from, self.cfg.blocks.len(), nesting, out),
        };
        let swap = nesting.inside.is_some_and(|number| self.loops.is_left_by(number, on_false));
        let (first, second) = if swap { (on_false, on_true) } else { (on_true, on_false) };
        let condition = Condition::Branch(from, !swap);
        let (then, mut edges) = self.arm(from, first, nesting);
        if edges.is_empty() {
            out.push(Statement::If { condition, then, otherwise: Vec::new() });
            return self.edge(from, second, nesting, out);
        }
        let (otherwise, more) = self.arm(from, second, nesting);
        out.push(Statement::If { condition, then, otherwise });
        join(&mut edges, more);
        edges
    }

    fn arm(&mut self, from: usize, to: usize, nesting: Nesting) -> (Vec<Statement>, Edges) {
        let mut arm = Vec::new();
        let edges = self.edge(from, to, nesting, &mut arm);
        let edges = self.continue_from(edges, nesting.nested(), &mut arm);
        (arm, edges)
    }

    fn edge(
        &mut self,
        from: usize,
        to: usize,
        nesting: Nesting,
        out: &mut Vec<Statement>,
    ) -> Edges {
        out.push(Statement::Edge { from, to });
        let edges = self.break_if_outside(Edges::from([(to, 1)]), nesting, out);
        if !edges.is_empty() && nesting.inside.is_some_and(|n| self.loops.has_back_edges(n, from)) {
            out.push(Statement::Continue);
            return Edges::new();
        }
        edges
    }

    fn break_if_outside(
        &mut self,
        edges: Edges,
        nesting: Nesting,
        out: &mut Vec<Statement>,
    ) -> Edges {
        let Some(number) = nesting.inside else { return edges };
        let (inside, outside): (Edges, Edges) =
            edges.iter().partition(|&(&to, _)| self.loops.contains(number, to));
        match (inside.is_empty(), outside.is_empty()) {
            (_, true) => {}
            (true, false) => out.push(Statement::Break),
            (false, false) => out.push(Statement::If {
                condition: self.test(&edges, outside.keys().copied().collect()),
                then: vec![Statement::Break],
                otherwise: Vec::new(),
            }),
        }
        join(&mut self.breaks, outside);
        inside
    }
}
