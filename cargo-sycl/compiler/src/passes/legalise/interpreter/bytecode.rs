//! The bytecode format, and the assembler that encodes a region in it.
//!
//! An instruction is two 64-bit words. The first holds, from the low bits up, the opcode, the result register and three
//! input registers. The second is an immediate, which is read through a reserved register. A register holds any scalar,
//! zero-extended.

use std::collections::HashMap;

use super::region::Region;
use super::registers::Registers;
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, FloatPredicate, IntPredicate, Opcode, Type, Value, ValueKind};

pub(super) const INSTRUCTION_BYTES: u32 = 16;
pub(super) const OPERATION_BITS: u32 = 12;
pub(super) const REGISTER_BITS: u32 = 13;
pub(super) const INPUTS: usize = 3;

/// The register that holds the immediate. Unused results are written to it too.
pub(super) const IMMEDIATE: u32 = 0;
/// The immediate's register, and a scratch register for each further constant input.
pub(super) const RESERVED_REGISTERS: u32 = INPUTS as u32;
const SCRATCH: u32 = IMMEDIATE + 1;

/// Leaves the interpreter. The immediate is the index of the exit.
pub(super) const EXIT: u32 = 0;
/// Jumps to the offset in the immediate's low half if bit 0 of the input is set, and otherwise to that in its high
/// half.
pub(super) const BRANCH: u32 = 1;
const MOVE: u32 = 2;
/// The opcode of the first of [`Program::handlers`].
pub(super) const FIRST_HANDLER: u32 = 3;

/// What is needed to generate the interpreter for one region's bytecode.
#[derive(Default)]
pub(super) struct Program<'m> {
    /// For each opcode, an LLVM instruction that implements it.
    pub(super) handlers: Vec<Value<'m>>,
    /// Each edge into the region, with the bytecode offset at which it starts.
    pub(super) entries: Vec<(Block<'m>, Block<'m>, u32)>,
    pub(super) exits: Vec<Block<'m>>,
}

/// The indices of the operands that are read from registers. The others are fixed by the opcode.
pub(super) fn inputs(instruction: Value<'_>) -> Vec<usize> {
    match instruction.opcode() {
        Opcode::Br => instruction.condition().map(|_| 0).into_iter().collect(),
        Opcode::Call => {
            let is_builtin = Builtin::called_by(instruction).is_some();
            let is_fixed = |argument: Value<'_>| {
                argument.is_constant() && (is_builtin || argument.ty().int_bits() == Some(1))
            };
            let arguments = instruction.arguments().into_iter().enumerate();
            arguments.filter(|&(_, argument)| !is_fixed(argument)).map(|(at, _)| at).collect()
        }
        _ => (0..instruction.operands().len()).collect(),
    }
}

pub(super) fn can_encode(instruction: Value<'_>) -> bool {
    use Opcode::{Alloca, AtomicCmpXchg, ExtractValue, GetElementPtr, Phi, Ret, Unreachable};
    match instruction.opcode() {
        Alloca | AtomicCmpXchg | ExtractValue | Ret | Unreachable => false,
        GetElementPtr | Phi => true,
        _ => inputs(instruction).len() <= INPUTS,
    }
}

pub(super) fn immediate(value: Value<'_>) -> Option<u64> {
    match value.kind() {
        ValueKind::Zero | ValueKind::Undefined => Some(0),
        _ => value.as_bits().map(|bits| bits as u64),
    }
}

/// What instructions must have in common to share a handler.
#[derive(PartialEq, Eq, Hash)]
struct Operation<'m> {
    opcode: Opcode,
    result: Type<'m>,
    /// The type of each input, and the value of each other operand.
    operands: Vec<(Type<'m>, Option<Value<'m>>)>,
    predicates: (Option<IntPredicate>, Option<FloatPredicate>),
    fast_math: [bool; 2],
    /// The instruction itself if it is atomic or volatile. Those have more attributes and are rare, so share no
    /// handler.
    only: Option<Value<'m>>,
}

