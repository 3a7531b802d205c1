//! Follows addresses, and bytes from the host, through a kernel: through integers, aggregates, memory and
//! calls of any kind.
//!
//! This is an inclusion-based points-to analysis. It tells the words of a value and the fields of an
//! object apart, but not the times at which they are written or the callers of a function.

mod facts;
mod memory;

use std::collections::{HashMap, HashSet, VecDeque};

use self::facts::Object;
pub(super) use self::facts::{Facts, Source};
use self::memory::Memory;
use crate::analysis::origin::Access;
use crate::builtin::{self, Builtin};
use crate::llvm::{Module, Opcode, Type, Value, ValueKind};

const WORD: u64 = 8;

/// The facts of each whole word of a value.
type Words<'m> = Vec<Facts<'m>>;

pub(super) struct Flow<'m> {
    /// Of instructions and parameters. A function stands for its result.
    values: HashMap<Value<'m>, Words<'m>>,
    memory: Memory<'m>,
    callers: HashMap<Value<'m>, HashSet<Value<'m>>>,
    /// What each store or copy writes.
    written: HashMap<Value<'m>, Words<'m>>,
    pending: VecDeque<Value<'m>>,
    queued: HashSet<Value<'m>>,
}

fn word_count(ty: Type<'_>) -> usize {
    if ty.is_void() { 0 } else { (ty.store_size() / WORD) as usize }
}

