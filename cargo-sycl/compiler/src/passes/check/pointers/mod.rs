//! Keeps host addresses and device addresses separate. A kernel may copy a host address from a
//! buffer or a capture to a buffer, but may not dereference it, and may not let a device address
//! escape to a buffer.
//!
//! Accessors are integers that a builtin turns into addresses, so any other address among the
//! captures or in a buffer is a host address. The [points-to analysis](crate::analysis::points_to)
//! finds what each word may hold. A definite violation is a compile error ([`refusals`]). A
//! possible one, as where the variants of an enum overlap, is checked at run time ([`accesses`]).
//! An address cannot be told from a number by its bits, so each value that such a check depends on
//! gets a [`shadow`], as in MemorySanitizer. The [`plan`] says which values those are, and for most
//! kernels it is empty. The same shadows keep a work-item out of the others' [`heaps`].

mod accesses;
mod heaps;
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

/// The points-to analysis of a kernel, and the run-time checks that it calls for.
pub(crate) struct Analysis<'m> {
    module: &'m Module,
    points_to: PointsTo<'m>,
    plan: Plan<'m>,
}

impl<'m> Analysis<'m> {
    /// Needs indirect calls not yet resolved, so that functions still have addresses.
    pub(crate) fn of(module: &'m Module) -> Self {
        let points_to = PointsTo::of(module);
        Self { module, plan: Plan::of(module, &points_to), points_to }
    }

    /// Whether a device address may escape to a buffer's element, if only in its
    /// [undefined](crate::passes::import::zero_undefined) bytes.
    pub(crate) fn may_escape(&self) -> bool {
        !self.plan.escapes.is_empty()
    }

    /// Rejects the kernel or inserts its run-time checks. A check with no user code in its call
    /// chain reports the `kernel`'s own line.
    pub(crate) fn enforce(self, sites: &mut Sites, kernel: Option<&SourceLocation>) -> Result<()> {
        let Self { module, points_to, plan } = self;
        refusals::run(module, &points_to)?;
        if !plan.is_empty() {
            let shadows = Shadows::declare(module, &points_to, &plan);
            accesses::run(&shadows, sites, kernel);
            shadows.define();
        }

        Ok(())
    }
}

/// Needs the calls flattened. Leaves `alloca`s in place of [`Builtin::CallShadows`].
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

/// The pointers that `instruction` reads, writes or calls through, each with the word for it in a
/// message.
fn dereferenced_by(instruction: Value<'_>) -> impl Iterator<Item = (Value<'_>, &'static str)> {
    let called = instruction.callee().filter(|callee| callee.ty().space().is_some());
    let accessed = Access::of(instruction).pointers().map(|pointer| (pointer, "reference"));
    accessed.chain(called.map(|callee| (callee, "function pointer")))
}
