//! Removes the calls that are left after inlining, since no target supports calls.
//!
//! The whole program is known, so an indirect call becomes a switch over the address-taken
//! functions ([`indirect`]). Then everything is inlined, except enough functions to break every
//! cycle in the call graph and those that are too large to duplicate ([`inline_policy`]). Each of these
//! becomes a [`routine`]: blocks in its caller's function, entered and left by jumps
//! ([`mod@flatten`]), with a frame on an explicit [`stack`].

mod flatten;
mod indirect;
mod inline_policy;
mod routine;
mod stack;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use sycl_abi::failure::{Piece, Site, SourceLocation};

pub(crate) use self::indirect::run as resolve;
pub(crate) use self::inline_policy::NEVER_SHARED;
use self::routine::Routine;
use super::text;
use crate::analysis::call_graph::{self, CallGraph};
use crate::analysis::cfg::Cfg;
use crate::analysis::spin_loops::{PollingLoop, polling_loops};
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::sites::Sites;
use crate::llvm::{Builder, Module, Value};
use crate::transform::inline;

/// How many instructions a function may grow by to give each call its own copy of the routines.
/// That preserves its loops, whereas a shared copy merges them all into one cycle.
const COPY_BUDGET: usize = 2000;

/// If the routines have more instructions than this in total, callers spill their live values to
/// the stack. In registers each would be a phi in every transitive callee, and thousands of those
/// stall or crash drivers' compilers.
const SPILL_SIZE: usize = 1500;

/// Needs every call direct. Leaves only the kernel and the bodies of its item loops.
pub(crate) fn flatten(module: &mut Module, sites: &mut Sites) -> Result<()> {
    let requests = Builtin::RecursionDepth.calls(module);
    let depth = requests.iter().filter_map(|request| request.operand(0).as_u64()).max();
    requests.into_iter().for_each(Value::erase);
    let marked = text::mark(module);
    if CallGraph::of(module).callees().is_empty() {
        return Ok(());
    }
    inline_policy::run(&CallGraph::of(module));
    inline::run(module)?;

    let graph = CallGraph::of(module);
    let size: usize = graph.callees().iter().map(|callee| callee.instructions().len()).sum();
    let routine = |function| Ok((function, Routine::new(function, &graph, size > SPILL_SIZE)?));
    let routines: HashMap<_, _> =
        graph.callees().into_iter().map(routine).collect::<Result<_>>()?;
    let mut stacks = Vec::new();
    for CallSet { calls, must_not_share } in
        graph.roots().iter().flat_map(|&root| groups(root, &graph, &marked))
    {
        let size = |calls: &[_]| -> usize {
            graph.reached_by(calls).iter().map(|function| routines[function].size).sum()
        };
        let copies: usize = calls.chunks(1).map(size).sum();
        let copy_per_call = must_not_share || copies - size(&calls) <= COPY_BUDGET;
        for calls in calls.chunks(if copy_per_call { 1 } else { calls.len() }) {
            stacks.extend(flatten::run(calls, &graph, &routines, depth, sites)?);
        }
    }
    // A kernel with a heap drops, copies and walks its trees in many places, and has no private memory to spare.
    if Builtin::HeapMemory.is_called_in(module) {
        overlay(stacks);
    }
    graph.callees().into_iter().for_each(Value::erase);
    Ok(module.run("globaldce,function(sroa,early-cse,simplifycfg<no-speculate-blocks>)", None)?)
}

/// Replaces the stacks of each function with one, since a function has only one call under way.
fn overlay(mut stacks: Vec<Value<'_>>) {
    while let Some(function) = stacks.first().map(|stack| stack.block().function()) {
        let own: Vec<_> = stacks.extract_if(.., |it| it.block().function() == function).collect();
        let (bytes, alignment) = own.iter().fold((0, 1), |(bytes, alignment), stack| {
            (stack.allocated_type().size().max(bytes), stack.alignment().max(alignment))
        });
        let ty = function.module().int(8).array(bytes);
        let shared = Builder::at_start(function.entry_block()).alloca(ty, alignment);
        own.into_iter().for_each(|stack| stack.replace(shared));
    }
}

/// Calls that may share routines.
struct CallSet<'m> {
    calls: Vec<Value<'m>>,
    must_not_share: bool,
}

/// Groups the calls in `root`. Calls of [formatting and parsing code](text) are kept separate,
/// since it may be interpreted.
fn groups<'m>(root: Value<'m>, graph: &CallGraph<'m>, marked: &text::Marked) -> [CallSet<'m>; 2] {
    let mut classifier = text::Classifier::default();
    let (for_text, others): (Vec<_>, _) =
        graph.calls(root).iter().partition(|&&call| classifier.is_in(marked, call));
    // Work-items leave a shared copy at different times, and might not reconverge before a
    // collective.
    let has_collective = call_graph::has_collective(root);
    // In a kernel with a spin loop, the interpreter runs single-entry regions, and a shared copy
    // has many small ones.
    let has_spin_loop =
        for_text.len() > 1 && polling_loops(&Cfg::of(root)).iter().any(PollingLoop::is_spin_loop);
    [
        CallSet { calls: for_text, must_not_share: has_collective || has_spin_loop },
        CallSet { calls: others, must_not_share: has_collective },
    ]
}

/// Ends the builder's block with a failure of the launch.
fn fail(builder: &Builder<'_>, sites: &mut Sites, location: Option<SourceLocation>, text: String) {
    let site = sites.add(Site { location, message: vec![Piece::Text(text)] });
    Builtin::Fail.call(builder, &[builder.module().u32(site)]);
    builder.unreachable();
}
