//! Free control flow, which only the Kernel flavour has.

use rspirv::spirv::Op;

use super::{Assembler, Id, Word, ids, statement};

impl Assembler {
    /// The name of a block that is yet to be written.
    pub(crate) fn label(&self) -> Id {
        self.id()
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
}
