//! Finds spin loops: those in which a work-item may wait for another.
//!
//! A *poll* is an atomic read that a loop's exit condition depends on. A loop with a poll is
//! assumed to spin, unless it matches a lock-free pattern: a compare-and-swap retry, a search,
//! claiming work from an atomic counter, or a counted loop with an early exit.

use std::collections::{BTreeSet, HashSet};
use std::mem::offset_of;

use sycl_abi::launch::LaunchHeader;

use super::cfg::{Cfg, PostDominator};
use super::cycles::{Loop, cycles, loops};
use super::origin::{Origin, origins, sources};
use crate::ir::builtin::Builtin;
use crate::llvm::{AtomicOp, Block, IntPredicate, Opcode, Ordering, Value};

/// A loop that gives up after so few iterations is no way to wait, even for a thread.
const MAX_SHORT_TRIPS: u64 = 1024;

/// A loop that has polls.
pub(crate) struct PollingLoop<'a, 'm> {
    cfg: &'a Cfg<'m>,
    pub(crate) cycle: Loop,
    /// Its exiting blocks.
    exits: Vec<usize>,
    polls: Vec<Value<'m>>,
    /// For each block, the blocks that it is control-dependent on.
    controllers: std::rc::Rc<[Vec<usize>]>,
}

/// The loops that have polls. Needs failures still to be `noreturn` calls.
pub(crate) fn polling_loops<'a, 'm>(cfg: &'a Cfg<'m>) -> Vec<PollingLoop<'a, 'm>> {
    if !cfg.blocks.iter().flat_map(|block| block.instructions()).any(reads_atomically) {
        return Vec::new();
    }
    let joins = cfg.post_dominators();
    let never_returns = |block: usize| joins[block] == PostDominator::NeverReturns;
    let controllers: std::rc::Rc<[_]> = control_dependences(cfg, &joins).into();
    let polling = |cycle: Loop| {
        // A failed check also leaves the loop, but it ends the launch, so it is no exit.
        let is_exit =
            |from, to| !cycle.blocks.contains(&to) && (never_returns(from) || !never_returns(to));
        let leaves = |&from: &usize| cfg.successors[from].iter().any(|&to| is_exit(from, to));
        let exits: Vec<_> = cycle.blocks.iter().copied().filter(leaves).collect();
        let mut found =
            PollingLoop { cfg, cycle, exits, polls: Vec::new(), controllers: controllers.clone() };
        found.polls =
            found.reads_feeding(found.exits.iter().map(|&at| cfg.blocks[at].terminator()));
        (!found.polls.is_empty()).then_some(found)
    };
    loops(cfg, &(0..cfg.blocks.len()).collect()).into_iter().filter_map(polling).collect()
}

fn reads_atomically(instruction: Value<'_>) -> bool {
    instruction.opcode() != Opcode::Store
        && instruction.is_used()
        && instruction.ordering().is_some_and(|ordering| ordering != Ordering::Unordered)
        && !is_output_counter(instruction.operand(0))
}

/// Whether `pointer` is to the counter of the launch's printed output, which nothing waits for.
fn is_output_counter(pointer: Value<'_>) -> bool {
    comes_from_header(pointer, LaunchHeader::OUTPUT)
}

/// Whether `pointer` is visibly derived from the address in this `field` of the launch header.
fn comes_from_header(mut pointer: Value<'_>, field: u32) -> bool {
    use Opcode::{AddrSpaceCast, Freeze, GetElementPtr, IntToPtr};
    while matches!(pointer.opcode(), AddrSpaceCast | Freeze | GetElementPtr | IntToPtr) {
        pointer = pointer.operand(0);
    }
    Builtin::called_by(pointer) == Some(Builtin::LaunchWord)
        && pointer.operand(0).as_u64() == Some(field.into())
}

/// Whether two pointers may alias. Any two accessors may refer to the same buffer.
fn may_alias(first: Value<'_>, second: Value<'_>) -> bool {
    let is_in_buffer = |source| Builtin::called_by(source) == Some(Builtin::LaunchWord);
    let are_disjoint = |a, b| is_in_buffer(a) && Origin::of(b) == Origin::WorkGroup;
    let others = sources(second);
    sources(first)
        .into_iter()
        .any(|a| others.iter().any(|&b| !are_disjoint(a, b) && !are_disjoint(b, a)))
}

