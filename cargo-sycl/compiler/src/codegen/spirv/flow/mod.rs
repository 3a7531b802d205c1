//! Emits a kernel's control flow, structured or unstructured, and carries values between its blocks.
//!
//! Vulkan requires structured control flow. The Kernel flavour's drivers compile the unstructured form far faster, but
//! reconverge the lanes of a sub-group only in the structured one.

mod lifetimes;
mod loops;
mod phis;
mod structuriser;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::spirv::LoopControl;

use self::lifetimes::Lifetimes;
use self::phis::Phis;
use self::structuriser::{Condition, Statement, Structure};
use super::assembler::{Assembler, Pointer, Scalar, SsaValue, U32, U64};
use super::untranslatable;
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::llvm::{Opcode, Value};

/// A flavour's translation of everything but control flow.
pub(super) trait InstructionTranslator<'a, 'm> {
    /// The SPIR-V type that holds `value`.
    fn register(&self, value: Value<'m>) -> Result<Scalar>;

    /// A constant, or the [result](Flow::result) of an instruction.
    fn value(&self, value: Value<'m>) -> Result<SsaValue<'a>>;

    /// `value` as an operand of the phi or select `user`, converted to that one's type.
    fn incoming(&self, _user: Value<'m>, value: Value<'m>) -> Result<SsaValue<'a>> {
        self.value(value)
    }

    /// The condition of a two-way branch.
    fn condition(&self, branch: Value<'m>) -> Result<SsaValue<'a>> {
        self.value(branch.operand(0))
    }

    /// The destination block's number as it is to be tested. A flavour may hide it from the driver.
    fn destination(&self, number: SsaValue<'a>) -> SsaValue<'a> {
        number
    }

    /// Whether each loop must keep an exit, however its conditions fold.
    fn needs_finite_loops(&self) -> bool {
        false
    }

    /// Emits an instruction that is neither a phi nor a terminator, and returns its result.
    fn instruction(&self, instruction: Value<'m>) -> Result<Option<SsaValue<'a>>>;
}

type Body<'b, 'a, 'm> = &'b dyn InstructionTranslator<'a, 'm>;

/// The state of emitting one copy of a kernel's blocks.
pub(super) struct Flow<'a, 'm> {
    asm: &'a Assembler,
    cfg: &'a Cfg<'m>,
    /// The variable that holds the number of the next block to run.
    destination: Pointer,
    /// For each block, whether edges to it must set `destination`.
    tested: RefCell<Vec<bool>>,
    /// Each instruction's result. That of a `cmpxchg` is the old value.
    results: RefCell<HashMap<Value<'m>, SsaValue<'a>>>,
    phis: RefCell<Phis<'m>>,
    /// Variables for results that are used before they are emitted, as happens in a loop whose back edges follow a
    /// convergence point.
    carried: RefCell<HashMap<Value<'m>, Pointer>>,
    lifetimes: RefCell<Lifetimes>,
}

impl<'a, 'm> Flow<'a, 'm> {
    /// Must be called while the kernel's function is being defined.
    pub(super) fn new(asm: &'a Assembler, cfg: &'a Cfg<'m>) -> Self {
        let (tested, results, phis, carried, lifetimes) = Default::default();
        Self { asm, cfg, destination: asm.variable(U32), tested, results, phis, carried, lifetimes }
    }

    pub(super) fn write(&self, body: Body<'_, 'a, 'm>) -> Result<()> {
        let Structure { statements, tested } = structuriser::of(self.cfg)?;
        self.tested.replace(tested);
        self.phis.replace(Phis::shared(self.asm, self.cfg, &statements, |phi| body.register(phi))?);
        self.statements(body, &statements)?;
        self.lifetimes.borrow().end_at_loops(self.asm, self.cfg);
        Ok(())
    }

    /// Like [`write`](Self::write), with plain branches.
    pub(super) fn write_unstructured(&self, body: Body<'_, 'a, 'm>) -> Result<()> {
        let (asm, cfg) = (self.asm, self.cfg);
        let labels: Vec<_> = (0..=cfg.blocks.len()).map(|_| asm.label()).collect();
        for (from, block) in cfg.blocks.iter().enumerate() {
            // The entry block is no branch's target, and continues the block with the function's variables.
            if from > 0 {
                asm.enter(labels[from]);
            }
            self.statement(body, &Statement::Block(from))?;
            // A phi's variable is read only on entry to its block, so it is harmless to set it for the edge not taken.
            cfg.successors[from].iter().try_for_each(|&to| self.set_phis(body, from, to))?;
            match cfg.successors[from][..] {
                [] => asm.jump(labels[cfg.blocks.len()]),
                [to] => asm.jump(labels[to]),
                [then, otherwise] => {
                    let condition = body.condition(block.terminator())?;
                    asm.branch(condition, labels[then], labels[otherwise]);
                }
                _ => return Err(untranslatable(block.terminator())),
            }
        }
        asm.enter(labels[cfg.blocks.len()]);
        Ok(())
    }

    pub(super) fn result(
        &self,
        body: Body<'_, 'a, 'm>,
        instruction: Value<'m>,
    ) -> Result<SsaValue<'a>> {
        if let Some(&result) = self.results.borrow().get(&instruction) {
            self.lifetimes.borrow_mut().mention(result);
            return Ok(result);
        }
        let is_exchange = instruction.opcode() == Opcode::AtomicCmpXchg;
        let ty = body.register(if is_exchange { instruction.operand(1) } else { instruction })?;
        let mut carried = self.carried.borrow_mut();
        Ok(self.asm.load(*carried.entry(instruction).or_insert_with(|| self.asm.variable(ty))))
    }

    fn statements(&self, body: Body<'_, 'a, 'm>, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(body, statement))
    }

    fn statement(&self, body: Body<'_, 'a, 'm>, statement: &Statement) -> Result<()> {
        match *statement {
            Statement::Block(block) => {
                self.lifetimes.borrow_mut().current = block;
                let instructions = self.cfg.blocks[block].instructions();
                instructions.into_iter().try_for_each(|i| self.instruction(body, i))
            }
            Statement::Edge { from, to } => self.edge(body, from, to),
            Statement::If { ref condition, ref then, ref otherwise } => {
                let condition = self.condition(body, condition)?;
                let then_arm = || self.statements(body, then);
                if otherwise.iter().all(|statement| self.does_nothing(statement)) {
                    return self.asm.if_then(condition, then_arm);
                }
                let otherwise_arm = || self.statements(body, otherwise);
                if then.iter().all(|statement| self.does_nothing(statement)) {
                    return self.asm.if_then(!condition, otherwise_arm);
                }
                self.asm.if_else(condition, then_arm, otherwise_arm).into_iter().collect()
            }
            Statement::Loop { ref starts, ref iteration } => {
                let zero = || self.asm.variable_of(self.asm.constant(U64, 0));
                let iterations = body.needs_finite_loops().then(zero);
                self.asm.emit_loop(LoopControl::NONE, || {
                    iterations.into_iter().for_each(|iterations| self.count_iteration(iterations));
                    let first = self.asm.position();
                    self.statements(body, iteration)?;
                    self.lifetimes
                        .borrow_mut()
                        .add_loop(first..self.asm.position() + 1, starts.clone());
                    Ok(())
                })
            }
            Statement::Break => {
                self.asm.break_loop();
                Ok(())
            }
            Statement::Continue => {
                self.asm.continue_loop();
                Ok(())
            }
        }
    }

    /// Exits the loop after 2^64 iterations, which no launch reaches.
    fn count_iteration(&self, iterations: Pointer) {
        let count = self.asm.load(iterations) + 1;
        self.asm.store(iterations, count);
        self.asm.if_then(count.equals(0), || self.asm.break_loop());
    }

    fn phis_of(&self, block: usize) -> Vec<Value<'m>> {
        self.cfg.blocks.get(block).map(|block| block.phis()).unwrap_or_default()
    }

    fn does_nothing(&self, statement: &Statement) -> bool {
        matches!(*statement, Statement::Edge { to, .. }
            if !self.tested.borrow()[to] && self.phis_of(to).is_empty())
    }

    fn edge(&self, body: Body<'_, 'a, 'm>, from: usize, to: usize) -> Result<()> {
        self.set_phis(body, from, to)?;
        if self.tested.borrow()[to] {
            self.asm.store(self.destination, self.asm.u32(to as u32));
        }
        Ok(())
    }

    fn set_phis(&self, body: Body<'_, 'a, 'm>, from: usize, to: usize) -> Result<()> {
        self.lifetimes.borrow_mut().current = from;
        for phi in self.phis_of(to) {
            let edge =
                phi.incoming().into_iter().find(|&(_, block)| block == self.cfg.blocks[from]);
            let (value, _) = edge.ok_or_else(|| untranslatable(phi))?;
            let variable = self.phi(body, phi)?;
            self.asm.store(variable, body.incoming(phi, value)?);
            self.lifetimes.borrow_mut().set_phi(variable, to, self.asm.position());
        }
        Ok(())
    }

    fn phi(&self, body: Body<'_, 'a, 'm>, phi: Value<'m>) -> Result<Pointer> {
        Ok(self.phis.borrow_mut().variable(self.asm, phi, body.register(phi)?))
    }

    fn condition(&self, body: Body<'_, 'a, 'm>, condition: &Condition) -> Result<SsaValue<'a>> {
        Ok(match *condition {
            Condition::Branch(block, expected) => {
                let condition = body.condition(self.cfg.blocks[block].terminator())?;
                if expected { condition } else { !condition }
            }
            Condition::Destination(ref blocks) => {
                let destination = body.destination(self.asm.load(self.destination));
                let tests = blocks.iter().map(|&block| destination.equals(block as u64));
                tests.reduce(|a, b| a | b).expect("a test names a destination")
            }
        })
    }

    fn instruction(&self, body: Body<'_, 'a, 'm>, instruction: Value<'m>) -> Result<()> {
        let result = match instruction.opcode() {
            Opcode::Br | Opcode::Ret | Opcode::Unreachable => None,
            Opcode::Phi => Some(self.asm.load(self.phi(body, instruction)?)),
            _ => body.instruction(instruction)?,
        };
        if let Some((result, &variable)) = result.zip(self.carried.borrow().get(&instruction)) {
            self.asm.store(variable, result);
        }
        result.into_iter().for_each(|result| self.lifetimes.borrow_mut().mention(result));
        self.results.borrow_mut().extend(result.map(|result| (instruction, result)));
        Ok(())
    }
}
