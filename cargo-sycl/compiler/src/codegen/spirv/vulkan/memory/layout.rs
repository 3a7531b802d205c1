//! Lays out work-group and private memory as arrays of 32-bit words, and gives them addresses.
//!
//! Vulkan has no generic pointers, so every pointer is an integer. Work-group and private memory each have a *window*
//! of addresses that no buffer can have, so a pointer's value always tells which memory it is in. A 32-bit pointer is
//! the low half of such an address, and is zero only if it is null.

use std::collections::HashMap;
use std::ops::Range;

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::offset::Offset;
use super::vec4::Vec4Accesses;
use crate::codegen::spirv::assembler::{Assembler, Id, Pointer, Scalar, SsaValue, U32, U64, ids};
use crate::codegen::spirv::origin::{Origin, Origins};
use crate::codegen::spirv::untranslatable;
use crate::codegen::spirv::vulkan::interface::{Interface, block};
use crate::diagnostic::{Diagnostic, Result};
use crate::llvm::{Opcode, Value};

/// The high half of the windows' addresses. It is non-canonical: devices have at most 57 address bits, and sign-extend
/// them.
const WINDOWS: u64 = 1 << 62;
const WINDOW_SIZE: u64 = 1 << 28;
pub(crate) const LOCAL_START: u64 = WINDOWS + WINDOW_SIZE;
const PRIVATE_START: u64 = LOCAL_START + WINDOW_SIZE;

/// Converts an address between the 32-bit and 64-bit pointer widths.
pub(crate) fn resize_address(address: SsaValue<'_>, ty: Scalar) -> SsaValue<'_> {
    let resized = address.resize(ty);
    if address.ty.bits() < ty.bits() {
        address.differs(0).select(resized | WINDOWS, 0)
    } else {
        resized
    }
}

pub(super) fn vec4_type(asm: &Assembler) -> Id {
    asm.declare(Op::TypeVector, None, vec![Operand::IdRef(asm.ty(U32)), 4u32.into()])
}

/// An array of 32-bit words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Array {
    variable: Id,
    class: StorageClass,
    /// The address of its first word.
    pub(super) start: u64,
    /// An alias of the same memory as 64-bit words. Both arrays are then inside `Block`s.
    alias_64: Option<Id>,
    /// Whether the array's elements are `uvec4`s, which tells a driver that they are 16-byte aligned.
    pub(super) is_vec4: bool,
    /// See [`Pointer::is_shared`].
    is_shared: bool,
}

impl Array {
    pub(super) fn is_local(self) -> bool {
        self.start == LOCAL_START
    }

    pub(super) fn is_in_function(self) -> bool {
        self.class == StorageClass::Function
    }

