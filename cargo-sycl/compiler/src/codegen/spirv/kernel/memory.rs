//! Translates variables, loads, stores, atomic operations, fences and barriers for the Kernel flavour.

use rspirv::dr::Operand;
use rspirv::spirv::{
    Capability, Decoration, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};
use sycl_abi::features::DeviceFeature;

use super::interface::Interface;
use super::pointers;
use crate::codegen::spirv::assembler::{Assembler, Scalar, SsaValue, U32, U64, ids};
use crate::codegen::spirv::atomic::Operation;
use crate::codegen::spirv::{coherence, scalar, untranslatable};
use crate::diagnostic::Result;
use crate::ir::builtin::WORK_GROUP_SYNCSCOPE;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Opcode, Ordering, Type, Value};
use crate::passes::lower::unwritten_memory;

/// The address of a new variable for `alloca`.
///
/// Intel's CPU runtime makes a sub-group by vectorising a loop over its lanes. Unless the variable's lifetime starts
/// inside that loop, it may promote an element to a loop-carried register, and then cannot vectorise. See
/// [`Workarounds::START_LIFETIMES`].
pub(super) fn variable<'a>(
    asm: &'a Assembler,
    alloca: Value<'_>,
    has_sub_groups: bool,
) -> Result<SsaValue<'a>> {
    let count = alloca.operand(0).as_u64().ok_or_else(|| untranslatable(alloca))?;
    let bytes = alloca.allocated_type().size().saturating_mul(count);
    let unit = alloca.alignment().clamp(1, 4);
    let length = asm.constant(U64, bytes.div_ceil(unit.into()).max(1));
    let ty = asm.declare(Op::TypeArray, None, ids([asm.ty(Scalar::Int(8 * unit)), length.id()]));
    let variable = asm.allocate(ty);
    asm.decorate(variable, Decoration::Alignment, Some(alloca.alignment().into()));
    if has_sub_groups && asm.works_around(Workarounds::START_LIFETIMES) {
        asm.emit_void(Op::LifetimeStart, vec![Operand::IdRef(variable), 0u32.into()]);
    }
    Ok(pointers::untyped(asm, StorageClass::Function, variable))
}

/// A load, a store or an atomic operation, with its address.
pub(super) struct Access<'a, 'm> {
    instruction: Value<'m>,
    pointer: SsaValue<'a>,
    /// The value's type in LLVM, in a register and in memory. In the last two, a pointer is an integer.
    ty: Type<'m>,
    register: Scalar,
    stored: Scalar,
}

impl<'a, 'm> Access<'a, 'm> {
    pub(super) fn new(instruction: Value<'m>, pointer: SsaValue<'a>) -> Result<Self> {
        let ty = match instruction.opcode() {
            Opcode::Load => instruction.ty(),
            Opcode::Store => instruction.operand(0).ty(),
            _ => instruction.operand(1).ty(),
        };
        let register = scalar::register(ty).ok_or_else(|| untranslatable(instruction))?;
        let stored = match register {
            Scalar::Float(_) => register,
            _ => Scalar::Int(8 * ty.store_size() as u32),
        };
        Ok(Self { instruction, pointer, ty, register, stored })
    }

    /// Emits the access, and returns the old value if it reads. `numbers` translates operands, with pointers as
    /// integers.
    pub(super) fn perform(
        &self,
        interface: &Interface<'a>,
        numbers: &dyn Fn(Value<'m>) -> Result<SsaValue<'a>>,
    ) -> Result<Option<SsaValue<'a>>> {
        let access = self.instruction;
        // Every device has 8- and 16-bit storage, but the user can mask those features.
        match (self.stored.bits(), pointers::class_of(self.pointer)) {
            (_, StorageClass::Function | StorageClass::Workgroup) => {}
            (8, _) if access.ordering().is_none() => interface.need(DeviceFeature::Storage8),
            (16, _) if access.ordering().is_none() => interface.need(DeviceFeature::Storage16),
            _ => {}
        }
        let is_atomic = access.ordering().is_some_and(|ordering| ordering != Ordering::Unordered);
        let found = match access.opcode() {
            _ if is_atomic => self.atomic(interface, Operation::of(access, numbers)?),
            Opcode::Load => Some(self.load()),
            // Intel's CPU runtime spills pointers across barriers. Unless the address of work-group memory has escaped,
            // it then assumes that they do not alias that memory.
            _ if access.has_metadata(unwritten_memory::NEVER_RUNS)
                && self.pointer.asm.works_around(Workarounds::ESCAPE_LOCAL_MEMORY) =>
            {
                self.store(pointers::address(self.pointer, StorageClass::Workgroup).resize(U32));
                None
            }
            _ => {
                self.store(numbers(access.operand(0))?);
                None
            }
        };
        let found = found.filter(|_| access.opcode() != Opcode::Store);
        Ok(found.map(|found| match (self.ty.space(), self.register) {
            (Some(space), _) => pointers::from_integer(interface, found, space),
            (None, Scalar::Bool) => scalar::wrap(found, 1),
            (None, register) => found.cast(register),
        }))
    }

