//! Gives one value to a load that may race, or may read work-group memory that nothing has written.
//!
//! To LLVM and to drivers such a load is undefined: they may do it again after its value has been checked,
//! or drop the check. Forbidding that costs speed, so it is done only for a load that *decides*: one whose
//! value reaches an address, a comparison of integers, a divisor or a branch.
//!
//! [`freeze`] is what our own optimiser needs, and all that the CPU's images do until they are optimised.
//! Drivers know no `freeze`, so [`critical_loads`](crate::analysis::racing_loads::critical_loads) tells each of their targets which loads to protect.

use std::collections::HashSet;

use crate::analysis::origin::Access;
use crate::analysis::racing_loads::deciding;
use crate::ir::builtin::Builtin;
use crate::llvm::common_alignment;
use crate::llvm::{Builder, Module, Opcode, Value};

/// A copy of more pieces than this is made volatile, not taken apart.
const MOST_PIECES: u64 = 32;

/// Needs the builtins that make addresses. Leaves each racing load that decides frozen, and no compiler
/// fence: the library has those so that a copy of a copy is not made from the shared original.
pub(crate) fn freeze(module: &Module) {
    let instructions: Vec<_> =
        module.definitions().into_iter().flat_map(Value::instructions).collect();
    let deciding = deciding(&instructions);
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
        // LLVM drops the `freeze` of a value that is said to be defined.
        instruction.remove_metadata("noundef");
        match instruction.opcode() {
            _ if !deciding.contains(&instruction) => {}
            Opcode::Load => instruction.freeze_result(),
            _ => freeze_copy(instruction),
        }
    }
}

/// The addresses of elements that work-items share and write. The library gives out no references to
/// those, so each is made right where it is used.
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
    fn a_load_decides_through_arithmetic_and_variables() {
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
