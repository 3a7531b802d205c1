//! Emits the blocks in their [linear order](super::order), and converts the edges between them to masks.
//!
//! A variable for each position holds the lanes that are pending there. It is a mask, or just a flag where either all
//! of the parent's lanes arrive or none does. Uniform branches therefore stay scalar, and LLVM's jump threading
//! restores them.

use super::affine::Affine;
use super::emitter::{Emitter, Vectorised};
use super::order::{Position, Step};
use crate::codegen::cpu::packet_layout::PacketLayout;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, IntPredicate, Opcode, Value};
use crate::transform::demote::Slot;

/// The state of a block, from its entry to the end of its subtree.
#[derive(Clone, Copy)]
struct Visit<'m> {
    /// The mask of the lanes that entered it.
    entered: Value<'m>,
    /// The active mask. In a loop header this is a phi, since lanes may exit in each iteration.
    running: Value<'m>,
    start: Block<'m>,
    /// The block to branch to if no lane enters.
    skip: Option<Block<'m>>,
}

/// The mask of the lanes that take an edge, and whether it has any.
#[derive(Clone, Copy)]
pub(super) struct EdgeMask<'m> {
    pub(super) mask: Value<'m>,
    pub(super) any: Value<'m>,
}

struct Flow<'e, 'a, 'm> {
    emitter: &'e mut Emitter<'a, 'm>,
    visits: Vec<Option<Visit<'m>>>,
    pending: Vec<Option<Slot<'m>>>,
}

impl<'m> Emitter<'_, 'm> {
    /// The active lanes in which `condition` is `truth`.
    pub(super) fn edge_mask(&self, condition: Value<'m>, truth: bool) -> EdgeMask<'m> {
        let wanted = |value| if truth { value } else { self.not(value) };
        match self.uniform(condition).map(wanted) {
            Some(any) => EdgeMask { mask: self.logical_and(any, self.mask), any },
            None => {
                let mask = self.logical_and(self.mask, wanted(self.vector(condition)));
                EdgeMask { mask, any: self.any(mask) }
            }
        }
    }

    pub(super) fn kernel(mut self, layout: PacketLayout) {
        if !layout.are_full() {
            let (builder, word) = (&self.builder, self.module.int(32));
            let start = Builtin::LocalId.call(builder, &[self.module.u32(0)]);
            let left =
                builder.resize(builder.binary(Opcode::Sub, layout.extent(builder)[0], start), word);
            self.mask = builder.compare(IntPredicate::Slt, self.steps(word, 1), self.splat(left));
        }
        let (order, visits) = (self.order, vec![None; self.cfg.blocks.len()]);
        let mut flow = Flow { emitter: &mut self, visits, pending: vec![None; order.steps.len()] };
        for (position, &step) in order.steps.iter().enumerate() {
            match step {
                Step::Enter(block) => flow.enter(block),
                Step::Repeat(header) => flow.repeat(header, position),
                Step::Leave(block) => flow.leave(block),
            }
        }
        self.builder.ret(None);
        self.failing_blocks();
    }
}

