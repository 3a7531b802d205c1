//! A simple points-to and escape analysis: which memory each access may touch.

use std::collections::{BTreeSet, HashMap};

use crate::analysis::origin::sources_until;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Space, Value, ValueKind};

/// Something that a pointer may point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// The `alloca` with this index in [`Origins::allocas`].
    Private(usize),
    Local,
    Global,
}

pub(super) struct Origins<'m> {
    pub(super) allocas: Vec<Value<'m>>,
    /// The possible origins of each load, store and atomic operation. There is at least one.
    pub(super) accesses: HashMap<Value<'m>, BTreeSet<Origin>>,
}

/// Where a pointer comes from.
#[derive(Clone, Default)]
struct Trace {
    origins: BTreeSet<Origin>,
    /// Whether it may have been loaded or cast from an integer, and so may be any address that has escaped.
    is_unknown: bool,
}

impl<'m> Origins<'m> {
    pub(super) fn of(instructions: &[Value<'m>]) -> Self {
        let allocas: Vec<_> =
            instructions.iter().copied().filter(|i| i.opcode() == Opcode::Alloca).collect();
        let mut traces = HashMap::new();
        let mut trace = |pointer: Value<'m>| {
            let (base, _) = pointer.base_and_offset();
            traces.entry(base).or_insert_with(|| Trace::of(base, &allocas)).clone()
        };
        let escapes = instructions.iter().flat_map(|&instruction| escaping(instruction));
        let mut escaped: BTreeSet<_> = escapes.flat_map(|pointer| trace(pointer).origins).collect();
        escaped.insert(Origin::Global);
        let access = |&access: &Value<'m>| {
            let Trace { mut origins, is_unknown } = trace(accessed_pointer(access)?);
            if is_unknown || origins.is_empty() {
                origins.extend(&escaped);
            }
            Some((access, origins))
        };
        let accesses = instructions.iter().filter_map(access).collect();
        Self { allocas, accesses }
    }

    pub(super) fn may_touch(&self, instruction: Value<'m>, origin: Origin) -> bool {
        self.accesses.get(&instruction).is_some_and(|origins| origins.contains(&origin))
    }
}

fn accessed_pointer(access: Value<'_>) -> Option<Value<'_>> {
    match Builtin::called_by(access) {
        Some(Builtin::MatrixLoad | Builtin::MatrixStore | Builtin::MatrixStoreLocal) => {
            Some(access.operand(0))
        }
        _ => access.accessed_pointer(),
    }
}

/// The pointers that escape through `value`, or through a constant expression in it.
fn escaping(value: Value<'_>) -> Vec<Value<'_>> {
    let operands = value.operands();
    let data = match value.opcode() {
        Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::Store => &operands[..1],
        Opcode::AtomicRmw | Opcode::AtomicCmpXchg => &operands[1..],
        _ => &[],
    };
    let pointers = data.iter().copied().filter(|operand| operand.ty().space().is_some());
    let expressions = operands.iter().filter(|operand| operand.kind() == ValueKind::Expression);
    pointers.chain(expressions.flat_map(|&expression| escaping(expression))).collect()
}

impl Trace {
    fn of<'m>(pointer: Value<'m>, allocas: &[Value<'m>]) -> Self {
        // An integer may have been through any arithmetic, so the walk stops at `inttoptr`.
        let is_source = |it: Value<'m>| {
            matches!(it.ty().space(), Some(Space::Global | Space::Local))
                || it.opcode() == Opcode::IntToPtr
        };
        let mut trace = Self::default();
        for source in sources_until(pointer, is_source) {
            match (source.ty().space(), source.opcode()) {
                (Some(Space::Global), _) => trace.origins.extend([Origin::Global]),
                (Some(Space::Local), _) => trace.origins.extend([Origin::Local]),
                (_, Opcode::Alloca) => {
                    let index = allocas.iter().position(|&alloca| alloca == source);
                    trace.origins.extend(index.map(Origin::Private));
                }
                // The dangling address of an empty slice, like null, is never dereferenced.
                (_, Opcode::IntToPtr) if source.operand(0).as_u64().is_some() => {}
                _ => trace.is_unknown = true,
            }
        }
        trace
    }
}
