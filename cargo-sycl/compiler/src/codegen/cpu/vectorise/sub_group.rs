//! Vectorises the cross-lane builtins: lane ids, ballots and shuffles.

use super::affine::Affine;
use super::emitter::{Emitter, Vectorised};
use crate::ir::builtin::Builtin;
use crate::llvm::{IntPredicate, Opcode, Value};

impl<'m> Emitter<'_, 'm> {
    /// `None` if `builtin` is not a cross-lane one.
    pub(super) fn cross_lane(&self, builtin: Builtin, old: Value<'m>) -> Option<Vectorised<'m>> {
        let builder = &self.builder;
        let uniform = |value| Vectorised::Affine(Affine::uniform(value));
        let votes = || {
            let votes = self.logical_and(self.mask, builder.freeze(self.vector(old.operand(0))));
            builder.resize(self.bits(votes), old.ty())
        };
        Some(match builtin {
            Builtin::PacketLane => {
                Vectorised::Affine(Affine { first: old.ty().zero(), stride: 1, is_valid: None })
            }
            Builtin::AssumeUniform => {
                uniform(self.in_lane(old.operand(0), self.lowest(self.bits(self.mask))))
            }
            Builtin::Ballot if old.operand(1).as_u64() == Some(0) => uniform(votes()),
            Builtin::Ballot => uniform(old.ty().zero()),
            Builtin::CountLanes => uniform(self.intrinsic("llvm.ctpop", &[votes()])),
            Builtin::Shuffle if let Some(lane) = self.uniform(old.operand(1)) => {
                uniform(builder.freeze(self.in_lane(old.operand(0), lane)))
            }
            Builtin::Shuffle | Builtin::ShuffleXor | Builtin::ShuffleUp => {
                let shuffled = self.shuffle(builtin, old);
                match self.shapes.stride(old) {
                    Some(_) => uniform(builder.extract(shuffled, 0)),
                    None => Vectorised::Vector(shuffled, None),
                }
            }
            _ => return None,
        })
    }

    /// LLVM matches this to one permute instruction, whether or not the indices are constant.
    fn shuffle(&self, builtin: Builtin, old: Value<'m>) -> Value<'m> {
        let (builder, own) = (&self.builder, self.steps(old.ty(), 1));
        // A shuffled word may contain padding, which is undefined.
        let [words, operand] = [0, 1].map(|index| builder.freeze(self.vector(old.operand(index))));
        let sources = match builtin {
            Builtin::ShuffleXor => builder.binary(Opcode::Xor, own, operand),
            Builtin::ShuffleUp => {
                let exists = builder.compare(IntPredicate::Uge, own, operand);
                builder.select(exists, builder.binary(Opcode::Sub, own, operand), own)
            }
            _ => operand,
        };
        (0..self.width()).fold(words.ty().poison(), |result, lane| {
            builder.insert(result, lane, builder.lane(words, builder.extract(sources, lane)))
        })
    }
}
