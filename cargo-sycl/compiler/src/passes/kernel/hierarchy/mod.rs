//! Lowers a hierarchical kernel to SPMD form, in which every work-item runs it from start to end.
//!
//! Every work-item redundantly runs the pure code of group scope, so all have the same values and
//! reach the same barriers. One, the leader, performs its side effects and broadcasts what it
//! reads. The variables of group scope are placed in one of two ways:
//!
//! - In the *fast form* each work-item has its own copy, which SROA can promote, and only the local
//!   arrays are shared. That is correct if no item loop writes one, which [`scopes`] checks.
//! - In the *general form* every variable that is still an `alloca` before the item loops are
//!   inlined moves to work-group memory.
//!
//! Leaves one function, with plain barriers where a dependence needs them, and no hierarchical
//! builtin.

mod barriers;
pub(crate) mod formatting;
mod leader;
mod private;
mod scopes;

use self::scopes::Scopes;
use super::heap;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::local_memory::Layout;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::transform::inline;

/// Returns the work-group memory that group scope takes. Any other kernel is left as it is.
pub(crate) fn run(module: &mut Module) -> Result<Layout> {
    let mut layout = Layout::default();
    if Builtin::EnterGroupScope.calls(module).is_empty() {
        return Ok(layout);
    }
    Builtin::EnterGroupScope.calls(module).into_iter().for_each(Value::erase);
    heap::memory::place_in_group(module, &mut layout);

    let mut fast = module.clone();
    inline_item_loops(&mut fast)?;
    match scopes::shared_in_fast_form(&Scopes::of(&fast))
        .filter(|_| !scopes::may_promote_atomics(module))
    {
        Some(shared) => {
            shared.into_iter().for_each(|variable| layout.share(variable));
            *module = fast;
        }
        None => {
            let mut variables = builtin::kernel(module).entry_block().instructions();
            variables.retain(|variable| variable.opcode() == Opcode::Alloca);
            variables.into_iter().for_each(|variable| layout.share(variable));
            inline_item_loops(module)?;
        }
    }

    let effects = leader::run(&Scopes::of(module), &mut layout);
    barriers::run(module, &effects);
    private::run(module)?;
    for marker in [Builtin::EnterItemScope, Builtin::LeaveItemScope] {
        marker.calls(module).into_iter().for_each(Value::erase);
    }
    inline::run(module)?;
    Ok(layout)
}

fn inline_item_loops(module: &mut Module) -> Result<()> {
    for item_loop in Builtin::ItemLoop.calls(module) {
        if item_loop.block().function() != builtin::kernel(module)
            || !item_loop.operand(0).is_constant()
        {
            return Err(Diagnostic::unsupported(
                item_loop,
                "this item loop cannot be inlined into its kernel",
                "call `parallel_for_work_item` directly, or from a function that is not recursive",
            ));
        }
        let builder = Builder::before(item_loop);
        Builtin::EnterItemScope.call(&builder, &[]);
        builder.call(item_loop.operand(0), &[item_loop.operand(1)]);
        Builtin::LeaveItemScope.call(&builder, &[]);
        item_loop.erase();
    }
    // No pass that moves code or forwards stores may run: to LLVM, the markers access no `alloca`.
    Ok(module
        .run("always-inline,globaldce,function(sroa<preserve-cfg>,instsimplify,adce)", None)?)
}
