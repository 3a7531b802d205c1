//! The loops in which a work-item may wait for another.
//!
//! A *poll* is an atomic read that helps to decide when its loop ends. A loop with one is taken to wait,
//! unless it has the form of a lock-free loop: a retry, a search, the taking of tickets, or a count that may
//! end early.

use std::collections::{BTreeSet, HashSet};
use std::mem::offset_of;

use sycl_abi::launch::LaunchHeader;

use super::cfg::{Cfg, PostDominator};
use super::cycles::{Loop, cycles, loops};
use super::origin::{Origin, origins, sources};
use crate::ir::builtin::Builtin;
use crate::llvm::{AtomicOp, IntPredicate, Opcode, Ordering, Value};

/// A loop that has polls.
pub(crate) struct PollingLoop<'a, 'm> {
    cfg: &'a Cfg<'m>,
    pub(crate) cycle: Loop,
    /// Its blocks that can leave it.
    exits: Vec<usize>,
    polls: Vec<Value<'m>>,
    /// For each of its blocks' numbers, the blocks whose branches decide whether that one runs.
    deciders: std::rc::Rc<[Vec<usize>]>,
}

/// Needs failures still to be calls that do not return.
pub(crate) fn polling_loops<'a, 'm>(cfg: &'a Cfg<'m>) -> Vec<PollingLoop<'a, 'm>> {
    if !cfg.blocks.iter().flat_map(|block| block.instructions()).any(reads_atomically) {
        return Vec::new();
    }
    let joins = cfg.post_dominators();
    let doomed = |block: usize| joins[block] == PostDominator::NeverReturns;
    let deciders: std::rc::Rc<[_]> = control_dependences(cfg, &joins).into();
    let polling = |cycle: Loop| {
        // A check that fails leaves the loop too, but ends the launch.
        let is_exit = |from, to| !cycle.blocks.contains(&to) && (doomed(from) || !doomed(to));
        let leaves = |&from: &usize| cfg.successors[from].iter().any(|&to| is_exit(from, to));
        let exits: Vec<_> = cycle.blocks.iter().copied().filter(leaves).collect();
        let mut found =
            PollingLoop { cfg, cycle, exits, polls: Vec::new(), deciders: deciders.clone() };
        found.polls = found.reads_behind(found.exits.iter().map(|&at| cfg.blocks[at].terminator()));
        (!found.polls.is_empty()).then_some(found)
    };
    loops(cfg, &(0..cfg.blocks.len()).collect()).into_iter().filter_map(polling).collect()
}

fn reads_atomically(instruction: Value<'_>) -> bool {
    instruction.opcode() != Opcode::Store
        && instruction.is_used()
        && instruction.ordering().is_some_and(|ordering| ordering != Ordering::Unordered)
        && !counts_output(instruction.operand(0))
}

/// Nothing waits for the count of what the launch has printed.
fn counts_output(pointer: Value<'_>) -> bool {
    comes_from_header(pointer, LaunchHeader::OUTPUT)
}

/// Whether `pointer` is seen to come from the address in this `field` of the launch's header.
fn comes_from_header(mut pointer: Value<'_>, field: u32) -> bool {
    use Opcode::{AddrSpaceCast, Freeze, GetElementPtr, IntToPtr};
    while matches!(pointer.opcode(), AddrSpaceCast | Freeze | GetElementPtr | IntToPtr) {
        pointer = pointer.operand(0);
    }
    Builtin::called_by(pointer) == Some(Builtin::LaunchWord)
        && pointer.operand(0).as_u64() == Some(field.into())
}

/// Whether two pointers may lead to one word. Any two accessors may be of the same buffer.
fn may_alias(first: Value<'_>, second: Value<'_>) -> bool {
    let is_in_buffer = |source| Builtin::called_by(source) == Some(Builtin::LaunchWord);
    let are_apart = |a, b| is_in_buffer(a) && Origin::of(b) == Origin::WorkGroup;
    let others = sources(second);
    sources(first).into_iter().any(|a| others.iter().any(|&b| !are_apart(a, b) && !are_apart(b, a)))
}

