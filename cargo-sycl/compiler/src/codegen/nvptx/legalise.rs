//! Prepares a kernel for LLVM's NVPTX code generator.
//!
//! Needs the optimised kernel. Leaves nothing on which the generator aborts or gives other results
//! than the host. It cuts odd types and unaligned accesses by itself, so those stay.

use crate::diagnostic::Result;
use crate::ir::intrinsic::{self, lane_type};
use crate::ir::term::Term;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{
    Builder, IntPredicate, Machine, Module, Opcode, Ordering, Type, TypeKind, Value, ValueKind,
};
use crate::passes::legalise::listed::List;
use crate::passes::legalise::{copies, hints, operations};

const LIST: List =
    List { lacks, intrinsic: keeps, callee: |callee| callee.kind() == ValueKind::InlineAssembly };

pub(crate) fn run(module: &mut Module, machine: &Machine, workarounds: Workarounds) -> Result<()> {
    for function in module.definitions() {
        // The generator's own loops move a byte at a time.
        copies::expand(function, workarounds);
        function.instructions().into_iter().for_each(order_by_fences);
        function.instructions().into_iter().for_each(use_saturating_conversion);
        operations::expand(function, keeps, workarounds);
        if workarounds.contains(Workarounds::SHIFT_WHOLE_WORDS_FIRST) {
            function.instructions().into_iter().for_each(shift_whole_words_first);
        }
    }
    module.verify()?;
    module.run("function(instsimplify,dce),strip-dead-prototypes", Some(machine))?;
    LIST.check(module)
}

/// The generator makes every `atomicrmw` relaxed, whatever its ordering.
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

/// PTX's conversion of a `float` to 32 bits saturates and makes NaN zero, just as Rust's `as` does.
fn use_saturating_conversion(call: Value<'_>) {
    let (signed, conversion) = match intrinsic::called_by(call).as_deref() {
        Some("fptosi.sat") => (true, "llvm.nvvm.f2i.rz"),
        Some("fptoui.sat") => (false, "llvm.nvvm.f2ui.rz"),
        _ => return,
    };
    let x = Term::before(call, call.operand(0));
    let (TypeKind::Float(32), TypeKind::Int(bits @ ..=32)) = (x.ty().kind(), call.ty().kind())
    else {
        return;
    };
    let word = x.call(call.module().intrinsic(conversion, &[]), &[]);
    let largest = word.low_bits(bits - u32::from(signed));
    let clamped = if signed {
        word.intrinsic("smin", &[largest]).intrinsic("smax", &[!largest])
    } else {
        word.intrinsic("umin", &[largest])
    };
    call.replace(clamped.resize(bits).value);
}

/// The generator shifts two words by an amount of 64 or more in one step, and counts on PTX to give zero for a word
/// that is shifted so far. The assembler gives the word itself, if it is a product and the amount becomes a constant.
fn shift_whole_words_first(shift: Value<'_>) {
    let opcode = shift.opcode();
    if matches!(opcode, Opcode::Shl | Opcode::LShr | Opcode::AShr)
        && matches!(shift.ty().int_bits(), Some(65..=128))
        && !shift.operand(1).is_constant()
    {
        let [x, amount] = [0, 1].map(|index| Term::before(shift, shift.operand(index)));
        let is_near = (amount & 64).compare(IntPredicate::Eq, 0);
        shift.replace(is_near.select(x, x.binary(opcode, 64)).binary(opcode, amount & 63).value);
    }
}

fn lacks(ty: Type<'_>) -> bool {
    matches!(lane_type(ty).kind(), TypeKind::Float(128) | TypeKind::Other)
}

fn keeps(name: &str, call: Value<'_>) -> bool {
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
        // PTX puts -0 below +0, where the host chooses between two variables by their order.
        "minnum" | "maxnum" | "minimumnum" | "maximumnum" => call.operand(1).is_constant(),
        _ => name.starts_with("nvvm.") || hints::is_hint(name),
    }
}
