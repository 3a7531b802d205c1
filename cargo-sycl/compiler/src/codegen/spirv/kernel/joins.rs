//! Finds the phis whose divergence a driver may overlook.
//!
//! Intel's CPU runtime can miss where the arms of a divergent branch meet, if both have branches of their own.
//! If each arm brings a uniform value, it then gives every lane the first one's.

use std::collections::HashSet;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::Uniformity;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value};

/// The phis that differ between items only by the way that each came.
pub(super) fn of_uniform_values<'m>(cfg: &Cfg<'m>) -> HashSet<Value<'m>> {
    let uniformity = Uniformity::with_strict_undef(cfg);
    let (mut found, mut from_ids) = (HashSet::new(), HashSet::new());
    for (number, block) in cfg.blocks.iter().enumerate() {
        // The end of an `if` with one arm is never missed, and neither is the start of a plain loop.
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

/// Unlike [`Uniformity`], this takes a load from a uniform address for a uniform value, as that driver does.
fn follows_ids<'m>(value: Value<'m>, from_ids: &HashSet<Value<'m>>) -> bool {
    match Builtin::called_by(value) {
        Some(Builtin::Lane) => true,
        // Lanes lie along the first axis.
        Some(Builtin::HardwareLocalId) => value.operand(0).as_u64() == Some(0),
        Some(builtin) if builtin.needs_sub_groups() => false,
        _ => value.operands().iter().any(|operand| from_ids.contains(operand)),
    }
}
