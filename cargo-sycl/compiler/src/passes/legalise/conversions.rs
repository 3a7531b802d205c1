//! Keeps NVIDIA's drivers from merging conversions that differ.
//!
//! Needs the launch's parameters. Leaves an [opaque](super::opaque) zero in the bits that would mislead them.

use std::collections::HashMap;

use super::intrinsic::{self, lane_type};
use super::opaque::Zero;
use super::term::Term;
use crate::analysis::cfg::reverse_post_order;
use crate::analysis::folding;
use crate::llvm::{Opcode, TypeKind, Value};

/// They fold a conversion of a boolean's 0 or 1 into the instruction that makes it, and do so again after a bitcast.
/// So the bits of `f32::from(true)`, once widened, are 1 and not 0x3f800000.
pub(crate) fn separate_conversions(function: Value<'_>) {
    for cast in function.instructions().into_iter().filter(|&it| joins_conversions(it)) {
        if cast.ty().int_bits().is_some() {
            Term::wrap_result(cast, |bits| bits.disguised(Zero::Idiom));
        } else {
            // A second `xor` would cancel the first, if the bits come from another such cast.
            let bits = Term::before(cast, cast.operand(0));
            cast.set_operand(0, bits.disguised_by(Opcode::Add, Zero::Idiom).value);
        }
    }
}

/// They take a float that is -1 or -0 by a condition for a converted integer, whose zero has no sign. Such a float may
/// also come of a negation or a product, so no float that follows a condition may have a zero that they know.
pub(crate) fn keep_signs_of_zeros(function: Value<'_>) {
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
        let number = hidden(operand.cast(extend, ty));
        conversion.replace(number.cast(conversion.opcode(), conversion.ty()).value);
    }
}

fn hide_chosen_zeros(select: Value<'_>) {
    let may_be_known = |arm: Value<'_>| arm.is_constant() || folding::may_become_constant(arm);
    if select.operands()[1..].iter().all(|&arm| may_be_known(arm)) {
        for side in [1, 2].into_iter().filter(|&side| may_be_zero(select.operand(side))) {
            select.set_operand(side, hidden(Term::before(select, select.operand(side))).value);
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
                let hide = || hidden(Term::before(from.terminator(), zero)).value;
                phi.set_operand(index, *values.entry(from).or_insert_with(hide));
            }
        }
    }
}

fn may_be_zero(float: Value<'_>) -> bool {
    float.as_bits().is_none_or(|bits| bits & !(1 << (float.ty().bits() - 1)) == 0)
}

/// The assembler of PTX takes two conversions of 64-bit constants for one if the low words are equal.
/// A conversion of a wider integer is made of such a one.
pub(crate) fn hide_converted_constants(function: Value<'_>) {
    for cast in function.instructions().into_iter().filter(|&it| converts(it)) {
        let operand = cast.operand(0);
        if matches!(lane_type(operand.ty()).kind(), TypeKind::Int(64..) | TypeKind::Float(64))
            && (is_float(cast) || is_float(operand))
            && folding::may_become_constant(operand)
        {
            cast.set_operand(0, hidden(Term::before(cast, operand)).value);
        }
    }
}

fn hidden(number: Term<'_>) -> Term<'_> {
    match number.ty().kind() {
        TypeKind::Vector(..) => {
            number.assemble(number.ty(), number.lanes().into_iter().map(hidden))
        }
        _ => number.to_bits().disguised(Zero::Operand).reinterpret(number.ty()),
    }
}

fn joins_conversions(cast: Value<'_>) -> bool {
    use TypeKind::{Float, Int};
    // A driver may make a conversion of a choice, or fold a choice away.
    let chooses =
        |it: Value<'_>| matches!(it.opcode(), Opcode::Select | Opcode::Phi | Opcode::Freeze);
    let uses = |it| if it == cast || chooses(it) { it.users() } else { Vec::new() };
    cast.opcode() == Opcode::BitCast
        && matches!(
            (cast.operand(0).ty().kind(), cast.ty().kind()),
            (Float(_), Int(_)) | (Int(_), Float(_))
        )
        && (converts(cast.operand(0)) || chooses(cast.operand(0)))
        && reverse_post_order(cast, uses).into_iter().any(converts)
}

fn is_float(value: Value<'_>) -> bool {
    matches!(lane_type(value.ty()).kind(), TypeKind::Float(_))
}

fn converts(value: Value<'_>) -> bool {
    value.opcode().is_conversion()
        || matches!(intrinsic::called_by(value).as_deref(), Some("fptoui.sat" | "fptosi.sat"))
}
