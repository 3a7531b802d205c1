//! Which values and branches may differ between the work-items of a group or a sub-group, as long as
//! none fails.

use std::collections::HashSet;

use super::cfg::{Cfg, PostDominator};
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value, ValueKind};

/// The work-items that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    SubGroup,
    WorkGroup,
}

pub(crate) struct Uniformity<'m> {
    divergent: HashSet<Value<'m>>,
    /// For each block, whether some items may run it while others do not.
    split: Vec<bool>,
}

impl<'m> Uniformity<'m> {
    /// An item to which a value is undefined is taken to agree with the others, since it cannot use that.
    pub(crate) fn of(cfg: &Cfg<'m>, scope: Scope) -> Self {
        Self::comparing(cfg, scope, |value| value.kind() != ValueKind::Undefined)
    }

    /// Here it does not, so any one item's copy of a uniform value will do for its whole group.
    pub(crate) fn with_strict_undef(cfg: &Cfg<'m>) -> Self {
        Self::comparing(cfg, Scope::WorkGroup, |_| true)
    }

    fn comparing(cfg: &Cfg<'m>, scope: Scope, counts: fn(&Value<'m>) -> bool) -> Self {
        let is_choice = |phi: &Value<'m>| {
            let mut values = phi.operands().into_iter().filter(counts);
            values.next().is_some_and(|first| values.any(|other| other != first))
        };
        let joins = cfg.post_dominators();
        let returns = |block: usize| joins[block] != PostDominator::NeverReturns;
        let mut split: Vec<_> = (0..cfg.blocks.len()).map(|block| !returns(block)).collect();
        let instructions = cfg.blocks.iter().flat_map(|block| block.instructions());
        let mut pending: Vec<_> =
            instructions.filter(|&instruction| is_source(instruction, scope)).collect();
        let mut divergent = HashSet::new();
        while let Some(value) = pending.pop() {
            let Some(block) = cfg.number(value.block()).filter(|_| divergent.insert(value)) else {
                continue;
            };
            pending.extend(value.users().into_iter().filter(|&user| !evens_out(user, value)));
            let mut ways = cfg.successors[block].iter().filter(|&&next| returns(next));
            let first = ways.next();
            if value.condition().is_none() || ways.all(|way| Some(way) == first) {
                continue;
            }
            // Until their paths must meet, the items are apart. Whatever they merge on the way or carry
            // out of there, such as the counter of a loop that they leave at different times, may differ.
            let region =
                cfg.reachable_after(block, |next| joins[block] == PostDominator::Block(next));
            for inside in (0..region.len()).filter(|&inside| region[inside]) {
                split[inside] = true;
                pending.extend(cfg.blocks[inside].phis());
            }
            if let PostDominator::Block(join) = joins[block] {
                pending.extend(cfg.blocks[join].phis().into_iter().filter(is_choice));
            }
        }
        Self { divergent, split }
    }

    /// Whether all the items run this block together.
    pub(crate) fn is_uniform_block(&self, block: usize) -> bool {
        !self.split[block]
    }

    /// Whether items may disagree about a value, or about the way that a terminator takes.
    pub(crate) fn diverges(&self, value: Value<'m>) -> bool {
        self.divergent.contains(&value)
    }
}

fn is_source(instruction: Value<'_>, scope: Scope) -> bool {
    match instruction.opcode() {
        Opcode::Load => !instruction.has_metadata("invariant.load"),
        Opcode::AtomicRmw | Opcode::AtomicCmpXchg => true,
        _ => match Builtin::called_by(instruction) {
            Some(Builtin::HardwareLocalId | Builtin::Lane | Builtin::MatrixWord) => true,
            Some(Builtin::LocalId | Builtin::PacketLane | Builtin::PacketMemory) => true,
            Some(Builtin::SubGroupWidth) => false,
            None => instruction.calls_prefix("llvm.masked."),
            Some(builtin) => builtin.needs_sub_groups() && scope == Scope::WorkGroup,
        },
    }
}

/// Whether `user` gives all lanes of a sub-group the same, however they differ in `operand`.
fn evens_out<'m>(user: Value<'m>, operand: Value<'m>) -> bool {
    match Builtin::called_by(user) {
        Some(Builtin::Agreed | Builtin::Ballot) => true,
        Some(Builtin::Shuffle) => user.operand(1) != operand,
        _ => false,
    }
}
