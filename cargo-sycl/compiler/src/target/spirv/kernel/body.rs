//! Writes the kernel's blocks, and gives each instruction to the part that translates it.

use std::collections::HashMap;

use rspirv::spirv::{Scope, StorageClass};
use sycl_abi::needs::Need;

use super::interface::Interface;
use super::memory::{self, Access};
use super::pointers::{self, Classes};
use crate::analysis::cfg::Cfg;
use crate::builtin::{Builtin, LOCAL_MEMORY};
use crate::diagnostic::Result;
use crate::llvm::{Opcode, Value, ValueKind};
use crate::target::spirv::assembler::{Assembler, Id, Scalar, U64, Word};
use crate::target::spirv::origin::Origins;
use crate::target::spirv::sharing::Sharing;
use crate::target::spirv::{scalar, sub_group, untranslatable};

pub(super) struct Body<'a, 'm> {
    asm: &'a Assembler,
    interface: &'a Interface<'a>,
    cfg: &'a Cfg<'m>,
    parameters: Vec<Word<'a>>,
    classes: Classes<'m>,
    sharing: Sharing<'m>,
    /// Each instruction's result. That of a compare-and-swap is the value that it found.
    results: HashMap<Value<'m>, Word<'a>>,
}

impl<'a, 'm> Body<'a, 'm> {
    pub(super) fn new(
        asm: &'a Assembler,
        interface: &'a Interface<'a>,
        cfg: &'a Cfg<'m>,
        parameters: Vec<Word<'a>>,
    ) -> Self {
        let instructions: Vec<_> =
            cfg.blocks.iter().flat_map(|block| block.instructions()).collect();
        let classes = Classes::of(&instructions);
        let sharing = Sharing::of(cfg, &Origins::of(&instructions));
        Self { asm, interface, cfg, parameters, classes, sharing, results: HashMap::new() }
    }

    pub(super) fn write(mut self) -> Result<()> {
        let (asm, cfg) = (self.asm, self.cfg);
        let labels: Vec<_> = cfg.blocks.iter().map(|_| asm.label()).collect();
        let (end, mut incoming) = (asm.label(), Vec::new());
        for (number, block) in cfg.blocks.iter().enumerate() {
            // Nothing jumps to the entry, which goes on from the function's variables.
            if number > 0 {
                asm.enter(labels[number]);
            }
            for instruction in block.instructions() {
                let result = self.instruction(instruction)?;
                self.results.extend(result.map(|result| (instruction, result)));
            }
            let mut successors = cfg.successors[number].clone();
            successors.dedup();
            for &to in &successors {
                incoming.extend(self.edge(number, to)?);
            }
            match successors[..] {
                [] => asm.jump(end),
                [to] => asm.jump(labels[to]),
                [then, otherwise] => {
                    let condition = self.value(block.terminator().operand(0))?;
                    asm.branch(condition, labels[then], labels[otherwise]);
                }
                _ => return Err(untranslatable(block.terminator())),
            }
        }
        asm.enter(end);
        for (phi, value, from) in incoming {
            asm.add_incoming(self.results[&phi], value, from);
        }
        Ok(())
    }

