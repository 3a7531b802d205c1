//! Expands a GPU's approximate `float` functions into polynomials and plain arithmetic, for a target that lacks them.
//!
//! Needs nothing. Leaves branch-free code within the error bounds of `sycl::math::fast`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::llvm::FloatPredicate::{Ogt, Olt};
use crate::llvm::{Opcode, Value};

const FRACTION_BITS: u32 = 23;

pub(crate) fn approximations(function: Value<'_>) {
    for call in function.instructions() {
        let Some(builtin) = Builtin::called_by(call) else { continue };
        let result = match (builtin, &Expr::inputs(call)[..]) {
            (Builtin::ApproximateSin, &[x]) => sine_of_revolutions(x * x.float(1.0 / TAU)),
            (Builtin::ApproximateCos, &[x]) => {
                sine_of_revolutions(x * x.float(1.0 / TAU) + x.float(0.25))
            }
            (Builtin::ApproximateExp2, &[x]) => exp2(x),
            (Builtin::ApproximateLog2, &[x]) => log2(x),
            (Builtin::ApproximateSqrt, &[x]) => x.intrinsic("sqrt", &[]),
            (Builtin::ApproximateInverseSqrt, &[x]) => {
                x.float(1.0).binary(Opcode::FDiv, x.intrinsic("sqrt", &[]))
            }
            (Builtin::ApproximateDivide, &[x, y]) => x.binary(Opcode::FDiv, y),
            _ => continue,
        };
        call.replace(result.value);
    }
}

/// Horner's rule. The coefficients start with the constant term.
fn polynomial<'m>(x: Expr<'m>, coefficients: &[f64]) -> Expr<'m> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.float(coefficient));
    terms.reduce(|sum, next| sum.intrinsic("fmuladd", &[x, next])).unwrap_or(x.float(0.0))
}

/// `x` minus the nearest integer, and an `i32` whose low bits are that integer.
fn split(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    // Floats of this magnitude have an ULP of 1, so the addition rounds to an integer.
    let shift = x.float(f64::from(3 << (FRACTION_BITS - 1)));
    let sum = x + shift;
    (x - (sum - shift), sum.to_bits())
}

fn sine_of_revolutions(revolutions: Expr<'_>) -> Expr<'_> {
    let (part, _) = split(revolutions);
    let size = part.intrinsic("fabs", &[]);
    let mirrored = size.float(0.5) - size;
    let quarter = size.compare_floats(Olt, mirrored).select(size, mirrored);
    let angle = quarter.intrinsic("copysign", &[part]) * part.float(TAU);
    angle
        * polynomial(angle * angle, &[1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362880.0])
}

fn exp2(x: Expr<'_>) -> Expr<'_> {
    let (least, most) = (x.float(-127.0), x.float(128.0));
    let x = x.compare_floats(Olt, least).select(least, x);
    let (part, whole) = split(x.compare_floats(Ogt, most).select(most, x));
    let series = [1.0, LN_2, 0.24022648, 0.05550332, 0.009618439, 0.0013399003, 0.00015353241];
    (polynomial(part, &series).to_bits() + (whole << FRACTION_BITS)).reinterpret(x.ty())
}

fn log2(x: Expr<'_>) -> Expr<'_> {
    let exponent = (x.to_bits() - x.float(FRAC_1_SQRT_2).to_bits()) & (u32::MAX << FRACTION_BITS);
    let f = (x.to_bits() - exponent).reinterpret(x.ty()) - x.float(1.0);
    let series = [
        -0.5,
        0.3333333,
        -0.2500082,
        0.20001227,
        -0.16623358,
        0.14201757,
        -0.13160165,
        0.12761581,
        -0.07634553,
    ];
    let natural = (f * f).intrinsic("fmuladd", &[polynomial(f, &series), f]);
    let whole = exponent.binary(Opcode::AShr, FRACTION_BITS).cast(Opcode::SIToFP, x.ty());
    natural.intrinsic("fmuladd", &[x.float(LOG2_E), whole])
}
