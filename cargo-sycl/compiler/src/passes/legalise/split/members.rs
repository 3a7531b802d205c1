//! Scalarises vectors, arrays and structs.
//!
//! Needs no call with an argument or result of such a type. Leaves no value of one, except the result pair of
//! `cmpxchg`, which only `extractvalue` uses. The new code may use integers of any width.

use std::ops::Range;

use super::{Parts, Splitting};
use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::{IntPredicate, Opcode, Type, TypeKind, Value};
use crate::passes::legalise::access::Access;

pub(in crate::passes::legalise) struct Members;

impl Splitting for Members {
    fn splits(ty: Type<'_>) -> bool {
        matches!(ty.kind(), TypeKind::Vector(..) | TypeKind::Array(..) | TypeKind::Struct)
    }

    fn part_types(ty: Type<'_>) -> Vec<Type<'_>> {
        if !Self::splits(ty) {
            return vec![ty];
        }
        ty.members().into_iter().flat_map(|(_, member)| Self::part_types(member)).collect()
    }

    fn constant(constant: Expr<'_>) -> Option<Parts<'_>> {
        if !Self::splits(constant.ty()) {
            return Some(vec![constant]);
        }
        let member = |index| Self::constant(constant.with(constant.value.member(index)?));
        let members: Option<Vec<_>> = (0..constant.ty().members().len()).map(member).collect();
        Some(members?.concat())
    }

    fn lower<'m>(instruction: Value<'m>, operands: &[Parts<'m>]) -> Option<Parts<'m>> {
        let ty = instruction.ty();
        let poison = || Expr::before(instruction, lane_type(ty).poison());
        Some(match (instruction.opcode(), operands) {
            (Opcode::Load, _) => load(Access::of(instruction)?, ty),
            (Opcode::Store, [parts, _]) => {
                store(Access::of(instruction)?, instruction.operand(0).ty(), parts);
                Vec::new()
            }
            (Opcode::AtomicCmpXchg, [pointer, ..]) => {
                pointer[0].with(pointer[0].builder().copy(instruction)).lanes()
            }
            (Opcode::ExtractValue, [parts]) => parts[addressed_parts(instruction)].to_vec(),
            (Opcode::InsertValue, [parts, inserted]) => {
                let Range { start, end } = addressed_parts(instruction);
                [&parts[..start], inserted, &parts[end..]].concat()
            }
            (Opcode::ExtractElement, [lanes, index]) => {
                let choose = |so_far, (lane, &value)| is_lane(index[0], lane).select(value, so_far);
                vec![(1..).zip(&lanes[1..]).fold(lanes[0], choose)]
            }
            (Opcode::InsertElement, [lanes, new, index]) => {
                let choose = |(lane, &old)| is_lane(index[0], lane).select(new[0], old);
                (0..).zip(lanes).map(choose).collect()
            }
            (Opcode::ShuffleVector, [first, second]) => {
                let both = [&first[..], second].concat();
                let lanes = instruction.shuffle_mask().into_iter();
                lanes.map(|lane| lane.map_or_else(poison, |lane| both[lane])).collect()
            }
            (Opcode::BitCast, [lanes]) => regroup(lanes, ty),
            (Opcode::Call | Opcode::Ret | Opcode::GetElementPtr | Opcode::AtomicRmw, _) => {
                return None;
            }
            (Opcode::FNeg, [lanes]) => {
                lanes.iter().map(|x| x.with(x.builder().negate_float(x.value))).collect()
            }
            (cast, [lanes]) => lanes.iter().map(|lane| lane.cast(cast, lane_type(ty))).collect(),
            (opcode, [left, right]) => {
                let apply = |(a, &b): (&Expr<'m>, _)| match opcode {
                    Opcode::ICmp => a.compare(instruction.int_predicate(), b),
                    Opcode::FCmp => a.compare_floats(instruction.float_predicate(), b),
                    _ => a.binary(opcode, b),
                };
                left.iter().zip(right).map(apply).collect()
            }
            _ => return None,
        })
    }
}

fn is_lane(index: Expr<'_>, lane: u32) -> Expr<'_> {
    index.resize(32).compare(IntPredicate::Eq, lane)
}

/// The range of its aggregate's scalars that an `extractvalue` or an `insertvalue` addresses.
fn addressed_parts(instruction: Value<'_>) -> Range<usize> {
    let count = |ty| Members::part_types(ty).len();
    let (mut start, mut ty) = (0, instruction.operand(0).ty());
    for index in instruction.indices() {
        let members = ty.members();
        start += members[..index as usize].iter().map(|&(_, member)| count(member)).sum::<usize>();
        ty = members[index as usize].1;
    }
    start..start + count(ty)
}

/// A `bitcast` of `lanes` to `ty`, as scalars. The first lane has the lowest bits.
fn regroup<'m>(lanes: &[Expr<'m>], ty: Type<'m>) -> Parts<'m> {
    let (from, to) = (lanes[0].bits(), lane_type(ty).bits());
    let bits: Vec<_> = lanes.iter().map(|lane| lane.to_bits()).collect();
    let part_at = |start: u32| {
        let overlapping = start / from..(start + to).div_ceil(from);
        let zero = lanes[0].with(ty.module().int(to).zero());
        let gathered = overlapping.fold(zero, |so_far, lane| {
            let (down, up) =
                (start.saturating_sub(lane * from), (lane * from).saturating_sub(start));
            so_far | ((bits[lane as usize] >> down).resize(to) << up)
        });
        gathered.reinterpret(lane_type(ty))
    };
    (0..ty.bits()).step_by(to as usize).map(part_at).collect()
}

/// The integer type as which a vector is stored, if its elements are bit-packed, as those of `<8 x i1>` are.
fn packed(ty: Type<'_>) -> Option<Type<'_>> {
    let TypeKind::Vector(lane, _) = ty.kind() else { return None };
    (u64::from(lane.bits()) != 8 * lane.size()).then(|| ty.module().int(ty.bits()))
}

fn load<'m>(access: Access<'m>, ty: Type<'m>) -> Parts<'m> {
    if let Some(integer) = packed(ty) {
        regroup(&[access.load(integer)], ty)
    } else if Members::splits(ty) {
        ty.members().into_iter().flat_map(|(offset, ty)| load(access.at(offset), ty)).collect()
    } else {
        vec![access.load(ty)]
    }
}

fn store<'m>(access: Access<'m>, ty: Type<'m>, mut parts: &[Expr<'m>]) {
    if let Some(integer) = packed(ty) {
        access.store(regroup(parts, integer)[0]);
    } else if Members::splits(ty) {
        for (offset, ty) in ty.members() {
            let (own, rest) = parts.split_at(Members::part_types(ty).len());
            store(access.at(offset), ty, own);
            parts = rest;
        }
    } else {
        access.store(parts[0]);
    }
}
