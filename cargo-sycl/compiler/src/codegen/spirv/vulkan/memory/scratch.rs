//! Keeps a work-item's variables in a buffer that the back end provides, where `Function` arrays would be slow to
//! compile or too large. See [`SCRATCH_CONSTANT`] for the contract.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use sycl_abi::table::spirv::{SCRATCH_CONSTANT, SCRATCH_LANES};

use super::layout::Array;
use super::{AccessType, Address, Memory, OperandTranslator};
use crate::codegen::spirv::assembler::{Assembler, Scalar, SsaValue, U32, U64, ids};
use crate::codegen::spirv::variables;
use crate::codegen::spirv::vulkan::interface::{Interface, block};
use crate::diagnostic::Result;
use crate::llvm::{Module, Opcode, Value};

const LANES: u64 = SCRATCH_LANES as u64;

/// Arrays of up to this many bytes are cheap on every driver. lavapipe clears an array with one instruction for each
/// word, and its compile time is quadratic in their number.
const ALWAYS_IN_ARRAYS: u64 = 1 << 10;

/// A GPU's driver cannot hold arrays of more bytes than this, since it reserves them for every resident work-item.
/// AMD's limit is under twice this.
const MAX_IN_ARRAYS: u64 = 64 << 10;

/// Where a kernel keeps its variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Arrays,
    /// The image has the kernel in both forms, and the back end chooses.
    Either,
    Scratch,
}

impl Storage {
    pub(crate) fn of(module: &Module) -> Self {
        match variables::bytes(module) {
            bytes if bytes <= ALWAYS_IN_ARRAYS => Self::Arrays,
            bytes if bytes <= MAX_IN_ARRAYS => Self::Either,
            _ => Self::Scratch,
        }
    }

    /// Whether the back end has chosen scratch memory.
    pub(crate) fn is_scratch(self, asm: &Assembler) -> SsaValue<'_> {
        asm.specialised(SCRATCH_CONSTANT, (self == Self::Scratch).into()).differs(0)
    }
}

/// A work-item's part of scratch memory.
#[derive(Clone, Copy)]
pub(super) struct Scratch<'a> {
    /// The address of its first word.
    first: SsaValue<'a>,
    pub(super) words: Array,
}

impl<'a> Scratch<'a> {
    /// For variables that total `bytes`.
    pub(super) fn new(asm: &'a Assembler, interface: &Interface<'a>, bytes: u64) -> Self {
        let axes = |input| [0, 1, 2].map(|axis| interface.read_axis(input, axis).resize(U64));
        let [x, y, z] = axes(BuiltIn::WorkgroupId);
        let [width, height, _] = axes(BuiltIn::NumWorkgroups);
        let items = (0..3).fold(asm.u32(1), |items, axis| items * asm.specialised(axis, 1));
        let slots = ((items + (LANES - 1)) & !(LANES - 1)).resize(U64);
        let slot = ((z * height + y) * width + x) * slots + interface.local_index().resize(U64);
        let offset = (slot & !(LANES - 1)) * bytes + (slot & (LANES - 1)) * 4;
        let first = interface.scratch_address() + offset;

        // Each word starts a row of the lanes' words, since Metal has no array whose stride exceeds its element.
        let array_of = |element, length, stride: u32| {
            let array =
                asm.define(Op::TypeArray, None, ids([element, asm.constant(U32, length).id()]));
            asm.decorate(array, Decoration::ArrayStride, Some(stride.into()));
            array
        };
        let array = array_of(array_of(asm.ty(U32), LANES, 4), bytes / 4, 4 * SCRATCH_LANES);
        let ty = asm.pointer_type(StorageClass::PhysicalStorageBuffer, block(asm, &[array], 0));
        Self { first, words: Array::in_scratch(asm.emit(Op::ConvertUToPtr, ty, ids([first.id()]))) }
    }

    /// The device address for a 64-bit `pointer` to a variable or into a buffer.
    fn resolve(self, pointer: SsaValue<'a>) -> SsaValue<'a> {
        let offset = pointer - self.words.start;
        let own = self.first + (offset & !3) * LANES + (offset & 3);
        self.words.window_holds(pointer).select(own, pointer)
    }
}

impl<'a, 'm> Memory<'a, 'm> {
    /// An aligned, non-atomic access that may be to a variable in `scratch` or to a buffer. It selects the address
    /// without a branch. A load always reads a whole word, since lavapipe branches for each lane of a narrower one, and
    /// its compile time grows with the branches times the values that are live across them.
    pub(super) fn access_scratch_or_buffer(
        &self,
        access: Value<'m>,
        scratch: Scratch<'a>,
        pointer: Value<'m>,
        access_type: AccessType,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Option<SsaValue<'a>>> {
        let pointer = self.buffer_address(access, pointer, values)?;
        let address = scratch.resolve(pointer);
        if access_type.bytes == 8 {
            let half = AccessType { ty: U32, bytes: 4, alignment: 4, ..access_type };
            let halves = [address, scratch.resolve(pointer + 4)].map(Address::Buffer);
            if access.opcode() == Opcode::Load {
                let [low, high] =
                    halves.map(|at| self.load(at, half, self.qualifier(access)).resize(U64));
                return Ok(Some((low | high << 32).cast(access_type.ty)));
            }
            for (at, word) in halves.into_iter().zip(values(access.operand(0))?.to_bits().halves())
            {
                self.store(at, half, word, self.qualifier(access));
            }
            return Ok(None);
        }
        if access.opcode() != Opcode::Load || access_type.bytes == 4 {
            return self.access_at(access, Address::Buffer(address), access_type, values);
        }
        let word = self.asm.load(self.in_buffer(address & !3, U32, 4, self.qualifier(access)));
        let shift = (address.resize(U32) & 3) << 3;
        Ok(Some(word >> shift & Scalar::Int(8 * access_type.bytes).mask()))
    }
}
