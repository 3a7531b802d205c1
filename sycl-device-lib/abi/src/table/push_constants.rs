//! Replaces the loads of known push constants in a Vulkan image with constants.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::KnownBits;
use super::spirv::{HEADER_WORDS, OP_CONSTANT};

const OP_FUNCTION: u32 = 54;
const OP_VARIABLE: u32 = 59;
const OP_LOAD: u32 = 61;
const OP_ACCESS_CHAIN: u32 = 65;
const OP_BITWISE_OR: u32 = 197;
const OP_BITWISE_AND: u32 = 199;
const CLASS_PUSH_CONSTANT: u32 = 9;

/// The word of the header that is greater than every id.
const BOUND: usize = 3;

/// `code`, for launches whose parameters have the `known` bits. `None` if it is cut short.
pub(super) fn fold(code: &[u8], known: &[KnownBits]) -> Option<Vec<u8>> {
    let words: Vec<_> = code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let (mut globals, mut functions) = (header.to_vec(), Vec::new());
    let (mut block, mut numbers, mut members) = (None, BTreeMap::new(), BTreeMap::new());
    while let Some(&first) = rest.first() {
        let (opcode, instruction) =
            (first & 0xffff, rest.split_off(..(first >> 16).max(1) as usize)?);
        match (opcode, &instruction[1..]) {
            (OP_CONSTANT, &[_, id, number]) => _ = numbers.insert(id, number),
            (OP_VARIABLE, &[_, id, CLASS_PUSH_CONSTANT]) => block = Some(id),
            (OP_ACCESS_CHAIN, &[_, id, base, index]) if Some(base) == block => {
                let bits = numbers.get(&index).map(|&at| KnownBits::of_parameter(known, at));
                members.extend(bits.filter(|&(_, mask)| mask != 0).map(|bits| (id, bits)));
            }
            (OP_LOAD, &[ty, id, pointer, ..]) if members.contains_key(&pointer) => {
                let (value, mask) = members[&pointer];
                let [loaded, others, kept, constant] = [0, 1, 2, 3].map(|n| globals[BOUND] + n);
                globals[BOUND] += 4;
                for (id, bits) in [(others, !mask), (constant, value)] {
                    write(&mut globals, OP_CONSTANT, &[ty, id, bits as u32, (bits >> 32) as u32]);
                }
                write(&mut functions, OP_LOAD, &[ty, loaded, pointer]);
                write(&mut functions, OP_BITWISE_AND, &[ty, kept, loaded, others]);
                write(&mut functions, OP_BITWISE_OR, &[ty, id, kept, constant]);
                continue;
            }
            _ => {}
        }
        let is_global = functions.is_empty() && opcode != OP_FUNCTION;
        if is_global { &mut globals } else { &mut functions }.extend(instruction);
    }
    Some(globals.into_iter().chain(functions).flat_map(u32::to_le_bytes).collect())
}

fn write(words: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | opcode);
    words.extend(operands);
}
