//! Translates the inline assembly that `core` and well-known crates use.

use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::llvm::{Builder, TypeKind, Value};

/// The first word of each instruction.
fn mnemonics(call: Value<'_>) -> Vec<String> {
    let text = call.callee().and_then(Value::assembly_text).unwrap_or_default();
    let words = text.split(['\n', ';']).filter_map(|line| line.split_whitespace().next());
    words.map(str::to_lowercase).collect()
}

/// Whether this is an empty optimisation barrier, like that of `black_box`.
pub(super) fn does_nothing(call: Value<'_>) -> bool {
    call.ty().is_void() && mnemonics(call).is_empty()
}

pub(super) fn translate(call: Value<'_>) -> Option<Expr<'_>> {
    let mnemonics = mnemonics(call);
    let mnemonics: Vec<_> = mnemonics.iter().map(String::as_str).collect();
    match (&mnemonics[..], &Expr::inputs(call)[..]) {
        (["sqrtss"], &[x]) if x.ty() == call.ty() && x.ty().kind() == TypeKind::Float(32) => {
            Some(x.intrinsic("sqrt", &[]))
        }
        (["sqrtsd"], &[x]) if x.ty() == call.ty() && x.ty().kind() == TypeKind::Float(64) => {
            Some(x.intrinsic("sqrt", &[]))
        }
        // The moves preserve `rbx`, which LLVM reserves. A device reports no features.
        (["cpuid"] | ["mov", "cpuid", "xchg"], _) if !call.ty().is_void() => {
            Builtin::FeatureDetection.call(&Builder::before(call), &[]);
            Some(Expr::before(call, call.ty().zero()))
        }
        _ => None,
    }
}
