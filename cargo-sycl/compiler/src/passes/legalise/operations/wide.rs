//! Expands division and float conversions of more than 64 bits, for which the host calls `compiler-builtins`.

use super::float::Format;
use crate::ir::expr::Expr;
use crate::llvm::IntPredicate::{Ne, Uge};
use crate::llvm::{Opcode, Type, Value};

pub(super) fn expand(instruction: Value<'_>) -> Option<Expr<'_>> {
    let is_wide = |ty: Type<'_>| ty.int_bits().is_some_and(|bits| bits > 64);
    let operand = |index| Expr::before(instruction, instruction.operand(index));
    let ty = instruction.ty();
    Some(match instruction.opcode() {
        Opcode::UDiv if is_wide(ty) => divide(operand(0), operand(1))[0],
        Opcode::URem if is_wide(ty) => divide(operand(0), operand(1))[1],
        opcode @ (Opcode::SDiv | Opcode::SRem) if is_wide(ty) => {
            let (a, b) = (operand(0), operand(1));
            let [quotient, remainder] = divide(magnitude(a), magnitude(b));
            match opcode {
                Opcode::SDiv => quotient.negated_if((a ^ b).is_negative()),
                _ => remainder.negated_if(a.is_negative()),
            }
        }
        Opcode::UIToFP if is_wide(operand(0).ty()) => to_float(operand(0), ty)?,
        Opcode::SIToFP if is_wide(operand(0).ty()) => {
            let size = to_float(magnitude(operand(0)), ty)?;
            let negated = size.with(size.builder().negate_float(size.value));
            operand(0).is_negative().select(negated, size)
        }
        Opcode::FPToUI | Opcode::FPToSI if is_wide(ty) => to_integer(operand(0), ty.bits())?,
        _ => return None,
    })
}

fn magnitude(a: Expr<'_>) -> Expr<'_> {
    a.negated_if(a.is_negative())
}

/// The quotient and the remainder, by restoring division.
fn divide<'m>(dividend: Expr<'m>, divisor: Expr<'m>) -> [Expr<'m>; 2] {
    // Only this many low bits of the quotient can be set, and each takes one iteration.
    let zeros = |term: Expr<'m>| term.count_zeros("ctlz").resize(32);
    let iterations = (zeros(divisor | 1) + 1).intrinsic("usub.sat", &[zeros(dividend)]);
    let iterations = iterations.intrinsic("umax", &[iterations.constant(1u8)]);
    let shift = iterations.resize(dividend.bits());
    let start =
        [dividend << (shift.constant(dividend.bits()) - shift), dividend >> (shift - 1) >> 1];
    // The dividend's bits are shifted out at the top as the quotient's are shifted in at the bottom.
    iterations.repeat(start, |_, [digits, remainder]| {
        let remainder = (remainder << 1) | (digits >> (digits.bits() - 1));
        let fits = remainder.compare(Uge, divisor);
        [(digits << 1) | fits.resize(digits.bits()), fits.select(remainder - divisor, remainder)]
    })
}

/// Converts the leading 64 bits with a sticky bit for the rest, which rounds as the whole would.
fn to_float<'m>(a: Expr<'m>, ty: Type<'m>) -> Option<Expr<'m>> {
    let (format, spare) = (Format::of(ty)?, a.bits() - 64);
    let zeros = (a | 1).count_zeros("ctlz");
    let normalised = a << zeros;
    let inexact = normalised.resize(spare).compare(Ne, 0);
    let leading = (normalised >> spare).resize(64) | inexact.resize(64);
    let zeros = zeros.resize(32);
    let exponent =
        (zeros.constant(spare) - zeros).intrinsic("smin", &[zeros.constant(format.bias)]);
    Some(leading.cast(Opcode::UIToFP, ty) * format.power_of_two(exponent))
}

fn to_integer(x: Expr<'_>, width: u32) -> Option<Expr<'_>> {
    let (format, bits) = (Format::of(x.ty())?, x.to_bits());
    let fraction = bits & bits.low_bits(format.fraction_bits);
    let significand = (fraction | bits.constant(1u64 << format.fraction_bits)).resize(64);
    let exponent = (bits << 1 >> (format.fraction_bits + 1)).resize(32);
    let point = exponent.constant(format.bias + format.fraction_bits);
    let up = exponent.intrinsic("usub.sat", &[point]);
    let down = point.intrinsic("usub.sat", &[exponent]).intrinsic("umin", &[point.constant(63u8)]);
    let size = (significand >> down.resize(64)).resize(width) << up.resize(width);
    Some(size.negated_if(bits.is_negative()))
}
