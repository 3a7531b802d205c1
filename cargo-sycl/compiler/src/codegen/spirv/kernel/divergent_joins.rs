//! Finds the phis that [`DIVERGENT_JOINS`](crate::ir::workarounds::Workarounds::DIVERGENT_JOINS) applies to.

use std::collections::HashSet;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::Uniformity;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value};

/// The phis whose incoming values are uniform, and which vary only because work-items arrive by different edges.
pub(super) fn find<'m>(cfg: &Cfg<'m>) -> HashSet<Value<'m>> {
    let uniformity = Uniformity::with_strict_undef(cfg);
    let (mut found, mut from_ids) = (HashSet::new(), HashSet::new());
    for (number, block) in cfg.blocks.iter().enumerate() {
        // The driver never misses the join of a one-armed `if`, nor the header of a simple loop.
        let before = &cfg.predecessors[number];
        let is_plain = before.len() <= 2 && before.iter().any(|&it| cfg.dominates(it, number));
        for value in block.instructions() {
            let is_phi = value.opcode() == Opcode::Phi;
            if follows_ids(value, &from_ids) {
                from_ids.insert(value);
            } else if is_phi && before.len() > 1 && !is_plain && uniformity.diverges(value) {
                from_ids.insert(value);
                found.insert(value);
            }
        }
    }
    found
}

/// Whether `value` is data-dependent on a varying id. Unlike [`Uniformity`], and like the driver, this considers a load
/// from a uniform address uniform.
fn follows_ids<'m>(value: Value<'m>, from_ids: &HashSet<Value<'m>>) -> bool {
    match Builtin::called_by(value) {
        Some(Builtin::Lane) => true,
        // The driver vectorises along the first dimension.
        Some(Builtin::HardwareLocalId) => value.operand(0).as_u64() == Some(0),
        Some(builtin) if builtin.needs_sub_groups() => false,
        _ => value.operands().iter().any(|operand| from_ids.contains(operand)),
    }
}
