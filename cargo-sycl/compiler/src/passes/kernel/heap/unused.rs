//! Removes the code that frees memory from a kernel that allocates none.
//!
//! A kernel has such code if it drops an `io::Error`, say, which may own a `Box<dyn Error>`. The call of that value's
//! destructor looks like a recursion, and would cost the kernel a stack.

use std::collections::HashSet;

use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Builder, Module, Opcode, Value};
use crate::symbol;

/// Needs no [`Builtin::HeapAllocate`]. Leaves no [`Builtin::HeapResize`] or [`Builtin::HeapRelease`].
pub(super) fn run(module: &mut Module) -> Result<()> {
    Builtin::HeapResize.calls(module).into_iter().for_each(|it| it.replace(it.ty().zero()));
    let releases = Builtin::HeapRelease.calls(module);
    if releases.is_empty() {
        return Ok(());
    }
    // The blocks from which every path frees a block, having called only destructors. None can be reached.
    let (mut dead, mut starts) = (HashSet::new(), Vec::new());
    let mut pending: Vec<_> = releases.iter().map(|release| release.block()).collect();
    while let Some(block) = pending.pop() {
        let is_dead = match block.instructions().into_iter().find(|&it| is_other_call(it)) {
            Some(call) => releases.contains(&call),
            None => leads_only_to(block, &dead),
        };
        if is_dead && dead.insert(block) {
            starts.push(block.instructions()[block.phis().len()]);
            pending.extend(block.predecessors());
        }
    }
    starts.into_iter().for_each(|start| Builder::at_end(start.split_before()).unreachable());
    releases.into_iter().for_each(Value::erase);
    Ok(module.run("function(simplifycfg<no-speculate-blocks>),globaldce", None)?)
}

fn leads_only_to<'m>(block: Block<'m>, blocks: &HashSet<Block<'m>>) -> bool {
    let successors = block.successors();
    !successors.is_empty() && successors.iter().all(|next| blocks.contains(next))
}

/// Whether `instruction` calls anything but an intrinsic, or a destructor from drop glue.
fn is_other_call(instruction: Value<'_>) -> bool {
    let is_in_glue = || {
        let function = instruction.location().and_then(|at| at.function_symbol());
        function.is_some_and(|it| symbol::function_name(&symbol::demangle(&it)) == "drop_in_place")
    };
    instruction.opcode() == Opcode::Call
        && !instruction.calls_prefix("llvm.")
        && (Builtin::called_by(instruction).is_some() || !is_in_glue())
}
