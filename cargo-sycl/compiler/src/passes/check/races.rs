//! Freezes loads that may race, or may read uninitialised work-group memory.
//!
//! To LLVM and to drivers such a load is undefined: they may repeat it after its value has been
//! checked, or drop the check. Preventing that costs speed, so it is done only for a *critical*
//! load: one whose value flows into an address, an integer comparison, a divisor or a branch.
//!
//! [`freeze`] is enough for LLVM's optimiser, and is all that CPU images have until they are
//! optimised. Drivers have no `freeze`, so
//! [`critical_loads`](crate::analysis::racing_loads::critical_loads) tells each GPU target which
//! loads to protect.

use std::collections::HashSet;

use crate::analysis::origin::Access;
use crate::analysis::racing_loads::critical_values;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Module, Opcode, Value, common_alignment};

/// A copy that needs more loads than this is made volatile instead of being expanded.
const MOST_PIECES: u64 = 32;

/// Needs the address builtins not yet lowered. Leaves each critical racing load frozen, and no
/// compiler fence. The library has those only to stop LLVM from forwarding a copy of a copy to the
/// shared original.
pub(crate) fn freeze(module: &Module) {
    let instructions: Vec<_> =
        module.definitions().into_iter().flat_map(Value::instructions).collect();
    let critical_values = critical_values(&instructions);
    let shared = shared_addresses(module);
    let is_shared = |from| shared.contains(&from);
    for instruction in instructions {
        if instruction.opcode() == Opcode::Fence && instruction.has_scope("singlethread") {
            instruction.erase();
            continue;
        }
        if instruction.ordering().is_some() || !Access::of(instruction).read.is_some_and(is_shared)
        {
            continue;
        }
        // LLVM drops the `freeze` of a `noundef` value.
        instruction.remove_metadata("noundef");
        match instruction.opcode() {
            _ if !critical_values.contains(&instruction) => {}
            Opcode::Load => instruction.freeze_result(),
            _ => freeze_copy(instruction),
        }
    }
}

/// The addresses of elements that work-items share and write. The library hands out no references
/// to those, so each address is computed next to its use.
fn shared_addresses(module: &Module) -> HashSet<Value<'_>> {
    let mut pending =
        [Builtin::GlobalAddress, Builtin::LocalAddress].map(|it| it.calls(module)).concat();
    let mut found = HashSet::new();
    while let Some(address) = pending.pop() {
        if found.insert(address) {
            pending.extend(address.users().into_iter().filter(|user| {
                matches!(
                    user.opcode(),
                    Opcode::GetElementPtr | Opcode::Phi | Opcode::Select | Opcode::Freeze
                )
            }));
        }
    }
    found
}

fn freeze_copy(copy: Value<'_>) {
    let (module, builder) = (copy.module(), Builder::before(copy));
    let [to, from] = [0, 1].map(|side| copy.argument_alignment(side));
    let length = copy.operand(2).as_u64().unwrap_or(u64::MAX);
    let size = common_alignment(u64::from(from).min(8), length);
    if length / size > MOST_PIECES {
        return copy.set_operand(3, module.bool(true));
    }
    for offset in (0..length).step_by(size as usize) {
        let at = |side| builder.offset(copy.operand(side), offset);
        let aligned = |alignment: u32| common_alignment(alignment.into(), offset) as u32;
        let piece = builder.load(module.int(8 * size as u32), at(1), aligned(from));
        builder.store(builder.freeze(piece), at(0), aligned(to));
    }
    copy.erase();
}

#[cfg(test)]
mod tests {
    use crate::testing::parse;

    /// Whether `%x`, which is loaded from shared memory, is protected in a kernel with this `body`.
    fn is_protected(body: &str) -> bool {
        let module = parse(&format!(
            "declare ptr @sycl.local_address(i64)
             define void @main_kernel(ptr %captures) {{
               %variable = alloca i32  %other = alloca i32
               %shared = call ptr @sycl.local_address(i64 0)
               %x = load i32, ptr %shared, !noundef !{{}}
               {body}
               ret void
             }}"
        ));
        super::freeze(&module);
        assert!(!module.to_string().contains("noundef"));
        crate::analysis::racing_loads::critical_loads(&module).iter().any(|load| load.name() == "x")
    }

    #[test]
    fn a_load_is_critical_through_arithmetic_and_variables() {
        assert!(!is_protected("%y = udiv i32 %x, 3  store i32 %y, ptr %shared"));
        assert!(is_protected("%y = udiv i32 3, %x  store i32 %y, ptr %shared"));
        let indexes_by = |from: &str| {
            is_protected(&format!(
                "%y = add i32 %x, 1  store i32 %y, ptr %variable  %z = load i32, ptr {from}
                 %at = getelementptr i8, ptr %shared, i32 %z  store i8 0, ptr %at"
            ))
        };
        assert!(indexes_by("%variable") && !indexes_by("%other"));
    }
}
