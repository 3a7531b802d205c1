//! Redirects the calls of the program's global allocator to the device library, which turns them into the heap's
//! builtins. A program's own `#[global_allocator]` is behind the same symbols, and so is never linked.

use crate::bitcode::Index;
use crate::llvm::{Value, ValueKind};
use crate::symbol;

/// The function that `alloc` calls only to make the linker ask for the allocator's symbols.
const LINK_MARKER: &str = "__rustc::__rust_no_alloc_shim_is_unstable";

/// Needs a function that has just been linked.
pub(super) fn run(function: Value<'_>, index: &Index<'_>) {
    for call in function.instructions() {
        let Some(callee) = call.callee().filter(|callee| callee.kind() == ValueKind::Function)
        else {
            continue;
        };
        // Most names are not worth demangling.
        let is_candidate = |name: &str| name.contains("__rust_") || name.contains("alloc_error");
        let Some(path) =
            callee.with_name(|name| is_candidate(name).then(|| symbol::demangle(name)))
        else {
            continue;
        };
        if path.starts_with(LINK_MARKER) {
            call.erase();
        } else if let Some(symbol) = replacement(&path).and_then(|name| index.support(name)) {
            call.replace_operand(callee, function.module().declare(symbol, callee.value_type()));
        }
    }
}

fn replacement(path: &str) -> Option<&'static str> {
    Some(match path {
        "__rustc::__rust_alloc" => "global::alloc",
        "__rustc::__rust_alloc_zeroed" => "global::alloc_zeroed",
        "__rustc::__rust_realloc" => "global::realloc",
        "__rustc::__rust_dealloc" => "global::dealloc",
        "alloc::alloc::handle_alloc_error" => "global::handle_alloc_error",
        _ => return None,
    })
}
