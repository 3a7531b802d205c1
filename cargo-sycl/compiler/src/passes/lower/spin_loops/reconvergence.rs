//! Delays reconvergence around spin loops, so that spinning lanes yield to the lanes that they wait for.
//!
//! In lockstep execution, the lane that wins a lock is held at the loop's exit until the others leave too, which they
//! never do. So the spin loops, the atomic writes that could end them and all the code in between form a *region*,
//! which becomes the body of one dispatch loop. In each iteration a lane runs from its resume point until it would take
//! a spin loop's back edge, or leaves the region. This is the delayed reconvergence of ElTantawy and Aamodt, "MIMD
//! Synchronization on SIMT Architectures".
//!
//! A region contains no barrier or collective, so lanes still reach those together. The dispatch loop's exit test has
//! an opaque zero, or drivers would thread the jumps and restore the original loops.

use std::collections::{BTreeMap, BTreeSet};

use super::{OpaqueCounter, is_atomic_write, is_convergent, is_wait};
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
        if is_convergent(instruction) {
            instruction.start_block();
        }
        if is_convergent(instruction) || is_atomic_write(instruction) {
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
        if code().any(is_atomic_write) {
            make_loop(&graph.cfg, &edges);
        }
    }
}

/// Splits each edge into a block with phis. An edge that leaves a region then sets its phis outside it, and the
/// dispatch loop need not carry them.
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

/// The CFG of a kernel in which each convergence point has a block to itself.
struct Graph<'m> {
    cfg: Cfg<'m>,
    is_convergence_point: Vec<bool>,
    waits: Blocks,
    atomic_writes: Blocks,
}

/// The edges to route through a region's dispatch loop, as pairs of blocks.
struct Edges {
    entries: BTreeSet<(usize, usize)>,
    /// The back edges of spin loops, and of the loops that contain one.
    back_edges: BTreeSet<(usize, usize)>,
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
        let is_convergence_point =
            cfg.blocks.iter().map(|&block| convergence_scope(block).is_some()).collect();
        Self {
            is_convergence_point,
            waits: having(is_wait),
            atomic_writes: having(is_atomic_write),
            cfg,
        }
    }

    /// The blocks that are reachable from `block` before the next convergence point.
    fn after(&self, block: usize) -> Blocks {
        marked(self.cfg.reachable_after(block, |next| self.is_convergence_point[next]))
    }

    /// `blocks`, and the blocks that reach them without passing a convergence point.
    fn before(&self, blocks: &Blocks) -> Blocks {
        let blocks = Vec::from_iter(blocks.iter().copied());
        marked(self.cfg.reaching_within(&blocks, |earlier| self.is_convergence_point[earlier]))
    }

    /// The region of the spin loop whose marker is in the block `wait`.
    fn region(&self, wait: usize) -> Blocks {
        let (divergent_arms, mut members, mut pending) =
            (self.divergent_arms(), Blocks::new(), vec![wait]);
        let mut seen = Blocks::from([wait]);
        while let Some(wait) = pending.pop() {
            // The awaited lanes are past this spin loop, or on another arm of a divergent branch. Lanes that are still
            // before it reconverge ahead of the dispatch loop, unless they spin too.
            let earlier = self.before(&Blocks::from([wait]));
            let arms = divergent_arms.iter().filter(|arms| arms.contains(&wait)).flatten();
            let mut others = self.after(wait);
            others.extend(arms.filter(|block| !earlier.contains(block)));
            members.extend(others.intersection(&self.atomic_writes));
            members.insert(wait);
            pending.extend(
                (&(&others | &earlier) & &self.waits).into_iter().filter(|&it| seen.insert(it)),
            );
        }
        let mut region: Blocks = members.iter().flat_map(|&block| self.after(block)).collect();
        region.extend(&members);
        &region & &self.before(&members)
    }

    /// For each divergent branch, the blocks before its lanes reconverge.
    fn divergent_arms(&self) -> Vec<Blocks> {
        let (cfg, joins) = (&self.cfg, self.cfg.post_dominators());
        let uniformity = Uniformity::of(cfg, Scope::SubGroup);
        let arms = |fork: usize| {
            marked(cfg.reachable_after(fork, |at| {
                self.is_convergence_point[at] || joins[fork] == PostDominator::Block(at)
            }))
        };
        let blocks = 0..cfg.blocks.len();
        blocks.filter(|&at| uniformity.diverges(cfg.blocks[at].terminator())).map(arms).collect()
    }

    fn edges(&self, region: &Blocks) -> Edges {
        let cfg = &self.cfg;
        let all = || {
            let blocks = cfg.successors.iter().enumerate();
            blocks.flat_map(|(from, successors)| successors.iter().map(move |&to| (from, to)))
        };
        let mut back_edges = BTreeSet::new();
        for cycle in loops(cfg, region).iter().filter(|it| !it.blocks.is_disjoint(&self.waits)) {
            back_edges
                .extend(all().filter(|(from, to)| {
                    cycle.blocks.contains(from) && cycle.entries.contains(to)
                }));
        }
        // A failure that is still a call ends all lanes at once, so its edge bypasses the dispatch loop.
        let ends = |&at: &usize| {
            self.is_convergence_point[at] || cfg.blocks[at].terminator().opcode() == Opcode::Ret
        };
        let may_continue = cfg.reaching(&Vec::from_iter((0..cfg.blocks.len()).filter(ends)));
        let crosses =
            |outside: usize, inside| !region.contains(&outside) && region.contains(&inside);
        Edges {
            entries: all().filter(|&(from, to)| crosses(from, to)).collect(),
            back_edges,
            exits: all().filter(|&(from, to)| crosses(to, from) && may_continue[to]).collect(),
        }
    }
}

