//! Moves the calls in the group scope of a kernel that allocates into [`leader_loop`]s.
//!
//! They are calls of large or recursive functions, such as a sort or a tree's destructor. In group scope nearly every
//! access of the heap would need a barrier, and their stack would be in work-group memory.

use crate::analysis::call_graph::{self, CallGraph};
use crate::ir::builtin::{self, Builtin};
use crate::ir::leader_loop;
use crate::llvm::{Module, Value};

/// Needs item loops still to be calls. Runs before the pointer check, since shadows pass only between the functions of
/// one item loop.
pub(crate) fn run(module: &Module) {
    if !Builtin::EnterGroupScope.is_called_in(module) || !Builtin::HeapAllocate.is_called_in(module)
    {
        return;
    }
    // Calls are not yet resolved, so any function but these may be reached from any other.
    let graph = CallGraph::of(module);
    let callable = module.definitions().into_iter().filter(|it| !graph.roots().contains(it));
    if callable.flat_map(Value::instructions).any(needs_group_scope) {
        return;
    }
    for &call in graph.calls(builtin::kernel(module)) {
        let callee = call.callee().expect("it is a call");
        let is_copied = |index| callee.has_parameter_attribute(index, "byval");
        if callee.value_type() == call.called_type() && !(0..call.arguments().len()).any(is_copied)
        {
            leader_loop::wrap(call);
        }
    }
}

fn needs_group_scope(instruction: Value<'_>) -> bool {
    use Builtin::{LocalHandle, PrivateAllocate, PrivateRelease};
    call_graph::is_collective(instruction)
        || matches!(
            Builtin::called_by(instruction),
            Some(LocalHandle | PrivateAllocate | PrivateRelease)
        )
}
