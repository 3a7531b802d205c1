//! Lowers the float builtins, each to one PTX instruction.

use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Value};

/// The result of `call`, if `builtin` is one of them. This uses inline assembly, since LLVM's intrinsics for them
/// change with its version.
pub(super) fn lower<'m>(builtin: Builtin, call: Value<'m>) -> Option<Value<'m>> {
    let (text, registers) = match builtin {
        Builtin::ApproximateSin => ("sin.approx.ftz.f32 $0, $1;", "=f,f"),
        Builtin::ApproximateCos => ("cos.approx.ftz.f32 $0, $1;", "=f,f"),
        Builtin::ApproximateExp2 => ("ex2.approx.ftz.f32 $0, $1;", "=f,f"),
        Builtin::ApproximateLog2 => ("lg2.approx.ftz.f32 $0, $1;", "=f,f"),
        Builtin::ApproximateSqrt => ("sqrt.approx.ftz.f32 $0, $1;", "=f,f"),
        Builtin::ApproximateInverseSqrt => ("rsqrt.approx.ftz.f32 $0, $1;", "=f,f"),
        Builtin::ApproximateDivide => ("div.approx.ftz.f32 $0, $1, $2;", "=f,f,f"),
        Builtin::HalfToFloat => ("cvt.f32.f16 $0, $1;", "=f,h"),
        Builtin::FloatToHalf => ("cvt.rn.f16.f32 $0, $1;", "=h,f"),
        _ => return None,
    };
    let ty = call.called_type();
    let assembly = call.module().inline_assembly(ty, text, registers);
    Some(Builder::before(call).call_as(ty, assembly, &call.arguments()))
}

/// Gives each sum and product a rounding mode. Those of a fast-math kernel lack one, which lets the driver fuse more of
/// them than LLVM has. It might fuse others once the kernel is specialised, and so change results between launches.
pub(super) fn forbid_contraction(mut ptx: String) -> String {
    for operation in ["add", "sub", "mul"] {
        for ty in ["f32", "f64"] {
            ptx = ptx.replace(&format!("\t{operation}.{ty}"), &format!("\t{operation}.rn.{ty}"));
        }
    }
    ptx
}
