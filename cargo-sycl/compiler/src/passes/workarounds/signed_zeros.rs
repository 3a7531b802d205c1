//! Implements [`HIDE_SIGNED_ZEROS`](crate::ir::workarounds::Workarounds::HIDE_SIGNED_ZEROS).

use std::collections::HashMap;

use super::conversions::{hide_number, is_float};
use crate::analysis::folding;
use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::{Opcode, TypeKind, Value};

/// NVIDIA's drivers turn a select of -1 and -0 into a conversion of an integer, whose zero has no sign. A negation or a
/// product can also give such a select, so any zero that a condition selects among constants is hidden.
pub(super) fn run(function: Value<'_>) {
    for instruction in function.instructions().into_iter().filter(|&it| is_float(it)) {
        match instruction.opcode() {
            Opcode::UIToFP => hide_boolean(instruction, Opcode::ZExt),
            Opcode::SIToFP => hide_boolean(instruction, Opcode::SExt),
            Opcode::Select => hide_selected_zeros(instruction),
            Opcode::Phi => hide_incoming_zeros(instruction),
            _ => {}
        }
    }
}

fn hide_boolean(conversion: Value<'_>, extend: Opcode) {
    let (operand, word) =
        (Expr::before(conversion, conversion.operand(0)), conversion.module().int(32));
    if lane_type(operand.ty()).int_bits() == Some(1) {
        let ty = match operand.ty().kind() {
            TypeKind::Vector(_, lanes) => word.vector(lanes),
            _ => word,
        };
        let number = hide_number(operand.cast(extend, ty));
        conversion.replace(number.cast(conversion.opcode(), conversion.ty()).value);
    }
}

fn hide_selected_zeros(select: Value<'_>) {
    if select.operands()[1..].iter().all(|&arm| folding::may_be_constant(arm)) {
        for side in [1, 2].into_iter().filter(|&side| may_be_zero(select.operand(side))) {
            select.set_operand(side, hide_number(Expr::before(select, select.operand(side))).value);
        }
    }
}

/// A driver turns a phi of constants into a `select`.
fn hide_incoming_zeros(phi: Value<'_>) {
    let mut known = phi.incoming();
    known.retain(|&(value, _)| folding::is_fixed(value));
    if known.iter().any(|edge| edge.0 != known[0].0) {
        // Two edges from one block must have the same incoming value.
        let mut values = HashMap::new();
        for (index, edge @ (zero, from)) in phi.incoming().into_iter().enumerate() {
            if known.contains(&edge) && may_be_zero(zero) {
                let hide = || hide_number(Expr::before(from.terminator(), zero)).value;
                phi.set_operand(index, *values.entry(from).or_insert_with(hide));
            }
        }
    }
}

fn may_be_zero(float: Value<'_>) -> bool {
    float.as_bits().is_none_or(|bits| bits & !(1 << (float.ty().bits() - 1)) == 0)
}
