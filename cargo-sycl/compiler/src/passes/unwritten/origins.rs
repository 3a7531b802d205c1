//! Finds the whole objects that a pointer of unoptimised code is the address of.
//!
//! It may miss one, but unlike a points-to analysis it names none that the pointer's type does not fit.

use std::collections::HashSet;

use crate::builtin::Builtin;
use crate::llvm::{Opcode, Value, ValueKind};

/// The variables of this `size`, and the [`Builtin::ElementType`]s of such elements.
pub(super) fn of(pointer: Value<'_>, size: u64) -> Vec<Value<'_>> {
    // With each value go the calls whose results led to it.
    let (mut pending, mut seen, mut found) = (vec![(pointer, vec![])], HashSet::new(), Vec::new());
    while let Some((value, mut calls)) = pending.pop() {
        if !seen.insert((value, calls.clone())) {
            continue;
        }
        let sources = match value.opcode() {
            _ if value.kind() == ValueKind::Argument => arguments(value, calls.pop()),
            _ if let Some(its_size) = size_of_object(value) => {
                found.extend((its_size == size).then_some(value));
                continue;
            }
            Opcode::Load => spilled(value).into_iter().collect(),
            Opcode::Call if !calls.contains(&value) => {
                calls.push(value);
                results(value)
            }
            Opcode::ExtractValue if !calls.contains(&value.operand(0)) => {
                calls.push(value.operand(0));
                let pairs = results(value.operand(0)).into_iter();
                pairs.filter_map(|pair| inserted(pair, &value.indices())).collect()
            }
            _ => continue,
        };
        pending.extend(sources.into_iter().map(|source| (source, calls.clone())));
    }
    found
}

fn size_of_object(value: Value<'_>) -> Option<u64> {
    match Builtin::called_by(value) {
        Some(Builtin::ElementType) => value.operand(1).as_u64(),
        _ => (value.opcode() == Opcode::Alloca).then(|| value.allocated_type().size()),
    }
}

/// What one `call`, or else each, passes for `parameter`.
fn arguments<'m>(parameter: Value<'m>, call: Option<Value<'m>>) -> Vec<Value<'m>> {
    let function = parameter.parent();
    let mut calls = call.map_or_else(|| function.users(), |call| vec![call]);
    calls.retain(|call| call.callee() == Some(function));
    let pairs = calls.iter().flat_map(|it| function.parameters().into_iter().zip(it.arguments()));
    pairs.filter(|&(it, _)| it == parameter).map(|(_, argument)| argument).collect()
}

fn results(call: Value<'_>) -> Vec<Value<'_>> {
    let function = call.callee().filter(|callee| callee.kind() == ValueKind::Function);
    let ends = function.into_iter().flat_map(Value::blocks).map(|block| block.terminator());
    ends.filter(|end| end.opcode() == Opcode::Ret).flat_map(Value::operands).collect()
}

fn inserted<'m>(aggregate: Value<'m>, indices: &[u32]) -> Option<Value<'m>> {
    match aggregate.opcode() {
        Opcode::InsertValue if aggregate.indices() == indices => Some(aggregate.operand(1)),
        Opcode::InsertValue => inserted(aggregate.operand(0), indices),
        _ => None,
    }
}

/// What `load` reads, if that is a variable's field which only one store writes.
fn spilled(load: Value<'_>) -> Option<Value<'_>> {
    let place = load.operand(0).base_and_offset();
    let mut addresses = vec![Some(place.0).filter(|base| base.opcode() == Opcode::Alloca)?];
    let mut stored = Vec::new();
    while let Some(address) = addresses.pop() {
        for user in address.users() {
            match user.opcode() {
                Opcode::GetElementPtr if user.offsets().1.is_empty() => addresses.push(user),
                Opcode::Store if user.operand(0) != address => {
                    stored.extend((address.base_and_offset() == place).then(|| user.operand(0)));
                }
                Opcode::Load => {}
                _ if user.calls_prefix("llvm.lifetime") || user.calls_prefix("llvm.memset") => {}
                _ => return None,
            }
        }
    }
    stored.pop().filter(|_| stored.is_empty())
}
