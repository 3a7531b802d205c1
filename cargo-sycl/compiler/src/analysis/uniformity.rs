//! Uniformity analysis: finds the values and branches that may diverge within a work-group or a
//! sub-group, assuming that no work-item fails.

use std::collections::HashSet;

use super::cfg::{Cfg, PostDominator};
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value, ValueKind};

/// The set of work-items across which a value is uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    SubGroup,
    WorkGroup,
}

pub(crate) struct Uniformity<'m> {
    divergent: HashSet<Value<'m>>,
    /// For each block, whether it is under divergent control flow.
    divergent_blocks: Vec<bool>,
}

impl<'m> Uniformity<'m> {
    /// Treats an `undef` input of a phi as equal to the others, since a work-item that gets it
    /// cannot use it.
    pub(crate) fn of(cfg: &Cfg<'m>, scope: Scope) -> Self {
        Self::comparing(cfg, scope, |value| value.kind() != ValueKind::Undefined)
    }

    /// Treats `undef` as a distinct value, so that any work-item's copy of a uniform value can
    /// stand for its whole group's.
    pub(crate) fn with_strict_undef(cfg: &Cfg<'m>) -> Self {
        Self::comparing(cfg, Scope::WorkGroup, |_| true)
    }

    fn comparing(cfg: &Cfg<'m>, scope: Scope, counts: fn(&Value<'m>) -> bool) -> Self {
        let merges_distinct_values = |phi: &Value<'m>| {
            let mut values = phi.operands().into_iter().filter(counts);
            values.next().is_some_and(|first| values.any(|other| other != first))
        };
        let joins = cfg.post_dominators();
        let returns = |block: usize| joins[block] != PostDominator::NeverReturns;
        let mut divergent_blocks: Vec<_> =
            (0..cfg.blocks.len()).map(|block| !returns(block)).collect();
        let instructions = cfg.blocks.iter().flat_map(|block| block.instructions());
        let mut pending: Vec<_> =
            instructions.filter(|&instruction| is_divergence_source(instruction, scope)).collect();
        let mut divergent = HashSet::new();
        while let Some(value) = pending.pop() {
            let Some(block) = cfg.number(value.block()).filter(|_| divergent.insert(value)) else {
                continue;
            };
            pending.extend(value.users().into_iter().filter(|&user| !makes_uniform(user, value)));
            let mut successors = cfg.successors[block].iter().filter(|&&next| returns(next));
            let first = successors.next();
            if value.condition().is_none() || successors.all(|other| Some(other) == first) {
                continue;
            }
            // The work-items are divergent until the branch's post-dominator. Any phi in that
            // region or at its end may diverge, such as the induction variable of a loop with a
            // divergent exit.
            let region =
                cfg.reachable_after(block, |next| joins[block] == PostDominator::Block(next));
            for inside in (0..region.len()).filter(|&inside| region[inside]) {
                divergent_blocks[inside] = true;
                pending.extend(cfg.blocks[inside].phis());
            }
            if let PostDominator::Block(join) = joins[block] {
                pending.extend(cfg.blocks[join].phis().into_iter().filter(merges_distinct_values));
            }
        }
        Self { divergent, divergent_blocks }
    }

    /// Whether the block is under uniform control flow: all work-items run it together.
    pub(crate) fn is_uniform_block(&self, block: usize) -> bool {
        !self.divergent_blocks[block]
    }

    /// Whether a value, or the successor that a terminator takes, may differ between work-items.
    pub(crate) fn diverges(&self, value: Value<'m>) -> bool {
        self.divergent.contains(&value)
    }
}

fn is_divergence_source(instruction: Value<'_>, scope: Scope) -> bool {
    match instruction.opcode() {
        Opcode::Load => !instruction.has_metadata("invariant.load"),
        Opcode::AtomicRmw | Opcode::AtomicCmpXchg => true,
        _ => match Builtin::called_by(instruction) {
            Some(Builtin::HardwareLocalId | Builtin::Lane | Builtin::MatrixWord) => true,
            Some(Builtin::LocalId | Builtin::PacketLane | Builtin::PacketMemory) => true,
            Some(Builtin::Elect | Builtin::SumF32 | Builtin::SumF64) => true,
            Some(Builtin::SubGroupWidth) => false,
            None => instruction.calls_prefix("llvm.masked."),
            Some(builtin) => builtin.needs_sub_groups() && scope == Scope::WorkGroup,
        },
    }
}

/// Whether the result of `user` is uniform in a sub-group even if `operand` is divergent.
fn makes_uniform<'m>(user: Value<'m>, operand: Value<'m>) -> bool {
    match Builtin::called_by(user) {
        Some(Builtin::AssumeUniform | Builtin::Ballot) => true,
        Some(Builtin::Shuffle) => user.operand(1) != operand,
        _ => false,
    }
}
