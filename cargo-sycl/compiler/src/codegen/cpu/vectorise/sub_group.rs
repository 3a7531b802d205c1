//! The builtins through which lanes learn of each other.

use super::affine::Line;
use super::emitter::{Emitter, Lanes};
use crate::ir::builtin::Builtin;
use crate::llvm::{IntPredicate, Opcode, Value};

impl<'m> Emitter<'_, 'm> {
    /// `None` if `builtin` is not one of them.
    pub(super) fn across_lanes(&self, builtin: Builtin, old: Value<'m>) -> Option<Lanes<'m>> {
        let builder = &self.builder;
        let uniform = |value| Lanes::Line(Line::uniform(value));
        let votes = || {
            let votes = self.both(self.mask, builder.freeze(self.vector(old.operand(0))));
            builder.resize(self.bits(votes), old.ty())
        };
        Some(match builtin {
            Builtin::PacketLane => {
                Lanes::Line(Line { first: old.ty().zero(), stride: 1, holds: None })
            }
            Builtin::Agreed => {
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
                    None => Lanes::Vector(shuffled, None),
                }
            }
            _ => return None,
        })
    }

    /// LLVM makes one permutation of this, whether or not the lanes are constants.
    fn shuffle(&self, builtin: Builtin, old: Value<'m>) -> Value<'m> {
        let (builder, own) = (&self.builder, self.steps(old.ty(), 1));
        // A word may hold padding.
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
