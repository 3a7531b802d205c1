//! Emits unstructured control flow, which only the Kernel flavour allows.

use rspirv::spirv::Op;

use super::{Assembler, Id, SsaValue, ids, statement};

impl Assembler {
    /// A label for a block that is yet to be emitted.
    pub(crate) fn label(&self) -> Id {
        self.id()
    }

    /// Starts a block, which must follow its dominators. The current block must be terminated.
    pub(crate) fn enter(&self, label: Id) {
        let function = &mut *self.function.borrow_mut();
        let scope = function.current().scope;
        function.start(label, scope);
    }

    /// Terminates the current block.
    pub(crate) fn branch(&self, condition: SsaValue<'_>, then: Id, otherwise: Id) {
        let branch = statement(Op::BranchConditional, ids([condition.id(), then, otherwise]));
        self.function.borrow_mut().current().exit.push(branch);
    }
}
