//! Maps a kernel's racing loads and atomics to PTX's memory model.

use crate::analysis::racing_loads;
use crate::ir::builtin::{self, WORK_GROUP_SYNCSCOPE};
use crate::llvm::TypeKind::{Float, Int};
use crate::llvm::{Builder, Module, Opcode, Ordering, Space, Value};

/// The driver may duplicate a plain load. A relaxed one at work-group scope still uses the L1 cache, but must be of a
/// naturally aligned scalar. Any other becomes volatile.
pub(super) fn protect_racing_loads(module: &Module) {
    for load in racing_loads::critical_loads(module) {
        let (ty, alignment) = (load.ty(), u64::from(load.alignment()));
        let is_scalar = matches!(ty.kind(), Int(8 | 16 | 32 | 64) | Float(32 | 64));
        let space = load.operand(0).ty().space();
        if space == Some(Space::Generic) {
            protect_unless_private(load);
        } else if space == Some(Space::Global)
            && is_scalar
            && alignment >= ty.size()
            && !load.is_volatile()
        {
            load.set_ordering(Some(Ordering::Relaxed));
            load.set_scope(WORK_GROUP_SYNCSCOPE);
        } else {
            load.set_volatile(true);
        }
    }
}

/// PTX allows no volatile load of private memory, so this tests a generic pointer at run time.
fn protect_unless_private(load: Value<'_>) {
    let (head, rest) = (load.split_before(), load.block());
    let builder = Builder::at_end(head);
    let is_private = load.module().intrinsic("llvm.nvvm.isspacep.local", &[]);
    let arms = [false, true].map(|is_volatile| {
        let arm = Builder::at_end(rest.insert_before());
        let copy = arm.copy(load);
        copy.set_volatile(is_volatile);
        arm.jump(rest);
        (copy, copy.block())
    });
    builder.branch(builder.call(is_private, &[load.operand(0)]), arms[0].1, arms[1].1);
    load.replace(Builder::before(load).phi(load.ty(), &arms));
}

/// Narrows atomics from system to device scope: only the host shares memory beyond that, and it waits for the launch to
/// end.
pub(super) fn set_atomic_scopes(module: &Module) {
    for atomic in
        builtin::kernel(module).instructions().into_iter().filter(|i| i.ordering().is_some())
    {
        let local = atomic.opcode() != Opcode::Fence
            && atomic
                .accessed_pointer()
                .is_some_and(|pointer| pointer.ty().space() == Some(Space::Local));
        atomic.set_scope(if local || atomic.has_scope(WORK_GROUP_SYNCSCOPE) {
            WORK_GROUP_SYNCSCOPE
        } else {
            "device"
        });
    }
}
