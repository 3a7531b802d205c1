//! Writes the kernel's statements, and gives each instruction to the part that translates it.

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::spirv::LoopControl;

use super::interface::Interface;
use super::memory::{self, Memory};
use super::structure::{Condition, Statement, Structure};
use crate::analysis::cfg::Cfg;
use crate::builtin::{Builtin, LOCAL_MEMORY};
use crate::diagnostic::Result;
use crate::llvm::{Opcode, Value, ValueKind};
use crate::target::spirv::assembler::{Assembler, Pointer, Scalar, U32, Word};
use crate::target::spirv::{scalar, sub_group, untranslatable};

pub(super) struct Body<'a, 'm> {
    asm: &'a Assembler,
    interface: &'a Interface<'a>,
    memory: &'a Memory<'a, 'm>,
    cfg: &'a Cfg<'m>,
    structure: &'a Structure,
    /// The block that control is heading for.
    destination: Pointer,
    /// Each instruction's result. That of a compare-and-swap is the value that it found.
    results: RefCell<HashMap<Value<'m>, Word<'a>>>,
    /// Edges store a phi's value, and its block loads it.
    phis: RefCell<HashMap<Value<'m>, Pointer>>,
    /// Results whose uses are written first, in a loop that turns at a meeting.
    carried: RefCell<HashMap<Value<'m>, Pointer>>,
}

fn register(value: Value<'_>) -> Result<Scalar> {
    scalar::register(value.ty()).ok_or_else(|| untranslatable(value))
}

impl<'a, 'm> Body<'a, 'm> {
    pub(super) fn new(
        asm: &'a Assembler,
        interface: &'a Interface<'a>,
        memory: &'a Memory<'a, 'm>,
        cfg: &'a Cfg<'m>,
        structure: &'a Structure,
    ) -> Self {
        let (destination, (results, phis, carried)) = (asm.variable(U32), Default::default());
        Self { asm, interface, memory, cfg, structure, destination, results, phis, carried }
    }

    pub(super) fn write(&self) -> Result<()> {
        self.statements(&self.structure.statements)
    }

    fn statements(&self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&self, statement: &Statement) -> Result<()> {
        match *statement {
            Statement::Block(block) => self.cfg.blocks[block]
                .instructions()
                .into_iter()
                .try_for_each(|i| self.instruction(i)),
            Statement::Edge { from, to } => self.edge(from, to),
            Statement::If { ref condition, ref then, ref otherwise } => {
                let condition = self.condition(condition)?;
                let then_arm = || self.statements(then);
                if otherwise.iter().all(|statement| self.does_nothing(statement)) {
                    return self.asm.when(condition, then_arm);
                }
                let otherwise_arm = || self.statements(otherwise);
                if then.iter().all(|statement| self.does_nothing(statement)) {
                    return self.asm.when(!condition, otherwise_arm);
                }
                self.asm.either(condition, then_arm, otherwise_arm).into_iter().collect()
            }
            Statement::Loop(ref body) => {
                self.asm.repeat(LoopControl::NONE, || self.statements(body))
            }
            Statement::Break => {
                self.asm.leave();
                Ok(())
            }
            Statement::Continue => {
                self.asm.go_round();
                Ok(())
            }
        }
    }

    fn phis_of(&self, block: usize) -> Vec<Value<'m>> {
        self.cfg.blocks.get(block).map(|block| block.phis()).unwrap_or_default()
    }

    fn does_nothing(&self, statement: &Statement) -> bool {
        matches!(*statement, Statement::Edge { to, .. }
            if !self.structure.tested[to] && self.phis_of(to).is_empty())
    }

    fn edge(&self, from: usize, to: usize) -> Result<()> {
        for phi in self.phis_of(to) {
            let edge =
                phi.incoming().into_iter().find(|&(_, block)| block == self.cfg.blocks[from]);
            let (value, _) = edge.ok_or_else(|| untranslatable(phi))?;
            self.asm.store(self.phi(phi)?, self.value(value)?);
        }
        if self.structure.tested[to] {
            self.asm.store(self.destination, self.asm.u32(to as u32));
        }
        Ok(())
    }

    fn phi(&self, phi: Value<'m>) -> Result<Pointer> {
        let ty = register(phi)?;
        Ok(*self.phis.borrow_mut().entry(phi).or_insert_with(|| self.asm.variable(ty)))
    }

    fn condition(&self, condition: &Condition) -> Result<Word<'a>> {
        Ok(match *condition {
            Condition::Branch(block, expected) => {
                let condition = self.value(self.cfg.blocks[block].terminator().operand(0))?;
                if expected { condition } else { !condition }
            }
            Condition::Destination(ref blocks) => {
                let destination = self.asm.load(self.destination);
                let tests = blocks.iter().map(|&block| destination.equals(block as u64));
                tests.reduce(|a, b| a | b).expect("a test names a destination")
            }
        })
    }

    fn value(&self, value: Value<'m>) -> Result<Word<'a>> {
        let word = match value.kind() {
            ValueKind::Instruction => Some(self.result(value)?),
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

    fn result(&self, instruction: Value<'m>) -> Result<Word<'a>> {
        if let Some(&result) = self.results.borrow().get(&instruction) {
            return Ok(result);
        }
        let is_exchange = instruction.opcode() == Opcode::AtomicCmpXchg;
        let ty = register(if is_exchange { instruction.operand(1) } else { instruction })?;
        let mut carried = self.carried.borrow_mut();
        Ok(self.asm.load(*carried.entry(instruction).or_insert_with(|| self.asm.variable(ty))))
    }

    fn values(&self, values: Vec<Value<'m>>) -> Result<Vec<Word<'a>>> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    fn instruction(&self, instruction: Value<'m>) -> Result<()> {
        let result = match instruction.opcode() {
            Opcode::Br | Opcode::Ret | Opcode::Unreachable => None,
            Opcode::Phi => Some(self.asm.load(self.phi(instruction)?)),
            Opcode::Alloca => Some(self.memory.address_of(instruction)),
            Opcode::Load | Opcode::Store | Opcode::AtomicRmw | Opcode::AtomicCmpXchg => {
                self.memory.access(instruction, &|value| self.value(value))?
            }
            Opcode::Fence => {
                self.memory.fence(instruction);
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
            _ => Some(self.expression(instruction)?),
        };
        if let Some((result, &variable)) = result.zip(self.carried.borrow().get(&instruction)) {
            self.asm.store(variable, result);
        }
        self.results.borrow_mut().extend(result.map(|result| (instruction, result)));
        Ok(())
    }

    /// An instruction without effects, or a constant expression.
    fn expression(&self, value: Value<'m>) -> Result<Word<'a>> {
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

    fn call(&self, call: Value<'m>) -> Result<Option<Word<'a>>> {
        if let Some(builtin) = Builtin::called_by(call).filter(|_| call.ty().int_bits().is_some()) {
            if builtin.needs_sub_groups() {
                let operation =
                    sub_group::operation(self.asm, builtin, &self.values(call.arguments())?);
                return Ok(operation.or_else(|| self.interface.read_sub_group(builtin)));
            }
            let index = call.operand(0).as_u64();
            return Ok(index.and_then(|index| self.interface.read(builtin, index as u32)));
        }
        Ok(scalar::intrinsic(call, &self.values(call.arguments())?))
    }
}
