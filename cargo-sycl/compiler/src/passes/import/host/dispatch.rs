//! Cuts off the SIMD code that a crate chooses by run-time feature detection.
//!
//! Detection finds nothing on a device, so that code is dead. But a crate may keep its choice in a struct, and
//! LLVM cannot fold it once the struct is in memory. An optional instruction that has no portable form
//! therefore becomes a panic, if its crate detects features. Only a choice that was made on the host gets there.

use std::collections::HashSet;

use super::{aarch64, written_in, x86};
use crate::ir::linking::is_imported;
use crate::llvm::{Module, Value};
use crate::passes::import::panics;

/// Needs the intrinsics that have a portable form translated. Returns whether it cut anything off.
pub(super) fn cut_off(program: &Module, detecting_crates: &HashSet<String>) -> bool {
    let is_optional = |name: &str| x86::is_optional(name) || aarch64::is_optional(name);
    let intrinsics = program.functions().into_iter().filter(|it| it.with_name(is_optional));
    let mut changed = false;
    for call in intrinsics.flat_map(Value::calls) {
        if is_imported(call.block().function())
            && let Some(name) = written_in(call).filter(|name| detecting_crates.contains(name))
        {
            let message = format!(
                "`{name}` chose instructions that only the host's processor has: \
                 create its value in the kernel, where it chooses portable code"
            );
            panics::insert(call, &message);
            if call.ty().is_void() {
                call.erase()
            } else {
                call.replace(call.ty().poison())
            }
            changed = true;
        }
    }
    changed
}