/// The address of a global variable or a function.
fn address_of(global: Value<'_>) -> Facts<'_> {
    fn holds_address(constant: Value<'_>) -> bool {
        matches!(constant.kind(), ValueKind::Function | ValueKind::GlobalVariable)
            || constant.operands().into_iter().any(holds_address)
    }
    let own =
        global.kind() == ValueKind::Function || global.initializer().is_some_and(holds_address);
    Facts::address(if own { Object::Own(global) } else { Object::Numbers })
}

/// Which word of an aggregate of type `ty` a member starts at, if it starts at one.
fn word_of_member(mut ty: Type<'_>, path: &[u32]) -> Option<usize> {
    let mut offset = 0;
    for &index in path {
        let (at, member) = *ty.members().get(index as usize)?;
        (offset, ty) = (offset + at, member);
    }
    offset.is_multiple_of(WORD).then_some((offset / WORD) as usize)
}

impl<'m> Flow<'m> {
    pub(super) fn of(module: &'m Module) -> Self {
        let captures = builtin::kernel(module).parameters()[0];
        let pending: VecDeque<_> =
            module.definitions().into_iter().flat_map(Value::instructions).collect();
        let mut flow = Self {
            values: HashMap::from([(
                captures,
                vec![Facts::address(Object::Host(Source::Captures))],
            )]),
            memory: Memory::default(),
            callers: HashMap::new(),
            written: HashMap::new(),
            queued: pending.iter().copied().collect(),
            pending,
        };
        while let Some(instruction) = flow.pending.pop_front() {
            flow.queued.remove(&instruction);
            flow.step(instruction);
            let stale = std::mem::take(&mut flow.memory.stale);
            flow.revisit(stale);
        }
        flow
    }

    pub(super) fn pointer(&self, pointer: Value<'m>) -> Facts<'m> {
        self.words(pointer).into_iter().next().unwrap_or_default()
    }

    /// Where `pointer` came from, if it is one of the host's addresses. The variants of an enum share their
    /// words, so bytes that were not loaded as a pointer count only where nothing can take their place.
    pub(super) fn host_address(&self, pointer: Value<'m>) -> Option<Source> {
        let facts = self.pointer(pointer);
        let alone = facts.addresses.is_empty() && !facts.number;
        let imports = facts.imports.iter().filter(|import| alone || import.ty().space().is_some());
        imports.filter_map(|&import| self.pointer(Access::of(import).read?).host_memory()).min()
    }

    pub(super) fn written(&self, write: Value<'m>) -> &[Facts<'m>] {
        self.written.get(&write).map_or(&[], Vec::as_slice)
    }

    fn words(&self, value: Value<'m>) -> Words<'m> {
        let all = |facts| vec![facts; word_count(value.ty())];
        match value.kind() {
            ValueKind::Instruction | ValueKind::Argument => {
                let mut words = self.values.get(&value).cloned().unwrap_or_default();
                words.resize_with(word_count(value.ty()), Facts::default);
                words
            }
            ValueKind::Function | ValueKind::GlobalVariable => vec![address_of(value)],
            ValueKind::Expression => self.compute(value),
            ValueKind::Zero | ValueKind::Undefined => all(Facts::default()),
            ValueKind::Int if value.as_u64() == Some(0) => all(Facts::default()),
            _ => all(Facts::number()),
        }
    }

    fn revisit(&mut self, instructions: impl IntoIterator<Item = Value<'m>>) {
        self.pending.extend(instructions.into_iter().filter(|&next| self.queued.insert(next)));
    }

    fn add(&mut self, value: Value<'m>, words: &[Facts<'m>]) {
        let known = self.values.entry(value).or_default();
        known.resize_with(known.len().max(words.len()), Facts::default);
        if known.iter_mut().zip(words).fold(false, |grew, (known, new)| known.join(new) | grew) {
            let callers = self.callers.get(&value).map(|calls| calls.iter().copied().collect());
            let mut users: Vec<_> = callers.unwrap_or_else(|| value.users());
            users.retain(|user| user.is_instruction());
            self.revisit(users);
        }
    }

    fn step(&mut self, instruction: Value<'m>) {
        let operand = |index| instruction.operand(index);
        let word_at = |pointer: &Facts<'m>, word: usize| {
            pointer.clone().moved(|at| at.plus(word as i64 * WORD as i64))
        };
        match instruction.opcode() {
            Opcode::Store => {
                let (words, pointer) = (self.words(operand(0)), self.pointer(operand(1)));
                for (index, word) in words.iter().enumerate() {
                    self.memory.write(&word_at(&pointer, index), WORD, word);
                }
                if let rest @ 1.. = operand(0).ty().store_size() % WORD {
                    self.memory.write(&word_at(&pointer, words.len()), rest, &Facts::number());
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
                let read = |index| self.memory.read(instruction, &word_at(&pointer, index));
                let words: Words<'m> = (0..word_count(instruction.ty())).map(read).collect();
                self.add(instruction, &words);
            }
            Opcode::Phi | Opcode::Select => {
                let skipped = usize::from(instruction.opcode() == Opcode::Select);
                for choice in instruction.operands().into_iter().skip(skipped) {
                    self.add(instruction, &self.words(choice));
                }
            }
            _ => self.add(instruction, &self.compute(instruction)),
        }
    }

    /// The result of an instruction or a constant expression that only computes.
    fn compute(&self, value: Value<'m>) -> Words<'m> {
        use Opcode::{AddrSpaceCast, BitCast, Freeze, IntToPtr, PtrToAddr, PtrToInt, Trunc, ZExt};
        let (count, operand) = (word_count(value.ty()), |index| self.words(value.operand(index)));
        let by_words = || value.operand(1).as_bits().filter(|bits| bits % 64 == 0 && *bits < 1024);
        let lane = |index| value.operand(index).as_u64().map(|lane| vec![lane as u32]);
        let extract = |path: Option<Vec<u32>>| {
            let first = word_of_member(value.operand(0).ty(), &path?)?;
            Some(operand(0).split_off(first))
        };
        let insert = |path: Option<Vec<u32>>| {
            let (mut words, member) = (operand(0), operand(1));
            let first = word_of_member(value.ty(), &path?).filter(|_| !member.is_empty())?;
            words.splice(first..first + member.len(), member);
            Some(words)
        };
        let words = match value.opcode() {
            Opcode::Alloca => Some(vec![Facts::address(Object::Own(value))]),
            Opcode::GetElementPtr if value.ty().space().is_some() => {
                let (constant, scaled) = value.offsets();
                let base = self.pointer(value.operand(0)).moved(|at| {
                    scaled.iter().fold(at.plus(constant), |at, &(_, size)| at.with_stride(size))
                });
                // An offset from null is how Rust keeps a number in a pointer.
                let number = base.number || value.operand(0).kind() == ValueKind::Zero;
                Some(vec![Facts { number, ..base }])
            }
            AddrSpaceCast | BitCast | Freeze | IntToPtr | PtrToInt | PtrToAddr | Trunc | ZExt => {
                Some(operand(0)).filter(|words| !words.is_empty())
            }
            Opcode::ExtractValue => extract(Some(value.indices())),
            Opcode::ExtractElement => extract(lane(1)),
            Opcode::InsertValue => insert(Some(value.indices())),
            Opcode::InsertElement => insert(lane(2)),
            // rustc passes a small aggregate as one wide integer.
            Opcode::Shl if count > 1 => by_words()
                .map(|bits| [vec![Facts::default(); bits as usize / 64], operand(0)].concat()),
            Opcode::LShr if count > 1 => {
                by_words().map(|bits| operand(0).into_iter().skip(bits as usize / 64).collect())
            }
            Opcode::Or if count > 1 => {
                let mut words = operand(0);
                words.iter_mut().zip(operand(1)).for_each(|(word, other)| _ = word.join(&other));
                Some(words)
            }
            _ => None,
        };
        let mut words = words.unwrap_or_else(|| vec![Facts::number(); count]);
        words.resize_with(count, Facts::default);
        words
    }

    fn call(&mut self, call: Value<'m>) {
        let (callee, arguments) = (call.callee().expect("it is a call"), call.arguments());
        let object = match Builtin::called_by(call) {
            Some(Builtin::GlobalAddress | Builtin::ReadOnlyAddress) => Object::Host(Source::Buffer),
            Some(Builtin::LocalAddress) => Object::Numbers,
            Some(Builtin::PrivateAllocate) => Object::Own(call),
            Some(Builtin::PrivateAddress) => return self.add(call, &self.words(arguments[0])),
            Some(Builtin::ItemLoop) => return self.enter(call, arguments[0], &arguments[1..]),
            _ if callee.kind() == ValueKind::InlineAssembly => return self.give_numbers(call),
            _ if callee.kind() != ValueKind::Function || !callee.is_declaration() => {
                return self.enter(call, callee, &arguments);
            }
            _ if call.calls_prefix("llvm.memcpy") || call.calls_prefix("llvm.memmove") => {
                let [to, from] = [0, 1].map(|index| self.pointer(arguments[index]));
                let words = self.memory.copy(call, [&to, &from], arguments[2].as_u64());
                self.written.insert(call, words);
                return;
            }
            _ if call.calls_prefix("llvm.memset") => {
                let (to, size) = (self.pointer(arguments[0]), arguments[2].as_u64());
                return self.memory.write(&to, size.unwrap_or(u64::MAX), &Facts::number());
            }
            _ => return self.give_numbers(call),
        };
        self.add(call, &[Facts::address(object)]);
    }

    fn give_numbers(&mut self, call: Value<'m>) {
        self.add(call, &vec![Facts::number(); word_count(call.ty())]);
    }

    /// Passes the arguments to each function that `callee` may be, and its result back.
    fn enter(&mut self, call: Value<'m>, callee: Value<'m>, arguments: &[Value<'m>]) {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        for object in self.pointer(callee).addresses.into_keys() {
            let Object::Own(function) = object else { continue };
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
