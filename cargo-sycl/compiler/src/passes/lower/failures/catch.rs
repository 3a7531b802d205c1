//! Lets a work-item go on after a failure, in a kernel whose items wait for each other at something other than a
//! barrier, so that no vote could end them together.
//!
//! The failures in the false arm of a [`Builtin::CatchFailure`] write their record, and then jump to its true arm.
//! The optimiser has always seen an edge to that arm, so nothing after it relies on the false one having ended.
//!
//! Needs the kernel's calls flattened, and no code duplicated yet. Leaves no call of that builtin. A
//! [`Builtin::FailureCaught`] stays reachable if there is a failure to catch, and then says that the kernel can fail.

use crate::analysis::cfg::Cfg;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Block, Builder, Module, Value};
use crate::passes::lower::failure_record;
use crate::transform::prune;

pub(crate) fn run(module: &Module) -> Result<()> {
    let kernel = builtin::kernel(module);
    while let Some(call) = innermost(module) {
        let (head, cfg) = (call.block(), Cfg::of(kernel));
        let is_arm = |arm: Block<'_>| arm.predecessors() == [head] && arm.phis().is_empty();
        let (handler, body) = match head.successors()[..] {
            [yes, no] if head.terminator().condition() == Some(call) && is_arm(yes) => (yes, no),
            _ => return Err(Diagnostic::internal("`catch_failure` is not a branch's condition")),
        };
        // An empty arm is an edge to the join.
        let body = cfg.number(body).filter(|_| body.predecessors() == [head]);
        let inside =
            (0..cfg.blocks.len()).filter(|&it| body.is_some_and(|body| cfg.dominates(body, it)));
        let inside: Vec<_> = inside.map(|block| cfg.blocks[block]).collect();
        Builder::at_end(failure_record::gather_failures(module, &inside)).jump(handler);
        call.replace(module.bool(false));
        prune::run(kernel);
    }
    Ok(())
}

/// Makes the other failures unreachable, in a kernel that promises to have none. They are checks such as those of a
/// debug build for overflow, whose branches would keep the driver from overlapping asynchronous operations.
pub(crate) fn assume_no_others(module: &Module) {
    for builtin in [Builtin::FailureValue, Builtin::Fail] {
        builtin.calls(module).into_iter().for_each(Value::erase);
    }
}

/// A call whose arms have no other: the last in reverse post-order.
fn innermost(module: &Module) -> Option<Value<'_>> {
    let calls = Builtin::CatchFailure.calls(module);
    let cfg = (!calls.is_empty()).then(|| Cfg::of(builtin::kernel(module)))?;
    calls.into_iter().max_by_key(|call| cfg.number(call.block()))
}
