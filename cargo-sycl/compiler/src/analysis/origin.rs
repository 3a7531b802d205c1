//! Traces a pointer back to its underlying objects, like LLVM's `getUnderlyingObjects`, and
//! classifies the memory that they are in.

use std::collections::HashSet;

use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Space, TypeKind, Value, ValueKind};

/// The underlying object of a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin<'m> {
    /// This `alloca`.
    Stack(Value<'m>),
    /// A constant or a static.
    Constant,
    /// The kernel's captures.
    Arguments,
    ReadOnlyBuffer,
    Buffer,
    WorkGroup,
    /// A hierarchical kernel's private memory, or a work-item's heap.
    Private,
    /// The result of this load.
    Loaded(Value<'m>),
    Unknown,
}

impl<'m> Origin<'m> {
    /// Classifies one of a pointer's [`sources`].
    pub(crate) fn of(source: Value<'m>) -> Self {
        match (source.kind(), source.opcode()) {
            (_, Opcode::Alloca) => Self::Stack(source),
            (_, Opcode::Load) => Self::Loaded(source),
            (ValueKind::Argument, _) => Self::Arguments,
            (ValueKind::GlobalVariable, _) if source.ty().space() == Some(Space::Local) => {
                Self::WorkGroup
            }
            (ValueKind::GlobalVariable, _) => Self::Constant,
            _ => match Builtin::called_by(source) {
                Some(Builtin::GlobalAddress) => Self::Buffer,
                Some(Builtin::ReadOnlyAddress) => Self::ReadOnlyBuffer,
                Some(Builtin::LocalAddress | Builtin::GroupScratch | Builtin::GroupMemory) => {
                    Self::WorkGroup
                }
                Some(
                    Builtin::PrivateAllocate
                    | Builtin::PrivateAddress
                    | Builtin::ItemHeap
                    | Builtin::PacketMemory,
                ) => Self::Private,
                _ => Self::Unknown,
            },
        }
    }

    /// Whether nothing writes this memory during a launch.
    pub(crate) fn is_invariant(self) -> bool {
        matches!(self, Self::Constant | Self::Arguments | Self::ReadOnlyBuffer)
    }
}

/// The origins of a value in the kernel's function, looking through GEPs, casts, freezes, selects
/// and phis. An integer has those of the pointer that it was cast from. A null or dangling pointer
/// has none.
pub(crate) fn origins(pointer: Value<'_>) -> Vec<Origin<'_>> {
    sources(pointer).into_iter().map(Origin::of).collect()
}

/// The values at which the search for [`origins`] ends.
pub(crate) fn sources(pointer: Value<'_>) -> Vec<Value<'_>> {
    sources_until(pointer, |_| false)
}

/// Like [`sources`], but the search also ends at each value for which `is_source` is true.
pub(crate) fn sources_until<'m>(
    pointer: Value<'m>,
    is_source: impl Fn(Value<'m>) -> bool,
) -> Vec<Value<'m>> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![pointer], HashSet::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        use Opcode::{AddrSpaceCast, BitCast, Freeze, GetElementPtr, IntToPtr, PtrToInt};
        match (value.kind(), value.opcode()) {
            _ if is_source(value) => found.push(value),
            (_, GetElementPtr | BitCast | AddrSpaceCast | Freeze | IntToPtr | PtrToInt) => {
                pending.push(value.operand(0))
            }
            (_, Opcode::Phi) => pending.extend(value.operands()),
            (_, Opcode::Select) => pending.extend([value.operand(1), value.operand(2)]),
            (_, Opcode::Call)
                if value.calls_prefix("llvm.ptrmask")
                    || Builtin::called_by(value) == Some(Builtin::ElementMemory) =>
            {
                pending.push(value.operand(0))
            }
            (ValueKind::Zero | ValueKind::Undefined | ValueKind::Int, _) => {}
            _ => found.push(value),
        }
    }
    found
}

/// The pointers that an instruction reads from and writes to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Access<'m> {
    pub(crate) read: Option<Value<'m>>,
    pub(crate) written: Option<Value<'m>>,
}

impl<'m> Access<'m> {
    pub(crate) fn of(instruction: Value<'m>) -> Self {
        let pointer = instruction.accessed_pointer();
        let calls = |prefix| instruction.calls_prefix(prefix);
        match instruction.opcode() {
            Opcode::Load => Self { read: pointer, written: None },
            Opcode::Store => Self { read: None, written: pointer },
            Opcode::Call if calls("llvm.memcpy") || calls("llvm.memmove") => {
                Self { read: Some(instruction.operand(1)), written: Some(instruction.operand(0)) }
            }
            Opcode::Call if calls("llvm.memset") => {
                Self { read: None, written: Some(instruction.operand(0)) }
            }
            _ => Self { read: pointer, written: pointer },
        }
    }

    pub(crate) fn pointers(self) -> impl Iterator<Item = Value<'m>> {
        self.read.into_iter().chain(self.written)
    }
}

/// The offset in the kernel's arguments that `value` is loaded from, if that is a constant.
pub(crate) fn argument_offset(value: Value<'_>) -> Option<u32> {
    let (base, offset) =
        Some(value).filter(|load| load.opcode() == Opcode::Load)?.operand(0).base_and_offset();
    u32::try_from(offset).ok().filter(|_| base.kind() == ValueKind::Argument)
}

/// The constant offset in the kernel's arguments of the four bytes that become the low bits of
/// `value`. Looks through shifts and masks, since a small struct is loaded as one integer and then
/// unpacked.
pub(crate) fn argument_word(mut value: Value<'_>) -> Option<u32> {
    let mut skipped = 0;
    loop {
        if !matches!(value.ty().kind(), TypeKind::Int(bits) if bits >= 8 * skipped + 32) {
            return None;
        }
        match value.opcode() {
            Opcode::ZExt | Opcode::Trunc | Opcode::Freeze => {}
            Opcode::And if skipped == 0 && value.operand(1).as_u64()? as u32 == u32::MAX => {}
            Opcode::LShr => {
                let bits = value.operand(1).as_u64().filter(|bits| bits % 8 == 0)?;
                skipped += u32::from(u8::try_from(bits / 8).ok()?);
            }
            _ => return Some(argument_offset(value)? + skipped),
        }
        value = value.operand(0);
    }
}
