//! Finds what a driver may turn into the negation of a float.
//!
//! Intel's CPU runtime takes a negated float for a uniform value, and keeps a single copy of it across a
//! barrier or a collective. So a kernel with either must show it no negation.

use crate::analysis::cfg::reverse_post_order;
use crate::analysis::folding;
use crate::llvm::{Opcode, TypeKind, Value};

/// Whether `user` would be a negation if its `operand` folded to -1, -0 or the sign bit.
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
        None => !it.is_constant() && choices(it).is_empty() && folding::may_become_constant(it),
    };
    may_negate
        && !operand.is_constant()
        && reverse_post_order(operand, choices).iter().any(may_have_sign)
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
