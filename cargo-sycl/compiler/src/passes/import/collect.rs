//! Links the functions that kernels call, and nothing else, from the host's bitcode.
//!
//! Leaves every function that is reachable by calls from an entry defined, if the program defines
//! it, and *imported*: it has no unwinding and no host attributes, calls builtins in place of
//! `sycl_abi`'s intrinsics, and is marked for inlining. Functions that were linked only because
//! their address is taken, such as the formatters in a panic message, stay `optnone`, so LLVM's
//! passes skip them.

use std::collections::{BTreeMap, HashSet};

use super::{allocation, hash_keys, host, merge_barriers, panics, printing, zero_undefined};
use crate::bitcode::Index;
use crate::diagnostic::Result;
use crate::ir::builtin::{Builtin, WORK_GROUP_SYNCSCOPE};
use crate::ir::linking::{IMPORTED, SUPPORT, is_imported, link};
use crate::llvm::{AtomicOp, Builder, Linkage, Module, Opcode, Ordering, Space, Value, ValueKind};
use crate::symbol;
use crate::transform::prune;

/// Which uses of a function cause it to be imported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Calls,
    /// Calls, and taking its address.
    Addresses,
}

/// The kernels to collect, and how.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) index: &'a Index<'a>,
    pub(crate) entries: &'a [&'a str],
    /// Whether to run [`zero_undefined`] on the imported code.
    pub(crate) zeroes_undefined: bool,
}

/// Returns whether anything was imported.
pub(crate) fn run(program: &mut Module, request: Request<'_>, reach: Reach) -> Result<bool> {
    let Request { index, entries, zeroes_undefined } = request;
    let mut imported_any = false;
    for entry in entries {
        program.declare(entry, program.void().function(&[program.pointer(Space::Generic)]));
    }
    loop {
        let (missing, imported) = import_reachable(program, request, reach);
        imported_any |= imported;
        if missing.is_empty() {
            break;
        }
        for (unit, symbols) in missing {
            link(program, index.bitcode(unit), &symbols)?;
        }
        undefine_host_services(program, index);
        for entry in entries.iter().filter_map(|entry| program.function(entry)) {
            entry.set_linkage(Linkage::External);
        }
    }
    if zeroes_undefined {
        zero_undefined::clear_constants(program);
    }
    if imported_any {
        merge_barriers::run(program)?;
    }
    Ok(imported_any)
}

/// Imports what the entries reach. Returns the symbols that are still to be linked, by unit, and
/// whether anything was imported.
fn import_reachable(
    program: &Module,
    Request { index, entries, zeroes_undefined }: Request<'_>,
    reach: Reach,
) -> (BTreeMap<usize, Vec<String>>, bool) {
    let (mut missing, mut imported) = (BTreeMap::<_, Vec<_>>::new(), false);
    let mut pending: Vec<_> = entries.iter().filter_map(|entry| program.function(entry)).collect();
    let mut seen: HashSet<_> = pending.iter().copied().collect();
    while let Some(value) = pending.pop() {
        let mut next = Vec::new();
        match value.kind() {
            ValueKind::Function | ValueKind::GlobalVariable if value.is_declaration() => {
                let name = value.name();
                if let Some(unit) = index.unit_of(&name).filter(|_| !symbol::is_host_service(&name))
                {
                    missing.entry(unit).or_default().push(name);
                }
            }
            ValueKind::Function => {
                if !is_imported(value) {
                    import_function(value, index);
                    if zeroes_undefined && !index.is_precompiled(&value.name()) {
                        zero_undefined::clear(value);
                    }
                    imported = true;
                }
                next.extend(
                    value.instructions().into_iter().flat_map(|i| reached_operands(i, reach)),
                );
            }
            ValueKind::GlobalVariable => next.extend(value.initializer()),
            _ => next = value.operands(),
        }
        let followed = |value: &Value<'_>| {
            use ValueKind::{Aggregate, Expression, Function, GlobalVariable};
            matches!(value.kind(), Function | GlobalVariable | Expression | Aggregate)
        };
        let from_code = value.kind() == ValueKind::Function || reach == Reach::Addresses;
        let next = next
            .into_iter()
            .filter(followed)
            .filter(|next| from_code || next.kind() != ValueKind::Function);
        pending.extend(next.filter(|&next| seen.insert(next)));
    }
    (missing, imported)
}

/// Turns `std`'s host services back into declarations. Linking one function of `std` also defines
/// the others that the program declares. Importing those would inline most of `std`, backtraces
/// included, into a kernel that will be rejected anyway.
fn undefine_host_services(program: &Module, index: &Index<'_>) {
    for function in program.definitions().into_iter().filter(|&function| !is_imported(function)) {
        let name = function.name();
        if index.is_precompiled(&name) && symbol::is_host_service(&name) {
            function.set_name("");
            function.set_linkage(Linkage::Internal);
            function.replace_uses(program.declare(&name, function.value_type()));
        }
    }
}

