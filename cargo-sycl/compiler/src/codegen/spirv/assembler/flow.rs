//! Emits structured control flow, and the variables that carry values out of its constructs.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{LoopControl, MemoryAccess, Op, SelectionControl, StorageClass};

use super::{Assembler, Id, Scalar, SsaValue, ids, statement};

/// A pointer to a scalar. Unlike an [`SsaValue`], it is usable only until its scope ends.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub(crate) id: Id,
    pub(crate) pointee: Scalar,
    /// The `Aligned` operand of its accesses, where the storage class requires one.
    pub(crate) alignment: Option<u32>,
    /// Whether its accesses are `NonPrivatePointer`, which Vulkan's memory model requires for barriers to order them.
    pub(crate) is_shared: bool,
    pub(crate) is_volatile: bool,
}

impl Pointer {
    pub(crate) fn new(id: Id, pointee: Scalar) -> Self {
        Self { id, pointee, alignment: None, is_shared: false, is_volatile: false }
    }

    /// The operands of a load, or of a store of `value`.
    pub(crate) fn access(self, value: Option<Id>) -> Vec<Operand> {
        [ids([self.id].into_iter().chain(value)), self.memory_operands()].concat()
    }

    pub(crate) fn memory_operands(self) -> Vec<Operand> {
        let mut flags = MemoryAccess::empty();
        flags.set(MemoryAccess::ALIGNED, self.alignment.is_some());
        flags.set(MemoryAccess::NON_PRIVATE_POINTER, self.is_shared);
        flags.set(MemoryAccess::VOLATILE, self.is_volatile);
        let flags = (!flags.is_empty()).then(|| flags.into());
        flags.into_iter().chain(self.alignment.map(Operand::LiteralBit32)).collect()
    }
}

impl Assembler {
    /// A variable of the current function, of any type.
    pub(crate) fn allocate(&self, ty: Id) -> Id {
        let (class, id) = (StorageClass::Function, self.id());
        let ty = Some(self.pointer_type(class, ty));
        let variable = Instruction::new(Op::Variable, ty, Some(id), vec![class.into()]);
        self.function.borrow_mut().variables.push(variable);
        id
    }

    pub(crate) fn variable(&self, pointee: Scalar) -> Pointer {
        Pointer::new(self.allocate(self.ty(pointee)), pointee)
    }

    /// A new variable, to which `value` is stored here.
    pub(crate) fn variable_of(&self, value: SsaValue<'_>) -> Pointer {
        let variable = self.variable(value.ty);
        self.store(variable, value);
        variable
    }

    /// An `OpAccessChain` from `base` to a scalar.
    pub(crate) fn element(
        &self,
        class: StorageClass,
        base: Id,
        path: &[SsaValue<'_>],
        pointee: Scalar,
    ) -> Pointer {
        let operands = ids([base].into_iter().chain(path.iter().map(|index| index.id())));
        let id = self.emit(Op::AccessChain, self.pointer_type(class, self.ty(pointee)), operands);
        Pointer::new(id, pointee)
    }

    pub(crate) fn load(&self, pointer: Pointer) -> SsaValue<'_> {
        self.emit_scalar(Op::Load, pointer.pointee, pointer.access(None))
    }

    pub(crate) fn store(&self, pointer: Pointer, value: SsaValue<'_>) {
        assert_eq!(pointer.pointee, value.ty);
        self.emit_void(Op::Store, pointer.access(Some(value.id())));
    }

    /// An id by which the current block can use the value `id` that block `home` defines. If that block's scope has
    /// ended, the value is spilled to a variable there and reloaded here.
    pub(super) fn id_in_scope(&self, id: Id, ty: Scalar, home: usize) -> Id {
        let function = self.function.borrow();
        if !function.closed[function.blocks[home].scope] {
            return id;
        }
        let spill = function.spills.get(&id).copied();
        drop(function);
        let spill = spill.unwrap_or_else(|| {
            let spill = self.variable(ty);
            let mut function = self.function.borrow_mut();
            function.blocks[home].body.push(statement(Op::Store, spill.access(Some(id))));
            function.spills.insert(id, spill);
            spill
        });
        self.load(spill).id
    }

