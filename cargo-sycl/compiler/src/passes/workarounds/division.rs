//! Implements [`EXPAND_64_BIT_DIVISION`](crate::ir::workarounds::Workarounds::EXPAND_64_BIT_DIVISION), by
//! multiplication with a fixed-point reciprocal.
//!
//! NVIDIA's Vulkan driver calls a routine for such a division, even by a constant, and may reuse one call's result for
//! another with the same divisor. The method is Rodeheffer's, in "Software Integer Division".

use crate::analysis::folding;
use crate::ir::expr::Expr;
use crate::llvm::{IntPredicate, Opcode, Value};
use crate::passes::legalise::multiply_high;
use crate::transform::opaque::Zero;

pub(super) fn expand(function: Value<'_>) {
    use Opcode::{SDiv, SRem, UDiv, URem};
    for division in function.instructions() {
        let opcode = division.opcode();
        if !matches!(opcode, UDiv | URem | SDiv | SRem) || division.ty().bits() != 64 {
            continue;
        }
        let [a, b] = [0, 1].map(|index| Expr::before(division, division.operand(index)));
        let [quotient, remainder] = match opcode {
            UDiv | URem => unsigned(a, b),
            _ => signed(a, b),
        };
        division.replace(if matches!(opcode, UDiv | SDiv) { quotient } else { remainder }.value);
    }
}

fn signed<'m>(a: Expr<'m>, b: Expr<'m>) -> [Expr<'m>; 2] {
    let with_sign = |value: Expr<'m>, sign| (value ^ sign) - sign;
    let (a_sign, b_sign) = (a.sign_mask(), b.sign_mask());
    let [quotient, remainder] = unsigned(with_sign(a, a_sign), with_sign(b, b_sign));
    [with_sign(quotient, a_sign ^ b_sign), with_sign(remainder, a_sign)]
}

/// The estimated quotient is never too large, and is too small by at most the reciprocal's error.
fn unsigned<'m>(a: Expr<'m>, b: Expr<'m>) -> [Expr<'m>; 2] {
    let (reciprocal, shortfall) = match b.value.as_u64().and_then(|it| u64::MAX.checked_div(it)) {
        Some(exact) => (b.constant(exact), 1),
        None => (reciprocal(b), 2),
    };
    let first = multiply_high(a, reciprocal);
    // If the divisor folds to 1, the driver would match a saturating subtraction below, and miscompile it.
    let step = if folding::may_become_constant(b.value) { b.opaque(Zero::Idiom) } else { b };
    (0..shortfall).fold([first, a - first * b], |[quotient, remainder], _| {
        let is_short = remainder.compare(IntPredicate::Uge, b);
        [is_short.select(quotient + 1, quotient), is_short.select(remainder - step, remainder)]
    })
}

/// At most 2 below `2^64 / divisor`. The first 15 bits come from a 32-bit division, and each Newton iteration doubles
/// them.
fn reciprocal(divisor: Expr<'_>) -> Expr<'_> {
    let zeros = divisor.count_zeros("ctlz");
    let leading = ((divisor << zeros) >> 48).resize(32) + 1;
    let estimate = leading.constant(u32::MAX).binary(Opcode::UDiv, leading).resize(64);
    let first = (estimate << 47) >> (zeros.constant(63u8) - zeros);
    let negated = divisor.constant(0u8) - divisor;
    (0..3).fold(first, |x, _| x + multiply_high(x, negated * x))
}
