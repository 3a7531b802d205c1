//! Rewrites a kernel as a dispatch loop, so that lanes reconverge before each convergence point that may be divergent.
//!
//! In each iteration a lane runs up to its next convergence point, return or failure, and then jumps to the latch.
//! There the lanes compare where they stopped. If all agree they resume from that point, and otherwise the sub-group
//! fails.
//!
//! A convergence point is left unchanged if the lanes cannot have diverged since the previous one.

use super::{ConvergencePoint, failing_block, in_any_lane};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};
use crate::transform::demote;
use crate::transform::dispatch::DispatchLoop;

/// The keys of a lane that has returned and of one that has failed. Any other lane's key is its resume point.
const END: u32 = 0;
const FAILURE: u32 = u32::MAX;

pub(super) fn run<'m>(
    cfg: &Cfg<'m>,
    uniformity: &Uniformity<'m>,
    points: &[Option<ConvergencePoint>],
) {
    let diverged = entered_divergently(cfg, uniformity, points);
    let checked: Vec<_> = (0..points.len())
        .filter(|&block| diverged[block] && points[block].is_some())
        .filter_map(|block| Some((block, cfg.blocks[block].first()?.operand(0))))
        .collect();
    let kernel = cfg.blocks[0].function();
    let module = kernel.module();
    demote::for_dispatch_loop(kernel);
    let arrival = |&(point, _): &(usize, _)| {
        let arrival = kernel.append_block();
        for &from in &cfg.predecessors[point] {
            cfg.blocks[from].redirect(cfg.blocks[point], arrival);
        }
        Builder::at_end(arrival).jump(cfg.blocks[point]);
        (arrival, cfg.blocks[point])
    };
    let edges: Vec<_> = checked.iter().map(arrival).collect();
    demote::pool_across(kernel, &edges);

    let mut dispatch = DispatchLoop::new(kernel);
    for ((_, site), (arrival, _)) in checked.into_iter().zip(edges) {
        dispatch.suspend(arrival.terminator(), module.u32(dispatch.next_point()), site);
    }
    for &block in &cfg.blocks {
        let ends = |&end: &Value<'m>| end.opcode() == Opcode::Ret || is_failure(end);
        match block.instructions().into_iter().find(ends) {
            Some(end) if is_failure(end) => {
                dispatch.finish(end, module.u32(FAILURE), end.operand(0))
            }
            Some(end) => dispatch.finish(end, module.u32(END), module.u32(0)),
            None => {}
        }
    }

    let [resume, fail, done] = [(); 3].map(|()| kernel.append_block());
    let builder = Builder::at_end(dispatch.latch);
    let (key, site) = (dispatch.key.load(&builder), dispatch.site.load(&builder));
    let failed = builder.compare(IntPredicate::Eq, key, module.u32(FAILURE));
    let first = Builtin::Shuffle.call(&builder, &[key, module.u32(0)]);
    let any_diverged = in_any_lane(&builder, builder.compare(IntPredicate::Ne, key, first));
    let any_failed = in_any_lane(&builder, failed);
    builder.branch(builder.binary(Opcode::Or, any_diverged, any_failed), fail, resume);
    dispatch.resume(&Builder::at_end(resume), first, done);
    Builder::at_end(done).ret(None);

    // Report a lane's own failure in preference to the convergence point that it made the others miss.
    let builder = Builder::at_end(fail);
    let is_waiting = builder.compare(IntPredicate::Ne, key, module.u32(END));
    builder.branch(
        builder.select(any_failed, failed, is_waiting),
        failing_block(kernel, Builtin::Fail, &[site]),
        failing_block(kernel, Builtin::FailSilently, &[]),
    );
}

fn is_failure(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction) == Some(Builtin::Fail)
}

/// For each block, whether lanes may have diverged since their last convergence point when they enter it. A divergent
/// branch counts only if a lane may reach a convergence point or fail before the branch's post-dominator.
fn entered_divergently<'m>(
    cfg: &Cfg<'m>,
    uniformity: &Uniformity<'m>,
    points: &[Option<ConvergencePoint>],
) -> Vec<bool> {
    let joins = cfg.post_dominators();
    let is_divergent = |block: usize| {
        // Lanes that have diverged may be in different iterations of a loop, and so differ in any value.
        let may_differ = !uniformity.is_uniform_block(block)
            || uniformity.diverges(cfg.blocks[block].terminator());
        cfg.successors[block].len() > 1 && may_differ && {
            let between =
                cfg.reachable_after(block, |next| joins[block] == PostDominator::Block(next));
            let may_block =
                |at: usize| points[at].is_some() || joins[at] == PostDominator::NeverReturns;
            (0..between.len()).any(|at| between[at] && may_block(at))
        }
    };
    let mut diverged = vec![false; cfg.blocks.len()];
    let mut pending: Vec<_> = (0..cfg.blocks.len()).filter(|&block| is_divergent(block)).collect();
    while let Some(block) = pending.pop() {
        for &next in &cfg.successors[block] {
            if !std::mem::replace(&mut diverged[next], true) && points[next].is_none() {
                pending.push(next);
            }
        }
    }
    diverged
}
