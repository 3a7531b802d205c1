//! Conversions to and from `f16`, which F16C and NEON both have. A device has no such type, so a value is its bits.

use super::lanes;
use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::FloatPredicate::{Ogt, One};
use crate::llvm::{Opcode, TypeKind, Value};

/// Translates an `fpext` or an `fptrunc` between vectors of `half` and of `float`.
pub(super) fn convert_vector(cast: Value<'_>) -> Option<Expr<'_>> {
    let source = Expr::before(cast, cast.operand(0));
    let TypeKind::Vector(lane, count) = source.ty().kind() else { return None };
    let bits = cast.module().int(16).vector(count);
    match (lane.bits(), lane_type(cast.ty()).bits()) {
        (16, 32) => Some(lanes::map(source.cast(Opcode::BitCast, bits), cast.ty(), widen)),
        (32, 16) => Some(lanes::map(source, bits, narrow).reinterpret(cast.ty())),
        _ => None,
    }
}

/// The `float` of an `f16`.
pub(super) fn widen(half: Expr<'_>) -> Expr<'_> {
    half.with(Builtin::HalfToFloat.call(&half.builder(), &[half.value]))
}

/// The nearest `f16` to a `float` or a `double`.
pub(super) fn narrow(x: Expr<'_>) -> Expr<'_> {
    let x = if x.bits() == 64 { round_to_odd(x) } else { x };
    x.with(Builtin::FloatToHalf.call(&x.builder(), &[x.value]))
}

/// Truncates a `double` to a `float`, and sets the last bit if that is inexact. Rounding the result again is the same
/// as rounding once.
pub(super) fn round_to_odd(x: Expr<'_>) -> Expr<'_> {
    let nearest = x.cast(Opcode::FPTrunc, x.module().float(32));
    let [size, rounded] =
        [x, nearest.cast(Opcode::FPExt, x.ty())].map(|it| it.intrinsic("fabs", &[]));
    let truncated = nearest.to_bits() - rounded.compare_floats(Ogt, size).resize(32);
    (truncated | rounded.compare_floats(One, size).resize(32)).reinterpret(nearest.ty())
}
