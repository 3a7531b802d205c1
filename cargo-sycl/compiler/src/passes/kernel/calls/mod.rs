//! Removes the calls that are left after inlining, since no target has any.
//!
//! The program is closed, so a call through a pointer is a choice among the functions whose address is
//! taken ([`indirect`]). Then all is inlined but for enough functions to cut every cycle, and those too
//! large to copy ([`sharing`]). Each of these becomes a [`routine`]: blocks in its caller's function,
//! entered and left by jumps, with a frame on an explicit [`stack`] ([`weave`]).

mod flatten;
mod indirect;
mod routine;
mod sharing;
mod stack;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use sycl_abi::failure::{Piece, Site, SourceLocation};

pub(crate) use self::indirect::run as resolve;
use self::routine::Routine;
use super::text;
use crate::analysis::call_graph;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::cfg::Cfg;
use crate::analysis::spin_loops::{PollingLoop, polling_loops};
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::sites::Sites;
use crate::llvm::{Builder, Module, Value};
use crate::transform::inline;

/// How many instructions a function may gain to give each of its calls its own copy of the routines.
/// That leaves its loops as they were written, where a shared copy ties them all into one.
const COPY_BUDGET: usize = 2000;

/// Routines with more instructions than this, in all, keep their callers' values in memory. In registers each
/// would be a phi in every routine beneath, and thousands of those stall or crash drivers' compilers.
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
    sharing::run(&CallGraph::of(module));
    inline::run(module)?;

    let graph = CallGraph::of(module);
    let size: usize = graph.callees().iter().map(|callee| callee.instructions().len()).sum();
    let routine = |function| Ok((function, Routine::new(function, &graph, size > SPILL_SIZE)?));
    let routines: HashMap<_, _> =
        graph.callees().into_iter().map(routine).collect::<Result<_>>()?;
    for Group { calls, must_be_apart } in
        graph.roots().iter().flat_map(|&root| groups(root, &graph, &marked))
    {
        let size = |calls: &[_]| -> usize {
            graph.reached_by(calls).iter().map(|function| routines[function].size).sum()
        };
        let copies: usize = calls.chunks(1).map(size).sum();
        let apart = must_be_apart || copies - size(&calls) <= COPY_BUDGET;
        for calls in calls.chunks(if apart { 1 } else { calls.len() }) {
            flatten::run(calls, &graph, &routines, depth, sites)?;
        }
    }
    graph.callees().into_iter().for_each(Value::erase);
    Ok(module.run("globaldce,function(sroa,early-cse,simplifycfg<no-speculate-blocks>)", None)?)
}

/// Calls that may share routines.
struct Group<'m> {
    calls: Vec<Value<'m>>,
    must_be_apart: bool,
}

/// The calls in `root`. Those for [`text`] keep to themselves, since it may be interpreted.
fn groups<'m>(root: Value<'m>, graph: &CallGraph<'m>, marked: &text::Marked) -> [Group<'m>; 2] {
    let mut classifier = text::Classifier::default();
    let (for_text, others): (Vec<_>, _) =
        graph.calls(root).iter().partition(|&&call| classifier.is_in(marked, call));
    // Items leave a shared copy at different times, and might not meet again before a collective.
    let meets = call_graph::has_collective(root);
    // Beside a wait, text is interpreted in stretches with one entry, and a shared copy has many small ones.
    let waits =
        for_text.len() > 1 && polling_loops(&Cfg::of(root)).iter().any(PollingLoop::is_spin_loop);
    [
        Group { calls: for_text, must_be_apart: meets || waits },
        Group { calls: others, must_be_apart: meets },
    ]
}

/// Ends the builder's block with a failure of the launch.
fn fail(builder: &Builder<'_>, sites: &mut Sites, location: Option<SourceLocation>, text: String) {
    let site = sites.add(Site { location, message: vec![Piece::Text(text)] });
    Builtin::Fail.call(builder, &[builder.module().u32(site)]);
    builder.unreachable();
}
