//! Keeps a driver from proving that a load reads work-group memory that nothing has written.

use crate::ir::builtin::{Builtin, LOCAL_MEMORY};
use crate::llvm::{Block, Builder, IntPredicate};

/// Metadata of the store that [`hide`] adds.
pub(crate) const NEVER_RUNS: &str = "sycl.never_runs";

/// Adds a store to work-group memory that never runs. A driver then cannot prove that any part of that
/// memory is unwritten, and so cannot take what a load finds there for undefined.
///
/// `cold` must lead to all of the kernel's loads. A test that every launch made would cost a stencil 5%.
pub(crate) fn hide(cold: Block<'_>) {
    let body = cold.terminator();
    let module = body.module();
    let Some(memory) = module.global(LOCAL_MEMORY).filter(|memory| memory.is_used()) else {
        return;
    };
    let (head, never) = (body.split_before(), body.block().insert_before());

    // No part of a launch has that many groups.
    let builder = Builder::at_end(head);
    let group = Builtin::HardwareGroupId.call(&builder, &[module.u32(0)]);
    builder.branch(
        builder.compare(IntPredicate::Eq, group, module.u32(u32::MAX)),
        never,
        body.block(),
    );

    let builder = Builder::at_end(never);
    let item = Builtin::HardwareLocalId.call(&builder, &[module.u32(0)]);
    builder.store(item, builder.element(item.ty(), memory, item), 4).set_metadata(NEVER_RUNS, &[]);
    builder.jump(body.block());
}
