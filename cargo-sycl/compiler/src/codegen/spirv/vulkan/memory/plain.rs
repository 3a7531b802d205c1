//! Loads and stores that are not atomic. Each is made of the widest pieces that are aligned.

use rspirv::spirv::{Decoration, Op, Scope, StorageClass};
use sycl_abi::needs::Need;

use super::{Memory, Place, Shape};
use crate::codegen::spirv::assembler::{Id, Pointer, Scalar, U32, Word, ids};
use crate::codegen::spirv::sharing;
use crate::codegen::spirv::vulkan::interface::block;
use crate::llvm::Value;

/// What a pointer into a buffer says about the memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum View {
    Plain,
    ReadOnly,
    Coherent,
}

impl<'a> Place<'a> {
    /// The size in bytes of the pieces of an access.
    fn piece(self, shape: Shape) -> u32 {
        let widest = match self {
            Self::Buffer(_) => shape.alignment,
            Self::Words(_, offset) => shape.alignment.clamp(offset.alignment(), 4),
        };
        widest.min(shape.bytes)
    }

    fn plus(self, bytes: u64) -> Self {
        match self {
            Self::Buffer(address) => Self::Buffer(address + bytes),
            Self::Words(array, offset) => Self::Words(array, offset.plus(bytes)),
        }
    }
}

impl<'a, 'm> Memory<'a, 'm> {
    /// A pointer to a value at `address`.
    pub(super) fn in_buffer(
        &self,
        address: Word<'a>,
        ty: Scalar,
        alignment: u32,
        view: View,
    ) -> Pointer {
        match ty.bits() {
            8 => self.interface.need(Need::Storage8),
            16 => self.interface.need(Need::Storage16),
            _ => {}
        }
        let id = self.pointer_to(address, self.asm.ty(ty), view);
        Pointer {
            alignment: Some(alignment),
            is_shared: self.is_shared(view),
            ..Pointer::new(id, ty)
        }
    }

    /// A pointer to any type. It goes through a block, whose member can be decorated.
    pub(super) fn pointer_to(&self, address: Word<'a>, ty: Id, view: View) -> Id {
        let (asm, class) = (self.asm, StorageClass::PhysicalStorageBuffer);
        let pointer_type = *self.views.borrow_mut().entry((ty, view)).or_insert_with(|| {
            let block = block(asm, &[ty], 0);
            match view {
                View::ReadOnly => asm.decorate_member(block, 0, Decoration::NonWritable, None),
                View::Coherent if !self.interface.has_vulkan_model() => {
                    asm.decorate_member(block, 0, Decoration::Coherent, None);
                }
                _ => {}
            }
            asm.pointer_type(class, block)
        });
        let base = asm.emit(Op::ConvertUToPtr, pointer_type, ids([address.id()]));
        asm.emit(Op::AccessChain, asm.pointer_type(class, ty), ids([base, asm.u32(0).id()]))
    }

    /// Whether each access must say that barriers and fences order it.
    pub(super) fn is_shared(&self, view: View) -> bool {
        view != View::ReadOnly && self.interface.has_vulkan_model()
    }

    pub(super) fn view(&self, access: Value<'m>) -> View {
        if sharing::is_invariant(access) {
            View::ReadOnly
        } else if self.sharing.coherent && !self.sharing.last_stores.contains(&access) {
            View::Coherent
        } else {
            View::Plain
        }
    }

    pub(super) fn load(&self, place: Place<'a>, shape: Shape, view: View) -> Word<'a> {
        let (asm, piece) = (self.asm, place.piece(shape));
        let piece_type = Scalar::Int(8 * piece);
        let load = |pointer| asm.load(Pointer { is_volatile: shape.is_volatile, ..pointer });
        let from_buffer = |address, ty| load(self.in_buffer(address, ty, shape.alignment, view));
        if let Place::Buffer(address) = place
            && piece_type == shape.integer()
        {
            return from_buffer(address, shape.ty);
        }
        let mut bits = asm.constant(shape.integer(), 0);
        for at in (0..u64::from(shape.bytes)).step_by(piece as usize) {
            let part = match place.plus(at) {
                Place::Buffer(address) => from_buffer(address, piece_type).resize(U32),
                Place::Words(array, offset) => {
                    let word = load(array.element(offset.index(), U32));
                    if piece == 4 { word } else { word >> offset.shift() & piece_type.mask() }
                }
            };
            bits = bits | part.resize(bits.ty) << (8 * at);
        }
        bits.cast(shape.ty)
    }

    pub(super) fn store(&self, place: Place<'a>, shape: Shape, value: Word<'a>, view: View) {
        let (asm, piece) = (self.asm, place.piece(shape));
        let piece_type = Scalar::Int(8 * piece);
        let to_buffer = |address, value: Word<'a>| {
            asm.store(self.in_buffer(address, value.ty, shape.alignment, view), value);
        };
        if let Place::Buffer(address) = place
            && piece_type == shape.integer()
        {
            return to_buffer(address, value);
        }
        let bits = value.to_bits();
        for at in (0..u64::from(shape.bytes)).step_by(piece as usize) {
            let part = (bits >> (8 * at)).resize(U32);
            let (array, offset) = match place.plus(at) {
                Place::Words(array, offset) => (array, offset),
                Place::Buffer(address) => {
                    to_buffer(address, part.resize(piece_type));
                    continue;
                }
            };
            let word = array.element(offset.index(), U32);
            if piece == 4 {
                asm.store(word, part);
                continue;
            }
            let shift = offset.shift();
            let others = !(part.constant(piece_type.mask()) << shift);
            let own = (part & piece_type.mask()) << shift;
            if array.is_local() {
                // Other work-items may be writing the rest of the word.
                self.relaxed(Op::AtomicAnd, word, Scope::Workgroup, &[others]);
                self.relaxed(Op::AtomicOr, word, Scope::Workgroup, &[own]);
            } else {
                asm.store(word, asm.load(word) & others | own);
            }
        }
    }
}
