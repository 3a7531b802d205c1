//! Atomic operations, for both flavours. Those that SPIR-V lacks become compare-and-swap loops on the containing word.

use rspirv::spirv::{LoopControl, Op};

use super::assembler::{Assembler, Scalar, SsaValue};
use super::scalar::{compare_integers, wrap};
use super::untranslatable;
use crate::diagnostic::Result;
use crate::llvm::{AtomicOp, IntPredicate, Opcode, Value};

/// An operation, with its operands as integers.
#[derive(Clone, Copy)]
pub(super) enum Operation<'a> {
    Load,
    Store(SsaValue<'a>),
    Modify(AtomicOp, SsaValue<'a>),
    CompareAndSwap { expected: SsaValue<'a>, new: SsaValue<'a> },
}

impl<'a> Operation<'a> {
    pub(super) fn of<'m>(
        access: Value<'m>,
        values: &dyn Fn(Value<'m>) -> Result<SsaValue<'a>>,
    ) -> Result<Self> {
        let operand = |index| values(access.operand(index)).map(SsaValue::to_bits);
        Ok(match access.opcode() {
            Opcode::Load => Self::Load,
            Opcode::Store => Self::Store(operand(0)?),
            Opcode::AtomicRmw => {
                Self::Modify(access.atomic_op().ok_or_else(|| untranslatable(access))?, operand(1)?)
            }
            _ => Self::CompareAndSwap { expected: operand(1)?, new: operand(2)? },
        })
    }

    /// The SPIR-V instruction that does this to a whole word, if there is one, and its operands.
    fn instruction(self) -> Option<(Op, Vec<SsaValue<'a>>)> {
        let modification = |op| match op {
            AtomicOp::Xchg => Some(Op::AtomicExchange),
            AtomicOp::Add => Some(Op::AtomicIAdd),
            AtomicOp::Sub => Some(Op::AtomicISub),
            AtomicOp::And => Some(Op::AtomicAnd),
            AtomicOp::Or => Some(Op::AtomicOr),
            AtomicOp::Xor => Some(Op::AtomicXor),
            AtomicOp::Max => Some(Op::AtomicSMax),
            AtomicOp::Min => Some(Op::AtomicSMin),
            AtomicOp::UMax => Some(Op::AtomicUMax),
            AtomicOp::UMin => Some(Op::AtomicUMin),
            AtomicOp::Nand | AtomicOp::FAdd => None,
        };
        Some(match self {
            Self::Load => (Op::AtomicLoad, Vec::new()),
            Self::Store(value) => (Op::AtomicStore, vec![value]),
            Self::Modify(op, value) => (modification(op)?, vec![value]),
            Self::CompareAndSwap { expected, new } => {
                (Op::AtomicCompareExchange, vec![new, expected])
            }
        })
    }

    /// The value that this leaves in a location of `bits` bits which held `old`.
    pub(super) fn apply(self, old: SsaValue<'a>, bits: u32) -> SsaValue<'a> {
        let (op, value) = match self {
            Self::Load => return old,
            Self::Store(value) => return value,
            Self::CompareAndSwap { expected, new } => return old.equals(expected).select(new, old),
            Self::Modify(op, value) => (op, value),
        };
        let keep_if = |predicate| compare_integers(predicate, bits, old, value).select(old, value);
        match op {
            AtomicOp::Xchg => value,
            AtomicOp::Add => wrap(old + value, bits),
            AtomicOp::Sub => wrap(old - value, bits),
            AtomicOp::And => old & value,
            AtomicOp::Nand => wrap(!(old & value), bits),
            AtomicOp::Or => old | value,
            AtomicOp::Xor => old ^ value,
            AtomicOp::Max => keep_if(IntPredicate::Sgt),
            AtomicOp::Min => keep_if(IntPredicate::Slt),
            AtomicOp::UMax => keep_if(IntPredicate::Ugt),
            AtomicOp::UMin => keep_if(IntPredicate::Ult),
            AtomicOp::FAdd => {
                let float = Scalar::Float(bits);
                (old.cast(float) + value.cast(float)).to_bits()
            }
        }
    }

    /// Emits the operation on `bits` bits of a word, starting at bit `shift` if they are not the whole word.
    /// `instruction` emits one atomic instruction on that word. Returns the old value, if the operation reads.
    pub(super) fn perform(
        self,
        asm: &'a Assembler,
        bits: u32,
        shift: Option<SsaValue<'a>>,
        instruction: impl Fn(Op, &[SsaValue<'a>]) -> Option<SsaValue<'a>>,
    ) -> Option<SsaValue<'a>> {
        if let (Some((op, operands)), None) = (self.instruction(), shift) {
            return instruction(op, &operands);
        }
        let shift = shift.unwrap_or(asm.constant(Scalar::Int(bits.max(32)), 0));
        let field = |word: SsaValue<'a>| word >> shift & Scalar::Int(bits).mask();
        let first = instruction(Op::AtomicLoad, &[])?;
        if let Self::Load = self {
            return Some(field(first));
        }
        let guess = asm.variable_of(first);
        asm.emit_loop(LoopControl::NONE, || {
            let expected = asm.load(guess);
            let old = field(expected);
            let new = expected ^ (old ^ self.apply(old, bits)) << shift;
            let found = instruction(Op::AtomicCompareExchange, &[new, expected])?;
            asm.if_then(found.equals(expected), || asm.break_loop());
            asm.store(guess, found);
            Some(old)
        })
    }
}
