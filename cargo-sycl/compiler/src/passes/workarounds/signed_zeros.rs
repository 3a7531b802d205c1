//! Hides the zero of a float that is selected by a condition, so that NVIDIA's drivers keep its sign.

use std::collections::HashMap;

use super::conversions::{hide_number, is_float};
use crate::analysis::folding;
use crate::ir::intrinsic::lane_type;
use crate::ir::term::Term;
use crate::llvm::{Opcode, TypeKind, Value};

/// They take a float that is -1 or -0 by a condition for a converted integer, whose zero has no sign. Such a float may
/// also come of a negation or a product, so no float that follows a condition may have a zero that they know.
pub(super) fn run(function: Value<'_>) {
    for instruction in function.instructions().into_iter().filter(|&it| is_float(it)) {
        match instruction.opcode() {
            Opcode::UIToFP => hide_boolean(instruction, Opcode::ZExt),
            Opcode::SIToFP => hide_boolean(instruction, Opcode::SExt),
            Opcode::Select => hide_chosen_zeros(instruction),
            Opcode::Phi => hide_incoming_zeros(instruction),
            _ => {}
        }
    }
}

fn hide_boolean(conversion: Value<'_>, extend: Opcode) {
    let (operand, word) =
        (Term::before(conversion, conversion.operand(0)), conversion.module().int(32));
    if lane_type(operand.ty()).int_bits() == Some(1) {
        let ty = match operand.ty().kind() {
            TypeKind::Vector(_, lanes) => word.vector(lanes),
            _ => word,
        };
        let number = hide_number(operand.cast(extend, ty));
        conversion.replace(number.cast(conversion.opcode(), conversion.ty()).value);
    }
}

fn hide_chosen_zeros(select: Value<'_>) {
    if select.operands()[1..].iter().all(|&arm| folding::may_be_constant(arm)) {
        for side in [1, 2].into_iter().filter(|&side| may_be_zero(select.operand(side))) {
            select.set_operand(side, hide_number(Term::before(select, select.operand(side))).value);
        }
    }
}

/// A driver makes a `select` of such a phi.
fn hide_incoming_zeros(phi: Value<'_>) {
    let mut known = phi.incoming();
    known.retain(|&(value, _)| folding::is_fixed(value));
    if known.iter().any(|edge| edge.0 != known[0].0) {
        // Two edges from one block must bring one value.
        let mut values = HashMap::new();
        for (index, edge @ (zero, from)) in phi.incoming().into_iter().enumerate() {
            if known.contains(&edge) && may_be_zero(zero) {
                let hide = || hide_number(Term::before(from.terminator(), zero)).value;
                phi.set_operand(index, *values.entry(from).or_insert_with(hide));
            }
        }
    }
}

fn may_be_zero(float: Value<'_>) -> bool {
    float.as_bits().is_none_or(|bits| bits & !(1 << (float.ty().bits() - 1)) == 0)
}
