//! Finds the operands that [`HIDE_FLOAT_NEGATIONS`](crate::ir::workarounds::Workarounds::HIDE_FLOAT_NEGATIONS) and
//! [`HIDE_INTEGER_NEGATIONS`](crate::ir::workarounds::Workarounds::HIDE_INTEGER_NEGATIONS) hide.
//!
//! Intel's CPU runtime considers a negated float uniform, and keeps a single copy of it across a barrier or a
//! collective. So a kernel with either must contain nothing that folds to a float negation.
//!
//! To broadcast the sign of a negated integer, it tests whether the original is positive, which is wrong for the
//! minimum value.

use crate::analysis::cfg::reverse_post_order;
use crate::analysis::folding;
use crate::llvm::{Opcode, TypeKind, Value};

/// Whether `user` would negate a float if its `operand` folded to -1, -0 or the sign bit.
pub(super) fn may_become_negation<'m>(user: Value<'m>, operand: Value<'m>) -> bool {
    let is_float = |it: Value<'_>| matches!(it.ty().kind(), TypeKind::Float(_));
    let is_bits_of_float =
        |it: Value<'_>| it.opcode() == Opcode::BitCast && is_float(it.operand(0));
    let may_negate = match user.opcode() {
        Opcode::FMul | Opcode::FDiv | Opcode::FSub => true,
        Opcode::And | Opcode::Xor | Opcode::Or | Opcode::Add | Opcode::Sub => {
            user.operands().into_iter().any(is_bits_of_float)
        }
        _ => user.calls_prefix("llvm.copysign.") || user.calls_prefix("llvm.fma."),
    };
    let may_have_sign = |&it: &Value<'m>| match it.as_bits() {
        Some(bits) => bits >> (it.ty().bits() - 1) != 0,
        None => sources(it).is_empty() && folding::may_become_constant(it),
    };
    may_negate
        && !operand.is_constant()
        && reverse_post_order(operand, sources).iter().any(may_have_sign)
}

/// If `operand` is constant or specialised, the value of it for which `user` negates an integer.
pub(super) fn negating_value<'m>(user: Value<'m>, operand: Value<'m>) -> Option<u64> {
    let bits = user.ty().int_bits().filter(|&bits| bits > 1)?;
    let value = match user.opcode() {
        Opcode::Sub if operand == user.operand(0) => 0,
        Opcode::Mul => u64::MAX >> (64 - bits),
        _ => return None,
    };
    operand
        .as_u64()
        .map_or_else(|| folding::is_constant_once_specialised(operand), |it| it == value)
        .then_some(value)
}

/// Whether `operand` may be the amount of an `ashr` that broadcasts a sign bit, perhaps that of a negation which
/// unrolling creates.
pub(super) fn may_broadcast_sign<'m>(user: Value<'m>, operand: Value<'m>) -> bool {
    user.opcode() == Opcode::AShr
        && operand == user.operand(1)
        && match operand.as_u64() {
            Some(amount) => amount + 1 == u64::from(user.ty().bits()),
            None => folding::may_become_constant(operand),
        }
}

/// The values that `value` selects among, or is converted from.
fn sources(value: Value<'_>) -> Vec<Value<'_>> {
    match value.opcode() {
        Opcode::Phi => value.operands(),
        Opcode::Select => value.operands().split_off(1),
        Opcode::SExt | Opcode::SIToFP | Opcode::FPExt | Opcode::FPTrunc | Opcode::BitCast => {
            value.operands()
        }
        _ => Vec::new(),
    }
}