    /// Each phi of the block `to`, its value when control comes from here, and this block's label.
    fn edge(&self, from: usize, to: usize) -> Result<Vec<(Value<'m>, Id, Id)>> {
        let incoming = |phi: Value<'m>| {
            let edge =
                phi.incoming().into_iter().find(|&(_, block)| block == self.cfg.blocks[from]);
            let (value, _) = edge.ok_or_else(|| untranslatable(phi))?;
            Ok((phi, self.option(phi, value)?.id(), self.asm.current_label()))
        };
        self.cfg.blocks[to].phis().into_iter().map(incoming).collect()
    }

    fn register(&self, value: Value<'m>) -> Result<Scalar> {
        match value.ty().space() {
            Some(_) => Ok(Scalar::Pointer(self.classes.get(value))),
            None => scalar::register(value.ty()).ok_or_else(|| untranslatable(value)),
        }
    }

    fn value(&self, value: Value<'m>) -> Result<Word<'a>> {
        let word = match value.kind() {
            ValueKind::Instruction => self.results.get(&value).copied(),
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

    /// `value`, or its integer if it is a pointer.
    fn number(&self, value: Value<'m>) -> Result<Word<'a>> {
        let word = self.value(value)?;
        Ok(value
            .ty()
            .space()
            .map_or(word, |space| pointers::to_integer(self.interface, word, space)))
    }

    fn numbers(&self, values: Vec<Value<'m>>) -> Result<Vec<Word<'a>>> {
        values.into_iter().map(|value| self.number(value)).collect()
    }

    /// `value` in the type of `result`, which may become it.
    fn option(&self, result: Value<'m>, value: Value<'m>) -> Result<Word<'a>> {
        let word = self.value(value)?;
        Ok(match self.register(result)? {
            Scalar::Pointer(class) => pointers::convert(word, class),
            _ => word,
        })
    }

    fn instruction(&self, instruction: Value<'m>) -> Result<Option<Word<'a>>> {
        if let Some(pointer) = instruction.accessed_pointer() {
            let access = Access::new(instruction, self.value(pointer)?)?;
            return access.perform(self.interface, &|value| self.number(value));
        }
        let orders_buffers = || self.sharing.buffer_barriers.contains(&instruction);
        Ok(match instruction.opcode() {
            Opcode::Br | Opcode::Ret | Opcode::Unreachable => None,
            Opcode::Phi => Some(self.asm.phi(self.register(instruction)?)),
            Opcode::Alloca => Some(memory::variable(self.asm, instruction)?),
            Opcode::Fence => {
                memory::fence(self.asm, instruction);
                None
            }
            Opcode::Call if Builtin::called_by(instruction) == Some(Builtin::Barrier) => {
                memory::barrier(self.asm, Scope::Workgroup, orders_buffers());
                None
            }
            Opcode::Call if Builtin::called_by(instruction) == Some(Builtin::SubGroupBarrier) => {
                self.interface.need(Need::SubGroups);
                memory::barrier(self.asm, Scope::Subgroup, orders_buffers());
                None
            }
            _ => Some(self.expression(instruction)?),
        })
    }

    /// An instruction without effects, or a constant expression.
    fn expression(&self, value: Value<'m>) -> Result<Word<'a>> {
        let operand = |index| self.value(value.operand(index));
        let option = |index| self.option(value, value.operand(index));
        let result = match (value.opcode(), value.ty().space()) {
            (Opcode::GetElementPtr, _) => {
                let (constant, scaled) = value.offsets();
                let mut address = operand(0)?;
                for (index, stride) in scaled {
                    let index = scalar::resize_signed(self.value(index)?, index.ty().bits(), 64);
                    address = pointers::advance(address, index, stride);
                }
                let constant = self.asm.constant(U64, constant.cast_unsigned());
                Some(pointers::advance(address, constant, 1))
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
                scalar::translate(value, &self.numbers(value.operands())?)
            }
        };
        result.ok_or_else(|| untranslatable(value))
    }

    fn call(&self, call: Value<'m>) -> Result<Option<Word<'a>>> {
        let arguments = self.numbers(call.arguments())?;
        let builtin = Builtin::called_by(call).filter(|_| call.ty().int_bits().is_some());
        let Some(builtin) = builtin else { return Ok(scalar::intrinsic(call, &arguments)) };
        if builtin.needs_sub_groups() {
            self.interface.need(Need::SubGroups);
            let operation = sub_group::operation(self.asm, builtin, &arguments);
            return Ok(operation.or_else(|| self.interface.read_sub_group(builtin)));
        }
        let index = call.operand(0).as_u64();
        Ok(index.and_then(|index| match builtin {
            Builtin::Parameter => self.parameters.get(index as usize).copied(),
            _ => self.interface.read(builtin, index as u32),
        }))
    }
}
