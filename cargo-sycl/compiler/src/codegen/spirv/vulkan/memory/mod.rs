//! Loads, stores, atomic operations, fences and barriers.

mod atomic;
mod layout;
mod matrix;
mod offset;
mod plain;
mod scratch;
mod wide;

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::{MemorySemantics, Op, Scope};

use self::layout::{Array, Layout};
pub(super) use self::layout::{LOCAL_START, resize_address};
use self::offset::Offset;
use self::plain::View;
use self::scratch::Scratch;
pub(super) use self::scratch::Storage;
use self::wide::Quads;
use super::interface::Interface;
use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Assembler, Id, Scalar, U64, Word};
use crate::codegen::spirv::origin::{Origin, Origins};
use crate::codegen::spirv::sharing::{self, Sharing};
use crate::codegen::spirv::{scalar, untranslatable, variables};
use crate::diagnostic::Result;
use crate::ir::builtin::GROUP_SCOPE;
use crate::llvm::{Opcode, Ordering, Type, Value};

/// Gives the translation of an operand.
type Values<'v, 'a, 'm> = &'v dyn Fn(Value<'m>) -> Result<Word<'a>>;

/// An address in one kind of memory.
#[derive(Clone, Copy)]
enum Place<'a> {
    Buffer(Word<'a>),
    Words(Array, Offset<'a>),
}

/// What an access moves.
#[derive(Clone, Copy)]
struct Shape {
    /// The type in a register, which is not `Bool`.
    ty: Scalar,
    bytes: u32,
    alignment: u32,
    is_volatile: bool,
}

impl Shape {
    fn integer(self) -> Scalar {
        Scalar::Int(self.ty.bits())
    }
}

pub(super) struct Memory<'a, 'm> {
    asm: &'a Assembler,
    interface: &'a Interface<'a>,
    origins: Origins<'m>,
    layout: Layout<'m>,
    /// Where the variables are, if not in the driver's arrays.
    scratch: Option<Scratch<'a>>,
    sharing: Sharing<'m>,
    /// Added to the address of each load from a buffer.
    scattered_zero: Option<Word<'a>>,
    /// The types of pointers into buffers.
    views: RefCell<HashMap<(Id, View), Id>>,
    quads: Quads<'a, 'm>,
    /// The variable that holds the result of each operation on matrices.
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
        let quads = Quads::of(cfg, &origins);
        let layout = Layout::new(asm, interface, &origins, &quads)?;
        variables::declare(asm, layout.private_bytes());
        let sharing = Sharing::of(cfg, &origins);
        let scattered_zero = interface.scattered_zero();
        Ok(Self {
            asm,
            interface,
            origins,
            layout,
            scratch: None,
            sharing,
            scattered_zero,
            views: RefCell::default(),
            quads,
            matrices: RefCell::default(),
        })
    }

    /// Has the accesses that follow find variables in the driver's own arrays.
    pub(super) fn keep_variables_in_arrays(&mut self) {
        self.layout.place_variables(|range| Array::private(self.asm, range));
        self.scratch = None;
    }

    /// Has the accesses that follow find variables in scratch memory.
    pub(super) fn keep_variables_in_scratch(&mut self) {
        let scratch = Scratch::new(self.asm, self.interface, self.layout.private_bytes());
        self.layout.place_variables(|_| scratch.words);
        self.scratch = Some(scratch);
    }

    pub(super) fn address_of(&self, alloca: Value<'m>) -> Word<'a> {
        self.asm.constant(Scalar::Int(alloca.ty().bits()), self.layout.addresses[&alloca])
    }

    /// A load, a store or an atomic operation. Returns the value that it found, if it reads.
    ///
    /// Atomic operations are relaxed, and get their ordering from fences on either side.
    pub(super) fn access(
        &self,
        access: Value<'m>,
        values: Values<'_, 'a, 'm>,
    ) -> Result<Option<Word<'a>>> {
        if self.is_wide(access) {
            return self.wide_access(access, values);
        }
        let ty = accessed_type(access);
        let register = scalar::register(ty).ok_or_else(|| untranslatable(access))?;
        let shape = Shape {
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
        let (releases, acquires) = sharing::orders(access);
        if releases {
            self.fence_in(scope);
        }
        let found = self.dispatch(access, shape, &arrays, values)?;
        if acquires {
            self.fence_in(scope);
        }
        Ok(found.map(|found| if register == Scalar::Bool { scalar::wrap(found, 1) } else { found }))
    }

    /// Makes the access in the one of `arrays` that its address is in.
    fn dispatch(
        &self,
        access: Value<'m>,
        shape: Shape,
        arrays: &[Option<Array>],
        values: Values<'_, 'a, 'm>,
    ) -> Result<Option<Word<'a>>> {
        let pointer = access.accessed_pointer().ok_or_else(|| untranslatable(access))?;
        if let Some(scratch) = self.scratch
            && arrays == [Some(scratch.words), None]
            && shape.bytes <= shape.alignment
            && !is_atomic(access)
        {
            return self.access_scratch_or_buffer(access, scratch, values(pointer)?, shape, values);
        }
        let place = match *arrays {
            [None] => Place::Buffer(self.buffer_address(access, values(pointer)?)),
            [Some(array)] => Place::Words(array, Offset::of(self.asm, pointer, array, values)?),
            [Some(first), ref rest @ ..] => {
                let result = self.asm.variable(shape.ty);
                let arm = |arrays| {
                    let found = self.dispatch(access, shape, arrays, values);
                    found.map(|found| found.map(|found| self.asm.store(result, found)))
                };
                let inside = first.window_holds(resize_address(values(pointer)?, U64));
                let [then, otherwise] = self.asm.either(inside, || arm(&arrays[..1]), || arm(rest));
                return Ok(then?.and(otherwise?).map(|()| self.asm.load(result)));
            }
            _ => return Err(untranslatable(access)),
        };
        self.access_at(access, place, shape, values)
    }

    fn access_at(
        &self,
        access: Value<'m>,
        place: Place<'a>,
        shape: Shape,
        values: Values<'_, 'a, 'm>,
    ) -> Result<Option<Word<'a>>> {
        if is_atomic(access) {
            self.atomic(access, place, shape, values)
        } else if access.opcode() == Opcode::Load {
            Ok(Some(self.load(place, shape, self.view(access))))
        } else {
            let value = values(access.operand(0))?;
            let value = if value.ty == Scalar::Bool { scalar::unsigned(value) } else { value };
            self.store(place, shape, value, self.view(access));
            Ok(None)
        }
    }

    /// Where `access` goes in a buffer. A 32-bit `pointer` leads to none, but may come here if its
    /// origin is not known.
    fn buffer_address(&self, access: Value<'m>, pointer: Word<'a>) -> Word<'a> {
        let address = resize_address(pointer, U64);
        let zero = self.scattered_zero.filter(|_| access.opcode() == Opcode::Load);
        zero.map_or(address, |zero| address + zero)
    }

    pub(super) fn fence(&self, fence: Value<'m>) {
        self.fence_in(if fence.has_scope(GROUP_SCOPE) { Scope::Workgroup } else { Scope::Device });
    }

    fn fence_in(&self, scope: Scope) {
        self.asm
            .perform(Op::MemoryBarrier, vec![self.asm.scope_operand(scope), self.ordering(true)]);
    }

    pub(super) fn barrier(&self, barrier: Value<'m>) {
        self.barrier_in(Scope::Workgroup, barrier);
    }

    pub(super) fn sub_group_barrier(&self, barrier: Value<'m>) {
        self.barrier_in(Scope::Subgroup, barrier);
    }

    fn barrier_in(&self, scope: Scope, barrier: Value<'m>) {
        let group = self.asm.scope_operand(scope);
        let ordering = self.ordering(self.sharing.buffer_barriers.contains(&barrier));
        self.asm.perform(Op::ControlBarrier, vec![group.clone(), group, ordering]);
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
