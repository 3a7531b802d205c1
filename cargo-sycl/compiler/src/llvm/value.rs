//! What all values have: a type, a name, operands and users.

use std::fmt;

use super::numbering::{self, sampled};
use super::sys::{self, Ref};
use super::types::by_address;
use super::{Module, Opcode, Type};

sampled! {
    /// What a value is. Each sample has one as its first operand.
    ValueKind {
        Argument = "freeze i32 %int",
        Function = "freeze ptr @sample",
        Alias = "freeze ptr @alias",
        GlobalVariable = "freeze ptr @variable",
        Expression = "freeze i64 ptrtoint (ptr @variable to i64)",
        /// A constant array, struct or vector, other than a `zeroinitializer`.
        Aggregate = "freeze [1 x ptr] [ptr @variable]"
            | "freeze { ptr } { ptr @variable }"
            | "freeze <2 x ptr> <ptr @variable, ptr null>"
            | "freeze [2 x i8] [i8 1, i8 2]"
            | "freeze <2 x i8> <i8 1, i8 2>",
        /// `undef` or `poison`.
        Undefined = "freeze i32 undef" | "freeze i32 poison",
        /// A null pointer, or an aggregate of zeros.
        Zero = "freeze ptr null" | "freeze { i32 } zeroinitializer",
        Int = "freeze i32 1",
        Float = "freeze float 1.0",
        InlineAssembly = "call void asm \"\", \"\"()",
        Instruction = "freeze token %token",
        /// An operand that is not data: a block, metadata or `token none`.
        NoData = "br label %next" | "call void @any(metadata !{})" | "freeze token none",
        /// An address that only the host has.
        Other = "freeze ptr @ifunc" | "freeze ptr blockaddress(@sample, %next)",
    }
}

/// An instruction, a constant, a global, a function or a parameter.
#[derive(Clone, Copy)]
pub(crate) struct Value<'m> {
    pub(super) raw: Ref,
    pub(super) module: &'m Module,
}

by_address!(Value);

