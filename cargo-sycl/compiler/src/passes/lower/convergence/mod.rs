//! Keeps the lanes of a sub-group together at its meetings, or has them fail together.
//!
//! Lanes never wait at different places: a GPU may hold one of them back until the others rejoin it.
//! Where all lanes take the same way to each meeting, only a failure can part them, which [`skip`] deals
//! with, at no cost if there is none. Any other kernel is cut into [`rounds`].
//!
//! Needs the optimised kernel. Leaves no [`Builtin::SubGroupConvergence`]. Lanes that must give up because of
//! another call [`Builtin::FailSilently`].

mod dispatch_loop;
mod skip;

use super::waits;
use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Block, Builder, IntPredicate, Module, Value};

pub(crate) fn run(module: &mut Module) -> Result<()> {
    if Builtin::SubGroupConvergence.calls(module).is_empty() {
        return Ok(());
    }
    keep_together(builtin::kernel(module));
    Builtin::SubGroupConvergence.calls(module).into_iter().for_each(Value::erase);
    Ok(module.run("function(sroa,instsimplify,adce)", None)?)
}

fn keep_together(kernel: Value<'_>) {
    for stop in kernel.instructions().into_iter().filter(|&call| Stop::of(call).is_some()) {
        stop.start_block();
    }
    let analyse = || {
        let cfg = Cfg::of(kernel);
        let stops: Vec<_> = cfg.blocks.iter().map(|block| Stop::of(block.first()?)).collect();
        (Uniformity::of(&cfg, Scope::SubGroup), cfg, stops)
    };
    let (uniformity, cfg, stops) = analyse();
    let is_uniform = |block: usize| stops[block].is_none() || uniformity.is_uniform_block(block);
    if (0..stops.len()).all(is_uniform) && skip::run(&cfg, &uniformity, &stops) {
        return;
    }
    waits::record_failures_at_once(kernel.module());
    let (uniformity, cfg, stops) = analyse();
    dispatch_loop::run(&cfg, &uniformity, &stops);
}

/// A call at which a lane waits. Each starts a block, and has its site as its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    Meeting,
    Barrier,
}

impl Stop {
    fn of(call: Value<'_>) -> Option<Self> {
        match Builtin::called_by(call)? {
            Builtin::SubGroupConvergence => Some(Self::Meeting),
            Builtin::CheckedBarrier | Builtin::GroupConvergence => Some(Self::Barrier),
            _ => None,
        }
    }
}

fn in_any_lane<'m>(builder: &Builder<'m>, condition: Value<'m>) -> Value<'m> {
    let lanes = Builtin::CountLanes.call(builder, &[condition]);
    builder.compare(IntPredicate::Ne, lanes, builder.module().u32(0))
}

/// A new block that ends the work-item with `failure`.
fn failing_block<'m>(kernel: Value<'m>, failure: Builtin, arguments: &[Value<'m>]) -> Block<'m> {
    let block = kernel.append_block();
    let builder = Builder::at_end(block);
    failure.call(&builder, arguments);
    builder.unreachable();
    block
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::lower::failures::BarrierForm;
    use crate::testing::parse;

    /// A kernel where `%few` differs between lanes, `%some` between sub-groups, and `%voted` is the
    /// result of a ballot.
    fn lowered(body: &str) -> Module {
        let body = body.replace("MEET", "call void @sycl.sub_group_convergence(i32 0)");
        let mut module = parse(&format!(
            "declare i32 @sycl.lane() declare i32 @sycl.sub_group_id() declare void @sycl.fail(i32)
             declare i32 @sycl.ballot(i1, i32) declare void @sycl.sub_group_convergence(i32)
             declare void @sycl.checked_barrier(i32)
             define void @main_kernel() {{
               start: %lane = call i32 @sycl.lane()  %few = icmp eq i32 %lane, 3
               %id = call i32 @sycl.sub_group_id()  %some = icmp eq i32 %id, 3
               %votes = call i32 @sycl.ballot(i1 %few, i32 0)  %voted = icmp eq i32 %votes, 0
               {}  br label %done
               fail: call void @sycl.fail(i32 1) unreachable
               done: ret void
             }}",
            body.replace("BARRIER", "call void @sycl.checked_barrier(i32 2)")
        ));
        run(&mut module).unwrap();
        module.verify().unwrap();
        module
    }

    /// For each vote, whether it is in a loop.
    fn votes(module: &Module) -> Vec<bool> {
        let cfg = Cfg::of(builtin::kernel(module));
        let blocks = Builtin::CountLanes.calls(module).into_iter().map(Value::block);
        blocks
            .filter_map(|block| cfg.number(block))
            .map(|at| cfg.reachable_after(at, |_| false)[at])
            .collect()
    }

    #[test]
    fn lanes_that_stay_together_are_not_checked() {
        for body in [
            "br i1 %some, label %done, label %b  b: MEET",
            "br i1 %some, label %fail, label %b  b: MEET",
            "br i1 %voted, label %done, label %b  b: MEET",
            "br i1 %few, label %a, label %b  a: br label %b  b: MEET",
            "MEET br i1 %few, label %fail, label %b  b:",
            "br i1 %few, label %fail, label %b  b: BARRIER MEET",
        ] {
            assert_eq!(votes(&lowered(body)), [], "{body}");
        }
    }

    #[test]
    fn one_vote_serves_all_the_checks_before_a_loop_of_meetings() {
        let body = "br i1 %few, label %fail, label %a  a: br i1 %some, label %fail, label %b
            b: MEET br i1 %voted, label %b, label %c  c: MEET";
        assert_eq!(votes(&lowered(body)), [false]);
    }

    #[test]
    fn a_vote_in_a_loop_leaves_its_barrier_uniform() {
        let module = lowered(
            "br label %a  a: %n = phi i32 [0, %start], [%m, %b]  br i1 %few, label %fail, label %b
             b: %m = add i32 %n, 1  MEET BARRIER
             %more = icmp ult i32 %m, 9  br i1 %more, label %a, label %c  c:",
        );
        assert_eq!((votes(&module), BarrierForm::of(&module)), (vec![true], BarrierForm::Fallible));
    }

    #[test]
    fn lanes_that_may_be_at_different_meetings_go_round_one_place() {
        let module = lowered("br i1 %few, label %a, label %b  a: MEET br label %b  b: MEET");
        let votes = Builtin::CountLanes.calls(&module);
        assert!(votes.len() == 2 && votes[0].block() == votes[1].block());
    }
}
