//! Translates the kernel's instructions for the Kernel flavour, and applies the workarounds for Intel's drivers.

use std::collections::HashSet;

use rspirv::spirv::{Op, Scope, StorageClass};
use sycl_abi::features::DeviceFeature;

use super::interface::Interface;
use super::memory::{self, Access};
use super::pointers::{self, Classes};
use super::{divergent_joins, divergent_nest_exits, negations};
use crate::analysis::cfg::Cfg;
use crate::analysis::cycles;
use crate::analysis::origin::{Origin, origins};
use crate::codegen::spirv::assembler::{Assembler, Scalar, SsaValue, U32, U64};
use crate::codegen::spirv::coherence::Coherence;
use crate::codegen::spirv::flow::{Flow, InstructionTranslator};
use crate::codegen::spirv::origin::Origins;
use crate::codegen::spirv::{scalar, sub_group, untranslatable};
use crate::diagnostic::Result;
use crate::ir::builtin::{Builtin, LOCAL_MEMORY};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Opcode, Value, ValueKind};

pub(super) struct Body<'a, 'm> {
    asm: &'a Assembler,
    interface: &'a Interface<'a>,
    flow: &'a Flow<'a, 'm>,
    parameters: Vec<SsaValue<'a>>,
    classes: Classes<'m>,
    coherence: Coherence<'m>,
    exits: HashSet<Value<'m>>,
    joins: HashSet<Value<'m>>,
    has_sub_groups: bool,
    hides_negations: bool,
}

impl<'a, 'm> Body<'a, 'm> {
    pub(super) fn new(
        asm: &'a Assembler,
        interface: &'a Interface<'a>,
        flow: &'a Flow<'a, 'm>,
        cfg: &'a Cfg<'m>,
        parameters: Vec<SsaValue<'a>>,
        has_sub_groups: bool,
    ) -> Self {
        let instructions: Vec<_> =
            cfg.blocks.iter().flat_map(|block| block.instructions()).collect();
        let classes = Classes::of(&instructions);
        let coherence = Coherence::of(cfg, &Origins::of(&instructions));
        let found_if = |workaround, find: fn(&Cfg<'m>) -> _| {
            if asm.works_around(workaround) { find(cfg) } else { HashSet::new() }
        };
        Self {
            asm,
            interface,
            flow,
            parameters,
            classes,
            coherence,
            exits: found_if(Workarounds::DIVERGENT_NEST_EXITS, divergent_nest_exits::find),
            joins: found_if(Workarounds::DIVERGENT_JOINS, divergent_joins::find),
            has_sub_groups,
            hides_negations: asm.works_around(Workarounds::HIDE_FLOAT_NEGATIONS)
                && cfg.blocks.iter().any(|&block| cycles::convergence_scope(block).is_some()),
        }
    }

    /// `value`, converted to an integer if it is a pointer.
    fn number(&self, value: Value<'m>) -> Result<SsaValue<'a>> {
        let word = self.value(value)?;
        Ok(value
            .ty()
            .space()
            .map_or(word, |space| pointers::to_integer(self.interface, word, space)))
    }

    /// The top bit of the first parameter: a zero that the driver cannot know.
    fn opaque_zero(&self) -> SsaValue<'a> {
        self.parameters.first().map_or_else(|| self.asm.constant(U64, 0), |&first| first >> 63)
    }

