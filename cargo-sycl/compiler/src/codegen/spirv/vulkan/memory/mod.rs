//! Translates loads, stores, atomic operations, fences and barriers for the Vulkan flavour.

mod atomic;
mod layout;
mod matrix;
mod non_atomic;
mod offset;
mod scratch;
mod short_offset;
mod vec4;

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::{MemorySemantics, Op, Scope};

use self::layout::{Array, Layout};
pub(super) use self::layout::{LOCAL_START, resize_address};
use self::non_atomic::Qualifier;
use self::offset::Offset;
use self::scratch::Scratch;
pub(super) use self::scratch::Storage;
use self::vec4::Vec4Accesses;
use super::interface::Interface;
use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Assembler, Id, Scalar, SsaValue, U64};
use crate::codegen::spirv::coherence::{self, Coherence};
use crate::codegen::spirv::origin::{Origin, Origins};
use crate::codegen::spirv::{scalar, untranslatable, variables};
use crate::diagnostic::Result;
use crate::ir::builtin::WORK_GROUP_SYNCSCOPE;
use crate::llvm::{Opcode, Ordering, Type, Value};

/// Translates an operand.
type OperandTranslator<'v, 'a, 'm> = &'v dyn Fn(Value<'m>) -> Result<SsaValue<'a>>;

/// An address whose kind of memory is known.
#[derive(Clone, Copy)]
enum Address<'a> {
    Buffer(SsaValue<'a>),
    Words(Array, Offset<'a>),
}

/// The type, size and alignment of an access.
#[derive(Clone, Copy)]
struct AccessType {
    /// The type in a register. It is never `Bool`.
    ty: Scalar,
    bytes: u32,
    alignment: u32,
    is_volatile: bool,
}

impl AccessType {
    fn integer(self) -> Scalar {
        Scalar::Int(self.ty.bits())
    }
}

/// The state of translating a kernel's memory operations.
pub(super) struct Memory<'a, 'm> {
    asm: &'a Assembler,
    interface: &'a Interface<'a>,
    origins: Origins<'m>,
    layout: Layout<'m>,
    /// Set if the variables are in scratch memory, rather than in `Function` arrays.
    scratch: Option<Scratch<'a>>,
    coherence: Coherence<'m>,
    /// Added to the address of each load from a buffer.
    divergent_zero: Option<SsaValue<'a>>,
    /// A cache of the pointer types for buffers.
    pointer_types: RefCell<HashMap<(Id, Qualifier), Id>>,
    vec4_accesses: Vec4Accesses<'a, 'm>,
    /// The variable that holds the result of each matrix operation.
    matrices: RefCell<HashMap<Value<'m>, Id>>,
}

fn is_atomic(access: Value<'_>) -> bool {
    access.ordering().is_some_and(|ordering| ordering != Ordering::Unordered)
}

fn accessed_type(access: Value<'_>) -> Type<'_> {
    match access.opcode() {
        Opcode::Load => access.ty(),
        Opcode::Store => access.operand(0).ty(),
        _ => access.operand(1).ty(),
    }
}

impl<'a, 'm> Memory<'a, 'm> {
    pub(super) fn new(
        asm: &'a Assembler,
        interface: &'a Interface<'a>,
        cfg: &Cfg<'m>,
    ) -> Result<Self> {
        let instructions: Vec<_> =
            cfg.blocks.iter().flat_map(|block| block.instructions()).collect();
        let origins = Origins::of(&instructions);
        let vec4_accesses = Vec4Accesses::of(cfg, &origins);
        let layout = Layout::new(asm, interface, &origins, &vec4_accesses)?;
        variables::declare(asm, layout.private_bytes());
        let coherence = Coherence::of(cfg, &origins);
        let divergent_zero = interface.divergent_zero();
        Ok(Self {
            asm,
            interface,
            origins,
            layout,
            scratch: None,
            coherence,
            divergent_zero,
            pointer_types: RefCell::default(),
            vec4_accesses,
            matrices: RefCell::default(),
        })
    }

    /// Makes the accesses that are emitted from now on find variables in `Function` arrays.
    pub(super) fn keep_variables_in_arrays(&mut self) {
        self.layout.place_variables(|range| Array::private(self.asm, range));
        self.scratch = None;
    }

    /// Makes the accesses that are emitted from now on find variables in scratch memory.
    pub(super) fn keep_variables_in_scratch(&mut self) {
        let scratch = Scratch::new(self.asm, self.interface, self.layout.private_bytes());
        self.layout.place_variables(|_| scratch.words);
        self.scratch = Some(scratch);
    }

    pub(super) fn address_of(&self, alloca: Value<'m>) -> SsaValue<'a> {
        self.asm.constant(Scalar::Int(alloca.ty().bits()), self.layout.addresses[&alloca])
    }

    /// Translates a load, a store or an atomic operation. Returns the old value, if it reads.
    ///
    /// Atomic operations are relaxed, and get their ordering from fences on either side.
    pub(super) fn access(
        &self,
        access: Value<'m>,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Option<SsaValue<'a>>> {
        if self.is_merged(access) {
            return self.merged_access(access, values);
        }
        let ty = accessed_type(access);
        let register = scalar::register(ty).ok_or_else(|| untranslatable(access))?;
        let access_type = AccessType {
            ty: if register == Scalar::Bool { Scalar::Int(32) } else { register },
            bytes: ty.store_size() as u32,
            alignment: access.alignment(),
            is_volatile: access.is_volatile(),
        };
        let origins = &self.origins.accesses[&access];
        let mut arrays: Vec<_> = origins.iter().map(|&origin| self.layout.array(origin)).collect();
        arrays.dedup();

        let scope =
            if origins.contains(&Origin::Global) { Scope::Device } else { Scope::Workgroup };
        let (releases, acquires) = coherence::orders(access);
        if releases {
            self.fence_in(scope);
        }
        let found = self.dispatch(access, access_type, &arrays, values)?;
        if acquires {
            self.fence_in(scope);
        }
        Ok(found.map(|found| if register == Scalar::Bool { scalar::wrap(found, 1) } else { found }))
    }

    /// Emits the access for each of `arrays`, behind run-time tests of which window its address is in. `None` stands
    /// for buffers.
    fn dispatch(
        &self,
        access: Value<'m>,
        access_type: AccessType,
        arrays: &[Option<Array>],
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Option<SsaValue<'a>>> {
        let pointer = access.accessed_pointer().ok_or_else(|| untranslatable(access))?;
        if let Some(scratch) = self.scratch
            && arrays == [Some(scratch.words), None]
            && access_type.bytes <= access_type.alignment
            && !is_atomic(access)
        {
            return self.access_scratch_or_buffer(access, scratch, pointer, access_type, values);
        }
        let location = match *arrays {
            [None] => Address::Buffer(self.buffer_address(access, pointer, values)?),
            [Some(array)] => Address::Words(array, Offset::of(self.asm, pointer, array, values)?),
            [Some(first), ref rest @ ..] => {
                let result = self.asm.variable(access_type.ty);
                let arm = |arrays| {
                    let found = self.dispatch(access, access_type, arrays, values);
                    found.map(|found| found.map(|found| self.asm.store(result, found)))
                };
                let inside = first.window_holds(resize_address(values(pointer)?, U64));
                let [then, otherwise] =
                    self.asm.if_else(inside, || arm(&arrays[..1]), || arm(rest));
                return Ok(then?.and(otherwise?).map(|()| self.asm.load(result)));
            }
            _ => return Err(untranslatable(access)),
        };
        self.access_at(access, location, access_type, values)
    }

    fn access_at(
        &self,
        access: Value<'m>,
        location: Address<'a>,
        access_type: AccessType,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Option<SsaValue<'a>>> {
        if is_atomic(access) {
            self.atomic(access, location, access_type, values)
        } else if access.opcode() == Opcode::Load {
            Ok(Some(self.load(location, access_type, self.qualifier(access))))
        } else {
            let value = values(access.operand(0))?;
            let value = if value.ty == Scalar::Bool { scalar::unsigned(value) } else { value };
            self.store(location, access_type, value, self.qualifier(access));
            Ok(None)
        }
    }

    /// The address of `access` in a buffer. A 32-bit `pointer` never points into one, but may get here if its origin is
    /// unknown.
    fn buffer_address(
        &self,
        access: Value<'m>,
        pointer: Value<'m>,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<SsaValue<'a>> {
        let address =
            resize_address(short_offset::address(pointer, values(pointer)?, values)?, U64);
        let zero = self.divergent_zero.filter(|_| access.opcode() == Opcode::Load);
        Ok(zero.map_or(address, |zero| address + zero))
    }

    pub(super) fn fence(&self, fence: Value<'m>) {
        self.fence_in(if fence.has_scope(WORK_GROUP_SYNCSCOPE) {
            Scope::Workgroup
        } else {
            Scope::Device
        });
    }

    fn fence_in(&self, scope: Scope) {
        self.asm
            .emit_void(Op::MemoryBarrier, vec![self.asm.scope_operand(scope), self.ordering(true)]);
    }

    pub(super) fn barrier(&self, barrier: Value<'m>) {
        self.barrier_in(Scope::Workgroup, barrier);
    }

    pub(super) fn sub_group_barrier(&self, barrier: Value<'m>) {
        self.barrier_in(Scope::Subgroup, barrier);
    }

    fn barrier_in(&self, scope: Scope, barrier: Value<'m>) {
        let group = self.asm.scope_operand(scope);
        let ordering = self.ordering(self.coherence.buffer_barriers.contains(&barrier));
        self.asm.emit_void(Op::ControlBarrier, vec![group.clone(), group, ordering]);
    }

    /// Vulkan's strongest ordering, of work-group memory and perhaps of buffers.
    fn ordering(&self, buffers: bool) -> Operand {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(MemorySemantics::UNIFORM_MEMORY, buffers);
        let publishes = MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
        semantics.set(publishes, self.interface.has_vulkan_model());
        self.asm.semantics_operand(semantics)
    }
}
