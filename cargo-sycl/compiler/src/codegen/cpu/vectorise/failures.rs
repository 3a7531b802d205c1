//! The blocks that can only fail, which the first lane to come runs alone.

use super::affine::Line;
use super::emitter::{Emitter, Lanes};
use super::flow::Takers;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Opcode, Value};
use crate::transform::demote::Slot;

impl<'m> Emitter<'_, 'm> {
    /// Fails by the edge between two blocks unless `condition` is `truth` in all active lanes.
    pub(super) fn check(&mut self, condition: Value<'m>, truth: bool, from: usize, to: usize) {
        let Some(passes) = self.surely(condition, truth) else {
            return self.fail_if(self.branching(condition, !truth), from, to);
        };
        let [doubt, rest] = [(); 2].map(|()| self.function.append_block());
        self.builder.branch(self.builder.freeze(passes), rest, doubt);
        self.block.terminator().mark_likely();
        self.go_to(doubt);
        // LLVM sinks the vectors of the operands here only if nothing else has compared them.
        let each = self.recompute(condition, |operand| self.vector(operand));
        let mask = self.both(self.mask, if truth { self.not(each) } else { each });
        self.fail_if(Takers { mask, any: self.any(mask) }, from, to);
        self.builder.jump(rest);
        self.go_to(rest);
    }

    /// Takes the edge between two blocks with the first of its takers, if it has any.
    pub(super) fn fail_if(&mut self, Takers { mask, any }: Takers<'m>, from: usize, to: usize) {
        if self.cfg.blocks[to].first().is_some_and(|first| first.opcode() == Opcode::Unreachable) {
            return;
        }
        let [failed, rest] = [(); 2].map(|()| self.function.append_block());
        self.builder.branch(any, failed, rest);
        self.go_to(failed);
        let lane = self.lowest(self.bits(mask));
        self.failed_lane.store(&self.builder, lane);
        let copy = self.bring_values(from, to, lane);
        self.builder.jump(copy);
        self.go_to(rest);
    }

    /// Gives the phis of `to` their values, and returns its copy.
    fn bring_values(&mut self, from: usize, to: usize, lane: Value<'m>) -> Block<'m> {
        let function = self.function;
        for phi in self.cfg.blocks[to].phis() {
            let value = self.in_lane(phi.incoming_from(self.cfg.blocks[from]), lane);
            let slot = self.arriving.entry(phi).or_insert_with(|| Slot::new(function, phi.ty()));
            slot.store(&self.builder, value);
        }
        *self.failures.entry(to).or_insert_with(|| function.append_block())
    }

    pub(super) fn failing_blocks(&mut self) {
        let cfg = self.cfg;
        for (number, block) in cfg.blocks.iter().enumerate() {
            let Some(&copy) = self.failures.get(&number) else { continue };
            self.go_to(copy);
            let (lane, terminator) = (self.failed_lane.load(&self.builder), block.terminator());
            for old in block.instructions().into_iter().filter(|&old| old != terminator) {
                let new = match (old.opcode(), Builtin::called_by(old)) {
                    (Opcode::Phi, _) => self.arriving[&old].load(&self.builder),
                    (_, Some(Builtin::PacketLane)) => self.builder.resize(lane, old.ty()),
                    _ => self.builder.copy_with(old, |operand| self.in_lane(operand, lane)),
                };
                self.values.insert(old, Lanes::Line(Line::uniform(new)));
            }
            let ways = cfg.successors[number].iter().map(|&to| self.bring_values(number, to, lane));
            let ways: Vec<_> = ways.collect();
            self.builder.copy_with(terminator, |operand| self.in_lane(operand, lane));
            ways.into_iter().enumerate().for_each(|(edge, to)| copy.set_successor(edge, to));
        }
    }
}