    /// An opaque zero that also appears to vary between work-items.
    fn divergent_zero(&self) -> SsaValue<'a> {
        let ids = (0..3).filter_map(|axis| self.interface.read(Builtin::HardwareLocalId, axis));
        ids.fold(self.asm.u32(0), |all, id| all ^ id).resize(U64) & self.opaque_zero()
    }

    /// Mixes a 64-bit `zero` into `word`, which may have any type.
    fn mixed(&self, word: SsaValue<'a>, zero: SsaValue<'a>) -> SsaValue<'a> {
        match word.ty {
            Scalar::Pointer(_) => pointers::advance(word, zero, 1),
            Scalar::Bool => word ^ zero.differs(0),
            _ => (word.to_bits() ^ zero.resize(word.to_bits().ty)).cast(word.ty),
        }
    }

    /// The `operands` of `value`, [as numbers](Self::number). Those that could form [`negations`] are hidden.
    fn operands(&self, value: Value<'m>, operands: Vec<Value<'m>>) -> Result<Vec<SsaValue<'a>>> {
        let hides_integers = self.asm.works_around(Workarounds::HIDE_INTEGER_NEGATIONS);
        let word = |operand| {
            let hides = self.hides_negations && negations::may_become_negation(value, operand)
                || hides_integers && negations::may_broadcast_sign(value, operand);
            let word = self.number(operand)?;
            let hidden = || self.mixed(word, self.opaque_zero());
            Ok(match negations::negating_value(value, operand).filter(|_| hides_integers) {
                _ if hides => hidden(),
                // Hide only the negating value. The driver may fold any other, once the operand is specialised.
                Some(negating) => word.equals(negating).select(hidden(), word),
                None => word,
            })
        };
        operands.into_iter().map(word).collect()
    }

    /// `index`, sign-extended to 64 bits.
    ///
    /// Intel's CPU runtime uses a vector load only if it sees that the index is consecutive across lanes. It sees that
    /// through `add` and `sext`, but not through `or`, `zext`, or an id that is truncated and then extended. Otherwise
    /// it gathers, at a fraction of the speed.
    fn widen(&self, index: Value<'m>) -> Result<SsaValue<'a>> {
        let id = Builtin::called_by(index).and_then(|builtin| {
            let axis = index.arguments().first()?.as_u64()?;
            self.interface.read_wide(builtin, axis as u32)
        });
        match id {
            Some(id) => Ok(id),
            None => Ok(scalar::resize_signed(self.value(index)?, index.ty().bits(), 64)),
        }
    }

    /// Translates an instruction without side effects, or a constant expression.
    fn expression(&self, value: Value<'m>) -> Result<SsaValue<'a>> {
        let operand = |index| self.value(value.operand(index));
        let option = |index| self.incoming(value, value.operand(index));
        let result = match (value.opcode(), value.ty().space()) {
            (Opcode::GetElementPtr, _) => {
                let (constant, scaled) = value.offsets();
                let mut address = operand(0)?;
                for (index, stride) in scaled {
                    let mut index = self.widen(index)?;
                    // Intel's CPU runtime must vectorise a kernel with sub-groups, and would load a variable at a
                    // uniform index even in a branch that no lane takes.
                    if self.has_sub_groups
                        && self.asm.works_around(Workarounds::DIVERGENT_PRIVATE_INDICES)
                        && pointers::class_of(address) == StorageClass::Function
                    {
                        index = index ^ self.divergent_zero();
                    }
                    address = pointers::advance(address, index, stride);
                }
                let constant = self.asm.constant(U64, constant.cast_unsigned());
                Some(pointers::advance(address, constant, 1))
            }
            (Opcode::ZExt, _) if value.has_nneg() && is_word(value.operand(0)) => {
                Some(self.widen(value.operand(0))?)
            }
            (Opcode::Or, _) if is_word(value) && value.is_instruction() && value.is_disjoint() => {
                self.operands(value, value.operands())?.into_iter().reduce(|a, b| a + b)
            }
            (Opcode::FNeg, _) if self.hides_negations => {
                let (float, bits) = (operand(0)?, operand(0)?.to_bits());
                let sign = self.asm.constant(bits.ty, 1 << (bits.ty.bits() - 1));
                Some((bits ^ (sign >> self.opaque_zero().resize(bits.ty))).cast(float.ty))
            }
            (Opcode::AddrSpaceCast | Opcode::Freeze, _) => Some(option(0)?),
            (Opcode::Select, _) => Some(operand(0)?.select(option(1)?, option(2)?)),
            (Opcode::ICmp, _) if value.operand(0).ty().space().is_some() => {
                let [a, b] = [operand(0)?, operand(1)?];
                let class =
                    if a.ty == b.ty { pointers::class_of(a) } else { StorageClass::Generic };
                let [a, b] = [a, b].map(|pointer| pointers::address(pointer, class));
                Some(scalar::compare_integers(value.int_predicate(), 64, a, b))
            }
            (Opcode::IntToPtr, Some(space)) => {
                Some(pointers::from_integer(self.interface, operand(0)?, space))
            }
            (Opcode::ExtractValue, _) if value.operand(0).opcode() == Opcode::AtomicCmpXchg => {
                let (found, expected) = (operand(0)?, value.operand(0).operand(1));
                let number = |space| pointers::to_integer(self.interface, found, space);
                let bits = expected.ty().space().map_or(found, number);
                Some(if value.indices() == [0] {
                    found
                } else {
                    bits.equals(self.number(expected)?)
                })
            }
            (Opcode::Call, _) => self.call(value)?,
            _ => {
                self.register(value)?;
                scalar::translate(value, &self.operands(value, value.operands())?)
            }
        };
        result.ok_or_else(|| untranslatable(value))
    }

    fn call(&self, call: Value<'m>) -> Result<Option<SsaValue<'a>>> {
        let arguments = self.operands(call, call.arguments())?;
        let builtin = Builtin::called_by(call).filter(|_| call.ty().int_bits().is_some());
        let Some(builtin) = builtin else { return Ok(scalar::intrinsic(call, &arguments)) };
        if builtin.needs_sub_groups() {
            self.interface.need(DeviceFeature::SubGroups);
            let operation = sub_group::operation(self.asm, builtin, &arguments);
            return Ok(operation.or_else(|| self.interface.read_sub_group(builtin)));
        }
        if builtin == Builtin::HasAccurateExp2 {
            return Ok(Some(self.asm.constant(Scalar::Bool, 0)));
        }
        let index = call.operand(0).as_u64();
        Ok(index.and_then(|index| match builtin {
            Builtin::Parameter => self.parameters.get(index as usize).copied(),
            _ => self.interface.read(builtin, index as u32),
        }))
    }
}

/// Whether `user` is a phi or select between the variable that `pointer` points into and something of another type.
fn selects_variable<'m>(user: Value<'m>, pointer: SsaValue<'_>) -> bool {
    let variable_type = |origin: Origin<'m>| match origin {
        Origin::Stack(variable) => Some(variable.allocated_type()),
        _ => None,
    };
    let are_alike = || {
        let types: Vec<_> = origins(user).into_iter().map(variable_type).collect();
        types.iter().all(|ty| ty.is_some() && *ty == types[0])
    };
    matches!(user.opcode(), Opcode::Phi | Opcode::Select)
        && pointer.ty == Scalar::Pointer(StorageClass::Function)
        && pointer.as_constant().is_none()
        && !are_alike()
}

