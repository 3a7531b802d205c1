//! Relaxed atomic operations. Those that Vulkan lacks are loops round a compare-and-swap of the word.

use rspirv::dr::Operand;
use rspirv::spirv::{LoopControl, MemorySemantics, Op, Scope};
use sycl_abi::needs::Need;

use super::plain::View;
use super::{Memory, Place, Shape, Values};
use crate::diagnostic::Result;
use crate::llvm::{AtomicOp, IntPredicate, Opcode, Value};
use crate::target::spirv::assembler::{Pointer, Scalar, Word, ids};
use crate::target::spirv::scalar::{compare_integers, wrap};
use crate::target::spirv::untranslatable;

/// An operation, with its operands as integers.
#[derive(Clone, Copy)]
enum Operation<'a> {
    Load,
    Store(Word<'a>),
    Modify(AtomicOp, Word<'a>),
    CompareAndSwap { expected: Word<'a>, new: Word<'a> },
}

impl<'a> Operation<'a> {
    fn of<'m>(access: Value<'m>, values: Values<'_, 'a, 'm>) -> Result<Self> {
        let operand = |index| values(access.operand(index)).map(Word::to_bits);
        Ok(match access.opcode() {
            Opcode::Load => Self::Load,
            Opcode::Store => Self::Store(operand(0)?),
            Opcode::AtomicRmw => {
                Self::Modify(access.atomic_op().ok_or_else(|| untranslatable(access))?, operand(1)?)
            }
            _ => Self::CompareAndSwap { expected: operand(1)?, new: operand(2)? },
        })
    }

    /// The instruction that does this to a whole word, and its operands.
    fn instruction(self) -> Option<(Op, Vec<Word<'a>>)> {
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
            AtomicOp::Nand => None,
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

    /// What it leaves in a place of so many bits where it finds `old`.
    fn apply(self, old: Word<'a>, bits: u32) -> Word<'a> {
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
        }
    }
}

impl<'a, 'm> Memory<'a, 'm> {
    /// Returns the value that `access` found, unless it is a store.
    pub(super) fn atomic(
        &self,
        access: Value<'m>,
        place: Place<'a>,
        shape: Shape,
        values: Values<'_, 'a, 'm>,
    ) -> Result<Option<Word<'a>>> {
        if shape.alignment < shape.bytes {
            return Err(untranslatable(access));
        }
        let operation = Operation::of(access, values)?;
        let (ty, bits) = (shape.integer(), 8 * shape.bytes);
        let (word, shift, scope, need) = match place {
            Place::Buffer(address) => {
                let shift = (bits < 32).then(|| (address.resize(ty) & 3) << 3);
                let address = if bits < 32 { address & !3 } else { address };
                let word = self.in_buffer(address, ty, ty.bits() / 8, View::Coherent);
                (word, shift, Scope::Device, Need::GlobalAtomics64)
            }
            Place::Words(array, offset) if array.is_local() => {
                let (word, shift) = (array.element(offset.index(), ty), offset.shift());
                (word, (bits < 32).then_some(shift), Scope::Workgroup, Need::LocalAtomics64)
            }
            // No other work-item can reach private memory.
            Place::Words(..) => {
                let old = self.load(place, shape, false);
                self.store(place, shape, operation.apply(old.to_bits(), bits));
                return Ok((access.opcode() != Opcode::Store).then_some(old));
            }
        };
        if bits == 64 {
            self.interface.need(need);
        }
        let found = match (operation.instruction(), shift) {
            (Some((op, operands)), None) => self.relaxed(op, word, scope, &operands),
            _ => self.emulate(operation, word, scope, shift.unwrap_or(self.asm.u32(0)), bits),
        };
        Ok(found.filter(|_| access.opcode() != Opcode::Store).map(|found| found.cast(shape.ty)))
    }

    /// Applies `operation` to so many bits of `word`, from the bit `shift` up.
    fn emulate(
        &self,
        operation: Operation<'a>,
        word: Pointer,
        scope: Scope,
        shift: Word<'a>,
        bits: u32,
    ) -> Option<Word<'a>> {
        let asm = self.asm;
        let field = |word: Word<'a>| word >> shift & Scalar::Int(bits).mask();
        let first = self.relaxed(Op::AtomicLoad, word, scope, &[])?;
        if let Operation::Load = operation {
            return Some(field(first));
        }
        let guess = asm.variable_of(first);
        asm.repeat(LoopControl::NONE, || {
            let expected = asm.load(guess);
            let old = field(expected);
            let new = expected ^ (old ^ operation.apply(old, bits)) << shift;
            let found = self.relaxed(Op::AtomicCompareExchange, word, scope, &[new, expected])?;
            asm.when(found.equals(expected), || asm.leave());
            asm.store(guess, found);
            Some(old)
        })
    }

    /// One atomic instruction, and its result unless it is a store.
    pub(super) fn relaxed(
        &self,
        op: Op,
        word: Pointer,
        scope: Scope,
        values: &[Word<'a>],
    ) -> Option<Word<'a>> {
        let relaxed = self.semantics(MemorySemantics::empty());
        let mut operands = vec![Operand::IdRef(word.id), self.scope(scope), relaxed.clone()];
        operands.extend((op == Op::AtomicCompareExchange).then_some(relaxed));
        operands.extend(ids(values.iter().map(|value| value.id())));
        if op == Op::AtomicStore {
            self.asm.perform(op, operands);
            return None;
        }
        Some(self.asm.compute(op, word.pointee, operands))
    }
}
