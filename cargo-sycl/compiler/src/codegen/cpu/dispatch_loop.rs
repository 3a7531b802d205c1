//! Deals with *stops*, the barriers and the meetings of a sub-group, that work-items may not reach
//! together.
//!
//! The kernel becomes one loop. In each round an item goes from where it stopped to its next stop or its
//! end, and then all compare where they are: first the lanes of the run, and at a barrier the runs of the
//! group. If they differ the launch fails. Leaves one barrier, which all items reach.

use std::collections::HashSet;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::IntPredicate::{Eq, Ne, Uge};
use crate::llvm::{Block, Builder, Module, Opcode, Value};
use crate::transform::demote::{self};
use crate::transform::dispatch::DispatchLoop;

// The keys on which items must agree. That of a checked barrier is its site, and those of meetings have
// the number of their place added.
const PLAIN_BARRIER: u32 = GROUP_CONVERGENCE - 1;
const GROUP_CONVERGENCE: u32 = 1 << 30;
const FINISHED: u32 = SUB_GROUP_CONVERGENCE - 1;
const SUB_GROUP_CONVERGENCE: u32 = 1 << 31;

pub(super) fn is_stop(call: Value<'_>) -> bool {
    use Builtin::{Barrier, CheckedBarrier, GroupConvergence, SubGroupConvergence};
    matches!(
        Builtin::called_by(call),
        Some(Barrier | CheckedBarrier | GroupConvergence | SubGroupConvergence)
    )
}

/// Whether every item of a group is sure to come to the same barriers, unless one fails.
pub(super) fn groups_stay_together(module: &Module) -> bool {
    let barriers = [Builtin::CheckedBarrier, Builtin::GroupConvergence].map(|it| it.calls(module));
    if barriers.iter().all(Vec::is_empty) {
        return true;
    }
    let cfg = Cfg::of(builtin::kernel(module));
    let uniformity = Uniformity::of(&cfg, Scope::WorkGroup);
    let mut blocks = barriers.iter().flatten().filter_map(|barrier| cfg.number(barrier.block()));
    blocks.all(|block| uniformity.is_uniform_block(block))
}

/// Needs items together at each stop. The lanes of a run are always in step, so they need not meet.
pub(super) fn keep_only_barriers(module: &Module) {
    for call in builtin::kernel(module).instructions() {
        match Builtin::called_by(call) {
            Some(Builtin::SubGroupConvergence | Builtin::SubGroupBarrier) => call.erase(),
            Some(Builtin::CheckedBarrier | Builtin::GroupConvergence) => {
                call.replace(Builtin::Barrier.call(&Builder::before(call), &[]));
            }
            _ => {}
        }
    }
}

pub(super) fn run(module: &mut Module, lanes: u32) -> Result<()> {
    make_loop(module, lanes);
    Ok(module.run("function(sroa,instsimplify,adce)", None)?)
}

