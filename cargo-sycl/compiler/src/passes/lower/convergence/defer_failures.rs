//! Defers a lane's failure until its sub-group has reconverged, so that the other lanes do not wait for it forever.
//!
//! A lane that fails a check branches to a post-dominator of the check, the latest one before the next convergence
//! point. There the sub-group votes, and if any lane has failed, all do.
//!
//! Needs control flow to every convergence point to be uniform as long as no lane fails.

use std::collections::{BTreeMap, HashSet};

use super::{ConvergencePoint, failing_block, in_any_lane};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};
use crate::passes::lower::{failure_record, spin_loops};
use crate::transform::clone::clone_successors;
use crate::transform::demote::{self, Slot};

/// The failing edge of a check: its target never returns.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Check {
    from: usize,
    to: usize,
}

/// Returns false, and changes nothing, if a lane could reach a vote while it holds a lock that others spin on.
pub(super) fn run<'m>(
    cfg: &Cfg<'m>,
    uniformity: &Uniformity<'m>,
    points: &[Option<ConvergencePoint>],
) -> bool {
    let votes = plan(cfg, uniformity, points);
    if votes.keys().filter_map(|&join| cfg.blocks[join].first()).any(spin_loops::may_hold_lock) {
        return false;
    }
    if votes.is_empty() {
        return true;
    }
    let branch = |check: &Check| cfg.blocks[check.from].terminator();
    let awaited: Vec<_> = votes
        .values()
        .flatten()
        .copied()
        .filter(|it| spin_loops::may_be_awaited(branch(it)))
        .collect();
    let kernel = cfg.blocks[0].function();
    let variables = || kernel.entry_block().instructions().into_iter().filter(is_variable);
    let own: HashSet<_> = variables().collect();
    demote::run(kernel);
    let demoted: Vec<_> = variables().filter(|variable| !own.contains(variable)).collect();

    let module = kernel.module();
    // Which check the lane failed, counted from 1, or zero.
    let start = Builder::at_start(kernel.entry_block());
    let failed = Slot::new(kernel, module.int(32));
    failed.store(&start, module.u32(0));
    for (join, checks) in votes {
        let [skipped, vote, fail] = [(); 3].map(|()| kernel.append_block());
        // If the join is a loop header, its back edges bypass the vote, unless the loop has checks of its own.
        let in_each_iteration = checks.iter().any(|check| cfg.dominates(join, check.from));
        for &from in &cfg.predecessors[join] {
            if in_each_iteration || !cfg.dominates(join, from) {
                cfg.blocks[from].redirect(cfg.blocks[join], vote);
            }
        }
        // Spinning lanes reach the vote only once they see the failure record, so these checks write it before the
        // vote.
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

        // Poison the values that a failed lane will not read, so that their phis stay uniform and take no register on
        // this path.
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
        builder.branch(any, fail, cfg.blocks[join]);
        Builder::at_end(fail).switch(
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

/// The blocks that need a vote before them, each with the checks that branch to that vote.
fn plan<'m>(
    cfg: &Cfg<'m>,
    uniformity: &Uniformity<'m>,
    points: &[Option<ConvergencePoint>],
) -> BTreeMap<usize, Vec<Check>> {
    let joins = cfg.post_dominators();
    let failures = Builtin::Fail.calls(cfg.blocks[0].function().module());
    let failures: Vec<_> =
        failures.into_iter().filter_map(|call| cfg.number(call.block())).collect();
    let may_fail = cfg.reaching(&failures);
    let always_fails =
        |block: usize| joins[block] == PostDominator::NeverReturns && may_fail[block];
    let next = |&block: &usize| match joins[block] {
        PostDominator::Block(next) => Some(next),
        _ => None,
    };
    let before_sub_group_point = before_sub_group_point(cfg, points);
    // Whether there is no convergence point between this block and its immediate post-dominator.
    let is_clear = |block: usize| {
        let between = cfg.reachable_after(block, |other| Some(other) == next(&block));
        between.iter().zip(points).all(|(&between, point)| !between || point.is_none())
    };
    let mut clear = vec![None; points.len()];
    let mut onwards = |block: usize| {
        next(&block).filter(|_| *clear[block].get_or_insert_with(|| is_clear(block)))
    };

    let mut votes = BTreeMap::<_, Vec<_>>::new();
    for (from, successors) in cfg.successors.iter().enumerate() {
        let matters = successors.iter().any(|&to| before_sub_group_point[to]);
        if !matters || !successors.iter().any(|&to| always_fails(to)) {
            continue;
        }
        let chain =
            std::iter::successors(onwards(from), |&at| points[at].map_or(onwards(at), |_| None));
        let chain: Vec<_> = chain.filter(|&at| uniformity.is_uniform_block(at)).collect();
        let Some(&last) = chain.last() else { continue };
        // If the chain of post-dominators enters a loop, one vote before its header serves all iterations.
        let again = cfg.reachable_after(last, |_| false);
        let join = chain.into_iter().find(|&at| again[at] && !again[from]).unwrap_or(last);
        let checks = votes.entry(join).or_default();
        for check in successors.iter().filter(|&&to| always_fails(to)).map(|&to| Check { from, to })
        {
            if !checks.contains(&check) {
                checks.push(check);
            }
        }
    }
    let is_divergent = |check: &Check| {
        !uniformity.is_uniform_block(check.from)
            || uniformity.diverges(cfg.blocks[check.from].terminator())
    };
    votes.retain(|_, checks| checks.iter().any(is_divergent));
    votes
}

/// Marks the blocks whose next convergence point may be a sub-group's. Work-group barriers need no vote here, since
/// [`failures`](crate::passes::lower::failures) handles them.
fn before_sub_group_point(cfg: &Cfg<'_>, points: &[Option<ConvergencePoint>]) -> Vec<bool> {
    let mut marked: Vec<_> =
        points.iter().map(|&point| point == Some(ConvergencePoint::SubGroup)).collect();
    let mut pending: Vec<_> = (0..points.len()).filter(|&block| marked[block]).collect();
    while let Some(block) = pending.pop() {
        let earlier = cfg.predecessors[block].iter().filter(|&&from| points[from].is_none());
        pending.extend(earlier.filter(|&&from| !std::mem::replace(&mut marked[from], true)));
    }
    marked
}

/// The addresses that may be loaded from after one of `checks` has failed.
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
