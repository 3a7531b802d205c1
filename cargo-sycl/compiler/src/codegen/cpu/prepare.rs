//! Optimises and legalises the code of one work-item, before vectorisation.
//!
//! Leaves plain pointers, launch words in place of arguments, no global, and only the types and operations that
//! [`legalise::scalars()`] lists.

use sycl_abi::table::Constants;

use super::{Cpu, atomics, packet_layout};
use crate::analysis::group_sizes::{GroupSize, MAX_GROUP_SIZE};
use crate::codegen::{PreparedVariant, Target};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::{self, Builtin, LOCAL_MEMORY};
use crate::ir::local_memory::Layout;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{self, Builder, Machine, Module, Opcode, Value, ValueKind};
use crate::passes::kernel::text;
use crate::passes::legalise;
use crate::passes::lower::constants;
use crate::passes::lower::{arguments, emulate};
use crate::passes::optimise::gpu;

/// A subset of LLVM's `O2`. Loops keep their induction variables, since a rewrite in terms of the trip count needs a
/// division in each lane. There is no PRE, whose phis would turn affine values into varying ones.
fn passes() -> String {
    format!(
        "function(sroa,early-cse<memssa>,sccp,instcombine<no-verify-fixpoint>,\
         lower-constant-intrinsics,simplifycfg,loop-mssa(loop-rotate,licm<allowspeculation>),\
         instcombine<no-verify-fixpoint>,loop(loop-deletion),\
         loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,sroa,{},\
         correlated-propagation,instcombine<no-verify-fixpoint>,dse,simplifycfg,adce),globaldce",
        llvm::version().gvn_without_pre()
    )
}

pub(super) fn run(
    variant: &PreparedVariant<'_>,
    target: &Cpu,
    workarounds: Workarounds,
) -> Result<(Module, Constants)> {
    let (mut module, machine) = (variant.wide.clone(), Machine::cpu(target.0)?);
    module.strip_debug_info();
    text::unmark(&module);
    gpu::answer_is_cpu_target(&module, true);
    for hint in [Builtin::ExpectSerialItems, Builtin::AssumeLocalBarriers] {
        hint.calls(&module).into_iter().for_each(Value::erase);
    }
    emulate::run(&mut module, target.capabilities().native_ops)?;
    if packet_layout::has_sub_groups(&module) {
        // Drop the unrolling hints. They suit a GPU's registers, and such a kernel is compiled here once for each
        // instruction set.
        builtin::kernel(&module)
            .blocks()
            .into_iter()
            .for_each(|block| block.terminator().remove_metadata("llvm.loop"));
    }
    gpu::mark_invariant_loads(&module);
    atomics::mark_local(&module);
    make_addresses(&module, variant.layout)?;
    bound_ids(&module, variant.group_size, target.0.lanes())?;
    legalise::approximations(builtin::kernel(&module));
    machine.set_target(&mut module);
    module.run(&passes(), Some(&machine))?;

    arguments::split(&mut module)?;
    let constants = constants::run(&mut module)?;
    legalise::scalars(&mut module, &machine, workarounds)?;
    // Alias scopes hold within one work-item, and the code is about to be put in a loop over many.
    for instruction in builtin::kernel(&module).instructions() {
        ["alias.scope", "noalias"].into_iter().for_each(|name| instruction.remove_metadata(name));
    }
    Ok((module, constants))
}

/// Replaces the address builtins, and the global for work-group memory, with plain pointers.
fn make_addresses(module: &Module, layout: Layout) -> Result<()> {
    let kernel = builtin::kernel(module);
    let instructions = kernel.instructions();
    let entry = Builder::at_start(kernel.entry_block());
    let memory = Builtin::GroupMemory.call(&entry, &[]);
    let start = entry.offset(memory, layout.bytes());
    if let Some(global) = module.global(LOCAL_MEMORY) {
        for &user in &instructions {
            for (index, operand) in user.operands().into_iter().enumerate() {
                if let Some(computed) = rebase(operand, global, memory, &entry)? {
                    user.set_operand(index, computed);
                }
            }
        }
    }
    for call in instructions {
        let Some(builtin) = Builtin::called_by(call) else { continue };
        let builder = Builder::before(call);
        call.replace(match (builtin, &call.arguments()[..]) {
            (Builtin::Specialised, &[value]) => value,
            (Builtin::HasAccurateExp2, _) => module.bool(false),
            (Builtin::GlobalAddress | Builtin::ReadOnlyAddress, &[address, ..]) => {
                builder.cast(Opcode::IntToPtr, address, call.ty())
            }
            (Builtin::LocalAddress, &[handle])
                if Builtin::called_by(handle) == Some(Builtin::LocalHandle) =>
            {
                handle.operand(0)
            }
            (Builtin::LocalAddress, &[handle]) => builder.element(module.int(8), start, handle),
            _ => continue,
        });
    }
    for call in Builtin::LocalHandle.calls(module) {
        let builder = Builder::before(call);
        let [at, start] =
            [call.operand(0), start].map(|at| builder.cast(Opcode::PtrToInt, at, call.ty()));
        call.replace(builder.binary(Opcode::Sub, at, start));
    }
    Ok(())
}

/// If `value` is a constant expression on the address of `global`, the same computation on `memory`, as instructions.
fn rebase<'m>(
    value: Value<'m>,
    global: Value<'m>,
    memory: Value<'m>,
    builder: &Builder<'m>,
) -> Result<Option<Value<'m>>> {
    if value.kind() != ValueKind::Expression {
        return Ok((value == global).then_some(memory));
    }
    let (mut operands, mut is_changed) = (value.operands(), false);
    for operand in &mut operands {
        if let Some(computed) = rebase(*operand, global, memory, builder)? {
            (*operand, is_changed) = (computed, true);
        }
    }
    match value.opcode() {
        _ if !is_changed => Ok(None),
        // `memory` is already a generic pointer.
        Opcode::AddrSpaceCast => Ok(Some(operands[0])),
        _ => constants::rebuild(value, &operands, builder).map(Some),
    }
}

/// Gives ids and sizes their `range` metadata, and replaces those that are constant.
fn bound_ids(module: &Module, group_size: Option<GroupSize>, width: u32) -> Result<()> {
    for call in builtin::kernel(module).instructions() {
        let sizes = || {
            let dimension = call.operand(0).as_u64().filter(|&dimension| dimension < 3);
            let dimension =
                dimension.ok_or_else(|| Diagnostic::internal("a dimension is not a constant"))?;
            let size = group_size.map(|size| u64::from(size[dimension as usize]));
            Result::<_>::Ok((size.unwrap_or(1), size.unwrap_or(MAX_GROUP_SIZE.into())))
        };
        let (least, most) = match Builtin::called_by(call) {
            Some(Builtin::LocalId) => (0, sizes()?.1 - 1),
            Some(Builtin::GroupSize) => sizes()?,
            Some(Builtin::GroupId) => sizes().map(|_| (0, i64::MAX.cast_unsigned()))?,
            Some(Builtin::Lane) => (0, (width - 1).into()),
            Some(Builtin::SubGroupWidth) => (width.into(), width.into()),
            _ => continue,
        };
        if least == most {
            call.replace(call.ty().constant(least));
        } else {
            call.set_metadata("range", &[least, most + 1].map(|end| call.ty().constant(end)));
        }
    }
    Ok(())
}
