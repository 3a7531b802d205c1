//! The operations on floats that drivers do not promise to round correctly, and the intrinsics.
//!
//! A quotient or a root is estimated by the hardware, corrected once, and then *proved* by its
//! remainder to be the nearest float. The proof assumes only a fused `Fma`: nothing about the estimate,
//! and not that subnormals are kept, since rounding never reverses an order and a subnormal [`bound`]
//! proves nothing. It fails on zeros, infinities, NaNs, extreme exponents and about one other input in a
//! million. Those go to [`software`], as does everything if `Fma` is not known to be fused.
//!
//! OpenCL promises more: a fused `Fma`, exact results in `f64`, and on some devices in `f32` too.

mod software;

use rspirv::spirv::{Op, OpenclStd100Op as OpenCl};
use sycl_abi::table::spirv::EXACT_CONSTANT;

use self::software::Format;
use super::assembler::{Assembler, Flavour, Scalar, Word};
use super::library::{Library, opencl};
use super::scalar::only_feeds_arithmetic;
use crate::ir::builtin::Builtin;
use crate::ir::workarounds::Workarounds;
use crate::llvm::Value;

/// The intrinsic called `name`.
pub(super) fn intrinsic<'a>(
    name: &str,
    call: Value<'_>,
    arguments: &[Word<'a>],
) -> Option<Word<'a>> {
    let magnitude = |x: Word<'a>| x.to_bits() & !Format::of(x).sign();
    let with_sign =
        |x: Word<'a>, y: Word<'a>| (magnitude(x) | y.to_bits() & Format::of(y).sign()).cast(x.ty);
    let is_expanded = |x: Word<'a>| {
        x.ty == Scalar::Float(64) && x.asm.works_around(Workarounds::EXPAND_F64_ROUNDING)
    };
    Some(match (name, arguments) {
        ("trunc", &[x]) if is_expanded(x) => {
            with_sign(Library::Floor.of([Library::FAbs.of([x])]), x)
        }
        ("roundeven", &[x]) if is_expanded(x) => {
            // From here on every float is whole.
            let (size, whole) = (Library::FAbs.of([x]), number(x, 1.0 / f64::EPSILON));
            size.compare(Op::FOrdLessThan, whole).select(with_sign(size + whole - whole, x), x)
        }
        ("floor", &[x]) => Library::Floor.of([x]),
        ("ceil", &[x]) => Library::Ceil.of([x]),
        ("trunc", &[x]) => Library::Trunc.of([x]),
        ("roundeven", &[x]) => Library::RoundEven.of([x]),
        ("fabs", &[x]) if only_feeds_arithmetic(call) => Library::FAbs.of([x]),
        ("fabs", &[x]) => magnitude(x).cast(x.ty),
        ("copysign", &[x, y]) => with_sign(x, y),
        ("sqrt", &[x]) => square_root(x),
        ("fmuladd", &[a, b, c]) => fma(a, b, c),
        ("fma", &[a, b, c]) if a.asm.flavour == Flavour::Kernel => fma(a, b, c),
        ("fma", &[a, b, c]) => {
            let exact = || a.asm.call("fma", [a, b, c], software::multiply_add);
            a.asm.choose(a.ty, driver_is_exact(a.asm), || fma(a, b, c), exact)
        }
        _ => return None,
    })
}

/// The device's own instruction for `builtin`, if that is an approximation.
pub(super) fn approximation<'a>(builtin: Builtin, arguments: &[Word<'a>]) -> Option<Word<'a>> {
    Some(match (builtin, arguments) {
        (Builtin::ApproximateSin, &[x]) => Library::Sin.of([x]),
        (Builtin::ApproximateCos, &[x]) => Library::Cos.of([x]),
        (Builtin::ApproximateExp2, &[x]) => Library::Exp2.of([x]),
        (Builtin::ApproximateLog2, &[x]) => Library::Log2.of([x]),
        (Builtin::ApproximateSqrt, &[x]) => Library::Sqrt.of([x]),
        (Builtin::ApproximateInverseSqrt, &[x]) => Library::InverseSqrt.of([x]),
        (Builtin::ApproximateDivide, &[a, b]) => a.binary(Op::FDiv, b),
        _ => return None,
    })
}

