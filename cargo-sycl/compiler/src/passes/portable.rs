//! Replaces the operations that only PTX has an instruction for.
//!
//! The library writes each copy to work-group memory both ways: as a start and a wait, and as a load and
//! a later store. This leaves the first for PTX and the second for all else, where a match of bytes also
//! becomes a ballot for each bit.

use sycl_abi::table::ImageFormat;

use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Value};

pub(crate) fn run(module: &mut Module, format: ImageFormat) -> Result<()> {
    let is_native = format == ImageFormat::Ptx;
    if !is_native {
        Builtin::MatchByte.calls(module).into_iter().for_each(match_by_ballots);
        for builtin in [Builtin::StartCopy, Builtin::FinishCopies] {
            builtin.calls(module).into_iter().for_each(Value::erase);
        }
    }
    if Builtin::CopiesAreAsynchronous.is_called_in(module) {
        for call in Builtin::CopiesAreAsynchronous.calls(module) {
            call.replace(module.bool(is_native));
        }
        // Once they are in one block, no pass moves a load down to its store.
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
