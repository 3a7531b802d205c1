//! Expands AArch64's intrinsics into portable IR, lane by lane, with the processor's exact results.
//!
//! Most of `core::arch` is plain vector IR already. This covers the rest of NEON, which crates use without feature
//! detection, but for its reciprocal estimates. It also covers the integer extensions that Apple's targets take for
//! granted: checksums, cryptography, dot products and rounding multiply-adds.

mod assembly;
mod crypto;
mod float;
mod integer;
mod memory;

use super::lanes;
use crate::ir::expr::Expr;
use crate::ir::intrinsic;
use crate::llvm::{Type, Value};

pub(super) use self::assembly::translate as translate_assembly;
pub(crate) use self::float::order_zeros;

/// The extensions that are not translated, by the start of their intrinsics' names.
const EXTENSIONS: [&str; 15] = [
    "crypto.",
    "fjcvtzs",
    "frint",
    "neon.bf",
    "neon.fam",
    "neon.fml",
    "neon.fp8",
    "neon.frint32",
    "neon.frint64",
    "neon.smmla",
    "neon.ummla",
    "neon.usmmla",
    "neon.vcadd",
    "neon.vcmla",
    "sve.",
];

/// Whether this names an intrinsic that a crate can use only after it has detected a feature.
pub(super) fn is_optional(name: &str) -> bool {
    let name = name.strip_prefix("llvm.aarch64.");
    name.is_some_and(|name| EXTENSIONS.iter().any(|start| name.starts_with(start)))
}

/// The result of `call`. That of a store is the last of the stores that replace it.
pub(super) fn translate(call: Value<'_>) -> Option<Expr<'_>> {
    if !call.calls_prefix("llvm.aarch64.") {
        return None;
    }
    let name = intrinsic::called_by(call)?;
    let mut words = name.split('.');
    let qualifiers = ["aarch64", "neon", "sisd", "crypto", "scalar"];
    let name = words.find(|word| !qualifiers.contains(word))?;
    let (arguments, ty) = (&Expr::inputs(call)[..], call.ty());
    memory::translate(name, arguments, ty)
        .or_else(|| float::translate(name, arguments, ty))
        .or_else(|| crypto::translate(name, arguments, ty))
        .or_else(|| integer::translate(name, arguments, ty))
}

/// Combines each even lane with the next, through all the `vectors` in turn.
fn pairwise<'m>(
    vectors: &[Expr<'m>],
    ty: Type<'m>,
    combine: impl Fn(Expr<'m>, Expr<'m>) -> Expr<'m>,
) -> Expr<'m> {
    let all: Vec<_> = vectors.iter().copied().flat_map(lanes::of).collect();
    lanes::join(ty, all.chunks(2).map(|pair| combine(pair[0], pair[1])))
}

/// Combines the results for each half of `lanes`, which is the order of the instructions that work across a vector.
fn across<'m>(lanes: &[Expr<'m>], combine: &dyn Fn(Expr<'m>, Expr<'m>) -> Expr<'m>) -> Expr<'m> {
    match lanes.split_at(lanes.len() / 2) {
        ([], only) => only[0],
        (low, high) => combine(across(low, combine), across(high, combine)),
    }
}