fn control_dependences(cfg: &Cfg<'_>, joins: &[PostDominator]) -> Vec<Vec<usize>> {
    let next = |&block: &usize| match joins[block] {
        PostDominator::Block(next) => Some(next),
        _ => None,
    };
    let mut controllers = vec![Vec::new(); cfg.blocks.len()];
    for (branch, successors) in
        cfg.successors.iter().enumerate().filter(|(_, successors)| successors.len() > 1)
    {
        for &successor in successors {
            let arm = std::iter::successors(Some(successor), next);
            arm.take_while(|&at| Some(at) != next(&branch))
                .for_each(|at| controllers[at].push(branch));
        }
    }
    controllers
}

impl<'m> PollingLoop<'_, 'm> {
    /// Whether it may keep iterating until another work-item acts.
    pub(crate) fn is_spin_loop(&self) -> bool {
        !(self.is_cas_retry() || self.is_search() || self.claims_work() || self.is_counted_loop())
    }

    /// Whether it polls the status word that says if the launch has failed.
    pub(crate) fn polls_launch_status(&self) -> bool {
        self.polls.iter().copied().any(reads_status)
    }

    fn block_of(&self, value: Value<'m>) -> Option<usize> {
        let block = self.cfg.number(value.is_instruction().then(|| value.block())?)?;
        self.cycle.blocks.contains(&block).then_some(block)
    }

    /// A phi's incoming values from inside the loop, each with its predecessor's terminator.
    fn loop_carried(&self, phi: Value<'m>) -> Vec<(Value<'m>, Value<'m>)> {
        let edges = phi.incoming().into_iter().map(|(value, from)| (value, from.terminator()));
        edges.filter(|&(_, branch)| self.block_of(branch).is_some()).collect()
    }

    /// The loop's atomic reads that `values` depend on, through data, control or memory
    /// dependences.
    fn reads_feeding(&self, values: impl IntoIterator<Item = Value<'m>>) -> Vec<Value<'m>> {
        let code = self.cycle.blocks.iter().flat_map(|&at| self.cfg.blocks[at].instructions());
        let stores: Vec<_> = code.filter(|store| store.opcode() == Opcode::Store).collect();
        let (mut reads, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = Vec::from_iter(values);
        while let Some(value) = pending.pop() {
            let Some(block) = self.block_of(value).filter(|_| seen.insert(value)) else { continue };
            let controllers =
                self.controllers[block].iter().map(|&at| self.cfg.blocks[at].terminator());
            match value.opcode() {
                _ if reads_atomically(value) => reads.push(value),
                Opcode::Phi => {
                    let loop_carried = self.loop_carried(value);
                    let chooses = loop_carried.iter().any(|edge| edge.0 != loop_carried[0].0);
                    pending.extend(loop_carried.iter().filter(|_| chooses).map(|edge| edge.1));
                }
                Opcode::Load if !value.has_metadata("invariant.load") => {
                    let read = origins(value.operand(0));
                    let may_be_read = |store: &&Value<'m>| {
                        origins(store.operand(1)).iter().any(|origin| read.contains(origin))
                    };
                    pending.extend(stores.iter().filter(may_be_read));
                }
                Opcode::Store => pending.extend(controllers),
                _ if value == value.block().terminator() => pending.extend(controllers),
                _ => {}
            }
            pending.extend(value.operands());
        }
        reads
    }

    /// Whether it repeats only after a compare-and-swap has failed on a value that it had just
    /// read. Another work-item has then made progress.
    fn is_cas_retry(&self) -> bool {
        self.every_iteration_takes(|from, to| {
            self.edge_implies(from, to, &|test, truth| self.is_failed_cas(test, truth))
        })
    }

    /// Whether taking an edge implies a test and a truth of it for which `holds` is true.
    fn edge_implies(&self, from: usize, to: usize, holds: &Outcome<'_, 'm>) -> bool {
        let branch = self.cfg.blocks[from].terminator();
        let [yes, no] = self.cfg.successors[from][..] else { return false };
        branch.opcode() == Opcode::Br && yes != no && implies(branch.operand(0), to == yes, holds)
    }

    /// Whether every cycle through the loop's entries takes one of these edges.
    fn every_iteration_takes(&self, is_edge: impl Fn(usize, usize) -> bool + Copy) -> bool {
        let others: BTreeSet<_> =
            cycles(self.cfg, &self.cycle.blocks, is_edge).into_iter().flatten().collect();
        others.is_disjoint(&self.cycle.entries)
    }

    /// Whether `condition == truth` says that such a compare-and-swap has failed.
    fn is_failed_cas(&self, condition: Value<'m>, truth: bool) -> bool {
        let is_fresh = |swap: Value<'m>| {
            swap.opcode() == Opcode::AtomicCmpXchg
                && self.is_read_from(swap.operand(1), swap.operand(0), &mut HashSet::new())
        };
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
            _ => false,
        }
    }

    /// Whether, after the first iteration, `value` is one that the loop has read from `pointer`.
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
                self.loop_carried(value).iter().all(|edge| self.is_read_from(edge.0, pointer, seen))
            }
            Opcode::BitCast | Opcode::Freeze | Opcode::ExtractValue => {
                self.is_read_from(value.operand(0), pointer, seen)
            }
            _ => reads_atomically(value) && value.operand(0) == pointer,
        }
    }

    /// The kernel's atomic writes that may alias a poll. The loop may be waiting for any of them.
    fn polled_writes(&self) -> Vec<Value<'m>> {
        let is_polled_write = |write: &Value<'m>| {
            let is_polled = |to| self.polls.iter().any(|it| may_alias(it.operand(0), to));
            write.opcode() != Opcode::Load
                && write.ordering().is_some()
                && write
                    .accessed_pointer()
                    .is_some_and(|to| is_polled(to) && !is_output_counter(to))
        };
        self.cfg
            .blocks
            .iter()
            .flat_map(|block| block.instructions())
            .filter(is_polled_write)
            .collect()
    }

    /// Whether all those writes are the same operation as one of the polls, so that none can undo
    /// it as an unlock would.
    fn has_no_unlock(&self) -> bool {
        let is_like = |write: Value<'m>, poll: Value<'m>| {
            write.opcode() == poll.opcode()
                && (poll.opcode() != Opcode::AtomicRmw || write.atomic_op() == poll.atomic_op())
                && write.operand(1) == poll.operand(1)
                && poll.operand(1).is_constant()
        };
        let polled_writes = self.polled_writes();
        self.polls.iter().any(|&poll| polled_writes.iter().all(|&write| is_like(write, poll)))
    }

    /// Whether it probes a new address in each iteration, as in a hash table or a tree, and either
    /// nothing acts as an unlock or it soon gives up. A decoupled look-back also counts: it may
    /// spin, but only on another work-group.
    fn is_search(&self) -> bool {
        let mut code = self.cfg.blocks.iter().flat_map(|block| block.instructions());
        let looks_back = self.polls_launch_status()
            && self.polls.iter().all(|poll| poll.opcode() == Opcode::Load)
            && code.all(|instruction| instruction.opcode() != Opcode::Fence);
        let moves = |poll: Value<'m>| {
            let phis = self.phis_feeding(poll.operand(0));
            !phis.is_empty() && (looks_back || phis.into_iter().all(|phi| self.advances(phi)))
        };
        let mut polls = self.polls.iter().copied().filter(|&poll| !reads_status(poll));
        polls.all(|poll| is_relaxed(poll) && moves(poll))
            && (looks_back || self.has_no_unlock() || self.is_short())
    }

    /// Whether every iteration may leave it by comparing a counter with a bound, and both start
    /// within [`MAX_SHORT_TRIPS`] of zero.
    fn is_short(&self) -> bool {
        let is_counter = |value: Value<'m>| {
            let is_step = |it: Value<'m>| {
                it.opcode() == Opcode::Add && matches!(it.operand(1).as_i64(), Some(1 | -1))
            };
            let phi = if is_step(value) { value.operand(0) } else { value };
            let counts =
                |(incoming, from): (Value<'m>, Block<'m>)| match self.block_of(from.terminator()) {
                    Some(_) => is_step(incoming) && incoming.operand(0) == phi,
                    None => is_small(incoming),
                };
            phi.opcode() == Opcode::Phi
                && self.block_of(phi).is_some()
                && phi.incoming().into_iter().all(counts)
        };
        let is_count = |test: Value<'m>, _| {
            let compares =
                |side| is_counter(test.operand(side)) && is_small(test.operand(1 - side));
            test.opcode() == Opcode::ICmp && (0..2).any(compares)
        };
        self.every_iteration_takes(|from, to| {
            self.cfg.successors[from].iter().any(|next| !self.cycle.blocks.contains(next))
                && self.edge_implies(from, to, &is_count)
        })
    }

    /// Whether it claims work by incrementing an atomic counter that the kernel writes in no other
    /// way.
    fn claims_work(&self) -> bool {
        let is_step = |&poll: &Value<'m>| {
            poll.opcode() == Opcode::AtomicRmw
                && poll.atomic_op() == Some(AtomicOp::Add)
                && is_relaxed(poll)
        };
        self.polls.iter().all(|poll| is_step(poll) && poll.operand(1).as_u64() != Some(0))
            && self.has_no_unlock()
    }

    /// Whether it is a counted loop that may exit early on a flag that is only set inside the loop.
    /// A lane that had to leave the loop to set the flag would be blocked until the others had
    /// finished counting.
    fn is_counted_loop(&self) -> bool {
        let condition = |exit: usize| self.cfg.blocks[exit].terminator().condition();
        let is_counted = |test: Value<'m>| {
            self.phis_feeding(test).into_iter().all(|it| self.is_induction_variable(it))
        };
        let is_bound = |test: Value<'m>| {
            test.opcode() == Opcode::ICmp
                && !self.phis_feeding(test).is_empty()
                && self.reads_feeding([test]).is_empty()
        };
        let tests_bound =
            |from, _| self.exits.contains(&from) && condition(from).is_some_and(is_bound);
        self.polls.iter().all(|&poll| poll.opcode() == Opcode::Load && is_relaxed(poll))
            && self.exits.iter().all(|&exit| condition(exit).is_some_and(is_counted))
            && self.every_iteration_takes(tests_bound)
            && self.polled_writes().into_iter().all(|write| self.block_of(write).is_some())
    }

    /// Whether a phi grows by a loop-invariant step in each iteration.
    fn is_induction_variable(&self, phi: Value<'m>) -> bool {
        self.loop_carried(phi).into_iter().all(|(next, _)| {
            next.opcode() == Opcode::Add
                && next.operand(0) == phi
                && self.block_of(next.operand(1)).is_none()
        })
    }

    /// The loop's phis from which `value` is computed.
    fn phis_feeding(&self, value: Value<'m>) -> Vec<Value<'m>> {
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

    /// Whether a phi chases a pointer, or advances independently of what the loop reads.
    fn advances(&self, phi: Value<'m>) -> bool {
        let is_link = |mut value: Value<'m>| {
            while matches!(value.opcode(), Opcode::ZExt | Opcode::SExt | Opcode::Trunc) {
                value = value.operand(0);
            }
            value.opcode() == Opcode::Load && self.polls.contains(&value)
        };
        self.loop_carried(phi).iter().all(|edge| is_link(edge.0))
            || self.reads_feeding([phi]).is_empty()
    }
}