impl<'m> Value<'m> {
    pub(crate) fn module(self) -> &'m Module {
        self.module
    }

    pub(crate) fn ty(self) -> Type<'m> {
        // SAFETY: the value is live.
        self.module.ty(unsafe { sys::TypeOf(self.raw) })
    }

    pub(crate) fn kind(self) -> ValueKind {
        // SAFETY: the value is live.
        match numbering::get().value_kinds.get(unsafe { sys::GetValueKind(self.raw) }) {
            // LLVM may represent a splat vector as a `ConstantInt` or a `ConstantFP`.
            Some(ValueKind::Int | ValueKind::Float) if self.ty().is_vector() => {
                ValueKind::Aggregate
            }
            // The C API gives this kind to any value that it has no other for.
            // SAFETY: the value is live.
            Some(ValueKind::Instruction) if unsafe { sys::IsAInstruction(self.raw) }.is_null() => {
                self.unknown("a kind of value")
            }
            Some(kind) => kind,
            None => self.unknown("a kind of value"),
        }
    }

    /// Stops the compilation, since this value has `what` that is not in the [`numbering`].
    pub(super) fn unknown(self, what: &str) -> ! {
        numbering::unknown(what, self.text())
    }

    fn text(self) -> String {
        // SAFETY: the text is ours.
        unsafe { sys::take_message(sys::PrintValueToString(self.raw)) }
    }

    pub(super) fn expect(self, kind: ValueKind) -> Ref {
        assert_eq!(self.kind(), kind, "{self:?}");
        self.raw
    }

    pub(crate) fn is_instruction(self) -> bool {
        self.kind() == ValueKind::Instruction
    }

    pub(crate) fn is_constant(self) -> bool {
        // SAFETY: the value is live.
        unsafe { sys::IsConstant(self.raw) != 0 }
    }

    /// What an instruction or a constant expression does; [`Opcode::Other`] for any other value.
    pub(crate) fn opcode(self) -> Opcode {
        // SAFETY: each query is made only of the kind of value that has it.
        let raw = unsafe {
            match self.kind() {
                ValueKind::Instruction => sys::GetInstructionOpcode(self.raw),
                ValueKind::Expression => sys::GetConstOpcode(self.raw),
                _ => return Opcode::Other,
            }
        };
        numbering::get().opcodes.get(raw).unwrap_or_else(|| self.unknown("an opcode"))
    }

    pub(crate) fn name(self) -> String {
        self.with_name(str::to_owned)
    }

    /// Calls `look` with the name, without copying it.
    pub(crate) fn with_name<R>(self, look: impl FnOnce(&str) -> R) -> R {
        let mut len = 0;
        // SAFETY: the name lives until it is changed, which no caller does while looking.
        let name = unsafe { sys::bytes(sys::GetValueName2(self.raw, &mut len), len) };
        look(&String::from_utf8_lossy(name))
    }

    pub(crate) fn set_name(self, name: &str) {
        // SAFETY: a string and its length.
        unsafe { sys::SetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    fn operand_count(self) -> usize {
        // SAFETY: only a user is asked for its operands.
        unsafe {
            if sys::IsAUser(self.raw).is_null() {
                0
            } else {
                sys::GetNumOperands(self.raw) as usize
            }
        }
    }

    pub(crate) fn operand(self, index: usize) -> Self {
        assert!(index < self.operand_count(), "{self:?} has no operand {index}");
        // SAFETY: the operand exists.
        self.module.value(unsafe { sys::GetOperand(self.raw, index as u32) })
    }

    /// All operands. A call's last is its callee; a branch's include its blocks, as [`ValueKind::NoData`].
    pub(crate) fn operands(self) -> Vec<Self> {
        // SAFETY: the operands exist.
        let operand = |index| unsafe { sys::GetOperand(self.raw, index as u32) };
        (0..self.operand_count()).filter_map(|index| self.module.optional(operand(index))).collect()
    }

    pub(crate) fn set_operand(self, index: usize, operand: Self) {
        assert!(index < self.operand_count(), "{self:?} has no operand {index}");
        // SAFETY: the operand exists, and an instruction's may change.
        unsafe { sys::SetOperand(self.expect(ValueKind::Instruction), index as u32, operand.raw) }
    }

    /// Changes each operand that is `old`.
    pub(crate) fn replace_operand(self, old: Self, new: Self) {
        for (index, _) in
            self.operands().into_iter().enumerate().filter(|&(_, operand)| operand == old)
        {
            self.set_operand(index, new);
        }
    }

    /// The values that have this as an operand, each once. Plain constants keep no such list.
    pub(crate) fn users(self) -> Vec<Self> {
        let mut seen = std::collections::HashSet::new();
        // SAFETY: the value's own list.
        let uses = unsafe { sys::list(sys::GetFirstUse(self.raw), sys::GetNextUse) };
        // SAFETY: every use has a user.
        let users = uses.into_iter().map(|used| unsafe { sys::GetUser(used) });
        self.module.values(users.filter(|&user| seen.insert(user)).collect())
    }

    pub(crate) fn is_used(self) -> bool {
        // SAFETY: the value is live.
        !unsafe { sys::GetFirstUse(self.raw) }.is_null()
    }

    /// Replaces all uses with `new`, which has the same type.
    pub(crate) fn replace_uses(self, new: Self) {
        assert_eq!(self.ty(), new.ty(), "replacing {self:?} with {new:?}");
        assert_ne!(self, new);
        // SAFETY: the values differ and their types agree.
        unsafe { sys::ReplaceAllUsesWith(self.raw, new.raw) }
    }

    /// Deletes an instruction, a function or a global variable. Any remaining user gets poison.
    pub(crate) fn erase(self) {
        if self.is_used() {
            self.replace_uses(self.ty().poison());
        }
        // SAFETY: nothing uses the value, and each kind is deleted in its own way.
        unsafe {
            match self.kind() {
                ValueKind::Function => sys::DeleteFunction(self.raw),
                ValueKind::GlobalVariable => sys::DeleteGlobal(self.raw),
                _ => sys::InstructionEraseFromParent(self.expect(ValueKind::Instruction)),
            }
        }
    }

    /// Replaces all uses with `new`, and erases this.
    pub(crate) fn replace(self, new: Self) {
        self.replace_uses(new);
        self.erase();
    }

    /// The alignment of a global variable, an `alloca` or a memory access; zero if a global states none.
    pub(crate) fn alignment(self) -> u32 {
        // SAFETY: `aligned` checks the kind.
        unsafe { sys::GetAlignment(self.aligned()) }
    }

    pub(crate) fn set_alignment(self, bytes: u32) {
        assert!(bytes.is_power_of_two());
        // SAFETY: `aligned` checks the kind.
        unsafe { sys::SetAlignment(self.aligned(), bytes) }
    }

    fn aligned(self) -> Ref {
        let variable = self.kind() == ValueKind::GlobalVariable || self.opcode() == Opcode::Alloca;
        assert!(variable || self.accessed_pointer().is_some(), "{self:?} has no alignment");
        self.raw
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind() == ValueKind::Function {
            return write!(f, "@{}", self.name());
        }
        f.write_str(self.text().trim())
    }
}
