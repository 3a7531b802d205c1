//! Lowers the builtins for Hopper to inline PTX, so that they need nothing of LLVM's version or of its machine.
//!
//! The sums are PTX registers that LLVM does not know of. As its values they would pass through phis, for which it
//! may add moves, and the driver serialises every `wgmma` of a kernel that moves a sum while one is pending.

use std::ops::Range;

use sycl_abi::sm90a::{PTX_TENSOR_MAP_MARK, SUM_BYTES};
use sycl_abi::table::{PTX_CONSTANT_MARK, PTX_DIRECTIVES_MARK};

use super::builtins::constant_operand;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};

/// The prefix of the sums' registers, and their number.
const SUMS_F32: (&str, usize) = ("sum_f32_", SUM_BYTES / 4);
const SUMS_F64: (&str, usize) = ("sum_f64_", SUM_BYTES / 8);

/// What the entry must declare, beyond what LLVM writes.
#[derive(Default)]
pub(super) struct Declarations {
    /// For each tensor map, the indices of the parameters that describe it.
    tensor_maps: Vec<Vec<usize>>,
    directives: String,
}

/// Needs the parameters and the specialised constants not yet lowered. Returns `None` if the kernel has none of
/// these builtins.
pub(super) fn lower(module: &Module) -> Result<Option<Declarations>> {
    let (mut declarations, mut is_sm90a) = (Declarations::default(), false);
    for call in builtin::kernel(module).instructions() {
        match Builtin::called_by(call) {
            Some(Builtin::SharedAddress) => call.replace(Builder::before(call).cast(
                Opcode::PtrToInt,
                call.operand(0),
                call.ty(),
            )),
            Some(Builtin::ExpectResidents) => {
                declarations.directives =
                    format!(".minnctapersm {}\n", immediate(call.operand(0))?);
                call.erase();
            }
            Some(builtin) if let Some((text, inputs)) = declarations.assembly(builtin, call)? => {
                replace(call, builtin, &text, &call.arguments()[inputs]);
            }
            _ => continue,
        }
        is_sm90a = true;
    }
    if !is_sm90a {
        return Ok(None);
    }
    // Hopper converts a pair four times as fast as it does one number.
    let narrow = "{ .reg .b32 pair; cvt.rn.f16x2.f32 pair, $1, $1; cvt.u16.u32 $0, pair; }";
    for call in Builtin::FloatToHalf.calls(module) {
        replace(call, Builtin::FloatToHalf, narrow, &call.arguments());
    }
    Ok(Some(declarations))
}

impl Declarations {
    /// The PTX for `call`, and which of its arguments are that text's inputs.
    fn assembly(
        &mut self,
        builtin: Builtin,
        call: Value<'_>,
    ) -> Result<Option<(String, Range<usize>)>> {
        let number =
            |index| call.operand(index).as_u64().map(|it| it as usize).ok_or_else(not_constant);
        Ok(Some(match builtin {
            Builtin::TensorMap => {
                let index = self.tensor_map(call)?;
                (format!("mov.b64 $0, tensor_map_{index}; cvta.param.u64 $0, $0;"), 0..0)
            }
            Builtin::CopyTensor => (
                "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes \
                 [$0], [$2, {$3, $4, $5}], [$1];".into(),
                0..6,
            ),
            Builtin::MbarrierInit => (
                "mbarrier.init.shared::cta.b64 [$0], $1; fence.mbarrier_init.release.cluster;".into(),
                0..2,
            ),
            Builtin::MbarrierExpect => {
                ("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;".into(), 0..2)
            }
            Builtin::MbarrierArrive => ("mbarrier.arrive.shared::cta.b64 _, [$0];".into(), 0..1),
            Builtin::MbarrierWait => (
                "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; \
                 @!done bra again; }".into(),
                0..2,
            ),
            Builtin::Elect => {
                ("{ .reg .pred chosen; elect.sync _|chosen, 0xffffffff; selp.u32 $0, 1, 0, chosen; }".into(), 0..0)
            }
            Builtin::SetRegisters => {
                let change = if number(1)? == 0 { "dec" } else { "inc" };
                (format!("setmaxnreg.{change}.sync.aligned.u32 {};", number(0)?), 0..0)
            }
            Builtin::ClearSums => {
                let clear = |(prefix, count): (&'static str, _), bits| {
                    (0..count).map(move |index| format!("mov.b{bits} {prefix}{index}, 0; "))
                };
                (clear(SUMS_F32, 32).chain(clear(SUMS_F64, 64)).collect(), 0..0)
            }
            Builtin::SumF32 => (format!("mov.f32 $0, {};", sums(SUMS_F32, number(0)?, 1)?), 0..0),
            Builtin::SumF64 => (format!("mov.f64 $0, {};", sums(SUMS_F64, number(0)?, 1)?), 0..0),
            Builtin::WgmmaFence => ("wgmma.fence.sync.aligned;".into(), 0..0),
            Builtin::Wgmma => {
                let (columns, ty) = (number(2)?, if number(3)? == 0 { "f16" } else { "bf16" });
                let sums = sums(SUMS_F32, 0, columns / 2)?;
                let (a, b) = (immediate(call.operand(4))?, immediate(call.operand(5))?);
                let text = format!(
                    "wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.{ty}.{ty} {{{sums}}}, $0, $1, 1, 1, 1, {a}, {b};"
                );
                (text, 0..2)
            }
            Builtin::WgmmaCommit => ("wgmma.commit_group.sync.aligned;".into(), 0..0),
            Builtin::WgmmaWait => (format!("wgmma.wait_group.sync.aligned {};", number(0)?), 0..0),
            Builtin::MmaF64 => {
                let sums = sums(SUMS_F64, number(0)?, 4)?;
                let text = format!(
                    "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {{{sums}}}, {{$0, $1, $2, $3}}, {{$4, $5}}, {{{sums}}};"
                );
                (text, 1..7)
            }
            _ => return Ok(None),
        }))
    }

