//! Finds the operands that a driver must not know, because it gets negations wrong.
//!
//! Intel's CPU runtime takes a negated float for a uniform value, and keeps a single copy of it across a
//! barrier or a collective. So a kernel with either must show it no negation of a float.
//!
//! Where it spreads the sign of a negated integer, it tests whether the integer is positive, which is wrong for the
//! least one.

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
        None => choices(it).is_empty() && folding::may_become_constant(it),
    };
    may_negate
        && !operand.is_constant()
        && reverse_post_order(operand, choices).iter().any(may_have_sign)
}

/// The value of a constant or specialised `operand` for which `user` negates an integer.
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

/// Whether `operand` may be the amount by which `user` spreads a sign, perhaps of a negation that unrolling makes.
pub(super) fn may_spread_sign<'m>(user: Value<'m>, operand: Value<'m>) -> bool {
    user.opcode() == Opcode::AShr
        && operand == user.operand(1)
        && match operand.as_u64() {
            Some(amount) => amount + 1 == u64::from(user.ty().bits()),
            None => folding::may_become_constant(operand),
        }
}

/// The values that `value` is one of, or is converted from.
fn choices(value: Value<'_>) -> Vec<Value<'_>> {
    match value.opcode() {
        Opcode::Phi => value.operands(),
        Opcode::Select => value.operands().split_off(1),
        Opcode::SExt | Opcode::SIToFP | Opcode::FPExt | Opcode::FPTrunc | Opcode::BitCast => {
            value.operands()
        }
        _ => Vec::new(),
    }
}
