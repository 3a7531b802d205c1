//! Redirects what a kernel prints from the host's streams to the launch's output buffer, and leaves
//! the formatting of numbers to the host.
//!
//! Most of `core::fmt` converts numbers to digits. A kernel needs none of that unless it can read
//! the text that it formats. So [`run`] adds to each such function a path that sends the raw
//! number, and [`resolve`] keeps one of the two paths for each kernel.

use sycl_abi::output::number::Kind;

use crate::bitcode::Index;
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Module, Opcode, Value, ValueKind};
use crate::symbol;

const NUMBER: &str = "print::number";

/// The implementations of `fmt::Write` that only forward to the output.
const OUTPUT_ONLY_WRITERS: [&str; 3] = [
    "sycl_device_lib::support::print::Call",
    "core::fmt::builders::PadAdapter",
    "core::fmt::Formatter",
];

/// Needs a function that has just been linked. Leaves its calls of `std`'s `_print` and `_eprint`,
/// which `print!`, `eprint!`, `dbg!` and the like expand to, replaced with the device library's.
pub(super) fn run(function: Value<'_>, index: &Index<'_>) {
    add_host_formatting_path(function, index);
    for call in function.instructions() {
        let Some(callee) = call.callee().filter(|callee| callee.kind() == ValueKind::Function)
        else {
            continue;
        };
        if let Some(symbol) = callee.with_name(replacement).and_then(|name| index.support(name)) {
            call.replace_operand(callee, function.module().declare(symbol, callee.value_type()));
        }
    }
}

fn replacement(name: &str) -> Option<&'static str> {
    // Most names are not worth demangling.
    match symbol::demangle(Some(name).filter(|name| name.contains("stdio"))?).as_str() {
        "std::io::stdio::_print" => Some("print::to_stdout"),
        "std::io::stdio::_eprint" => Some("print::to_stderr"),
        _ => None,
    }
}

/// Whether `function` is the one that sends a number, of which a kernel needs only one copy.
pub(super) fn sends_numbers(function: Value<'_>, index: &Index<'_>) -> bool {
    function.with_name(|name| index.support(NUMBER) == Some(name))
}

/// If `function` formats a number, adds a path that sends it to the host instead, which is taken if
/// [`Builtin::HostFormatsNumbers`].
fn add_host_formatting_path(function: Value<'_>, index: &Index<'_>) -> Option<()> {
    let path = function.with_name(|name| name.contains("3fmt").then(|| symbol::demangle(name)))?;
    let (ty, style) =
        path.strip_prefix('<')?.strip_suffix(">::fmt")?.split_once(" as core::fmt::")?;
    let ((kind, bits), sender) = (Kind::of(ty, style)?, index.support(NUMBER)?);
    let [value, formatter] = function.parameters()[..] else { return None };

    let (module, send) = (function.module(), function.append_block());
    let code = function.entry_block().instructions();
    let first = code.into_iter().find(|instruction| instruction.opcode() != Opcode::Alloca)?;
    let builder = Builder::at_end(first.split_before());
    builder.branch(Builtin::HostFormatsNumbers.call(&builder, &[]), send, first.block());

    let location = function.instructions().into_iter().find_map(Value::location);
    let builder = Builder::at_end(send).at(location.and_then(|at| at.inline_chain().last()));
    let half = |start: u32| match start < bits {
        true => {
            let address = builder.offset(value, (start / 8).into());
            let half = builder.load(module.int(bits.min(64)), address, bits.min(64) / 8);
            builder.resize(half, module.int(64))
        }
        false => module.u64(0),
    };
    let arguments = [module.u32(kind.0), half(0), half(64), formatter];
    let (result, _) = function.value_type().signature();
    let sender = module.declare(sender, result.function(&arguments.map(Value::ty)));
    builder.ret(Some(builder.call(sender, &arguments)));
    Some(())
}

/// Needs a module with only one kernel. Leaves no [`Builtin::HostFormatsNumbers`].
pub(super) fn resolve(module: &mut Module) -> Result<()> {
    let queries = Builtin::HostFormatsNumbers.calls(module);
    if queries.is_empty() {
        return Ok(());
    }
    let can_read_text = |function: Value<'_>| {
        let path = symbol::demangle(&function.name());
        let writer = path.strip_suffix(" as core::fmt::Write>::write_str");
        writer.is_some_and(|writer| !OUTPUT_ONLY_WRITERS.contains(&writer.trim_start_matches('<')))
    };
    let answer = module.bool(!module.functions().into_iter().any(can_read_text));
    queries.into_iter().for_each(|query| query.replace(answer));
    Ok(module.run("function(simplifycfg<no-speculate-blocks>),globaldce", None)?)
}