/// A property of a test, and of the truth value that it has.
type Outcome<'a, 'm> = dyn Fn(Value<'m>, bool) -> bool + 'a;

/// Whether `condition == truth` implies an outcome that `holds`.
fn implies<'m>(condition: Value<'m>, truth: bool, holds: &Outcome<'_, 'm>) -> bool {
    let either = |a, b| implies(a, truth, holds) || implies(b, truth, holds);
    let is = |value: Value<'m>, wanted: bool| value.as_u64() == Some(wanted.into());
    match (condition.opcode(), &condition.operands()[..]) {
        (Opcode::Xor, &[a, b]) => is(b, true) && implies(a, !truth, holds),
        (Opcode::And, &[a, b]) => truth && either(a, b),
        (Opcode::Or, &[a, b]) => !truth && either(a, b),
        (Opcode::Select, &[a, b, c]) if truth => is(c, false) && either(a, b),
        (Opcode::Select, &[a, b, c]) => is(b, true) && either(a, c),
        _ => holds(condition, truth),
    }
}

/// Whether `value` is a constant up to [`MAX_SHORT_TRIPS`], is limited to one, or is a step from that.
fn is_small(value: Value<'_>) -> bool {
    match (value.opcode(), &value.operands()[..]) {
        (Opcode::ZExt | Opcode::Freeze, &[operand]) => is_small(operand),
        (Opcode::Add, &[a, b]) => is_small(a) && matches!(b.as_i64(), Some(1 | -1)),
        _ if value.calls_prefix("llvm.umin") => value.arguments().into_iter().any(is_small),
        _ => value.as_u64().is_some_and(|constant| constant <= MAX_SHORT_TRIPS),
    }
}

fn is_relaxed(access: Value<'_>) -> bool {
    access.ordering() == Some(Ordering::Relaxed)
}

fn reads_status(poll: Value<'_>) -> bool {
    comes_from_header(poll.operand(0), offset_of!(LaunchHeader, status) as u32)
}
