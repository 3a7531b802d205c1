//! Splits loads and stores that have an odd size, are too wide, or are not naturally aligned.
//!
//! Needs loads and stores of scalars only. Leaves each non-atomic one naturally aligned and of 1, 2, 4 or 8 bytes. The
//! pieces touch exactly the bytes that the original did.

use super::access::{self, Access};
use crate::llvm::{Opcode, TypeKind, Value};

pub(super) fn split_accesses(function: Value<'_>) {
    for instruction in function.instructions() {
        let Some(whole) = Access::of(instruction) else { continue };
        let stored = (instruction.opcode() == Opcode::Store).then(|| instruction.operand(0));
        let ty = stored.unwrap_or(instruction).ty();
        if ty.kind() == TypeKind::Other {
            continue;
        }
        let width = 8 * ty.store_size() as u32;
        let pieces: Vec<_> = access::pieces(ty.store_size(), whole.alignment).collect();
        if pieces.len() == 1 && ty.bits() == width {
            continue;
        }
        if let Some(stored) = stored {
            let bits = whole.pointer.with(stored).to_bits().resize(width);
            for (offset, size) in pieces {
                whole.at(offset).store((bits >> (8 * offset as u32)).resize(8 * size as u32));
            }
            instruction.erase();
        } else {
            let module = function.module();
            let zero = whole.pointer.with(module.int(width).zero());
            let bits = pieces.into_iter().fold(zero, |so_far, (offset, size)| {
                let piece = whole.at(offset).load(module.int(8 * size as u32));
                so_far | (piece.resize(width) << (8 * offset as u32))
            });
            instruction.replace(bits.resize(ty.bits()).reinterpret(ty).value);
        }
    }
}
