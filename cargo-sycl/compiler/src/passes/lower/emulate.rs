//! Emulates asynchronous copies and [`Builtin::MatchByte`] on a target that has no instructions for them.
//!
//! The device library writes each copy to work-group memory in two ways: as an asynchronous start and wait, and as a
//! load and a later store. This pass keeps one of the two. A match becomes a ballot for each bit.

use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::capabilities::NativeOps;
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Value};

pub(crate) fn run(module: &mut Module, native: NativeOps) -> Result<()> {
    if !native.match_byte {
        Builtin::MatchByte.calls(module).into_iter().for_each(match_by_ballots);
    }
    if !native.async_copies {
        for builtin in [Builtin::StartCopy, Builtin::FinishCopies] {
            builtin.calls(module).into_iter().for_each(Value::erase);
        }
    }
    if Builtin::CopiesAreAsynchronous.is_called_in(module) {
        for call in Builtin::CopiesAreAsynchronous.calls(module) {
            call.replace(module.bool(native.async_copies));
        }
        // Merge the blocks now, so that no later pass sinks a copy's load into the block of its store.
        module.run("function(simplifycfg)", None)?;
    }
    Ok(())
}

fn match_by_ballots(call: Value<'_>) {
    let (builder, module) = (Builder::before(call), call.module());
    let ballot = |vote| Builtin::Ballot.call(&builder, &[vote, module.u32(0)]);
    let same = (0..8).fold(ballot(module.bool(true)), |same, bit| {
        let own = builder.binary(Opcode::And, call.operand(0), module.u32(1 << bit));
        let is_set = builder.compare(IntPredicate::Ne, own, module.u32(0));
        let flip = builder.select(is_set, module.u32(0), module.u32(u32::MAX));
        builder.binary(Opcode::And, same, builder.binary(Opcode::Xor, ballot(is_set), flip))
    });
    call.replace(same);
}
