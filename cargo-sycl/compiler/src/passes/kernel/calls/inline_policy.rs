//! The inlining heuristic. Chooses the functions that stay shared instead of being inlined: one on
//! each cycle of the call graph, and those too large to duplicate.

use std::collections::{HashMap, HashSet};

use crate::analysis::call_graph::{self, CallGraph};
use crate::llvm::Value;

/// How many instructions inlining one function may add in total. A user's function that is called
/// directly has been inlined before this pass, whatever its size.
const GROWTH: usize = 250;

/// About how many instructions a call of a routine takes. No smaller function is worth sharing.
const CALL: usize = 20;

/// The attribute of a function that is inlined however many calls it has. Importing removes rustc's own.
pub(crate) const NEVER_SHARED: &str = "inlinehint";

pub(super) fn run(graph: &CallGraph<'_>) {
    let callees = graph.callees();
    let mut calls = HashMap::<_, usize>::new();
    for &caller in graph.roots().iter().chain(&callees) {
        graph.targets(caller).iter().for_each(|&callee| *calls.entry(callee).or_default() += 1);
    }
    // For each function that is decided, the cost of a call of it in instructions.
    let mut costs = HashMap::new();
    let mut on_cycle = HashSet::new();
    for &function in callees.iter().rev() {
        let mut size = function.instructions().len();
        for &callee in graph.targets(function) {
            // Callees are decided first, so an undecided one is the target of a back edge.
            size += costs.get(&callee).copied().unwrap_or_else(|| {
                on_cycle.insert(callee);
                CALL
            });
        }
        let growth = size.saturating_sub(CALL) * (calls[&function] - 1);
        let shared =
            on_cycle.contains(&function) || (growth > GROWTH && may_share(function, graph));
        costs.insert(function, if shared { CALL } else { size });
        function.remove_attribute(if shared { "alwaysinline" } else { "noinline" });
        function.add_attribute(if shared { "noinline" } else { "alwaysinline" });
    }
}

fn may_share<'m>(function: Value<'m>, graph: &CallGraph<'m>) -> bool {
    let reachable = graph.reached_by(graph.calls(function));
    !function.has_attribute(NEVER_SHARED)
        && !super::routine::copies_an_argument(function)
        && !reachable.into_iter().chain([function]).any(call_graph::has_collective)
}
