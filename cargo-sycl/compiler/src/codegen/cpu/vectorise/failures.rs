//! Checks, and the blocks that can only fail. Those stay scalar, and run for the first lane that fails.

use super::affine::Affine;
use super::emitter::{Emitter, Vectorised};
use super::flow::EdgeMask;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Opcode, Value};
use crate::transform::demote::Slot;

impl<'m> Emitter<'_, 'm> {
    /// Takes the failing edge from `from` to `to`, unless `condition` is `truth` in all active lanes.
    pub(super) fn check(&mut self, condition: Value<'m>, truth: bool, from: usize, to: usize) {
        let Some(passes) = self.implies_comparison(condition, truth) else {
            return self.fail_if(self.edge_mask(condition, !truth), from, to);
        };
        let [doubt, rest] = [(); 2].map(|()| self.function.append_block());
        self.builder.branch(self.builder.freeze(passes), rest, doubt);
        self.block.terminator().mark_likely();
        self.position_at(doubt);
        // Recompute the comparison: LLVM sinks the operands' vectors into this cold block only if they have no other
        // use.
        let each = self.recompute(condition, |operand| self.vector(operand));
        let mask = self.logical_and(self.mask, if truth { self.not(each) } else { each });
        self.fail_if(EdgeMask { mask, any: self.any(mask) }, from, to);
        self.builder.jump(rest);
        self.position_at(rest);
    }

    /// Takes the failing edge from `from` to `to` with the first lane of the mask, if it has any.
    pub(super) fn fail_if(&mut self, EdgeMask { mask, any }: EdgeMask<'m>, from: usize, to: usize) {
        if self.cfg.blocks[to].first().is_some_and(|first| first.opcode() == Opcode::Unreachable) {
            return;
        }
        let [failed, rest] = [(); 2].map(|()| self.function.append_block());
        self.builder.branch(any, failed, rest);
        self.position_at(failed);
        let lane = self.lowest(self.bits(mask));
        self.failed_lane.store(&self.builder, lane);
        let copy = self.enter_failing_block(from, to, lane);
        self.builder.jump(copy);
        self.position_at(rest);
    }

    /// Sets the phis of `to` from one lane, and returns the block's scalar clone.
    fn enter_failing_block(&mut self, from: usize, to: usize, lane: Value<'m>) -> Block<'m> {
        let function = self.function;
        for phi in self.cfg.blocks[to].phis() {
            let value = self.in_lane(phi.incoming_from(self.cfg.blocks[from]), lane);
            let slot =
                self.phi_variables.entry(phi).or_insert_with(|| Slot::new(function, phi.ty()));
            slot.store(&self.builder, value);
        }
        *self.failures.entry(to).or_insert_with(|| function.append_block())
    }

    pub(super) fn failing_blocks(&mut self) {
        let cfg = self.cfg;
        for (number, block) in cfg.blocks.iter().enumerate() {
            let Some(&copy) = self.failures.get(&number) else { continue };
            self.position_at(copy);
            let (lane, terminator) = (self.failed_lane.load(&self.builder), block.terminator());
            for old in block.instructions().into_iter().filter(|&old| old != terminator) {
                let new = match (old.opcode(), Builtin::called_by(old)) {
                    (Opcode::Phi, _) => self.phi_variables[&old].load(&self.builder),
                    (_, Some(Builtin::PacketLane)) => self.builder.resize(lane, old.ty()),
                    _ => self.builder.copy_with(old, |operand| self.in_lane(operand, lane)),
                };
                self.values.insert(old, Vectorised::Affine(Affine::uniform(new)));
            }
            let successors =
                cfg.successors[number].iter().map(|&to| self.enter_failing_block(number, to, lane));
            let successors: Vec<_> = successors.collect();
            self.builder.copy_with(terminator, |operand| self.in_lane(operand, lane));
            successors.into_iter().enumerate().for_each(|(edge, to)| copy.set_successor(edge, to));
        }
    }
}
