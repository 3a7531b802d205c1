//! Turns a kernel into a loop round one place, to which each lane comes from its next stop, its end or its
//! failure. If all came from the same stop they go back to it, and if not they fail.
//!
//! A stop is left as it is if the lanes cannot have parted since their last.

use super::{Stop, failing_block, in_any_lane};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};
use crate::transform::demote::{self};
use crate::transform::dispatch::DispatchLoop;

/// The key of a lane that has returned or failed. That of any other is its resume point.
const END: u32 = 0;
const FAILURE: u32 = u32::MAX;

pub(super) fn run<'m>(cfg: &Cfg<'m>, uniformity: &Uniformity<'m>, stops: &[Option<Stop>]) {
    let apart = entered_apart(cfg, uniformity, stops);
    let checked: Vec<_> = (0..stops.len())
        .filter(|&block| apart[block] && stops[block].is_some())
        .filter_map(|block| Some((block, cfg.blocks[block].first()?.operand(0))))
        .collect();
    let kernel = cfg.blocks[0].function();
    let module = kernel.module();
    demote::for_dispatch_loop(kernel);
    let arrival = |&(stop, _): &(usize, _)| {
        let arrival = kernel.append_block();
        for &from in &cfg.predecessors[stop] {
            cfg.blocks[from].redirect(cfg.blocks[stop], arrival);
        }
        Builder::at_end(arrival).jump(cfg.blocks[stop]);
        (arrival, cfg.blocks[stop])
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

    let [resume, give_up, done] = [(); 3].map(|()| kernel.append_block());
    let builder = Builder::at_end(dispatch.latch);
    let (key, site) = (dispatch.key.load(&builder), dispatch.site.load(&builder));
    let failed = builder.compare(IntPredicate::Eq, key, module.u32(FAILURE));
    let first = Builtin::Shuffle.call(&builder, &[key, module.u32(0)]);
    let any_apart = in_any_lane(&builder, builder.compare(IntPredicate::Ne, key, first));
    let any_failed = in_any_lane(&builder, failed);
    builder.branch(builder.binary(Opcode::Or, any_apart, any_failed), give_up, resume);
    dispatch.resume(&Builder::at_end(resume), first, done);
    Builder::at_end(done).ret(None);

    // A lane's own failure says more than the stop at which the others missed it.
    let builder = Builder::at_end(give_up);
    let waits = builder.compare(IntPredicate::Ne, key, module.u32(END));
    builder.branch(
        builder.select(any_failed, failed, waits),
        failing_block(kernel, Builtin::Fail, &[site]),
        failing_block(kernel, Builtin::FailSilently, &[]),
    );
}

fn is_failure(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction) == Some(Builtin::Fail)
}

/// For each block, whether lanes may have parted since their last stop when they enter it. They part at a
/// branch if some may stop or fail before they rejoin the rest.
fn entered_apart<'m>(
    cfg: &Cfg<'m>,
    uniformity: &Uniformity<'m>,
    stops: &[Option<Stop>],
) -> Vec<bool> {
    let joins = cfg.post_dominators();
    let parts = |block: usize| {
        // Lanes that have been apart may be in different turns of a loop, and so differ in any value.
        let may_differ = !uniformity.is_uniform_block(block)
            || uniformity.diverges(cfg.blocks[block].terminator());
        cfg.successors[block].len() > 1 && may_differ && {
            let between =
                cfg.reachable_after(block, |next| joins[block] == PostDominator::Block(next));
            let holds_up =
                |at: usize| stops[at].is_some() || joins[at] == PostDominator::NeverReturns;
            (0..between.len()).any(|at| between[at] && holds_up(at))
        }
    };
    let mut apart = vec![false; cfg.blocks.len()];
    let mut pending: Vec<_> = (0..cfg.blocks.len()).filter(|&block| parts(block)).collect();
    while let Some(block) = pending.pop() {
        for &next in &cfg.successors[block] {
            if !std::mem::replace(&mut apart[next], true) && stops[next].is_none() {
                pending.push(next);
            }
        }
    }
    apart
}
