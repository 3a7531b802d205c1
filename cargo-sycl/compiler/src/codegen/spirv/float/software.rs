//! Correctly rounded division, square root and fused multiply-add, in integers of the float's width. They are optimised
//! for size and register use, since drivers inline them on paths that seldom run.

use rspirv::spirv::{LoopControl, Op};

use crate::codegen::spirv::assembler::{SsaValue, U32};
use crate::codegen::spirv::ext_inst::ExtInst;
use crate::codegen::spirv::integer::{leading_zeros, multiply_high};

/// The layout of `f32` or `f64`.
#[derive(Clone, Copy)]
pub(super) struct Format {
    width: u64,
    /// The bits of a significand, including the implicit one.
    precision: u64,
}

impl Format {
    /// The format that is as wide as `word`.
    pub(super) fn of(word: SsaValue<'_>) -> Self {
        let width = word.ty.bits().into();
        let precision = if width == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        Self { width, precision: precision.into() }
    }

    pub(super) fn fraction_bits(self) -> u64 {
        self.precision - 1
    }

    pub(super) fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    pub(super) fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits())
    }

    fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    fn bias(self) -> u64 {
        self.infinity() >> self.precision
    }
}

/// An unpacked float. If it is finite and not zero, its magnitude is `significand * 2^exponent`.
#[derive(Clone, Copy)]
struct Parts<'a> {
    format: Format,
    /// The sign bit, not shifted.
    sign: SsaValue<'a>,
    /// All the other bits.
    magnitude: SsaValue<'a>,
    /// Normalised to the format's precision, even for a subnormal.
    significand: SsaValue<'a>,
    exponent: SsaValue<'a>,
}

impl<'a> Parts<'a> {
    fn of(float: SsaValue<'a>) -> Self {
        let (format, bits) = (Format::of(float), float.to_bits());
        let (sign, magnitude) = (bits & format.sign(), bits & !format.sign());
        let field = (magnitude >> format.fraction_bits()).resize(U32);
        let binade = ExtInst::UMax.of([field, field.constant(1)]) - 1;
        let significand = magnitude - (binade.resize(bits.ty) << format.fraction_bits());
        let shift = leading_zeros(significand) - (format.width - format.precision);
        let exponent = binade - shift - (format.bias() - 1 + format.fraction_bits());
        Self { format, sign, magnitude, significand: significand << shift, exponent }
    }

    /// Whether it is finite and not zero.
    fn is_regular(self) -> SsaValue<'a> {
        (self.magnitude - 1).below(self.format.infinity() - 1)
    }

    fn is_finite(self) -> SsaValue<'a> {
        self.magnitude.below(self.format.infinity())
    }

    fn is_nan(self) -> SsaValue<'a> {
        self.magnitude.compare(Op::UGreaterThan, self.format.infinity())
    }
}

/// A double-width integer.
#[derive(Clone, Copy)]
struct Wide<'a> {
    high: SsaValue<'a>,
    low: SsaValue<'a>,
}

impl<'a> Wide<'a> {
    /// Shifts right by any amount, and sets the lowest bit if a set bit is lost.
    fn shift_sticky(self, amount: SsaValue<'a>) -> Self {
        let width = u64::from(self.low.ty.bits());
        let amount = ExtInst::UMin.of([amount, amount.constant(2 * width - 1)]);
        let (near, bits) = (amount.below(width), amount & (width - 1));
        let (high, low) = (near.select(self.high, 0), near.select(self.low, self.high));
        let shifted_out = |word: SsaValue<'a>| word << 1 << (bits ^ (width - 1));
        let lost = shifted_out(low).differs(0) | !near & self.low.differs(0);
        Self { high: high >> bits, low: low >> bits | shifted_out(high) | lost.resize(low.ty) }
    }

    fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { high: self.high + other.high + low.below(self.low).resize(low.ty), low }
    }

    fn negated_if(self, condition: SsaValue<'a>) -> Self {
        let high = !self.high + self.low.equals(0).resize(self.low.ty);
        Self { high: condition.select(high, self.high), low: condition.select(-self.low, self.low) }
    }
}

/// The bits of the float nearest to `significand * 2^exponent`. The significand is not zero; if it is
/// inexact, it is odd and has two bits more than the format keeps.
fn round<'a>(significand: SsaValue<'a>, exponent: SsaValue<'a>) -> SsaValue<'a> {
    let (format, ty) = (Format::of(significand), significand.ty);
    let zeros = leading_zeros(significand);
    // One less than the exponent field, since adding the significand's leading one increments that.
    let binade = exponent - zeros + (format.width - 2 + format.bias());
    let normal_binade = ExtInst::SMax.of([binade, binade.constant(0)]);
    let full = Wide { high: significand.constant(0), low: significand << zeros };
    let full = full.shift_sticky(normal_binade - binade).low;
    let (kept, rest) = (full >> (format.width - format.precision), full << format.precision);
    let up = (rest | kept & 1).compare(Op::UGreaterThan, format.sign());
    let bits = (normal_binade.resize(ty) << format.fraction_bits()) + kept + up.resize(ty);
    normal_binade.below(2 * format.bias()).select(bits, format.infinity())
}

