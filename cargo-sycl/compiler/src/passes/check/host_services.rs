//! Rejects a simplified kernel that still uses a host service: the operating system,
//! foreign code, inline assembly or a mutable static.

use std::collections::HashSet;

use super::refusal::refuse;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::llvm::{Module, Value, ValueKind};
use crate::symbol;

pub(crate) fn run(module: &Module) -> Result<()> {
    let mut seen = HashSet::new();
    let mut refusals = Vec::new();
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        let mut pending = instruction.operands();
        while let Some(value) = pending.pop() {
            if value.is_instruction() || !seen.insert(value) {
                continue;
            }
            match refusal(value) {
                Some(refusal) => refusals.push((refusal, instruction)),
                None if value.kind() != ValueKind::Function => pending.extend(value.operands()),
                None => {}
            }
        }
    }
    // One service pulls in the internals of others, so report the most informative.
    match refusals.into_iter().min_by_key(|(refusal, _)| refusal.rank) {
        Some((refusal, instruction)) => Err(Diagnostic {
            kind: DiagnosticKind::HostCode,
            ..refuse(instruction, refusal.message, refusal.help)
        }),
        None => Ok(()),
    }
}

struct Refusal {
    rank: usize,
    message: String,
    help: &'static str,
}

const THREAD_LOCAL: (&str, &[&str], &str) = (
    "use a thread-local variable",
    &["std::thread::local", "std::sys::thread_local::key"],
    "use a local variable: each work-item has its own",
);

/// Each unsupported service, the path prefixes that identify it, and the help text. The most
/// informative come first.
const SERVICES: [(&str, &[&str], &str); 5] = [
    (
        "use the standard streams directly",
        &["std::io::stdio"],
        "`println!` and `eprintln!` work in a kernel; read any input on the host",
    ),
    (
        "use files, the network or other processes",
        &["std::fs", "std::io", "std::net", "std::process", "std::env", "std::sys::fs"],
        "do this on the host, and pass the data in a buffer",
    ),
    THREAD_LOCAL,
    (
        "use threads or locks",
        &["std::thread", "std::sync", "std::sys::sync", "std::sys::thread"],
        "work-items are the threads: order them with barriers and atomics",
    ),
    ("call the operating system", &["std::"], "do this on the host, and capture the result"),
];

fn refusal(value: Value<'_>) -> Option<Refusal> {
    let path = || symbol::demangle(&value.name());
    let other = |message: String, help| Some(Refusal { rank: SERVICES.len(), message, help });
    match value.kind() {
        ValueKind::InlineAssembly => other(
            "a kernel cannot run inline assembly".into(),
            "write this in Rust, or turn off the feature of the crate that uses assembly",
        ),
        ValueKind::Function if value.with_name(is_host_intrinsic) => other(
            format!("a kernel cannot use the host processor's instruction `{}`", value.name()),
            "use the crate's portable code; `-C target-cpu` or `-C target-feature` may have chosen this path",
        ),
        ValueKind::Function
            if value.with_name(|name| name.starts_with("llvm.") || name.starts_with("sycl.")) =>
        {
            None
        }
        ValueKind::Function if value.is_declaration() => {
            let path = path();
            let own = path.trim_start_matches('<');
            let rank = SERVICES
                .iter()
                .position(|(_, starts, _)| starts.iter().any(|start| own.starts_with(start)));
            match rank.map(|rank| (rank, SERVICES[rank])) {
                Some((rank, (what, _, help))) => {
                    Some(Refusal { rank, message: format!("a kernel cannot {what}"), help })
                }
                None => other(
                    format!("a kernel cannot call the foreign function `{path}`"),
                    "only code that is written in Rust can be compiled for a device",
                ),
            }
        }
        ValueKind::GlobalVariable if value.is_thread_local() => {
            other(format!("a kernel cannot {}", THREAD_LOCAL.0), THREAD_LOCAL.2)
        }
        ValueKind::GlobalVariable if value.is_declaration() || !value.is_immutable() => other(
            format!("a kernel cannot use the mutable static `{}`", path()),
            "a device has no way to the host's copy: keep the value in a buffer, or capture it",
        ),
        _ => None,
    }
}

fn is_host_intrinsic(name: &str) -> bool {
    name.starts_with("llvm.x86.") || name.starts_with("llvm.aarch64.")
}
