//! Lowers the builtins for ids, barriers and specialisation constants to NVVM intrinsics and inline PTX.

use sycl_abi::table::PTX_CONSTANT_MARK;

use super::float;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Value};
use crate::passes::legalise::MULTIPLY_HIGH;

/// The constant index that a builtin takes as its first operand.
pub(super) fn constant_operand(call: Value<'_>) -> usize {
    call.operand(0).as_u64().expect("the operand of this builtin is a constant") as usize
}

pub(super) fn lower(module: &Module) {
    for call in builtin::kernel(module).instructions() {
        if call.calls_prefix(MULTIPLY_HIGH) {
            let high = module.intrinsic("llvm.nvvm.mulhi.ull", &[]);
            call.replace(Builder::before(call).call(high, &call.arguments()));
            continue;
        }
        let Some(builtin) = Builtin::called_by(call) else { continue };
        if builtin == Builtin::AssumeLocalBarriers {
            call.erase();
            continue;
        }
        if let Some(result) = float::lower(builtin, call) {
            call.replace(result);
            continue;
        }
        let builder = Builder::before(call);
        let nvvm = |name: &str, arguments: &[_]| {
            builder.call(module.intrinsic(&format!("llvm.nvvm.{name}"), &[]), arguments)
        };
        let register = |name: &str| {
            nvvm(&format!("read.ptx.sreg.{name}.{}", ["x", "y", "z"][constant_operand(call)]), &[])
        };
        call.replace(match builtin {
            Builtin::HardwareLocalId => register("tid"),
            Builtin::HardwareGroupId => register("ctaid"),
            Builtin::HardwareGroupSize => register("ntid"),
            Builtin::Specialisable => call.operand(0),
            Builtin::NeedsOpaqueZeros | Builtin::HasAccurateExp2 => module.bool(true),
            Builtin::Barrier => nvvm("barrier.cta.sync.aligned.all", &[module.u32(0)]),
            Builtin::VotingBarrier => {
                nvvm("barrier.cta.red.or.aligned.all", &[module.u32(0), call.operand(0)])
            }
            Builtin::SpecialisedConstant => {
                let (ty, text) = (
                    call.ty().function(&[]),
                    format!("mov.u32 $0, {PTX_CONSTANT_MARK}{}*/0;", constant_operand(call)),
                );
                builder.call_as(ty, module.inline_assembly(ty, &text, "=r"), &[])
            }
            _ => continue,
        });
    }
}
