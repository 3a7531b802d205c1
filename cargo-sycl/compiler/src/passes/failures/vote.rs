//! Lets a group leave together where any two barriers can meet, as in PTX.
//!
//! Each barrier also asks whether an item has failed. A failed item goes to a barrier of its own to say
//! so; if the others have no barrier left, they release it by returning.

use super::record;
use crate::builtin::{self, Builtin};
use crate::llvm::{Builder, Module};

pub(super) fn run(module: &Module) {
    let barriers = super::barriers(module);
    let leave = builtin::kernel(module).append_block();
    Builder::at_end(leave).ret(None);
    for barrier in barriers {
        let builder = Builder::at_end(barrier.split_before());
        builder.branch(
            Builtin::VotingBarrier.call(&builder, &[module.bool(false)]),
            leave,
            barrier.block(),
        );
        barrier.erase();
    }
    let builder = Builder::at_end(record::gather_failures(module));
    Builtin::VotingBarrier.call(&builder, &[module.bool(true)]);
    builder.jump(leave);
}
