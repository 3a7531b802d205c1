//! Lowers joint matrices to `wmma` instructions, which the driver maps to its GPU's tensor cores.

use std::ops::Range;

use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Value};

/// The number of 32-bit registers in a fragment.
const WORDS: usize = 8;

pub(super) fn lower(module: &Module) {
    let operations = builtin::kernel(module).instructions().into_iter();
    let operations: Vec<_> =
        operations.filter_map(|call| Some((call, Builtin::called_by(call)?))).collect();
    for (call, builtin) in operations {
        match builtin {
            Builtin::MatrixLoad => {
                let factor = if call.operand(2).as_u64() == Some(0) { "a" } else { "b" };
                let text = format!(
                    "wmma.load.{factor}.sync.aligned.row.m16n16k16.shared.f16 {}, [$8], $9;",
                    fragment(0..8)
                );
                replace_with_fragment(call, &text, &call.arguments()[..2]);
            }
            Builtin::MatrixMultiplyAdd => {
                let fragments = [0..8, 8..16, 16..24, 24..32].map(fragment).join(", ");
                let text = format!("wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32 {fragments};");
                replace_with_fragment(call, &text, &call.arguments());
            }
            Builtin::MatrixStore => {
                let text = format!(
                    "wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [$0], {}, $1;",
                    fragment(2..10)
                );
                let registers = format!("l,{}~{{memory}}", "r,".repeat(1 + WORDS));
                let ty = call.called_type();
                let assembly = module.inline_assembly(ty, &text, &registers);
                call.replace(Builder::before(call).call_as(ty, assembly, &call.arguments()));
            }
            _ => {}
        }
    }
}

fn fragment(operands: Range<usize>) -> String {
    format!("{{{}}}", operands.map(|index| format!("${index}")).collect::<Vec<_>>().join(", "))
}

/// Replaces `call`, and the calls that extract its words, with an instruction on 32-bit `inputs` that returns a
/// fragment.
fn replace_with_fragment<'m>(call: Value<'m>, text: &str, inputs: &[Value<'m>]) {
    let module = call.module();
    let types: Vec<_> = inputs.iter().map(|input| input.ty()).collect();
    let ty = module.structure(&[module.int(32); WORDS]).function(&types);
    let registers = format!("{}{}~{{memory}}", "=r,".repeat(WORDS), "r,".repeat(inputs.len()));
    let assembly = module.inline_assembly(ty, text, &registers);
    let fragment = Builder::before(call).call_as(ty, assembly, inputs);
    for word in call.users() {
        let index = word.operand(1).as_u64().expect("the index of a word is a constant");
        word.replace(Builder::before(word).extract(fragment, index as u32));
    }
    call.erase();
}
