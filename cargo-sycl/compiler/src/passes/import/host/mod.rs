//! Replaces code that is specific to the host's processor or C library with portable IR.
//!
//! [`replace_host_code`] runs on each function as it is imported, and [`AfterInlining`] on the program
//! after each round of inlining. Anything that neither recognises stays, and the `check` phase
//! rejects it if a kernel still reaches it.

mod aarch64;
mod assembly;
mod detection;
mod dispatch;
mod halves;
mod lanes;
mod library;
mod midpoint;
#[cfg(test)]
mod tests;
mod x86;

use std::collections::HashSet;

use crate::llvm::{Module, Opcode, Value, ValueKind};
use crate::symbol;

pub(crate) use self::aarch64::order_zeros;
pub(crate) use self::library::is_in_library;

/// The intrinsics that only tell the processor that a thread is waiting.
const SPIN_HINTS: [&str; 3] = ["llvm.x86.sse2.pause", "llvm.aarch64.isb", "llvm.aarch64.hint"];

/// Needs `function` free of unwinding. Leaves it calling `sycl.support.c::<name>` for each C
/// function that it calls or that one of its instructions lowers to, if `is_supplied("c::<name>")`.
pub(crate) fn replace_host_code(function: Value<'_>, is_supplied: &dyn Fn(&str) -> bool) {
    library::defer_inlining(function);
    for instruction in function.instructions() {
        let callee = instruction.callee();
        let result = match (instruction.opcode(), callee.map(Value::kind)) {
            (Opcode::FRem, _) => library::remainder(instruction),
            (Opcode::FPTrunc, _) => midpoint::in_single_precision(instruction)
                .or_else(|| halves::convert_vector(instruction)),
            (Opcode::FPExt, _) => halves::convert_vector(instruction),
            (_, Some(ValueKind::InlineAssembly)) if assembly::does_nothing(instruction) => {
                instruction.erase();
                None
            }
            (_, Some(ValueKind::InlineAssembly)) => assembly::translate(instruction)
                .or_else(|| aarch64::translate_assembly(instruction)),
            (_, Some(ValueKind::Function))
                if SPIN_HINTS.iter().any(|hint| instruction.calls_prefix(hint)) =>
            {
                instruction.erase();
                None
            }
            (_, Some(ValueKind::Function)) => x86::translate(instruction)
                .or_else(|| aarch64::translate(instruction))
                .or_else(|| detection::fold_query(instruction))
                .or_else(|| library::translate(instruction, is_supplied)),
            _ => None,
        };
        if let Some(result) = result {
            instruction.replace(result.value);
        }
    }
}

/// The part of this stage that can only be done once calls are inlined.
#[derive(Default)]
pub(crate) struct AfterInlining {
    /// The symbols of the statics that are known to be detection caches.
    caches: HashSet<String>,
    /// The crates that are known to detect features.
    detecting_crates: HashSet<String>,
}

impl AfterInlining {
    /// Leaves no access to a detection cache, no instruction that a detection guards, and the C
    /// functions free of checks and marked for inlining. Returns whether there is more to inline or fold.
    pub(crate) fn run(&mut self, program: &Module) -> bool {
        let has_answered = detection::answer_system_queries(program);
        self.detecting_crates
            .extend(detection::markers(program).into_iter().filter_map(written_in));
        has_answered
            | detection::fold_caches(program, &mut self.caches)
            | dispatch::cut_off(program, &self.detecting_crates)
            | library::allow_inlining(program)
    }
}

/// Whether any function in the inlining chain of `instruction` has `part` in its symbol.
fn comes_from(instruction: Value<'_>, part: &str) -> bool {
    let mut frames =
        instruction.location().into_iter().flat_map(|location| location.inline_chain());
    frames.any(|frame| frame.function_symbol().is_some_and(|symbol| symbol.contains(part)))
}

/// The crate of the innermost function in the inlining chain of `instruction` that is no library's.
fn written_in(instruction: Value<'_>) -> Option<String> {
    let frames = instruction.location()?.inline_chain();
    let mut paths = frames.filter_map(|frame| Some(symbol::demangle(&frame.function_symbol()?)));
    symbol::crate_of(&paths.find(|path| !symbol::is_library(path))?).map(String::from)
}
