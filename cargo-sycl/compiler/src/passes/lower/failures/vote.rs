//! Has a failed work-item go on to where its group meets next, and the group leave together from there.
//!
//! The item skips all code on the way, so that place must follow whichever way the others take. It is
//! the next barrier, or else a new one just before the branch that decides which barrier comes next, or
//! before the loop that holds it. A jump into a loop would give that a second entry, which drivers get wrong.
//! Items never wait at two different barriers: PTX allows that, but a warp's lanes then deadlock at the
//! points where the driver has them reconverge.

use std::collections::HashMap;

use super::poll::Poll;
use super::{is_barrier, is_failure};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::ir::builtin;
use crate::llvm::{Block, Builder, Module, Value};
use crate::passes::lower::{failure_record, waits};
use crate::transform::clone::clone_successors;
use crate::transform::demote::{self, Slot};
use crate::transform::prune;

/// The instruction before which items vote, or `None` for the kernel's end.
type Place<'m> = Option<Value<'m>>;

/// Each place, with the edges that lead to the failures which are told there. An edge is a branch and
/// its target.
pub(super) struct Plan<'m>(Vec<(Place<'m>, Vec<(Value<'m>, Block<'m>)>)>);

impl<'m> Plan<'m> {
    /// Needs one block before each loop that leads only to it. `None` if a failure has no one place to go to.
    pub(super) fn of(module: &'m Module) -> Option<Self> {
        let cfg = Cfg::of(builtin::kernel(module));
        let (joins, blocks) = (cfg.post_dominators(), 0..cfg.blocks.len());
        let first = |test: fn(Value<'_>) -> bool| -> Vec<_> {
            let first = |block: &Block<'m>| block.instructions().into_iter().find(|&i| test(i));
            cfg.blocks.iter().map(first).collect()
        };
        let (barriers, failures) = (first(is_barrier), first(is_failure));
        let doomed = |block: usize| joins[block] == PostDominator::NeverReturns;
        if blocks.clone().any(|block| doomed(block) && barriers[block].is_some()) {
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
        let apart = apart(&cfg, &joins, &barriers);
        // Post-dominators come later in the order but for loops, so most walks end at a known block.
        let mut after = HashMap::<usize, Place<'m>>::new();
        let mut place_after = |start: usize| {
            let mut block = start;
            let place = loop {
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
            *after.entry(start).or_insert(place)
        };

        let failing: Vec<_> = blocks.clone().filter(|&block| failures[block].is_some()).collect();
        let before_failure = cfg.reaching(&failing);
        let mut plan = Self(Vec::new());
        for block in blocks.rev().filter(|&block| !doomed(block)) {
            let branch = cfg.blocks[block].terminator();
            for &next in cfg.successors[block].iter().filter(|&&n| doomed(n) && before_failure[n]) {
                let place = place_after(block);
                let is_apart = |at: Value<'m>| cfg.number(at.block()).is_some_and(|at| apart[at]);
                let cannot_vote = |at| is_apart(at) || waits::may_hold_lock(at);
                if place.is_some_and(|at| at == branch || !is_barrier(at) && cannot_vote(at)) {
                    return None;
                }
                match plan.0.iter_mut().find(|(known, _)| *known == place) {
                    Some((_, edges)) => edges.push((branch, cfg.blocks[next])),
                    None => plan.0.push((place, vec![(branch, cfg.blocks[next])])),
                }
            }
        }
        Some(plan)
    }

    /// `native` is whether the target's barrier can take a vote.
    pub(super) fn carry_out(self, module: &'m Module, native: bool) {
        let kernel = builtin::kernel(module);

        let poll = Poll::new(
            &Builder::before(failure_record::after_variables(module).start_block()),
            native,
        );
        let arrivals: Vec<_> =
            self.0.iter().map(|(place, _)| place.map(Value::start_block)).collect();
        // A failed item's edge breaks dominance, and without phis a block is easily copied.
        demote::run(kernel);

        let leave = kernel.append_block();
        Builder::at_end(leave).ret(None);
        for ((place, edges), arrival) in self.0.into_iter().zip(arrivals) {
            let reported =
                Builder::at_end(failure_record::gather_failures(module, &clone_successors(&edges)));
            let Some((place, arrival)) = place.zip(arrival) else {
                reported.jump(leave);
                continue;
            };
            let (meeting, failed) = (kernel.append_block(), Slot::new(kernel, module.int(1)));
            failed.store(&reported, module.bool(true));
            reported.jump(meeting);
            failed.store(&Builder::before(arrival), module.bool(false));
            let rest = arrival.block().successors()[0];
            arrival.block().redirect(rest, meeting);

            let builder = Builder::at_end(meeting);
            let (builder, any) = poll.any(meeting, failed.load(&builder));
            builder.branch(any, leave, rest);
            if is_barrier(place) {
                place.erase();
            }
        }
        prune::run(kernel);
    }
}

/// Marks the blocks that only some items may come to, having parted since their last barrier. LLVM can thread
/// a jump past the end of an item loop, and so put a branch of group scope in such a block.
fn apart(cfg: &Cfg<'_>, joins: &[PostDominator], barriers: &[Option<Value<'_>>]) -> Vec<bool> {
    let uniformity = Uniformity::of(cfg, Scope::WorkGroup);
    let mut apart = vec![false; cfg.blocks.len()];
    for (block, ways) in cfg.successors.iter().enumerate() {
        let returning = ways.iter().filter(|&&way| joins[way] != PostDominator::NeverReturns);
        if returning.count() > 1 && uniformity.diverges(cfg.blocks[block].terminator()) {
            let meet =
                |next| joins[block] == PostDominator::Block(next) || barriers[next].is_some();
            apart
                .iter_mut()
                .zip(cfg.reachable_after(block, meet))
                .for_each(|(apart, is)| *apart |= is);
        }
    }
    apart
}
