//! Free control flow, which only the Kernel flavour has.

use rspirv::spirv::Op;

use super::{Assembler, Id, Scalar, Word, ids, statement};

impl Assembler {
    /// The name of a block that is yet to be written.
    pub(crate) fn label(&self) -> Id {
        self.id()
    }

    pub(crate) fn current_label(&self) -> Id {
        self.function.borrow_mut().current().label
    }

    /// Starts a block, after those that dominate it. The current block must have ended.
    pub(crate) fn enter(&self, label: Id) {
        let function = &mut *self.function.borrow_mut();
        let scope = function.current().scope;
        function.start(label, scope);
    }

    /// Ends the current block.
    pub(crate) fn branch(&self, condition: Word<'_>, then: Id, otherwise: Id) {
        let branch = statement(Op::BranchConditional, ids([condition.id(), then, otherwise]));
        self.function.borrow_mut().current().exit.push(branch);
    }

    /// A value that depends on the edge by which the current block was entered.
    pub(crate) fn phi(&self, ty: Scalar) -> Word<'_> {
        self.compute(Op::Phi, ty, Vec::new())
    }

    /// Gives `phi` its `value` on the edge from the block `from`.
    pub(crate) fn add_incoming(&self, phi: Word<'_>, value: Id, from: Id) {
        let function = &mut *self.function.borrow_mut();
        let block = &mut function.blocks[phi.home.expect("a phi is in a block")];
        let phi = block.body.iter_mut().find(|instruction| instruction.result_id == Some(phi.id));
        phi.expect("a phi stays in its block").operands.extend(ids([value, from]));
    }
}
