//! Lowers failures, so that a panic ends the launch with a failure record and leaves the device usable.
//!
//! A work-item that fails writes the record, if it is the first, and returns; nothing traps. With barriers the others
//! would then wait for it forever, so each kernel is lowered in the cheapest [`BarrierForm`] that is correct. Leaves
//! only uniform barriers and plain returns, behind a prologue that skips the kernel if an input has failed.

pub(crate) mod catch;
mod dispatch_loop;
mod group_any;
mod vote;

use super::{failure_record, unwritten_memory};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::local_memory::Layout;
use crate::llvm::{Block, Builder, Module, Opcode, Value};

/// How a kernel's work-items may miss a barrier, which decides how its failures are lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BarrierForm {
    /// They cannot: all work-items reach each barrier, or none does.
    Plain,
    /// Only by failing. The work-group must then exit together, by a [`vote`].
    Fallible,
    /// They may also reach different barriers, which is a failure. This takes a [`dispatch_loop`].
    Divergent,
}

fn is_barrier(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction) == Some(Builtin::Barrier) || may_be_missed(instruction)
}

fn may_be_missed(barrier: Value<'_>) -> bool {
    matches!(Builtin::called_by(barrier), Some(Builtin::CheckedBarrier | Builtin::GroupConvergence))
}

fn is_failure(instruction: Value<'_>) -> bool {
    matches!(Builtin::called_by(instruction), Some(Builtin::Fail | Builtin::FailSilently))
}

fn barriers(module: &Module) -> Vec<Value<'_>> {
    builtin::kernel(module)
        .instructions()
        .into_iter()
        .filter(|&instruction| is_barrier(instruction))
        .collect()
}

impl BarrierForm {
    pub(crate) fn of(module: &Module) -> Self {
        let cfg = Cfg::of(builtin::kernel(module));
        let blocks_that = |test: &dyn Fn(Value<'_>) -> bool| -> Vec<usize> {
            (0..cfg.blocks.len())
                .filter(|&block| cfg.blocks[block].instructions().into_iter().any(test))
                .collect()
        };
        let barriers = blocks_that(&is_barrier);
        if barriers.is_empty() {
            return Self::Plain;
        }
        let uniformity = Uniformity::of(&cfg, Scope::WorkGroup);
        let checked = blocks_that(&may_be_missed);
        if !checked.iter().all(|&block| uniformity.is_uniform_block(block)) {
            return Self::Divergent;
        }

        // A divergent branch to a failure strands the other work-items if they can still reach a barrier.
        let joins = cfg.post_dominators();
        let before_barrier = cfg.reaching(&barriers);
        let before_failure = cfg.reaching(&blocks_that(&is_failure));
        let never_returns = |block: usize| joins[block] == PostDominator::NeverReturns;
        let strands = |block: usize| {
            let is_uniform = uniformity.is_uniform_block(block)
                && !uniformity.diverges(cfg.blocks[block].terminator());
            let fails = cfg.successors[block]
                .iter()
                .any(|&next| never_returns(next) && before_failure[next]);
            fails && !is_uniform && cfg.successors[block].iter().any(|&next| before_barrier[next])
        };
        if (0..cfg.blocks.len()).any(strands) { Self::Fallible } else { Self::Plain }
    }
}

/// Whether a kernel of this form can write a record.
pub(crate) fn can_fail(module: &Module, form: BarrierForm) -> bool {
    form == BarrierForm::Divergent
        || Builtin::FailureCaught.is_called_in(module)
        || builtin::kernel(module).instructions().into_iter().any(is_failure)
}

/// Reserves the work-group memory that `form` needs, which is the same for every target.
pub(crate) fn reserve(module: &Module, form: BarrierForm, layout: &mut Layout) {
    if form != BarrierForm::Plain {
        layout.prepend(module);
    }
}

/// The capabilities and workarounds of the target that affect this pass.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Options {
    pub(crate) voting_barrier: bool,
    pub(crate) hide_unwritten_memory: bool,
}

pub(crate) fn run(module: &mut Module, form: BarrierForm, options: Options) -> Result<()> {
    if form == BarrierForm::Fallible {
        module.run("function(loop-simplify)", None)?;
    }
    lower(module, form, options);
    Ok(())
}