fn control_dependences(cfg: &Cfg<'_>, joins: &[PostDominator]) -> Vec<Vec<usize>> {
    let next = |&block: &usize| match joins[block] {
        PostDominator::Block(next) => Some(next),
        _ => None,
    };
    let mut deciders = vec![Vec::new(); cfg.blocks.len()];
    for (branch, ways) in cfg.successors.iter().enumerate().filter(|(_, ways)| ways.len() > 1) {
        for &way in ways {
            let arm = std::iter::successors(Some(way), next);
            arm.take_while(|&at| Some(at) != next(&branch))
                .for_each(|at| deciders[at].push(branch));
        }
    }
    deciders
}

impl<'m> PollingLoop<'_, 'm> {
    /// Whether it may go round until another work-item acts.
    pub(crate) fn is_spin_loop(&self) -> bool {
        !(self.retries() || self.searches() || self.takes_tickets() || self.counts())
    }

    /// Whether it asks whether the launch has failed.
    pub(crate) fn polls_launch_status(&self) -> bool {
        self.polls.iter().copied().any(reads_status)
    }

    fn block_of(&self, value: Value<'m>) -> Option<usize> {
        let block = self.cfg.number(value.is_instruction().then(|| value.block())?)?;
        self.cycle.blocks.contains(&block).then_some(block)
    }

    /// What a phi takes from inside the loop, each value with the branch that brings it.
    fn carried(&self, phi: Value<'m>) -> Vec<(Value<'m>, Value<'m>)> {
        let edges = phi.incoming().into_iter().map(|(value, from)| (value, from.terminator()));
        edges.filter(|&(_, branch)| self.block_of(branch).is_some()).collect()
    }

    /// The loop's atomic reads that `values` depend on, through data, branches or memory.
    fn reads_behind(&self, values: impl IntoIterator<Item = Value<'m>>) -> Vec<Value<'m>> {
        let code = self.cycle.blocks.iter().flat_map(|&at| self.cfg.blocks[at].instructions());
        let stores: Vec<_> = code.filter(|store| store.opcode() == Opcode::Store).collect();
        let (mut reads, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = Vec::from_iter(values);
        while let Some(value) = pending.pop() {
            let Some(block) = self.block_of(value).filter(|_| seen.insert(value)) else { continue };
            let deciders = self.deciders[block].iter().map(|&at| self.cfg.blocks[at].terminator());
            match value.opcode() {
                _ if reads_atomically(value) => reads.push(value),
                Opcode::Phi => {
                    let carried = self.carried(value);
                    let chooses = carried.iter().any(|edge| edge.0 != carried[0].0);
                    pending.extend(carried.iter().filter(|_| chooses).map(|edge| edge.1));
                }
                Opcode::Load if !value.has_metadata("invariant.load") => {
                    let read = origins(value.operand(0));
                    let may_be_read = |store: &&Value<'m>| {
                        origins(store.operand(1)).iter().any(|origin| read.contains(origin))
                    };
                    pending.extend(stores.iter().filter(may_be_read));
                }
                Opcode::Store => pending.extend(deciders),
                _ if value == value.block().terminator() => pending.extend(deciders),
                _ => {}
            }
            pending.extend(value.operands());
        }
        reads
    }

    /// Whether it goes round only after a compare-and-swap has failed on a value that it had just read.
    /// Another item has then made progress.
    fn retries(&self) -> bool {
        let is_retry = |from: usize, to: usize| {
            let branch = self.cfg.blocks[from].terminator();
            let [yes, no] = self.cfg.successors[from][..] else { return false };
            branch.opcode() == Opcode::Br
                && yes != no
                && self.implies_lost_race(branch.operand(0), to == yes)
        };
        self.each_turn_takes(is_retry)
    }

    /// Whether there is no way round but by one of these edges.
    fn each_turn_takes(&self, is_edge: impl Fn(usize, usize) -> bool + Copy) -> bool {
        let others: BTreeSet<_> =
            cycles(self.cfg, &self.cycle.blocks, is_edge).into_iter().flatten().collect();
        others.is_disjoint(&self.cycle.entries)
    }

    /// Whether such a failure has happened if `condition` is `truth`.
    fn implies_lost_race(&self, condition: Value<'m>, truth: bool) -> bool {
        let is_fresh = |swap: Value<'m>| {
            swap.opcode() == Opcode::AtomicCmpXchg
                && self.is_read_from(swap.operand(1), swap.operand(0), &mut HashSet::new())
        };
        let either = |a, b| self.implies_lost_race(a, truth) || self.implies_lost_race(b, truth);
        let is = |value: Value<'m>, wanted: bool| value.as_u64() == Some(wanted.into());
        match (condition.opcode(), &condition.operands()[..]) {
            (Opcode::ExtractValue, &[swap]) => !truth && is_fresh(swap),
            (Opcode::ICmp, &[a, b]) => {
                let differ = if truth { IntPredicate::Ne } else { IntPredicate::Eq };
                let compares = |found: Value<'m>, expected| {
                    found.opcode() == Opcode::ExtractValue
                        && is_fresh(found.operand(0))
                        && found.operand(0).operand(1) == expected
                };
                condition.int_predicate() == differ && (compares(a, b) || compares(b, a))
            }
            (Opcode::Xor, &[a, b]) => is(b, true) && self.implies_lost_race(a, !truth),
            (Opcode::And, &[a, b]) => truth && either(a, b),
            (Opcode::Or, &[a, b]) => !truth && either(a, b),
            (Opcode::Select, &[a, b, c]) if truth => is(c, false) && either(a, b),
            (Opcode::Select, &[a, b, c]) => is(b, true) && either(a, c),
            _ => false,
        }
    }

    /// Whether, after the first turn, `value` is what the loop has found at `pointer`.
    fn is_read_from(
        &self,
        value: Value<'m>,
        pointer: Value<'m>,
        seen: &mut HashSet<Value<'m>>,
    ) -> bool {
        if self.block_of(value).is_none() || !seen.insert(value) {
            return false;
        }
        match value.opcode() {
            Opcode::Phi => {
                self.carried(value).iter().all(|edge| self.is_read_from(edge.0, pointer, seen))
            }
            Opcode::BitCast | Opcode::Freeze | Opcode::ExtractValue => {
                self.is_read_from(value.operand(0), pointer, seen)
            }
            _ => reads_atomically(value) && value.operand(0) == pointer,
        }
    }

    /// The kernel's atomic writes that may reach what it polls. Any of them may be what it waits for.
    fn signals(&self) -> Vec<Value<'m>> {
        let is_signal = |write: &Value<'m>| {
            let is_polled = |to| self.polls.iter().any(|it| may_alias(it.operand(0), to));
            write.opcode() != Opcode::Load
                && write.ordering().is_some()
                && write.accessed_pointer().is_some_and(|to| is_polled(to) && !counts_output(to))
        };
        self.cfg.blocks.iter().flat_map(|block| block.instructions()).filter(is_signal).collect()
    }

    /// Whether all of those do what one poll does, so that none can undo it as a release would.
    fn nothing_releases(&self) -> bool {
        let is_like = |write: Value<'m>, poll: Value<'m>| {
            write.opcode() == poll.opcode()
                && (poll.opcode() != Opcode::AtomicRmw || write.atomic_op() == poll.atomic_op())
                && write.operand(1) == poll.operand(1)
                && poll.operand(1).is_constant()
        };
        let signals = self.signals();
        self.polls.iter().any(|&poll| signals.iter().all(|&write| is_like(write, poll)))
    }

    /// Whether it looks somewhere else in each turn, as in a hash table or a tree, for what nothing
    /// releases. A look-back also counts: it may stand still, but only for another work-group.
    fn searches(&self) -> bool {
        let mut code = self.cfg.blocks.iter().flat_map(|block| block.instructions());
        let looks_back = self.polls_launch_status()
            && self.polls.iter().all(|poll| poll.opcode() == Opcode::Load)
            && code.all(|instruction| instruction.opcode() != Opcode::Fence);
        let moves = |poll: Value<'m>| {
            let phis = self.phis_behind(poll.operand(0));
            !phis.is_empty() && (looks_back || phis.into_iter().all(|phi| self.advances(phi)))
        };
        let mut polls = self.polls.iter().copied().filter(|&poll| !reads_status(poll));
        polls.all(|poll| is_relaxed(poll) && moves(poll)) && (looks_back || self.nothing_releases())
    }

    /// Whether it steps a counter to which the kernel does nothing else.
    fn takes_tickets(&self) -> bool {
        let is_step = |&poll: &Value<'m>| {
            poll.opcode() == Opcode::AtomicRmw
                && poll.atomic_op() == Some(AtomicOp::Add)
                && is_relaxed(poll)
        };
        self.polls.iter().all(|poll| is_step(poll) && poll.operand(1).as_u64() != Some(0))
            && self.nothing_releases()
    }

    /// Whether it counts to a bound, and may end early on a flag that only its own turns set. A lane that
    /// had to leave to set the flag would be kept from that until the others had counted to the end.
    fn counts(&self) -> bool {
        let condition = |exit: usize| self.cfg.blocks[exit].terminator().condition();
        let is_counted =
            |test: Value<'m>| self.phis_behind(test).into_iter().all(|it| self.steps(it));
        let is_bound = |test: Value<'m>| {
            test.opcode() == Opcode::ICmp
                && !self.phis_behind(test).is_empty()
                && self.reads_behind([test]).is_empty()
        };
        let tests_bound =
            |from, _| self.exits.contains(&from) && condition(from).is_some_and(is_bound);
        self.polls.iter().all(|&poll| poll.opcode() == Opcode::Load && is_relaxed(poll))
            && self.exits.iter().all(|&exit| condition(exit).is_some_and(is_counted))
            && self.each_turn_takes(tests_bound)
            && self.signals().into_iter().all(|write| self.block_of(write).is_some())
    }

    /// Whether a phi grows by the same amount in each turn.
    fn steps(&self, phi: Value<'m>) -> bool {
        self.carried(phi).into_iter().all(|(next, _)| {
            next.opcode() == Opcode::Add
                && next.operand(0) == phi
                && self.block_of(next.operand(1)).is_none()
        })
    }

    /// The loop's phis from which `value` is computed.
    fn phis_behind(&self, value: Value<'m>) -> Vec<Value<'m>> {
        let (mut phis, mut pending, mut seen) = (Vec::new(), vec![value], HashSet::new());
        while let Some(value) = pending.pop() {
            match value.opcode() {
                _ if self.block_of(value).is_none() || !seen.insert(value) => {}
                Opcode::Phi => phis.push(value),
                _ => pending.extend(value.operands()),
            }
        }
        phis
    }

    /// Whether a phi follows a link, or takes a step that does not depend on what the loop finds.
    fn advances(&self, phi: Value<'m>) -> bool {
        let is_link = |mut value: Value<'m>| {
            while matches!(value.opcode(), Opcode::ZExt | Opcode::SExt | Opcode::Trunc) {
                value = value.operand(0);
            }
            value.opcode() == Opcode::Load && self.polls.contains(&value)
        };
        self.carried(phi).iter().all(|edge| is_link(edge.0)) || self.reads_behind([phi]).is_empty()
    }
}

fn is_relaxed(access: Value<'_>) -> bool {
    access.ordering() == Some(Ordering::Relaxed)
}

fn reads_status(poll: Value<'_>) -> bool {
    comes_from_header(poll.operand(0), offset_of!(LaunchHeader, status) as u32)
}
