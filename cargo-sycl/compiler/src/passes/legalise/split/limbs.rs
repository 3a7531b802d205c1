//! Integer type legalisation. An integer of an illegal width is promoted to `i32` if it fits, and otherwise expanded to
//! `i64` limbs, least significant first. The unused bits of the last limb are zero.
//!
//! Needs scalars only, and no load, store or call of such an integer, nor a division or float
//! conversion of more than 64 bits. Leaves only `i1`, `i8`, `i16`, `i32` and `i64`.

use super::{Parts, Splitting};
use crate::ir::expr::Expr;
use crate::llvm::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use crate::llvm::{Opcode, Type, Value, ValueKind};
use crate::passes::legalise::operations::funnel_shift;

/// The function that gives the high half of the product of two unsigned `i64`s.
pub(crate) const MULTIPLY_HIGH: &str = "sycl.umulhi.i64";

pub(in crate::passes::legalise) struct Limbs;

impl Splitting for Limbs {
    fn splits(ty: Type<'_>) -> bool {
        ty.int_bits().is_some_and(|bits| !matches!(bits, 1 | 8 | 16 | 32 | 64))
    }

    fn part_types(ty: Type<'_>) -> Vec<Type<'_>> {
        match ty.bits() {
            _ if !Self::splits(ty) => vec![ty],
            ..32 => vec![ty.module().int(32)],
            bits => vec![ty.module().int(64); bits.div_ceil(64) as usize],
        }
    }

    fn constant(constant: Expr<'_>) -> Option<Parts<'_>> {
        let constant = match constant.value.kind() {
            ValueKind::Int => constant,
            ValueKind::Undefined => constant.constant(0u8),
            _ => return None,
        };
        let limbs = (0..).zip(Self::part_types(constant.ty()));
        Some(limbs.map(|(index, ty)| (constant >> (64 * index)).resize(ty.bits())).collect())
    }

    fn lower<'m>(instruction: Value<'m>, operands: &[Parts<'m>]) -> Option<Parts<'m>> {
        let (opcode, ty) = (instruction.opcode(), instruction.ty());
        let word = instruction.module().int(64);
        let width = |index| instruction.operand(index).ty().bits();
        // An operand's limbs, sign-extended through the last one if `signed`.
        let operand = |index: usize, signed| {
            if signed {
                sign_extended(&operands[index], width(index))
            } else {
                operands[index].clone()
            }
        };
        let only = |limbs: Parts<'m>| (limbs.len() == 1).then(|| limbs[0]);
        let limbs = match (opcode, operands) {
            (Opcode::And | Opcode::Or | Opcode::Xor, [a, b]) => {
                return Some(a.iter().zip(b).map(|(a, &b)| a.binary(opcode, b)).collect());
            }
            (Opcode::Add | Opcode::Sub, [a, b]) => add_or_subtract(opcode, a, b),
            (Opcode::Mul, [a, b]) => multiply(a, b),
            (Opcode::UDiv | Opcode::URem | Opcode::SDiv | Opcode::SRem, _) => {
                let signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
                vec![only(operand(0, signed))?.binary(opcode, only(operand(1, signed))?)]
            }
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, [_, amount]) => {
                shift(opcode, &operand(0, opcode == Opcode::AShr), amount[0])
            }
            (Opcode::ICmp, _) => {
                let predicate = instruction.int_predicate();
                let signed = matches!(predicate, Slt | Sle | Sgt | Sge);
                vec![compare(predicate, &operand(0, signed), &operand(1, signed))]
            }
            (Opcode::Trunc | Opcode::ZExt | Opcode::SExt, _) => {
                resize(&operand(0, opcode == Opcode::SExt), opcode == Opcode::SExt, ty)
            }
            (Opcode::UIToFP | Opcode::SIToFP, _) => {
                vec![only(operand(0, opcode == Opcode::SIToFP))?.cast(opcode, ty)]
            }
            (Opcode::FPToUI | Opcode::FPToSI, [x]) if ty.bits() < 64 => {
                vec![x[0].cast(opcode, Self::part_types(ty)[0])]
            }
            (Opcode::PtrToInt, [pointer]) => resize(&[pointer[0].cast(opcode, word)], false, ty),
            (Opcode::IntToPtr, [address]) => vec![address[0].resize(64).cast(opcode, ty)],
            (Opcode::GetElementPtr, [pointer, ..]) => {
                let odd = |&index: &usize| Self::splits(instruction.operand(index).ty());
                let narrowed = |index| (index, resize(&operand(index, true), true, word)[0]);
                let indices: Vec<_> = (1..operands.len()).filter(odd).map(narrowed).collect();
                let copy = pointer[0].builder().copy(instruction);
                indices.into_iter().for_each(|(index, term)| copy.set_operand(index, term.value));
                vec![pointer[0].with(copy)]
            }
            (Opcode::Switch, [value, ..]) => switch(instruction, value)?,
            _ => return None,
        };
        Some(if Self::splits(ty) { masked(limbs, ty.bits()) } else { limbs })
    }
}

/// How many bits of the last limb an integer of `bits` leaves unused.
fn spare_bits(limbs: &[Expr<'_>], bits: u32) -> u32 {
    limbs.len() as u32 * limbs[0].bits() - bits
}

fn masked(mut limbs: Parts<'_>, bits: u32) -> Parts<'_> {
    let spare = spare_bits(&limbs, bits);
    if let Some(last) = limbs.last_mut().filter(|_| spare != 0) {
        *last = *last & last.low_bits(last.bits() - spare);
    }
    limbs
}

fn sign_extended<'m>(limbs: &[Expr<'m>], bits: u32) -> Parts<'m> {
    let (spare, mut limbs) = (spare_bits(limbs, bits), limbs.to_vec());
    if let Some(last) = limbs.last_mut() {
        *last = (*last << spare).binary(Opcode::AShr, spare);
    }
    limbs
}

/// The limb with which an integer is zero- or sign-extended.
fn extension<'m>(limbs: &[Expr<'m>], signed: bool) -> Expr<'m> {
    let last = limbs[limbs.len() - 1];
    if signed { last.resize_as(true, 64).sign_mask() } else { last.with(last.module().u64(0)) }
}

