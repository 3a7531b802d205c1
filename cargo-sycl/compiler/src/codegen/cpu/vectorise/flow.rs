//! Writes the steps of the [order](super::order), and leads lanes along the edges between them.
//!
//! A variable for each position says who is waiting there: a mask or, where all of the parent's lanes
//! come or none, a flag. Uniform branches therefore stay scalar, and LLVM threads them again.

use super::affine::Line;
use super::emitter::{Emitter, Lanes};
use super::order::{Position, Step};
use crate::codegen::cpu::items::Rows;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, IntPredicate, Opcode, Value};
use crate::transform::demote::Slot;

/// What is known of a block between its entry and the end of its descendants.
#[derive(Clone, Copy)]
struct Visit<'m> {
    /// The lanes that came to it.
    entered: Value<'m>,
    /// Those of them that run it. In a loop, they may be fewer in each turn.
    running: Value<'m>,
    start: Block<'m>,
    /// Where to go if there are none.
    skip: Option<Block<'m>>,
}

/// The lanes that take an edge, and whether there are any.
#[derive(Clone, Copy)]
pub(super) struct Takers<'m> {
    pub(super) mask: Value<'m>,
    pub(super) any: Value<'m>,
}

struct Flow<'e, 'a, 'm> {
    emitter: &'e mut Emitter<'a, 'm>,
    visits: Vec<Option<Visit<'m>>>,
    waiting: Vec<Option<Slot<'m>>>,
}

