//! Gives a kernel the devices' data layout, and canonicalises it without changing its loops.

use super::{elements, hints};
use crate::analysis::origin::argument_word;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Machine, Module};
use crate::transform::latches;

/// Needs the kernel in one function. Leaves it in the devices' data layout, canonical enough for
/// [`guard`](super::guard) to analyse, and with its loops not rotated.
pub(crate) fn run(
    module: &mut Module,
    machine: &Machine,
    argument_size: u64,
    argument_align: u64,
) -> Result<()> {
    machine.set_target(module);
    let kernel = builtin::kernel(module);
    kernel.remove_attribute("alwaysinline");
    for (name, value) in [
        ("noalias", 0),
        ("readonly", 0),
        ("align", argument_align),
        ("dereferenceable", argument_size),
    ] {
        if value > 0 || name != "dereferenceable" {
            kernel.add_parameter_attribute(0, name, value);
        }
    }
    for call in Builtin::Specialised.calls(module) {
        if argument_word(call.operand(0)).is_none() {
            call.replace(call.operand(0));
        }
    }
    // A reference to an element is not null, which iterators over its arrays test.
    Builtin::ElementMemory
        .calls(module)
        .into_iter()
        .for_each(|call| call.add_result_attribute("nonnull"));
    // Each link of a unit duplicated its unnamed constants, and a static may point to any of the
    // copies.
    module.run("constmerge", None)?;
    module.run("function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>)", None)?;
    latches::merge(builtin::kernel(module));
    // Jump threading turns an iterator's loop into a plain one. LLVM skips it for GPU targets, so
    // no machine is passed.
    let passes = "function(loop-simplify,jump-threading,correlated-propagation,simplifycfg<no-speculate-blocks>)";
    module.run(passes, None)?;
    latches::merge(builtin::kernel(module));
    // Unroll loops over the dimensions of an id, since the guard cannot analyse an array in memory.
    let passes = "function(\
        loop-unroll<no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=5>,\
        instcombine<no-verify-fixpoint>,simplifycfg<no-speculate-blocks>,sroa,early-cse<memssa>,\
        loop-simplify,instcombine<no-verify-fixpoint>,early-cse,adce)";
    module.run(passes, Some(machine))?;
    hints::choose_short_loops(module);
    if elements::run(module) {
        module
            .run("function(sroa,early-cse,instcombine<no-verify-fixpoint>,adce)", Some(machine))?;
    }
    Ok(())
}
