//! Keeps NVIDIA's drivers from merging conversions that differ.
//!
//! Needs the launch's parameters. Leaves an [opaque](super::opaque) zero in the bits that would mislead them.

use super::intrinsic;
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
            let users = cast.users();
            let bits = Term::before(cast.next().expect("it ends no block"), cast);
            let disguised = bits.disguised(Zero::Idiom).value;
            users.into_iter().for_each(|user| user.replace_operand(cast, disguised));
        } else {
            cast.set_operand(0, Term::before(cast, cast.operand(0)).disguised(Zero::Idiom).value);
        }
    }
}

/// The assembler of PTX takes two conversions of 64-bit constants for one if the low words are equal.
pub(crate) fn hide_converted_constants(function: Value<'_>) {
    let is_float = |it: Value<'_>| matches!(it.ty().kind(), TypeKind::Float(_));
    for cast in function.instructions().into_iter().filter(|&it| converts(it)) {
        let operand = cast.operand(0);
        if matches!(operand.ty().kind(), TypeKind::Int(64) | TypeKind::Float(64))
            && (is_float(cast) || is_float(operand))
            && !operand.is_constant()
            && folding::may_become_constant(operand)
        {
            let bits = Term::before(cast, operand).to_bits().disguised(Zero::Operand);
            cast.set_operand(0, bits.reinterpret(operand.ty()).value);
        }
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

fn converts(value: Value<'_>) -> bool {
    value.opcode().is_conversion()
        || matches!(intrinsic::called_by(value).as_deref(), Some("fptoui.sat" | "fptosi.sat"))
}
