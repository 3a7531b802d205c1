//! Finds the allocations whose blocks may reach a work-item that does not own them.
//!
//! A work-item's heap is in its private memory. Another work-item that followed a pointer into it would read its own
//! heap, or nothing. Safe code can pass such a pointer on by leaking a block, or through a lock in group scope. The
//! tags of these blocks' addresses name their owner, and each use of one is checked.

use std::collections::HashSet;

use crate::analysis::origin::Access;
use crate::analysis::points_to::{self, AbstractWord, Object, PointsTo};
use crate::ir::builtin::{self, Builtin};
use crate::ir::leader_loop;
use crate::llvm::{Module, Value};

/// Whether `object` stands for blocks of the heap.
pub(super) fn is_block(object: Value<'_>) -> bool {
    Builtin::called_by(object) == Some(Builtin::HeapAllocate)
}

/// The allocating calls that `word` may point to a block of.
pub(super) fn blocks<'m>(word: &AbstractWord<'m>) -> impl Iterator<Item = Value<'m>> {
    word.objects().filter_map(|object| match object {
        Object::Allocation(call) if is_block(call) => Some(call),
        _ => None,
    })
}

/// The pointer to the block that `instruction` frees or resizes.
pub(super) fn freed_by(instruction: Value<'_>) -> Option<Value<'_>> {
    matches!(Builtin::called_by(instruction), Some(Builtin::HeapRelease | Builtin::HeapResize))
        .then(|| instruction.operand(0))
}

/// The allocating calls whose blocks may be used or freed by another than their owner.
pub(super) fn exposed<'m>(module: &'m Module, points_to: &PointsTo<'m>) -> HashSet<Value<'m>> {
    let mut exposed = HashSet::new();
    if !Builtin::HeapAllocate.is_called_in(module) {
        return exposed;
    }
    let [in_group, in_item] = scopes(module, points_to);
    let is_in = |scope: &HashSet<_>, it: Value<'m>| scope.contains(&it.block().function());
    let is_shared = |object| match object {
        Object::Allocation(object) if object.is_instruction() => match Builtin::called_by(object) {
            Some(Builtin::GroupScratch) => true,
            Some(Builtin::PrivateAllocate) => false,
            _ => is_in(&in_group, object),
        },
        _ => false,
    };
    for instruction in in_item.iter().flat_map(|function| function.instructions()) {
        if let Some(freed) = freed_by(instruction) {
            exposed.extend(blocks(&points_to.pointer(freed)).filter(|&it| is_in(&in_group, it)));
        }
        let passed = match Access::of(instruction).written {
            Some(to) if points_to.pointer(to).objects().any(is_shared) => {
                points_to.written(instruction).to_vec()
            }
            _ if points_to::is_shuffle(instruction) => points_to.words(instruction.operand(0)),
            _ => continue,
        };
        exposed.extend(passed.iter().flat_map(blocks).filter(|&it| is_in(&in_item, it)));
    }
    exposed
}

/// The functions that may run on behalf of the group, and those that may for a work-item.
fn scopes<'m>(module: &'m Module, points_to: &PointsTo<'m>) -> [HashSet<Value<'m>>; 2] {
    let functions = module.definitions();
    if !Builtin::EnterGroupScope.is_called_in(module) {
        return [HashSet::new(), functions.into_iter().collect()];
    }
    let mut bodies: HashSet<_> =
        Builtin::ItemLoop.calls(module).into_iter().map(|call| call.operand(0)).collect();
    bodies.retain(|&body| functions.contains(&body) && !leader_loop::is_body(body));
    [HashSet::from([builtin::kernel(module)]), bodies.clone()].map(|mut scope| {
        loop {
            let is_called = |function| {
                points_to.callers(function).any(|call| scope.contains(&call.block().function()))
            };
            let is_new = |it: &&Value<'m>| !scope.contains(*it) && !bodies.contains(*it);
            let new: Vec<_> =
                functions.iter().filter(is_new).filter(|&&it| is_called(it)).collect();
            if new.is_empty() {
                return scope;
            }
            scope.extend(new);
        }
    })
}