fn resize<'m>(limbs: &[Expr<'m>], signed: bool, ty: Type<'m>) -> Parts<'m> {
    let beyond = extension(limbs, signed);
    let extended = limbs.iter().chain(std::iter::repeat(&beyond));
    extended
        .zip(Limbs::part_types(ty))
        .map(|(limb, ty)| limb.resize_as(signed, ty.bits()))
        .collect()
}

fn add_or_subtract<'m>(opcode: Opcode, a: &[Expr<'m>], b: &[Expr<'m>]) -> Parts<'m> {
    let step = |a: Expr<'m>, b: Expr<'m>| {
        let result = a.binary(opcode, b);
        let carried = match opcode {
            _ if b.is_zero() => b.compare(Ne, 0),
            Opcode::Add => result.compare(Ult, a),
            _ => a.compare(Ult, b),
        };
        (result, carried)
    };
    let mut carry = a[0].constant(0u8);
    let limb = |(&a, &b)| {
        let (partial, first) = step(a, b);
        let (result, second) = step(partial, carry);
        carry = (first | second).resize(carry.bits());
        result
    };
    a.iter().zip(b).map(limb).collect()
}

/// Schoolbook multiplication, without the partial products that lie wholly above the result.
fn multiply<'m>(a: &[Expr<'m>], b: &[Expr<'m>]) -> Parts<'m> {
    let mut product = vec![a[0].constant(0u8); a.len()];
    for (row, &factor) in b.iter().enumerate() {
        let lows: Vec<_> = a[..a.len() - row].iter().map(|&limb| limb * factor).collect();
        let highs: Vec<_> =
            a[..a.len() - row - 1].iter().map(|&limb| multiply_high(limb, factor)).collect();
        for (start, addend) in [(row, lows), (row + 1, highs)] {
            if !addend.is_empty() {
                let sum = add_or_subtract(Opcode::Add, &product[start..], &addend);
                product[start..].copy_from_slice(&sum);
            }
        }
    }
    product
}

pub(crate) fn multiply_high<'m>(a: Expr<'m>, b: Expr<'m>) -> Expr<'m> {
    if a.is_zero() || b.is_zero() {
        return a.constant(0u8);
    }
    let function = a.module().declare(MULTIPLY_HIGH, a.ty().function(&[a.ty(), a.ty()]));
    for attribute in ["memory", "speculatable", "willreturn", "nounwind"] {
        function.add_attribute(attribute);
    }
    a.call(function, &[b])
}

/// Shifts by whole limbs first, and then by the remaining bits.
fn shift<'m>(opcode: Opcode, limbs: &[Expr<'m>], amount: Expr<'m>) -> Parts<'m> {
    if let [only] = limbs {
        return vec![only.binary(opcode, amount)];
    }
    let (left, fill) = (opcode == Opcode::Shl, extension(limbs, opcode == Opcode::AShr));
    // The limb whose bits reach `index` when they move by `distance` limbs.
    let source = |limbs: &[Expr<'m>], index: usize, distance| {
        let from = if left { index.checked_sub(distance) } else { Some(index + distance) };
        from.and_then(|from| limbs.get(from).copied()).unwrap_or(fill)
    };
    let whole = amount >> 6;
    let is_distance: Vec<_> = (1..limbs.len()).map(|n| whole.compare(Eq, n as u32)).collect();
    let move_to = |index| {
        let choices = (1..).zip(&is_distance);
        choices.fold(limbs[index], |so_far, (n, is)| is.select(source(limbs, index, n), so_far))
    };
    let moved: Vec<_> = (0..limbs.len()).map(move_to).collect();
    let join = |index| {
        let (own, neighbour) = (moved[index], source(&moved, index, 1));
        let (high, low) = if left { (own, neighbour) } else { (neighbour, own) };
        funnel_shift(left, high, low, amount)
    };
    (0..limbs.len()).map(join).collect()
}

