//! Expands the intrinsics on `float` and `double`.

use crate::ir::expr::Expr;
use crate::llvm::FloatPredicate::{self, Oeq, Oge, Ogt, Olt, Uno};
use crate::llvm::{IntPredicate, Opcode, Type, TypeKind};

/// The IEEE 754 layout of a float type.
#[derive(Clone, Copy)]
pub(super) struct Format<'m> {
    ty: Type<'m>,
    pub(super) fraction_bits: u32,
    pub(super) bias: u32,
}

impl<'m> Format<'m> {
    pub(super) fn of(ty: Type<'m>) -> Option<Self> {
        match ty.kind() {
            TypeKind::Float(32) => Some(Self { ty, fraction_bits: 23, bias: 127 }),
            TypeKind::Float(64) => Some(Self { ty, fraction_bits: 52, bias: 1023 }),
            _ => None,
        }
    }

    /// `2^exponent` for a signed exponent. The result must be a normal number.
    pub(super) fn power_of_two(self, exponent: Expr<'m>) -> Expr<'m> {
        ((exponent + self.bias).resize(self.ty.bits()) << self.fraction_bits).reinterpret(self.ty)
    }
}

pub(super) fn expand<'m>(name: &str, arguments: &[Expr<'m>], result: Type<'m>) -> Option<Expr<'m>> {
    let format = Format::of(arguments.first()?.ty())?;
    let beats = if name.starts_with("min") { Olt } else { Ogt };
    Some(match (name, arguments) {
        ("rint" | "nearbyint", &[x]) => x.intrinsic("roundeven", &[]),
        ("round", &[x]) => {
            let whole = x.intrinsic("trunc", &[]);
            let is_far = (x - whole).intrinsic("fabs", &[]).compare_floats(Oge, x.float(0.5));
            is_far.select(whole + x.float(1.0).intrinsic("copysign", &[x]), whole)
        }
        ("canonicalize", &[x]) => x * x.float(1.0),
        // Rust allows either result for two zeros. Match the host, which returns a constant operand, or else the first.
        ("minnum" | "maxnum", &[a, b]) if b.is_nan().is_zero() => {
            a.compare_floats(beats, b).select(a, b)
        }
        ("minnum" | "maxnum", &[a, b]) => (b.compare_floats(beats, a) | a.is_nan()).select(b, a),
        ("minimum" | "maximum", &[a, b]) => {
            a.compare_floats(Uno, b).select(a + b, min_or_max(beats, a, b))
        }
        // From Rust 1.96 on, `min` and `max` compile to these, and the host returns the second of two zeros.
        ("minimumnum" | "maximumnum", &[a, b]) if a.position.ignores_sign_of_zero() => {
            (a.compare_floats(beats, b) | b.is_nan()).select(a, b)
        }
        ("minimumnum" | "maximumnum", &[a, b]) => b.is_nan().select(a, min_or_max(beats, a, b)),
        ("fptosi.sat" | "fptoui.sat", &[x]) => saturating_cast(name == "fptosi.sat", x, result),
        ("is.fpclass", &[x, classes]) => is_in_classes(format, x, classes.value.as_u64()?),
        ("ldexp", &[x, exponent]) => scale(format, x, exponent),
        _ => return None,
    })
}

/// The minimum or the maximum, with -0 below +0. Gives `b` if either is NaN.
fn min_or_max<'m>(beats: FloatPredicate, a: Expr<'m>, b: Expr<'m>) -> Expr<'m> {
    let signs = if beats == Olt { Opcode::Or } else { Opcode::And };
    let tie = a.to_bits().binary(signs, b.to_bits()).reinterpret(a.ty());
    a.compare_floats(Oeq, b).select(tie, a.compare_floats(beats, b).select(a, b))
}

/// Converts only values in range, since SPIR-V leaves the other results undefined.
fn saturating_cast<'m>(signed: bool, x: Expr<'m>, ty: Type<'m>) -> Expr<'m> {
    let value_bits = ty.bits() - u32::from(signed);
    let end = f64::from(value_bits).exp2();
    let (start, end) = (x.float(if signed { -end } else { 0.0 }), x.float(end));
    let fits = x.compare_floats(Oge, start) & x.compare_floats(Olt, end);
    let opcode = if signed { Opcode::FPToSI } else { Opcode::FPToUI };
    let converted = fits.select(x, x.float(0.0)).cast(opcode, ty);
    let largest = converted.low_bits(value_bits);
    let capped = x.compare_floats(Oge, end).select(largest, converted);
    if signed { x.compare_floats(Olt, start).select(!largest, capped) } else { capped }
}

/// `llvm.is.fpclass`. Each class is a range of bit patterns, so the device's handling of subnormals and NaN does not
/// matter.
fn is_in_classes<'m>(format: Format<'m>, x: Expr<'m>, classes: u64) -> Expr<'m> {
    let (sign, normal) = (1u64 << (x.bits() - 1), 1u64 << format.fraction_bits);
    let (infinity, quiet) = (sign - normal, sign - normal / 2);
    // For each class: its mask bit when positive, its mask bit when negative, and its range of magnitudes.
    let ranges = [
        (6, 5, 0..1),
        (7, 4, 1..normal),
        (8, 3, normal..infinity),
        (9, 2, infinity..infinity + 1),
        (0, 0, infinity + 1..quiet),
        (1, 1, quiet..sign),
    ];
    let bits = x.to_bits();
    let magnitude = bits & bits.constant(sign - 1);
    let tests = ranges.into_iter().filter_map(|(positive, negative, range)| {
        let (tested, start) = match [positive, negative].map(|bit: u32| classes >> bit & 1 == 1) {
            [false, false] => return None,
            [true, true] => (magnitude, range.start),
            [true, false] => (bits, range.start),
            [false, true] => (bits, sign | range.start),
        };
        let length = bits.constant(range.end - range.start);
        Some((tested - bits.constant(start)).compare(IntPredicate::Ult, length))
    });
    tests.fold(x.with(x.module().bool(false)), |so_far, test| so_far | test)
}

/// `llvm.ldexp`, as three multiplications by normal powers of two. A downward step stops a whole significand short of
/// the subnormals, so that only the last step can round.
fn scale<'m>(format: Format<'m>, mut x: Expr<'m>, exponent: Expr<'m>) -> Expr<'m> {
    let mut left = exponent.resize_as(true, exponent.bits().max(32));
    let highest = left.constant(format.bias);
    let lowest = left.constant(1u8) - highest;
    for _ in 0..2 {
        let down = left.compare(IntPredicate::Slt, lowest);
        let down = down.select(lowest + (format.fraction_bits + 1), 0);
        let step = left.compare(IntPredicate::Sgt, highest).select(highest, down);
        (x, left) = (x * format.power_of_two(step), left - step);
    }
    x * format.power_of_two(left.intrinsic("smin", &[highest]).intrinsic("smax", &[lowest]))
}
