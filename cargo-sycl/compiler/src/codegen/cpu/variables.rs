//! Moves the remaining `alloca`s to the packet's private memory.
//!
//! An array whose accesses all have one element's size is *interleaved*, as a structure of arrays: the lanes' copies of
//! an element are adjacent, so an access at a uniform index is one vector load or store.
//!
//! Leaves no `alloca`.

use sycl_abi::table::cpu::ALIGNMENT;

use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Opcode, Value};

/// The layout so far of a packet's private memory.
#[derive(Clone, Copy)]
pub(super) struct PacketMemory {
    taken: u64,
    alignment: u64,
}

impl PacketMemory {
    /// Allocates `bytes`, and returns their offset.
    pub(super) fn reserve(&mut self, bytes: u64, alignment: u64) -> u64 {
        let offset = self.taken.next_multiple_of(alignment);
        (self.taken, self.alignment) = (offset + bytes, self.alignment.max(alignment));
        offset
    }

    /// The stride from one packet's memory to the next.
    pub(super) fn bytes(self) -> u64 {
        self.taken.next_multiple_of(self.alignment)
    }
}

fn all(module: &Module) -> Vec<Value<'_>> {
    let instructions = builtin::kernel(module).instructions().into_iter();
    instructions.filter(|instruction| instruction.opcode() == Opcode::Alloca).collect()
}

pub(super) fn are_all_interleaved(module: &Module) -> bool {
    all(module).into_iter().all(|variable| element_accesses(variable).is_some())
}

pub(super) fn allocate(module: &Module, lanes: u32) -> Result<PacketMemory> {
    let (mut memory, lanes) = (PacketMemory { taken: 0, alignment: 1 }, u64::from(lanes));
    let (byte, entry) = (module.int(8), builtin::kernel(module).entry_block());
    for variable in all(module) {
        let (size, alignment) = (variable.allocated_type().size(), u64::from(variable.alignment()));
        if alignment > ALIGNMENT as u64 {
            let message = format!("the `cpu` target aligns no variable beyond {ALIGNMENT} bytes");
            return Err(Diagnostic::new(DiagnosticKind::Unsupported, message));
        }
        let builder = Builder::at_start(entry);
        let lane = if lanes == 1 { module.u64(0) } else { Builtin::PacketLane.call(&builder, &[]) };
        let accesses = element_accesses(variable).filter(|_| lanes > 1);
        let vector = accesses.as_ref().map_or(1, |(element, _)| element * lanes);
        let size = size.next_multiple_of(alignment);
        let offset = memory.reserve(size * lanes, alignment.max(vector));
        let start = builder.offset(Builtin::PacketMemory.call(&builder, &[]), offset);
        let Some((element, accesses)) = accesses else {
            variable.replace(builder.element(byte.array(size), start, lane));
            continue;
        };
        let own = builder.element(byte.array(element), start, lane);
        for access in accesses {
            let builder = Builder::before(access);
            let pointer = access.accessed_pointer().expect("it is a load or a store");
            let [at, start] =
                [pointer, start].map(|at| builder.cast(Opcode::PtrToInt, at, lane.ty()));
            let offset = builder.binary(Opcode::Sub, at, start);
            access.replace_operand(pointer, builder.element(byte.array(lanes), own, offset));
        }
        variable.replace(start);
    }
    Ok(memory)
}

/// The element size and all accesses of `variable`, if it can be interleaved.
fn element_accesses(variable: Value<'_>) -> Option<(u64, Vec<Value<'_>>)> {
    let (mut pointers, mut accesses, mut element) = (vec![variable], Vec::new(), None);
    let mut next = 0;
    while let Some(&pointer) = pointers.get(next) {
        next += 1;
        for user in pointer.users() {
            let ty = match user.opcode() {
                Opcode::Load => user.ty(),
                Opcode::Store if user.operand(0) != pointer => user.operand(0).ty(),
                Opcode::GetElementPtr | Opcode::Phi | Opcode::Select => {
                    pointers.extend((!pointers.contains(&user)).then_some(user));
                    continue;
                }
                Opcode::ICmp => continue,
                _ => return None,
            };
            if *element.get_or_insert(ty.size()) != ty.size() {
                return None;
            }
            accesses.push(user);
        }
    }
    let is_own = |operand: Value<'_>| operand.ty().space().is_none() || pointers.contains(&operand);
    let is_closed = pointers.iter().all(|pointer| pointer.operands().into_iter().all(is_own));
    // Each access is naturally aligned, so none then straddles two elements.
    let element = element.filter(|&element| element <= variable.alignment().into())?;
    is_closed.then_some((element, accesses))
}
