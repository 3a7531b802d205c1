//! Contracts multiplies and adds in a fast-math kernel, because the SPIR-V translator forbids drivers to.
//!
//! Needs nothing. Leaves an `fmuladd` for each `fadd` or `fsub` of a single-use `fmul`, if both have the `contract`
//! flag.

use crate::ir::expr::Expr;
use crate::llvm::{Opcode, Value};

pub(super) fn fuse(function: Value<'_>) {
    for sum in function.instructions() {
        if matches!(sum.opcode(), Opcode::FAdd | Opcode::FSub)
            && sum.allows_contraction()
            && let Some(fused) = fused(sum)
        {
            sum.replace(fused.value);
        }
    }
}

fn fused(sum: Value<'_>) -> Option<Expr<'_>> {
    let is_fusible = |value: Value<'_>| {
        value.opcode() == Opcode::FMul && value.allows_contraction() && value.users().len() == 1
    };
    let side = (0..2).find(|&side| is_fusible(sum.operand(side)))?;
    let signed = |value, side| {
        let term = Expr::before(sum, value);
        let is_subtracted = side == 1 && sum.opcode() == Opcode::FSub;
        if is_subtracted { term.with(term.builder().negate_float(value)) } else { term }
    };
    let (product, addend) = (sum.operand(side), signed(sum.operand(1 - side), 1 - side));
    let factor = signed(product.operand(0), side);
    Some(factor.intrinsic("fmuladd", &[factor.with(product.operand(1)), addend]))
}
