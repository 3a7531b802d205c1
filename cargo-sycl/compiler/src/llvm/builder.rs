//! LLVM's `IRBuilder`. Operations on constants fold, so a result need not be an instruction.
//! Operands of the wrong type make invalid IR, which the verifier finds at the end of the stage.

use std::ffi::c_char;

use super::numbering;
use super::sys::{self, Ref};
use super::{
    AtomicOp, Block, DebugLocation, FloatPredicate, IntPredicate, Module, Opcode, Ordering, Type,
    Value, ValueKind,
};

const UNNAMED: *const c_char = c"".as_ptr();

/// An insertion point for new instructions.
pub(crate) struct Builder<'m> {
    raw: Ref,
    module: &'m Module,
}

/// Calls a `Build` function of the C API.
macro_rules! build {
    ($builder:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: the builder is positioned, the handles are live, and any array comes with its
        // length.
        $builder.module.value(unsafe { sys::$function($builder.raw, $($argument),*) })
    };
}

impl<'m> Builder<'m> {
    fn new(module: &'m Module) -> Self {
        // SAFETY: the context is live.
        Self { raw: unsafe { sys::CreateBuilderInContext(module.raw_context()) }, module }
    }

    /// Before an instruction, with its source location.
    pub(crate) fn before(instruction: Value<'m>) -> Self {
        let builder = Self::new(instruction.module);
        // SAFETY: it is an instruction.
        unsafe {
            sys::PositionBuilderBefore(builder.raw, instruction.expect(ValueKind::Instruction))
        };
        builder
    }

    /// After an instruction that does not end its block, and after any phis, with its source location.
    pub(crate) fn after(instruction: Value<'m>) -> Self {
        let mut following = std::iter::successors(instruction.next(), |next| next.next());
        let next = following.find(|next| next.opcode() != Opcode::Phi);
        next.map_or_else(|| Self::at_end(instruction.block()), Self::before)
            .at(instruction.location())
    }

    /// At the very start of a block, where phis go.
    pub(crate) fn at_start(block: Block<'m>) -> Self {
        block.first().map_or_else(|| Self::at_end(block), Self::before)
    }

    /// At the end of a block that has no terminator yet.
    pub(crate) fn at_end(block: Block<'m>) -> Self {
        let builder = Self::new(block.module);
        // SAFETY: the block is live.
        unsafe { sys::PositionBuilderAtEnd(builder.raw, block.raw) };
        builder
    }

    /// Gives new instructions this source location.
    pub(crate) fn at(self, location: Option<DebugLocation<'m>>) -> Self {
        // SAFETY: a location, or null for none.
        unsafe {
            sys::SetCurrentDebugLocation2(
                self.raw,
                location.map_or(std::ptr::null_mut(), |at| at.raw),
            )
        };
        self
    }

