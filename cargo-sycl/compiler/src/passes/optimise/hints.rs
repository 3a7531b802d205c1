//! Settles what a kernel asks for the sake of speed: conditions to be proved, and loops to be unrolled.
//!
//! Only the guarded variant has its loops unrolled. In the general one each turn has its own checks, so the
//! code would be many times as large and as slow to compile, for launches that are rare.
//!
//! Needs the loops as rustc wrote them, and the conditions that the guard proves replaced. Leaves no
//! [`Builtin::Proved`] and no [`Builtin::Unroll`].

use crate::analysis::cfg::Cfg;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Module, Opcode};

pub(crate) fn run(module: &Module, is_guarded: bool) {
    Builtin::Proved.calls(module).into_iter().for_each(|call| call.replace(module.bool(false)));
    let calls = Builtin::Unroll.calls(module);
    if calls.is_empty() {
        return;
    }
    let cfg = Cfg::of(builtin::kernel(module));
    for call in calls {
        // The counter of a loop that is unrolled already is a constant.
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

    /// How many calls are left of the body of a loop of 500 turns.
    fn bodies(is_guarded: bool) -> usize {
        let mut module = parse(
            "declare void @sycl.unroll(i64) declare void @body(i64)
             define void @main_kernel() {
               start: br label %turn
               turn: %i = phi i64 [0, %start], [%next, %turn]
                 call void @sycl.unroll(i64 %i)  call void @body(i64 %i)  %next = add i64 %i, 1
                 %more = icmp ult i64 %next, 500  br i1 %more, label %turn, label %done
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
