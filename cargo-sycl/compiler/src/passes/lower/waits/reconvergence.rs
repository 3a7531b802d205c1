//! Has lanes that wait take turns with the lanes that they may be waiting for.
//!
//! In lockstep, the lane that wins a lock stands at the loop's exit until the others leave too, which they
//! never do. So the waits, the atomic writes that could end them and all code in between become the body of
//! one loop, the *region*. In each turn a lane goes on from its place until it would go round a loop that
//! waits, or leaves the region. This is the delayed reconvergence of ElTantawy and Aamodt, "MIMD
//! Synchronization on SIMT Architectures".
//!
//! A region holds no *stop*, a barrier or a collective, so lanes still come to those together. The test that
//! ends its loop is hidden from drivers, which would otherwise thread the jumps and restore the old loops.

use std::collections::{BTreeMap, BTreeSet};

use super::{HiddenZero, is_signal, is_stop, is_wait};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::cycles::{convergence_scope, loops};
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Builder, IntPredicate, Opcode, Value};
use crate::transform::demote::{self, Slot};
use crate::transform::dispatch::{self, ReroutedEdge};

type Blocks = BTreeSet<usize>;

/// Needs each [`Builtin::Wait`] to spin. Leaves none, and the kernel perhaps out of SSA form.
pub(super) fn run(kernel: Value<'_>) {
    if !Builtin::Wait.is_called_in(kernel.module()) {
        return;
    }
    for instruction in kernel.instructions() {
        if is_stop(instruction) {
            instruction.start_block();
        }
        if is_stop(instruction) || is_signal(instruction) {
            instruction.next().map(Value::start_block);
        }
    }
    kernel.blocks().into_iter().for_each(split_edges_to_phis);
    while let Some(&wait) = Builtin::Wait.calls(kernel.module()).first() {
        let graph = Graph::of(kernel);
        let region = graph.cfg.number(wait.block()).map(|at| graph.region(at)).unwrap_or_default();
        let edges = graph.edges(&region);
        wait.erase();
        let code = || region.iter().flat_map(|&block| graph.cfg.blocks[block].instructions());
        code().filter(|&call| is_wait(call)).for_each(Value::erase);
        if code().any(is_signal) {
            make_loop(&graph.cfg, &edges);
        }
    }
}

/// An edge that leaves a region then sets its phis outside, and the region's loop need not carry them.
fn split_edges_to_phis(block: Block<'_>) {
    let Some(first) = block.phis().first().copied() else { return };
    let mut edges = Vec::new();
    for (_, from) in first.incoming() {
        if edges.iter().all(|&(known, _)| known != from) {
            let edge = block.insert_before();
            from.redirect(block, edge);
            Builder::at_end(edge).jump(block);
            edges.push((from, edge));
        }
    }
    for phi in block.phis() {
        let incoming = edges.iter().map(|&(from, edge)| (phi.incoming_from(from), edge));
        phi.with_incoming(&incoming.collect::<Vec<_>>());
    }
}

/// A kernel in which each stop has a block to itself.
struct Graph<'m> {
    cfg: Cfg<'m>,
    stops: Vec<bool>,
    waits: Blocks,
    signals: Blocks,
}

/// The edges that go through a region's loop, as pairs of blocks.
struct Edges {
    entries: BTreeSet<(usize, usize)>,
    /// Those that go round a loop that waits, or that holds one which does.
    repeats: BTreeSet<(usize, usize)>,
    exits: BTreeSet<(usize, usize)>,
}

fn marked(marks: Vec<bool>) -> Blocks {
    (0..marks.len()).filter(|&block| marks[block]).collect()
}

impl<'m> Graph<'m> {
    fn of(kernel: Value<'m>) -> Self {
        let cfg = Cfg::of(kernel);
        let having = |test: fn(Value<'_>) -> bool| {
            marked(cfg.blocks.iter().map(|it| it.instructions().into_iter().any(test)).collect())
        };
        let stops = cfg.blocks.iter().map(|&block| convergence_scope(block).is_some()).collect();
        Self { stops, waits: having(is_wait), signals: having(is_signal), cfg }
    }

    /// What can follow `block` before the next stop.
    fn after(&self, block: usize) -> Blocks {
        marked(self.cfg.reachable_after(block, |next| self.stops[next]))
    }

    /// `blocks`, and what can come before them since the last stop.
    fn before(&self, blocks: &Blocks) -> Blocks {
        let blocks = Vec::from_iter(blocks.iter().copied());
        marked(self.cfg.reaching_within(&blocks, |earlier| self.stops[earlier]))
    }