fn is_word(value: Value<'_>) -> bool {
    value.ty().int_bits() == Some(32)
}

impl<'a, 'm> InstructionTranslator<'a, 'm> for Body<'a, 'm> {
    fn register(&self, value: Value<'m>) -> Result<Scalar> {
        match value.ty().space() {
            Some(_) => Ok(Scalar::Pointer(self.classes.get(value))),
            None => scalar::register(value.ty()).ok_or_else(|| untranslatable(value)),
        }
    }

    fn value(&self, value: Value<'m>) -> Result<SsaValue<'a>> {
        let word = match value.kind() {
            ValueKind::Instruction => Some(self.flow.result(self, value)?),
            ValueKind::Expression => Some(self.expression(value)?),
            ValueKind::Zero | ValueKind::Undefined => {
                Some(self.asm.constant(self.register(value)?, 0))
            }
            ValueKind::GlobalVariable if value.name() == LOCAL_MEMORY => {
                Some(self.interface.local_memory())
            }
            _ => {
                let ty = self.register(value)?;
                value.as_bits().map(|bits| self.asm.constant(ty, bits as u64))
            }
        };
        word.ok_or_else(|| untranslatable(value))
    }

    fn incoming(&self, user: Value<'m>, value: Value<'m>) -> Result<SsaValue<'a>> {
        let mut word = self.value(value)?;
        // Intel's CPU runtime interleaves the lanes' copies of some variables, and miscompiles a pointer that may have
        // either layout. It does not interleave a variable whose address escapes to an integer.
        if self.has_sub_groups
            && self.asm.works_around(Workarounds::ESCAPE_SELECTED_VARIABLES)
            && selects_variable(user, word)
        {
            // It would consider that integer uniform. The zero is added, since two `xor`s would cancel in nested
            // selects.
            let address = pointers::address(word, StorageClass::Function) + self.divergent_zero();
            word = address.unary(Op::ConvertUToPtr, word.ty);
        }
        let word = match self.register(user)? {
            Scalar::Pointer(class) => pointers::convert(word, class),
            _ => word,
        };
        // If every incoming value had the zero, the driver would sink it below the phi.
        let must_diverge = self.joins.contains(&user) && value != user.operand(0);
        Ok(if must_diverge { self.mixed(word, self.divergent_zero()) } else { word })
    }

    fn condition(&self, branch: Value<'m>) -> Result<SsaValue<'a>> {
        let condition = self.value(branch.operand(0))?;
        let is_exit = self.exits.contains(&branch);
        Ok(if is_exit { condition ^ self.divergent_zero().differs(0) } else { condition })
    }

    /// Hidden, or Intel's compilers would thread the jumps and undo the structure that sub-groups need.
    fn destination(&self, number: SsaValue<'a>) -> SsaValue<'a> {
        number ^ self.opaque_zero().resize(U32)
    }

    /// See [`Workarounds::FINITE_LOOPS`].
    fn needs_finite_loops(&self) -> bool {
        self.has_sub_groups && self.asm.works_around(Workarounds::FINITE_LOOPS)
    }

    fn instruction(&self, instruction: Value<'m>) -> Result<Option<SsaValue<'a>>> {
        if let Some(pointer) = instruction.accessed_pointer() {
            let access = Access::new(instruction, self.value(pointer)?)?;
            return access.perform(self.interface, &|value| self.number(value));
        }
        let orders_buffers = || self.coherence.buffer_barriers.contains(&instruction);
        Ok(match instruction.opcode() {
            Opcode::Alloca => Some(memory::variable(self.asm, instruction, self.has_sub_groups)?),
            Opcode::Fence => {
                memory::fence(self.asm, instruction);
                None
            }
            Opcode::Call
                if Builtin::called_by(instruction) == Some(Builtin::AssumeLocalBarriers) =>
            {
                None
            }
            Opcode::Call if Builtin::called_by(instruction) == Some(Builtin::Barrier) => {
                memory::barrier(self.asm, Scope::Workgroup, orders_buffers());
                None
            }
            Opcode::Call if Builtin::called_by(instruction) == Some(Builtin::SubGroupBarrier) => {
                self.interface.need(DeviceFeature::SubGroups);
                memory::barrier(self.asm, Scope::Subgroup, orders_buffers());
                None
            }
            _ => Some(self.expression(instruction)?),
        })
    }
}
