//! Barriers through which a work-group learns whether a condition is true of any of its items.

use crate::ir::builtin::{self, Builtin, LOCAL_MEMORY};
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Ordering, Value};
use crate::transform::demote::Slot;

/// The first words of work-group memory, which several items may write at once.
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

    /// Ends the block `at` with a barrier, across which the flag `index` says whether `condition` is true
    /// of any item. Returns where to go on, and the answer.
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

/// A way to ask again and again, at one barrier each time, until the answer is yes.
#[derive(Clone, Copy)]
pub(super) enum Poll<'m> {
    /// The target's barrier takes a vote.
    Native,
    /// Polls take turns at two flags, so that an item that is still reading one answer cannot see the next.
    Flags(Flags<'m>, Slot<'m>),
}

impl<'m> Poll<'m> {
    /// `start` is where the whole group is before its first poll.
    pub(super) fn new(start: &Builder<'m>, native: bool) -> Self {
        if native {
            return Self::Native;
        }
        let module = start.module();
        let (flags, turn) = (Flags::of(module), Slot::new(builtin::kernel(module), module.int(32)));
        turn.store(start, module.u32(0));
        (0..2).for_each(|index| flags.set(start, module.u32(index), module.u32(0)));
        Builtin::Barrier.call(start, &[]);
        Self::Flags(flags, turn)
    }

    /// Like [`Flags::any`].
    pub(super) fn any(self, at: Block<'m>, condition: Value<'m>) -> (Builder<'m>, Value<'m>) {
        let builder = Builder::at_end(at);
        let Self::Flags(flags, turn) = self else {
            let any = Builtin::VotingBarrier.call(&builder, &[condition]);
            return (builder, any);
        };
        let index = turn.load(&builder);
        turn.store(&builder, builder.binary(Opcode::Xor, index, index.module().u32(1)));
        flags.any(at, index, condition)
    }
}
