//! Spells out operations that a target lacks in terms of simpler ones, with the host's results.
//!
//! Needs nothing. Leaves no division or float conversion of more than 64 bits, and of the intrinsics
//! that it knows only those that the target keeps. What it adds may be of any integer width.

mod float;
mod half;
mod integer;
mod wide;

pub(super) use self::integer::funnel_shift;
use crate::ir::intrinsic;
use crate::ir::term::Term;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Opcode, Value};

/// `keeps` is given an intrinsic's name and its call.
pub(crate) fn expand(
    function: Value<'_>,
    keeps: fn(&str, Value<'_>) -> bool,
    workarounds: Workarounds,
) {
    let hides = workarounds.contains(Workarounds::HIDE_INTEGER_IDIOMS);
    // An expansion may use narrower or simpler intrinsics, which the next round looks at.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for instruction in function.instructions() {
            let result = match intrinsic::called_by(instruction) {
                Some(name) if keeps(&name, instruction) => None,
                Some(name) => expand_intrinsic(&name, instruction, hides),
                None => wide::expand(instruction).or_else(|| half::expand(instruction)),
            };
            if let Some(result) = result {
                instruction.replace(result.value);
                changed = true;
            }
        }
    }
}

fn expand_intrinsic<'m>(name: &str, call: Value<'m>, hides: bool) -> Option<Term<'m>> {
    let arguments = Term::inputs(call);
    if let Some(operation) = name.strip_prefix("vector.reduce.") {
        return reduce(operation, &arguments);
    }
    // These move lanes about, or belong to one processor.
    if ["vector.", "masked.", "experimental.", "x86."].iter().any(|family| name.starts_with(family))
    {
        return None;
    }
    intrinsic::scalarise(call)
        .or_else(|| integer::expand(name, &arguments, call.ty(), hides))
        .or_else(|| float::expand(name, &arguments, call.ty()))
}

/// Combines the lanes in order, after the starting value if there is one.
fn reduce<'m>(operation: &str, arguments: &[Term<'m>]) -> Option<Term<'m>> {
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
