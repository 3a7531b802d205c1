//! Translates the float intrinsics, and the operations that drivers do not promise to round correctly.
//!
//! A quotient or a square root is estimated by the hardware, corrected once, and then *proved* by its residual to be
//! correctly rounded. The proof assumes only a fused `Fma`. It assumes nothing about the estimate, nor that subnormals
//! are preserved, since rounding is monotonic and a subnormal [`bound`] proves nothing. It fails on zeros, infinities,
//! NaNs, extreme exponents and about one other input in a million. Those go to [`software`], as does everything if
//! `Fma` is not known to be fused.
//!
//! OpenCL promises more: a fused `Fma`, and correct rounding in `f64`, and on some devices in `f32` too. NVIDIA's
//! Vulkan driver needs no proof either: see [`NVIDIA_FLOATS_CONSTANT`].

mod software;

use rspirv::spirv::{Op, OpenclStd100Op as OpenCl};
use sycl_abi::table::spirv::{EXACT_CONSTANT, NVIDIA_FLOATS_CONSTANT};

use self::software::Format;
use super::assembler::{Assembler, Flavour, Scalar, SsaValue};
use super::ext_inst::{ExtInst, opencl};
use super::scalar::only_feeds_arithmetic;
use crate::ir::builtin::Builtin;
use crate::ir::workarounds::Workarounds;
use crate::llvm::Value;

/// Translates the intrinsic called `name`.
pub(super) fn intrinsic<'a>(
    name: &str,
    call: Value<'_>,
    arguments: &[SsaValue<'a>],
) -> Option<SsaValue<'a>> {
    let magnitude = |x: SsaValue<'a>| x.to_bits() & !Format::of(x).sign();
    let with_sign = |x: SsaValue<'a>, y: SsaValue<'a>| {
        (magnitude(x) | y.to_bits() & Format::of(y).sign()).cast(x.ty)
    };
    let is_expanded = |x: SsaValue<'a>| {
        x.ty == Scalar::Float(64) && x.asm.works_around(Workarounds::EXPAND_F64_ROUNDING)
    };
    Some(match (name, arguments) {
        ("trunc", &[x]) if is_expanded(x) => {
            with_sign(ExtInst::Floor.of([ExtInst::FAbs.of([x])]), x)
        }
        ("roundeven", &[x]) if is_expanded(x) => {
            // Every float of this magnitude or more is an integer.
            let (size, whole) = (ExtInst::FAbs.of([x]), number(x, 1.0 / f64::EPSILON));
            size.compare(Op::FOrdLessThan, whole).select(with_sign(size + whole - whole, x), x)
        }
        ("floor", &[x]) => ExtInst::Floor.of([x]),
        ("ceil", &[x]) => ExtInst::Ceil.of([x]),
        ("trunc", &[x]) => ExtInst::Trunc.of([x]),
        ("roundeven", &[x]) => ExtInst::RoundEven.of([x]),
        ("fabs", &[x]) if only_feeds_arithmetic(call) => ExtInst::FAbs.of([x]),
        ("fabs", &[x]) => magnitude(x).cast(x.ty),
        ("copysign", &[x, y]) => with_sign(x, y),
        ("sqrt", &[x]) => square_root(x),
        ("fmuladd", &[a, b, c]) => fma(a, b, c),
        ("fma", &[a, b, c]) if a.asm.flavour == Flavour::Kernel => fma(a, b, c),
        ("fma", &[a, b, c]) => {
            let exact = || a.asm.call("fma", [a, b, c], software::multiply_add);
            a.asm.if_else_value(a.ty, driver_is_exact(a.asm), || fma(a, b, c), exact)
        }
        _ => return None,
    })
}

/// The device's own instruction for `builtin`, if that is an approximation.
pub(super) fn approximation<'a>(
    builtin: Builtin,
    arguments: &[SsaValue<'a>],
) -> Option<SsaValue<'a>> {
    Some(match (builtin, arguments) {
        (Builtin::ApproximateSin, &[x]) => ExtInst::Sin.of([x]),
        (Builtin::ApproximateCos, &[x]) => ExtInst::Cos.of([x]),
        (Builtin::ApproximateExp2, &[x]) => ExtInst::Exp2.of([x]),
        (Builtin::ApproximateLog2, &[x]) => ExtInst::Log2.of([x]),
        (Builtin::ApproximateSqrt, &[x]) => ExtInst::Sqrt.of([x]),
        (Builtin::ApproximateInverseSqrt, &[x]) => ExtInst::InverseSqrt.of([x]),
        (Builtin::ApproximateDivide, &[a, b]) => a.binary(Op::FDiv, b),
        _ => return None,
    })
}

pub(super) fn divide<'a>(a: SsaValue<'a>, b: SsaValue<'a>) -> SsaValue<'a> {
    let own = || a.binary(Op::FDiv, b);
    match a.asm.flavour {
        Flavour::Vulkan => {
            a.asm.if_else_value(a.ty, has_nvidia_floats(a.asm), own, || proved_quotient(a, b))
        }
        Flavour::Kernel => kernel_rounded(a, own, || proved_quotient(a, b)),
    }
}

fn square_root(x: SsaValue<'_>) -> SsaValue<'_> {
    let proved = || proved_root(x);
    match x.asm.flavour {
        Flavour::Vulkan => {
            x.asm.if_else_value(x.ty, has_nvidia_floats(x.asm), || nvidia_root(x), proved)
        }
        Flavour::Kernel => kernel_rounded(x, || opencl(OpenCl::sqrt, [x]), proved),
    }
}

/// A result of the type of `like`: the driver's `own` where that is correctly rounded, and otherwise the `proved` one.
fn kernel_rounded<'a>(
    like: SsaValue<'a>,
    own: impl FnOnce() -> SsaValue<'a>,
    proved: impl FnOnce() -> SsaValue<'a>,
) -> SsaValue<'a> {
    let SsaValue { asm, ty, .. } = like;
    if ty == Scalar::Float(64) {
        own()
    } else {
        asm.if_else_value(ty, driver_is_exact(asm), own, proved)
    }
}

