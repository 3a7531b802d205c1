//! Pointers in the Kernel flavour. Each points to bytes, and is cast to a typed pointer only where it is indexed or
//! dereferenced.
//!
//! A pointer that is generic in LLVM keeps the storage class of its origin for as long as that is known, since a
//! generic access costs a GPU a test and a branch. It becomes generic at a phi or select of two classes, and where it
//! is converted to an integer.
//!
//! A pointer to work-group or private memory has 32 bits in LLVM, and 64 in the driver. Its integer value is its
//! distance from a *base* about 2 GiB below that memory, or zero if it is null.

use std::collections::HashMap;

use rspirv::spirv::{Op, StorageClass};

use super::interface::Interface;
use crate::codegen::spirv::assembler::{Assembler, Id, Scalar, SsaValue, U32, U64, ids};
use crate::llvm::{Opcode, Space, Value, ValueKind};

/// The storage class for an LLVM address space.
pub(super) fn declared(space: Space) -> StorageClass {
    match space {
        Space::Generic => StorageClass::Generic,
        Space::Global => StorageClass::CrossWorkgroup,
        Space::Local => StorageClass::Workgroup,
        Space::Private => StorageClass::Function,
    }
}

/// The storage class of each generic `phi` and `select`.
pub(super) struct Classes<'m>(HashMap<Value<'m>, StorageClass>);

impl<'m> Classes<'m> {
    pub(super) fn of(instructions: &[Value<'m>]) -> Self {
        let merges = |&instruction: &Value<'m>| match instruction.opcode() {
            _ if instruction.ty().space() != Some(Space::Generic) => None,
            Opcode::Phi => Some((instruction, instruction.operands())),
            Opcode::Select => Some((instruction, instruction.operands().split_off(1))),
            _ => None,
        };
        let merges: Vec<_> = instructions.iter().filter_map(merges).collect();
        // A class only goes from unknown to specific to generic, so this reaches a fixed point.
        let (mut classes, mut changed) = (Self(HashMap::new()), true);
        while std::mem::take(&mut changed) {
            for (user, options) in &merges {
                let known = options.iter().filter_map(|&option| classes.known(option));
                let common = known.reduce(|a, b| if a == b { a } else { StorageClass::Generic });
                if let Some(common) = common {
                    changed |= classes.0.insert(*user, common) != Some(common);
                }
            }
        }
        classes
    }

    pub(super) fn get(&self, pointer: Value<'m>) -> StorageClass {
        self.known(pointer).unwrap_or(StorageClass::Generic)
    }

    fn known(&self, mut pointer: Value<'m>) -> Option<StorageClass> {
        loop {
            pointer = match (pointer.ty().space()?, pointer.opcode()) {
                (Space::Generic, Opcode::Alloca) => return Some(StorageClass::Function),
                (Space::Generic, Opcode::Phi | Opcode::Select) => {
                    return self.0.get(&pointer).copied();
                }
                (
                    Space::Generic,
                    Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Freeze,
                ) => pointer.operand(0),
                _ if pointer.kind() == ValueKind::Undefined => return None,
                (space, _) => return Some(declared(space)),
            };
        }
    }
}

pub(super) fn class_of(pointer: SsaValue<'_>) -> StorageClass {
    let Scalar::Pointer(class) = pointer.ty else { unreachable!("LLVM's verifier checks types") };
    class
}

/// The same address in another storage class.
pub(super) fn convert(pointer: SsaValue<'_>, class: StorageClass) -> SsaValue<'_> {
    let ty = Scalar::Pointer(class);
    match (class_of(pointer), class) {
        (from, to) if from == to => pointer,
        _ if pointer.as_constant() == Some(0) => pointer.asm.constant(ty, 0),
        (_, StorageClass::Generic) => pointer.unary(Op::PtrCastToGeneric, ty),
        _ => convert(pointer, StorageClass::Generic).unary(Op::GenericCastToPtr, ty),
    }
}

/// The driver's 64-bit address for `pointer`, after a cast to this storage class.
pub(super) fn address(pointer: SsaValue<'_>, class: StorageClass) -> SsaValue<'_> {
    match pointer.as_constant() {
        Some(null) => pointer.asm.constant(U64, null),
        None => convert(pointer, class).unary(Op::ConvertPtrToU, U64),
    }
}

/// LLVM's `ptrtoint` of a pointer in `space`.
pub(super) fn to_integer<'a>(
    interface: &Interface<'a>,
    pointer: SsaValue<'a>,
    space: Space,
) -> SsaValue<'a> {
    let address = address(pointer, declared(space));
    base(interface, space)
        .map_or(address, |base| address.differs(0).select((address - base).resize(U32), 0))
}

pub(super) fn from_integer<'a>(
    interface: &Interface<'a>,
    integer: SsaValue<'a>,
    space: Space,
) -> SsaValue<'a> {
    let address = match base(interface, space) {
        Some(base) => {
            let distance = integer.resize(U32);
            distance.differs(0).select(base + distance.resize(U64), 0)
        }
        None => integer.resize(U64),
    };
    address.unary(Op::ConvertUToPtr, Scalar::Pointer(declared(space)))
}

/// The base of a 32-bit address space. It has the largest alignment of any Rust type, so that an integer is as aligned
/// as its pointer.
fn base<'a>(interface: &Interface<'a>, space: Space) -> Option<SsaValue<'a>> {
    let anchor = match space {
        Space::Local => interface.local_memory(),
        Space::Private => interface.private_memory(),
        Space::Generic | Space::Global => return None,
    };
    Some((address(anchor, declared(space)) & u64::MAX << 29) - (1u64 << 31))
}

/// Casts `pointer` to a pointer to `pointee`.
pub(super) fn typed(pointer: SsaValue<'_>, pointee: Scalar) -> Id {
    let asm = pointer.asm;
    if pointee == Scalar::Int(8) {
        return pointer.id();
    }
    asm.emit(Op::Bitcast, asm.pointer_type(class_of(pointer), asm.ty(pointee)), ids([pointer.id()]))
}

/// Casts a typed pointer to a pointer to bytes.
pub(super) fn untyped(asm: &Assembler, class: StorageClass, pointer: Id) -> SsaValue<'_> {
    asm.emit_scalar(Op::Bitcast, Scalar::Pointer(class), ids([pointer]))
}

/// `pointer + index * stride`. Drivers recognise adjacent accesses best if the stride is the size of the pointee type.
pub(super) fn advance<'a>(pointer: SsaValue<'a>, index: SsaValue<'a>, stride: u64) -> SsaValue<'a> {
    let (asm, class) = (pointer.asm, class_of(pointer));
    match stride {
        _ if index.as_constant() == Some(0) => pointer,
        2 | 4 | 8 => {
            let element = Scalar::Int(8 * stride as u32);
            let ty = asm.pointer_type(class, asm.ty(element));
            let operands = ids([typed(pointer, element), index.id()]);
            untyped(asm, class, asm.emit(Op::PtrAccessChain, ty, operands))
        }
        _ => {
            let operands = ids([pointer.id(), (index * stride).id()]);
            asm.emit_scalar(Op::PtrAccessChain, pointer.ty, operands)
        }
    }
}