impl<'m> Emitter<'_, 'm> {
    /// The active lanes in which `condition` is `truth`.
    pub(super) fn branching(&self, condition: Value<'m>, truth: bool) -> Takers<'m> {
        let wanted = |value| if truth { value } else { self.not(value) };
        match self.uniform(condition).map(wanted) {
            Some(any) => Takers { mask: self.both(any, self.mask), any },
            None => {
                let mask = self.both(self.mask, wanted(self.vector(condition)));
                Takers { mask, any: self.any(mask) }
            }
        }
    }

    pub(super) fn kernel(mut self, rows: Rows) {
        if !rows.are_full() {
            let (builder, word) = (&self.builder, self.module.int(32));
            let start = Builtin::LocalId.call(builder, &[self.module.u32(0)]);
            let left =
                builder.resize(builder.binary(Opcode::Sub, rows.extent(builder)[0], start), word);
            self.mask = builder.compare(IntPredicate::Slt, self.steps(word, 1), self.splat(left));
        }
        let (order, visits) = (self.order, vec![None; self.cfg.blocks.len()]);
        let mut flow = Flow { emitter: &mut self, visits, waiting: vec![None; order.steps.len()] };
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

    /// Who waits at `position`.
    fn takers(&self, position: Position, whole: Value<'m>) -> Option<Takers<'m>> {
        let emitter = &self.emitter;
        let waiting = self.waiting[position]?.load(&emitter.builder);
        Some(match emitter.shapes.is_whole[position] {
            true => Takers { mask: whole, any: waiting },
            false => Takers { mask: waiting, any: emitter.any(waiting) },
        })
    }

    /// Starts with nobody waiting at `position`.
    fn clear(&mut self, position: Position) {
        let Emitter { module, function, shapes, builder, mask, .. } = &self.emitter;
        let ty = if shapes.is_whole[position] { module.int(1) } else { mask.ty() };
        let slot = self.waiting[position].get_or_insert_with(|| Slot::new(*function, ty));
        slot.store(builder, ty.zero());
    }

    /// Readies the variables of the children that come after a block's loop, or of the others.
    fn await_children(&mut self, block: usize, after_loop: bool) {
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
                let is_line = emitter.shapes.stride(phi).is_some();
                let ty = if is_line { phi.ty() } else { emitter.wide(phi.ty()) };
                let slot = Slot::new(emitter.function, ty);
                slot.store(&emitter.builder, ty.poison());
                emitter.arriving.insert(phi, slot);
            }
        }
    }

    fn enter(&mut self, block: usize) {
        let node = &self.emitter.order.nodes[block];
        let inherited =
            |parent: Visit<'m>| if node.follows_loop { parent.entered } else { parent.running };
        let whole = self.visits[node.parent].map_or(self.emitter.mask, inherited);
        let takers = self.takers(node.position, whole);
        let entered = takers.map_or(whole, |takers| takers.mask);
        let skip = takers.map(|takers| {
            let [body, skip] = [(); 2].map(|()| self.emitter.function.append_block());
            self.emitter.builder.branch(takers.any, body, skip);
            self.emitter.go_to(body);
            skip
        });
        let mut running = entered;
        if let Some(end) = node.repeat {
            self.await_children(block, true);
            let emitter = &mut *self.emitter;
            let (before, head) = (emitter.block, emitter.function.append_block());
            emitter.builder.jump(head);
            emitter.go_to(head);
            if !emitter.shapes.is_whole[end] {
                running = emitter.builder.phi(entered.ty(), &[(entered, before)]);
            }
            self.clear(end);
        }
        self.visits[block] = Some(Visit { entered, running, start: self.emitter.block, skip });
        self.await_children(block, false);

        let emitter = &mut *self.emitter;
        emitter.mask = running;
        let code = emitter.cfg.blocks[block].instructions();
        for &old in &code[..code.len() - 1] {
            if old.opcode() != Opcode::Phi {
                emitter.instruction(old);
                continue;
            }
            let value = emitter.arriving[&old].load(&emitter.builder);
            let line = |stride| Lanes::Line(Line { first: value, stride, holds: None });
            let lanes = emitter.shapes.stride(old).map_or(Lanes::Vector(value, None), line);
            emitter.values.insert(old, lanes);
        }
        self.depart(block);
    }

    fn repeat(&mut self, header: usize, position: Position) {
        let visit = self.visit(header);
        let again = self.takers(position, visit.running).expect("its header has cleared it");
        let emitter = &mut *self.emitter;
        if !emitter.shapes.is_whole[position] {
            visit.running.add_incoming(again.mask, emitter.block);
        }
        let after = emitter.function.append_block();
        emitter.builder.branch(again.any, visit.start, after);
        emitter.go_to(after);
    }

    fn leave(&mut self, block: usize) {
        if let Some(skip) = self.visit(block).skip {
            self.emitter.builder.jump(skip);
            self.emitter.go_to(skip);
        }
    }

    /// Does the work of a block's terminator.
    fn depart(&mut self, block: usize) {
        let Emitter { cfg, order, module, mask, .. } = *self.emitter;
        let everyone = Takers { mask, any: module.bool(true) };
        let (terminator, ways) = (cfg.blocks[block].terminator(), &cfg.successors[block]);
        if let [yes, no] = ways[..]
            && let (passes, fails) = if order.nodes[no].fails { (yes, no) } else { (no, yes) }
            && order.nodes[fails].fails != order.nodes[passes].fails
        {
            self.emitter.check(terminator.operand(0), passes == yes, block, fails);
            return self.take_edge(block, passes, everyone);
        }
        let mut edges: Vec<_> = match ways[..] {
            [yes, no] if yes != no => {
                let takers = |truth| self.emitter.branching(terminator.operand(0), truth);
                vec![(yes, takers(true)), (no, takers(false))]
            }
            _ => ways.iter().take(1).map(|&to| (to, everyone)).collect(),
        };
        for (to, takers) in edges.extract_if(.., |&mut (to, _)| order.nodes[to].fails) {
            self.emitter.fail_if(takers, block, to);
        }
        if let [(_, takers)] = &mut edges[..] {
            *takers = everyone;
        }
        edges.into_iter().for_each(|(to, takers)| self.take_edge(block, to, takers));
    }

    /// Where lanes do not mix, the last edge that is written is the one that they took.
    fn take_edge(&mut self, from: usize, to: usize, takers: Takers<'m>) {
        let emitter = &self.emitter;
        let (builder, position) = (&emitter.builder, emitter.order.target(from, to));
        let mixes = emitter.shapes.mixes[position];
        if let Some(slot) = self.waiting[position] {
            let new = if emitter.shapes.is_whole[position] { takers.any } else { takers.mask };
            let all = if mixes { builder.binary(Opcode::Or, slot.load(builder), new) } else { new };
            slot.store(builder, all);
        }
        for phi in emitter.cfg.blocks[to].phis() {
            let (old, slot) = (phi.incoming_from(emitter.cfg.blocks[from]), emitter.arriving[&phi]);
            let value = match emitter.lanes(old) {
                Lanes::Line(line) if emitter.shapes.stride(phi).is_some() => line.first,
                _ if mixes => builder.select(takers.mask, emitter.vector(old), slot.load(builder)),
                _ => emitter.vector(old),
            };
            slot.store(builder, value);
        }
    }
}
