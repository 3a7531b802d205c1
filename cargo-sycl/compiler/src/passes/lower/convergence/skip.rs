//! Has a lane that fails a check skip to where the others rejoin, as late before their next meeting as it
//! can. All vote there, and only then does it fail, and the others with it.
//!
//! Needs every stop reached by all lanes, as long as none fails.

use std::collections::{BTreeMap, HashSet};

use super::{Stop, failing_block, in_any_lane};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};
use crate::passes::lower::{failure_record, waits};
use crate::transform::clone::clone_successors;
use crate::transform::demote::{self, Slot};

/// An edge to a block that can only fail.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Check {
    from: usize,
    to: usize,
}

/// Does nothing, and returns false, if a lane could come to a vote while others wait for its lock.
pub(super) fn run<'m>(cfg: &Cfg<'m>, uniformity: &Uniformity<'m>, stops: &[Option<Stop>]) -> bool {
    let votes = plan(cfg, uniformity, stops);
    if votes.keys().filter_map(|&join| cfg.blocks[join].first()).any(waits::may_hold_lock) {
        return false;
    }
    if votes.is_empty() {
        return true;
    }
    let branch = |check: &Check| cfg.blocks[check.from].terminator();
    let awaited: Vec<_> =
        votes.values().flatten().copied().filter(|it| waits::may_be_awaited(branch(it))).collect();
    let kernel = cfg.blocks[0].function();
    let variables = || kernel.entry_block().instructions().into_iter().filter(is_variable);
    let own: HashSet<_> = variables().collect();
    demote::run(kernel);
    let demoted: Vec<_> = variables().filter(|variable| !own.contains(variable)).collect();

    let module = kernel.module();
    // Which check the lane failed, counted from 1.
    let start = Builder::at_start(kernel.entry_block());
    let failed = Slot::new(kernel, module.int(32));
    failed.store(&start, module.u32(0));
    for (join, checks) in votes {
        let [skipped, vote, give_up] = [(); 3].map(|()| kernel.append_block());
        // A loop that starts at the join need not vote again, unless it has checks of its own.
        let in_each_turn = checks.iter().any(|check| cfg.dominates(join, check.from));
        for &from in &cfg.predecessors[join] {
            if in_each_turn || !cfg.dominates(join, from) {
                cfg.blocks[from].redirect(cfg.blocks[join], vote);
            }
        }
        // Lanes that spin come to the vote only once they see the record, so these write it first.
        let (urgent, checks): (Vec<_>, Vec<_>) = checks.iter().partition(|it| awaited.contains(it));
        if !urgent.is_empty() {
            let edges: Vec<_> = urgent.iter().map(|it| (branch(it), cfg.blocks[it.to])).collect();
            let builder =
                Builder::at_end(failure_record::gather_failures(module, &clone_successors(&edges)));
            failed.store(&builder, module.u32(u32::MAX));
            builder.jump(skipped);
        }
        let mut cases = Vec::new();
        for (number, check) in (1..).zip(&checks) {
            let note = kernel.append_block();
            cfg.blocks[check.from].redirect(cfg.blocks[check.to], note);
            let builder = Builder::at_end(note);
            failed.store(&builder, module.u32(number));
            builder.jump(skipped);
            cases.push((module.u32(number), cfg.blocks[check.to]));
        }

        // What a failed lane will not read must not seem to differ from the others', nor take a register.
        let builder = Builder::at_end(skipped);
        let read = read_after(cfg, &checks);
        for &variable in demoted.iter().filter(|variable| !read.contains(variable)) {
            builder.store(variable.allocated_type().poison(), variable, 1);
        }
        builder.jump(vote);

        let builder = Builder::at_end(vote);
        let check = failed.load(&builder);
        let any = in_any_lane(&builder, builder.compare(IntPredicate::Ne, check, module.u32(0)));
        failed.store(&builder, module.u32(0));
        builder.branch(any, give_up, cfg.blocks[join]);
        Builder::at_end(give_up).switch(
            check,
            failing_block(kernel, Builtin::FailSilently, &[]),
            &cases,
        );
    }
    true
}

