//! Expands conversions between `float` and the bits of a `half`, for targets whose own may flush subnormals or
//! truncate.

use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::llvm::IntPredicate::{Uge, Ugt, Ult};
use crate::llvm::{Opcode, Value};

/// How many more fraction bits a `float` has.
const EXTRA: u32 = 13;
/// The difference of the biases, in a `float`'s exponent.
const REBIAS: u32 = (127 - 15) << 23;
const INFINITY: u32 = 0x7c00;
const LEAST_NORMAL: u32 = 0x400;

pub(super) fn expand(call: Value<'_>) -> Option<Expr<'_>> {
    match Builtin::called_by(call)? {
        Builtin::HalfToFloat => Some(widen(Expr::before(call, call.operand(0)))),
        Builtin::FloatToHalf => Some(narrow(Expr::before(call, call.operand(0)))),
        _ => None,
    }
}

fn widen(half: Expr<'_>) -> Expr<'_> {
    let (bits, float) = (half.resize(32), half.module().float(32));
    let size = bits & 0x7fff;
    let whole = size.cast(Opcode::UIToFP, float);
    let subnormal = (whole * whole.float((-24f64).exp2())).to_bits();
    let bias = size.compare(Uge, INFINITY).select(size.constant(2 * REBIAS), REBIAS);
    let size = size.compare(Ult, LEAST_NORMAL).select(subnormal, (size << EXTRA) + bias);
    (size | ((bits & 0x8000) << 16)).reinterpret(float)
}

fn narrow(x: Expr<'_>) -> Expr<'_> {
    let bits = x.to_bits();
    let size = bits & 0x7fff_ffff;
    // The ULP of 0.5 is that of a subnormal half, so this addition rounds correctly.
    let subnormal = (size.reinterpret(x.ty()) + x.float(0.5)).to_bits() - 0.5f32.to_bits();
    let to_even = ((size >> EXTRA) & 1) + ((1 << (EXTRA - 1)) - 1);
    let normal = ((size - REBIAS + to_even) >> EXTRA).intrinsic("umin", &[size.constant(INFINITY)]);
    let number = size.compare(Ult, (LEAST_NORMAL << EXTRA) + REBIAS).select(subnormal, normal);
    let size = size.compare(Ugt, f32::INFINITY.to_bits()).select(size.constant(0x7e00u32), number);
    (size | ((bits >> 16) & 0x8000)).resize(16)
}