impl<'m> Flow<'_, '_, 'm> {
    fn visit(&self, block: usize) -> Visit<'m> {
        self.visits[block].expect("a block is entered before its descendants")
    }

    /// The lanes that are pending at `position`. `whole` is the mask that a flag stands for.
    fn pending_at(&self, position: Position, whole: Value<'m>) -> Option<EdgeMask<'m>> {
        let emitter = &self.emitter;
        let pending = self.pending[position]?.load(&emitter.builder);
        Some(match emitter.shapes.is_all_or_none[position] {
            true => EdgeMask { mask: whole, any: pending },
            false => EdgeMask { mask: pending, any: emitter.any(pending) },
        })
    }

    /// Empties the set of lanes that are pending at `position`.
    fn clear(&mut self, position: Position) {
        let Emitter { module, function, shapes, builder, mask, .. } = &self.emitter;
        let ty = if shapes.is_all_or_none[position] { module.int(1) } else { mask.ty() };
        let slot = self.pending[position].get_or_insert_with(|| Slot::new(*function, ty));
        slot.store(builder, ty.zero());
    }

    /// Initialises the mask and phi variables of a block's children: those that follow its loop, or the others.
    fn initialise_children(&mut self, block: usize, after_loop: bool) {
        let order = self.emitter.order;
        for &child in &order.nodes[block].children {
            let node = &order.nodes[child];
            if node.follows_loop != after_loop {
                continue;
            }
            if !node.is_certain {
                self.clear(node.position);
            }
            let emitter = &mut *self.emitter;
            for phi in emitter.cfg.blocks[child].phis() {
                let is_affine = emitter.shapes.stride(phi).is_some();
                let ty = if is_affine { phi.ty() } else { emitter.wide(phi.ty()) };
                let slot = Slot::new(emitter.function, ty);
                slot.store(&emitter.builder, ty.poison());
                emitter.phi_variables.insert(phi, slot);
            }
        }
    }

    fn enter(&mut self, block: usize) {
        let node = &self.emitter.order.nodes[block];
        let inherited =
            |parent: Visit<'m>| if node.follows_loop { parent.entered } else { parent.running };
        let whole = self.visits[node.parent].map_or(self.emitter.mask, inherited);
        let taken = self.pending_at(node.position, whole);
        let entered = taken.map_or(whole, |taken| taken.mask);
        let skip = taken.map(|taken| {
            let [body, skip] = [(); 2].map(|()| self.emitter.function.append_block());
            self.emitter.builder.branch(taken.any, body, skip);
            self.emitter.position_at(body);
            skip
        });
        let mut running = entered;
        if let Some(end) = node.repeat {
            self.initialise_children(block, true);
            let emitter = &mut *self.emitter;
            let (before, head) = (emitter.block, emitter.function.append_block());
            emitter.builder.jump(head);
            emitter.position_at(head);
            if !emitter.shapes.is_all_or_none[end] {
                running = emitter.builder.phi(entered.ty(), &[(entered, before)]);
            }
            self.clear(end);
        }
        self.visits[block] = Some(Visit { entered, running, start: self.emitter.block, skip });
        self.initialise_children(block, false);

        let emitter = &mut *self.emitter;
        emitter.mask = running;
        let code = emitter.cfg.blocks[block].instructions();
        for &old in &code[..code.len() - 1] {
            if old.opcode() != Opcode::Phi {
                emitter.instruction(old);
                continue;
            }
            let value = emitter.phi_variables[&old].load(&emitter.builder);
            let affine =
                |stride| Vectorised::Affine(Affine { first: value, stride, is_valid: None });
            let lanes = emitter.shapes.stride(old).map_or(Vectorised::Vector(value, None), affine);
            emitter.values.insert(old, lanes);
        }
        self.emit_terminator(block);
    }

    fn repeat(&mut self, header: usize, position: Position) {
        let visit = self.visit(header);
        let again = self.pending_at(position, visit.running).expect("its header has cleared it");
        let emitter = &mut *self.emitter;
        if !emitter.shapes.is_all_or_none[position] {
            visit.running.add_incoming(again.mask, emitter.block);
        }
        let after = emitter.function.append_block();
        emitter.builder.branch(again.any, visit.start, after);
        emitter.position_at(after);
    }

    fn leave(&mut self, block: usize) {
        if let Some(skip) = self.visit(block).skip {
            self.emitter.builder.jump(skip);
            self.emitter.position_at(skip);
        }
    }

    /// Emits the checks, mask updates and phi updates for a block's terminator.
    fn emit_terminator(&mut self, block: usize) {
        let Emitter { cfg, order, module, mask, .. } = *self.emitter;
        let all_active = EdgeMask { mask, any: module.bool(true) };
        let (terminator, successors) = (cfg.blocks[block].terminator(), &cfg.successors[block]);
        if let [yes, no] = successors[..]
            && let (passes, fails) = if order.nodes[no].fails { (yes, no) } else { (no, yes) }
            && order.nodes[fails].fails != order.nodes[passes].fails
        {
            self.emitter.check(terminator.operand(0), passes == yes, block, fails);
            return self.take_edge(block, passes, all_active);
        }
        let mut edges: Vec<_> = match successors[..] {
            [yes, no] if yes != no => {
                let taken = |truth| self.emitter.edge_mask(terminator.operand(0), truth);
                vec![(yes, taken(true)), (no, taken(false))]
            }
            _ => successors.iter().take(1).map(|&to| (to, all_active)).collect(),
        };
        for (to, taken) in edges.extract_if(.., |&mut (to, _)| order.nodes[to].fails) {
            self.emitter.fail_if(taken, block, to);
        }
        if let [(_, taken)] = &mut edges[..] {
            *taken = all_active;
        }
        edges.into_iter().for_each(|(to, taken)| self.take_edge(block, to, taken));
    }

    /// Adds an edge's lanes and phi values to its target. Unless that is a divergent join, the last edge to run is the
    /// one that all lanes took, so it overwrites without blending.
    fn take_edge(&mut self, from: usize, to: usize, taken: EdgeMask<'m>) {
        let emitter = &self.emitter;
        let (builder, position) = (&emitter.builder, emitter.order.target(from, to));
        let is_divergent_join = emitter.shapes.is_divergent_join[position];
        if let Some(slot) = self.pending[position] {
            let new = if emitter.shapes.is_all_or_none[position] { taken.any } else { taken.mask };
            let all = if is_divergent_join {
                builder.binary(Opcode::Or, slot.load(builder), new)
            } else {
                new
            };
            slot.store(builder, all);
        }
        for phi in emitter.cfg.blocks[to].phis() {
            let (old, slot) =
                (phi.incoming_from(emitter.cfg.blocks[from]), emitter.phi_variables[&phi]);
            let value = match emitter.vectorised(old) {
                Vectorised::Affine(affine) if emitter.shapes.stride(phi).is_some() => affine.first,
                _ if is_divergent_join => {
                    builder.select(taken.mask, emitter.vector(old), slot.load(builder))
                }
                _ => emitter.vector(old),
            };
            slot.store(builder, value);
        }
    }
}
