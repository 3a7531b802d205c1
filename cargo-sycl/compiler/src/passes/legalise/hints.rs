//! Removes the intrinsics that are only hints to the optimiser.
//!
//! Needs nothing. Leaves no lifetime marker, `llvm.assume` or other no-op intrinsic.

use crate::ir::intrinsic;
use crate::llvm::Value;

/// Whether the intrinsic has no effect at run time.
pub(crate) fn is_hint(name: &str) -> bool {
    matches!(
        name,
        "assume"
            | "donothing"
            | "experimental.noalias.scope.decl"
            | "fake.use"
            | "invariant.end"
            | "invariant.start"
            | "lifetime.end"
            | "lifetime.start"
            | "prefetch"
            | "sideeffect"
    )
}

pub(super) fn remove(function: Value<'_>) {
    for call in function.instructions() {
        match intrinsic::called_by(call).as_deref() {
            Some("expect" | "expect.with.probability") => call.replace(call.operand(0)),
            Some(name) if is_hint(name) => call.erase(),
            _ => {}
        }
    }
}
