//! Recognises the functions of `core` and `std` through which a panic enters the panic runtime.
//!
//! They are private to the standard library and change with it. Any other panicking function is
//! imported and inlined until it calls one of these, so only these last calls need be known by
//! name.

use super::Kind;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Opcode, Space, Value};
use crate::symbol;
use crate::transform::prune;

/// What every panic in `core` calls in the end.
const HANDLER: &str = "__rustc::rust_begin_unwind";

/// A `noreturn` function with no available body is assumed to panic if its path has one of these
/// prefixes.
const MODULES: [&str; 5] = ["core::", "std::panic::", "std::panicking::", "std::rt::", HANDLER];

/// Debug builds check some preconditions of `unsafe` code. Those checks cast every pointer to an
/// integer, which would keep each `alloca` from being promoted, and safe code cannot fail them.
const SOUNDNESS_CHECKS: [&str; 3] = [
    "core::panicking::panic_misaligned_pointer_dereference",
    "core::panicking::panic_null_pointer_dereference",
    "core::panicking::panic_null_reference_constructed",
];

/// Replaces `call` with [`Builtin::Panic`] if `path`, its callee, is a panic entry point.
/// `has_code` is whether the callee's body is available.
pub(crate) fn recognise(call: Value<'_>, path: &str, has_code: bool) {
    let (builder, arguments) = (Builder::before(call), call.arguments());
    let null = call.module().pointer(Space::Generic).zero();
    let is_pointer = |value: &Value<'_>| value.ty() == null.ty();
    let is_noreturn = || call.callee().is_some_and(|callee| callee.has_attribute("noreturn"));
    let location = match (path, &arguments[..]) {
        (
            "core::panicking::panic_fmt" | "core::panicking::panic_nounwind_fmt",
            &[template, values, .., location],
        ) if [template, values, location].iter().all(is_pointer) => {
            Kind::Arguments.emit(&builder, template, values);
            location
        }
        ("std::panicking::begin_panic::<&str>", &[text, len, location]) => {
            Kind::Text.emit(&builder, text, len);
            location
        }
        ("llvm.trap" | "std::process::abort", _) => null,
        _ if SOUNDNESS_CHECKS.contains(&path) => return remove_check_before(call),
        _ if path.ends_with("::precondition_check") && symbol::is_library(path) => {
            return call.erase();
        }
        // If the last argument is not a `Location` after all, the panic gets the line of the call.
        _ if !has_code && MODULES.iter().any(|start| path.starts_with(start)) && is_noreturn() => {
            arguments.last().copied().filter(is_pointer).unwrap_or(null)
        }
        _ => return,
    };
    Builtin::Panic.call(&builder, &[location]);
    call.erase();
}

/// Replaces `call` with [`Builtin::Panic`] if it is the assembly with which `std` aborts on Windows, and which may be
/// inlined into other crates.
pub(crate) fn recognise_fast_fail(call: Value<'_>) {
    let text = call.callee().and_then(Value::assembly_text);
    if matches!(text.as_deref(), Some("int $$$$0x29" | "brk 0xF003")) {
        Builtin::Panic
            .call(&Builder::before(call), &[call.module().pointer(Space::Generic).zero()]);
        call.erase();
    }
}

fn remove_check_before(call: Value<'_>) {
    for test in call.block().predecessors() {
        if let [first, _] = test.successors()[..]
            && test.terminator().opcode() == Opcode::Br
        {
            prune::keep_edge(test, usize::from(first == call.block()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::parse;

    fn is_panic(path: &str, attributes: &str, has_code: bool) -> bool {
        let module = parse(&format!(
            "declare void @callee(i64) {attributes}
             define void @f() {{ call void @callee(i64 1) unreachable }}"
        ));
        recognise(module.function("callee").unwrap().calls()[0], path, has_code);
        module.verify().unwrap();
        !Builtin::Panic.calls(&module).is_empty()
    }

    #[test]
    fn an_unknown_way_to_panic_is_still_one() {
        for path in [HANDLER, "core::panicking::panic_fmt", "core::novel", "std::panicking::novel"]
        {
            assert!(is_panic(path, "noreturn", false), "{path}");
        }
        assert!(!is_panic("core::panicking::novel", "noreturn", true), "it is followed");
        assert!(!is_panic("std::panicking::panicking", "", false));
        assert!(!is_panic("std::process::exit", "noreturn", false));
    }
}
