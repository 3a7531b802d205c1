//! Legalises a kernel to the scalar subset of LLVM that the SPIR-V translator, the vectoriser and the interpreter
//! accept.
//!
//! Needs the optimised kernel. Leaves only `i1`, `i8`, `i16`, `i32`, `i64`, `float`, `double`, pointers and the result
//! pair of `cmpxchg`; only naturally aligned loads and stores; and calls only of builtins, `sycl.umulhi.i64` and what
//! [`has_intrinsic`] lists. `instcombine` would undo this, so it must not run afterwards.

use super::split::{self, Limbs, MULTIPLY_HIGH, Members};
use super::supported::Supported;
use super::{alignment, contraction, copies, hints, operations};
use crate::diagnostic::Result;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Machine, Module, Type, TypeKind, Value};

const SUPPORTED: Supported = Supported {
    is_illegal,
    intrinsic: has_intrinsic,
    callee: |callee| callee.with_name(|name| name == MULTIPLY_HIGH),
};

pub(crate) fn scalars(
    module: &mut Module,
    machine: &Machine,
    workarounds: Workarounds,
) -> Result<()> {
    module.run("function(unreachableblockelim)", Some(machine))?;
    for function in module.definitions() {
        hints::remove(function);
        contraction::fuse(function);
        copies::expand(function, workarounds);
        operations::expand(function, has_intrinsic, workarounds);
        split::run::<Members>(function)?;
        alignment::split_accesses(function);
        split::run::<Limbs>(function)?;
    }
    module.verify()?;
    // These passes only remove instructions, so the IR stays legal.
    module.run("function(instsimplify,early-cse,dce),strip-dead-prototypes", Some(machine))?;
    SUPPORTED.check(module)
}

fn is_illegal(ty: Type<'_>) -> bool {
    use TypeKind::{Float, Int, Pointer, Void};
    !matches!(ty.kind(), Void | Int(1 | 8 | 16 | 32 | 64) | Float(32 | 64) | Pointer(_))
}

fn has_intrinsic(name: &str, call: Value<'_>) -> bool {
    let kind = call.ty().kind();
    match name {
        "smin" | "smax" | "umin" | "umax" | "abs" => {
            matches!(kind, TypeKind::Int(8 | 16 | 32 | 64))
        }
        "ctpop" | "ctlz" | "cttz" | "bitreverse" => matches!(kind, TypeKind::Int(32 | 64)),
        "fabs" | "copysign" | "sqrt" | "fma" | "fmuladd" | "floor" | "ceil" | "trunc"
        | "roundeven" => {
            matches!(kind, TypeKind::Float(32 | 64))
        }
        _ => false,
    }
}
