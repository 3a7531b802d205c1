//! A minimal reader and writer of binary SPIR-V, for patching an image as it is loaded.

use spirv::Op;

/// The words before a module's first instruction.
pub const HEADER_WORDS: usize = 5;

/// The word of the header that is above every id.
pub const ID_BOUND: usize = 3;

/// The instruction set of GLSL's functions.
pub const GLSL: &str = "GLSL.std.450";

/// The words of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a>(pub &'a [u32]);

impl<'a> Instruction<'a> {
    /// `None` if it is newer than the bindings.
    pub fn op(self) -> Option<Op> {
        Op::from_u32(self.0[0] & 0xffff)
    }

    /// All but the first word, including the result's type and id.
    pub fn operands(self) -> &'a [u32] {
        &self.0[1..]
    }
}

/// A module's header and its instructions; `None` if it is cut short.
pub fn parse(module: &[u32]) -> Option<(&[u32], Vec<Instruction<'_>>)> {
    let (header, mut rest) = module.split_at_checked(HEADER_WORDS)?;
    let mut instructions = Vec::new();
    while let Some(first) = rest.first() {
        let length = Some((first >> 16) as usize).filter(|&length| length != 0)?;
        instructions.push(Instruction(rest.split_off(..length)?));
    }
    Some((header, instructions))
}

/// Adds an instruction to `words`.
pub fn write(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

/// Encodes a literal string.
pub fn literal(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
