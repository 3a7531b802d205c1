//! Thread coarsening: lets one thread run several work-items of a short kernel, with their loads in flight together.
//!
//! A kernel without loops is bound by latency long before it is bound by bandwidth, since each thread loads a few bytes,
//! waits for them, and ends. So its body becomes a grid-stride loop over work-groups, which is then unrolled. The runtime
//! launches fewer groups if there are enough to fill the device; [`Coarsening`] has the protocol.

use std::mem::offset_of;

use sycl_abi::launch::{Coarsening, LaunchHeader};

use super::plan::{Iterations, Plan};
use super::{clean_up, headers, unroll};
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin, LOCAL_MEMORY};
use crate::ir::launch::header_field;
use crate::llvm::{Block, Builder, IntPredicate, Machine, Module, Opcode, Value};
use crate::transform::clone::clone_acyclic;

/// Each factor, with the most instructions that a work-item may have, and the most bytes that it may load.
const FACTORS: [(u32, usize, u64); 2] = [(4, 60, 12), (2, 200, 40)];

/// Leaves the kernel unchanged unless it is short, has no loop, and its work-items do not cooperate.
pub(crate) fn coarsen(module: &mut Module, machine: &Machine) -> Result<Option<Coarsening>> {
    let code = builtin::kernel(module).instructions();
    let is_alone = |it: &Value<'_>| {
        it.opcode() != Opcode::Alloca
            && Builtin::called_by(*it).is_none_or(|it| !it.is_convergent())
    };
    // The threads of a group move on at different times, so two groups would be in its memory at once.
    if module.global(LOCAL_MEMORY).is_some_and(Value::is_used) {
        return Ok(None);
    }
    // Two loads of 16 bytes are enough to fill the memory's pipeline.
    let wide_loads =
        code.iter().filter(|it| it.opcode() == Opcode::Load && it.ty().size() >= 16).count();
    let is_short = code.len() < 400 && wide_loads < 2 && headers(module).is_empty();
    let axis = Builtin::HardwareGroupId
        .calls(module)
        .iter()
        .filter_map(|call| call.operand(0).as_u64())
        .max();
    let Some(axis) = axis.filter(|_| is_short && code.iter().all(is_alone)) else {
        return Ok(None);
    };
    for (factor, size, bytes) in FACTORS {
        let (mut trial, coarsening) =
            (module.clone(), Coarsening { axis: axis as u8, factor: factor as u8 });
        add_loop(&trial, coarsening);
        trial.run("function(loop-simplify,loop-mssa(licm),lcssa)", Some(machine))?;
        let factors = |plan: &Plan<'_>| {
            // Without early loads, the work-items would only wait for each other.
            let fits = plan.size() <= size
                && plan.loaded_bytes() <= bytes
                && 2 * plan.loads.len() >= plan.count_loads();
            fits.then_some(factor).into_iter().collect()
        };
        if headers(&trial)
            .first()
            .is_some_and(|&header| unroll(&trial, header, Iterations::WorkItems, factors))
        {
            clean_up(&mut trial, machine)?;
            *module = trial;
            return Ok(Some(coarsening));
        }
    }
    Ok(None)
}

/// Adds a copy of the kernel that loops over work-groups. A launch that is not coarsened runs the original.
fn add_loop(module: &Module, Coarsening { axis, factor }: Coarsening) {
    let kernel = builtin::kernel(module);
    let (original, blocks) = (kernel.entry_block(), clone_acyclic(&Cfg::of(kernel).blocks));
    let ([latch, exit], header, entry) =
        ([(); 2].map(|()| kernel.append_block()), blocks[0], original.insert_before());
    Builder::at_end(exit).ret(None);

    let builder = Builder::at_end(entry);
    let first = Builtin::HardwareGroupId.call(&builder, &[module.u32(axis.into())]);
    let count = header_field(
        &builder,
        offset_of!(LaunchHeader, group_offset) + 8 * usize::from(axis) + 4,
        32,
    );
    builder.branch(builder.compare(IntPredicate::Eq, count, module.u32(0)), original, header);
    let id = Builder::at_start(header).phi(first.ty(), &[(first, entry)]);
    for instruction in blocks.into_iter().flat_map(Block::instructions) {
        if instruction.opcode() == Opcode::Ret {
            Builder::before(instruction).jump(latch);
            instruction.erase();
        } else if instruction.callee() == first.callee()
            && instruction.operand(0) == first.operand(0)
        {
            instruction.replace(id);
        }
    }

    let builder = Builder::at_end(latch);
    let rounded_up = builder.binary(Opcode::Add, count, module.u32(u32::from(factor) - 1));
    let stride = builder.binary(Opcode::UDiv, rounded_up, module.u32(factor.into()));
    let next = builder.binary(Opcode::Add, id, stride);
    builder.branch(builder.compare(IntPredicate::Ult, next, count), header, exit);
    id.add_incoming(next, latch);
}