/// The most significant limb that differs decides. Only the top limb is compared as signed.
fn compare<'m>(predicate: IntPredicate, a: &[Expr<'m>], b: &[Expr<'m>]) -> Expr<'m> {
    let unsigned = match predicate {
        Slt => Ult,
        Sle => Ule,
        Sgt => Ugt,
        Sge => Uge,
        other => other,
    };
    let at = |index: usize| {
        a[index].compare(if index + 1 == a.len() { predicate } else { unsigned }, b[index])
    };
    (1..a.len()).fold(at(0), |lower, index| match predicate {
        Eq => lower & at(index),
        Ne => lower | at(index),
        _ => a[index].compare(Eq, b[index]).select(lower, at(index)),
    })
}

/// Rebuilds a `switch` with the same edges. For several limbs, comparisons first compute the index of the matching
/// case.
fn switch<'m>(old: Value<'m>, value: &[Expr<'m>]) -> Option<Parts<'m>> {
    let number = |n| value[0].with(old.module().u32(n));
    let mut selector = if let [only] = value { *only } else { number(0) };
    let mut cases = Vec::new();
    for (n, (case, to)) in (1..).zip(old.cases()) {
        let case = Limbs::constant(Expr::before(old, case))?;
        if let [only] = case[..] {
            cases.push((only.value, to));
        } else {
            selector = compare(Eq, value, &case).select(number(n), selector);
            cases.push((number(n).value, to));
        }
    }
    selector.builder().switch(selector.value, old.block().successors()[0], &cases);
    Some(Vec::new())
}