    fn operands(&self, value: Option<SsaValue<'a>>) -> Vec<Operand> {
        let mut flags = MemoryAccess::ALIGNED;
        flags.set(MemoryAccess::VOLATILE, self.instruction.is_volatile());
        let pointer = pointers::typed(self.pointer, self.stored);
        let mut operands = ids([pointer].into_iter().chain(value.map(SsaValue::id)));
        operands.extend([flags.into(), Operand::LiteralBit32(self.instruction.alignment())]);
        operands
    }

    fn load(&self) -> SsaValue<'a> {
        let value = self.pointer.asm.emit_scalar(Op::Load, self.stored, self.operands(None));
        if self.stored.bits() < 32 { value.resize(U32) } else { value }
    }

    fn store(&self, value: SsaValue<'a>) {
        let narrow = self.stored.bits() < 32;
        let value = if narrow { value.resize(self.stored) } else { value.cast(self.stored) };
        self.pointer.asm.emit_void(Op::Store, self.operands(Some(value)));
    }

    fn atomic(&self, interface: &Interface<'a>, operation: Operation<'a>) -> Option<SsaValue<'a>> {
        let (asm, bits) = (self.pointer.asm, self.stored.bits());
        let (scope, needs): (_, &[_]) = match pointers::class_of(self.pointer) {
            // No other work-item can reach private memory.
            StorageClass::Function => {
                let old = self.load().to_bits();
                self.store(operation.apply(old, bits));
                return Some(old);
            }
            StorageClass::Workgroup => (Scope::Workgroup, &[DeviceFeature::LocalAtomics64]),
            StorageClass::CrossWorkgroup => (Scope::Device, &[DeviceFeature::GlobalAtomics64]),
            _ => (Scope::Device, &[DeviceFeature::GlobalAtomics64, DeviceFeature::LocalAtomics64]),
        };
        if bits == 64 {
            asm.require(Capability::Int64Atomics);
            needs.iter().for_each(|&need| interface.need(need));
        }
        let ty = Scalar::Int(bits.max(32));
        let skipped = (bits < 32).then(|| self.pointer.unary(Op::ConvertPtrToU, U64) & 3);
        let word = skipped.map_or(self.pointer, |bytes| pointers::advance(self.pointer, -bytes, 1));
        let word = pointers::typed(word, ty);
        let instruction = |op, values: &[SsaValue<'a>]| {
            let mut operands = vec![Operand::IdRef(word), asm.scope_operand(scope)];
            operands.push(self.semantics(op != Op::AtomicLoad, op != Op::AtomicStore));
            operands.extend((op == Op::AtomicCompareExchange).then(|| self.semantics(false, true)));
            operands.extend(ids(values.iter().map(|value| value.id())));
            if op == Op::AtomicStore {
                asm.emit_void(op, operands);
                return None;
            }
            Some(asm.emit_scalar(op, ty, operands))
        };
        operation.perform(asm, bits, skipped.map(|bytes| bytes.resize(U32) << 3), instruction)
    }

    fn semantics(&self, writes: bool, reads: bool) -> Operand {
        self.pointer.asm.semantics_operand(ordering(self.instruction, writes, reads))
    }
}

/// The part of `instruction`'s ordering that is valid for an atomic instruction which `writes` or `reads`.
fn ordering(instruction: Value<'_>, writes: bool, reads: bool) -> MemorySemantics {
    let (releases, acquires) = coherence::orders(instruction);
    let orderings = [instruction.ordering(), instruction.failure_ordering()];
    let order = match (releases && writes, acquires && reads) {
        _ if orderings.contains(&Some(Ordering::SeqCst)) => {
            MemorySemantics::SEQUENTIALLY_CONSISTENT
        }
        (true, true) => MemorySemantics::ACQUIRE_RELEASE,
        (true, false) => MemorySemantics::RELEASE,
        (false, true) => MemorySemantics::ACQUIRE,
        (false, false) => return MemorySemantics::empty(),
    };
    order | MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY
}

pub(super) fn fence(asm: &Assembler, fence: Value<'_>) {
    let ordering = asm.semantics_operand(ordering(fence, true, true));
    let scope =
        if fence.has_scope(WORK_GROUP_SYNCSCOPE) { Scope::Workgroup } else { Scope::Device };
    asm.emit_void(Op::MemoryBarrier, vec![asm.scope_operand(scope), ordering]);
}

/// A barrier of a work-group or a sub-group, which orders work-group memory and perhaps `buffers`.
pub(super) fn barrier(asm: &Assembler, group: Scope, buffers: bool) {
    let mut ordering = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    ordering.set(MemorySemantics::CROSS_WORKGROUP_MEMORY, buffers);
    let group = asm.scope_operand(group);
    asm.emit_void(Op::ControlBarrier, vec![group.clone(), group, asm.semantics_operand(ordering)]);
}
