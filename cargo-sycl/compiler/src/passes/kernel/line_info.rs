//! Replaces all debug information with a line table, for profilers.
//!
//! Needs the kernel in one function. Leaves each instruction at the innermost line of user code in
//! its inlining chain, so that a load is attributed to where the accessor is indexed and not to the
//! library. The function has no `DISubprogram` until [`emit`], so passes may wrap and inline it
//! freely.

use std::collections::HashMap;
use std::path;

use sycl_abi::failure::SourceLocation;

use crate::ir::builtin;
use crate::llvm::{DebugLocation, Module, Value};
use crate::symbol;

pub(crate) fn keep(module: &mut Module) {
    let (mut known, mut start, mut lines) = (HashMap::new(), None, Vec::new());
    for instruction in builtin::kernel(module).instructions() {
        let Some(location) = instruction.location() else { continue };
        let line = known.entry(location).or_insert_with(|| own_lines(location).next());
        lines.extend(line.clone().map(|line| (instruction, line)));
        start = start.or_else(|| own_lines(location).last());
    }
    match start {
        Some(start) => module.replace_debug_info(&start, &lines),
        None => module.strip_debug_info(),
    }
}

/// The lines of user code in the inlining chain of `location`, innermost first.
fn own_lines(location: DebugLocation<'_>) -> impl Iterator<Item = SourceLocation> {
    let is_own = |at: &DebugLocation<'_>| {
        at.function_symbol().is_some_and(|name| !symbol::is_library(&symbol::demangle(&name)))
    };
    // A profiler may run in another directory.
    let with_whole_path = |line: SourceLocation| {
        Some(SourceLocation {
            file: path::absolute(&line.file).ok()?.display().to_string(),
            ..line
        })
    };
    location
        .inline_chain()
        .filter(is_own)
        .filter_map(DebugLocation::source)
        .filter_map(with_whole_path)
}

/// Has the code generator write the lines that were kept, if any were.
pub(crate) fn emit(module: &Module) {
    let kernel = builtin::kernel(module);
    if let Some(location) = kernel.instructions().into_iter().find_map(Value::location) {
        kernel.set_subprogram_from(location);
    }
}
