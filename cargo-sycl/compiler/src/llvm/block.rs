//! Basic blocks and the edges between them.

use std::fmt;

use super::sys::{self, Ref};
use super::types::by_address;
use super::{Builder, Module, Opcode, Value};

/// A basic block.
#[derive(Clone, Copy)]
pub(crate) struct Block<'m> {
    pub(super) raw: Ref,
    pub(super) module: &'m Module,
}

by_address!(Block);

impl Module {
    pub(super) fn block(&self, raw: Ref) -> Block<'_> {
        assert!(!raw.is_null(), "LLVM returned a block");
        Block { raw, module: self }
    }
}

impl<'m> Block<'m> {
    pub(crate) fn function(self) -> Value<'m> {
        // SAFETY: the block is live.
        self.module.value(unsafe { sys::GetBasicBlockParent(self.raw) })
    }

    pub(crate) fn as_value(self) -> Value<'m> {
        // SAFETY: the block is live.
        self.module.value(unsafe { sys::BasicBlockAsValue(self.raw) })
    }

    /// A snapshot of the instructions.
    pub(crate) fn instructions(self) -> Vec<Value<'m>> {
        // SAFETY: the block's own list.
        self.module.values(unsafe {
            sys::list(sys::GetFirstInstruction(self.raw), sys::GetNextInstruction)
        })
    }

    pub(crate) fn first(self) -> Option<Value<'m>> {
        // SAFETY: the block is live.
        self.module.optional(unsafe { sys::GetFirstInstruction(self.raw) })
    }

    pub(crate) fn phis(self) -> Vec<Value<'m>> {
        let instructions = std::iter::successors(self.first(), |instruction| instruction.next());
        instructions.take_while(|instruction| instruction.opcode() == Opcode::Phi).collect()
    }

    pub(crate) fn terminator(self) -> Value<'m> {
        // SAFETY: the block is live.
        self.module.value(unsafe { sys::GetBasicBlockTerminator(self.raw) })
    }

    /// The successor of each edge. A conditional branch's first is taken on true; a switch's is its
    /// default.
    pub(crate) fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().raw;
        // SAFETY: it is a terminator, and the indices are of its successors.
        let successor = |index| self.module.block(unsafe { sys::GetSuccessor(terminator, index) });
        // SAFETY: it is a terminator.
        (0..unsafe { sys::GetNumSuccessors(terminator) }).map(successor).collect()
    }

    /// The blocks with an edge to this one, each once.
    pub(crate) fn predecessors(self) -> Vec<Self> {
        self.as_value()
            .users()
            .into_iter()
            .filter(|user| user.is_instruction())
            .map(Value::block)
            .collect()
    }

    /// Redirects every edge to `old` to `new`. The caller must update the phis of both.
    pub(crate) fn redirect(self, old: Self, new: Self) {
        self.terminator().replace_operand(old.as_value(), new.as_value());
    }

    /// Redirects one edge, numbered as in [`Self::successors`]. The caller must update the phis.
    pub(crate) fn set_successor(self, index: usize, to: Self) {
        assert!(index < self.successors().len());
        // SAFETY: the edge exists.
        unsafe { sys::SetSuccessor(self.terminator().raw, index as u32, to.raw) }
    }

    /// Inserts an empty block before this one. If this was the entry, the new block becomes the
    /// entry.
    pub(crate) fn insert_before(self) -> Self {
        let context = self.module.raw_context();
        // SAFETY: the block is of this context.
        self.module
            .block(unsafe { sys::InsertBasicBlockInContext(context, self.raw, c"".as_ptr()) })
    }

    /// Removes `predecessor` from this block's phis. They are rebuilt, so their handles become
    /// invalid.
    pub(crate) fn remove_predecessor(self, predecessor: Self) {
        for phi in self.phis() {
            let mut incoming = phi.incoming();
            incoming.retain(|&(_, from)| from != predecessor);
            phi.with_incoming(&incoming);
        }
    }
}

impl<'m> Value<'m> {
    /// Splits the block before this instruction. The earlier instructions and the incoming edges
    /// move to a new block, which is returned without a terminator. This instruction's block keeps
    /// its successors.
    pub(crate) fn split_before(self) -> Block<'m> {
        assert_ne!(self.opcode(), Opcode::Phi);
        let tail = self.block();
        let head = tail.insert_before();
        for predecessor in tail.predecessors() {
            predecessor.redirect(tail, head);
        }
        let builder = Builder::at_end(head);
        while let Some(first) = tail.first().filter(|&first| first != self) {
            builder.take(first);
        }
        head
    }

    /// Splits the block before this instruction, and returns the jump that joins the two halves.
    pub(crate) fn start_block(self) -> Self {
        let head = self.split_before();
        Builder::at_end(head).jump(self.block());
        head.terminator()
    }

    /// Replaces this instruction's uses with a `freeze` of its result.
    pub(crate) fn freeze_result(self) {
        let users = self.users();
        let frozen = Builder::after(self).freeze(self);
        users.into_iter().for_each(|user| user.replace_operand(self, frozen));
    }
}

impl fmt::Debug for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_value().fmt(f)
    }
}
