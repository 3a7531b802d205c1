//! A zero that a driver cannot see: the top bits of the first parameter, which are clear in every launch of an image.

use std::ops::RangeFrom;

use spirv::{Op, StorageClass};
use sycl_hal::spirv_words::{Instruction, write};

/// The ids that it is made from.
#[derive(Clone, Copy)]
pub(super) struct OpaqueZero {
    /// The integer types of 32 and 64 bits.
    pub(super) word: u32,
    pub(super) wide: u32,
    /// The block of push constants, and the type of a pointer to one of them.
    pub(super) parameters: u32,
    pointer: u32,
}

impl OpaqueZero {
    /// `None` for a shader that reads no parameter.
    pub(super) fn of(instructions: &[Instruction<'_>]) -> Option<Self> {
        const PUSH_CONSTANT: u32 = StorageClass::PushConstant as u32;
        let [mut word, mut wide, mut parameters, mut pointer] = [None; _];
        for instruction in instructions {
            match (instruction.op(), instruction.operands()) {
                (Some(Op::TypeInt), &[id, 32, _]) => word = Some(id),
                (Some(Op::TypeInt), &[id, 64, _]) => wide = Some(id),
                (Some(Op::TypePointer), &[id, PUSH_CONSTANT, ty]) if wide == Some(ty) => {
                    pointer = Some(id);
                }
                (Some(Op::Variable), &[_, id, PUSH_CONSTANT]) => parameters = Some(id),
                _ => {}
            }
        }
        Some(Self { word: word?, wide: wide?, parameters: parameters?, pointer: pointer? })
    }

    /// Computes it in 64 bits, and returns its id.
    pub(super) fn compute(
        self,
        ids: &mut RangeFrom<u32>,
        additions: &mut Additions,
    ) -> Option<u32> {
        let mut id = || ids.next();
        let [first, shift, at, parameter, zero] = [id()?, id()?, id()?, id()?, id()?];
        let Additions { declarations, start } = additions;
        write(declarations, Op::Constant, &[self.word, first, 0]);
        write(declarations, Op::Constant, &[self.word, shift, 62]);
        write(start, Op::AccessChain, &[self.pointer, at, self.parameters, first]);
        write(start, Op::Load, &[self.wide, parameter, at]);
        write(start, Op::ShiftRightLogical, &[self.wide, zero, parameter, shift]);
        Some(zero)
    }
}

/// Code that a patch has yet to insert.
#[derive(Default)]
pub(super) struct Additions {
    /// It goes before the first function.
    pub(super) declarations: Vec<u32>,
    /// It goes after the entry point's variables.
    pub(super) start: Vec<u32>,
}
