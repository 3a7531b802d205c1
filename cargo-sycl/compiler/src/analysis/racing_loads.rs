//! Finds the *critical* values: those that flow into an address, an integer comparison, a divisor
//! or a branch.
//!
//! If a load that may race is critical, all its users must see the same value. Otherwise a bounds
//! check could see one index, and the access another.

use std::collections::{HashMap, HashSet};

use super::origin::{Access, Origin, origins};
use crate::ir::builtin;
use crate::llvm::{Module, Opcode, Space, Value, ValueKind};

/// The critical loads that may race, which a driver must execute exactly once. Needs the kernel in
/// one function, and optimised.
pub(crate) fn critical_loads(module: &Module) -> Vec<Value<'_>> {
    let mut instructions = builtin::kernel(module).instructions();
    let critical_values = critical_values(&instructions);
    // The optimiser may have left other operations between a load and its `freeze`.
    let mut pending: Vec<_> =
        critical_values.iter().copied().filter(|it| it.opcode() == Opcode::Freeze).collect();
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

/// The memory that a critical value may pass through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory<'m> {
    /// Memory that is never written, or whose loads are themselves protected.
    Shared,
    /// This `alloca`.
    Variable(Value<'m>),
    /// Any `alloca`, or an element that one work-item owns.
    Any,
}

impl<'m> Memory<'m> {
    fn at(pointer: Value<'m>) -> Self {
        let is_shared =
            |it: &Origin<'m>| it.is_invariant() || matches!(it, Origin::Buffer | Origin::WorkGroup);
        match origins(pointer)[..] {
            _ if matches!(pointer.ty().space(), Some(Space::Global | Space::Local)) => Self::Shared,
            [Origin::Stack(variable)] => Self::Variable(variable),
            // Only the kernel's own parameter points to its captures.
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

/// The critical values, and the stores and copies that move one.
pub(crate) fn critical_values<'m>(instructions: &[Value<'m>]) -> HashSet<Value<'m>> {
    let mut writes = HashMap::<_, Vec<_>>::new();
    for &instruction in instructions {
        if let Some(to) = Access::of(instruction).written.map(Memory::at) {
            writes.entry(to).or_default().push(instruction);
        }
    }
    writes.remove(&Memory::Shared);

    let mut pending: Vec<_> = instructions.iter().flat_map(|&it| critical_operands(it)).collect();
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

/// The operands that `instruction` uses critically, or that escape through it.
fn critical_operands(instruction: Value<'_>) -> Vec<Value<'_>> {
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
