//! Guesses which way most work-items take a branch on their ids.

use crate::analysis::cfg::Cfg;
use crate::llvm::{IntPredicate, Opcode, Value};

/// How many logical operations deep a condition is looked into.
const DEPTH: u32 = 8;

/// The likely value of a condition that is made of equalities, which few ids meet.
pub(super) fn condition(value: Value<'_>) -> Option<bool> {
    condition_within(value, DEPTH)
}

fn condition_within(value: Value<'_>, depth: u32) -> Option<bool> {
    let depth = depth.checked_sub(1)?;
    // A logical operation, of which one operand with this value decides the result.
    let decided_by = |decisive, sides: [usize; 2]| match sides
        .map(|side| condition_within(value.operand(side), depth))
    {
        both if both.contains(&Some(decisive)) => Some(decisive),
        [first, second] => first.and(second),
    };
    match value.opcode() {
        Opcode::ICmp if value.int_predicate() == IntPredicate::Eq => Some(false),
        Opcode::ICmp if value.int_predicate() == IntPredicate::Ne => Some(true),
        Opcode::And => decided_by(false, [0, 1]),
        Opcode::Or => decided_by(true, [0, 1]),
        Opcode::Select if value.operand(2).as_u64() == Some(0) => decided_by(false, [0, 1]),
        Opcode::Select if value.operand(1).as_u64() == Some(1) => decided_by(true, [0, 2]),
        _ => None,
    }
}

/// Whether more code follows the first of two blocks than the second, in one iteration of the loop that they are `inside`.
pub(super) fn is_busier(cfg: &Cfg<'_>, inside: &[bool], sides: [usize; 2]) -> bool {
    let [first, second] = sides.map(|side| {
        let later = cfg.reachable_after(side, |block| block <= side || !inside[block]);
        let blocks = (0..later.len()).filter(|&block| block == side || later[block]);
        blocks.map(|block| cfg.blocks[block].instructions().len()).sum::<usize>()
    });
    first > second
}
