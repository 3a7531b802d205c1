//! Turns atomic read-modify-writes of work-group memory into plain loads and stores, and a work-group's fences into
//! the compiler's, since one thread runs a whole work-group.

use crate::analysis::origin::{Origin, origins};
use crate::ir::builtin::{self, WORK_GROUP_SYNCSCOPE};
use crate::llvm::{AtomicOp, Builder, Module, Opcode, Value};

/// LLVM's synchronisation scope for memory that no other thread accesses.
const ONE_THREAD: &str = "singlethread";

fn updates(module: &Module) -> impl Iterator<Item = Value<'_>> {
    let instructions = builtin::kernel(module).instructions().into_iter();
    instructions.filter(|instruction| instruction.opcode() == Opcode::AtomicRmw)
}

/// Needs the address builtins still in place, since they tell which memory a pointer is in.
pub(super) fn mark_local(module: &Module) {
    let is_local = |update: &Value<'_>| origins(update.operand(0)) == [Origin::WorkGroup];
    updates(module).filter(is_local).for_each(|update| update.set_scope(ONE_THREAD));
}

/// Needs each operation to be that of one work-item, as it is after vectorisation.
pub(super) fn unlock_local(module: &Module) {
    for fence in builtin::kernel(module).instructions() {
        if fence.opcode() == Opcode::Fence && fence.has_scope(WORK_GROUP_SYNCSCOPE) {
            fence.set_scope(ONE_THREAD);
        }
    }
    for update in updates(module).filter(|update| update.has_scope(ONE_THREAD)) {
        let (builder, ty) = (Builder::before(update), update.ty());
        let (cell, operand) = (update.operand(0), update.operand(1));
        let old = builder.load(ty, cell, update.alignment());
        let binary = |opcode| builder.binary(opcode, old, operand);
        let extreme = |name| builder.call(module.intrinsic(name, &[ty]), &[old, operand]);
        let new = match update.atomic_op() {
            Some(AtomicOp::Xchg) => operand,
            Some(AtomicOp::Add) => binary(Opcode::Add),
            Some(AtomicOp::Sub) => binary(Opcode::Sub),
            Some(AtomicOp::And) => binary(Opcode::And),
            Some(AtomicOp::Or) => binary(Opcode::Or),
            Some(AtomicOp::Xor) => binary(Opcode::Xor),
            Some(AtomicOp::FAdd) => binary(Opcode::FAdd),
            Some(AtomicOp::Max) => extreme("llvm.smax"),
            Some(AtomicOp::Min) => extreme("llvm.smin"),
            Some(AtomicOp::UMax) => extreme("llvm.umax"),
            Some(AtomicOp::UMin) => extreme("llvm.umin"),
            Some(AtomicOp::Nand) | None => continue,
        };
        builder.store(new, cell, update.alignment());
        update.replace(old);
    }
}
