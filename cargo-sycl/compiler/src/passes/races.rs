//! Gives one value to a load that may race, or may read work-group memory that nothing has written.
//!
//! To LLVM and to drivers such a load is undefined: they may do it again after its value has been checked,
//! or drop the check. Forbidding that costs speed, so it is done only for a load that *decides*: one whose
//! value reaches an address, a comparison of integers, a divisor or a branch.
//!
//! [`freeze`] is what our own optimiser needs, and all that the CPU's images do until they are optimised.
//! Drivers know no `freeze`, so [`deciding_loads`] tells each of their targets which loads to protect.

use std::collections::{HashMap, HashSet};

use crate::analysis::origin::{Access, Origin, origins};
use crate::builtin::{self, Builtin, LOCAL_MEMORY};
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Space, Value, ValueKind};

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
            Opcode::Load => {
                let users = instruction.users();
                let frozen = Builder::after(instruction).freeze(instruction);
                users.into_iter().for_each(|user| user.replace_operand(instruction, frozen));
            }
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
    let size = 1 << (length | u64::from(from) | 8).trailing_zeros();
    if length / size > MOST_PIECES {
        return copy.set_operand(3, module.bool(true));
    }
    for offset in (0..length).step_by(size as usize) {
        let at = |side| builder.offset(copy.operand(side), offset);
        let aligned = |alignment: u32| 1 << (u64::from(alignment) | offset).trailing_zeros();
        let piece = builder.load(module.int(8 * size as u32), at(1), aligned(from));
        builder.store(builder.freeze(piece), at(0), aligned(to));
    }
    copy.erase();
}

/// Needs the kernel in one function, and optimised. The loads that a driver must do exactly once.
pub(crate) fn deciding_loads(module: &Module) -> Vec<Value<'_>> {
    let mut instructions = builtin::kernel(module).instructions();
    let deciding = deciding(&instructions);
    // The optimiser may have left other operations between a load and its `freeze`.
    let mut pending: Vec<_> =
        deciding.iter().copied().filter(|it| it.opcode() == Opcode::Freeze).collect();
    let mut frozen = HashSet::new();
    while let Some(value) = pending.pop() {
        if value.is_instruction() && frozen.insert(value) && value.opcode() != Opcode::Load {
            pending.extend(value.operands());
        }
    }
    instructions.retain(|&load| {
        load.opcode() == Opcode::Load
            && frozen.contains(&load)
            && load.ordering().is_none()
            && !load.has_metadata("invariant.load")
            && !matches!(Memory::at(load.operand(0)), Memory::Variable(_))
    });
    instructions
}

/// Metadata of the store that [`hide_unwritten_memory`] adds.
pub(crate) const NEVER_RUNS: &str = "sycl.never_runs";

/// Adds a store to work-group memory that never runs. A driver then cannot prove that any part of that
/// memory is unwritten, and so cannot take what a load finds there for undefined.
///
/// `cold` must lead to all of the kernel's loads. A test that every launch made would cost a stencil 5%.
pub(crate) fn hide_unwritten_memory(cold: Block<'_>) {
    let body = cold.terminator();
    let module = body.module();
    let Some(memory) = module.global(LOCAL_MEMORY).filter(|memory| memory.is_used()) else {
        return;
    };
    let (head, never) = (body.split_before(), body.block().insert_before());

    // No part of a launch has that many groups.
    let builder = Builder::at_end(head);
    let group = Builtin::HardwareGroupId.call(&builder, &[module.u32(0)]);
    builder.branch(
        builder.compare(IntPredicate::Eq, group, module.u32(u32::MAX)),
        never,
        body.block(),
    );

    let builder = Builder::at_end(never);
    let item = Builtin::HardwareLocalId.call(&builder, &[module.u32(0)]);
    builder.store(item, builder.element(item.ty(), memory, item), 4).set_metadata(NEVER_RUNS, &[]);
    builder.jump(body.block());
}

/// Where a value may lie on its way to a decision.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory<'m> {
    /// Memory that is never written, or whose loads are protected in their own right.
    Shared,
    /// This `alloca`.
    Variable(Value<'m>),
    /// Any variable, or an element that one item owns.
    Any,
}

impl<'m> Memory<'m> {
    fn at(pointer: Value<'m>) -> Self {
        let is_shared =
            |it: &Origin<'m>| it.is_invariant() || matches!(it, Origin::Buffer | Origin::WorkGroup);
        match origins(pointer)[..] {
            _ if matches!(pointer.ty().space(), Some(Space::Global | Space::Local)) => Self::Shared,
            [Origin::Stack(variable)] => Self::Variable(variable),
            // Only the kernel's own parameter is its captures.
            ref all if all.contains(&Origin::Arguments) && !is_in_kernel(pointer) => Self::Any,
            ref all if all.iter().all(is_shared) => Self::Shared,
            _ => Self::Any,
        }
    }
}

fn is_in_kernel(value: Value<'_>) -> bool {
    let function = if value.is_instruction() { value.block().function() } else { value.parent() };
    function == builtin::kernel(value.module())
}

/// The values that decide something, and the copies that carry one.
fn deciding<'m>(instructions: &[Value<'m>]) -> HashSet<Value<'m>> {
    let mut writes = HashMap::<_, Vec<_>>::new();
    for &instruction in instructions {
        if let Some(to) = Access::of(instruction).written.map(Memory::at) {
            writes.entry(to).or_default().push(instruction);
        }
    }
    writes.remove(&Memory::Shared);

    let mut pending: Vec<_> = instructions.iter().flat_map(|&it| decided_by(it)).collect();
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !found.insert(value) {
            continue;
        }
        pending.extend(value.operands());
        match Access::of(value).read.map(Memory::at) {
            None | Some(Memory::Shared) => {}
            Some(Memory::Any) => pending.extend(writes.drain().flat_map(|(_, all)| all)),
            Some(variable) => {
                pending.extend(
                    [variable, Memory::Any].iter().filter_map(|it| writes.remove(it)).flatten(),
                );
            }
        }
    }
    found
}

/// The operands of `instruction` that decide something, or that go where they cannot be followed.
fn decided_by(instruction: Value<'_>) -> Vec<Value<'_>> {
    use Opcode::{Br, Call, ICmp, Ret, SDiv, SRem, Switch, UDiv, URem};
    let is_operation = |callee: Value<'_>| match callee.kind() {
        ValueKind::Function => callee.is_declaration(),
        kind => kind == ValueKind::InlineAssembly,
    };
    let mut operands = instruction.operands();
    match instruction.opcode() {
        Br | Switch | ICmp | Ret => {}
        UDiv | SDiv | URem | SRem => _ = operands.remove(0),
        Call if !instruction.callee().is_some_and(is_operation) => {}
        Call => operands.retain(|operand| operand.ty().space().is_some()),
        _ => return instruction.accessed_pointer().into_iter().collect(),
    }
    operands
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
        super::deciding_loads(&module).iter().any(|load| load.name() == "x")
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
