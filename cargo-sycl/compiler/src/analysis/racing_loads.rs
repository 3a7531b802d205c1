//! Finds the values that *decide*: those that reach an address, an integer comparison, a divisor or a branch.
//!
//! A load that may race must give one value to all its users if it decides. Otherwise a bounds check could see
//! one index, and the access another.

use std::collections::{HashMap, HashSet};

use super::origin::{Access, Origin, origins};
use crate::ir::builtin;
use crate::llvm::{Module, Opcode, Space, Value, ValueKind};

/// Needs the kernel in one function, and optimised. The loads that a driver must do exactly once.
pub(crate) fn critical_loads(module: &Module) -> Vec<Value<'_>> {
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
pub(crate) fn deciding<'m>(instructions: &[Value<'m>]) -> HashSet<Value<'m>> {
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
