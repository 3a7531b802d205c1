//! Brings a kernel down to what the SPIR-V translator, the vectoriser and the interpreter take.
//!
//! Needs the optimised kernel. Leaves only `i1`, `i8`, `i16`, `i32`, `i64`, `float`, `double` and
//! pointers, and the pair that `cmpxchg` gives; loads and stores that are aligned to their size; and no
//! call but of a builtin, of `sycl.umulhi.i64` or of an intrinsic that [`keeps`] lists. `instcombine`
//! would bring the rest back, so it must not run afterwards.

use super::listed::List;
use super::split::{self, Limbs, MULTIPLY_HIGH, Members};
use super::{alignment, contraction, copies, hints, operations};
use crate::diagnostic::Result;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Machine, Module, Type, TypeKind, Value};

const LIST: List = List {
    lacks,
    intrinsic: keeps,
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
        operations::expand(function, keeps, workarounds);
        split::run::<Members>(function)?;
        alignment::cut_accesses(function);
        split::run::<Limbs>(function)?;
    }
    module.verify()?;
    // These only take instructions away.
    module.run("function(instsimplify,early-cse,dce),strip-dead-prototypes", Some(machine))?;
    LIST.check(module)
}

fn lacks(ty: Type<'_>) -> bool {
    use TypeKind::{Float, Int, Pointer, Void};
    !matches!(ty.kind(), Void | Int(1 | 8 | 16 | 32 | 64) | Float(32 | 64) | Pointer(_))
}

fn keeps(name: &str, call: Value<'_>) -> bool {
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
