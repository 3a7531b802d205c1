//! Allocates the scratch memory of a kernel's work-group collectives as a double buffer.
//!
//! Consecutive collectives alternate between the two areas. A work-item cannot write an area again
//! until every other has passed the barrier of the collective in between, and so has finished
//! reading it. Each collective thus needs one barrier, not two.
//!
//! Needs the kernel in one function. Leaves no [`Builtin::GroupScratch`].

use crate::diagnostic::Diagnostic;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::local_memory::Layout;
use crate::llvm::{Builder, Module, Opcode};
use crate::transform::demote::Slot;

/// The alignment of the widest load.
const WIDE: u64 = 16;

pub(crate) fn run(module: &Module, layout: &mut Layout) -> Result<()> {
    let calls = Builtin::GroupScratch.calls(module);
    if calls.is_empty() {
        return Ok(());
    }
    let largest = |operand| {
        let largest = calls
            .iter()
            .try_fold(WIDE, |most, call| Some(call.operand(operand).as_u64()?.max(most)));
        largest.ok_or_else(|| Diagnostic::internal("the layout of a collective is not a constant"))
    };
    let align = largest(1)?;
    let size = largest(0)?.next_multiple_of(align);
    let areas = layout.reserve(module, 2 * size, align);

    let kernel = builtin::kernel(module);
    let start = Builder::at_start(kernel.entry_block());
    let parity = Slot::new(kernel, module.int(32));
    parity.store(&start, module.u32(0));
    for call in calls {
        let builder = Builder::before(call);
        let now = parity.load(&builder);
        parity.store(&builder, builder.binary(Opcode::Xor, now, module.u32(1)));
        call.replace(builder.element(module.int(8).array(size), areas, now));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::parse;

    #[test]
    fn calls_alternate_between_two_areas_that_fit_the_largest() {
        let mut module = parse(
            "declare ptr @sycl.group_scratch(i64, i64) declare void @use(ptr, ptr, ptr)
             define void @main_kernel() {
               %a = call ptr @sycl.group_scratch(i64 4, i64 4)
               %b = call ptr @sycl.group_scratch(i64 100, i64 4)
               %c = call ptr @sycl.group_scratch(i64 32, i64 32)
               call void @use(ptr %a, ptr %b, ptr %c)  ret void
             }",
        );
        let mut layout = Layout::default();
        run(&module, &mut layout).unwrap();
        module.run("sroa,instsimplify", None).unwrap();
        let areas = module.function("use").unwrap().calls()[0].arguments();
        let offsets: Vec<_> = areas.into_iter().map(|area| area.base_and_offset().1).collect();
        assert_eq!((offsets, layout.bytes()), (vec![0, 128, 0], 256));
    }
}