fn is_variable(instruction: &Value<'_>) -> bool {
    instruction.opcode() == Opcode::Alloca
}

/// The blocks that need a vote before them, each with the checks that skip to it.
fn plan<'m>(
    cfg: &Cfg<'m>,
    uniformity: &Uniformity<'m>,
    stops: &[Option<Stop>],
) -> BTreeMap<usize, Vec<Check>> {
    let joins = cfg.post_dominators();
    let failures = Builtin::Fail.calls(cfg.blocks[0].function().module());
    let failures: Vec<_> =
        failures.into_iter().filter_map(|call| cfg.number(call.block())).collect();
    let may_fail = cfg.reaching(&failures);
    let doomed = |block: usize| joins[block] == PostDominator::NeverReturns && may_fail[block];
    let next = |&block: &usize| match joins[block] {
        PostDominator::Block(next) => Some(next),
        _ => None,
    };
    let before_meeting = before_meeting(cfg, stops);
    // Whether no lane waits after this block and before the next that it must come to.
    let is_clear = |block: usize| {
        let between = cfg.reachable_after(block, |other| Some(other) == next(&block));
        between.iter().zip(stops).all(|(&between, stop)| !between || stop.is_none())
    };
    let mut clear = vec![None; stops.len()];
    let mut onwards = |block: usize| {
        next(&block).filter(|_| *clear[block].get_or_insert_with(|| is_clear(block)))
    };

    let mut votes = BTreeMap::<_, Vec<_>>::new();
    for (from, successors) in cfg.successors.iter().enumerate() {
        let matters = successors.iter().any(|&to| before_meeting[to]);
        if !matters || !successors.iter().any(|&to| doomed(to)) {
            continue;
        }
        let way =
            std::iter::successors(onwards(from), |&at| stops[at].map_or(onwards(at), |_| None));
        let way: Vec<_> = way.filter(|&at| uniformity.is_uniform_block(at)).collect();
        let Some(&last) = way.last() else { continue };
        // Where the way enters a loop, one vote at its head serves all turns.
        let again = cfg.reachable_after(last, |_| false);
        let join = way.into_iter().find(|&at| again[at] && !again[from]).unwrap_or(last);
        let checks = votes.entry(join).or_default();
        for check in successors.iter().filter(|&&to| doomed(to)).map(|&to| Check { from, to }) {
            if !checks.contains(&check) {
                checks.push(check);
            }
        }
    }
    let parts = |check: &Check| {
        !uniformity.is_uniform_block(check.from)
            || uniformity.diverges(cfg.blocks[check.from].terminator())
    };
    votes.retain(|_, checks| checks.iter().any(parts));
    votes
}

/// Marks the blocks whose next stop may be a meeting. At a barrier the whole group learns of a failure.
fn before_meeting(cfg: &Cfg<'_>, stops: &[Option<Stop>]) -> Vec<bool> {
    let mut marked: Vec<_> = stops.iter().map(|&stop| stop == Some(Stop::Meeting)).collect();
    let mut pending: Vec<_> = (0..stops.len()).filter(|&block| marked[block]).collect();
    while let Some(block) = pending.pop() {
        let earlier = cfg.predecessors[block].iter().filter(|&&from| stops[from].is_none());
        pending.extend(earlier.filter(|&&from| !std::mem::replace(&mut marked[from], true)));
    }
    marked
}

/// The addresses that are loaded from once one of `checks` has failed.
fn read_after<'m>(cfg: &Cfg<'m>, checks: &[Check]) -> HashSet<Value<'m>> {
    let (mut seen, mut read) = (HashSet::new(), HashSet::new());
    let mut pending: Vec<_> = checks.iter().map(|check| check.to).collect();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            let code = cfg.blocks[block].instructions().into_iter();
            read.extend(code.filter(|i| i.opcode() == Opcode::Load).map(|load| load.operand(0)));
            pending.extend(&cfg.successors[block]);
        }
    }
    read
}