fn make_loop(module: &Module, lanes: u32) {
    let kernel = builtin::kernel(module);
    let entry = hoist_invariants(kernel);
    let stops: Vec<_> = kernel.instructions().into_iter().filter(|&call| is_stop(call)).collect();
    let arrivals: Vec<_> = stops.iter().map(|&stop| stop.start_block()).collect();
    demote::run(kernel);

    let (mut dispatch, mut has_barriers) = (DispatchLoop::new(kernel), false);
    let ends = kernel.instructions().into_iter().filter(|end| end.opcode() == Opcode::Ret);
    ends.for_each(|end| dispatch.finish(end, module.u32(FINISHED), module.u32(0)));
    for (stop, arrival) in stops.into_iter().zip(arrivals) {
        let site = stop.arguments().first().and_then(|site| site.as_u64()).unwrap_or(0) as u32;
        let key = match Builtin::called_by(stop) {
            Some(Builtin::SubGroupConvergence) => SUB_GROUP_CONVERGENCE + dispatch.next_point(),
            Some(Builtin::GroupConvergence) => GROUP_CONVERGENCE + dispatch.next_point(),
            Some(Builtin::CheckedBarrier) => site,
            _ => PLAIN_BARRIER,
        };
        has_barriers |= key < SUB_GROUP_CONVERGENCE;
        dispatch.suspend(arrival, module.u32(key), module.u32(site));
        stop.erase();
    }
    let header = dispatch.enter(entry.terminator());

    let (builder, mut block) = (Builder::at_end(dispatch.latch), dispatch.latch);
    let [mut key, mut site] = [dispatch.key, dispatch.site].map(|slot| slot.load(&builder));
    if lanes > 1 {
        let own = (key, site);
        [key, site] =
            [key, site].map(|word| Builtin::Shuffle.call(&builder, &[word, module.u32(0)]));
        let apart = Builtin::CountLanes.call(&builder, &[builder.compare(Ne, own.0, key)]);
        let waits = builder.compare(Ne, own.0, module.u32(FINISHED));
        let is_apart = builder.compare(Ne, apart, module.u32(0));
        block = fail_if(block, builder.binary(Opcode::And, is_apart, waits), own.1);
    }
    let [in_group, going_on, again, done] = [(); 4].map(|()| kernel.append_block());
    let builder = Builder::at_end(block);
    builder.branch(builder.compare(Uge, key, module.u32(SUB_GROUP_CONVERGENCE)), again, in_group);
    let builder =
        Builder::at_end(if has_barriers { compare_runs(in_group, key, site) } else { in_group });
    builder.branch(builder.compare(Eq, key, module.u32(FINISHED)), done, going_on);
    let builder = Builder::at_end(going_on);
    if has_barriers {
        Builtin::Barrier.call(&builder, &[]);
    }
    builder.jump(again);
    Builder::at_end(again).jump(header);
    Builder::at_end(done).ret(None);
}

/// Runs take turns, so the first leaves its key and site for the others. Returns where to go on.
fn compare_runs<'m>(block: Block<'m>, key: Value<'m>, site: Value<'m>) -> Block<'m> {
    let (builder, module) = (Builder::at_end(block), key.module());
    let is_first = builder.compare(Eq, Builtin::SubGroupId.call(&builder, &[]), module.u32(0));
    let memory = Builtin::DispatchMemory.call(&builder, &[]);
    let [first_key, first_site] = [(0, key), (4, site)].map(|(offset, own)| {
        let address = builder.offset(memory, offset);
        let first = builder.select(is_first, own, builder.load(own.ty(), address, 4));
        builder.store(first, address, 4);
        first
    });
    let blamed = builder.select(builder.compare(Eq, key, module.u32(FINISHED)), first_site, site);
    fail_if(block, builder.compare(Ne, key, first_key), blamed)
}

/// Ends `block`, and returns where to go on.
fn fail_if<'m>(block: Block<'m>, condition: Value<'m>, site: Value<'m>) -> Block<'m> {
    let [failure, rest] = [(); 2].map(|()| block.function().append_block());
    Builder::at_end(block).branch(condition, failure, rest);
    let builder = Builder::at_end(failure);
    Builtin::Fail.call(&builder, &[site]);
    builder.unreachable();
    rest
}

/// Moves what is computed from ids and arguments alone to a new entry, which it returns. Anything else
/// that outlives a stop is merged at the loop's head, and so seems to differ from lane to lane.
fn hoist_invariants(kernel: Value<'_>) -> Block<'_> {
    let cfg = Cfg::of(kernel);
    let entry = cfg.blocks[0].insert_before();
    let (builder, mut hoisted) = (Builder::at_end(entry), HashSet::new());
    for instruction in cfg.blocks.iter().flat_map(|block| block.instructions()) {
        let is_known = |operand: Value<'_>| operand.is_constant() || hoisted.contains(&operand);
        if is_cheap_and_pure(instruction) && instruction.operands().into_iter().all(is_known) {
            builder.take(instruction);
            hoisted.insert(instruction);
        }
    }
    builder.jump(cfg.blocks[0]);
    entry
}

/// Whether an instruction may be done anywhere that its operands are known, at little cost.
pub(super) fn is_cheap_and_pure(instruction: Value<'_>) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | ICmp | Select | GetElementPtr => {
            true
        }
        Trunc | ZExt | SExt | PtrToInt | IntToPtr | BitCast | AddrSpaceCast => true,
        InsertElement | ShuffleVector => true,
        _ => Builtin::called_by(instruction).is_some_and(Builtin::is_pure),
    }
}
