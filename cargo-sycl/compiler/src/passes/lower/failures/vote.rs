//! Lowers failures in a kernel with uniform barriers. A failed work-item branches to its work-group's next barrier,
//! where the group votes and exits together.
//!
//! The work-item skips all the code in between, so the vote must post-dominate the check. It is at the next barrier, or
//! else at a new one just before the branch that decides which barrier is next, or just before the loop that contains
//! it. A jump into a loop would make it irreducible, which drivers miscompile. Work-items never wait at two different
//! barriers: PTX allows that, but a warp's lanes then deadlock at the driver's reconvergence points.

use std::collections::HashMap;

use super::group_any::GroupAny;
use super::{is_barrier, is_failure};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::ir::builtin;
use crate::llvm::{Block, Builder, Module, Value};
use crate::passes::lower::{failure_record, spin_loops};
use crate::transform::clone::clone_successors;
use crate::transform::demote::{self, Slot};
use crate::transform::prune;

/// The instruction before which work-items vote, or `None` for the kernel's exit.
type VotePoint<'m> = Option<Value<'m>>;

/// Each vote point, with the edges to the failures that it handles. An edge is a branch and its target.
pub(super) struct Plan<'m>(Vec<(VotePoint<'m>, Vec<(Value<'m>, Block<'m>)>)>);

impl<'m> Plan<'m> {
    /// Needs each loop to have a preheader. `None` if some failure has no single point at which to vote.
    pub(super) fn of(module: &'m Module) -> Option<Self> {
        let cfg = Cfg::of(builtin::kernel(module));
        let (joins, blocks) = (cfg.post_dominators(), 0..cfg.blocks.len());
        let first = |test: fn(Value<'_>) -> bool| -> Vec<_> {
            let first = |block: &Block<'m>| block.instructions().into_iter().find(|&i| test(i));
            cfg.blocks.iter().map(first).collect()
        };
        let (barriers, failures) = (first(is_barrier), first(is_failure));
        let never_returns = |block: usize| joins[block] == PostDominator::NeverReturns;
        if blocks.clone().any(|block| never_returns(block) && barriers[block].is_some()) {
            return None;
        }
        let holds_barrier = |region: &[bool]| {
            region.iter().zip(&barriers).any(|(&inside, barrier)| inside && barrier.is_some())
        };
        let chooses_barrier = |block: usize| {
            holds_barrier(
                &cfg.reachable_after(block, |next| joins[block] == PostDominator::Block(next)),
            )
        };
        let enters_loop_of_barriers = |block: usize| {
            let [header] = cfg.successors[block][..] else { return false };
            let inside = cfg.natural_loop(header);
            !inside[block] && holds_barrier(&inside)
        };
        let divergent_blocks = divergent_blocks(&cfg, &joins, &barriers);
        // Except in loops, a post-dominator comes later in reverse post-order, so most walks end at a cached block.
        let mut after = HashMap::<usize, VotePoint<'m>>::new();
        let mut point_after = |start: usize| {
            let mut block = start;
            let point = loop {
                match (after.get(&block), joins[block]) {
                    (Some(&known), _) => break known,
                    _ if chooses_barrier(block) || enters_loop_of_barriers(block) => {
                        break Some(cfg.blocks[block].terminator());
                    }
                    (_, PostDominator::Block(next)) if barriers[next].is_none() => block = next,
                    (_, PostDominator::Block(next)) => break barriers[next],
                    _ => break None,
                }
            };
            *after.entry(start).or_insert(point)
        };

        let failing: Vec<_> = blocks.clone().filter(|&block| failures[block].is_some()).collect();
        let before_failure = cfg.reaching(&failing);
        let mut plan = Self(Vec::new());
        for block in blocks.rev().filter(|&block| !never_returns(block)) {
            let branch = cfg.blocks[block].terminator();
            for &next in
                cfg.successors[block].iter().filter(|&&n| never_returns(n) && before_failure[n])
            {
                let point = point_after(block);
                let is_divergent =
                    |at: Value<'m>| cfg.number(at.block()).is_some_and(|at| divergent_blocks[at]);
                let cannot_vote = |at| is_divergent(at) || spin_loops::may_hold_lock(at);
                if point.is_some_and(|at| at == branch || !is_barrier(at) && cannot_vote(at)) {
                    return None;
                }
                match plan.0.iter_mut().find(|(known, _)| *known == point) {
                    Some((_, edges)) => edges.push((branch, cfg.blocks[next])),
                    None => plan.0.push((point, vec![(branch, cfg.blocks[next])])),
                }
            }
        }
        Some(plan)
    }

    /// `voting_barrier` is whether the target has [`Builtin::VotingBarrier`](builtin::Builtin::VotingBarrier).
    pub(super) fn apply(self, module: &'m Module, voting_barrier: bool) {
        let kernel = builtin::kernel(module);

        let group_any = GroupAny::new(
            &Builder::before(failure_record::after_variables(module).start_block()),
            voting_barrier,
        );
        let arrivals: Vec<_> =
            self.0.iter().map(|(point, _)| point.map(Value::start_block)).collect();
        // Demote values to memory: a failed work-item's edge breaks dominance, and blocks without phis are easy to
        // clone.
        demote::run(kernel);

        let leave = kernel.append_block();
        Builder::at_end(leave).ret(None);
        for ((point, edges), arrival) in self.0.into_iter().zip(arrivals) {
            let reported =
                Builder::at_end(failure_record::gather_failures(module, &clone_successors(&edges)));
            let Some((point, arrival)) = point.zip(arrival) else {
                reported.jump(leave);
                continue;
            };
            let (vote, failed) = (kernel.append_block(), Slot::new(kernel, module.int(1)));
            failed.store(&reported, module.bool(true));
            reported.jump(vote);
            failed.store(&Builder::before(arrival), module.bool(false));
            let rest = arrival.block().successors()[0];
            arrival.block().redirect(rest, vote);

            let builder = Builder::at_end(vote);
            let (builder, any) = group_any.any(vote, failed.load(&builder));
            builder.branch(any, leave, rest);
            if is_barrier(point) {
                point.erase();
            }
        }
        prune::run(kernel);
    }
}

/// Marks the blocks that only some work-items may reach, because of a divergent branch since the last barrier. LLVM can
/// thread a jump past the end of a hierarchical kernel's work-item loop, and so put a branch of work-group scope in
/// such a block.
fn divergent_blocks(
    cfg: &Cfg<'_>,
    joins: &[PostDominator],
    barriers: &[Option<Value<'_>>],
) -> Vec<bool> {
    let uniformity = Uniformity::of(cfg, Scope::WorkGroup);
    let mut divergent_blocks = vec![false; cfg.blocks.len()];
    for (block, successors) in cfg.successors.iter().enumerate() {
        let returning = successors.iter().filter(|&&to| joins[to] != PostDominator::NeverReturns);
        if returning.count() > 1 && uniformity.diverges(cfg.blocks[block].terminator()) {
            let reconverges =
                |next| joins[block] == PostDominator::Block(next) || barriers[next].is_some();
            divergent_blocks
                .iter_mut()
                .zip(cfg.reachable_after(block, reconverges))
                .for_each(|(divergent_blocks, is)| *divergent_blocks |= is);
        }
    }
    divergent_blocks
}
