//! Keeps the host's addresses and the device's apart. A kernel may carry one of the host's from a buffer or
//! a capture to a buffer, but may not follow it, and may not leave one of its own in a buffer.
//!
//! Accessors are integers that a builtin turns into addresses, so any other address among the captures or
//! in a buffer is the host's. [`flow`] finds all that each word may be. What it shows to be wrong is one of
//! the [`refusals`]. What it leaves in doubt, as where the variants of an enum overlap, is tested when the
//! kernel runs. An address's bits cannot tell it from a number, so each value that such a test depends on
//! gets a [`shadow`]. The [`plan`] says which, and for most kernels it is empty.

mod accesses;
mod plan;
mod refusals;
mod shadow;

use sycl_abi::failure::SourceLocation;

use self::plan::Plan;
use self::shadow::Shadows;
use crate::analysis::origin::Access;
use crate::analysis::points_to::PointsTo;
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::sites::Sites;
use crate::llvm::{Builder, Module, Value};

/// What a kernel may do with addresses.
pub(crate) struct Analysis<'m> {
    module: &'m Module,
    flow: PointsTo<'m>,
    plan: Plan<'m>,
}

impl<'m> Analysis<'m> {
    /// Needs functions still to have addresses.
    pub(crate) fn of(module: &'m Module) -> Self {
        let flow = PointsTo::of(module);
        Self { module, plan: Plan::of(module, &flow), flow }
    }

    /// Whether an address of the device's may reach an element of a buffer, if only in its
    /// [`unwritten`](super::unwritten) bytes.
    pub(crate) fn may_export(&self) -> bool {
        !self.plan.exports.is_empty()
    }

    /// Refuses the kernel or adds its tests. One that lies wholly in the library fails at the `kernel`'s own
    /// line. Leaves no [`Builtin::ElementMemory`].
    pub(crate) fn enforce(self, sites: &mut Sites, kernel: Option<&SourceLocation>) -> Result<()> {
        let Self { module, flow, plan } = self;
        refusals::run(module, &flow)?;
        if !plan.is_empty() {
            let shadows = Shadows::declare(module, &flow, &plan);
            accesses::run(&shadows, sites, kernel);
            shadows.define();
        }
        for call in Builtin::ElementMemory.calls(module) {
            call.replace(call.operand(0));
        }
        Ok(())
    }
}

/// Needs the calls gone. Leaves variables in place of [`Builtin::CallShadows`].
pub(crate) fn finish(module: &mut Module) -> Result<()> {
    let calls = Builtin::CallShadows.calls(module);
    let Some(size) = calls.iter().filter_map(|call| call.operand(0).as_u64()).max() else {
        return Ok(());
    };
    for function in module.definitions() {
        let area = Builder::at_start(function.entry_block()).alloca(module.int(8).array(size), 8);
        for call in function.instructions() {
            if Builtin::called_by(call) == Some(Builtin::CallShadows) {
                call.replace(area);
            }
        }
    }
    Ok(module.run("function(sroa,adce)", None)?)
}

/// The pointers that `instruction` reads, writes or calls, each with its name in a message.
fn followed_by(instruction: Value<'_>) -> impl Iterator<Item = (Value<'_>, &'static str)> {
    let called = instruction.callee().filter(|callee| callee.ty().space().is_some());
    let accessed = Access::of(instruction).pointers().map(|pointer| (pointer, "reference"));
    accessed.chain(called.map(|callee| (callee, "function pointer")))
}
