//! The functions of `core` and `std` at which a panic leaves the program.
//!
//! They are private to the standard library and change with it. Any other function that panics is
//! followed until it calls one of these, so only the last step need be known by name.

use super::Kind;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Opcode, Space, Value};
use crate::symbol;
use crate::transform::prune;

/// What every panic in `core` calls in the end.
const HANDLER: &str = "__rustc::rust_begin_unwind";

/// Where a function that never returns, and that cannot be followed, is taken to panic.
const MODULES: [&str; 5] = ["core::", "std::panic::", "std::panicking::", "std::rt::", HANDLER];

/// Debug builds test some of what `unsafe` code promises. Those tests turn every address into an integer,
/// which would keep each variable in memory, and safe code cannot fail them.
const SOUNDNESS_CHECKS: [&str; 3] = [
    "core::panicking::panic_misaligned_pointer_dereference",
    "core::panicking::panic_null_pointer_dereference",
    "core::panicking::panic_null_reference_constructed",
];

/// Replaces `call` if `path`, its callee, is where a panic leaves the program. `has_code` tells whether
/// the callee can be followed.
pub(crate) fn recognise(call: Value<'_>, path: &str, has_code: bool) {
    let (builder, arguments) = (Builder::before(call), call.arguments());
    let nowhere = call.module().pointer(Space::Generic).zero();
    let is_pointer = |value: &Value<'_>| value.ty() == nowhere.ty();
    let diverges = || call.callee().is_some_and(|callee| callee.has_attribute("noreturn"));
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
        ("llvm.trap" | "std::process::abort", _) => nowhere,
        _ if SOUNDNESS_CHECKS.contains(&path) => return drop_test_before(call),
        _ if path.ends_with("::precondition_check") && symbol::is_library(path) => {
            return call.erase();
        }
        // If the last argument turns out to be no `Location`, the panic gets the line of the call.
        _ if !has_code && MODULES.iter().any(|start| path.starts_with(start)) && diverges() => {
            arguments.last().copied().filter(is_pointer).unwrap_or(nowhere)
        }
        _ => return,
    };
    Builtin::Panic.call(&builder, &[location]);
    call.erase();
}

fn drop_test_before(call: Value<'_>) {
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
