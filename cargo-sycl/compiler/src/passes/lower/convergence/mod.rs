//! Ensures that the lanes of a sub-group either reach each sub-group operation together, or fail together.
//!
//! Lanes must never wait at different *convergence points*, since a GPU may suspend some until the others reconverge
//! with them. If control flow to every point is uniform, only a failure can make lanes diverge. [`defer_failures`]
//! handles that, and costs nothing in a kernel that cannot fail. Any other kernel becomes a [`dispatch_loop`].
//!
//! Needs the optimised kernel. Leaves no [`Builtin::SubGroupConvergence`]. Lanes that end because another lane has
//! failed call [`Builtin::FailSilently`].

mod defer_failures;
mod dispatch_loop;

use super::spin_loops;
use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Block, Builder, IntPredicate, Module, Value};

/// Returns whether the kernel has become a dispatch loop.
pub(crate) fn run(module: &mut Module) -> Result<bool> {
    if Builtin::SubGroupConvergence.calls(module).is_empty() {
        return Ok(false);
    }
    let is_dispatch_loop = ensure_convergence(builtin::kernel(module));
    Builtin::SubGroupConvergence.calls(module).into_iter().for_each(Value::erase);
    module.run("function(sroa,instsimplify,adce)", None)?;
    Ok(is_dispatch_loop)
}

fn ensure_convergence(kernel: Value<'_>) -> bool {
    for point in
        kernel.instructions().into_iter().filter(|&call| ConvergencePoint::of(call).is_some())
    {
        point.start_block();
    }
    let analyse = || {
        let cfg = Cfg::of(kernel);
        let points: Vec<_> =
            cfg.blocks.iter().map(|block| ConvergencePoint::of(block.first()?)).collect();
        (Uniformity::of(&cfg, Scope::SubGroup), cfg, points)
    };
    let (uniformity, cfg, points) = analyse();
    let is_uniform = |block: usize| points[block].is_none() || uniformity.is_uniform_block(block);
    if (0..points.len()).all(is_uniform) && defer_failures::run(&cfg, &uniformity, &points) {
        return false;
    }
    spin_loops::record_failures_at_once(kernel.module());
    let (uniformity, cfg, points) = analyse();
    dispatch_loop::run(&cfg, &uniformity, &points);
    true
}

/// A call at which a lane waits for the rest of its sub-group or work-group. Each starts a block, and has its failure
/// site as its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ConvergencePoint {
    SubGroup,
    WorkGroup,
}

impl ConvergencePoint {
    fn of(call: Value<'_>) -> Option<Self> {
        match Builtin::called_by(call)? {
            Builtin::SubGroupConvergence => Some(Self::SubGroup),
            Builtin::CheckedBarrier | Builtin::GroupConvergence => Some(Self::WorkGroup),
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

    /// A kernel in which `%few` varies between lanes, `%some` between sub-groups, and `%voted` comes from a ballot.
    fn lowered(body: &str) -> Module {
        let body = body.replace("CONVERGE", "call void @sycl.sub_group_convergence(i32 0)");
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
    fn uniform_control_flow_needs_no_vote() {
        for body in [
            "br i1 %some, label %done, label %b  b: CONVERGE",
            "br i1 %some, label %fail, label %b  b: CONVERGE",
            "br i1 %voted, label %done, label %b  b: CONVERGE",
            "br i1 %few, label %a, label %b  a: br label %b  b: CONVERGE",
            "CONVERGE br i1 %few, label %fail, label %b  b:",
            "br i1 %few, label %fail, label %b  b: BARRIER CONVERGE",
        ] {
            assert!(votes(&lowered(body)).is_empty(), "{body}");
        }
    }

    #[test]
    fn one_vote_serves_all_the_checks_before_a_loop_of_collectives() {
        let body = "br i1 %few, label %fail, label %a  a: br i1 %some, label %fail, label %b
            b: CONVERGE br i1 %voted, label %b, label %c  c: CONVERGE";
        assert_eq!(votes(&lowered(body)), [false]);
    }

    #[test]
    fn a_vote_in_a_loop_leaves_its_barrier_uniform() {
        let module = lowered(
            "br label %a  a: %n = phi i32 [0, %start], [%m, %b]  br i1 %few, label %fail, label %b
             b: %m = add i32 %n, 1  CONVERGE BARRIER
             %more = icmp ult i32 %m, 9  br i1 %more, label %a, label %c  c:",
        );
        assert_eq!((votes(&module), BarrierForm::of(&module)), (vec![true], BarrierForm::Fallible));
    }

    #[test]
    fn divergent_collectives_share_the_votes_of_a_dispatch_loop() {
        let module =
            lowered("br i1 %few, label %a, label %b  a: CONVERGE br label %b  b: CONVERGE");
        let votes = Builtin::CountLanes.calls(&module);
        assert!(votes.len() == 2 && votes[0].block() == votes[1].block());
    }
}
