//! Sends what a kernel prints to the launch's output instead of the host's streams.
//!
//! Needs a function that has just been loaded. Leaves its calls of `std`'s two printing functions, which
//! `print!`, `eprint!`, `dbg!` and their kin all expand to, calling the device library's.

use crate::bitcode::Index;
use crate::llvm::{Value, ValueKind};
use crate::symbol;

pub(crate) fn run(function: Value<'_>, index: &Index<'_>) {
    for call in function.instructions() {
        let Some(callee) = call.callee().filter(|callee| callee.kind() == ValueKind::Function)
        else {
            continue;
        };
        if let Some(symbol) = callee.with_name(stand_in).and_then(|name| index.support(name)) {
            call.replace_operand(callee, function.module().declare(symbol, callee.value_type()));
        }
    }
}

fn stand_in(name: &str) -> Option<&'static str> {
    // Most names are not worth demangling.
    match symbol::demangle(Some(name).filter(|name| name.contains("stdio"))?).as_str() {
        "std::io::stdio::_print" => Some("print::to_stdout"),
        "std::io::stdio::_eprint" => Some("print::to_stderr"),
        _ => None,
    }
}