/// Routes a region's edges through a new dispatch loop.
fn make_loop<'m>(cfg: &Cfg<'m>, Edges { entries, back_edges, exits }: &Edges) {
    let kernel = cfg.blocks[0].function();
    let module = kernel.module();
    demote::for_dispatch_loop(kernel);
    let (resume_point, zero) = (Slot::new(kernel, module.int(32)), OpaqueCounter::new(kernel));
    let [start, header, latch, end] = [(); 4].map(|()| kernel.append_block());

    // A lane's resume point is a block's number, plus the number of blocks if it is outside the region.
    let (outside, mut detours) = (cfg.blocks.len() as u32, Vec::new());
    for (edges, raise, through) in
        [(entries, 0, start), (back_edges, 0, latch), (exits, outside, latch)]
    {
        detours.extend(edges.iter().map(|&(from, to)| ReroutedEdge {
            from: cfg.blocks[from],
            to: cfg.blocks[to],
            number: raise + to as u32,
            through,
        }));
    }
    let mut landings = dispatch::reroute(kernel, resume_point, &detours);

    let dispatch = |at: Block<'m>, landings: BTreeMap<u32, _>| {
        let cases = landings.into_iter().map(|(number, to)| (module.u32(number), to));
        let builder = Builder::at_end(at);
        match &cases.collect::<Vec<_>>()[..] {
            [] => builder.jump(header),
            [(_, only)] => builder.jump(*only),
            [(_, first), others @ ..] => {
                builder.switch(resume_point.load(&builder), *first, others)
            }
        }
    };
    dispatch(end, landings.split_off(&outside));
    dispatch(header, landings);
    Builder::at_end(start).jump(header);

    let builder = Builder::at_end(latch);
    let hidden = builder.binary(Opcode::Add, resume_point.load(&builder), zero.renew(&builder));
    resume_point.store(&builder, hidden);
    let stays = builder.compare(IntPredicate::Ult, hidden, module.u32(outside));
    builder.branch(stays, header, end);
}
