//! Refuses to follow an address that came from the host, or to leave one of the device's in a buffer.
//!
//! Needs the kernel in one function. Accessors are integers that a builtin turns into addresses, so any
//! other address among the captures or in a buffer is the host's.

use std::collections::HashSet;

use crate::Diagnostic;
use crate::analysis::origin::{Access, Origin, origins};
use crate::builtin;
use crate::diagnostic::Result;
use crate::llvm::{Module, Opcode, Value};

pub(crate) fn run(module: &Module) -> Result<()> {
    let instructions = builtin::kernel(module).instructions();
    let writes: Vec<_> =
        instructions.iter().filter_map(|&i| Some((i, origins(Access::of(i).written?)))).collect();
    let memory = Memory { writes };
    for &instruction in &instructions {
        let access = Access::of(instruction);
        let called = instruction.callee().filter(|callee| callee.is_instruction());
        for pointer in access.pointers().chain(called) {
            let what = if called.is_some() { "function pointer" } else { "reference" };
            let (message, help) = match memory.source(pointer, &mut HashSet::new()) {
                Some(Origin::Arguments) => (
                    format!(
                        "a kernel cannot follow a {what} that it captured: it points into the host's memory"
                    ),
                    "capture the value itself, name the static or function inside the kernel, or use a buffer",
                ),
                Some(_) => (
                    format!("a kernel cannot follow a {what} that it read from a buffer"),
                    "store an index in the buffer instead",
                ),
                None => continue,
            };
            return Err(Diagnostic::unsupported(instruction, message, help));
        }
    }
    for (write, targets) in &memory.writes {
        if targets.contains(&Origin::Buffer) && memory.writes_address(*write) {
            let message = "a kernel cannot store a reference or a pointer in a buffer: it means nothing on the host";
            return Err(Diagnostic::unsupported(
                *write,
                message,
                "store the value, or an index, instead",
            ));
        }
    }
    Ok(())
}

/// Every write in the kernel, and where it may go.
struct Memory<'m> {
    writes: Vec<(Value<'m>, Vec<Origin<'m>>)>,
}

impl<'m> Memory<'m> {
    fn writes_to(&self, variable: Origin<'m>) -> impl Iterator<Item = Value<'m>> {
        self.writes
            .iter()
            .filter(move |(_, targets)| targets.contains(&variable))
            .map(|&(write, _)| write)
    }

    /// The captures or the buffer that `value` may be a plain copy of bytes from.
    fn source(&self, value: Value<'m>, seen: &mut HashSet<Value<'m>>) -> Option<Origin<'m>> {
        origins(value).into_iter().find_map(|origin| match origin {
            Origin::Loaded(load) => self.contents(load.operand(0), seen),
            _ => None,
        })
    }

    /// Like [`Self::source`], for what `pointer` points to. Fields are not told apart, so a variable that
    /// also holds an address of the device's gets the benefit of the doubt.
    fn contents(&self, pointer: Value<'m>, seen: &mut HashSet<Value<'m>>) -> Option<Origin<'m>> {
        origins(pointer).into_iter().find_map(|origin| match origin {
            Origin::Arguments | Origin::Buffer | Origin::ReadOnlyBuffer => Some(origin),
            Origin::Stack(variable) if seen.insert(variable) => {
                let holds_own =
                    self.writes_to(origin).any(|write| self.may_write_own_address(write));
                self.writes_to(origin).filter(|_| !holds_own).find_map(|write| {
                    match Access::of(write).read {
                        Some(from) => self.contents(from, seen),
                        None => self
                            .source(write.operand(0), seen)
                            .filter(|_| write.opcode() == Opcode::Store),
                    }
                })
            }
            _ => None,
        })
    }

    fn may_write_own_address(&self, write: Value<'m>) -> bool {
        let from_host = |origin: &Origin<'m>| {
            matches!(origin, Origin::Arguments | Origin::Buffer | Origin::ReadOnlyBuffer)
        };
        match (write.opcode(), Access::of(write).read) {
            (Opcode::Store, _) if write.operand(0).ty().space().is_some() => {
                let copied = |origin| matches!(origin, Origin::Loaded(load) if origins(load.operand(0)).iter().all(from_host));
                !origins(write.operand(0)).into_iter().all(copied)
            }
            (Opcode::Store, _) => self.writes_address(write),
            (_, Some(from)) => !origins(from).iter().all(from_host),
            (_, None) => false,
        }
    }

    /// Whether `write` stores an address that the kernel made.
    fn writes_address(&self, write: Value<'m>) -> bool {
        let is_address =
            |origin: &Origin<'m>| !matches!(origin, Origin::Loaded(_) | Origin::Unknown);
        if write.opcode() != Opcode::Store {
            return false;
        }
        // An enum's variants share words, so an integer that is only sometimes an address may be a number.
        let (origins, is_pointer) =
            (origins(write.operand(0)), write.operand(0).ty().space().is_some());
        origins.iter().any(is_address) && (is_pointer || origins.iter().all(is_address))
    }
}