fn reached_operands(instruction: Value<'_>, reach: Reach) -> impl Iterator<Item = Value<'_>> {
    instruction.operands().into_iter().filter(move |&operand| {
        operand.kind() != ValueKind::Function
            || reach == Reach::Addresses
            || instruction.callee() == Some(operand)
            || Builtin::called_by(instruction) == Some(Builtin::ItemLoop)
    })
}

fn import_function(function: Value<'_>, index: &Index<'_>) {
    function.remove_string_attributes();
    for attribute in
        ["optnone", "noinline", "cold", "uwtable", "inlinehint", "nonlazybind", "memory"]
    {
        function.remove_attribute(attribute);
    }
    let is_deferred = defers_inlining(function, index) || printing::sends_numbers(function, index);
    let inlining = if is_deferred { "noinline" } else { "alwaysinline" };
    for attribute in [IMPORTED, inlining, "nounwind"] {
        function.add_attribute(attribute);
    }
    // Stops LLVM from introducing calls of the C library, which a device lacks.
    function.add_string_attribute("no-builtins", "");

    prune::remove_unwinding(function);
    allocation::run(function, index);
    hash_keys::bypass_system_storage(function);
    let is_precompiled = index.is_precompiled(&function.name());
    for call in function
        .instructions()
        .into_iter()
        .filter(|instruction| instruction.opcode() == Opcode::Call)
    {
        call.remove_attribute("noinline");
        if !is_precompiled {
            merge_barriers::mark_if_indirect(call);
        }
        replace_call(call, index);
    }
    prune::run(function);
    printing::run(function, index);
    if index.is_for_aarch64() {
        host::order_zeros(function);
    }
    host::replace_host_code(function, &|name| index.support(name).is_some());
    for call in function.instructions().into_iter().filter(|call| call.calls_prefix(SUPPORT)) {
        let callee = call.callee().expect("it is a call");
        if let Some(symbol) = callee.with_name(|name| index.support(&name[SUPPORT.len()..])) {
            call.replace_operand(callee, function.module().declare(symbol, callee.value_type()));
        }
    }
}

/// Whether this is one of the large functions of `core`, which are mostly formatting and parsing
/// code. Inlining them into each other explodes in size, so [`calls`](crate::passes::kernel::calls)
/// decides later, from each kernel's call counts. Those that never return must be inlined now, to
/// expose the panic message.
fn defers_inlining(function: Value<'_>, index: &Index<'_>) -> bool {
    const LARGE: usize = 30;
    function.with_name(|name| name.contains("_4core") && index.is_precompiled(name))
        && !function.has_attribute("noreturn")
        && function.instructions().len() > LARGE
}

/// Replaces a call of an intrinsic with its builtin, and a call that starts a panic with message
/// pieces.
fn replace_call(call: Value<'_>, index: &Index<'_>) {
    let Some(callee) = call.callee().filter(|callee| callee.kind() == ValueKind::Function) else {
        return panics::recognise_fast_fail(call);
    };
    let markers = ["8sycl_abi10intrinsics", "precondition_check"];
    let is_marked = callee.with_name(|name| markers.iter().any(|marker| name.contains(marker)));
    if !is_marked && !callee.has_attribute("noreturn") {
        return;
    }
    let name = callee.name();
    let path = symbol::demangle(&name);
    let intrinsic = path.strip_prefix("sycl_abi::intrinsics::");
    if let Some(instruction) = intrinsic.and_then(|name| as_instruction(name, call)) {
        return call.replace(instruction);
    }
    match intrinsic.and_then(Builtin::named) {
        Some(Builtin::OnDevice) => call.replace(call.module().bool(true)),
        Some(builtin) => {
            call.replace(builtin.call(&Builder::before(call), &arguments_by_value(call, builtin)))
        }
        None => {
            let is_defined = !callee.is_declaration() || index.unit_of(&name).is_some();
            panics::recognise(call, &path, is_defined && !symbol::is_host_service(&name));
        }
    }
}

/// The arguments of an intrinsic, as its builtin takes them. Windows passes a 128-bit integer by its address.
fn arguments_by_value<'m>(call: Value<'m>, builtin: Builtin) -> Vec<Value<'m>> {
    let by_value = |(argument, parameter): (Value<'m>, Value<'m>)| match parameter.ty().int_bits() {
        Some(128) if argument.ty() != parameter.ty() => {
            Builder::before(call).load(parameter.ty(), argument, 16)
        }
        _ => argument,
    };
    let parameters = builtin.declare(call.module()).parameters();
    call.arguments().into_iter().zip(parameters).map(by_value).collect()
}

/// The LLVM instruction for an intrinsic that exists only because Rust cannot express that
/// instruction.
fn as_instruction<'m>(intrinsic: &str, call: Value<'m>) -> Option<Value<'m>> {
    let builder = Builder::before(call);
    match intrinsic {
        "atomic_add_f32" | "atomic_add_f64" => Some(builder.atomic(
            AtomicOp::FAdd,
            call.operand(0),
            call.operand(1),
            Ordering::Relaxed,
        )),
        "move_wide" => {
            let words = builder.load(call.module().int(32).vector(4), call.operand(1), 16);
            // Without the `freeze`, LLVM merges this load with the library's unaligned one and
            // keeps the lower alignment.
            Some(builder.store(builder.freeze(words), call.operand(0), 16))
        }
        "freeze" => Some(builder.freeze(call.operand(0))),
        "group_fence" => {
            let sequential = call.operand(0).as_u64() != Some(0);
            let fence = builder.fence(if sequential { Ordering::SeqCst } else { Ordering::AcqRel });
            fence.set_scope(WORK_GROUP_SYNCSCOPE);
            Some(fence)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::parse;

    #[test]
    fn a_static_is_not_copied_when_its_unit_is_linked_again() {
        let unit = parse(
            "@_RNvC1a5TABLE = internal constant i32 7
             define ptr @first() { ret ptr @_RNvC1a5TABLE }
             define ptr @second() { ret ptr @_RNvC1a5TABLE }",
        );
        let mut program = parse("");
        for symbol in ["first", "second"] {
            program.declare(symbol, program.pointer(super::Space::Generic).function(&[]));
            super::link(&mut program, &unit.bitcode(), &[symbol.into()]).unwrap();
        }
        assert_eq!((program.definitions().len(), program.globals().len()), (2, 1), "{program}");
    }
}
