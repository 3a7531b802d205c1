//! Translates atomic operations, as relaxed ones on the word that contains the value.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, MemorySemantics, Op, Scope};
use sycl_abi::features::DeviceFeature;
use sycl_abi::table::spirv::ATOMIC_ADD_WIDTHS_CONSTANT;

use super::non_atomic::Qualifier;
use super::{AccessType, Address, Memory, OperandTranslator};
use crate::codegen::spirv::assembler::{Pointer, SsaValue, ids};
use crate::codegen::spirv::atomic::Operation;
use crate::codegen::spirv::untranslatable;
use crate::diagnostic::Result;
use crate::llvm::{AtomicOp, Opcode, Value};

impl<'a, 'm> Memory<'a, 'm> {
    /// Returns the old value, unless `access` is a store.
    pub(super) fn atomic(
        &self,
        access: Value<'m>,
        location: Address<'a>,
        access_type: AccessType,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Option<SsaValue<'a>>> {
        if access_type.alignment < access_type.bytes {
            return Err(untranslatable(access));
        }
        let operation = Operation::of(access, values)?;
        let (ty, bits) = (access_type.integer(), 8 * access_type.bytes);
        let (word, shift, scope, need) = match location {
            Address::Buffer(address) => {
                let shift = (bits < 32).then(|| (address.resize(ty) & 3) << 3);
                let address = if bits < 32 { address & !3 } else { address };
                let word = self.in_buffer(address, ty, ty.bits() / 8, Qualifier::Coherent);
                (word, shift, Scope::Device, DeviceFeature::GlobalAtomics64)
            }
            Address::Words(array, offset) if array.is_local() => {
                let (word, shift) = (array.element(offset, ty), offset.shift());
                (
                    word,
                    (bits < 32).then_some(shift),
                    Scope::Workgroup,
                    DeviceFeature::LocalAtomics64,
                )
            }
            // No other work-item can reach private memory.
            Address::Words(..) => {
                let old = self.load(location, access_type, Qualifier::Plain);
                self.store(
                    location,
                    access_type,
                    operation.apply(old.to_bits(), bits),
                    Qualifier::Plain,
                );
                return Ok((access.opcode() != Opcode::Store).then_some(old));
            }
        };
        if bits == 64 {
            self.interface.need(need);
        }
        let instruction = |op, values: &[SsaValue<'a>]| self.relaxed(op, word, scope, values);
        let perform = || operation.perform(self.asm, bits, shift, instruction);
        let found = match (operation, location) {
            (Operation::Modify(AtomicOp::FAdd, addend), Address::Buffer(address)) => {
                let has_instruction = (self.asm.specialised(ATOMIC_ADD_WIDTHS_CONSTANT, 0)
                    & u64::from(bits))
                .differs(0);
                let native = || self.add_float(address, addend.cast(access_type.ty)).to_bits();
                let emulated = || perform().expect("an addition reads");
                Some(self.asm.if_else_value(ty, has_instruction, native, emulated))
            }
            _ => perform(),
        };
        Ok(found
            .filter(|_| access.opcode() != Opcode::Store)
            .map(|found| found.cast(access_type.ty)))
    }

    /// Emits `OpAtomicFAddEXT`. The back end removes it, and its capability, for a device that lacks it.
    fn add_float(&self, address: SsaValue<'a>, addend: SsaValue<'a>) -> SsaValue<'a> {
        let bits = addend.ty.bits();
        self.asm.add_to_module(Op::Extension, vec!["SPV_EXT_shader_atomic_float_add".into()]);
        self.asm.require(if bits == 32 {
            Capability::AtomicFloat32AddEXT
        } else {
            Capability::AtomicFloat64AddEXT
        });
        let cell = self.in_buffer(address, addend.ty, bits / 8, Qualifier::Coherent);
        self.relaxed(Op::AtomicFAddEXT, cell, Scope::Device, &[addend]).expect("an addition reads")
    }

    /// Emits one relaxed atomic instruction. Returns its result, unless it is a store.
    pub(super) fn relaxed(
        &self,
        op: Op,
        word: Pointer,
        scope: Scope,
        values: &[SsaValue<'a>],
    ) -> Option<SsaValue<'a>> {
        let relaxed = self.asm.semantics_operand(MemorySemantics::empty());
        let mut operands =
            vec![Operand::IdRef(word.id), self.asm.scope_operand(scope), relaxed.clone()];
        operands.extend((op == Op::AtomicCompareExchange).then_some(relaxed));
        operands.extend(ids(values.iter().map(|value| value.id())));
        if op == Op::AtomicStore {
            self.asm.emit_void(op, operands);
            return None;
        }
        Some(self.asm.emit_scalar(op, word.pointee, operands))
    }
}
