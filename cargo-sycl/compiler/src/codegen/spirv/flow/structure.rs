//! Turns any control-flow graph into `if`s, loops and `break`s, with each block written once.
//!
//! A block is written at the first place that all the edges into it have fallen through to, in the loop
//! that it belongs to. That is after the `if` or loop where its paths parted, so work-items meet again
//! before a barrier. Where control that is heading for different blocks falls through to one place,
//! each edge notes its *destination* and the blocks are guarded by tests of that. Code that was
//! structured in the source needs no such test.

use super::loops::{Edges, Loops, join};
use crate::analysis::cfg::Cfg;
use crate::diagnostic::{Diagnostic, Result};

/// How deep `if`s nest in one loop's body before the rest is put off to that body's top level. Drivers
/// are slow or wrong on deep nests, and a long run of checks would make one.
const NESTING: usize = 12;
/// Loops that start deeper than this keep their bodies flat.
const DEEP: usize = 32;

/// Blocks are numbered as in the [`Cfg`]. The number after the last is the kernel's end.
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
        /// The blocks that control may be heading for at the start of a turn.
        starts: Vec<usize>,
        turn: Vec<Self>,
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
    /// For each destination, whether a test must tell it from another.
    pub(super) tested: Vec<bool>,
}

pub(super) fn of(cfg: &Cfg<'_>) -> Result<Structure> {
    let count = cfg.blocks.len();
    let mut writer = Writer {
        cfg,
        loops: &Loops::of(cfg),
        tested: vec![false; count + 1],
        put_off: vec![false; count],
        written: vec![false; count],
        breaks: Edges::new(),
    };
    let mut statements = Vec::new();
    let top = Place { inside: None, start: 0, depth: 0 };
    writer.continue_from(Edges::from([(0, 0)]), top, &mut statements);
    if writer.written.contains(&false) {
        return Err(Diagnostic::internal("the kernel's control flow could not be structured"));
    }
    Ok(Structure { statements, tested: writer.tested })
}

#[derive(Clone, Copy)]
struct Place {
    /// The innermost loop.
    inside: Option<usize>,
    /// The depth of that loop's body.
    start: usize,
    depth: usize,
}

impl Place {
    fn nested(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    fn is_too_deep(self) -> bool {
        self.depth - self.start > if self.start < DEEP { NESTING } else { 1 }
    }
}

/// Each method that writes to `out` returns the edges that fall through what it wrote.
struct Writer<'c, 'm> {
    cfg: &'c Cfg<'m>,
    loops: &'c Loops,
    tested: Vec<bool>,
    put_off: Vec<bool>,
    written: Vec<bool>,
    /// The edges that break from the innermost loop.
    breaks: Edges,
}

impl Writer<'_, '_> {
    /// Writes every block and loop that can be written after `edges`.
    fn continue_from(&mut self, mut edges: Edges, place: Place, out: &mut Vec<Statement>) -> Edges {
        while let Some(entries) = self.next_entries(&edges, place) {
            let block = entries[0];
            if edges.len() == entries.len() {
                edges = self.block_or_loop(block, place, out);
                continue;
            }
            let condition = self.test(&edges, entries.clone());
            edges.retain(|to, _| !entries.contains(to));
            let mut then = Vec::new();
            let after = self.block_or_loop(block, place.nested(), &mut then);
            join(&mut edges, self.continue_from(after, place.nested(), &mut then));
            out.push(Statement::If { condition, then, otherwise: Vec::new() });
        }
        edges
    }

    /// The first block, or the entries of the first loop, to which all ways in are among `edges`.
    fn next_entries(&mut self, edges: &Edges, place: Place) -> Option<Vec<usize>> {
        edges.keys().find_map(|&block| {
            if *self.written.get(block)? {
                return None;
            }
            let entries = match self.loops.entered_by(place.inside, block) {
                Some(number) => self.loops.all[number].entries.clone(),
                None => Edges::from([(block, self.cfg.predecessors[block].len())]),
            };
            if entries.iter().any(|(to, count)| edges.get(to) < Some(count)) {
                return None;
            }
            let put_off = &mut self.put_off[*entries.keys().next()?];
            *put_off |= place.is_too_deep();
            (!*put_off || place.depth == place.start).then(|| entries.into_keys().collect())
        })
    }

    /// A test that tells those of `edges` that lead to `destinations` from the rest.
    fn test(&mut self, edges: &Edges, destinations: Vec<usize>) -> Condition {
        edges.keys().for_each(|&to| self.tested[to] = true);
        Condition::Destination(destinations)
    }

    fn block_or_loop(&mut self, block: usize, place: Place, out: &mut Vec<Statement>) -> Edges {
        let Some(number) = self.loops.entered_by(place.inside, block) else {
            return self.block(block, place, out);
        };
        let inside = Place { inside: Some(number), start: place.depth + 1, depth: place.depth + 1 };
        let outer_breaks = std::mem::take(&mut self.breaks);
        let mut body = Vec::new();
        // Only edges that go back are left, and the end of the body leads to its start.
        self.continue_from(self.loops.all[number].starts.clone(), inside, &mut body);
        let starts = self.loops.all[number].starts.keys().copied().collect();
        out.push(Statement::Loop { starts, turn: body });
        let exits = std::mem::replace(&mut self.breaks, outer_breaks);
        self.break_if_outside(exits, place, out)
    }

    fn block(&mut self, from: usize, place: Place, out: &mut Vec<Statement>) -> Edges {
        self.written[from] = true;
        out.push(Statement::Block(from));
        let (on_true, on_false) = match self.cfg.successors[from][..] {
            [on_true, on_false] => (on_true, on_false),
            [to] => return self.edge(from, to, place, out),
            _ => return self.edge(from, self.cfg.blocks.len(), place, out),
        };
        let swap = place.inside.is_some_and(|number| self.loops.is_left_by(number, on_false));
        let (first, second) = if swap { (on_false, on_true) } else { (on_true, on_false) };
        let condition = Condition::Branch(from, !swap);
        let (then, mut edges) = self.arm(from, first, place);
        if edges.is_empty() {
            out.push(Statement::If { condition, then, otherwise: Vec::new() });
            return self.edge(from, second, place, out);
        }
        let (otherwise, more) = self.arm(from, second, place);
        out.push(Statement::If { condition, then, otherwise });
        join(&mut edges, more);
        edges
    }

    fn arm(&mut self, from: usize, to: usize, place: Place) -> (Vec<Statement>, Edges) {
        let mut arm = Vec::new();
        let edges = self.edge(from, to, place, &mut arm);
        let edges = self.continue_from(edges, place.nested(), &mut arm);
        (arm, edges)
    }

    fn edge(&mut self, from: usize, to: usize, place: Place, out: &mut Vec<Statement>) -> Edges {
        out.push(Statement::Edge { from, to });
        let edges = self.break_if_outside(Edges::from([(to, 1)]), place, out);
        if !edges.is_empty() && place.inside.is_some_and(|n| self.loops.turns_after(n, from)) {
            out.push(Statement::Continue);
            return Edges::new();
        }
        edges
    }

    fn break_if_outside(&mut self, edges: Edges, place: Place, out: &mut Vec<Statement>) -> Edges {
        let Some(number) = place.inside else { return edges };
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
