//! Writes a division by a constant as a multiplication and shifts. The method is Granlund and Montgomery's, in
//! "Division by Invariant Integers using Multiplication".

use alloc::format;
use alloc::string::String;

use super::statement::Type;

/// PTX that sets `result` to the quotient or the remainder of `x`. `None` for a divisor of zero, or a narrow type.
pub(super) fn by_constant(
    ty: Type,
    result: &str,
    x: &str,
    divisor: u64,
    is_remainder: bool,
) -> Option<String> {
    let n = ty.bits;
    if divisor == 0 || n < 32 {
        return None;
    }
    if !ty.is_signed && divisor.is_power_of_two() {
        return Some(match is_remainder {
            true => format!("and.b{n} {result}, {x}, {:#x};", divisor - 1),
            false => format!("shr.u{n} {result}, {x}, {};", divisor.ilog2()),
        });
    }
    let quotient = if ty.is_signed { signed(ty, x, divisor) } else { unsigned(n, x, divisor) };
    let last = match is_remainder {
        true => format!("mad.lo.s{n} {result}, q, {:#x}, {x};", divisor.wrapping_neg() & ty.mask()),
        false => format!("mov.b{n} {result}, q;"),
    };
    Some(format!("{{ .reg .b{n} q, t; {quotient} {last} }}"))
}

/// Sets `q`, for a `divisor` that is not a power of two.
fn unsigned(n: u32, x: &str, divisor: u64) -> String {
    let (shift, divisor) = (divisor.ilog2(), u128::from(divisor));
    let scale = 1u128 << (n + shift);
    let factor = scale.div_ceil(divisor);
    if factor * divisor - scale <= 1 << shift {
        return format!("mul.hi.u{n} q, {x}, {factor:#x}; shr.u{n} q, q, {shift};");
    }
    // The factor needs one more bit than a register has. This is the rest of it.
    let factor = (((2 << shift) - divisor) << n) / divisor + 1;
    format!(
        "mul.hi.u{n} t, {x}, {factor:#x}; sub.s{n} q, {x}, t; shr.u{n} q, q, 1; \
         add.s{n} q, q, t; shr.u{n} q, q, {shift};"
    )
}

/// Sets `q`.
fn signed(ty: Type, x: &str, divisor: u64) -> String {
    let (n, divisor) = (ty.bits, ty.number(divisor));
    let shift = (divisor.unsigned_abs() - 1).checked_ilog2().unwrap_or(0);
    let factor = ((1u128 << (n + shift)) / divisor.unsigned_abs() + 1) as u64 & ty.mask();
    let terms = if divisor < 0 { "t, q" } else { "q, t" };
    format!(
        "mul.hi.s{n} q, {x}, {factor:#x}; add.s{n} q, q, {x}; shr.s{n} q, q, {shift}; \
         shr.s{n} t, {x}, {}; sub.s{n} q, {terms};",
        n - 1
    )
}
