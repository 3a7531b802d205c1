//! Takes a function out of SSA form, so that a pass may add any edge to it. SROA puts it back.
//!
//! Leaves no phi, and no use of an instruction outside its own block but of the entry's `alloca`s.

use crate::llvm::{Builder, Opcode, Type, Value};

pub(crate) fn run(function: Value<'_>) {
    let entry = function.entry_block();
    for phi in function.blocks().into_iter().flat_map(|block| block.phis()) {
        let slot = Slot::new(function, phi.ty());
        for (value, from) in phi.incoming() {
            slot.store(&Builder::before(from.terminator()), value);
        }
        phi.replace(slot.load(&Builder::after(phi)));
    }
    for value in function.instructions() {
        let block = value.block();
        let mut strangers = value.users();
        strangers.retain(|user| user.block() != block);
        if strangers.is_empty() || (block == entry && value.opcode() == Opcode::Alloca) {
            continue;
        }
        let slot = Slot::new(function, value.ty());
        slot.store(&Builder::after(value), value);
        for user in strangers {
            user.replace_operand(value, slot.load(&Builder::before(user)));
        }
    }
}

/// A variable on the stack.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'m>(Value<'m>);

impl<'m> Slot<'m> {
    pub(crate) fn new(function: Value<'m>, ty: Type<'m>) -> Self {
        Self(Builder::at_start(function.entry_block()).alloca(ty, 1))
    }

    pub(crate) fn load(self, builder: &Builder<'m>) -> Value<'m> {
        builder.load(self.0.allocated_type(), self.0, 1)
    }

    pub(crate) fn store(self, builder: &Builder<'m>, value: Value<'m>) {
        builder.store(value, self.0, 1);
    }
}
