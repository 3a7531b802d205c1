//! Turns the code of one work-item into that of a run, whose items are the lanes of vectors.
//!
//! The blocks are put in one [`order`] in which lanes that part meet again as early as they can. Each
//! runs under a *mask* of the lanes that have come to it, and is skipped if there are none ([`flow`]).
//! A value that is the same in all lanes, or that grows by a constant from each to the next, stays a
//! scalar ([`shapes`], [`lines`]), so most addresses are those of whole vectors ([`memory`]).
//!
//! A failure ends the launch. A check is therefore a plain branch on whether any lane fails it, and the
//! code behind it is that of one such lane ([`failures`]).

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
use super::dispatch_loop::is_stop;
use super::items::Rows;
use super::variables;
use crate::analysis::cfg::Cfg;
use crate::analysis::spin_loops::polling_loops;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{AtomicOp, Machine, Module, Opcode, Value};

/// A larger kernel takes LLVM seconds to generate as vectors.
const MOST_INSTRUCTIONS: usize = 4000;

/// Whether a kernel that has the choice should be vectorised.
pub(super) fn pays(module: &Module) -> bool {
    let kernel = builtin::kernel(module);
    let (cfg, instructions) = (Cfg::of(kernel), kernel.instructions());
    // Recursion leaves cycles with several ways in, in which lanes are seldom together.
    let is_tangled = (cfg.successors.iter().enumerate())
        .any(|(from, ways)| ways.iter().any(|&to| to <= from && !cfg.dominates(to, from)));
    // Lanes would retry against each other, or spin while one of them holds a lock.
    let contends = |access: &Value<'_>| match access.opcode() {
        Opcode::AtomicRmw => access.atomic_op() == Some(AtomicOp::Xchg),
        opcode => opcode == Opcode::AtomicCmpXchg,
    };
    instructions.len() <= MOST_INSTRUCTIONS
        && !is_tangled
        && !instructions.iter().any(contends)
        && polling_loops(&cfg).is_empty()
        && variables::are_all_interleaved(module)
}

/// Whether all lanes of a run are sure to be at each stop at once.
pub(super) fn packets_stay_together(module: &mut Module) -> Result<bool> {
    if !builtin::kernel(module).instructions().into_iter().any(is_stop) {
        return Ok(true);
    }
    normalise(module)?;
    let cfg = Cfg::of(builtin::kernel(module));
    let order = Order::of(&cfg);
    let shapes = Shapes::of(&cfg, &order);
    let stops = |&block: &usize| cfg.blocks[block].instructions().into_iter().any(is_stop);
    Ok((0..cfg.blocks.len()).filter(stops).all(|block| shapes.has_all_lanes(&order, block)))
}

/// Needs the ids [assigned](Rows::assign_ids), no variable in memory, and no stop but barriers.
pub(super) fn run(
    module: &mut Module,
    rows: Rows,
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
        Emitter::new(vector, set, workarounds, &cfg, &order, &shapes).kernel(rows);
    }
    scalar.erase();
    module.verify()?;
    let passes = "function(mem2reg,instsimplify,adce,early-cse,instcombine<no-verify-fixpoint>,\
        simplifycfg,jump-threading,adce)";
    Ok(module.run(passes, Some(machine))?)
}

/// Leaves two-way branches, and loops with one way in and back whose values leave them through phis.
fn normalise(module: &mut Module) -> Result<()> {
    let kernel = builtin::kernel(module);
    // Neither the entry nor a block that needs all lanes may be one that fails.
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
