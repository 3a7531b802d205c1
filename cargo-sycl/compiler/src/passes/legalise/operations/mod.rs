//! Expands the operations that a target lacks into simpler ones, with the same results as the host.
//!
//! Needs nothing. Leaves no division or float conversion of more than 64 bits and, of the intrinsics that it can
//! expand, only those that the target has. The expansions may use integers of any width.

mod float;
mod half;
mod integer;
mod wide;

pub(super) use self::integer::funnel_shift;
use crate::ir::expr::Expr;
use crate::ir::intrinsic;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Opcode, Value};

/// `has_intrinsic` is given an intrinsic's name and the call.
pub(crate) fn expand(
    function: Value<'_>,
    has_intrinsic: fn(&str, Value<'_>) -> bool,
    workarounds: Workarounds,
) {
    let hide_idioms = workarounds.contains(Workarounds::HIDE_INTEGER_IDIOMS);
    // An expansion may use narrower or simpler intrinsics, so repeat until nothing changes.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for instruction in function.instructions() {
            let result = match intrinsic::called_by(instruction) {
                Some(name) if has_intrinsic(&name, instruction) => None,
                Some(name) => expand_intrinsic(&name, instruction, hide_idioms),
                None => wide::expand(instruction).or_else(|| half::expand(instruction)),
            };
            if let Some(result) = result {
                instruction.replace(result.value);
                changed = true;
            }
        }
    }
}

fn expand_intrinsic<'m>(name: &str, call: Value<'m>, hide_idioms: bool) -> Option<Expr<'m>> {
    let arguments = Expr::inputs(call);
    if let Some(operation) = name.strip_prefix("vector.reduce.") {
        return reduce(operation, &arguments);
    }
    // These are not element-wise, or are specific to one architecture.
    let families = ["vector.", "masked.", "experimental.", "x86.", "aarch64."];
    if families.iter().any(|family| name.starts_with(family)) {
        return None;
    }
    intrinsic::scalarise(call)
        .or_else(|| integer::expand(name, &arguments, call.ty(), hide_idioms))
        .or_else(|| float::expand(name, &arguments, call.ty()))
}

/// Expands `llvm.vector.reduce.*`: combines the lanes in order, after the start value if there is one.
fn reduce<'m>(operation: &str, arguments: &[Expr<'m>]) -> Option<Expr<'m>> {
    let (vector, start) = arguments.split_last()?;
    let mut terms = start.iter().copied().chain(vector.lanes());
    let first = terms.next()?;
    terms.try_fold(first, |so_far, next| {
        Some(match operation {
            "add" | "fadd" => so_far + next,
            "mul" | "fmul" => so_far * next,
            "and" => so_far.binary(Opcode::And, next),
            "or" => so_far.binary(Opcode::Or, next),
            "xor" => so_far.binary(Opcode::Xor, next),
            "smin" | "smax" | "umin" | "umax" => so_far.intrinsic(operation, &[next]),
            "fmin" => so_far.intrinsic("minnum", &[next]),
            "fmax" => so_far.intrinsic("maxnum", &[next]),
            "fminimum" => so_far.intrinsic("minimum", &[next]),
            "fmaximum" => so_far.intrinsic("maximum", &[next]),
            _ => return None,
        })
    })
}
