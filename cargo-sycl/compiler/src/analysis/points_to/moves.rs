//! Describes the operations that only move bytes: casts, whole-byte shifts and masks, and
//! operations on aggregates.
//!
//! rustc and LLVM may copy a value in arbitrary pieces, so an address can pass through any of
//! these. Every other operation produces a plain number.

use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Type, TypeKind, Value, ValueKind};

/// `bytes` bytes at offset `from` in `source` end up at offset `to` in the result.
#[derive(Clone, Copy)]
pub(crate) struct Move<'m> {
    pub(crate) source: Value<'m>,
    pub(crate) from: u64,
    pub(crate) to: u64,
    pub(crate) bytes: u64,
}

/// Where the bytes of an instruction or constant come from. `None` if it computes a plain number.
pub(crate) fn of(value: Value<'_>) -> Option<Vec<Move<'_>>> {
    use Opcode::*;
    let size = size_of(value.ty())?;
    let part = |source, from, to, bytes| Move { source, from, to, bytes };
    let all_of = |source| Some(part(source, 0, 0, size_of(Value::ty(source))?));
    let operand = |index| value.operand(index);
    let shift = |index| {
        let bits = u64::try_from(operand(index).as_bits()?).ok()?;
        Some(bits / 8).filter(|&bytes| bits % 8 == 0 && bytes < size)
    };
    let funnel = |by| vec![part(operand(0), 0, by, size - by), part(operand(1), size - by, 0, by)];
    let path = |lane| match value.opcode() {
        ExtractValue | InsertValue => Some(value.indices()),
        _ => Some(vec![operand(lane).as_u64()?.try_into().ok()?]),
    };
    let mut moves = match value.opcode() {
        _ if value.kind() == ValueKind::Aggregate => {
            let member = |(index, (to, _))| Some(Move { to, ..all_of(value.member(index)?)? });
            value.ty().members().into_iter().enumerate().filter_map(member).collect()
        }
        BitCast | Freeze => vec![all_of(operand(0))?],
        AddrSpaceCast | IntToPtr | PtrToInt | PtrToAddr | Trunc | ZExt | SExt | GetElementPtr => {
            size_of(operand(0).ty())?;
            // One base may serve all the lanes of a `getelementptr`.
            let sources = lanes(operand(0).ty()).into_iter().cycle();
            let lane =
                |((to, new), (from, old)): ((_, u64), _)| part(operand(0), from, to, new.min(old));
            lanes(value.ty()).into_iter().zip(sources).map(lane).collect()
        }
        Shl => shift(1).map(|by| vec![part(operand(0), 0, by, size - by)])?,
        LShr | AShr => shift(1).map(|by| vec![part(operand(0), by, 0, size - by)])?,
        Or => vec![all_of(operand(0))?, all_of(operand(1))?],
        And => {
            let mask = Some(operand(1)).filter(|mask| mask.is_constant())?.data()?.bytes;
            let (mut moves, mut at) = (Vec::new(), 0);
            for run in mask[..size as usize].chunk_by(|a, b| (*a == 0) == (*b == 0)) {
                moves.extend((run[0] != 0).then(|| part(operand(0), at, at, run.len() as u64)));
                at += run.len() as u64;
            }
            moves
        }
        ExtractValue | ExtractElement => {
            vec![part(operand(0), offset_of(operand(0).ty(), &path(1)?)?, 0, size)]
        }
        InsertValue | InsertElement => {
            let start = offset_of(value.ty(), &path(2)?)?;
            let bytes = operand(1).ty().store_size();
            let end = start + bytes;
            let kept = [part(operand(0), 0, 0, start), part(operand(0), end, end, size - end)];
            [&kept[..], &[part(operand(1), 0, start, bytes)]].concat()
        }
        ShuffleVector => {
            let sources = lanes(operand(0).ty());
            let lane = |((to, bytes), source): (_, Option<usize>)| {
                let (side, lane) = (source? / sources.len(), source? % sources.len());
                Some(part(operand(side), sources[lane].0, to, bytes))
            };
            lanes(value.ty()).into_iter().zip(value.shuffle_mask()).filter_map(lane).collect()
        }
        // A word that straddles two others, as in a packed struct.
        Call if value.calls_prefix("llvm.fshl") => shift(2).map(funnel)?,
        Call if value.calls_prefix("llvm.fshr") => shift(2).map(|by| funnel(size - by))?,
        Call => vec![all_of(passed_by(value)?)?],
        _ => return None,
    };
    moves.retain(|it| it.bytes > 0);
    Some(moves)
}

/// The argument that a call returns, or returns a pointer derived from.
fn passed_by(call: Value<'_>) -> Option<Value<'_>> {
    match Builtin::called_by(call) {
        Some(Builtin::AssumeUniform | Builtin::PrivateAddress | Builtin::HeapResize) => {
            Some(call.operand(0))
        }
        // The library stores a variable's handle for later only if the variable holds plain data.
        Some(Builtin::LocalAddress) => Some(call.operand(0))
            .filter(|&handle| Builtin::called_by(handle) == Some(Builtin::LocalHandle))
            .map(|handle| handle.operand(0)),
        _ => call.calls_prefix("llvm.ptrmask").then(|| call.operand(0)),
    }
}

/// The size of a type that is made of whole bytes.
fn size_of(ty: Type<'_>) -> Option<u64> {
    match ty.kind() {
        TypeKind::Void | TypeKind::Function | TypeKind::Other => None,
        TypeKind::Int(bits) if bits % 8 != 0 => None,
        TypeKind::Vector(lane, _) => size_of(lane).map(|_| ty.store_size()),
        _ => Some(ty.store_size()),
    }
}

/// The offset and size of each lane of a vector, or of a scalar.
fn lanes(ty: Type<'_>) -> Vec<(u64, u64)> {
    let (lane, count) =
        if let TypeKind::Vector(lane, count) = ty.kind() { (lane, count) } else { (ty, 1) };
    (0..u64::from(count)).map(|index| (index * lane.store_size(), lane.store_size())).collect()
}

fn offset_of(mut ty: Type<'_>, path: &[u32]) -> Option<u64> {
    let mut offset = 0;
    for &index in path {
        let index = index as usize;
        let (at, member) = *ty.members().get(index)?;
        let at = if let TypeKind::Vector(..) = ty.kind() { lanes(ty)[index].0 } else { at };
        (offset, ty) = (offset + at, member);
    }
    Some(offset)
}
