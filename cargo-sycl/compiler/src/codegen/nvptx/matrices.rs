//! Lowers joint matrices to `wmma` instructions, which the driver maps to its GPU's tensor cores.

use std::ops::Range;

use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Value};

/// The number of 32-bit registers in a fragment.
const WORDS: usize = 8;

/// Returns whether the factors are `bf16`, which needs `sm_80`.
pub(super) fn lower(module: &Module) -> bool {
    let is_bf16 = Builtin::Bf16Factors.is_called_in(module);
    // A factor of `bf16` is only the first half of its words.
    let (ty, types, used) =
        if is_bf16 { ("bf16", "f32.bf16.bf16.f32", WORDS / 2) } else { ("f16", "f32.f32", WORDS) };
    let operations = builtin::kernel(module).instructions().into_iter();
    let operations: Vec<_> =
        operations.filter_map(|call| Some((call, Builtin::called_by(call)?))).collect();
    for (call, builtin) in operations {
        match builtin {
            Builtin::MatrixLoad => {
                let [from, stride, right, by_columns] = call.arguments()[..] else {
                    unreachable!()
                };
                let (factor, mut inputs) =
                    (if right.as_u64() == Some(0) { "a" } else { "b" }, vec![from, stride]);
                let text = with_layouts(&[by_columns], &mut inputs, |layout| {
                    let to = fragment(0..used);
                    format!(
                        "wmma.load.{factor}.sync.aligned{layout}.m16n16k16.shared.{ty} {to}, [$8], $9;"
                    )
                });
                replace_with_fragment(call, &text, &inputs);
            }
            Builtin::MatrixMultiplyAdd => {
                let fragments = [0..8, 8..8 + used, 16..16 + used, 24..32].map(fragment).join(", ");
                let mut inputs = call.arguments();
                let text = with_layouts(&inputs.split_off(3 * WORDS), &mut inputs, |layouts| {
                    format!("wmma.mma.sync.aligned{layouts}.m16n16k16.{types} {fragments};")
                });
                replace_with_fragment(call, &text, &inputs);
            }
            Builtin::MatrixStore | Builtin::MatrixStoreLocal => {
                let (space, address) =
                    if builtin == Builtin::MatrixStore { ("global", "l") } else { ("shared", "r") };
                let text = format!(
                    "wmma.store.d.sync.aligned.row.m16n16k16.{space}.f32 [$0], {}, $1;",
                    fragment(2..10)
                );
                let registers = format!("{address},{}~{{memory}}", "r,".repeat(1 + WORDS));
                let ty = call.called_type();
                let assembly = module.inline_assembly(ty, &text, &registers);
                call.replace(Builder::before(call).call_as(ty, assembly, &call.arguments()));
            }
            Builtin::Bf16Factors => call.erase(),
            _ => {}
        }
    }
    is_bf16
}

/// The text of an `instruction` that has a `.row` or a `.col` for each of `by_columns`. If one is not yet a constant,
/// it joins the `inputs`, and the text has every form under a predicate that the driver folds.
fn with_layouts<'m>(
    by_columns: &[Value<'m>],
    inputs: &mut Vec<Value<'m>>,
    instruction: impl Fn(&str) -> String,
) -> String {
    let form = |bits: u64| {
        let layout = |index| if bits >> index & 1 == 0 { ".row" } else { ".col" };
        instruction(&(0..by_columns.len()).map(layout).collect::<String>())
    };
    let known = by_columns.iter().rev().try_fold(0, |bits, it| Some(bits << 1 | it.as_u64()?));
    if let Some(bits) = known {
        return form(bits);
    }
    let mut text = "{ .reg .pred p; .reg .u32 bits; mov.u32 bits, 0;".to_owned();
    for &flag in by_columns.iter().rev() {
        text += &format!(" mad.lo.u32 bits, bits, 2, ${};", WORDS + inputs.len());
        inputs.push(flag);
    }
    for bits in 0..1 << by_columns.len() {
        text += &format!("\n\tsetp.eq.u32 p, bits, {bits}; @p {}", form(bits));
    }
    text + " }"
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
