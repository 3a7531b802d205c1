//! Expands x86 intrinsics into portable IR, lane by lane, with the processor's exact results.
//!
//! Most of `core::arch` is plain vector IR already. This covers the rest of the x86-64 baseline,
//! which crates use without feature detection, the same operations at AVX's width, and F16C.

use super::{halves, lanes};
use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::FloatPredicate::{
    self, False, Oeq, Oge, Ogt, Ole, Olt, One, Ord, True, Ueq, Uge, Ugt, Ule, Ult, Une, Uno,
};
use crate::llvm::{IntPredicate, Opcode, Type, Value};

/// Indexed by the low four bits of a comparison's immediate.
const PREDICATES: [FloatPredicate; 16] =
    [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True];

/// Whether this names an intrinsic beyond the baseline, which a crate can use only after it has detected a feature.
pub(super) fn is_optional(name: &str) -> bool {
    let set = name.strip_prefix("llvm.x86.");
    set.is_some_and(|set| !set.starts_with("sse.") && !set.starts_with("sse2."))
}

pub(super) fn translate(call: Value<'_>) -> Option<Expr<'_>> {
    let name = call.callee()?.with_name(|name| name.strip_prefix("llvm.x86.").map(String::from))?;
    let mut words: Vec<_> = name.split('.').collect();
    words.retain(|word| !word.starts_with("sse") && !["ssse3", "avx", "avx2"].contains(word));
    let (ty, arguments) = (call.ty(), Expr::inputs(call));
    let lane = lane_type(ty);
    // A scalar form changes the first lane alone.
    let is_scalar = matches!(words[..], [_, "ss" | "sd"]);
    let by_lanes = |a, b, operation: &dyn Fn(_, _) -> _| {
        let pairs = Expr::lanes(a).into_iter().zip(Expr::lanes(b)).enumerate();
        a.assemble(
            ty,
            pairs.map(|(i, (a, b))| if is_scalar && i > 0 { a } else { operation(a, b) }),
        )
    };
    Some(match (words[0], &arguments[..]) {
        ("min", &[a, b]) => by_lanes(a, b, &|a, b| a.compare_floats(Olt, b).select(a, b)),
        ("max", &[a, b]) => by_lanes(a, b, &|a, b| a.compare_floats(Ogt, b).select(a, b)),
        ("cmp", &[a, b, kind]) => {
            let predicate = PREDICATES[kind.value.as_u64()? as usize % 16];
            by_lanes(a, b, &|a, b| {
                a.compare_floats(predicate, b).resize_as(true, lane.bits()).reinterpret(lane)
            })
        }
        ("round", &[a, mode]) => {
            let name = rounding(mode)?;
            by_lanes(a, a, &|a, _| a.intrinsic(name, &[]))
        }
        ("cvttps2dq" | "cvttpd2dq" | "cvtt", &[a]) => lanes::map(a, ty, |x| to_integer(x, lane)),
        ("cvtps2dq" | "cvtpd2dq", &[a]) => {
            lanes::map(a, ty, |x| to_integer(x.intrinsic("roundeven", &[]), lane))
        }
        ("cvttss2si" | "cvttss2si64" | "cvttsd2si" | "cvttsd2si64", &[a]) => {
            to_integer(a.member(0), ty)
        }
        ("cvtss2si" | "cvtss2si64" | "cvtsd2si" | "cvtsd2si64", &[a]) => {
            to_integer(a.member(0).intrinsic("roundeven", &[]), ty)
        }
        ("vcvtps2ph", &[a, mode]) if rounding(mode) == Some("roundeven") => {
            lanes::map(a, ty, halves::narrow)
        }
        ("movmsk" | "pmovmskb", &[a]) => {
            let signs = a.lanes().into_iter().map(|x| x.to_bits().is_negative().resize(32));
            (0..).zip(signs).map(|(i, sign)| sign << i).reduce(|a, b| a | b)?
        }
        ("psll" | "psrl" | "psra" | "pslli" | "psrli" | "psrai", &[a, count]) => {
            let count = count.to_bits().resize(64);
            lanes::map(a, ty, |x| shift(&words[0][..4], x, count))
        }
        ("packsswb" | "packssdw" | "packuswb" | "packusdw", &[a, b]) if ty.bits() == 128 => {
            let narrow = |x| lanes::saturate(x, lane.bits(), words[0].starts_with("packss"));
            a.assemble(ty, [a.lanes(), b.lanes()].concat().into_iter().map(narrow))
        }
        ("pmadd", &[a, b]) if words[1] == "wd" => {
            let product = |i| a.member(i).resize_as(true, 32) * b.member(i).resize_as(true, 32);
            a.assemble(ty, (0..ty.bits() / 32).map(|i| product(2 * i) + product(2 * i + 1)))
        }
        ("psad", &[a, b]) => {
            let distance = |i| {
                let (a, b) = (a.member(i), b.member(i));
                (a.intrinsic("umax", &[b]) - a.intrinsic("umin", &[b])).resize(64)
            };
            let sum =
                |first| (first + 1..first + 8).fold(distance(first), |sum, i| sum + distance(i));
            a.assemble(ty, (0..ty.bits() / 64).map(|i| sum(8 * i)))
        }
        ("pshuf", &[a, indices]) if ty.bits() == 128 => {
            let bytes = a.to_bits();
            lanes::map(indices, ty, |index| {
                let byte = lanes::byte_at(bytes, index);
                index.is_negative().select(byte.constant(0u8), byte)
            })
        }
        ("addcarry" | "subborrow", &[carry, a, b]) => {
            let opcode = if words[0] == "addcarry" { Opcode::Add } else { Opcode::Sub };
            let wide = |x| Expr::resize(x, 2 * a.bits());
            let carry = wide(carry.compare(IntPredicate::Ne, 0));
            let sum = wide(a).binary(opcode, wide(b)).binary(opcode, carry);
            a.assemble(ty, [(sum >> a.bits()).resize(8) & 1, sum.resize(a.bits())])
        }
        // No extended register state is enabled on a device.
        ("xgetbv", &[register]) => register.with(ty.zero()),
        _ => return None,
    })
}

/// The intrinsic for a rounding mode. The processor's current one is always to nearest in Rust.
fn rounding(mode: Expr<'_>) -> Option<&'static str> {
    Some(match mode.value.as_u64()? % 8 {
        1 => "floor",
        2 => "ceil",
        3 => "trunc",
        _ => "roundeven",
    })
}

/// An out-of-range value converts to the minimum integer, as on x86.
fn to_integer<'m>(x: Expr<'m>, ty: Type<'m>) -> Expr<'m> {
    let fits =
        x.intrinsic("fabs", &[]).compare_floats(Olt, x.float(f64::from(ty.bits() - 1).exp2()));
    let converted = fits.select(x, x.float(0.0)).cast(Opcode::FPToSI, ty);
    fits.select(converted, !converted.low_bits(ty.bits() - 1))
}

/// A count beyond the width shifts everything out.
fn shift<'m>(kind: &str, x: Expr<'m>, count: Expr<'m>) -> Expr<'m> {
    let amount = count.intrinsic("umin", &[count.constant(x.bits() - 1)]).resize(x.bits());
    let is_within = count.compare(IntPredicate::Ult, x.bits());
    match kind {
        "psll" => is_within.select(x << amount, 0),
        "psrl" => is_within.select(x >> amount, 0),
        _ => x.binary(Opcode::AShr, amount),
    }
}