impl<'m> Operation<'m> {
    fn of(instruction: Value<'m>) -> Self {
        let (opcode, inputs) = (instruction.opcode(), inputs(instruction));
        let operand = |(index, operand): (usize, Value<'m>)| {
            (operand.ty(), (!inputs.contains(&index)).then_some(operand))
        };
        let is_special = instruction.ordering().is_some() || instruction.is_volatile();
        Self {
            opcode,
            result: instruction.ty(),
            operands: instruction.operands().into_iter().enumerate().map(operand).collect(),
            predicates: (
                (opcode == Opcode::ICmp).then(|| instruction.int_predicate()),
                (opcode == Opcode::FCmp).then(|| instruction.float_predicate()),
            ),
            fast_math: [instruction.allows_contraction(), instruction.ignores_sign_of_zero()],
            only: is_special.then_some(instruction),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Register(u32),
    Constant(u64),
}

/// A branch target in the bytecode.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Label<'m> {
    Block(Block<'m>),
    /// The phi moves on the edge between two blocks.
    Edge(Block<'m>, Block<'m>),
}

struct Assembler<'a, 'm> {
    region: &'a Region<'m>,
    registers: &'a Registers<'m>,
    program: Program<'m>,
    operations: HashMap<Operation<'m>, u32>,
    code: Vec<[u64; 2]>,
    /// The instruction index of each label, and of each branch with its two targets.
    labels: HashMap<Label<'m>, usize>,
    branches: Vec<(usize, [Label<'m>; 2])>,
}

impl<'m> Program<'m> {
    /// Appends the bytecode of a [prepared](Region::prepare) region to `bytes`. Offsets are relative to the start of
    /// `bytes`. `None` if the region needs more registers or opcodes than the format can encode.
    pub(super) fn assemble(
        cfg: &Cfg<'m>,
        region: &Region<'m>,
        registers: &Registers<'m>,
        bytes: &mut Vec<u8>,
    ) -> Option<Self> {
        let (program, operations, code, labels, branches) = Default::default();
        let mut asm = Assembler { region, registers, program, operations, code, labels, branches };
        let (inside, outside): (Vec<_>, Vec<_>) =
            cfg.blocks.iter().partition(|&&block| region.has(block));
        for (index, &block) in inside.iter().enumerate() {
            asm.block(block, inside.get(index + 1).copied());
        }
        let mut entries = Vec::new();
        for from in outside {
            for to in from.successors().into_iter().filter(|&to| region.has(to)) {
                if !entries.contains(&(from, to)) {
                    entries.push((from, to));
                    asm.edge(from, to, None);
                }
            }
        }
        let operations = FIRST_HANDLER as usize + asm.program.handlers.len();
        if registers.count() > 1 << REGISTER_BITS || operations > 1 << OPERATION_BITS {
            return None;
        }

        let start = bytes.len().next_multiple_of(INSTRUCTION_BYTES as usize);
        let offset = |label| start as u32 + asm.labels[&label] as u32 * INSTRUCTION_BYTES;
        for (index, [odd, even]) in asm.branches {
            asm.code[index][1] = u64::from(offset(odd)) | u64::from(offset(even)) << 32;
        }
        bytes.resize(start, 0);
        bytes.extend(asm.code.into_iter().flatten().flat_map(u64::to_le_bytes));
        let entry = |(from, to)| (from, to, offset(Label::Edge(from, to)));
        Some(Self { entries: entries.into_iter().map(entry).collect(), ..asm.program })
    }
}

impl<'m> Assembler<'_, 'm> {
    fn source(&self, value: Value<'m>) -> Source {
        let constant = || immediate(value).map(Source::Constant);
        let source = self.registers.of(value).map(Source::Register).or_else(constant);
        source.expect("the region is prepared")
    }

    fn emit(&mut self, operation: u32, result: u32, sources: &[Source]) {
        let (mut fields, mut immediate, mut scratch) = (vec![result], None, SCRATCH);
        for &source in sources {
            fields.push(match source {
                Source::Register(number) => number,
                Source::Constant(bits) if *immediate.get_or_insert(bits) == bits => IMMEDIATE,
                Source::Constant(_) => {
                    self.emit(MOVE, scratch, &[source]);
                    scratch += 1;
                    scratch - 1
                }
            });
        }
        let fields =
            fields.iter().rev().fold(0, |word, &field| word << REGISTER_BITS | u64::from(field));
        self.code.push([fields << OPERATION_BITS | u64::from(operation), immediate.unwrap_or(0)]);
    }

    fn branch(&mut self, condition: u32, targets: [Label<'m>; 2]) {
        self.branches.push((self.code.len(), targets));
        self.emit(BRANCH, IMMEDIATE, &[Source::Register(condition)]);
    }

    /// `next` is the block that is laid out after this one, which an edge can fall through to.
    fn block(&mut self, block: Block<'m>, next: Option<Block<'m>>) {
        self.labels.insert(Label::Block(block), self.code.len());
        let end = block.terminator();
        for instruction in block.instructions().into_iter().skip(block.phis().len()) {
            if instruction == end {
                break;
            }
            let handlers = &mut self.program.handlers;
            let operation =
                *self.operations.entry(Operation::of(instruction)).or_insert_with(|| {
                    handlers.push(instruction);
                    FIRST_HANDLER + handlers.len() as u32 - 1
                });
            let sources = inputs(instruction).into_iter().map(|index| instruction.operand(index));
            let sources: Vec<_> = sources.map(|value| self.source(value)).collect();
            self.emit(operation, self.registers.of(instruction).unwrap_or(IMMEDIATE), &sources);
        }

        let successors = block.successors();
        match end.condition().map(|condition| self.source(condition)) {
            None => self.edge(block, successors[0], next),
            Some(Source::Constant(bit)) => {
                self.edge(block, successors[usize::from(bit == 0)], next)
            }
            Some(Source::Register(condition)) => {
                let targets = [successors[0], successors[1]].map(|to| {
                    let is_direct = self.region.has(to) && self.moves(block, to).is_empty();
                    if is_direct { Label::Block(to) } else { Label::Edge(block, to) }
                });
                self.branch(condition, targets);
                for target in targets {
                    if let Label::Edge(from, to) = target {
                        self.edge(from, to, None);
                    }
                }
            }
        }
    }

    /// The destination register and the source for each phi of `to` that needs a move on this edge.
    fn moves(&self, from: Block<'m>, to: Block<'m>) -> Vec<(u32, Source)> {
        let movement = |phi: Value<'m>| {
            let (register, value) = (self.registers.of(phi)?, phi.incoming_from(from));
            let source = (value.kind() != ValueKind::Undefined).then(|| self.source(value))?;
            (source != Source::Register(register)).then_some((register, source))
        };
        to.phis().into_iter().filter_map(movement).collect()
    }

    fn edge(&mut self, from: Block<'m>, to: Block<'m>, next: Option<Block<'m>>) {
        self.labels.insert(Label::Edge(from, to), self.code.len());
        if !self.region.has(to) {
            self.emit(EXIT, IMMEDIATE, &[Source::Constant(self.program.exits.len() as u64)]);
            return self.program.exits.push(to);
        }
        // Phis are a parallel copy: a register is written only once no other move reads it. A scratch register breaks
        // cycles.
        let mut moves = self.moves(from, to);
        while let Some(&(first, _)) = moves.first() {
            let is_read = |register| moves.iter().any(|m| m.1 == Source::Register(register));
            if let Some(ready) = moves.iter().position(|&(register, _)| !is_read(register)) {
                let (register, source) = moves.swap_remove(ready);
                self.emit(MOVE, register, &[source]);
                continue;
            }
            self.emit(MOVE, SCRATCH, &[Source::Register(first)]);
            for (_, source) in moves.iter_mut().filter(|m| m.1 == Source::Register(first)) {
                *source = Source::Register(SCRATCH);
            }
        }
        if next != Some(to) {
            self.branch(IMMEDIATE, [Label::Block(to); 2]);
        }
    }
}
