//! Translates LLVM's arithmetic, comparisons and casts, for both flavours.
//!
//! An `i1` is a `bool`. An `i8` or an `i16` is held zero-extended in 32 bits, so that a device needs no narrow
//! arithmetic. A pointer is an integer of its width.

use rspirv::spirv::Op;

use super::assembler::{Scalar, SsaValue, U32};
use super::{float, integer};
use crate::ir::builtin::Builtin;
use crate::llvm::{FloatPredicate, IntPredicate, Opcode, Type, TypeKind, Value};

/// The SPIR-V type that holds values of the LLVM type `ty`.
pub(super) fn register(ty: Type<'_>) -> Option<Scalar> {
    match ty.kind() {
        TypeKind::Int(1) => Some(Scalar::Bool),
        TypeKind::Int(8 | 16 | 32) => Some(U32),
        TypeKind::Int(64) | TypeKind::Pointer(_) => Some(Scalar::Int(ty.bits())),
        TypeKind::Float(bits @ (32 | 64)) => Some(Scalar::Float(bits)),
        _ => None,
    }
}

/// A value zero-extended to an integer of at least 32 bits.
pub(super) fn unsigned(word: SsaValue<'_>) -> SsaValue<'_> {
    if word.ty == Scalar::Bool { word.resize(U32) } else { word.to_bits() }
}

/// A value of `bits` bits, sign-extended to an integer of at least 32.
pub(super) fn signed(word: SsaValue<'_>, bits: u32) -> SsaValue<'_> {
    let word = unsigned(word);
    let unused = u64::from(word.ty.bits() - bits);
    (word << unused).shift_signed(unused)
}

/// Truncates an integer to `bits` bits, in the representation that [`register`] gives.
pub(super) fn wrap(word: SsaValue<'_>, bits: u32) -> SsaValue<'_> {
    let low = word.resize(Scalar::Int(bits.max(32))) & Scalar::Int(bits).mask();
    if bits == 1 { low.differs(0) } else { low }
}

/// Truncates or sign-extends an integer of `from` bits.
pub(super) fn resize_signed(word: SsaValue<'_>, from: u32, to: u32) -> SsaValue<'_> {
    let word = if from < to { signed(word, from) } else { unsigned(word) };
    wrap(if word.ty.bits() < to { word.unary(Op::SConvert, Scalar::Int(to)) } else { word }, to)
}

/// Translates `value`, given its operands, if it is arithmetic, a comparison or a cast.
pub(super) fn translate<'a>(value: Value<'_>, operands: &[SsaValue<'a>]) -> Option<SsaValue<'a>> {
    let bits = value.operand(0).ty().bits();
    match (value.opcode(), operands) {
        (Opcode::Select, &[condition, then, otherwise]) => Some(condition.select(then, otherwise)),
        (Opcode::ICmp, &[a, b]) => Some(compare_integers(value.int_predicate(), bits, a, b)),
        (Opcode::FCmp, &[a, b]) => Some(compare_floats(value.float_predicate(), a, b)),
        (Opcode::FNeg, &[a]) if only_feeds_arithmetic(value) => Some(-a),
        (Opcode::FNeg, &[a]) => Some((a.to_bits() ^ 1 << (bits - 1)).cast(a.ty)),
        (opcode, &[a, b]) => binary(opcode, bits, a, b),
        (opcode, &[a]) => cast(opcode, bits, a, value.ty()),
        _ => None,
    }
}

/// Translates `call`, given its arguments, if it calls a supported intrinsic.
pub(super) fn intrinsic<'a>(call: Value<'_>, arguments: &[SsaValue<'a>]) -> Option<SsaValue<'a>> {
    if let Some(builtin) = Builtin::called_by(call) {
        return float::approximation(builtin, arguments);
    }
    let symbol = call.callee()?.name();
    let name = symbol.strip_prefix("llvm.").or_else(|| symbol.strip_prefix("sycl."))?;
    let (name, _) = name.rsplit_once('.')?;
    match call.ty().kind() {
        TypeKind::Int(bits) => integer::intrinsic(name, bits, arguments),
        _ => float::intrinsic(name, call, arguments),
    }
}

/// Whether the payload of `value` is unobservable if it is a NaN. `OpFNegate` and `FAbs` are free, but may change a
/// payload.
pub(super) fn only_feeds_arithmetic(value: Value<'_>) -> bool {
    use Opcode::{FAdd, FCmp, FDiv, FMul, FSub};
    value.users().into_iter().all(|user| {
        matches!(user.opcode(), FAdd | FSub | FMul | FDiv | FCmp)
            || user.calls_prefix("llvm.fma.")
            || user.calls_prefix("llvm.fmuladd.")
    })
}

fn binary<'a>(opcode: Opcode, bits: u32, a: SsaValue<'a>, b: SsaValue<'a>) -> Option<SsaValue<'a>> {
    let plain = |op| unsigned(a).binary(op, unsigned(b));
    Some(match opcode {
        Opcode::FAdd => a + b,
        Opcode::FSub => a - b,
        Opcode::FMul => a * b,
        Opcode::FDiv => float::divide(a, b),
        Opcode::And => a & b,
        Opcode::Or => a | b,
        Opcode::Xor => a ^ b,
        Opcode::Add => wrap(plain(Op::IAdd), bits),
        Opcode::Sub => wrap(plain(Op::ISub), bits),
        Opcode::Mul => wrap(plain(Op::IMul), bits),
        Opcode::UDiv => wrap(plain(Op::UDiv), bits),
        Opcode::URem => wrap(plain(Op::UMod), bits),
        Opcode::Shl => wrap(plain(Op::ShiftLeftLogical), bits),
        Opcode::LShr => wrap(plain(Op::ShiftRightLogical), bits),
        Opcode::AShr => wrap(signed(a, bits).shift_signed(unsigned(b)), bits),
        Opcode::SDiv => wrap(signed(a, bits).binary(Op::SDiv, signed(b, bits)), bits),
        // Vulkan leaves `OpSRem` undefined if an operand is negative.
        Opcode::SRem => {
            let (a, b) = (signed(a, bits), signed(b, bits));
            wrap(a - a.binary(Op::SDiv, b) * b, bits)
        }
        _ => return None,
    })
}

fn cast<'a>(opcode: Opcode, from: u32, a: SsaValue<'a>, to: Type<'_>) -> Option<SsaValue<'a>> {
    let ty = register(to)?;
    let integer = Scalar::Int(ty.bits().max(32));
    Some(match opcode {
        Opcode::Freeze => a,
        Opcode::BitCast => a.cast(ty),
        Opcode::ZExt | Opcode::IntToPtr => a.resize(ty),
        Opcode::Trunc | Opcode::PtrToInt | Opcode::PtrToAddr => wrap(a, to.bits()),
        Opcode::SExt => resize_signed(a, from, to.bits()),
        Opcode::FPTrunc | Opcode::FPExt => a.unary(Op::FConvert, ty),
        Opcode::UIToFP => unsigned(a).unary(Op::ConvertUToF, ty),
        Opcode::SIToFP => signed(a, from).unary(Op::ConvertSToF, ty),
        Opcode::FPToUI => wrap(a.unary(Op::ConvertFToU, integer), to.bits()),
        Opcode::FPToSI => wrap(a.unary(Op::ConvertFToS, integer), to.bits()),
        _ => return None,
    })
}

pub(super) fn compare_integers<'a>(
    predicate: IntPredicate,
    bits: u32,
    a: SsaValue<'a>,
    b: SsaValue<'a>,
) -> SsaValue<'a> {
    let as_unsigned = |op| unsigned(a).compare(op, unsigned(b));
    let as_signed = |op| signed(a, bits).compare(op, signed(b, bits));
    match predicate {
        IntPredicate::Eq => as_unsigned(Op::IEqual),
        IntPredicate::Ne => as_unsigned(Op::INotEqual),
        IntPredicate::Ugt => as_unsigned(Op::UGreaterThan),
        IntPredicate::Uge => as_unsigned(Op::UGreaterThanEqual),
        IntPredicate::Ult => as_unsigned(Op::ULessThan),
        IntPredicate::Ule => as_unsigned(Op::ULessThanEqual),
        IntPredicate::Sgt => as_signed(Op::SGreaterThan),
        IntPredicate::Sge => as_signed(Op::SGreaterThanEqual),
        IntPredicate::Slt => as_signed(Op::SLessThan),
        IntPredicate::Sle => as_signed(Op::SLessThanEqual),
    }
}

fn compare_floats<'a>(predicate: FloatPredicate, a: SsaValue<'a>, b: SsaValue<'a>) -> SsaValue<'a> {
    let unordered = || a.unary(Op::IsNan, Scalar::Bool) | b.unary(Op::IsNan, Scalar::Bool);
    match predicate {
        FloatPredicate::False => a.asm.constant(Scalar::Bool, 0),
        FloatPredicate::True => a.asm.constant(Scalar::Bool, 1),
        FloatPredicate::Ord => !unordered(),
        FloatPredicate::Uno => unordered(),
        FloatPredicate::Oeq => a.compare(Op::FOrdEqual, b),
        FloatPredicate::Ogt => a.compare(Op::FOrdGreaterThan, b),
        FloatPredicate::Oge => a.compare(Op::FOrdGreaterThanEqual, b),
        FloatPredicate::Olt => a.compare(Op::FOrdLessThan, b),
        FloatPredicate::Ole => a.compare(Op::FOrdLessThanEqual, b),
        FloatPredicate::One => a.compare(Op::FOrdNotEqual, b),
        FloatPredicate::Ueq => a.compare(Op::FUnordEqual, b),
        FloatPredicate::Ugt => a.compare(Op::FUnordGreaterThan, b),
        FloatPredicate::Uge => a.compare(Op::FUnordGreaterThanEqual, b),
        FloatPredicate::Ult => a.compare(Op::FUnordLessThan, b),
        FloatPredicate::Ule => a.compare(Op::FUnordLessThanEqual, b),
        FloatPredicate::Une => a.compare(Op::FUnordNotEqual, b),
    }
}
