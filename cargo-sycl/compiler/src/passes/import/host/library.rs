//! Replaces calls of the C library: with an LLVM intrinsic if devices have an instruction for it,
//! and otherwise with its implementation in `sycl_device_lib::support::c`.

use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::ir::intrinsic;
use crate::ir::linking;
use crate::llvm::{Module, Opcode, TypeKind, Value};
use crate::symbol;
use crate::transform::prune;

/// A part of the symbol of each function of `sycl_device_lib::support::c`.
const DEVICE_LIBC: &str = "15sycl_device_lib7support1c";

/// C functions that map to the LLVM intrinsic of the same name. The `float` forms end in `f`.
const INSTRUCTIONS: [&str; 9] =
    ["sqrt", "fma", "trunc", "floor", "ceil", "round", "rint", "fabs", "copysign"];

/// Rust functions that map to an LLVM intrinsic, by the suffix of their symbol.
const RUST_INSTRUCTIONS: [(&str, &str); 4] = [
    ("8sycl_abi10intrinsics16multiply_add_f32", "fmuladd"),
    ("8sycl_abi10intrinsics16multiply_add_f64", "fmuladd"),
    // Their portable fallback emulates the operation with integers.
    ("4libm4math4arch3x863fma4fmaf", "fma"),
    ("4libm4math4arch3x863fma3fma", "fma"),
];

/// Whether `instruction` was inlined from a function of `sycl_device_lib::support::c`.
pub(crate) fn is_in_library(instruction: Value<'_>) -> bool {
    super::comes_from(instruction, DEVICE_LIBC)
}

pub(super) fn remainder(instruction: Value<'_>) -> Option<Expr<'_>> {
    Some(call_supplied(instruction, &for_type_of(instruction, "fmod")?))
}

pub(super) fn translate<'m>(
    call: Value<'m>,
    is_supplied: &dyn Fn(&str) -> bool,
) -> Option<Expr<'m>> {
    let callee = call.callee()?;
    let as_intrinsic = |name| {
        let arguments = Expr::inputs(call);
        let (first, others) = arguments.split_first()?;
        Some(first.intrinsic(name, others))
    };
    let is_rust = callee.with_name(symbol::is_mangled);
    if is_rust {
        let known = |symbol: &str| RUST_INSTRUCTIONS.iter().find(|(end, _)| symbol.ends_with(end));
        return as_intrinsic(callee.with_name(known)?.1);
    }
    let name = match intrinsic::called_by(call) {
        Some(name) => for_type_of(call, &name)?,
        None if !callee.is_declaration() => return None,
        None if callee.name() == "bcmp" => "memcmp".into(),
        // Microsoft's names.
        None if callee.name() == "_hypot" => "hypot".into(),
        None if callee.name() == "_hypotf" => "hypotf".into(),
        None => {
            let name = callee.name();
            let is_it = |stem: &&str| for_type_of(call, stem).as_ref() == Some(&name);
            if let Some(stem) = INSTRUCTIONS.into_iter().find(is_it) {
                return as_intrinsic(stem);
            }
            name
        }
    };
    is_supplied(&format!("c::{name}")).then(|| call_supplied(call, &name))
}

/// The C name of the function `stem` whose result has the type of `value`.
fn for_type_of(value: Value<'_>, stem: &str) -> Option<String> {
    match value.ty().kind() {
        TypeKind::Float(32) => Some(format!("{stem}f")),
        TypeKind::Float(64) => Some(stem.into()),
        _ => None,
    }
}

fn call_supplied<'m>(instruction: Value<'m>, name: &str) -> Expr<'m> {
    let arguments: Vec<_> = Expr::inputs(instruction).iter().map(|input| input.value).collect();
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let name = format!("{}c::{name}", linking::SUPPORT);
    let function = instruction.module().declare(&name, instruction.ty().function(&types));
    let term = Expr::before(instruction, instruction);
    term.with(term.builder().call(function, &arguments))
}

/// Keeps one of the device library's C functions from being inlined until [`allow_inlining`], so
/// that its own callees are inlined into it first.
pub(super) fn defer_inlining(function: Value<'_>) {
    if function.with_name(|symbol| symbol.contains(DEVICE_LIBC)) {
        function.remove_attribute("alwaysinline");
    }
}

/// Removes the checks from the deferred functions, and marks them for inlining. Returns whether
/// there were any.
pub(super) fn allow_inlining(program: &Module) -> bool {
    let mut deferred = program.definitions();
    deferred.retain(|&function| {
        function.with_name(|symbol| symbol.contains(DEVICE_LIBC))
            && linking::is_imported(function)
            && !function.has_attribute("alwaysinline")
    });
    for &function in &deferred {
        remove_checks(function);
        // `libm` uses volatile reads to raise the host's floating-point exception flags.
        let accesses =
            function.instructions().into_iter().filter(|i| i.accessed_pointer().is_some());
        accesses.for_each(|access| access.set_volatile(false));
        function.add_attribute("alwaysinline");
    }
    !deferred.is_empty()
}

/// These functions never panic, so a debug build's checks in them would only cost time.
fn remove_checks(function: Value<'_>) {
    let cfg = Cfg::of(function);
    let ends_in = |block: usize, opcode| cfg.blocks[block].terminator().opcode() == opcode;
    let returns: Vec<_> = (0..cfg.blocks.len()).filter(|&b| ends_in(b, Opcode::Ret)).collect();
    let can_return = cfg.reaching(&returns);
    for (block, successors) in cfg.successors.iter().enumerate() {
        if let [first, second] = successors[..]
            && can_return[first] != can_return[second]
            && ends_in(block, Opcode::Br)
        {
            prune::keep_edge(cfg.blocks[block], usize::from(can_return[second]));
        }
    }
    // Panics that are reached through a switch.
    for call in function.instructions() {
        if matches!(Builtin::called_by(call), Some(Builtin::Panic | Builtin::MessagePiece)) {
            call.erase();
        }
    }
    prune::run(function);
}
