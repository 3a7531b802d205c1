//! Removes the `freeze` between a load and its only user, so that instruction selection can fold the two.
//!
//! A load is frozen so that the optimiser neither [duplicates it](crate::passes::check::races) nor moves it. The code
//! generator does neither to a single-use load, but it folds nothing across a `freeze`. No optimiser may run after this
//! pass.

use crate::ir::builtin;
use crate::llvm::{Module, Opcode};

pub(super) fn run(module: &Module) {
    let mut freezes = builtin::kernel(module).instructions();
    freezes.retain(|it| it.opcode() == Opcode::Freeze);
    for freeze in freezes {
        let load = freeze.operand(0);
        let ([user], [_]) = (&freeze.users()[..], &load.users()[..]) else { continue };
        if load.opcode() == Opcode::Load
            && user.opcode() == Opcode::InsertElement
            && user.operand(1) == freeze
        {
            // This becomes a broadcast from memory.
            freeze.replace(load);
        } else if load.calls_prefix("llvm.masked.load.")
            && user.opcode() == Opcode::Select
            && user.operands() == [load.operand(1), freeze, load.ty().zero()]
        {
            // This becomes a zero-masking load.
            load.set_operand(2, load.ty().zero());
            user.replace(load);
            freeze.erase();
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{definitions, parse};

    fn folded(body: &str) -> String {
        let module = parse(&format!(
            "define <8 x float> @main_kernel(ptr %p, <8 x i1> %mask, <8 x i1> %other) {{
               {body}  ret <8 x float> %r
             }}"
        ));
        super::run(&module);
        module.verify().unwrap();
        definitions(&module)
    }

    #[test]
    fn a_load_is_folded_into_a_broadcast() {
        let code = folded(
            "%x = load float, ptr %p  %f = freeze float %x
             %r = insertelement <8 x float> poison, float %f, i64 0",
        );
        assert!(!code.contains("freeze"), "{code}");
    }

    #[test]
    fn a_masked_load_absorbs_only_a_select_on_its_own_mask() {
        let chooses = |mask: &str| {
            folded(&format!(
                "%x = call <8 x float> @llvm.masked.load(ptr %p, <8 x i1> %mask, <8 x float> poison)
                 %f = freeze <8 x float> %x
                 %r = select <8 x i1> {mask}, <8 x float> %f, <8 x float> zeroinitializer"
            ))
            .contains("select")
        };
        assert_eq!(["%mask", "%other"].map(chooses), [false, true]);
    }
}
