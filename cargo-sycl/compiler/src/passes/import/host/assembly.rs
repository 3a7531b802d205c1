//! Translates the inline assembly that `core` and well-known crates use.

use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::llvm::{Builder, Opcode, TypeKind, Value};

/// The first word of each instruction. A comment is not one.
fn mnemonics(call: Value<'_>) -> Vec<String> {
    let text = call.callee().and_then(Value::assembly_text).unwrap_or_default();
    let words = text.split(['\n', ';']).filter_map(|line| line.split_whitespace().next());
    words
        .filter(|word| !(word.starts_with("/*") && word.ends_with("*/")))
        .map(str::to_lowercase)
        .collect()
}

/// Whether this only has hints to the processor, or is an empty optimisation barrier like that of `black_box`.
pub(super) fn does_nothing(call: Value<'_>) -> bool {
    const HINTS: [&str; 5] = ["nop", "pause", "isb", "yield", "prfm"];
    call.ty().is_void() && mnemonics(call).iter().all(|it| HINTS.contains(&it.as_str()))
}

pub(super) fn translate<'m>(call: Value<'m>) -> Option<Expr<'m>> {
    let mnemonics = mnemonics(call);
    let mnemonics: Vec<_> = mnemonics.iter().map(String::as_str).collect();
    match (&mnemonics[..], &Expr::inputs(call)[..]) {
        (["sqrtss"], &[x]) if x.ty() == call.ty() && x.ty().kind() == TypeKind::Float(32) => {
            Some(x.intrinsic("sqrt", &[]))
        }
        (["sqrtsd"], &[x]) if x.ty() == call.ty() && x.ty().kind() == TypeKind::Float(64) => {
            Some(x.intrinsic("sqrt", &[]))
        }
        // It only hides a value from the optimiser.
        ([], &[x]) if x.ty() == call.ty() => Some(x),
        // `num-bigint` divides two words by one, and takes the remainder and the quotient in the places of the two.
        (["div"], &[divisor, high, low]) if is_wide_division(call) => {
            let (bits, wide) = (low.bits(), |half: Expr<'m>| half.resize(2 * low.bits()));
            let dividend = wide(high).binary(Opcode::Shl, bits).binary(Opcode::Or, wide(low));
            let quotient = dividend.binary(Opcode::UDiv, wide(divisor)).resize(bits);
            let remainder = low.binary(Opcode::Sub, quotient.binary(Opcode::Mul, divisor));
            Some(low.assemble(call.ty(), [remainder, quotient]))
        }
        // The moves preserve `rbx`, which LLVM reserves. A device reports no features.
        (["cpuid"] | ["mov", "cpuid", "xchg"], _) if !call.ty().is_void() => {
            Builtin::FeatureDetection.call(&Builder::before(call), &[]);
            Some(Expr::before(call, call.ty().zero()))
        }
        _ => None,
    }
}

/// Whether a `div` has its operands in this order: `dx` and `ax` out, and the divisor, `dx` and `ax` in.
fn is_wide_division(call: Value<'_>) -> bool {
    let constraints = call.callee().and_then(Value::assembly_constraints).unwrap_or_default();
    constraints.replace('&', "").starts_with("={dx},={ax},r,0,1,")
}
