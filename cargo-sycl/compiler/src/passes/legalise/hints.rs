//! Drops what only the optimiser had a use for.
//!
//! Needs nothing. Leaves no lifetime marker, assumption or other intrinsic that does nothing.

use crate::ir::intrinsic;
use crate::llvm::Value;

/// Whether an intrinsic has no effect when it runs.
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