/// Computes a result one bit at a time from bit `top` down, as in restoring division. `cost` gives what setting a bit
/// subtracts from the remainder, given the bits so far. The lowest bit is sticky: it is also set if the final remainder
/// is not zero.
fn digits<'a>(
    remainder: SsaValue<'a>,
    top: u64,
    cost: impl FnOnce(SsaValue<'a>, SsaValue<'a>) -> SsaValue<'a>,
) -> SsaValue<'a> {
    let asm = remainder.asm;
    let start = [remainder, remainder.constant(0), remainder.constant(1 << top)];
    let state = start.map(|value| asm.variable_of(value));
    asm.emit_loop(LoopControl::DONT_UNROLL, || {
        let [remainder, found, bit] = state.map(|variable| asm.load(variable));
        asm.if_then(bit.equals(0), || asm.break_loop());
        let cost = cost(found, bit);
        let clear = remainder.below(cost);
        let remainder = clear.select(remainder, remainder - cost) << 1;
        let next = [remainder, clear.select(found, found | bit), bit >> 1];
        state.into_iter().zip(next).for_each(|(variable, value)| asm.store(variable, value));
    });
    let [remainder, found, _] = state.map(|variable| asm.load(variable));
    found | remainder.differs(0).resize(found.ty)
}

pub(super) fn divide<'a>(operands: [SsaValue<'a>; 2]) -> SsaValue<'a> {
    let SsaValue { asm, ty, .. } = operands[0];
    let [a, b] = operands.map(Parts::of);
    let (format, bits) = (a.format, a.magnitude.ty);
    let regular = || {
        let top = format.precision + 2;
        round(digits(a.significand, top, |_, _| b.significand), a.exponent - b.exponent - top)
    };
    let special = || {
        let undefined = a.is_nan() | b.is_nan() | a.magnitude.equals(b.magnitude);
        let limit = b.magnitude.below(a.magnitude).select(asm.constant(bits, format.infinity()), 0);
        undefined.select(limit.constant(format.nan()), limit)
    };
    (asm.if_else_value(bits, a.is_regular() & b.is_regular(), regular, special) | a.sign ^ b.sign)
        .cast(ty)
}

pub(super) fn square_root<'a>([float]: [SsaValue<'a>; 1]) -> SsaValue<'a> {
    let x = Parts::of(float);
    let (format, bits) = (x.format, float.to_bits());
    let regular = || {
        let (top, scale) = (format.precision + 1, x.exponent + format.fraction_bits());
        let square = x.significand << ((scale & 1) + 2);
        round(digits(square, top, |root, bit| (root << 1) + bit), scale.shift_signed(1) - top)
    };
    let special = || {
        let own_root = x.magnitude.equals(0) | bits.equals(format.infinity());
        own_root.select(bits, format.nan())
    };
    float
        .asm
        .if_else_value(bits.ty, x.is_regular() & x.sign.equals(0), regular, special)
        .cast(float.ty)
}

pub(super) fn multiply_add<'a>(operands: [SsaValue<'a>; 3]) -> SsaValue<'a> {
    let SsaValue { asm, ty, .. } = operands[0];
    let [a, b, c] = operands.map(Parts::of);
    let regular_product = a.is_regular() & b.is_regular();
    let special = || {
        // A zero, infinite or NaN product is exact, and any other is absorbed by an infinite or NaN addend.
        let [x, y, z] = operands;
        let sum = x * y + z;
        let vanishes = a.is_finite() & b.is_finite() & c.magnitude.differs(0);
        vanishes.select(z, sum)
    };
    asm.if_else_value(
        ty,
        regular_product & c.is_finite(),
        || regular_sum(a, b, c).cast(ty),
        special,
    )
}

/// The bits of `a * b + c`, where all are finite and only `c` may be zero.
fn regular_sum<'a>(a: Parts<'a>, b: Parts<'a>, c: Parts<'a>) -> SsaValue<'a> {
    let Format { width, precision } = a.format;
    // Both terms leave two bits free at the top, for the carry and the sign, and some at the bottom,
    // so that a term loses bits only when it is too small to cancel the other.
    let room = width - precision - 1;
    let (x, y) = (a.significand << room, b.significand << room);
    let product = Wide { high: multiply_high(x, y), low: x * y };
    let product_exponent = a.exponent + b.exponent - 2 * room;
    let addend = Wide { high: c.significand << (room - 1), low: x.constant(0) };
    let addend_exponent =
        c.magnitude.equals(0).select(product_exponent, c.exponent - (width + room - 1));

    let exponent = ExtInst::SMax.of([product_exponent, addend_exponent]);
    let sign = a.sign ^ b.sign;
    let addend = addend.shift_sticky(exponent - addend_exponent).negated_if(sign.differs(c.sign));
    let sum = product.shift_sticky(exponent - product_exponent).plus(addend);
    let sign = sign ^ sum.high & a.format.sign();
    let sum = sum.negated_if(sum.high.is_negative());

    let excess = exponent.constant(width) - leading_zeros(sum.high);
    let significand = sum.shift_sticky(excess).low;
    significand.differs(0).select(round(significand, exponent + excess) | sign, 0)
}
