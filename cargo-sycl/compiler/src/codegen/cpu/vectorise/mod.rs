//! A whole-function vectoriser, like ISPC's: it turns the code of one work-item into that of a packet, with a work-item
//! in each vector lane.
//!
//! The blocks are linearised in an [`order`] in which divergent lanes reconverge as early as possible. Each block runs
//! under an *active mask*, and is skipped if that is empty ([`flow`]). A value that is uniform, or affine in the lane
//! index, stays scalar ([`shapes`], [`affine`]), so most accesses are contiguous vector loads and stores ([`memory`]).
//!
//! A failure ends the launch. A check is therefore a scalar branch on whether any lane fails it, and the code behind it
//! runs for one such lane ([`failures`]).

mod affine;
mod arithmetic;
mod emitter;
mod failures;
mod flow;
mod memory;
mod order;
mod shapes;
mod sub_group;

use sycl_abi::table::ENTRY_NAME;
use sycl_abi::table::cpu::InstructionSet;

use self::emitter::Emitter;
use self::order::Order;
use self::shapes::Shapes;
use super::dispatch_loop::is_convergence_point;
use super::packet_layout::PacketLayout;
use super::variables;
use crate::analysis::cfg::Cfg;
use crate::analysis::spin_loops::polling_loops;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{AtomicOp, Machine, Module, Opcode, Value};

/// LLVM takes seconds to generate vector code for a larger kernel.
const MAX_INSTRUCTIONS: usize = 4000;

/// Whether to vectorise a kernel that has no sub-groups, and so could stay scalar.
pub(super) fn is_profitable(module: &Module) -> bool {
    let kernel = builtin::kernel(module);
    let (cfg, instructions) = (Cfg::of(kernel), kernel.instructions());
    // Flattened recursion leaves irreducible loops, in which lanes are seldom converged.
    let is_irreducible = (cfg.successors.iter().enumerate()).any(|(from, successors)| {
        successors.iter().any(|&to| to <= from && !cfg.dominates(to, from))
    });
    // Lanes would retry against each other, or spin while one of them holds a lock.
    let contends = |access: &Value<'_>| match access.opcode() {
        Opcode::AtomicRmw => access.atomic_op() == Some(AtomicOp::Xchg),
        opcode => opcode == Opcode::AtomicCmpXchg,
    };
    instructions.len() <= MAX_INSTRUCTIONS
        && !is_irreducible
        && !instructions.iter().any(contends)
        && polling_loops(&cfg).is_empty()
        && variables::are_all_interleaved(module)
}

/// Whether all lanes of a packet are certain to be active at each convergence point.
pub(super) fn convergence_points_are_uniform(module: &mut Module) -> Result<bool> {
    if !builtin::kernel(module).instructions().into_iter().any(is_convergence_point) {
        return Ok(true);
    }
    normalise(module)?;
    let cfg = Cfg::of(builtin::kernel(module));
    let order = Order::of(&cfg);
    let shapes = Shapes::of(&cfg, &order);
    let points =
        |&block: &usize| cfg.blocks[block].instructions().into_iter().any(is_convergence_point);
    Ok((0..cfg.blocks.len()).filter(points).all(|block| shapes.has_all_lanes(&order, block)))
}

/// Needs the ids [assigned](PacketLayout::assign_ids), no `alloca`, and no convergence point but barriers.
pub(super) fn run(
    module: &mut Module,
    layout: PacketLayout,
    set: InstructionSet,
    machine: &Machine,
    workarounds: Workarounds,
) -> Result<()> {
    normalise(module)?;
    let scalar = builtin::kernel(module);
    scalar.set_name("");
    let vector = module.declare(ENTRY_NAME, scalar.value_type());
    vector.add_attribute("convergent");
    vector.add_string_attribute("no-builtins", "");
    {
        let cfg = Cfg::of(scalar);
        let order = Order::of(&cfg);
        let shapes = Shapes::of(&cfg, &order);
        Emitter::new(vector, set, workarounds, &cfg, &order, &shapes).kernel(layout);
    }
    scalar.erase();
    module.verify()?;
    let passes = "function(mem2reg,instsimplify,adce,early-cse,instcombine<no-verify-fixpoint>,\
        simplifycfg,jump-threading,adce)";
    Ok(module.run(passes, Some(machine))?)
}

/// Leaves only two-way branches, and only reducible loops in loop-simplify and LCSSA form.
fn normalise(module: &mut Module) -> Result<()> {
    let kernel = builtin::kernel(module);
    // Split blocks so that neither the entry nor a block with a convergent call counts as a failing block.
    for block in kernel.blocks() {
        let code = block.instructions();
        if code.iter().any(|&call| Builtin::called_by(call) == Some(Builtin::Fail)) {
            let last = code.iter().rposition(|&call| order::is_convergent(call));
            last.into_iter().for_each(|last| _ = code[last + 1].start_block());
        }
    }
    kernel.entry_block().first().into_iter().for_each(|first| _ = first.start_block());
    Ok(module.run("function(lower-switch,fix-irreducible,loop-simplify,lcssa)", None)?)
}