pub(super) fn divide<'a>(a: Word<'a>, b: Word<'a>) -> Word<'a> {
    rounded(a, || a.binary(Op::FDiv, b), || proved_quotient(a, b))
}

fn square_root(x: Word<'_>) -> Word<'_> {
    rounded(x, || opencl(OpenCl::sqrt, [x]), || proved_root(x))
}

/// A result of the type of `like`: the driver's `own` where that is correctly rounded.
fn rounded<'a>(
    like: Word<'a>,
    own: impl FnOnce() -> Word<'a>,
    proved: impl FnOnce() -> Word<'a>,
) -> Word<'a> {
    let Word { asm, ty, .. } = like;
    match (asm.flavour, ty) {
        (Flavour::Vulkan, _) => proved(),
        (Flavour::Kernel, Scalar::Float(64)) => own(),
        (Flavour::Kernel, _) => asm.choose(ty, driver_is_exact(asm), own, proved),
    }
}

/// Whether the driver rounds correctly what its flavour leaves open; see [`EXACT_CONSTANT`].
fn driver_is_exact(asm: &Assembler) -> Word<'_> {
    asm.specialised(EXACT_CONSTANT, 0).differs(0)
}

fn proved_quotient<'a>(a: Word<'a>, b: Word<'a>) -> Word<'a> {
    let reciprocal = number(a, 1.0).binary(Op::FDiv, b);
    let estimate = a * reciprocal;
    let quotient = fma(fma(-b, estimate, a), reciprocal, estimate);
    let bound = bound(Library::FAbs.of([b]), gap(quotient, 0.5));
    let exact = || a.asm.call("divide", [a, b], software::divide);
    proved_or(quotient, fma(-b, quotient, a), bound, exact)
}

fn proved_root(x: Word<'_>) -> Word<'_> {
    let reciprocal = Library::InverseSqrt.of([x]);
    let estimate = x * reciprocal;
    let root = fma(fma(-estimate, estimate, x), reciprocal * number(x, 0.5), estimate);
    // The squares of the midpoints lie a quarter of gap² above ± this, and the remainder is a
    // multiple of gap².
    let bound = bound(root, gap(root, 1.0));
    let exact = || x.asm.call("sqrt", [x], software::square_root);
    proved_or(root, fma(-root, root, x), bound, exact)
}

/// `factor * gap`, less the least normal number, so that it is positive only if the product is normal.
/// A driver may flush a subnormal remainder and keep a subnormal product, as NVIDIA's does.
fn bound<'a>(factor: Word<'a>, gap: Word<'a>) -> Word<'a> {
    let format = Format::of(factor);
    fma(factor, gap, factor.constant(format.sign() | 1 << format.fraction_bits()))
}

/// `result` if its remainder is less than `bound` in magnitude.
fn proved_or<'a>(
    result: Word<'a>,
    remainder: Word<'a>,
    bound: Word<'a>,
    exact: impl FnOnce() -> Word<'a>,
) -> Word<'a> {
    let asm = result.asm;
    let small = Library::FAbs.of([remainder]).compare(Op::FOrdLessThan, bound);
    let result = asm.variable_of(result);
    let proved = if asm.flavour == Flavour::Vulkan { small & driver_is_exact(asm) } else { small };
    asm.when(!proved, || asm.store(result, exact()));
    asm.load(result)
}

/// `scale` times the distance from `x` to its neighbour towards zero; zero if that is not normal.
fn gap(x: Word<'_>, scale: f64) -> Word<'_> {
    let format = Format::of(x);
    let epsilon = 1.0 / (1u64 << format.fraction_bits()) as f64;
    // The last factor takes a power of two, and nothing else, into the binade below.
    let scaled = x * number(x, scale * epsilon * (1.0 - epsilon));
    (scaled.to_bits() & format.infinity()).cast(x.ty)
}

fn fma<'a>(a: Word<'a>, b: Word<'a>, c: Word<'a>) -> Word<'a> {
    Library::Fma.of([a, b, c])
}

/// A constant of the type of `like`.
fn number(like: Word<'_>, value: f64) -> Word<'_> {
    let single = like.ty == Scalar::Float(32);
    like.constant(if single { (value as f32).to_bits().into() } else { value.to_bits() })
}
