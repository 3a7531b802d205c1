//! Writes a kernel's blocks, as `if`s and loops or as they are, and carries values between them.
//!
//! Vulkan demands the first form. The Kernel flavour's drivers compile the second far more quickly, but keep
//! the lanes of a sub-group together only in the first.

mod lifetimes;
mod loops;
mod phis;
mod structure;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::spirv::LoopControl;

use self::lifetimes::Lifetimes;
use self::phis::Phis;
use self::structure::{Condition, Statement, Structure};
use super::assembler::{Assembler, Pointer, Scalar, U32, U64, Word};
use super::untranslatable;
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::llvm::{Opcode, Value};

/// A flavour's translation of all but control flow.
pub(super) trait Instructions<'a, 'm> {
    /// The type in which `value` is kept.
    fn register(&self, value: Value<'m>) -> Result<Scalar>;

    /// A constant, or the [result](Flow::result) of an instruction.
    fn value(&self, value: Value<'m>) -> Result<Word<'a>>;

    /// `value` in the type of `choice`, which may become it.
    fn incoming(&self, _choice: Value<'m>, value: Value<'m>) -> Result<Word<'a>> {
        self.value(value)
    }

    /// What decides a two-way branch.
    fn condition(&self, branch: Value<'m>) -> Result<Word<'a>> {
        self.value(branch.operand(0))
    }

    /// The number of the block that control is heading for, as it is to be tested.
    fn destination(&self, number: Word<'a>) -> Word<'a> {
        number
    }

    /// Whether each loop must keep an exit, however its conditions fold.
    fn needs_finite_loops(&self) -> bool {
        false
    }

    /// Writes an instruction that is neither a phi nor a terminator, and gives its result.
    fn instruction(&self, instruction: Value<'m>) -> Result<Option<Word<'a>>>;
}

type Body<'b, 'a, 'm> = &'b dyn Instructions<'a, 'm>;

pub(super) struct Flow<'a, 'm> {
    asm: &'a Assembler,
    cfg: &'a Cfg<'m>,
    /// The block that control is heading for.
    destination: Pointer,
    /// For each block, whether an edge to it must note that.
    tested: RefCell<Vec<bool>>,
    /// Each instruction's result. That of a compare-and-swap is the value that it found.
    results: RefCell<HashMap<Value<'m>, Word<'a>>>,
    phis: RefCell<Phis<'m>>,
    /// Results whose uses are written first, in a loop that turns at a meeting.
    carried: RefCell<HashMap<Value<'m>, Pointer>>,
    lifetimes: RefCell<Lifetimes>,
}

impl<'a, 'm> Flow<'a, 'm> {
    /// Needs to be called inside the kernel's function.
    pub(super) fn new(asm: &'a Assembler, cfg: &'a Cfg<'m>) -> Self {
        let (tested, results, phis, carried, lifetimes) = Default::default();
        Self { asm, cfg, destination: asm.variable(U32), tested, results, phis, carried, lifetimes }
    }

    pub(super) fn write(&self, body: Body<'_, 'a, 'm>) -> Result<()> {
        let Structure { statements, tested } = structure::of(self.cfg)?;
        self.tested.replace(tested);
        self.phis.replace(Phis::shared(self.asm, self.cfg, &statements, |phi| body.register(phi))?);
        self.statements(body, &statements)?;
        self.lifetimes.borrow().end_at_loops(self.asm, self.cfg);
        Ok(())
    }

    /// Like [`write`](Self::write), with plain jumps.
    pub(super) fn write_unstructured(&self, body: Body<'_, 'a, 'm>) -> Result<()> {
        let (asm, cfg) = (self.asm, self.cfg);
        let labels: Vec<_> = (0..=cfg.blocks.len()).map(|_| asm.label()).collect();
        for (from, block) in cfg.blocks.iter().enumerate() {
            // Nothing jumps to the entry, which goes on from the function's variables.
            if from > 0 {
                asm.enter(labels[from]);
            }
            self.statement(body, &Statement::Block(from))?;
            // A phi's variable is read only on entry to its block, so the edge not taken does no harm.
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
    ) -> Result<Word<'a>> {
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
                    return self.asm.when(condition, then_arm);
                }
                let otherwise_arm = || self.statements(body, otherwise);
                if then.iter().all(|statement| self.does_nothing(statement)) {
                    return self.asm.when(!condition, otherwise_arm);
                }
                self.asm.either(condition, then_arm, otherwise_arm).into_iter().collect()
            }
            Statement::Loop { ref starts, ref turn } => {
                let zero = || self.asm.variable_of(self.asm.constant(U64, 0));
                let turns = body.needs_finite_loops().then(zero);
                self.asm.repeat(LoopControl::NONE, || {
                    turns.into_iter().for_each(|turns| self.count_turn(turns));
                    let first = self.asm.position();
                    self.statements(body, turn)?;
                    self.lifetimes
                        .borrow_mut()
                        .add_loop(first..self.asm.position() + 1, starts.clone());
                    Ok(())
                })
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

    /// Leaves the loop after 2^64 turns, which no launch lives to see.
    fn count_turn(&self, turns: Pointer) {
        let count = self.asm.load(turns) + 1;
        self.asm.store(turns, count);
        self.asm.when(count.equals(0), || self.asm.leave());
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

    fn condition(&self, body: Body<'_, 'a, 'm>, condition: &Condition) -> Result<Word<'a>> {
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