    /// Whether a 64-bit address is in this array's window.
    pub(super) fn window_holds(self, address: SsaValue<'_>) -> SsaValue<'_> {
        (address >> u64::from(WINDOW_SIZE.ilog2())).equals(self.start / WINDOW_SIZE)
    }

    /// A pointer to the value of type `ty` in the word at `offset`. Only atomic operations on work-group memory ask for 64
    /// bits.
    pub(super) fn element(self, offset: Offset<'_>, ty: Scalar) -> Pointer {
        if self.is_vec4 {
            let indices @ [vec4, _] = offset.vec4_and_component();
            let pointer = vec4.asm.element(self.class, self.variable, &indices, ty);
            return Pointer { is_shared: self.is_shared, ..pointer };
        }
        let index = offset.index();
        let (asm, class) = (index.asm, self.class);
        if class == StorageClass::PhysicalStorageBuffer {
            let word = asm.element(class, self.variable, &[asm.u32(0), index, asm.u32(0)], ty);
            return Pointer { alignment: Some(4), ..word };
        }
        let pointer = match self.alias_64 {
            Some(alias_64) if ty == U64 => {
                asm.element(class, alias_64, &[asm.u32(0), index >> 1], ty)
            }
            Some(_) => asm.element(class, self.variable, &[asm.u32(0), index], ty),
            None => asm.element(class, self.variable, &[index], ty),
        };
        Pointer { is_shared: self.is_shared, ..pointer }
    }

    /// A pointer to the `uvec4` with this index. Needs [`Self::is_vec4`].
    pub(super) fn vec4(self, index: SsaValue<'_>) -> Pointer {
        let asm = index.asm;
        let ty = asm.pointer_type(StorageClass::Workgroup, vec4_type(asm));
        let id = asm.emit(Op::AccessChain, ty, ids([self.variable, index.id()]));
        Pointer { is_shared: self.is_shared, ..Pointer::new(id, U32) }
    }

    fn plain(variable: Id, class: StorageClass, start: u64) -> Self {
        Self { variable, class, start, alias_64: None, is_vec4: false, is_shared: false }
    }

    pub(super) fn private(asm: &Assembler, Range { start, end }: Range<u64>) -> Self {
        let length = asm.constant(U32, (end - start) / 4);
        let ty = asm.declare(Op::TypeArray, None, ids([asm.ty(U32), length.id()]));
        Self::plain(asm.allocate(ty), StorageClass::Function, start)
    }

    /// All of private memory, in the block of scratch memory that `words` points to.
    pub(super) fn in_scratch(words: Id) -> Self {
        Self::plain(words, StorageClass::PhysicalStorageBuffer, PRIVATE_START)
    }

    fn local(asm: &Assembler, words: Id) -> Self {
        let ty = asm.declare(Op::TypeArray, None, ids([asm.ty(U32), words]));
        let variable = asm.global_variable(StorageClass::Workgroup, ty);
        Self::plain(variable, StorageClass::Workgroup, LOCAL_START)
    }

    fn local_vec4(asm: &Assembler, words: Id) -> Self {
        let compute = |op, left, right| {
            let operation = vec![Operand::LiteralSpecConstantOpInteger(op)];
            let operands = [operation, ids([left, asm.u32(right).id()])].concat();
            asm.define(Op::SpecConstantOp, Some(asm.ty(U32)), operands)
        };
        let length = compute(Op::UDiv, compute(Op::IAdd, words, 3), 4);
        let ty = asm.declare(Op::TypeArray, None, ids([vec4_type(asm), length]));
        let variable = asm.global_variable(StorageClass::Workgroup, ty);
        Self { is_vec4: true, ..Self::plain(variable, StorageClass::Workgroup, LOCAL_START) }
    }

    fn local_with_alias_64(asm: &Assembler, words: Id) -> Self {
        asm.add_to_module(Op::Extension, vec!["SPV_KHR_workgroup_memory_explicit_layout".into()]);
        asm.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
        let view = |element: Scalar, length| {
            let array = asm.define(Op::TypeArray, None, ids([asm.ty(element), length]));
            asm.decorate(array, Decoration::ArrayStride, Some((element.bits() / 8).into()));
            let variable = asm.global_variable(StorageClass::Workgroup, block(asm, &[array], 0));
            asm.decorate(variable, Decoration::Aliased, None);
            variable
        };
        let mut half = vec![Operand::LiteralSpecConstantOpInteger(Op::UDiv)];
        half.extend(ids([words, asm.u32(2).id()]));
        let half = asm.define(Op::SpecConstantOp, Some(asm.ty(U32)), half);
        let single = Self::plain(view(U32, words), StorageClass::Workgroup, LOCAL_START);
        Self { alias_64: Some(view(U64, half)), ..single }
    }
}

pub(super) struct Layout<'m> {
    local: Option<Array>,
    /// The address range of each private array, in order, and the indices of the `alloca`s in it.
    groups: Vec<(Range<u64>, Vec<usize>)>,
    /// The array of each `alloca`, by its index.
    private: HashMap<usize, Array>,
    pub(super) addresses: HashMap<Value<'m>, u64>,
}

