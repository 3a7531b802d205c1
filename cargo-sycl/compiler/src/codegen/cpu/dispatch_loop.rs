//! Rewrites a kernel as a dispatch loop, if its work-items may reach different *convergence points*: barriers and
//! sub-group operations.
//!
//! In each iteration a work-item runs from its resume point to its next convergence point or return. Then the lanes of
//! a packet compare where they stopped and, at a barrier, so do the packets of the work-group. If they differ the
//! launch fails. Leaves one barrier, which all work-items reach.

use std::collections::HashSet;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::IntPredicate::{Eq, Ne, Uge};
use crate::llvm::{Block, Builder, Module, Opcode, Value};
use crate::transform::demote;
use crate::transform::dispatch::DispatchLoop;

// The keys on which work-items must agree. A checked barrier's key is its site. That of a collective is a base plus its
// resume point.
const PLAIN_BARRIER: u32 = GROUP_CONVERGENCE - 1;
const GROUP_CONVERGENCE: u32 = 1 << 30;
const FINISHED: u32 = SUB_GROUP_CONVERGENCE - 1;
const SUB_GROUP_CONVERGENCE: u32 = 1 << 31;

pub(super) fn is_convergence_point(call: Value<'_>) -> bool {
    use Builtin::{Barrier, CheckedBarrier, GroupConvergence, SubGroupConvergence};
    matches!(
        Builtin::called_by(call),
        Some(Barrier | CheckedBarrier | GroupConvergence | SubGroupConvergence)
    )
}

/// Whether every work-item of a group is certain to reach the same barriers, unless one fails.
pub(super) fn barriers_are_uniform(module: &Module) -> bool {
    let barriers = [Builtin::CheckedBarrier, Builtin::GroupConvergence].map(|it| it.calls(module));
    if barriers.iter().all(Vec::is_empty) {
        return true;
    }
    let cfg = Cfg::of(builtin::kernel(module));
    let uniformity = Uniformity::of(&cfg, Scope::WorkGroup);
    let mut blocks = barriers.iter().flatten().filter_map(|barrier| cfg.number(barrier.block()));
    blocks.all(|block| uniformity.is_uniform_block(block))
}

/// Needs every convergence point to be uniform. A packet's lanes run in lockstep, so those of sub-groups are removed.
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
    let points: Vec<_> =
        kernel.instructions().into_iter().filter(|&call| is_convergence_point(call)).collect();
    let arrivals: Vec<_> = points.iter().map(|&point| point.start_block()).collect();
    demote::run(kernel);

    let (mut dispatch, mut has_barriers) = (DispatchLoop::new(kernel), false);
    let ends = kernel.instructions().into_iter().filter(|end| end.opcode() == Opcode::Ret);
    ends.for_each(|end| dispatch.finish(end, module.u32(FINISHED), module.u32(0)));
    for (point, arrival) in points.into_iter().zip(arrivals) {
        let site = point.arguments().first().and_then(|site| site.as_u64()).unwrap_or(0) as u32;
        let key = match Builtin::called_by(point) {
            Some(Builtin::SubGroupConvergence) => SUB_GROUP_CONVERGENCE + dispatch.next_point(),
            Some(Builtin::GroupConvergence) => GROUP_CONVERGENCE + dispatch.next_point(),
            Some(Builtin::CheckedBarrier) => site,
            _ => PLAIN_BARRIER,
        };
        has_barriers |= key < SUB_GROUP_CONVERGENCE;
        dispatch.suspend(arrival, module.u32(key), module.u32(site));
        point.erase();
    }
    let header = dispatch.enter(entry.terminator());

    let (builder, mut block) = (Builder::at_end(dispatch.latch), dispatch.latch);
    let [mut key, mut site] = [dispatch.key, dispatch.site].map(|slot| slot.load(&builder));
    if lanes > 1 {
        let own = (key, site);
        [key, site] =
            [key, site].map(|word| Builtin::Shuffle.call(&builder, &[word, module.u32(0)]));
        let differing = Builtin::CountLanes.call(&builder, &[builder.compare(Ne, own.0, key)]);
        let is_waiting = builder.compare(Ne, own.0, module.u32(FINISHED));
        let has_diverged = builder.compare(Ne, differing, module.u32(0));
        block = fail_if(block, builder.binary(Opcode::And, has_diverged, is_waiting), own.1);
    }
    let [in_group, resume, again, done] = [(); 4].map(|()| kernel.append_block());
    let builder = Builder::at_end(block);
    builder.branch(builder.compare(Uge, key, module.u32(SUB_GROUP_CONVERGENCE)), again, in_group);
    let builder =
        Builder::at_end(if has_barriers { compare_packets(in_group, key, site) } else { in_group });
    builder.branch(builder.compare(Eq, key, module.u32(FINISHED)), done, resume);
    let builder = Builder::at_end(resume);
    if has_barriers {
        Builtin::Barrier.call(&builder, &[]);
    }
    builder.jump(again);
    Builder::at_end(again).jump(header);
    Builder::at_end(done).ret(None);
}

/// Packets run one after another, so the first stores its key and site for the others to compare. Returns the
/// continuation block.
fn compare_packets<'m>(block: Block<'m>, key: Value<'m>, site: Value<'m>) -> Block<'m> {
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

/// Terminates `block` with a check, and returns the continuation block.
fn fail_if<'m>(block: Block<'m>, condition: Value<'m>, site: Value<'m>) -> Block<'m> {
    let [failure, rest] = [(); 2].map(|()| block.function().append_block());
    Builder::at_end(block).branch(condition, failure, rest);
    let builder = Builder::at_end(failure);
    Builtin::Fail.call(&builder, &[site]);
    builder.unreachable();
    rest
}

/// Hoists what depends only on ids and arguments into a new entry block, which it returns. Any other value that is live
/// across a convergence point gets a phi in the dispatch loop's header, and so appears varying.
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

/// Whether an instruction is cheap, and safe to hoist or rematerialise wherever its operands are available.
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
