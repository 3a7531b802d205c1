//! Translates non-atomic loads and stores. Each is split into the widest pieces that its alignment allows.

use rspirv::spirv::{Decoration, Op, Scope, StorageClass};
use sycl_abi::features::DeviceFeature;

use super::{AccessType, Address, Memory};
use crate::codegen::spirv::assembler::{Id, Pointer, Scalar, SsaValue, U32, ids};
use crate::codegen::spirv::coherence;
use crate::codegen::spirv::vulkan::interface::block;
use crate::llvm::Value;

/// The memory qualifier with which a buffer is accessed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Qualifier {
    Plain,
    ReadOnly,
    Coherent,
}

impl<'a> Address<'a> {
    /// The size in bytes of the pieces that an access is split into.
    fn piece(self, access_type: AccessType) -> u32 {
        let widest = match self {
            Self::Buffer(_) => access_type.alignment,
            Self::Words(_, offset) => access_type.alignment.clamp(offset.alignment(), 4),
        };
        widest.min(access_type.bytes)
    }

    fn plus(self, bytes: u64) -> Self {
        match self {
            Self::Buffer(address) => Self::Buffer(address + bytes),
            Self::Words(array, offset) => Self::Words(array, offset.plus(bytes)),
        }
    }
}

impl<'a, 'm> Memory<'a, 'm> {
    /// A `PhysicalStorageBuffer` pointer to the scalar at `address`.
    pub(super) fn in_buffer(
        &self,
        address: SsaValue<'a>,
        ty: Scalar,
        alignment: u32,
        qualifier: Qualifier,
    ) -> Pointer {
        match ty.bits() {
            8 => self.interface.need(DeviceFeature::Storage8),
            16 => self.interface.need(DeviceFeature::Storage16),
            _ => {}
        }
        let id = self.pointer_to(address, self.asm.ty(ty), qualifier);
        Pointer {
            alignment: Some(alignment),
            is_shared: self.is_shared(qualifier),
            ..Pointer::new(id, ty)
        }
    }

    /// A `PhysicalStorageBuffer` pointer to any type. It goes through a `Block`, whose member can carry the qualifier.
    pub(super) fn pointer_to(&self, address: SsaValue<'a>, ty: Id, qualifier: Qualifier) -> Id {
        let (asm, class) = (self.asm, StorageClass::PhysicalStorageBuffer);
        let pointer_type =
            *self.pointer_types.borrow_mut().entry((ty, qualifier)).or_insert_with(|| {
                let block = block(asm, &[ty], 0);
                match qualifier {
                    Qualifier::ReadOnly => {
                        asm.decorate_member(block, 0, Decoration::NonWritable, None)
                    }
                    Qualifier::Coherent if !self.interface.has_vulkan_model() => {
                        asm.decorate_member(block, 0, Decoration::Coherent, None);
                    }
                    _ => {}
                }
                asm.pointer_type(class, block)
            });
        let base = asm.emit(Op::ConvertUToPtr, pointer_type, ids([address.id()]));
        asm.emit(Op::AccessChain, asm.pointer_type(class, ty), ids([base, asm.u32(0).id()]))
    }

    /// Whether accesses must be marked `NonPrivatePointer`, for barriers and fences to order them.
    pub(super) fn is_shared(&self, qualifier: Qualifier) -> bool {
        qualifier != Qualifier::ReadOnly && self.interface.has_vulkan_model()
    }

    pub(super) fn qualifier(&self, access: Value<'m>) -> Qualifier {
        if coherence::is_invariant(access) {
            Qualifier::ReadOnly
        } else if self.coherence.coherent && !self.coherence.last_stores.contains(&access) {
            Qualifier::Coherent
        } else {
            Qualifier::Plain
        }
    }

    pub(super) fn load(
        &self,
        location: Address<'a>,
        access_type: AccessType,
        qualifier: Qualifier,
    ) -> SsaValue<'a> {
        let (asm, piece) = (self.asm, location.piece(access_type));
        let piece_type = Scalar::Int(8 * piece);
        let load = |pointer| asm.load(Pointer { is_volatile: access_type.is_volatile, ..pointer });
        let from_buffer =
            |address, ty| load(self.in_buffer(address, ty, access_type.alignment, qualifier));
        if let Address::Buffer(address) = location
            && piece_type == access_type.integer()
        {
            return from_buffer(address, access_type.ty);
        }
        let mut bits = asm.constant(access_type.integer(), 0);
        for at in (0..u64::from(access_type.bytes)).step_by(piece as usize) {
            let part = match location.plus(at) {
                Address::Buffer(address) => from_buffer(address, piece_type).resize(U32),
                Address::Words(array, offset) => {
                    let word = load(array.element(offset, U32));
                    if piece == 4 { word } else { word >> offset.shift() & piece_type.mask() }
                }
            };
            bits = bits | part.resize(bits.ty) << (8 * at);
        }
        bits.cast(access_type.ty)
    }

    pub(super) fn store(
        &self,
        location: Address<'a>,
        access_type: AccessType,
        value: SsaValue<'a>,
        qualifier: Qualifier,
    ) {
        let (asm, piece) = (self.asm, location.piece(access_type));
        let piece_type = Scalar::Int(8 * piece);
        let to_buffer = |address, value: SsaValue<'a>| {
            asm.store(self.in_buffer(address, value.ty, access_type.alignment, qualifier), value);
        };
        if let Address::Buffer(address) = location
            && piece_type == access_type.integer()
        {
            return to_buffer(address, value);
        }
        let bits = value.to_bits();
        for at in (0..u64::from(access_type.bytes)).step_by(piece as usize) {
            let part = (bits >> (8 * at)).resize(U32);
            let (array, offset) = match location.plus(at) {
                Address::Words(array, offset) => (array, offset),
                Address::Buffer(address) => {
                    to_buffer(address, part.resize(piece_type));
                    continue;
                }
            };
            let word = array.element(offset, U32);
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