    /// Terminates the current block with a branch, unless it is terminated already.
    pub(crate) fn jump(&self, to: Id) {
        let mut function = self.function.borrow_mut();
        let exit = &mut function.current().exit;
        if exit.is_empty() {
            exit.push(statement(Op::Branch, ids([to])));
        }
    }

    /// Terminates the current block as the header of a construct. Returns its scope.
    fn header(&self, merge: Instruction, branch: Instruction) -> usize {
        let mut function = self.function.borrow_mut();
        let block = function.current();
        block.exit = vec![merge, branch];
        block.scope
    }

    fn start(&self, label: Id, scope: usize) {
        self.function.borrow_mut().start(label, scope);
    }

    /// Emits `body` in a new scope, which starts with the block `label` and ends with a branch to `next`.
    fn scope<R>(&self, label: Id, next: Id, body: impl FnOnce() -> R) -> R {
        let scope = self.function.borrow_mut().open_scope();
        self.start(label, scope);
        let result = body();
        self.jump(next);
        self.function.borrow_mut().closed[scope] = true;
        result
    }

    fn selection(&self, condition: SsaValue<'_>, then: Id, otherwise: Id, merge: Id) -> usize {
        let branch = statement(Op::BranchConditional, ids([condition.id(), then, otherwise]));
        let operands = vec![Operand::IdRef(merge), SelectionControl::NONE.into()];
        self.header(statement(Op::SelectionMerge, operands), branch)
    }

    /// `if condition { then }`
    pub(crate) fn if_then<R>(&self, condition: SsaValue<'_>, then: impl FnOnce() -> R) -> R {
        let (arm, merge) = (self.id(), self.id());
        let outer = self.selection(condition, arm, merge, merge);
        let result = self.scope(arm, merge, then);
        self.start(merge, outer);
        result
    }

    /// `if condition { then } else { otherwise }`
    pub(crate) fn if_else<R>(
        &self,
        condition: SsaValue<'_>,
        then: impl FnOnce() -> R,
        otherwise: impl FnOnce() -> R,
    ) -> [R; 2] {
        let (first, second, merge) = (self.id(), self.id(), self.id());
        let outer = self.selection(condition, first, second, merge);
        let results = [self.scope(first, merge, then), self.scope(second, merge, otherwise)];
        self.start(merge, outer);
        results
    }

    /// `if condition { then } else { otherwise }` as a value of type `ty`.
    pub(crate) fn if_else_value<'a>(
        &'a self,
        ty: Scalar,
        condition: SsaValue<'a>,
        then: impl FnOnce() -> SsaValue<'a>,
        otherwise: impl FnOnce() -> SsaValue<'a>,
    ) -> SsaValue<'a> {
        let result = self.variable(ty);
        self.if_else(condition, || self.store(result, then()), || self.store(result, otherwise()));
        self.load(result)
    }

    /// `loop { body }`
    pub(crate) fn emit_loop<R>(&self, control: LoopControl, body: impl FnOnce() -> R) -> R {
        let [header, first, latch, merge] = [(); 4].map(|()| self.id());
        let outer = self.function.borrow_mut().current().scope;
        self.jump(header);
        self.start(header, outer);
        let operands = vec![Operand::IdRef(merge), Operand::IdRef(latch), control.into()];
        self.header(statement(Op::LoopMerge, operands), statement(Op::Branch, ids([first])));
        self.function.borrow_mut().loops.push((latch, merge));
        let result = self.scope(first, latch, body);
        self.function.borrow_mut().loops.pop();
        self.scope(latch, header, || ());
        self.start(merge, outer);
        result
    }

    fn innermost_loop(&self) -> (Id, Id) {
        *self.function.borrow().loops.last().expect("the caller is inside a loop")
    }

    /// `continue`, which must be the last thing in its scope.
    pub(crate) fn continue_loop(&self) {
        self.jump(self.innermost_loop().0);
    }

    /// `break`, which must be the last thing in its scope.
    pub(crate) fn break_loop(&self) {
        self.jump(self.innermost_loop().1);
    }
}
