//! Generates the interpreter's fetch-and-dispatch loop for one region.
//!
//! The loop fetches an instruction, reads its inputs, switches to a handler and writes the result. A handler is a copy
//! of one of the region's instructions, so it computes exactly what the compiled code would.

use super::bytecode::{
    self, BRANCH, EXIT, FIRST_HANDLER, IMMEDIATE, INPUTS, INSTRUCTION_BYTES, OPERATION_BITS,
    Program, REGISTER_BITS,
};
use crate::llvm::{Block, Builder, IntPredicate, Opcode, Type, TypeKind, Value};

/// The interpreter's registers: a private array of 64-bit words.
#[derive(Clone, Copy)]
pub(super) struct RegisterFile<'m>(Value<'m>);

impl<'m> RegisterFile<'m> {
    pub(super) fn new(kernel: Value<'m>, count: u32) -> Self {
        let ty = kernel.module().int(64).array(count.into());
        Self(Builder::at_start(kernel.entry_block()).alloca(ty, 8))
    }

    fn address(self, builder: &Builder<'m>, number: Value<'m>) -> Value<'m> {
        builder.element(builder.module().int(64), self.0, number)
    }

    pub(super) fn read(self, builder: &Builder<'m>, number: Value<'m>) -> Value<'m> {
        builder.load(builder.module().int(64), self.address(builder, number), 8)
    }

    pub(super) fn write(self, builder: &Builder<'m>, number: Value<'m>, word: Value<'m>) {
        builder.store(word, self.address(builder, number), 8);
    }
}

pub(super) fn to_word<'m>(builder: &Builder<'m>, value: Value<'m>) -> Value<'m> {
    let (module, ty) = (builder.module(), value.ty());
    let opcode = if ty.space().is_some() { Opcode::PtrToInt } else { Opcode::BitCast };
    builder.resize(builder.cast(opcode, value, module.int(ty.bits())), module.int(64))
}

pub(super) fn from_word<'m>(builder: &Builder<'m>, word: Value<'m>, ty: Type<'m>) -> Value<'m> {
    let opcode = if ty.space().is_some() { Opcode::IntToPtr } else { Opcode::BitCast };
    builder.cast(opcode, builder.resize(word, builder.module().int(ty.bits())), ty)
}

/// Emits an interpreter, redirects the program's entry edges to it, and connects it to the exits. Bytecode offsets are
/// relative to `constants`.
pub(super) fn emit<'m>(program: &Program<'m>, constants: Value<'m>, file: RegisterFile<'m>) {
    let (module, kernel) = (constants.module(), file.0.block().function());
    let (int, word) = (module.int(32), module.int(64));
    let [start, fetch, choose, finish, leave] = [(); 5].map(|()| kernel.append_block());

    let enter = |&(from, to, offset): &(Block<'m>, _, u32)| {
        let edge = kernel.append_block();
        Builder::at_end(edge).jump(start);
        from.redirect(to, edge);
        (module.u32(offset), edge)
    };
    let entries: Vec<_> = program.entries.iter().map(enter).collect();
    let builder = Builder::at_end(start);
    let first = builder.phi(int, &entries);
    builder.jump(fetch);

    let builder = Builder::at_end(fetch);
    let counter = builder.phi(int, &[(first, start)]);
    let address = builder.element(module.int(8), constants, builder.resize(counter, word));
    let [fields, immediate] = [0, 8].map(|offset| {
        let load = builder.load(word, builder.offset(address, offset), 8);
        load.set_metadata("invariant.load", &[]);
        load
    });
    let field = |builder: &Builder<'m>, word: Value<'m>, start: u32, bits: u32| {
        let shifted = builder.binary(Opcode::LShr, word, module.u64(start.into()));
        builder.binary(Opcode::And, builder.resize(shifted, int), module.u32(!0 >> (32 - bits)))
    };
    let register = |builder: &Builder<'m>, index: usize| {
        field(builder, fields, OPERATION_BITS + index as u32 * REGISTER_BITS, REGISTER_BITS)
    };
    let operation = field(&builder, fields, 0, OPERATION_BITS);
    builder.branch(builder.compare(IntPredicate::Eq, operation, module.u32(EXIT)), leave, choose);

    let builder = Builder::at_end(choose);
    file.write(&builder, module.u32(IMMEDIATE), immediate);
    let inputs: [_; INPUTS] =
        std::array::from_fn(|index| file.read(&builder, register(&builder, index + 1)));
    // A move needs no handler, and a branch is executed as a move whose result is unused.
    let (mut cases, mut results) = (Vec::new(), vec![(inputs[0], choose)]);
    for (number, &original) in (FIRST_HANDLER..).zip(&program.handlers) {
        let block = kernel.append_block();
        let builder = Builder::at_end(block);
        results.push((handler(&builder, original, &inputs), block));
        builder.jump(finish);
        cases.push((module.u32(number), block));
    }
    builder.switch(operation, finish, &cases);

    let builder = Builder::at_end(finish);
    let result = builder.phi(word, &results);
    file.write(&builder, register(&builder, 0), result);
    let [odd, even] = [0, 32].map(|start| field(&builder, immediate, start, 32));
    let target = builder.select(builder.resize(inputs[0], module.int(1)), odd, even);
    let following = builder.binary(Opcode::Add, counter, module.u32(INSTRUCTION_BYTES));
    let branches = builder.compare(IntPredicate::Eq, operation, module.u32(BRANCH));
    counter.add_incoming(builder.select(branches, target, following), finish);
    builder.jump(fetch);

    let builder = Builder::at_end(leave);
    let exits: Vec<_> = (0..).map(|number| module.u32(number)).zip(program.exits.clone()).collect();
    match exits.split_first() {
        Some((&(_, first), others)) => {
            builder.switch(builder.resize(immediate, int), first, others)
        }
        None => builder.ret(None),
    }
}

/// Emits a copy of `original` whose inputs are `words`. Returns the word to write to the result register.
fn handler<'m>(builder: &Builder<'m>, original: Value<'m>, words: &[Value<'m>]) -> Value<'m> {
    let input = |(index, &word)| (index, from_word(builder, word, original.operand(index).ty()));
    let inputs: Vec<_> = bytecode::inputs(original).into_iter().zip(words).map(input).collect();
    let copy = builder.copy(original);
    inputs.into_iter().for_each(|(index, input)| copy.set_operand(index, input));
    // Other instructions share this handler, so drop its flags and metadata, and assume only natural alignment.
    copy.drop_flags_and_metadata();
    if let Opcode::Load | Opcode::Store = copy.opcode() {
        let value = if copy.opcode() == Opcode::Load { copy } else { copy.operand(0) };
        copy.set_alignment(value.ty().store_size() as u32);
    }
    match copy.ty().kind() {
        TypeKind::Void => builder.module().u64(0),
        _ => to_word(builder, copy),
    }
}
