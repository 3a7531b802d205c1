//! The operations on floats that Vulkan does not promise to round correctly, and the intrinsics.
//!
//! A quotient or a root is estimated by the hardware, corrected once, and then *proved* by its
//! remainder to be the nearest float. The proof assumes only a fused `Fma`: nothing about the estimate,
//! and not that subnormals are kept, since rounding and flushing never reverse an order. It fails on
//! zeros, infinities, NaNs, extreme exponents and about one other input in a million. Those go to
//! [`software`], as does everything if `Fma` is not known to be fused.

mod software;

use rspirv::spirv::{GlslStd450Op as Glsl, Op};

use self::software::Format;
use super::interface::{Interface, glsl};
use crate::llvm::Value;
use crate::target::spirv::assembler::{Scalar, Word};
use crate::target::spirv::scalar::only_feeds_arithmetic;

/// The intrinsic called `name`.
pub(super) fn intrinsic<'a>(
    interface: &Interface<'a>,
    name: &str,
    call: Value<'_>,
    arguments: &[Word<'a>],
) -> Option<Word<'a>> {
    let magnitude = |x: Word<'a>| x.to_bits() & !Format::of(x).sign();
    Some(match (name, arguments) {
        ("floor", &[x]) => glsl(Glsl::Floor, [x]),
        ("ceil", &[x]) => glsl(Glsl::Ceil, [x]),
        ("trunc", &[x]) => glsl(Glsl::Trunc, [x]),
        ("roundeven", &[x]) => glsl(Glsl::RoundEven, [x]),
        ("fabs", &[x]) if only_feeds_arithmetic(call) => glsl(Glsl::FAbs, [x]),
        ("fabs", &[x]) => magnitude(x).cast(x.ty),
        ("copysign", &[x, y]) => (magnitude(x) | y.to_bits() & Format::of(y).sign()).cast(x.ty),
        ("sqrt", &[x]) => square_root(interface, x),
        ("fma", &[a, b, c]) => {
            let exact = || a.asm.call("fma", [a, b, c], software::multiply_add);
            a.asm.choose(a.ty, interface.fma_is_fused(), || fma(a, b, c), exact)
        }
        _ => return None,
    })
}

pub(super) fn divide<'a>(interface: &Interface<'a>, a: Word<'a>, b: Word<'a>) -> Word<'a> {
    let reciprocal = number(a, 1.0).binary(Op::FDiv, b);
    let estimate = a * reciprocal;
    let quotient = fma(fma(-b, estimate, a), reciprocal, estimate);
    let bound = glsl(Glsl::FAbs, [b]) * gap(quotient, 0.5);
    let exact = || a.asm.call("divide", [a, b], software::divide);
    proved_or(interface, quotient, fma(-b, quotient, a), bound, exact)
}

fn square_root<'a>(interface: &Interface<'a>, x: Word<'a>) -> Word<'a> {
    let reciprocal = glsl(Glsl::InverseSqrt, [x]);
    let estimate = x * reciprocal;
    let root = fma(fma(-estimate, estimate, x), reciprocal * number(x, 0.5), estimate);
    // The squares of the midpoints lie a quarter of gap² above ± this, and the remainder is a
    // multiple of gap².
    let bound = root * gap(root, 1.0);
    let exact = || x.asm.call("sqrt", [x], software::square_root);
    proved_or(interface, root, fma(-root, root, x), bound, exact)
}

/// `result` if its remainder is less than `bound` in magnitude.
fn proved_or<'a>(
    interface: &Interface<'a>,
    result: Word<'a>,
    remainder: Word<'a>,
    bound: Word<'a>,
    exact: impl FnOnce() -> Word<'a>,
) -> Word<'a> {
    let asm = result.asm;
    let small = glsl(Glsl::FAbs, [remainder]).compare(Op::FOrdLessThan, bound);
    let result = asm.variable_of(result);
    asm.when(!(small & interface.fma_is_fused()), || asm.store(result, exact()));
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
    glsl(Glsl::Fma, [a, b, c])
}

/// A constant of the type of `like`.
fn number(like: Word<'_>, value: f64) -> Word<'_> {
    let single = like.ty == Scalar::Float(32);
    like.constant(if single { (value as f32).to_bits().into() } else { value.to_bits() })
}
