//! Decomposes an address in work-group or private memory, so that a word's index has the form `base + constant`. From
//! that form drivers can tell which accesses are aligned and adjacent.

use super::OperandTranslator;
use super::layout::Array;
use crate::codegen::spirv::assembler::{Assembler, SsaValue};
use crate::codegen::spirv::scalar::resize_signed;
use crate::diagnostic::Result;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Opcode, Value};

/// How many integer operations deep an index is decomposed.
const DEPTH: u32 = 6;

/// A byte offset in an array of words: `16 * vec4s + 4 * words + bytes + constant`.
#[derive(Clone, Copy)]
pub(super) struct Offset<'a> {
    /// Only in an array of `uvec4`s. A driver cannot cancel a product against the division that would follow it.
    vec4s: SsaValue<'a>,
    words: SsaValue<'a>,
    bytes: Option<SsaValue<'a>>,
    constant: i32,
    /// Whether the array is in the `Function` storage class. A driver may keep it in registers, and compare the index
    /// with each word's.
    is_in_function: bool,
}

impl<'a> Offset<'a> {
    /// The offset of `pointer` in `array`.
    pub(super) fn of<'m>(
        asm: &'a Assembler,
        pointer: Value<'m>,
        array: Array,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Self> {
        let mut sum = Sum::default();
        sum.add_pointer(pointer);
        let constant = sum.constant.wrapping_sub_unsigned(array.start) as i32;
        let is_in_function = array.is_in_function();
        let (vec4s, words) = (asm.u32(0), asm.u32(0));
        let mut offset = Self { vec4s, words, bytes: None, constant, is_in_function };
        for (value, scale) in sum.terms {
            let term = resize_signed(values(value)?, value.ty().bits(), 32);
            match term.as_constant() {
                Some(bits) => offset = offset.plus(bits.wrapping_mul(scale.cast_unsigned())),
                None if array.is_vec4 && scale % 16 == 0 => {
                    offset.vec4s = offset.vec4s + term * (scale / 16).cast_unsigned();
                }
                None if scale % 4 == 0 => {
                    offset.words = offset.words + term * (scale / 4).cast_unsigned();
                }
                None => {
                    let bytes = offset.bytes.unwrap_or(asm.u32(0));
                    offset.bytes = Some(bytes + term * scale.cast_unsigned());
                }
            }
        }
        Ok(offset)
    }

    pub(super) fn plus(self, bytes: u64) -> Self {
        Self { constant: self.constant.wrapping_add(bytes as i32), ..self }
    }

    /// The alignment, up to 4, that follows from the decomposition alone.
    pub(super) fn alignment(self) -> u32 {
        if self.bytes.is_some() { 1 } else { 1 << (self.constant | 4).trailing_zeros() }
    }

    fn loose_bytes(self) -> SsaValue<'a> {
        let constant = self.words.constant((self.constant & 3) as u64);
        self.bytes.map_or(constant, |bytes| bytes + constant)
    }

    /// The index of the word that contains the byte, in an array of single words.
    pub(super) fn index(self) -> SsaValue<'a> {
        let (varying, constant) =
            (self.words + self.loose_bytes().shift_signed(2), self.constant >> 2);
        if !self.is_in_function
            || !self.words.asm.works_around(Workarounds::SIGN_EXTEND_PRIVATE_INDICES)
        {
            return varying + constant as u64;
        }
        // NVIDIA's driver divides an index by its stride as if the product could not wrap, and its own optimiser
        // creates products that do. It cannot see a product through a sign extension from 28 bits. A small constant
        // stays outside the extension, so that adjacent words still look adjacent.
        let near = i32::from(constant as i16);
        ((varying + (constant - near) as u64) << 4).shift_signed(4) + near as u64
    }

    /// The index of the `uvec4` that contains the byte.
    pub(super) fn vec4_index(self) -> SsaValue<'a> {
        self.vec4s + self.rest_in_words().shift_signed(2) + (self.constant >> 4) as u64
    }

    /// That, and the word's index in it.
    pub(super) fn vec4_and_component(self) -> [SsaValue<'a>; 2] {
        [self.vec4_index(), self.rest_in_words() & 3]
    }

    /// What is left without the whole `uvec4`s.
    fn rest_in_words(self) -> SsaValue<'a> {
        Self { constant: self.constant & 15, ..self }.index()
    }

    /// The bit offset of the byte in its word.
    pub(super) fn shift(self) -> SsaValue<'a> {
        (self.loose_bytes() & 3) << 3
    }
}

/// A constant plus a linear combination of values, of which only the low 32 bits matter.
#[derive(Default)]
struct Sum<'m> {
    terms: Vec<(Value<'m>, i64)>,
    constant: i64,
}

impl<'m> Sum<'m> {
    fn add_pointer(&mut self, mut pointer: Value<'m>) {
        while matches!(pointer.opcode(), Opcode::GetElementPtr | Opcode::AddrSpaceCast) {
            if pointer.opcode() == Opcode::GetElementPtr {
                let (constant, scaled) = pointer.offsets();
                self.constant = self.constant.wrapping_add(constant);
                for (index, stride) in scaled {
                    self.add(index, stride.cast_signed(), pointer.ty().bits(), DEPTH);
                }
            }
            pointer = pointer.operand(0);
        }
        self.terms.push((pointer, 1));
    }

    fn add(&mut self, value: Value<'m>, scale: i64, address_bits: u32, depth: u32) {
        if let Some(constant) = value.as_i64() {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        // An operation that is narrower than the address may wrap on purpose. That is harmless in a count of words, but
        // not in a count of bytes that is about to be divided.
        let whole_words = scale % 4 == 0;
        let needed_bits = if whole_words { 32 } else { address_bits };
        let open = |value: Value<'_>| depth > 0 && value.ty().bits() >= needed_bits;
        let right = || value.operand(1).as_i64();
        let mut add = |operand, factor: i64| {
            self.add(value.operand(operand), scale.wrapping_mul(factor), address_bits, depth - 1);
        };
        match value.opcode() {
            _ if !open(value) => self.terms.push((value, scale)),
            Opcode::ZExt | Opcode::SExt | Opcode::Trunc if open(value.operand(0)) => add(0, 1),
            Opcode::Add | Opcode::Or
                if (value.opcode() == Opcode::Add || value.is_disjoint())
                    && (right().is_some() || !whole_words) =>
            {
                add(0, 1);
                add(1, 1);
            }
            Opcode::Mul if let Some(factor) = right() => add(0, factor),
            Opcode::Shl if let Some(shift @ 0..32) = right() => add(0, 1 << shift),
            _ => self.terms.push((value, scale)),
        }
    }
}
