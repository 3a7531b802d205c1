//! An inclusion-based (Andersen-style) points-to analysis, which also tracks bytes that come from
//! the host.
//!
//! It follows addresses, whole or in pieces, through integers, aggregates, memory, collectives and
//! direct and indirect calls, and over-approximates. It is field-sensitive, by eight-byte word, but
//! neither flow-sensitive nor context-sensitive.

mod blocks;
mod lattice;
mod memory;
pub(crate) mod moves;

use std::collections::{HashMap, HashSet, VecDeque};

use self::lattice::Offsets;
pub(crate) use self::lattice::{AbstractWord, HostMemory, Object};
use self::memory::Memory;
use self::moves::Move;
use super::origin::Access;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Module, Opcode, Type, TypeKind, Value, ValueKind};

pub(crate) const WORD: u64 = 8;

/// The lattice value of each word of an IR value.
type Words<'m> = Vec<AbstractWord<'m>>;

pub(crate) struct PointsTo<'m> {
    /// The values of instructions and parameters. A function is the key for its return value.
    values: HashMap<Value<'m>, Words<'m>>,
    memory: Memory<'m>,
    /// For each allocating call, the one that stands for its blocks.
    blocks: HashMap<Value<'m>, Value<'m>>,
    callers: HashMap<Value<'m>, HashSet<Value<'m>>>,
    /// What each store or copy writes.
    written: HashMap<Value<'m>, Words<'m>>,
    pending: VecDeque<Value<'m>>,
    queued: HashSet<Value<'m>>,
}

fn word_count(ty: Type<'_>) -> usize {
    match ty.kind() {
        TypeKind::Void | TypeKind::Other => 0,
        _ => ty.store_size().div_ceil(WORD) as usize,
    }
}

/// The offset and size of each word in `bytes` bytes.
fn words_in(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..bytes).step_by(WORD as usize).map(move |start| (start, WORD.min(bytes - start)))
}

