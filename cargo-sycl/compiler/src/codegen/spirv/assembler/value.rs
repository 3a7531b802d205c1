//! Scalar SSA values. Rust's operators on them emit instructions, with simple constant folding.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use rspirv::dr::Operand;
use rspirv::spirv::Op;

use super::{Assembler, Id, Scalar, U32, ids};
use crate::ir::workarounds::Workarounds;

/// A scalar SSA value. It may be used wherever it is certain to have been computed, even outside its scope.
#[derive(Clone, Copy)]
pub(crate) struct SsaValue<'a> {
    pub(crate) asm: &'a Assembler,
    pub(crate) ty: Scalar,
    pub(super) id: Id,
    /// The index of the block that defines it.
    pub(super) home: Option<usize>,
    /// Its bits, if it is a constant.
    pub(super) known: Option<u64>,
}

/// The right operand of an operation: a value, or the bits of a constant that takes the left operand's type.
pub(crate) trait RightOperand<'a> {
    fn into_value(self, first: SsaValue<'a>) -> SsaValue<'a>;
}

impl<'a> RightOperand<'a> for SsaValue<'a> {
    fn into_value(self, _: SsaValue<'a>) -> SsaValue<'a> {
        self
    }
}

impl<'a> RightOperand<'a> for u64 {
    fn into_value(self, first: SsaValue<'a>) -> SsaValue<'a> {
        first.constant(self)
    }
}

impl Assembler {
    /// The constant with these bits, truncated to the type. A constant pointer is null.
    pub(crate) fn constant(&self, ty: Scalar, bits: u64) -> SsaValue<'_> {
        let bits = bits & ty.mask();
        let (op, literal) = match ty.bits() {
            _ if matches!(ty, Scalar::Pointer(_)) => (Op::ConstantNull, None),
            1 => (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, None),
            64 => (Op::Constant, Some(Operand::LiteralBit64(bits))),
            _ => (Op::Constant, Some(Operand::LiteralBit32(bits as u32))),
        };
        let id = self.declare(op, Some(self.ty(ty)), literal.into_iter().collect());
        SsaValue { known: Some(bits), ..self.unscoped(id, ty) }
    }

    pub(crate) fn u32(&self, value: u32) -> SsaValue<'_> {
        self.constant(U32, value.into())
    }
}

impl<'a> SsaValue<'a> {
    /// The id by which the next instruction can refer to this value. This may emit a reload.
    pub(crate) fn id(self) -> Id {
        self.home.map_or(self.id, |home| self.asm.id_in_scope(self.id, self.ty, home))
    }

    pub(crate) fn as_constant(self) -> Option<u64> {
        self.known
    }

    /// A constant of this value's type.
    pub(crate) fn constant(self, bits: u64) -> Self {
        self.asm.constant(self.ty, bits)
    }

    pub(crate) fn unary(self, op: Op, ty: Scalar) -> Self {
        self.asm.emit_scalar(op, ty, ids([self.id()]))
    }

    /// An operation whose result has this value's type.
    pub(crate) fn binary(self, op: Op, right: impl RightOperand<'a>) -> Self {
        let right = right.into_value(self);
        // Drivers do not validate an image, and some abort the process on this mistake.
        let shifts = [Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic];
        assert!(
            self.ty == right.ty || shifts.contains(&op),
            "the operands of {op:?} differ in type"
        );
        let folded = self.fold(op, right);
        folded.unwrap_or_else(|| self.asm.emit_scalar(op, self.ty, ids([self.id(), right.id()])))
    }

    fn fold(self, op: Op, right: Self) -> Option<Self> {
        use Op::{ShiftLeftLogical as Left, ShiftRightArithmetic, ShiftRightLogical as Right};
        let bits = match (op, self.known, right.known) {
            (
                Op::IAdd | Op::ISub | Op::BitwiseOr | Left | Right | ShiftRightArithmetic,
                _,
                Some(0),
            )
            | (Op::IMul, _, Some(1)) => return Some(self),
            (Op::IAdd | Op::BitwiseOr, Some(0), _) => return Some(right),
            (Op::BitwiseAnd, _, Some(mask)) if mask == self.ty.mask() => return Some(self),
            (Op::IAdd, Some(a), Some(b)) => a.wrapping_add(b),
            (Op::IMul, Some(a), Some(b)) => a.wrapping_mul(b),
            (Op::BitwiseAnd, Some(a), Some(b)) => a & b,
            (Op::BitwiseXor, Some(a), Some(b)) => a ^ b,
            (Left, Some(a), Some(b @ ..64)) => a << b,
            (Right, Some(a), Some(b @ ..64)) => a >> b,
            (ShiftRightArithmetic, Some(a), Some(b)) if b < self.ty.bits().into() => {
                let unused = u64::from(64 - self.ty.bits());
                ((a << unused).cast_signed() >> (unused + b)).cast_unsigned()
            }
            _ => return None,
        };
        Some(self.constant(bits))
    }

