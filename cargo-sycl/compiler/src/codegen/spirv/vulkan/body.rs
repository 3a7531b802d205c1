//! Translates the kernel's instructions for the Vulkan flavour.

use sycl_abi::table::spirv::OPAQUE_ZEROS_CONSTANT;

use super::interface::Interface;
use super::memory::{self, Memory};
use crate::codegen::spirv::assembler::{Assembler, Scalar, SsaValue};
use crate::codegen::spirv::flow::{Flow, InstructionTranslator};
use crate::codegen::spirv::{float, scalar, sub_group, untranslatable};
use crate::diagnostic::Result;
use crate::ir::builtin::{Builtin, LOCAL_MEMORY};
use crate::llvm::{Opcode, Value, ValueKind};

pub(super) struct Body<'b, 'a, 'm> {
    pub(super) asm: &'a Assembler,
    pub(super) interface: &'a Interface<'a>,
    pub(super) memory: &'b Memory<'a, 'm>,
    pub(super) flow: &'b Flow<'a, 'm>,
}

fn register(value: Value<'_>) -> Result<Scalar> {
    scalar::register(value.ty()).ok_or_else(|| untranslatable(value))
}

impl<'a, 'm> InstructionTranslator<'a, 'm> for Body<'_, 'a, 'm> {
    fn register(&self, value: Value<'m>) -> Result<Scalar> {
        register(value)
    }

    fn value(&self, value: Value<'m>) -> Result<SsaValue<'a>> {
        let word = match value.kind() {
            ValueKind::Instruction => Some(self.flow.result(self, value)?),
            ValueKind::Expression => Some(self.expression(value)?),
            ValueKind::Zero | ValueKind::Undefined => Some(self.asm.constant(register(value)?, 0)),
            ValueKind::GlobalVariable if value.name() == LOCAL_MEMORY => {
                Some(self.asm.constant(register(value)?, memory::LOCAL_START))
            }
            _ => {
                let ty = register(value)?;
                value.as_bits().map(|bits| self.asm.constant(ty, bits as u64))
            }
        };
        word.ok_or_else(|| untranslatable(value))
    }

    fn instruction(&self, instruction: Value<'m>) -> Result<Option<SsaValue<'a>>> {
        Ok(match instruction.opcode() {
            Opcode::Alloca => Some(self.memory.address_of(instruction)),
            Opcode::Load | Opcode::Store | Opcode::AtomicRmw | Opcode::AtomicCmpXchg => {
                self.memory.access(instruction, &|value| self.value(value))?
            }
            Opcode::Fence => {
                self.memory.fence(instruction);
                None
            }
            Opcode::Call
                if Builtin::called_by(instruction) == Some(Builtin::AssumeLocalBarriers) =>
            {
                None
            }
            Opcode::Call if Builtin::called_by(instruction) == Some(Builtin::Barrier) => {
                self.memory.barrier(instruction);
                None
            }
            Opcode::Call if Builtin::called_by(instruction) == Some(Builtin::SubGroupBarrier) => {
                self.memory.sub_group_barrier(instruction);
                None
            }
            Opcode::Call
                if Builtin::called_by(instruction).is_some_and(Builtin::needs_matrices) =>
            {
                self.memory.matrix_operation(instruction, &|value| self.value(value))?
            }
            _ => Some(self.expression(instruction)?),
        })
    }
}

impl<'a, 'm> Body<'_, 'a, 'm> {
    fn values(&self, values: Vec<Value<'m>>) -> Result<Vec<SsaValue<'a>>> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    /// Translates an instruction without side effects, or a constant expression.
    fn expression(&self, value: Value<'m>) -> Result<SsaValue<'a>> {
        let ty = register(value)?;
        let operand = |index| self.value(value.operand(index));
        let result = match value.opcode() {
            Opcode::GetElementPtr => {
                let (constant, scaled) = value.offsets();
                let mut address = operand(0)?;
                for (index, stride) in scaled {
                    let bits = index.ty().bits();
                    address = address
                        + scalar::resize_signed(self.value(index)?, bits, ty.bits()) * stride;
                }
                Some(address + constant.cast_unsigned())
            }
            Opcode::AddrSpaceCast => Some(memory::resize_address(operand(0)?, ty)),
            Opcode::ExtractValue if value.operand(0).opcode() == Opcode::AtomicCmpXchg => {
                let (found, expected) = (operand(0)?, self.value(value.operand(0).operand(1))?);
                Some(if value.indices() == [0] { found } else { found.equals(expected) })
            }
            Opcode::Call => self.call(value)?,
            _ => scalar::translate(value, &self.values(value.operands())?),
        };
        result.ok_or_else(|| untranslatable(value))
    }

    fn call(&self, call: Value<'m>) -> Result<Option<SsaValue<'a>>> {
        if let Some(builtin) = Builtin::called_by(call).filter(|_| call.ty().int_bits().is_some()) {
            if builtin.needs_sub_groups() {
                let operation =
                    sub_group::operation(self.asm, builtin, &self.values(call.arguments())?);
                return Ok(operation.or_else(|| self.interface.read_sub_group(builtin)));
            }
            if builtin == Builtin::NeedsOpaqueZeros {
                return Ok(Some(self.asm.specialised(OPAQUE_ZEROS_CONSTANT, 1).differs(0)));
            }
            if builtin == Builtin::HasAccurateExp2 {
                return Ok(Some(float::has_nvidia_floats(self.asm)));
            }
            let index = call.operand(0).as_u64();
            return Ok(index.and_then(|index| self.interface.read(builtin, index as u32)));
        }
        Ok(scalar::intrinsic(call, &self.values(call.arguments())?))
    }
}
