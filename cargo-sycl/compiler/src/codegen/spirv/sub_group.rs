//! Translates shuffles and ballots, which are the same instructions in both flavours.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GroupOperation, Op, Scope};

use super::assembler::{Assembler, SsaValue, U32, ids};
use crate::ir::builtin::Builtin;

/// `None` for any other builtin.
pub(super) fn operation<'a>(
    asm: &'a Assembler,
    builtin: Builtin,
    arguments: &[SsaValue<'a>],
) -> Option<SsaValue<'a>> {
    let scope = || Operand::IdScope(asm.u32(Scope::Subgroup as u32).id());
    let ballot = |vote: SsaValue<'a>| {
        asm.require(Capability::GroupNonUniformBallot);
        let words =
            asm.declare(Op::TypeVector, None, vec![Operand::IdRef(asm.ty(U32)), 4u32.into()]);
        let operands = vec![scope(), Operand::IdRef(vote.id())];
        Operand::IdRef(asm.emit(Op::GroupNonUniformBallot, words, operands))
    };
    let (op, operands) = match (builtin, arguments) {
        (Builtin::Shuffle, &[word, lane]) => {
            asm.require(Capability::GroupNonUniformShuffle);
            (Op::GroupNonUniformShuffle, [vec![scope()], ids([word.id(), lane.id()])].concat())
        }
        (Builtin::Ballot, &[vote, word]) => {
            (Op::CompositeExtract, vec![ballot(vote), (word.as_constant()? as u32).into()])
        }
        (Builtin::CountLanes, &[vote]) => {
            let operands = vec![scope(), GroupOperation::Reduce.into(), ballot(vote)];
            (Op::GroupNonUniformBallotBitCount, operands)
        }
        _ => return None,
    };
    Some(asm.emit_scalar(op, U32, operands))
}
