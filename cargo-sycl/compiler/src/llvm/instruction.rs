//! Accessors for the operands, flags and metadata of each kind of instruction.

use super::numbering;
use super::sys::{self, Ref};
use super::{
    AtomicOp, Block, Builder, FloatPredicate, IntPredicate, Opcode, Ordering, Type, TypeKind,
    Value, ValueKind,
};

impl<'m> Value<'m> {
    fn instruction(self) -> Ref {
        self.expect(ValueKind::Instruction)
    }

    fn of(self, opcodes: &[Opcode]) -> Ref {
        assert!(opcodes.contains(&self.opcode()), "{self:?} is not one of {opcodes:?}");
        self.instruction()
    }

    pub(crate) fn block(self) -> Block<'m> {
        // SAFETY: it is an instruction.
        self.module.block(unsafe { sys::GetInstructionParent(self.instruction()) })
    }

    /// The next instruction in the block.
    pub(crate) fn next(self) -> Option<Self> {
        // SAFETY: it is an instruction.
        self.module.optional(unsafe { sys::GetNextInstruction(self.instruction()) })
    }

    /// What a call calls: a function, assembly or a pointer. `None` for any other value.
    pub(crate) fn callee(self) -> Option<Self> {
        // SAFETY: it is a call.
        (self.opcode() == Opcode::Call)
            .then(|| self.module.value(unsafe { sys::GetCalledValue(self.raw) }))
    }

    /// The function type that a call is made with.
    pub(crate) fn called_type(self) -> Type<'m> {
        // SAFETY: it is a call.
        self.module.ty(unsafe { sys::GetCalledFunctionType(self.of(&[Opcode::Call])) })
    }

    /// Whether this calls a function whose name starts with `prefix`.
    pub(crate) fn calls_prefix(self, prefix: &str) -> bool {
        self.callee().is_some_and(|callee| {
            callee.kind() == ValueKind::Function
                && callee.with_name(|name| name.starts_with(prefix))
        })
    }

    pub(crate) fn arguments(self) -> Vec<Self> {
        // SAFETY: it is a call.
        let count = unsafe { sys::GetNumArgOperands(self.of(&[Opcode::Call])) };
        (0..count as usize).map(|index| self.operand(index)).collect()
    }

    pub(crate) fn int_predicate(self) -> IntPredicate {
        // SAFETY: it is a comparison of integers.
        let raw = unsafe { sys::GetICmpPredicate(self.of(&[Opcode::ICmp])) };
        numbering::get().int_predicates.get(raw).unwrap_or_else(|| self.unknown("a predicate"))
    }

    pub(crate) fn float_predicate(self) -> FloatPredicate {
        // SAFETY: it is a comparison of floats.
        let raw = unsafe { sys::GetFCmpPredicate(self.of(&[Opcode::FCmp])) };
        numbering::get().float_predicates.get(raw).unwrap_or_else(|| self.unknown("a predicate"))
    }

    /// The condition of a conditional branch or a switch.
    pub(crate) fn condition(self) -> Option<Self> {
        match self.opcode() {
            Opcode::Br | Opcode::Switch => {
                Some(self.operand(0)).filter(|c| c.ty().int_bits().is_some())
            }
            _ => None,
        }
    }

    /// A switch's cases, without its default.
    pub(crate) fn cases(self) -> Vec<(Self, Block<'m>)> {
        let switch = self.of(&[Opcode::Switch]);
        // SAFETY: it is a switch, and each successor but the first has a value.
        let value =
            |index| self.module.value(unsafe { sys::GetSwitchCaseValue(switch, index as u32) });
        self.block()
            .successors()
            .into_iter()
            .enumerate()
            .skip(1)
            .map(|(i, to)| (value(i), to))
            .collect()
    }

    /// A phi's value for each edge.
    pub(crate) fn incoming(self) -> Vec<(Self, Block<'m>)> {
        let phi = self.of(&[Opcode::Phi]);
        // SAFETY: it is a phi, and the indices are of its edges.
        unsafe {
            let value = |index| self.module.value(sys::GetIncomingValue(phi, index));
            let edge = |index| (value(index), self.module.block(sys::GetIncomingBlock(phi, index)));
            (0..sys::CountIncoming(phi)).map(edge).collect()
        }
    }

    /// A phi's value for an edge that it has.
    pub(crate) fn incoming_from(self, from: Block<'m>) -> Self {
        let edge = self.incoming().into_iter().find(|&(_, block)| block == from);
        edge.expect("a phi lists each edge").0
    }

    pub(crate) fn add_incoming(self, value: Self, from: Block<'m>) {
        // SAFETY: it is a phi, given one value and one block.
        unsafe { sys::AddIncoming(self.of(&[Opcode::Phi]), &value.raw, &from.raw, 1) }
    }

    /// Replaces a phi with one that has these edges, and returns that.
    pub(crate) fn with_incoming(self, incoming: &[(Self, Block<'m>)]) -> Self {
        let phi = Builder::before(self).phi(self.ty(), incoming);
        self.replace(phi);
        phi
    }

    pub(crate) fn allocated_type(self) -> Type<'m> {
        // SAFETY: it is an `alloca`.
        self.module.ty(unsafe { sys::GetAllocatedType(self.of(&[Opcode::Alloca])) })
    }

    /// The `llvm.lifetime.start` calls of this `alloca` or, if it has none, the `alloca` itself.
    pub(crate) fn lifetime_starts(self) -> Vec<Self> {
        let mut starts = self.users();
        starts.retain(|user| user.calls_prefix("llvm.lifetime.start"));
        if starts.is_empty() { vec![self] } else { starts }
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    pub(crate) fn indices(self) -> Vec<u32> {
        let raw = self.of(&[Opcode::ExtractValue, Opcode::InsertValue]);
        // SAFETY: such an instruction has that many indices, and at least one.
        unsafe {
            std::slice::from_raw_parts(sys::GetIndices(raw), sys::GetNumIndices(raw) as usize)
        }
        .to_vec()
    }

    /// The mask of a `shufflevector`, with `None` for a poison lane.
    pub(crate) fn shuffle_mask(self) -> Vec<Option<usize>> {
        let shuffle = self.of(&[Opcode::ShuffleVector]);
        // SAFETY: it is a shuffle, and the indices are of its lanes.
        unsafe {
            let lane = |index| usize::try_from(sys::GetMaskValue(shuffle, index)).ok();
            (0..sys::GetNumMaskElements(shuffle)).map(lane).collect()
        }
    }

    /// Gives a direct call the calling convention of its callee.
    pub(crate) fn match_calling_convention(self) {
        let callee = self.callee().expect("it is a call").expect(ValueKind::Function);
        // SAFETY: a call and a function.
        unsafe { sys::SetInstructionCallConv(self.raw, sys::GetFunctionCallConv(callee)) }
    }

    /// Removes a call's `tail` marker, which asserts that it does not access its caller's
    /// `alloca`s.
    pub(crate) fn clear_tail_call(self) {
        // SAFETY: it is a call.
        unsafe { sys::SetTailCall(self.of(&[Opcode::Call]), 0) }
    }

    /// What a `getelementptr` adds to its first operand: a constant, and signed indices with their strides.
    pub(crate) fn offsets(self) -> (i64, Vec<(Self, u64)>) {
        assert_eq!(self.opcode(), Opcode::GetElementPtr);
        // SAFETY: it is a `getelementptr`.
        let mut ty = self.module.ty(unsafe { sys::GetGEPSourceElementType(self.raw) });
        let (mut constant, mut scaled) = (0i64, Vec::new());
        for (depth, index) in self.operands().into_iter().skip(1).enumerate() {
            match ty.kind() {
                _ if depth == 0 => {}
                TypeKind::Array(element, _) | TypeKind::Vector(element, _) => ty = element,
                _ => {
                    let (offset, field) =
                        ty.members()[index.as_u64().expect("fields are constants") as usize];
                    (constant, ty) = (constant.wrapping_add(offset as i64), field);
                    continue;
                }
            }
            match index.as_i64() {
                Some(index) => {
                    constant = constant.wrapping_add(index.wrapping_mul(ty.size() as i64))
                }
                None => scaled.push((index, ty.size())),
            }
        }
        (constant, scaled)
    }

    /// Strips GEPs with constant offsets from a pointer. Returns the base and the accumulated
    /// offset.
    pub(crate) fn base_and_offset(self) -> (Self, i64) {
        let (mut base, mut offset) = (self, 0i64);
        while base.opcode() == Opcode::GetElementPtr {
            let (constant, scaled) = base.offsets();
            if !scaled.is_empty() {
                break;
            }
            (base, offset) = (base.operand(0), offset.wrapping_add(constant));
        }
        (base, offset)
    }

    /// The address of a load, a store or an atomic operation.
    pub(crate) fn accessed_pointer(self) -> Option<Self> {
        match self.opcode() {
            Opcode::Load | Opcode::AtomicRmw | Opcode::AtomicCmpXchg => Some(self.operand(0)),
            Opcode::Store => Some(self.operand(1)),
            _ => None,
        }
    }

    pub(crate) fn is_volatile(self) -> bool {
        // SAFETY: it is an access.
        self.accessed_pointer().is_some() && unsafe { sys::GetVolatile(self.raw) != 0 }
    }

    pub(crate) fn set_volatile(self, volatile: bool) {
        assert!(self.accessed_pointer().is_some());
        // SAFETY: it is an access.
        unsafe { sys::SetVolatile(self.raw, volatile.into()) }
    }

    /// The ordering of a fence or an atomic access (on success, for a compare-and-swap).
    pub(crate) fn ordering(self) -> Option<Ordering> {
        // SAFETY: each query is made only of the instructions that have it.
        self.ordering_numbered(unsafe {
            match self.opcode() {
                Opcode::Load | Opcode::Store | Opcode::AtomicRmw | Opcode::Fence => {
                    sys::GetOrdering(self.raw)
                }
                Opcode::AtomicCmpXchg => sys::GetCmpXchgSuccessOrdering(self.raw),
                _ => return None,
            }
        })
    }

    /// The failure ordering of a compare-and-swap.
    pub(crate) fn failure_ordering(self) -> Option<Ordering> {
        // SAFETY: it is a compare-and-swap.
        let raw = || unsafe { sys::GetCmpXchgFailureOrdering(self.raw) };
        (self.opcode() == Opcode::AtomicCmpXchg)
            .then(raw)
            .and_then(|raw| self.ordering_numbered(raw))
    }

    fn ordering_numbered(self, raw: i32) -> Option<Ordering> {
        let numbering = numbering::get();
        let known = || numbering.orderings.get(raw).unwrap_or_else(|| self.unknown("an ordering"));
        (raw != numbering.not_atomic).then(known)
    }

    /// Makes a load, a store or an `atomicrmw` atomic with this ordering, or a load or a store plain.
    pub(crate) fn set_ordering(self, ordering: Option<Ordering>) {
        let access = self.of(&[Opcode::Load, Opcode::Store, Opcode::AtomicRmw]);
        let numbering = numbering::get();
        let raw = ordering.map_or(numbering.not_atomic, |it| numbering.orderings.number(it));
        // SAFETY: it has an ordering.
        unsafe { sys::SetOrdering(access, raw) }
    }

    /// Sets the `syncscope` of an atomic access or a fence.
    pub(crate) fn set_scope(self, scope: &str) {
        assert!(self.ordering().is_some());
        // SAFETY: it is atomic, and the string comes with its length.
        unsafe {
            let scope =
                sys::GetSyncScopeID(self.module.raw_context(), scope.as_ptr().cast(), scope.len());
            sys::SetAtomicSyncScopeID(self.raw, scope);
        }
    }

    /// Whether an atomic access or a fence has this synchronisation scope.
    pub(crate) fn has_scope(self, scope: &str) -> bool {
        assert!(self.ordering().is_some());
        // SAFETY: it is atomic, and the string comes with its length.
        unsafe {
            sys::GetAtomicSyncScopeID(self.raw)
                == sys::GetSyncScopeID(
                    self.module.raw_context(),
                    scope.as_ptr().cast(),
                    scope.len(),
                )
        }
    }

    /// Copies the `syncscope` of another atomic access or fence.
    pub(crate) fn copy_scope(self, other: Self) {
        assert!(self.ordering().is_some() && other.ordering().is_some());
        // SAFETY: both are atomic.
        unsafe { sys::SetAtomicSyncScopeID(self.raw, sys::GetAtomicSyncScopeID(other.raw)) }
    }

    /// What an `atomicrmw` does, if it is something that Rust can ask for.
    pub(crate) fn atomic_op(self) -> Option<AtomicOp> {
        // SAFETY: it is an `atomicrmw`.
        let raw = unsafe { sys::GetAtomicRMWBinOp(self.of(&[Opcode::AtomicRmw])) };
        numbering::get().atomic_ops.get(raw)
    }

    /// Sets `nuw` on an `add`, `sub`, `mul` or `shl`. A value that was folded to something else is
    /// left alone.
    pub(crate) fn with_nuw(self) -> Self {
        if self.is_instruction()
            && matches!(self.opcode(), Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl)
        {
            // SAFETY: these have the flag.
            unsafe { sys::SetNUW(self.raw, 1) };
        }
        self
    }

    /// Sets `nsw`, if this is an `add`.
    pub(crate) fn with_nsw(self) -> Self {
        if self.is_instruction() && self.opcode() == Opcode::Add {
            // SAFETY: it has the flag.
            unsafe { sys::SetNSW(self.raw, 1) };
        }
        self
    }

    pub(crate) fn has_nuw(self) -> bool {
        self.is_instruction()
            && matches!(self.opcode(), Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl)
            // SAFETY: these have the flag.
            && unsafe { sys::GetNUW(self.raw) != 0 }
    }

    /// Whether the operands of an `or` have no set bit in common, so that it is their sum.
    pub(crate) fn is_disjoint(self) -> bool {
        // SAFETY: it is an `or`.
        unsafe { sys::GetIsDisjoint(self.of(&[Opcode::Or])) != 0 }
    }

    /// Whether this `getelementptr` is `inbounds nuw`: its offset is not negative, and stays within its object.
    pub(crate) fn is_forward_in_bounds(self) -> bool {
        const IN_BOUNDS_AND_NUW: u32 = 1 | 4;
        assert_eq!(self.opcode(), Opcode::GetElementPtr);
        // SAFETY: it is a `getelementptr`.
        unsafe { sys::GEPGetNoWrapFlags(self.raw) & IN_BOUNDS_AND_NUW == IN_BOUNDS_AND_NUW }
    }

    /// Whether this is a `zext nneg`, which is equivalent to a `sext`.
    pub(crate) fn has_nneg(self) -> bool {
        // SAFETY: a `zext` instruction has the flag.
        self.is_instruction()
            && self.opcode() == Opcode::ZExt
            && unsafe { sys::GetNNeg(self.raw) != 0 }
    }

    /// Sets `nneg`, if this is a `zext`.
    pub(crate) fn with_nneg(self) -> Self {
        if self.is_instruction() && self.opcode() == Opcode::ZExt {
            // SAFETY: it has the flag.
            unsafe { sys::SetNNeg(self.raw, 1) };
        }
        self
    }

    /// Sets the fast-math flags `contract` and `arcp`.
    pub(crate) fn allow_contraction_and_reciprocals(self) {
        // SAFETY: only an instruction that has the flags is changed.
        unsafe {
            if sys::CanValueUseFastMathFlags(self.instruction()) != 0 {
                let numbering = numbering::get();
                sys::SetFastMathFlags(self.raw, numbering.contract | numbering.reciprocal);
            }
        }
    }

    /// Whether this has the fast-math flag `contract`.
    pub(crate) fn allows_contraction(self) -> bool {
        self.has_fast_math_flag(numbering::get().contract)
    }

    /// Whether this has the fast-math flag `nsz`.
    pub(crate) fn ignores_sign_of_zero(self) -> bool {
        self.has_fast_math_flag(numbering::get().no_signed_zeros)
    }

    fn has_fast_math_flag(self, flag: u32) -> bool {
        // SAFETY: only an instruction that has the flags is asked.
        self.is_instruction()
            && unsafe {
                sys::CanValueUseFastMathFlags(self.raw) != 0
                    && sys::GetFastMathFlags(self.raw) & flag != 0
            }
    }

    fn metadata_kind(self, name: &str) -> u32 {
        // SAFETY: a string and its length.
        unsafe {
            sys::GetMDKindIDInContext(
                self.module.raw_context(),
                name.as_ptr().cast(),
                name.len() as u32,
            )
        }
    }

    pub(crate) fn has_metadata(self, name: &str) -> bool {
        // SAFETY: it is an instruction.
        !unsafe { sys::GetMetadata(self.instruction(), self.metadata_kind(name)) }.is_null()
    }

    /// Attaches a node of constants, such as `!range` or the empty `!invariant.load`.
    pub(crate) fn set_metadata(self, name: &str, constants: &[Self]) {
        let context = self.module.raw_context();
        // SAFETY: it is an instruction, and the array comes with its length.
        unsafe {
            let operands: Vec<_> =
                constants.iter().map(|value| sys::ValueAsMetadata(value.raw)).collect();
            let node = sys::MDNodeInContext2(context, operands.as_ptr(), operands.len());
            sys::SetMetadata(
                self.instruction(),
                self.metadata_kind(name),
                sys::MetadataAsValue(context, node),
            );
        }
    }

    /// Adds branch weights that mark a conditional branch's true edge as likely.
    pub(crate) fn mark_likely(self) {
        const NAME: &str = "branch_weights";
        let (context, branch) = (self.module.raw_context(), self.of(&[Opcode::Br]));
        // SAFETY: it is a branch, and the string and the array come with their lengths.
        unsafe {
            let [often, seldom] = [2000, 1].map(|n| sys::ValueAsMetadata(self.module.u32(n).raw));
            let name = sys::MDStringInContext2(context, NAME.as_ptr().cast(), NAME.len());
            let node = sys::MDNodeInContext2(context, [name, often, seldom].as_ptr(), 3);
            sys::SetMetadata(
                branch,
                self.metadata_kind("prof"),
                sys::MetadataAsValue(context, node),
            );
        }
    }

    /// Sets a latch's `!llvm.loop` metadata to one property, such as `llvm.loop.unroll.full`.
    pub(crate) fn set_loop_property(self, name: &str) {
        let context = self.module.raw_context();
        // SAFETY: it is an instruction, and the arrays and the text come with their lengths. A loop's
        // node starts with itself, and the temporary that stands for it is freed when it is replaced.
        unsafe {
            let name = sys::MDStringInContext2(context, name.as_ptr().cast(), name.len());
            let itself = sys::TemporaryMDNode(context, std::ptr::null(), 0);
            let operands = [itself, sys::MDNodeInContext2(context, &name, 1)];
            let node = sys::MDNodeInContext2(context, operands.as_ptr(), operands.len());
            sys::MetadataReplaceAllUsesWith(itself, node);
            let node = sys::MetadataAsValue(context, node);
            sys::SetMetadata(self.instruction(), self.metadata_kind("llvm.loop"), node);
        }
    }

    /// Drops an instruction's poison-generating flags, and its metadata about values and aliasing.
    pub(crate) fn drop_flags_and_metadata(self) {
        use Opcode::*;
        let raw = self.instruction();
        // SAFETY: each flag is cleared on the opcodes that can have it.
        unsafe {
            match self.opcode() {
                Add | Sub | Mul | Shl | Trunc => {
                    sys::SetNUW(raw, 0);
                    sys::SetNSW(raw, 0);
                }
                UDiv | SDiv | LShr | AShr => sys::SetExact(raw, 0),
                Or => sys::SetIsDisjoint(raw, 0),
                ZExt | UIToFP => sys::SetNNeg(raw, 0),
                ICmp => sys::SetICmpSameSign(raw, 0),
                GetElementPtr => sys::GEPSetNoWrapFlags(raw, 0),
                Call => {
                    ["range", "noundef"].into_iter().for_each(|it| self.remove_result_attribute(it))
                }
                _ => {}
            }
        }
        let about_values = ["range", "nonnull", "noundef", "align", "dereferenceable"];
        let about_memory = ["invariant.load", "alias.scope", "noalias"];
        about_values.into_iter().chain(about_memory).for_each(|name| self.remove_metadata(name));
    }

    pub(crate) fn remove_metadata(self, name: &str) {
        // SAFETY: it is an instruction, and null means none.
        unsafe {
            sys::SetMetadata(self.instruction(), self.metadata_kind(name), std::ptr::null_mut())
        }
    }
}
