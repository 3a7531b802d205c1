//! Implements [`HIDE_UNWRITTEN_LOCAL_MEMORY`](crate::ir::workarounds::Workarounds::HIDE_UNWRITTEN_LOCAL_MEMORY).

use crate::ir::builtin::{Builtin, LOCAL_MEMORY};
use crate::llvm::{Block, Builder, IntPredicate};

/// The metadata that marks the store which [`hide`] adds.
pub(crate) const NEVER_RUNS: &str = "sycl.never_runs";

/// Adds a store to work-group memory that never runs. A driver then cannot prove any part of that memory unwritten, and
/// so cannot fold a load of it to `undef`.
///
/// The store is guarded by a test in `cold`, which must be able to reach all of the kernel's loads. A test on the hot
/// path would cost a stencil 5%.
pub(super) fn hide(cold: Block<'_>) {
    let body = cold.terminator();
    let module = body.module();
    let Some(memory) = module.global(LOCAL_MEMORY).filter(|memory| memory.is_used()) else {
        return;
    };
    let (head, never) = (body.split_before(), body.block().insert_before());

    // No dispatch has that many work-groups.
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