/// The object that `instruction` allocates or returns the address of.
pub(crate) fn object_made_by(instruction: Value<'_>) -> Option<Object<'_>> {
    Some(match Builtin::called_by(instruction) {
        None if instruction.opcode() == Opcode::Alloca => Object::Allocation(instruction),
        Some(Builtin::PrivateAllocate | Builtin::GroupScratch) => Object::Allocation(instruction),
        Some(Builtin::GlobalAddress | Builtin::ReadOnlyAddress) => Object::Host(HostMemory::Buffer),
        Some(Builtin::ElementMemory) => Object::Host(HostMemory::Elements),
        Some(Builtin::LocalAddress) if moves::of(instruction).is_none() => Object::PlainData,
        _ => return None,
    })
}

/// Whether `instruction` is a sub-group shuffle, which passes its operand on to another lane.
pub(crate) fn is_shuffle(instruction: Value<'_>) -> bool {
    use Builtin::{Shuffle, ShuffleUp, ShuffleXor};
    matches!(Builtin::called_by(instruction), Some(Shuffle | ShuffleXor | ShuffleUp))
}

/// The address of a global variable or a function.
fn address_of(global: Value<'_>) -> AbstractWord<'_> {
    fn holds_address(constant: Value<'_>) -> bool {
        matches!(constant.kind(), ValueKind::Function | ValueKind::GlobalVariable)
            || constant.operands().into_iter().any(holds_address)
    }
    let own =
        global.kind() == ValueKind::Function || global.initializer().is_some_and(holds_address);
    AbstractWord::address(if own { Object::Allocation(global) } else { Object::PlainData })
}

impl<'m> PointsTo<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        let captures = builtin::kernel(module).parameters()[0];
        let pending: VecDeque<_> =
            module.definitions().into_iter().flat_map(Value::instructions).collect();
        let mut points_to = Self {
            values: HashMap::from([(
                captures,
                vec![AbstractWord::address(Object::Host(HostMemory::Captures))],
            )]),
            memory: Memory::default(),
            blocks: blocks::of(module),
            callers: HashMap::new(),
            written: HashMap::new(),
            queued: pending.iter().copied().collect(),
            pending,
        };
        while let Some(instruction) = points_to.pending.pop_front() {
            points_to.queued.remove(&instruction);
            points_to.transfer(instruction);
            let stale = std::mem::take(&mut points_to.memory.stale);
            points_to.revisit(stale);
        }
        points_to
    }

    pub(crate) fn pointer(&self, pointer: Value<'m>) -> AbstractWord<'m> {
        self.words(pointer).into_iter().next().unwrap_or_default()
    }

    /// The memory that `pointer` was loaded from, if it is a host address. The variants of an enum
    /// overlap, so host bytes that were not loaded with a pointer type count only if the word can
    /// hold nothing else.
    pub(crate) fn host_address(&self, pointer: Value<'m>) -> Option<HostMemory> {
        let lattice_value = self.pointer(pointer);
        let holds_nothing_else = lattice_value.addresses.is_empty() && !lattice_value.number;
        let host_reads = lattice_value
            .host_reads
            .iter()
            .filter(|import| holds_nothing_else || import.ty().space().is_some());
        host_reads.filter_map(|&import| self.pointer(Access::of(import).read?).host_memory()).min()
    }

    /// The object that stands for the blocks that `instruction` allocates on the heap, if it does.
    pub(crate) fn block_of(&self, instruction: Value<'m>) -> Option<Value<'m>> {
        self.blocks.get(&instruction).copied()
    }

    pub(crate) fn written(&self, write: Value<'m>) -> &[AbstractWord<'m>] {
        self.written.get(&write).map_or(&[], Vec::as_slice)
    }

    /// The calls and item loops that may run `function`.
    pub(crate) fn callers(&self, function: Value<'m>) -> impl Iterator<Item = Value<'m>> {
        self.callers.get(&function).into_iter().flatten().copied()
    }

    /// The possible callees of `call`.
    pub(crate) fn callees(&self, call: Value<'m>) -> impl Iterator<Item = Value<'m>> {
        self.callers.iter().filter(move |(_, calls)| calls.contains(&call)).map(|(&it, _)| it)
    }

    pub(crate) fn may_hold_addresses(&self, object: Value<'m>) -> bool {
        self.memory.has_addresses(object)
    }

    pub(crate) fn words(&self, value: Value<'m>) -> Words<'m> {
        let all = |lattice_value| vec![lattice_value; word_count(value.ty())];
        match value.kind() {
            ValueKind::Instruction | ValueKind::Argument => {
                let mut words = self.values.get(&value).cloned().unwrap_or_default();
                words.resize_with(word_count(value.ty()), AbstractWord::default);
                words
            }
            ValueKind::Function | ValueKind::GlobalVariable => vec![address_of(value)],
            ValueKind::Expression | ValueKind::Aggregate => self.compute(value),
            ValueKind::Undefined => all(AbstractWord::default()),
            ValueKind::Zero => all(AbstractWord::null()),
            ValueKind::Int if value.as_u64() == Some(0) => all(AbstractWord::null()),
            _ => all(AbstractWord::number()),
        }
    }

    fn revisit(&mut self, instructions: impl IntoIterator<Item = Value<'m>>) {
        self.pending.extend(instructions.into_iter().filter(|&next| self.queued.insert(next)));
    }

    fn add(&mut self, value: Value<'m>, words: &[AbstractWord<'m>]) {
        let known = self.values.entry(value).or_default();
        known.resize_with(known.len().max(words.len()), AbstractWord::default);
        if known.iter_mut().zip(words).fold(false, |grew, (known, new)| known.join(new) | grew) {
            let callers = self.callers.get(&value).map(|calls| calls.iter().copied().collect());
            let mut users: Vec<_> = callers.unwrap_or_else(|| value.users());
            users.retain(|user| user.is_instruction());
            self.revisit(users);
        }
    }

    fn transfer(&mut self, instruction: Value<'m>) {
        let operand = |index| instruction.operand(index);
        let ahead = |pointer: &AbstractWord<'m>, bytes| {
            pointer.clone().map_offsets(|at| at.plus(bytes as i64))
        };
        let block = self.block_of(instruction).map(Object::Allocation);
        if let Some(object) = block.or_else(|| object_made_by(instruction)) {
            return self.add(instruction, &[AbstractWord::address(object)]);
        }
        match instruction.opcode() {
            Opcode::Store => {
                let (words, pointer) = (self.words(operand(0)), self.pointer(operand(1)));
                for ((start, bytes), word) in words_in(operand(0).ty().store_size()).zip(&words) {
                    self.memory.write(&ahead(&pointer, start), bytes, word);
                }
                self.written.insert(instruction, words);
            }
            Opcode::Ret if let [result] = instruction.operands()[..] => {
                self.add(instruction.block().function(), &self.words(result));
            }
            Opcode::Call => self.call(instruction),
            _ if word_count(instruction.ty()) == 0 => {}
            Opcode::Load => {
                let pointer = self.pointer(operand(0));
                let read =
                    |(start, bytes)| self.memory.read(instruction, &ahead(&pointer, start), bytes);
                let words: Words<'m> = words_in(instruction.ty().store_size()).map(read).collect();
                self.add(instruction, &words);
            }
            Opcode::Phi | Opcode::Select => {
                let skipped = usize::from(instruction.opcode() == Opcode::Select);
                for incoming in instruction.operands().into_iter().skip(skipped) {
                    self.add(instruction, &self.words(incoming));
                }
            }
            _ => self.add(instruction, &self.compute(instruction)),
        }
    }

    /// The transfer function of an instruction or constant expression that does not access memory.
    fn compute(&self, value: Value<'m>) -> Words<'m> {
        let count = word_count(value.ty());
        let Some(moves) = moves::of(value) else { return vec![AbstractWord::number(); count] };
        let mut words = vec![AbstractWord::default(); count];
        for Move { source, from, to, bytes } in moves {
            let source = self.words(source);
            for (index, word) in (0..).zip(&mut words) {
                let (start, end) = (to.max(index * WORD), (to + bytes).min((index + 1) * WORD));
                if start >= end {
                    continue;
                }
                let [first, last] = [start, end - 1].map(|at| ((at - to + from) / WORD) as usize);
                let is_whole = first == last && end - start == WORD;
                for part in &source[first..=last] {
                    word.join(&if is_whole { part.clone() } else { part.clone().fragmented() });
                }
            }
        }
        let changed = |change: &dyn Fn(AbstractWord<'m>) -> AbstractWord<'m>| {
            words.iter().cloned().map(change).collect()
        };
        match value.opcode() {
            Opcode::GetElementPtr if value.ty().space().is_some() => {
                let (constant, scaled) = value.offsets();
                let add = |at: Offsets| {
                    scaled.iter().fold(at.plus(constant), |at, &(_, size)| at.with_stride(size))
                };
                // An offset from null is how Rust stores an integer in a pointer.
                let is_number = value.operand(0).kind() == ValueKind::Zero;
                changed(&|base| AbstractWord {
                    number: base.number || is_number,
                    ..base.map_offsets(add)
                })
            }
            // A block that moves is still the same object.
            _ if Builtin::called_by(value) == Some(Builtin::HeapResize) => words,
            Opcode::GetElementPtr | Opcode::Call => {
                changed(&|base| base.map_offsets(|at| at.with_stride(1)))
            }
            // These may also change bits.
            Opcode::And | Opcode::Or if count == 1 => changed(&|word| word.fragmented()),
            Opcode::SExt | Opcode::AShr => changed(&AbstractWord::fragmented),
            _ => words,
        }
    }

    fn call(&mut self, call: Value<'m>) {
        let (callee, arguments) = (call.callee().expect("it is a call"), call.arguments());
        let is_direct = callee.kind() == ValueKind::Function;
        if Builtin::called_by(call) == Some(Builtin::ItemLoop) {
            self.bind_call(call, arguments[0], &arguments[1..]);
        } else if is_shuffle(call) {
            self.add(call, &self.words(arguments[0]));
        } else if call.calls_prefix("llvm.memcpy") || call.calls_prefix("llvm.memmove") {
            let [to, from] = [0, 1].map(|index| self.pointer(arguments[index]));
            let words = self.memory.copy(call, [&to, &from], arguments[2].as_u64());
            self.written.insert(call, words);
        } else if call.calls_prefix("llvm.memset") {
            let (to, size) = (self.pointer(arguments[0]), arguments[2].as_u64());
            self.memory.write(&to, size.unwrap_or(u64::MAX), &AbstractWord::number());
        } else if callee.kind() == ValueKind::InlineAssembly || is_direct && callee.is_declaration()
        {
            self.add(call, &self.compute(call));
        } else {
            self.bind_call(call, callee, &arguments);
        }
    }

    /// Binds the arguments to the parameters of each possible callee, and its return value to
    /// `call`.
    fn bind_call(&mut self, call: Value<'m>, callee: Value<'m>, arguments: &[Value<'m>]) {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        for object in self.pointer(callee).addresses.into_keys() {
            let Object::Allocation(function) = object else { continue };
            if function.kind() != ValueKind::Function
                || function.value_type() != call.ty().function(&types)
            {
                continue;
            }
            for (parameter, &argument) in function.parameters().into_iter().zip(arguments) {
                self.add(parameter, &self.words(argument));
            }
            self.callers.entry(function).or_default().insert(call);
            let result = self.values.get(&function).cloned().unwrap_or_default();
            self.add(call, &result);
        }
    }
}
