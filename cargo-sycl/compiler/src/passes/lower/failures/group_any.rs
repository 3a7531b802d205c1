//! A barrier that also tells a work-group whether a condition holds in any of its work-items, like CUDA's
//! `__syncthreads_or`.

use crate::ir::builtin::{self, Builtin, LOCAL_MEMORY};
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Ordering, Value};
use crate::transform::demote::Slot;

/// The first words of work-group memory, which several work-items may write at once.
#[derive(Clone, Copy)]
pub(super) struct Flags<'m>(Value<'m>);

impl<'m> Flags<'m> {
    pub(super) fn of(module: &'m Module) -> Self {
        Self(module.global(LOCAL_MEMORY).expect("room was reserved"))
    }

    pub(super) fn get(self, builder: &Builder<'m>, index: Value<'m>) -> Value<'m> {
        let word = builder.module().int(32);
        builder.load(word, builder.element(word, self.0, index), 4)
    }

    pub(super) fn set(self, builder: &Builder<'m>, index: Value<'m>, value: Value<'m>) {
        let word = builder.element(builder.module().int(32), self.0, index);
        builder.store(value, word, 4).set_ordering(Some(Ordering::Relaxed));
    }

    /// Appends to the block `at` a barrier, across which flag `index` accumulates `condition` over the work-group.
    /// Returns a builder for the code that follows, and the result.
    pub(super) fn any(
        self,
        at: Block<'m>,
        index: Value<'m>,
        condition: Value<'m>,
    ) -> (Builder<'m>, Value<'m>) {
        let module = index.module();
        let [raise, wait] = [(); 2].map(|()| at.function().append_block());
        Builder::at_end(at).branch(condition, raise, wait);
        let builder = Builder::at_end(raise);
        self.set(&builder, index, module.u32(1));
        builder.jump(wait);
        let builder = Builder::at_end(wait);
        Builtin::Barrier.call(&builder, &[]);
        let any = builder.compare(IntPredicate::Ne, self.get(&builder, index), module.u32(0));
        (builder, any)
    }
}

/// A work-group vote that costs one barrier, and may be repeated until its result is true.
#[derive(Clone, Copy)]
pub(super) enum GroupAny<'m> {
    /// The target has [`Builtin::VotingBarrier`].
    Native,
    /// Votes alternate between two flags, so that a work-item that is still reading one result cannot see the next.
    Flags(Flags<'m>, Slot<'m>),
}

impl<'m> GroupAny<'m> {
    /// `start` must be a point that the whole work-group passes before its first vote.
    pub(super) fn new(start: &Builder<'m>, voting_barrier: bool) -> Self {
        if voting_barrier {
            return Self::Native;
        }
        let module = start.module();
        let (flags, parity) =
            (Flags::of(module), Slot::new(builtin::kernel(module), module.int(32)));
        parity.store(start, module.u32(0));
        (0..2).for_each(|index| flags.set(start, module.u32(index), module.u32(0)));
        Builtin::Barrier.call(start, &[]);
        Self::Flags(flags, parity)
    }

    /// Like [`Flags::any`].
    pub(super) fn any(self, at: Block<'m>, condition: Value<'m>) -> (Builder<'m>, Value<'m>) {
        let builder = Builder::at_end(at);
        let Self::Flags(flags, parity) = self else {
            let any = Builtin::VotingBarrier.call(&builder, &[condition]);
            return (builder, any);
        };
        let index = parity.load(&builder);
        parity.store(&builder, builder.binary(Opcode::Xor, index, index.module().u32(1)));
        flags.any(at, index, condition)
    }
}
