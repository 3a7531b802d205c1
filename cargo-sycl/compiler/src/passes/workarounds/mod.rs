//! The [workarounds](crate::ir::workarounds) that rewrite arithmetic in LLVM IR. Those that concern a target's own
//! instructions are in its code generator.
//!
//! Needs the launch words assigned to parameters. Each must run once, since a second opaque zero would cancel the
//! first, and no optimiser that folds arithmetic may follow.

mod conversions;
mod division;
mod integers;
mod signed_zeros;
#[cfg(test)]
mod tests;

use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Machine, Module};

/// The workarounds for floats, which need no legalisation first.
pub(crate) fn floats(module: &Module, workarounds: Workarounds) {
    for function in module.definitions() {
        if workarounds.contains(Workarounds::SEPARATE_CONVERSIONS) {
            conversions::separate_conversions(function);
        }
        if workarounds.contains(Workarounds::HIDE_SIGNED_ZEROS) {
            signed_zeros::run(function);
        }
        if workarounds.contains(Workarounds::HIDE_CONVERTED_CONSTANTS) {
            conversions::hide_converted_constants(function);
        }
    }
}

/// The workarounds for integers, which need IR that is [legalised](super::legalise::scalars()) to scalars.
pub(crate) fn integers(
    module: &mut Module,
    machine: &Machine,
    workarounds: Workarounds,
) -> Result<()> {
    for function in module.definitions() {
        integers::run(function, workarounds);
        if workarounds.contains(Workarounds::EXPAND_64_BIT_DIVISION) {
            division::expand(function);
        }
    }
    Builtin::Specialisable.calls(module).into_iter().for_each(|call| call.replace(call.operand(0)));
    // This merges the copies of each opaque zero, and of each reciprocal.
    Ok(module.run("function(early-cse,dce)", Some(machine))?)
}