/// See [`NVIDIA_FLOATS_CONSTANT`].
pub(super) fn has_nvidia_floats(asm: &Assembler) -> SsaValue<'_> {
    asm.specialised(NVIDIA_FLOATS_CONSTANT, 0).differs(0)
}

/// Whether the driver rounds correctly where its flavour does not require it; see [`EXACT_CONSTANT`].
fn driver_is_exact(asm: &Assembler) -> SsaValue<'_> {
    asm.specialised(EXACT_CONSTANT, 0).differs(0)
}

fn proved_quotient<'a>(a: SsaValue<'a>, b: SsaValue<'a>) -> SsaValue<'a> {
    let reciprocal = number(a, 1.0).binary(Op::FDiv, b);
    let estimate = a * reciprocal;
    let quotient = fma(fma(-b, estimate, a), reciprocal, estimate);
    let bound = bound(ExtInst::FAbs.of([b]), gap(quotient, 0.5));
    let exact = || a.asm.call("divide", [a, b], software::divide);
    proved_or(quotient, fma(-b, quotient, a), bound, exact)
}

fn corrected_root(x: SsaValue<'_>) -> SsaValue<'_> {
    let reciprocal = ExtInst::InverseSqrt.of([x]);
    let estimate = x * reciprocal;
    fma(fma(-estimate, estimate, x), reciprocal * number(x, 0.5), estimate)
}

/// NVIDIA's own root is exact only in `f64`. With its estimate, one correction rounds the root of every `f32` correctly unless its residual underflows.
fn nvidia_root(x: SsaValue<'_>) -> SsaValue<'_> {
    const LEAST: f32 = f32::from_bits((127 - 101) << 23);
    if x.ty == Scalar::Float(64) {
        return ExtInst::Sqrt.of([x]);
    }
    let (least, infinity) = (u64::from(LEAST.to_bits()), Format::of(x).infinity());
    let result = x.asm.variable_of(corrected_root(x));
    let is_unusual = (x.to_bits() - x.to_bits().constant(least))
        .compare(Op::UGreaterThanEqual, x.to_bits().constant(infinity - least));
    x.asm.if_then(is_unusual, || {
        let scaled = x * number(x, 64f64.exp2());
        let is_tiny = scaled.compare(Op::FOrdGreaterThan, number(x, 0.0))
            & x.compare(Op::FOrdLessThan, number(x, 1.0));
        // The approximate root is exact for zeros, infinities and NaNs.
        let root = is_tiny
            .select(corrected_root(scaled) * number(x, (-32f64).exp2()), ExtInst::Sqrt.of([x]));
        x.asm.store(result, root);
    });
    x.asm.load(result)
}

fn proved_root(x: SsaValue<'_>) -> SsaValue<'_> {
    let root = corrected_root(x);
    // The squares of the two midpoints differ from `root²` by `±root * gap + gap² / 4`, and the residual is a multiple
    // of `gap²`.
    let bound = bound(root, gap(root, 1.0));
    let exact = || x.asm.call("sqrt", [x], software::square_root);
    proved_or(root, fma(-root, root, x), bound, exact)
}

/// `factor * gap` minus the least normal number, which is positive only if the product is normal. A driver may flush a
/// subnormal residual and keep a subnormal product, as NVIDIA's does.
fn bound<'a>(factor: SsaValue<'a>, gap: SsaValue<'a>) -> SsaValue<'a> {
    let format = Format::of(factor);
    fma(factor, gap, factor.constant(format.sign() | 1 << format.fraction_bits()))
}

/// `result` if its residual is less than `bound` in magnitude, and otherwise `exact()`.
fn proved_or<'a>(
    result: SsaValue<'a>,
    residual: SsaValue<'a>,
    bound: SsaValue<'a>,
    exact: impl FnOnce() -> SsaValue<'a>,
) -> SsaValue<'a> {
    let asm = result.asm;
    let small = ExtInst::FAbs.of([residual]).compare(Op::FOrdLessThan, bound);
    let result = asm.variable_of(result);
    let proved = if asm.flavour == Flavour::Vulkan { small & driver_is_exact(asm) } else { small };
    asm.if_then(!proved, || asm.store(result, exact()));
    asm.load(result)
}

/// `scale` times the distance from `x` to its neighbour towards zero; zero if that is not normal.
fn gap(x: SsaValue<'_>, scale: f64) -> SsaValue<'_> {
    let format = Format::of(x);
    let epsilon = 1.0 / (1u64 << format.fraction_bits()) as f64;
    // The last factor moves a power of two, and no other value, into the binade below.
    let scaled = x * number(x, scale * epsilon * (1.0 - epsilon));
    (scaled.to_bits() & format.infinity()).cast(x.ty)
}

fn fma<'a>(a: SsaValue<'a>, b: SsaValue<'a>, c: SsaValue<'a>) -> SsaValue<'a> {
    ExtInst::Fma.of([a, b, c])
}

/// A constant of the type of `like`.
fn number(like: SsaValue<'_>, value: f64) -> SsaValue<'_> {
    let single = like.ty == Scalar::Float(32);
    like.constant(if single { (value as f32).to_bits().into() } else { value.to_bits() })
}
