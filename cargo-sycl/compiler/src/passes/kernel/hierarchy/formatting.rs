//! Moves formatting in group scope into an item loop that only the leader runs.
//!
//! `core::fmt` dereferences pointers of unknown origin, so in group scope nearly every access in it
//! would need a barrier, and none of it could be interpreted. As an item loop it needs two
//! barriers.

use crate::ir::builtin::{self, Builtin};
use crate::ir::leader_loop;
use crate::llvm::{Module, Value};
use crate::passes::kernel::text;
use crate::symbol;

/// Needs item loops and formatting still to be calls.
pub(crate) fn run(module: &Module) {
    let kernel = builtin::kernel(module);
    // An item loop in another function may be called from a `Display` implementation, and item
    // loops do not nest.
    let is_in_kernel = |call: Value<'_>| call.block().function() == kernel;
    if !Builtin::EnterGroupScope.is_called_in(module)
        || !Builtin::ItemLoop.calls(module).into_iter().all(is_in_kernel)
    {
        return;
    }
    let formats = |it: &Value<'_>| it.with_name(|name| symbol::demangle(name) == text::FORMAT);
    let callees: Vec<_> = module.definitions().into_iter().filter(formats).collect();
    let mut calls = kernel.instructions();
    calls.retain(|call| call.callee().is_some_and(|callee| callees.contains(&callee)));
    calls.into_iter().for_each(leader_loop::wrap);
}
