//! Finds the buffers that a kernel accesses atomically, since some devices support atomics only in
//! some kinds of memory.

use sycl_abi::table::AtomicBuffers;

use super::origin::{Origin, argument_offset, sources};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Module, Value};

/// Needs the kernel in one function, and the address builtins not yet lowered.
pub(crate) fn of(module: &Module) -> AtomicBuffers {
    let instructions = builtin::kernel(module).instructions().into_iter();
    let atomics = instructions.filter(|instruction| instruction.ordering().is_some());
    let mut offsets = Vec::new();
    for source in atomics.filter_map(Value::accessed_pointer).flat_map(sources) {
        let addresses = match Origin::of(source) {
            Origin::Buffer => sources(source.operand(0)),
            Origin::Loaded(_) | Origin::Unknown => return AtomicBuffers::Any,
            _ => continue,
        };
        for address in addresses {
            match argument_offset(address) {
                Some(offset) => offsets.push(offset),
                // The runtime chooses suitable memory for what the launch's header points to.
                None if Builtin::called_by(address) == Some(Builtin::LaunchWord) => {}
                None => return AtomicBuffers::Any,
            }
        }
    }
    offsets.sort_unstable();
    offsets.dedup();
    AtomicBuffers::Only(offsets)
}