    pub(crate) fn compare(self, op: Op, right: impl RightOperand<'a>) -> Self {
        self.asm.emit_scalar(op, Scalar::Bool, ids([self.id(), right.into_value(self).id()]))
    }

    pub(crate) fn equals(self, right: impl RightOperand<'a>) -> Self {
        self.compare(Op::IEqual, right)
    }

    pub(crate) fn differs(self, right: impl RightOperand<'a>) -> Self {
        self.compare(Op::INotEqual, right)
    }

    /// Compares as unsigned.
    pub(crate) fn below(self, right: impl RightOperand<'a>) -> Self {
        self.compare(Op::ULessThan, right)
    }

    /// Whether an integer's top bit is set.
    pub(crate) fn is_negative(self) -> Self {
        self.compare(Op::SLessThan, 0)
    }

    /// An arithmetic right shift.
    pub(crate) fn shift_signed(self, amount: impl RightOperand<'a>) -> Self {
        self.binary(Op::ShiftRightArithmetic, amount)
    }

    /// `OpSelect`, with this value as the condition.
    pub(crate) fn select(self, then: Self, otherwise: impl RightOperand<'a>) -> Self {
        let operands = ids([self.id(), then.id(), otherwise.into_value(then).id()]);
        self.asm.emit_scalar(Op::Select, then.ty, operands)
    }

    /// Truncates or zero-extends an integer or a boolean to an integer type.
    pub(crate) fn resize(self, ty: Scalar) -> Self {
        match self.known {
            _ if self.ty == ty => self,
            // The 8- and 16-bit storage capabilities allow no constants of those types.
            Some(bits) if ty.bits() >= 32 => self.asm.constant(ty, bits),
            _ if self.ty == Scalar::Bool => self.select(self.asm.constant(ty, 1), 0),
            _ => self.unary(Op::UConvert, ty),
        }
    }

    /// A bitcast.
    pub(crate) fn cast(self, ty: Scalar) -> Self {
        match self.known {
            _ if self.ty == ty => self,
            Some(bits) => self.asm.constant(ty, bits),
            None => self.unary(Op::Bitcast, ty),
        }
    }

    /// A bitcast to an integer.
    pub(crate) fn to_bits(self) -> Self {
        self.cast(Scalar::Int(self.ty.bits()))
    }

    /// The low and high halves of a 64-bit integer.
    pub(crate) fn halves(self) -> [Self; 2] {
        [self.resize(U32), (self >> 32).resize(U32)]
    }
}

/// Implements each operator by its integer instruction, or by another for floats or booleans.
macro_rules! operators {
    ($($operator:ident $method:ident: $integer:ident $(, $other:pat => $op:ident)?;)*) => {$(
        impl<'a, R: RightOperand<'a>> $operator<R> for SsaValue<'a> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                $(if let $other = self.ty {
                    return self.binary(Op::$op, right);
                })?
                self.binary(Op::$integer, right)
            }
        }
    )*};
}

operators! {
    Add add: IAdd, Scalar::Float(_) => FAdd;
    Sub sub: ISub, Scalar::Float(_) => FSub;
    Mul mul: IMul, Scalar::Float(_) => FMul;
    BitAnd bitand: BitwiseAnd, Scalar::Bool => LogicalAnd;
    BitOr bitor: BitwiseOr, Scalar::Bool => LogicalOr;
    BitXor bitxor: BitwiseXor, Scalar::Bool => LogicalNotEqual;
    Shl shl: ShiftLeftLogical;
    Shr shr: ShiftRightLogical;
}

impl Not for SsaValue<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.ty {
            Scalar::Bool if self.asm.works_around(Workarounds::AVOID_LOGICAL_NOT) => {
                self.binary(Op::LogicalNotEqual, 1)
            }
            Scalar::Bool => self.unary(Op::LogicalNot, self.ty),
            _ => self.binary(Op::BitwiseXor, u64::MAX),
        }
    }
}

impl Neg for SsaValue<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self.ty {
            Scalar::Float(_) => self.unary(Op::FNegate, self.ty),
            _ => self.constant(0).binary(Op::ISub, self),
        }
    }
}