fn lower(module: &Module, form: BarrierForm, options: Options) {
    let kernel = builtin::kernel(module);
    let voting_barrier = options.voting_barrier;
    Builtin::FailureCaught.calls(module).into_iter().for_each(Value::erase);
    if form == BarrierForm::Plain {
        Builder::at_end(failure_record::gather_failures(module, &kernel.blocks())).ret(None);
    } else if let Some(plan) =
        (form == BarrierForm::Fallible).then(|| vote::Plan::of(module)).flatten()
    {
        plan.apply(module, voting_barrier);
    } else {
        dispatch_loop::run(module, form, voting_barrier);
    }
    for call in barriers(module) {
        call.replace(Builtin::Barrier.call(&Builder::before(call), &[]));
    }
    for end in kernel
        .blocks()
        .into_iter()
        .map(Block::terminator)
        .filter(|end| end.opcode() == Opcode::Unreachable)
    {
        Builder::before(end).ret(None);
        end.erase();
    }
    kernel.remove_attribute("noreturn");
    let cold = failure_record::skip_after_failed_input(module);
    if options.hide_unwritten_memory {
        unwritten_memory::hide(cold);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{definitions, parse};

    /// A kernel in which `%few` varies between work-items and `%all` is uniform.
    fn kernel(body: &str) -> Module {
        parse(&format!(
            "declare i32 @sycl.hardware_local_id(i32) declare i32 @sycl.hardware_group_id(i32)
             declare void @sycl.checked_barrier(i32) declare void @sycl.fail(i32)
             define void @main_kernel() {{
               start: %id = call i32 @sycl.hardware_local_id(i32 0)  %few = icmp eq i32 %id, 3
               %group = call i32 @sycl.hardware_group_id(i32 0)  %all = icmp eq i32 %group, 3
               {}
               fail: call void @sycl.fail(i32 1) unreachable
               done: ret void
             }}",
            body.replace("BARRIER", "call void @sycl.checked_barrier(i32 0)")
        ))
    }

    const EARLY_RETURN: &str = "br i1 %few, label %done, label %b  b: BARRIER br label %done";

    #[test]
    fn the_form_follows_from_who_may_miss_a_barrier() {
        let form = |body| BarrierForm::of(&kernel(body));
        assert_eq!(form("BARRIER br i1 %few, label %fail, label %done"), BarrierForm::Plain);
        assert_eq!(
            form("br i1 %all, label %fail, label %b  b: BARRIER br label %done"),
            BarrierForm::Plain
        );
        assert_eq!(
            form("br i1 %few, label %fail, label %b  b: BARRIER br label %done"),
            BarrierForm::Fallible
        );
        assert_eq!(form(EARLY_RETURN), BarrierForm::Divergent);
        let counted_by_id = "br label %b  b: %n = phi i32 [0, %start], [%m, %b]  BARRIER
            %m = add i32 %n, 1  %more = icmp ult i32 %m, %id  br i1 %more, label %b, label %done";
        assert_eq!(form(counted_by_id), BarrierForm::Divergent);
    }

    #[test]
    fn a_failed_item_votes_before_the_branch_that_chooses_the_next_barrier() {
        let mut module = kernel(
            "br label %a  a: BARRIER br i1 %few, label %fail, label %b  b: br i1 %all, label %a, label %done",
        );
        lower(
            &module,
            BarrierForm::Fallible,
            Options { voting_barrier: true, ..Options::default() },
        );
        module.run("sroa,adce,simplifycfg", None).unwrap();
        assert_eq!(Builtin::VotingBarrier.calls(&module).len(), 1);
        assert_eq!(Builtin::Barrier.calls(&module).len(), 1);
        insta::assert_snapshot!(definitions(&module));
    }

    #[test]
    fn a_failed_item_gives_a_loop_of_barriers_no_second_entry() {
        let module = kernel(
            "br i1 %few, label %fail, label %before  before: br label %a
             a: br label %b  b: BARRIER br i1 %all, label %a, label %done",
        );
        lower(
            &module,
            BarrierForm::Fallible,
            Options { voting_barrier: true, ..Options::default() },
        );
        let cfg = Cfg::of(builtin::kernel(&module));
        let edges = cfg.successors.iter().enumerate();
        let edges = edges.flat_map(|(from, to)| to.iter().map(move |&to| (from, to)));
        let back: Vec<_> = edges.filter(|(from, to)| to <= from).collect();
        assert!(matches!(back[..], [(latch, header)] if cfg.dominates(header, latch)), "{back:?}");
    }

    #[test]
    fn no_vote_is_placed_in_divergent_control_flow() {
        let module = kernel(
            "br i1 %few, label %b, label %a  a: %ninth = icmp eq i32 %id, 9
             br i1 %ninth, label %fail, label %test  test: br i1 %all, label %b, label %done
             b: BARRIER br label %done",
        );
        assert!(vote::Plan::of(&module).is_none());
    }

    #[test]
    fn a_divergent_barrier_becomes_a_dispatch_loop() {
        let mut module = kernel(EARLY_RETURN);
        reserve(&module, BarrierForm::Divergent, &mut Layout::default());
        lower(
            &module,
            BarrierForm::Divergent,
            Options { hide_unwritten_memory: true, ..Options::default() },
        );
        module.run("sroa,adce", None).unwrap();
        insta::assert_snapshot!(definitions(&module));
    }
}
