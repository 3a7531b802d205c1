//! A pointer with its alignment and flags, for splitting a load, store or copy into smaller accesses.

use crate::ir::expr::Expr;
use crate::llvm::{Opcode, Type, Value, common_alignment};

/// The widest legal access, in bytes.
pub(super) const WIDEST: u64 = 8;

#[derive(Clone, Copy)]
pub(super) struct Access<'m> {
    pub(super) pointer: Expr<'m>,
    pub(super) alignment: u64,
    volatile: bool,
    invariant: bool,
}

impl<'m> Access<'m> {
    pub(super) fn new(pointer: Expr<'m>, alignment: u32, volatile: bool) -> Self {
        Self { pointer, alignment: alignment.into(), volatile, invariant: false }
    }

    /// The access of a load or a store. `None` if it is atomic, and so cannot be split.
    pub(super) fn of(instruction: Value<'m>) -> Option<Self> {
        let pointer =
            instruction.accessed_pointer().filter(|_| instruction.ordering().is_none())?;
        let pointer = Expr::before(instruction, pointer);
        let invariant =
            instruction.opcode() == Opcode::Load && instruction.has_metadata("invariant.load");
        Some(Self {
            invariant,
            ..Self::new(pointer, instruction.alignment(), instruction.is_volatile())
        })
    }

    /// The same access, `offset` bytes further on.
    pub(super) fn at(self, offset: u64) -> Self {
        let pointer = self.pointer.with(self.pointer.builder().offset(self.pointer.value, offset));
        Self { pointer, alignment: common_alignment(self.alignment, offset), ..self }
    }

    /// The access of element `index` of an array of `size`-byte elements. Code is inserted at `index`'s insertion
    /// point.
    pub(super) fn element(self, index: Expr<'m>, size: u64) -> Self {
        let ty = index.module().int(8 * size as u32);
        let pointer = index.builder().element(ty, self.pointer.value, index.resize(64).value);
        Self { pointer: index.with(pointer), alignment: self.alignment.min(size), ..self }
    }

    pub(super) fn load(self, ty: Type<'m>) -> Expr<'m> {
        let load = self.pointer.builder().load(ty, self.pointer.value, self.alignment as u32);
        load.set_volatile(self.volatile);
        if self.invariant {
            load.set_metadata("invariant.load", &[]);
        }
        self.pointer.with(load)
    }

    pub(super) fn store(self, term: Expr<'m>) {
        let builder = self.pointer.builder();
        builder
            .store(term.value, self.pointer.value, self.alignment as u32)
            .set_volatile(self.volatile);
    }
}

/// The offsets and sizes of the fewest aligned pieces that cover exactly `length` bytes.
pub(super) fn pieces(length: u64, alignment: u64) -> impl Iterator<Item = (u64, u64)> {
    let piece_at = move |offset: u64| {
        let fitting = 1 << (length - offset).checked_ilog2()?;
        Some((offset, alignment.min(WIDEST).min(fitting)))
    };
    std::iter::successors(piece_at(0), move |&(offset, size)| piece_at(offset + size))
}