    /// The index of the tensor map that the arguments of `call` describe.
    fn tensor_map(&mut self, call: Value<'_>) -> Result<usize> {
        let parameter = |word: Value<'_>| {
            (Builtin::called_by(word) == Some(Builtin::Parameter)).then(|| constant_operand(word))
        };
        let words: Option<Vec<_>> =
            call.arguments().into_iter().map(source).map(parameter).collect();
        let words =
            words.ok_or_else(|| Diagnostic::internal("a tensor map is not in parameters"))?;
        Ok(self.tensor_maps.iter().position(|known| *known == words).unwrap_or_else(|| {
            self.tensor_maps.push(words);
            self.tensor_maps.len() - 1
        }))
    }

    /// Needs the place for directives marked.
    pub(super) fn add_to(&self, ptx: &str) -> Result<String> {
        let (head, body) = ptx
            .split_once(&format!("\n)\n{PTX_DIRECTIVES_MARK}\n{{"))
            .ok_or_else(|| Diagnostic::internal("the PTX has no entry with parameters"))?;
        let mut ptx =
            head.replace(".version 7.0", ".version 8.0").replace(".target sm_70", ".target sm_90a");
        for (index, words) in self.tensor_maps.iter().enumerate() {
            let words: String = words.iter().map(|word| format!(" {word}")).collect();
            ptx += &format!(
                "\n\t, .param .align 64 .b8 tensor_map_{index}[128] {PTX_TENSOR_MAP_MARK}{words}"
            );
        }
        ptx += &format!("\n)\n{PTX_DIRECTIVES_MARK}\n{}{{", self.directives);
        for ((prefix, count), bits) in [(SUMS_F32, 32), (SUMS_F64, 64)] {
            ptx += &format!("\n\t.reg .f{bits} {prefix}<{count}>;");
        }
        Ok(ptx + body)
    }
}

/// The names of `count` sums.
fn sums((prefix, all): (&str, usize), first: usize, count: usize) -> Result<String> {
    if first + count > all {
        return Err(Diagnostic::internal("a work-item has too few sums"));
    }
    Ok((first..first + count)
        .map(|index| format!("{prefix}{index}"))
        .collect::<Vec<_>>()
        .join(", "))
}

/// A number, or the mark that becomes one when the image is loaded.
fn immediate(value: Value<'_>) -> Result<String> {
    let value = source(value);
    if Builtin::called_by(value) == Some(Builtin::SpecialisedConstant) {
        return Ok(format!("{PTX_CONSTANT_MARK}{}*/0", constant_operand(value)));
    }
    value.as_u64().map(|number| number.to_string()).ok_or_else(not_constant)
}

/// Looks through the instructions that return their operand.
fn source(mut value: Value<'_>) -> Value<'_> {
    while value.opcode() == Opcode::Freeze
        || Builtin::called_by(value) == Some(Builtin::Specialisable)
    {
        value = value.operand(0);
    }
    value
}

fn not_constant() -> Diagnostic {
    Diagnostic::internal("an operand of one of Hopper's instructions is not a constant")
}

fn replace<'m>(call: Value<'m>, builtin: Builtin, text: &str, inputs: &[Value<'m>]) {
    let register = |value: &Value<'_>| match value.ty().kind() {
        TypeKind::Int(16) => "h",
        TypeKind::Int(64) => "l",
        TypeKind::Float(32) => "f",
        TypeKind::Float(_) => "d",
        _ => "r",
    };
    let result = (!call.ty().is_void()).then(|| format!("={}", register(&call)));
    let inputs_and_memory =
        inputs.iter().map(register).chain((!builtin.is_pure()).then_some("~{memory}"));
    let constraints: Vec<_> = result.as_deref().into_iter().chain(inputs_and_memory).collect();
    let ty = call.ty().function(&inputs.iter().map(|input| input.ty()).collect::<Vec<_>>());
    let assembly = call.module().inline_assembly(ty, text, &constraints.join(","));
    let lowered = Builder::before(call).call_as(ty, assembly, inputs);
    if builtin.is_convergent() {
        lowered.add_attribute("convergent");
    }
    call.replace(lowered);
}
