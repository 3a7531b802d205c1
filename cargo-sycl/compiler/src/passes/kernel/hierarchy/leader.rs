//! Predicates the side effects of group scope on one work-item, the leader, and broadcasts the
//! values that it reads.

use std::collections::HashMap;

use super::barriers::{Effects, Memory};
use super::scopes::{Scope, Scopes};
use crate::analysis::origin::{Access, Origin, origins};
use crate::ir::leader_loop::is_leader;
use crate::ir::local_memory::Layout;
use crate::llvm::{Builder, Opcode, Value};

/// Needs the shared variables in work-group memory. Returns the candidate positions for barriers,
/// each with the accesses of shared memory from there to the next.
pub(super) fn run<'m>(scopes: &Scopes<'m>, layout: &mut Layout) -> HashMap<Value<'m>, Effects> {
    let mut effects = HashMap::<_, Effects>::new();
    let mut broadcast_slots = HashMap::new();
    // Find the origins first, since a broadcast value becomes a load of unknown origin.
    let accesses: Vec<_> =
        scopes.instructions.iter().map(|&(i, scope)| (i, scope, shared_memory(i))).collect();
    for (instruction, scope, (reads, writes)) in accesses {
        if let Scope::Item(start) = scope {
            *effects.entry(start).or_default() |= Effects::by_all(reads, writes);
        } else if instruction.opcode() == Opcode::Fence {
            effects.insert(instruction, Effects::by_leader(reads, writes));
        } else if writes == Memory::NONE && !reads.intersects(Memory::GLOBAL) {
            // After a barrier, every work-item reads the same value from work-group memory.
            effects.insert(instruction, Effects::by_all(reads, writes));
        } else {
            let mut done = Effects::by_leader(reads, writes);
            let rest = instruction.next().expect("a terminator accesses no memory");
            if instruction.is_used() {
                let (module, ty) = (instruction.module(), instruction.ty());
                let broadcast_slot = *broadcast_slots
                    .entry(ty.size())
                    .or_insert_with(|| layout.reserve(module, ty.size(), 8));
                let builder = Builder::before(rest);
                let received = builder.load(ty, broadcast_slot, 8);
                instruction.replace_uses(received);
                Builder::before(received).store(instruction, broadcast_slot, 8);
                done |= Effects::by_leader(Memory::NONE, Memory::LOCAL);
                effects.insert(received, Effects::by_all(Memory::LOCAL, Memory::NONE));
                effects.insert(only_in_leader(instruction, received), done);
            } else {
                effects.insert(only_in_leader(instruction, rest), done);
            }
        }
    }
    effects
}

/// The mutable shared memory that `instruction` may read, and that it may write.
fn shared_memory(instruction: Value<'_>) -> (Memory, Memory) {
    if instruction.opcode() == Opcode::Fence {
        return (Memory::ANY, Memory::ANY);
    }
    let memory = |pointer: Option<Value<'_>>| {
        pointer.into_iter().flat_map(origins).fold(Memory::NONE, |all, origin| match origin {
            Origin::Buffer => all | Memory::GLOBAL,
            Origin::WorkGroup => all | Memory::LOCAL,
            Origin::Loaded(_) | Origin::Unknown => Memory::ANY,
            _ => all,
        })
    };
    let access = Access::of(instruction);
    (memory(access.read), memory(access.written))
}

/// Makes the instructions from `first` up to `rest` conditional on being the leader. Returns the
/// new branch.
fn only_in_leader<'m>(first: Value<'m>, rest: Value<'m>) -> Value<'m> {
    let [before, guarded] = [first, rest].map(|it| it.start_block().block());

    let jump = before.terminator();
    let builder = Builder::before(jump);
    builder.branch(is_leader(&builder), guarded, rest.block());
    jump.erase();
    before.terminator()
}
