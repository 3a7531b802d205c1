//! Lowers a kernel's optimisation hints: conditions for the guard to prove, and loops to unroll.
//!
//! Only the guarded variant has its loops unrolled. In the general one each iteration has its own
//! checks, so the code would be many times larger and slower to compile, for launches that are
//! rare.
//!
//! Needs the loops not yet rotated, and the conditions that the guard proves already replaced.
//! Leaves no [`Builtin::Proved`] and no [`Builtin::Unroll`].

use crate::analysis::cfg::Cfg;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Opcode};

/// The most instructions in the body of a loop that is short. Another's own work hides the cost of an
/// array in memory, and its copies would be slow to compile.
const SHORT_LOOP: usize = 160;

/// Replaces each [`Builtin::UnrollIfShort`] with a [`Builtin::Unroll`], or with nothing. Needs the kernel
/// simplified, and its loops not yet rotated.
pub(crate) fn choose_short_loops(module: &Module) {
    let calls = Builtin::UnrollIfShort.calls(module);
    if calls.is_empty() {
        return;
    }
    let cfg = Cfg::of(builtin::kernel(module));
    let is_short = |header: usize| {
        let inside = cfg.natural_loop(header);
        let blocks = || (0..inside.len()).filter(|&block| inside[block]);
        let repeats =
            |from: usize| cfg.successors[from].iter().any(|&to| to != header && to <= from);
        let length: usize = blocks().map(|block| cfg.blocks[block].instructions().len()).sum();
        length <= SHORT_LOOP && !blocks().any(repeats)
    };
    for call in calls {
        let counter = call.operand(0);
        if counter.opcode() == Opcode::Phi && cfg.number(counter.block()).is_some_and(is_short) {
            Builtin::Unroll.call(&Builder::before(call), &[counter]);
        }
        call.erase();
    }
}

pub(crate) fn run(module: &Module, is_guarded: bool) {
    Builtin::Proved.calls(module).into_iter().for_each(|call| call.replace(module.bool(false)));
    let calls = Builtin::Unroll.calls(module);
    if calls.is_empty() {
        return;
    }
    let cfg = Cfg::of(builtin::kernel(module));
    for call in calls {
        // If the loop is already unrolled, its counter is a constant and not a phi.
        let counter = call.operand(0);
        if is_guarded
            && counter.opcode() == Opcode::Phi
            && let Some(header) = cfg.number(counter.block())
        {
            for &latch in cfg.predecessors[header].iter().filter(|&&b| cfg.dominates(header, b)) {
                cfg.blocks[latch].terminator().set_loop_property("llvm.loop.unroll.full");
            }
        }
        call.erase();
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::parse;

    /// How many copies of its body a loop of 500 iterations has after unrolling.
    fn bodies(is_guarded: bool) -> usize {
        let mut module = parse(
            "declare void @sycl.unroll(i64) declare void @body(i64)
             define void @main_kernel() {
               start: br label %loop
               loop: %i = phi i64 [0, %start], [%next, %loop]
                 call void @sycl.unroll(i64 %i)  call void @body(i64 %i)  %next = add i64 %i, 1
                 %more = icmp ult i64 %next, 500  br i1 %more, label %loop, label %done
               done: ret void
             }",
        );
        super::run(&module, is_guarded);
        module.run("loop-unroll", None).unwrap();
        module.function("body").unwrap().calls().len()
    }

    #[test]
    fn only_the_guarded_variant_is_unrolled() {
        assert_eq!([true, false].map(bodies), [500, 1]);
    }
}
