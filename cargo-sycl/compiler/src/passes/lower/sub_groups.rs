//! Lowers sub-group operations to those that a target has instructions for.
//!
//! Every target has the lane id, the indexed shuffle, the ballot, the lane count and the barrier. A target whose
//! sub-groups have no fixed width also has the width and the sub-group id.

use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::capabilities::NativeOps;
use crate::llvm::{Builder, IntPredicate, Machine, Module, Opcode};

pub(crate) fn run(module: &mut Module, machine: &Machine, native: NativeOps) -> Result<()> {
    Builtin::AssumeUniform.calls(module).into_iter().for_each(|call| call.replace(call.operand(0)));
    if !builtin::uses_sub_groups(module) {
        return Ok(());
    }
    for shuffle in [Builtin::Shuffle, Builtin::ShuffleXor, Builtin::ShuffleUp] {
        for call in shuffle.calls(module) {
            // The shuffled word may contain padding, which is undefined.
            call.set_operand(0, Builder::before(call).freeze(call.operand(0)));
        }
    }
    if !native.relative_shuffles {
        simplify_shuffles(module);
    }
    match native.sub_group_width {
        Some(width) => fix_width(module, machine, width)?,
        None => derive_local_ids(module),
    }
    Ok(())
}

/// Substitutes a constant width, and unrolls the loops of reductions and scans.
fn fix_width(module: &mut Module, machine: &Machine, width: u32) -> Result<()> {
    for call in Builtin::SubGroupWidth.calls(module) {
        call.replace(module.u32(width));
    }
    for call in Builtin::SubGroupId.calls(module) {
        let builder = Builder::before(call);
        let position = (0..3).rev().fold(module.u32(0), |outer, dimension| {
            let [size, id] = [Builtin::HardwareGroupSize, Builtin::HardwareLocalId]
                .map(|builtin| builtin.call(&builder, &[module.u32(dimension)]));
            builder.binary(Opcode::Add, builder.binary(Opcode::Mul, outer, size), id)
        });
        call.replace(builder.binary(Opcode::UDiv, position, module.u32(width)));
    }
    for call in Builtin::Lane.calls(module) {
        call.set_metadata("range", &[module.u32(0), module.u32(width)]);
    }
    let passes = "function(sroa,instcombine<no-verify-fixpoint>,simplifycfg,\
        loop(loop-deletion),instcombine<no-verify-fixpoint>,loop-unroll<O3;no-partial;no-peeling;no-runtime>,\
        correlated-propagation)";
    Ok(module.run(passes, Some(machine))?)
}

fn simplify_shuffles(module: &Module) {
    for call in [Builtin::ShuffleXor.calls(module), Builtin::ShuffleUp.calls(module)].concat() {
        let builder = Builder::before(call);
        let (lane, operand) = (Builtin::Lane.call(&builder, &[]), call.operand(1));
        let source = if Builtin::called_by(call) == Some(Builtin::ShuffleXor) {
            builder.binary(Opcode::Xor, lane, operand)
        } else {
            let exists = builder.compare(IntPredicate::Uge, lane, operand);
            builder.select(exists, builder.binary(Opcode::Sub, lane, operand), lane)
        };
        call.replace(Builtin::Shuffle.call(&builder, &[call.operand(0), source]));
    }
}

/// A driver may assign work-items to lanes in any order, so local ids are computed from the sub-group id and the lane
/// id.
fn derive_local_ids(module: &Module) {
    for call in Builtin::HardwareLocalId.calls(module) {
        let builder = Builder::before(call);
        let [sub_group, width, lane] = [Builtin::SubGroupId, Builtin::SubGroupWidth, Builtin::Lane]
            .map(|builtin| builtin.call(&builder, &[]));
        let position =
            builder.binary(Opcode::Add, builder.binary(Opcode::Mul, sub_group, width), lane);
        let size = |dimension| Builtin::HardwareGroupSize.call(&builder, &[module.u32(dimension)]);
        let dimension = call.operand(0).as_u64().expect("a dimension is a constant") as u32;
        let outer = (0..dimension)
            .fold(position, |rest, inner| builder.binary(Opcode::UDiv, rest, size(inner)));
        call.replace(builder.binary(Opcode::URem, outer, size(dimension)));
    }
}
