//! NEON's arithmetic on `f32` and `f64`. As everywhere, the sign and the payload of a NaN are the device's choice.

use super::{across, pairwise};
use crate::ir::expr::Expr;
use crate::ir::intrinsic::{self, lane_type};
use crate::llvm::FloatPredicate::{Oge, Ogt};
use crate::llvm::{Opcode, Type, TypeKind, Value};
use crate::passes::import::host::{halves, lanes};

fn has_floats(ty: Type<'_>) -> bool {
    matches!(lane_type(ty).kind(), TypeKind::Float(32 | 64))
}

pub(super) fn translate<'m>(name: &str, arguments: &[Expr<'m>], ty: Type<'m>) -> Option<Expr<'m>> {
    let lane = lane_type(ty);
    let power_of_two = |bits: Expr<'_>| Some((bits.value.as_u64()? as f64).exp2());
    if let ("vcvtfxs2fp" | "vcvtfxu2fp", &[a, fraction_bits]) = (name, arguments) {
        let opcode = if name == "vcvtfxs2fp" { Opcode::SIToFP } else { Opcode::UIToFP };
        let unit = power_of_two(fraction_bits).filter(|_| has_floats(ty))?.recip();
        return Some(lanes::map(a, ty, |x| scale(x.cast(opcode, lane), unit)));
    }
    if !has_floats(arguments.first()?.ty()) {
        return None;
    }
    let size = |x: Expr<'m>| x.intrinsic("fabs", &[]);
    Some(match (name, arguments) {
        ("fabd", &[a, b]) => lanes::zip([a, b], ty, |a, b| size(a - b)),
        ("facge" | "facgt", &[a, b]) => lanes::zip([a, b], ty, |a, b| {
            let predicate = if name == "facge" { Oge } else { Ogt };
            size(a).compare_floats(predicate, size(b)).resize_as(true, lane.bits())
        }),
        ("fcvtxn", &[a]) => lanes::map(a, ty, halves::round_to_odd),
        ("vcvtfp2fxs" | "vcvtfp2fxu", &[a, fraction_bits]) => {
            let factor = power_of_two(fraction_bits)?;
            lanes::map(a, ty, |x| to_integer(scale(x, factor), lane, name.ends_with('s')))
        }
        (_, &[a]) if name.starts_with("fcvt") => {
            let rounding = rounding(name.strip_prefix("fcvt")?.strip_suffix(['s', 'u'])?)?;
            lanes::map(a, ty, |x| to_integer(x.intrinsic(rounding, &[]), lane, name.ends_with('s')))
        }
        (_, &[a]) => {
            let combine = operation(name.strip_suffix('v')?)?;
            across(&a.lanes(), &combine)
        }
        (_, &[a, b]) => match name.strip_suffix('p') {
            Some(name) => pairwise(&[a, b], ty, operation(name)?),
            None => lanes::zip([a, b], ty, operation(name)?),
        },
        _ => return None,
    })
}

/// What a mnemonic does to two scalars.
pub(super) fn operation<'m>(name: &str) -> Option<fn(Expr<'m>, Expr<'m>) -> Expr<'m>> {
    Some(match name {
        "fadd" => |a, b| a + b,
        "fsub" => |a, b| a - b,
        "fmul" => |a, b| a * b,
        "fdiv" => |a, b| a.binary(Opcode::FDiv, b),
        "fmax" => |a, b| a.intrinsic("maximum", &[b]),
        "fmin" => |a, b| a.intrinsic("minimum", &[b]),
        "fmaxnm" => |a, b| unless_signalling(a, b, a.intrinsic("maximumnum", &[b])),
        "fminnm" => |a, b| unless_signalling(a, b, a.intrinsic("minimumnum", &[b])),
        _ => return None,
    })
}

/// The intrinsic for the letter by which a mnemonic names its rounding mode.
pub(super) fn rounding(mode: &str) -> Option<&'static str> {
    Some(match mode {
        "a" => "round",
        "m" => "floor",
        "n" => "roundeven",
        "p" => "ceil",
        "z" => "trunc",
        _ => return None,
    })
}

/// Makes each minimum and maximum in `function` order -0 below +0. LLVM leaves that open, and by default a device
/// chooses by operand order, as x86 does.
pub(crate) fn order_zeros(function: Value<'_>) {
    for call in function.instructions() {
        let name = intrinsic::called_by(call).filter(|_| has_floats(call.ty())).unwrap_or_default();
        let (instruction, ordered) = match name.as_str() {
            "maxnum" | "maximumnum" | "vector.reduce.fmax" => ("fmaxnm", "maximumnum"),
            "minnum" | "minimumnum" | "vector.reduce.fmin" => ("fminnm", "minimumnum"),
            _ => continue,
        };
        let instruction = operation(instruction).expect("it is listed");
        let result = match Expr::inputs(call)[..] {
            [a] => across(&a.lanes(), &instruction),
            // A vector's is `core::arch`'s name for the instruction. Rust's own ignores every NaN.
            [a, b] if a.ty() != lane_type(a.ty()) && name != ordered => {
                lanes::zip([a, b], a.ty(), instruction)
            }
            [a, b] => a.intrinsic(ordered, &[b]),
            _ => continue,
        };
        call.replace(result.value);
    }
}

/// NaN if an operand is a signalling one, and otherwise `result`.
fn unless_signalling<'m>(a: Expr<'m>, b: Expr<'m>, result: Expr<'m>) -> Expr<'m> {
    const SIGNALLING: u32 = 1;
    let class = a.with(a.module().u32(SIGNALLING));
    (a.intrinsic("is.fpclass", &[class]) | b.intrinsic("is.fpclass", &[class]))
        .select(a.float(f64::NAN), result)
}

fn scale(x: Expr<'_>, factor: f64) -> Expr<'_> {
    x * x.float(factor)
}

/// Saturates and maps NaN to zero, like Rust's `as`.
fn to_integer<'m>(x: Expr<'m>, ty: Type<'m>, signed: bool) -> Expr<'m> {
    let name = if signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
    x.call(x.module().intrinsic(name, &[ty, x.ty()]), &[])
}
