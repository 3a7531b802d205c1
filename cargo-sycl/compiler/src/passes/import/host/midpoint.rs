//! Rewrites `f32::midpoint`, which `core` computes in `f64` on hosts where that is fast.

use crate::ir::expr::Expr;
use crate::llvm::FloatPredicate::Olt;
use crate::llvm::{Opcode, TypeKind, Value};

/// The same result without `f64`, if `narrowing` ends `((a as f64 + b as f64) * 0.5) as f32`. Older
/// releases of `core` divide by two.
pub(super) fn in_single_precision(narrowing: Value<'_>) -> Option<Expr<'_>> {
    let half = narrowing.operand(0);
    let constant: f64 = match half.opcode() {
        Opcode::FMul => 0.5,
        Opcode::FDiv => 2.0,
        _ => return None,
    };
    let is_halving = half.operand(1).as_bits() == Some(constant.to_bits().into())
        && half.operand(0).opcode() == Opcode::FAdd;
    if !is_halving || narrowing.ty().kind() != TypeKind::Float(32) {
        return None;
    }
    let [a, b] = [0, 1].map(|side| {
        let wide = half.operand(0).operand(side);
        let is_widened = wide.opcode() == Opcode::FPExt && wide.operand(0).ty() == narrowing.ty();
        is_widened.then(|| Expr::before(narrowing, wide.operand(0)))
    });
    let (a, b) = (a?, b?);
    // Either the sum or its halving is exact. If the sum overflows, halving each term is exact.
    let (sum, half) = (a + b, a.float(0.5));
    let is_finite = sum.intrinsic("fabs", &[]).compare_floats(Olt, a.float(f64::INFINITY));
    Some(is_finite.select(sum * half, a * half + b * half))
}