impl<'m> Layout<'m> {
    pub(super) fn new(
        asm: &Assembler,
        interface: &Interface<'_>,
        origins: &Origins<'m>,
        vec4_accesses: &Vec4Accesses<'_, 'm>,
    ) -> Result<Self> {
        let mut local_accesses = origins.accesses.keys().copied().collect::<Vec<_>>();
        local_accesses.retain(|&access| origins.may_touch(access, Origin::Local));
        let is_wide_atomic = |&access: &Value<'_>| {
            super::is_atomic(access) && super::accessed_type(access).store_size() == 8
        };
        let is_wide =
            |&&access: &&Value<'m>| vec4_accesses.has(access) || access.opcode() == Opcode::Call;
        let make = if local_accesses.iter().any(is_wide_atomic) {
            Array::local_with_alias_64
        } else if 2 * local_accesses.iter().filter(is_wide).count() > local_accesses.len() {
            // This makes single words slower to address, so it needs a majority of wide accesses.
            Array::local_vec4
        } else {
            Array::local
        };
        let local = (!local_accesses.is_empty()).then(|| Array {
            is_shared: interface.has_vulkan_model(),
            ..make(asm, interface.local_words().id())
        });
        let mut layout =
            Self { local, groups: Vec::new(), private: HashMap::new(), addresses: HashMap::new() };

        // Drivers keep a small array in registers, so variables share an array only if one access may touch several.
        let mut shared = vec![false; origins.allocas.len()];
        for origins in origins.accesses.values() {
            let private = origins.iter().filter_map(|&origin| match origin {
                Origin::Private(index) => Some(index),
                _ => None,
            });
            if private.clone().count() > 1 {
                private.for_each(|index| shared[index] = true);
            }
        }
        let (frame, alone): (Vec<_>, Vec<_>) = (0..shared.len()).partition(|&index| shared[index]);
        let mut end = PRIVATE_START;
        for group in alone.chunks(1).chain((!frame.is_empty()).then_some(&frame[..])) {
            let mut start = None;
            for alloca in group.iter().map(|&index| origins.allocas[index]) {
                let count = alloca.operand(0).as_u64().ok_or_else(|| untranslatable(alloca))?;
                let address = end.next_multiple_of(alloca.alignment().into());
                layout.addresses.insert(alloca, address);
                start.get_or_insert(address);
                let size = alloca.allocated_type().size().saturating_mul(count);
                end = address + size.clamp(1, WINDOW_SIZE).next_multiple_of(4);
                if end >= PRIVATE_START + WINDOW_SIZE {
                    return Err(too_large(alloca, size));
                }
            }
            layout.groups.push((start.unwrap_or(end)..end, group.to_vec()));
        }
        Ok(layout)
    }

    pub(super) fn private_bytes(&self) -> u64 {
        self.groups.last().map_or(0, |(addresses, _)| addresses.end - PRIVATE_START)
    }

    /// Creates the private arrays. `make` is given each one's address range.
    pub(super) fn place_variables(&mut self, make: impl Fn(Range<u64>) -> Array) {
        for (addresses, variables) in &self.groups {
            let array = make(addresses.clone());
            self.private.extend(variables.iter().map(|&index| (index, array)));
        }
    }

    /// `None` for buffers.
    pub(super) fn array(&self, origin: Origin) -> Option<Array> {
        match origin {
            Origin::Private(index) => Some(self.private[&index]),
            Origin::Local => self.local,
            Origin::Global => None,
        }
    }
}

fn too_large(alloca: Value<'_>, bytes: u64) -> Diagnostic {
    let limit = WINDOW_SIZE >> 20;
    let message =
        format!("with one of {bytes} bytes, a work-item's variables take {limit} MiB or more");
    Diagnostic::unsupported(alloca, message, "keep large arrays in a buffer")
}
