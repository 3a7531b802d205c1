//! Legalises a kernel for LLVM's NVPTX back end.
//!
//! Needs the optimised kernel. Leaves nothing on which the back end aborts or gives other results than the host. The
//! back end splits odd types and unaligned accesses itself, so those stay.

use crate::diagnostic::Result;
use crate::ir::expr::Expr;
use crate::ir::intrinsic::{self, lane_type};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{
    Builder, FloatPredicate, IntPredicate, Machine, Module, Opcode, Ordering, Type, TypeKind,
    Value, ValueKind,
};
use crate::passes::legalise::supported::Supported;
use crate::passes::legalise::{copies, hints, operations};

const SUPPORTED: Supported = Supported {
    is_illegal,
    intrinsic: has_intrinsic,
    callee: |callee| callee.kind() == ValueKind::InlineAssembly,
};

pub(crate) fn run(module: &mut Module, machine: &Machine, workarounds: Workarounds) -> Result<()> {
    for function in module.definitions() {
        // The back end's own expansions copy a byte at a time.
        copies::expand(function, workarounds);
        function.instructions().into_iter().for_each(order_by_fences);
        function.instructions().into_iter().for_each(use_saturating_conversion);
        function.instructions().into_iter().for_each(use_float_extremum);
        operations::expand(function, has_intrinsic, workarounds);
        if workarounds.contains(Workarounds::SHIFT_WHOLE_WORDS_FIRST) {
            function.instructions().into_iter().for_each(shift_whole_words_first);
        }
    }
    module.verify()?;
    module.run("function(instsimplify,dce),strip-dead-prototypes", Some(machine))?;
    SUPPORTED.check(module)
}

/// Expresses an `atomicrmw`'s ordering as fences, since the back end emits every one as relaxed.
fn order_by_fences(atomic: Value<'_>) {
    use Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
    let (before, after) = match (atomic.opcode(), atomic.ordering()) {
        (Opcode::AtomicRmw, Some(Acquire)) => (None, Some(Acquire)),
        (Opcode::AtomicRmw, Some(Release)) => (Some(Release), None),
        (Opcode::AtomicRmw, Some(AcqRel)) => (Some(Release), Some(Acquire)),
        (Opcode::AtomicRmw, Some(SeqCst)) => (Some(SeqCst), Some(Acquire)),
        _ => return,
    };
    for (builder, ordering) in [(Builder::before(atomic), before), (Builder::after(atomic), after)]
    {
        if let Some(ordering) = ordering {
            builder.fence(ordering).copy_scope(atomic);
        }
    }
    atomic.set_ordering(Some(Relaxed));
}

/// PTX's conversions to integers saturate, as Rust's `as` does. Only that of a `float` to 32 bits also maps NaN to zero.
fn use_saturating_conversion(call: Value<'_>) {
    let signed = match intrinsic::called_by(call).as_deref() {
        Some("fptosi.sat") => true,
        Some("fptoui.sat") => false,
        _ => return,
    };
    let x = Expr::before(call, call.operand(0));
    let (TypeKind::Float(from @ (32 | 64)), TypeKind::Int(bits @ ..=64)) =
        (x.ty().kind(), call.ty().kind())
    else {
        return;
    };
    let x = if from == 32 && bits <= 32 { x } else { x.is_nan().select(x.float(0.0), x) };
    let conversion = format!(
        "llvm.nvvm.{}2{}{}.rz",
        if from == 32 { "f" } else { "d" },
        if signed { "" } else { "u" },
        if bits <= 32 { "i" } else { "ll" }
    );
    let word = x.call(call.module().intrinsic(&conversion, &[]), &[]);
    let largest = word.low_bits(bits - u32::from(signed));
    let clamped = if signed {
        word.intrinsic("smin", &[largest]).intrinsic("smax", &[!largest])
    } else {
        word.intrinsic("umin", &[largest])
    };
    call.replace(clamped.resize(bits).value);
}

/// PTX's `min` and `max` are Rust's, except that they order -0 below +0 where the host chooses by operand order. So they
/// are used unless the operands are equal, which takes a comparison and a predicated instruction.
fn use_float_extremum(call: Value<'_>) {
    let Some(name) = intrinsic::called_by(call).filter(|_| call.ty().kind() == TypeKind::Float(32))
    else {
        return;
    };
    let tie = match name.as_str() {
        "minnum" | "maxnum" => 0,
        "minimumnum" | "maximumnum" if call.ignores_sign_of_zero() => 1,
        _ => return,
    };
    if !call.operand(1).is_constant() {
        let (builder, ty, operands) = (Builder::before(call), call.called_type(), call.arguments());
        let assembly =
            call.module().inline_assembly(ty, &format!("{}.f32 $0, $1, $2;", &name[..3]), "=f,f,f");
        let are_equal = builder.compare_floats(FloatPredicate::Oeq, operands[0], operands[1]);
        call.replace(builder.select(
            are_equal,
            operands[tie],
            builder.call_as(ty, assembly, &operands),
        ));
    }
}

/// Implements [`Workarounds::SHIFT_WHOLE_WORDS_FIRST`]. The back end's expansion of a 128-bit shift relies on PTX
/// giving zero for a word that is shifted by 64 or more.
fn shift_whole_words_first(shift: Value<'_>) {
    let opcode = shift.opcode();
    if matches!(opcode, Opcode::Shl | Opcode::LShr | Opcode::AShr)
        && matches!(shift.ty().int_bits(), Some(65..=128))
        && !shift.operand(1).is_constant()
    {
        let [x, amount] = [0, 1].map(|index| Expr::before(shift, shift.operand(index)));
        let is_near = (amount & 64).compare(IntPredicate::Eq, 0);
        shift.replace(is_near.select(x, x.binary(opcode, 64)).binary(opcode, amount & 63).value);
    }
}

fn is_illegal(ty: Type<'_>) -> bool {
    matches!(lane_type(ty).kind(), TypeKind::Float(128) | TypeKind::Other)
}

fn has_intrinsic(name: &str, call: Value<'_>) -> bool {
    match name {
        "smin" | "smax" | "umin" | "umax" | "abs" | "scmp" | "ucmp" | "ptrmask" => true,
        "ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap" => true,
        "fshl" | "fshr" => lane_type(call.ty()).bits().is_power_of_two(),
        "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" => true,
        "fabs" | "copysign" | "sqrt" | "fma" | "floor" | "ceil" | "trunc" | "roundeven" => true,
        "fmuladd" => true,
        "uadd.with.overflow" | "usub.with.overflow" => true,
        "sadd.with.overflow" | "ssub.with.overflow" => true,
        "umul.with.overflow" | "smul.with.overflow" => call.operand(0).ty().bits() <= 64,
        "minimumnum" | "maximumnum" if !call.ignores_sign_of_zero() => true,
        // PTX orders -0 below +0, whereas an x86 host chooses between two variable zeros by operand order.
        "minnum" | "maxnum" | "minimumnum" | "maximumnum" => call.operand(1).is_constant(),
        _ => name.starts_with("nvvm.") || hints::is_hint(name),
    }
}