    fn region(&self, wait: usize) -> Blocks {
        let (forks, mut members, mut pending) = (self.forks(), Blocks::new(), vec![wait]);
        let mut seen = Blocks::from([wait]);
        while let Some(wait) = pending.pop() {
            // Other lanes are past this wait or on another arm of a branch. Those that are still to come
            // do so before the region's loop starts, unless they wait too.
            let earlier = self.before(&Blocks::from([wait]));
            let arms = forks.iter().filter(|arms| arms.contains(&wait)).flatten();
            let mut others = self.after(wait);
            others.extend(arms.filter(|block| !earlier.contains(block)));
            members.extend(others.intersection(&self.signals));
            members.insert(wait);
            pending.extend(
                (&(&others | &earlier) & &self.waits).into_iter().filter(|&it| seen.insert(it)),
            );
        }
        let mut region: Blocks = members.iter().flat_map(|&block| self.after(block)).collect();
        region.extend(&members);
        &region & &self.before(&members)
    }

    /// For each branch at which lanes may part, the blocks before they rejoin.
    fn forks(&self) -> Vec<Blocks> {
        let (cfg, joins) = (&self.cfg, self.cfg.post_dominators());
        let uniformity = Uniformity::of(cfg, Scope::SubGroup);
        let arms = |fork: usize| {
            marked(cfg.reachable_after(fork, |at| {
                self.stops[at] || joins[fork] == PostDominator::Block(at)
            }))
        };
        let blocks = 0..cfg.blocks.len();
        blocks.filter(|&at| uniformity.diverges(cfg.blocks[at].terminator())).map(arms).collect()
    }

    fn edges(&self, region: &Blocks) -> Edges {
        let cfg = &self.cfg;
        let all = || {
            let blocks = cfg.successors.iter().enumerate();
            blocks.flat_map(|(from, ways)| ways.iter().map(move |&to| (from, to)))
        };
        let mut repeats = BTreeSet::new();
        for cycle in loops(cfg, region).iter().filter(|it| !it.blocks.is_disjoint(&self.waits)) {
            repeats
                .extend(all().filter(|(from, to)| {
                    cycle.blocks.contains(from) && cycle.entries.contains(to)
                }));
        }
        // A failure that is still a call ends all lanes at once, and must not wait for them.
        let ends =
            |&at: &usize| self.stops[at] || cfg.blocks[at].terminator().opcode() == Opcode::Ret;
        let goes_on = cfg.reaching(&Vec::from_iter((0..cfg.blocks.len()).filter(ends)));
        let crosses =
            |outside: usize, inside| !region.contains(&outside) && region.contains(&inside);
        Edges {
            entries: all().filter(|&(from, to)| crosses(from, to)).collect(),
            repeats,
            exits: all().filter(|&(from, to)| crosses(to, from) && goes_on[to]).collect(),
        }
    }
}

fn make_loop<'m>(cfg: &Cfg<'m>, Edges { entries, repeats, exits }: &Edges) {
    let kernel = cfg.blocks[0].function();
    let module = kernel.module();
    demote::for_dispatch_loop(kernel);
    let (place, zero) = (Slot::new(kernel, module.int(32)), HiddenZero::new(kernel));
    let [start, header, latch, end] = [(); 4].map(|()| kernel.append_block());

    // A lane's place is the number of a block, raised above all of those if it is outside the region.
    let (outside, mut detours) = (cfg.blocks.len() as u32, Vec::new());
    for (edges, raise, through) in
        [(entries, 0, start), (repeats, 0, latch), (exits, outside, latch)]
    {
        detours.extend(edges.iter().map(|&(from, to)| ReroutedEdge {
            from: cfg.blocks[from],
            to: cfg.blocks[to],
            number: raise + to as u32,
            through,
        }));
    }
    let mut landings = dispatch::reroute(kernel, place, &detours);

    let dispatch = |at: Block<'m>, landings: BTreeMap<u32, _>| {
        let cases = landings.into_iter().map(|(number, to)| (module.u32(number), to));
        let builder = Builder::at_end(at);
        match &cases.collect::<Vec<_>>()[..] {
            [] => builder.jump(header),
            [(_, only)] => builder.jump(*only),
            [(_, first), others @ ..] => builder.switch(place.load(&builder), *first, others),
        }
    };
    dispatch(end, landings.split_off(&outside));
    dispatch(header, landings);
    Builder::at_end(start).jump(header);

    let builder = Builder::at_end(latch);
    let hidden = builder.binary(Opcode::Add, place.load(&builder), zero.renew(&builder));
    place.store(&builder, hidden);
    let stays = builder.compare(IntPredicate::Ult, hidden, module.u32(outside));
    builder.branch(stays, header, end);
}
