//! Structured control flow, and the variables that carry values across it.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{LoopControl, MemoryAccess, Op, SelectionControl, StorageClass};

use super::{Assembler, Id, Scalar, Word, ids, statement};

/// A pointer to a scalar. Unlike a [`Word`], it is usable only until its scope ends.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub(crate) id: Id,
    pub(crate) pointee: Scalar,
    /// What accesses state, where the storage class asks for it.
    pub(crate) alignment: Option<u32>,
    /// Whether accesses state that barriers order them, as Vulkan's memory model asks.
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

    /// A variable that holds `value` from here on.
    pub(crate) fn variable_of(&self, value: Word<'_>) -> Pointer {
        let variable = self.variable(value.ty);
        self.store(variable, value);
        variable
    }

    /// The scalar that `path` leads to from `base`.
    pub(crate) fn element(
        &self,
        class: StorageClass,
        base: Id,
        path: &[Word<'_>],
        pointee: Scalar,
    ) -> Pointer {
        let operands = ids([base].into_iter().chain(path.iter().map(|index| index.id())));
        let id = self.emit(Op::AccessChain, self.pointer_type(class, self.ty(pointee)), operands);
        Pointer::new(id, pointee)
    }

    pub(crate) fn load(&self, pointer: Pointer) -> Word<'_> {
        self.compute(Op::Load, pointer.pointee, pointer.access(None))
    }

    pub(crate) fn store(&self, pointer: Pointer, value: Word<'_>) {
        assert_eq!(pointer.pointee, value.ty);
        self.perform(Op::Store, pointer.access(Some(value.id())));
    }

    /// The id by which the current block can use the value `id` that the block `home` computed.
    pub(super) fn reach(&self, id: Id, ty: Scalar, home: usize) -> Id {
        let function = self.function.borrow();
        if !function.closed[function.blocks[home].scope] {
            return id;
        }
        let carrier = function.carriers.get(&id).copied();
        drop(function);
        let carrier = carrier.unwrap_or_else(|| {
            let carrier = self.variable(ty);
            let mut function = self.function.borrow_mut();
            function.blocks[home].body.push(statement(Op::Store, carrier.access(Some(id))));
            function.carriers.insert(id, carrier);
            carrier
        });
        self.load(carrier).id
    }

    /// Ends the current block, unless it has ended.
    pub(crate) fn jump(&self, to: Id) {
        let mut function = self.function.borrow_mut();
        let exit = &mut function.current().exit;
        if exit.is_empty() {
            exit.push(statement(Op::Branch, ids([to])));
        }
    }

    /// Ends the current block as the header of a construct. Returns its scope.
    fn header(&self, merge: Instruction, branch: Instruction) -> usize {
        let mut function = self.function.borrow_mut();
        let block = function.current();
        block.exit = vec![merge, branch];
        block.scope
    }

    fn start(&self, label: Id, scope: usize) {
        self.function.borrow_mut().start(label, scope);
    }

    /// Writes `body` in a scope of its own, from the block `label` to a jump to `next`.
    fn scope<R>(&self, label: Id, next: Id, body: impl FnOnce() -> R) -> R {
        let scope = self.function.borrow_mut().open_scope();
        self.start(label, scope);
        let result = body();
        self.jump(next);
        self.function.borrow_mut().closed[scope] = true;
        result
    }

    fn selection(&self, condition: Word<'_>, then: Id, otherwise: Id, merge: Id) -> usize {
        let branch = statement(Op::BranchConditional, ids([condition.id(), then, otherwise]));
        let operands = vec![Operand::IdRef(merge), SelectionControl::NONE.into()];
        self.header(statement(Op::SelectionMerge, operands), branch)
    }

    /// `if condition { then }`
    pub(crate) fn when<R>(&self, condition: Word<'_>, then: impl FnOnce() -> R) -> R {
        let (arm, merge) = (self.id(), self.id());
        let outer = self.selection(condition, arm, merge, merge);
        let result = self.scope(arm, merge, then);
        self.start(merge, outer);
        result
    }

    /// `if condition { then } else { otherwise }`
    pub(crate) fn either<R>(
        &self,
        condition: Word<'_>,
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
    pub(crate) fn choose<'a>(
        &'a self,
        ty: Scalar,
        condition: Word<'a>,
        then: impl FnOnce() -> Word<'a>,
        otherwise: impl FnOnce() -> Word<'a>,
    ) -> Word<'a> {
        let result = self.variable(ty);
        self.either(condition, || self.store(result, then()), || self.store(result, otherwise()));
        self.load(result)
    }

    /// `loop { body }`
    pub(crate) fn repeat<R>(&self, control: LoopControl, body: impl FnOnce() -> R) -> R {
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
    pub(crate) fn go_round(&self) {
        self.jump(self.innermost_loop().0);
    }

    /// `break`, which must be the last thing in its scope.
    pub(crate) fn leave(&self) {
        self.jump(self.innermost_loop().1);
    }
}