    pub(crate) fn module(&self) -> &'m Module {
        self.module
    }

    /// Moves an existing instruction to the insertion point.
    pub(crate) fn take(&self, instruction: Value<'m>) {
        // SAFETY: it is an instruction, and in no block when it is inserted.
        unsafe {
            sys::InstructionRemoveFromParent(instruction.expect(ValueKind::Instruction));
            sys::InsertIntoBuilder(self.raw, instruction.raw);
        }
    }

    /// Adds a copy of an instruction, with the same operands.
    pub(crate) fn copy(&self, instruction: Value<'m>) -> Value<'m> {
        // SAFETY: it is an instruction, and its copy is in no block.
        self.module.value(unsafe {
            let copy = sys::InstructionClone(instruction.expect(ValueKind::Instruction));
            sys::InsertIntoBuilder(self.raw, copy);
            copy
        })
    }

    /// Adds a copy of an instruction, in which `map` has replaced each operand that is an instruction.
    pub(crate) fn copy_with(
        &self,
        instruction: Value<'m>,
        mut map: impl FnMut(Value<'m>) -> Value<'m>,
    ) -> Value<'m> {
        let operands = instruction.operands().into_iter().enumerate();
        let operands = operands.filter(|(_, operand)| operand.is_instruction());
        let operands: Vec<_> = operands.map(|(index, operand)| (index, map(operand))).collect();
        let copy = self.copy(instruction);
        operands.into_iter().for_each(|(index, operand)| copy.set_operand(index, operand));
        copy
    }

    pub(crate) fn ret(&self, value: Option<Value<'m>>) {
        match value {
            Some(value) => build!(self, BuildRet(value.raw)),
            None => build!(self, BuildRetVoid()),
        };
    }

    pub(crate) fn jump(&self, to: Block<'m>) {
        build!(self, BuildBr(to.raw));
    }

    pub(crate) fn branch(&self, condition: Value<'m>, then: Block<'m>, otherwise: Block<'m>) {
        build!(self, BuildCondBr(condition.raw, then.raw, otherwise.raw));
    }

    pub(crate) fn switch(
        &self,
        value: Value<'m>,
        default: Block<'m>,
        cases: &[(Value<'m>, Block<'m>)],
    ) {
        let switch = build!(self, BuildSwitch(value.raw, default.raw, cases.len() as u32));
        for (case, to) in cases {
            // SAFETY: a switch, a constant integer and a block.
            unsafe { sys::AddCase(switch.raw, case.expect(ValueKind::Int), to.raw) };
        }
    }

    pub(crate) fn unreachable(&self) {
        build!(self, BuildUnreachable());
    }

    pub(crate) fn binary(&self, opcode: Opcode, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        assert!(opcode.is_binary(), "{opcode:?}");
        assert_eq!(left.ty(), right.ty(), "{opcode:?} of {left:?} and {right:?}");
        let opcode = numbering::get().opcodes.number(opcode);
        build!(self, BuildBinOp(opcode, left.raw, right.raw, UNNAMED))
    }

    /// Does nothing if `value` has the type already.
    pub(crate) fn cast(&self, opcode: Opcode, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        assert!(opcode.is_cast(), "{opcode:?}");
        let opcode = numbering::get().opcodes.number(opcode);
        build!(self, BuildCast(opcode, value.raw, ty.raw, UNNAMED))
    }

    /// Truncates or zero-extends an integer.
    pub(crate) fn resize(&self, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        let narrows = ty.int_bits() < value.ty().int_bits();
        self.cast(if narrows { Opcode::Trunc } else { Opcode::ZExt }, value, ty)
    }

    pub(crate) fn compare(
        &self,
        predicate: IntPredicate,
        left: Value<'m>,
        right: Value<'m>,
    ) -> Value<'m> {
        assert_eq!(left.ty(), right.ty(), "comparing {left:?} and {right:?}");
        let predicate = numbering::get().int_predicates.number(predicate);
        build!(self, BuildICmp(predicate, left.raw, right.raw, UNNAMED))
    }

    pub(crate) fn compare_floats(
        &self,
        predicate: FloatPredicate,
        left: Value<'m>,
        right: Value<'m>,
    ) -> Value<'m> {
        let predicate = numbering::get().float_predicates.number(predicate);
        build!(self, BuildFCmp(predicate, left.raw, right.raw, UNNAMED))
    }

    pub(crate) fn select(
        &self,
        condition: Value<'m>,
        then: Value<'m>,
        otherwise: Value<'m>,
    ) -> Value<'m> {
        build!(self, BuildSelect(condition.raw, then.raw, otherwise.raw, UNNAMED))
    }

    pub(crate) fn phi(&self, ty: Type<'m>, incoming: &[(Value<'m>, Block<'m>)]) -> Value<'m> {
        let phi = build!(self, BuildPhi(ty.raw, UNNAMED));
        incoming.iter().for_each(|&(value, from)| phi.add_incoming(value, from));
        phi
    }

    pub(crate) fn negate_float(&self, value: Value<'m>) -> Value<'m> {
        build!(self, BuildFNeg(value.raw, UNNAMED))
    }

    pub(crate) fn freeze(&self, value: Value<'m>) -> Value<'m> {
        build!(self, BuildFreeze(value.raw, UNNAMED))
    }

    pub(crate) fn call(&self, function: Value<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        self.call_as(function.value_type(), function, arguments)
    }

    /// Calls a pointer or assembly as a function of type `ty`.
    pub(crate) fn call_as(
        &self,
        ty: Type<'m>,
        callee: Value<'m>,
        arguments: &[Value<'m>],
    ) -> Value<'m> {
        ty.expect_function();
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        build!(
            self,
            BuildCall2(ty.raw, callee.raw, arguments.as_ptr(), arguments.len() as u32, UNNAMED)
        )
    }

    /// A plain call that does what `invoke` does when nothing unwinds.
    pub(crate) fn call_like(&self, invoke: Value<'m>) -> Value<'m> {
        assert_eq!(invoke.opcode(), Opcode::Invoke);
        // SAFETY: it is an `invoke`, which has all that a call has.
        unsafe {
            let count = sys::GetNumArgOperands(invoke.raw);
            let (ty, callee) =
                (sys::GetCalledFunctionType(invoke.raw), sys::GetCalledValue(invoke.raw));
            let arguments = &invoke.operands()[..count as usize];
            let call = self.call_as(self.module.ty(ty), self.module.value(callee), arguments);
            sys::SetInstructionCallConv(call.raw, sys::GetInstructionCallConv(invoke.raw));
            // The result's attributes are at 0, and each argument's follow.
            for index in 0..=count {
                for attribute in invoke.call_attributes(index) {
                    sys::AddCallSiteAttribute(call.raw, index, attribute);
                }
            }
            call
        }
    }

    pub(crate) fn alloca(&self, ty: Type<'m>, alignment: u32) -> Value<'m> {
        let alloca = build!(self, BuildAlloca(ty.raw, UNNAMED));
        alloca.set_alignment(alignment);
        alloca
    }

    pub(crate) fn load(&self, ty: Type<'m>, pointer: Value<'m>, alignment: u32) -> Value<'m> {
        let load = build!(self, BuildLoad2(ty.raw, pointer.raw, UNNAMED));
        load.set_alignment(alignment);
        load
    }

    pub(crate) fn store(&self, value: Value<'m>, pointer: Value<'m>, alignment: u32) -> Value<'m> {
        let store = build!(self, BuildStore(value.raw, pointer.raw));
        store.set_alignment(alignment);
        store
    }

    /// A `memset` of `length` bytes at a pointer, which comes with its alignment.
    pub(crate) fn fill_with_zeros(&self, (to, alignment): (Value<'m>, u32), length: Value<'m>) {
        let zero = self.module.int(8).zero();
        build!(self, BuildMemSet(to.raw, zero.raw, length.raw, alignment));
    }

    /// A `memmove` or a `memcpy` of `length` bytes between pointers, which come with their alignments.
    pub(crate) fn copy_bytes(
        &self,
        [(to, to_alignment), (from, from_alignment)]: [(Value<'m>, u32); 2],
        length: Value<'m>,
        may_overlap: bool,
    ) {
        if may_overlap {
            build!(self, BuildMemMove(to.raw, to_alignment, from.raw, from_alignment, length.raw));
        } else {
            build!(self, BuildMemCpy(to.raw, to_alignment, from.raw, from_alignment, length.raw));
        }
    }

    /// The address of element `index`, a signed integer, in an array of `element` at `pointer`.
    pub(crate) fn element(
        &self,
        element: Type<'m>,
        pointer: Value<'m>,
        index: Value<'m>,
    ) -> Value<'m> {
        build!(self, BuildGEP2(element.raw, pointer.raw, &index.raw, 1, UNNAMED))
    }

    /// `pointer` plus a constant byte offset.
    pub(crate) fn offset(&self, pointer: Value<'m>, bytes: u64) -> Value<'m> {
        if bytes == 0 {
            pointer
        } else {
            self.element(self.module.int(8), pointer, self.module.u64(bytes))
        }
    }

    pub(crate) fn atomic(
        &self,
        op: AtomicOp,
        pointer: Value<'m>,
        value: Value<'m>,
        ordering: Ordering,
    ) -> Value<'m> {
        let op = numbering::get().atomic_ops.number(op);
        let ordering = numbering::get().orderings.number(ordering);
        build!(self, BuildAtomicRMW(op, pointer.raw, value.raw, ordering, 0))
    }

    pub(crate) fn fence(&self, ordering: Ordering) -> Value<'m> {
        let ordering = numbering::get().orderings.number(ordering);
        build!(self, BuildFence(ordering, 0, UNNAMED))
    }

    /// A member of a struct, an array or a vector.
    pub(crate) fn extract(&self, aggregate: Value<'m>, index: u32) -> Value<'m> {
        match aggregate.ty().kind() {
            super::TypeKind::Vector(..) => {
                let index = self.module.u32(index);
                build!(self, BuildExtractElement(aggregate.raw, index.raw, UNNAMED))
            }
            _ => build!(self, BuildExtractValue(aggregate.raw, index, UNNAMED)),
        }
    }

    /// An `extractelement` with a variable index.
    pub(crate) fn lane(&self, vector: Value<'m>, lane: Value<'m>) -> Value<'m> {
        build!(self, BuildExtractElement(vector.raw, lane.raw, UNNAMED))
    }

    /// An `insertelement` with a variable index.
    pub(crate) fn with_lane(
        &self,
        vector: Value<'m>,
        lane: Value<'m>,
        value: Value<'m>,
    ) -> Value<'m> {
        build!(self, BuildInsertElement(vector.raw, value.raw, lane.raw, UNNAMED))
    }

    /// A `shufflevector` with the mask `lanes`.
    pub(crate) fn shuffle(
        &self,
        [first, second]: [Value<'m>; 2],
        lanes: impl IntoIterator<Item = u32>,
    ) -> Value<'m> {
        let lanes: Vec<_> = lanes.into_iter().map(|lane| self.module.u32(lane)).collect();
        let lanes = self.module.vector(&lanes);
        build!(self, BuildShuffleVector(first.raw, second.raw, lanes.raw, UNNAMED))
    }

    /// A struct, an array or a vector with one member changed.
    pub(crate) fn insert(&self, aggregate: Value<'m>, index: u32, value: Value<'m>) -> Value<'m> {
        match aggregate.ty().kind() {
            super::TypeKind::Vector(..) => {
                let index = self.module.u32(index);
                build!(self, BuildInsertElement(aggregate.raw, value.raw, index.raw, UNNAMED))
            }
            _ => build!(self, BuildInsertValue(aggregate.raw, value.raw, index, UNNAMED)),
        }
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the builder's one owner.
        unsafe { sys::DisposeBuilder(self.raw) }
    }
}
