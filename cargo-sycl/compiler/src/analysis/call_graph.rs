//! The call graph of a kernel's module, with transitive reachability.

use std::collections::{HashMap, HashSet};

use super::cfg::reverse_post_order;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Module, Value, ValueKind};

/// A snapshot of the direct calls between a module's definitions.
pub(crate) struct CallGraph<'m> {
    roots: Vec<Value<'m>>,
    calls: HashMap<Value<'m>, Vec<Value<'m>>>,
    targets: HashMap<Value<'m>, Vec<Value<'m>>>,
    /// For each function, its transitive callees.
    reachable: HashMap<Value<'m>, HashSet<Value<'m>>>,
}

/// The callee of `instruction`, if it is a direct call of a defined function.
pub(crate) fn direct_callee(instruction: Value<'_>) -> Option<Value<'_>> {
    let callee = instruction.callee()?;
    (callee.kind() == ValueKind::Function && !callee.is_declaration()).then_some(callee)
}

/// Whether `instruction` calls a convergent builtin.
pub(crate) fn is_collective(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction).is_some()
        && instruction.callee().is_some_and(|callee| callee.has_attribute("convergent"))
}

pub(crate) fn has_collective(function: Value<'_>) -> bool {
    function.instructions().into_iter().any(is_collective)
}

impl<'m> CallGraph<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        let mut roots = vec![builtin::kernel(module)];
        for body in Builtin::ItemLoop.calls(module).into_iter().map(|call| call.operand(0)) {
            if body.kind() == ValueKind::Function && !roots.contains(&body) {
                roots.push(body);
            }
        }
        let [mut calls, mut targets] = [HashMap::new(), HashMap::new()];
        for function in module.definitions() {
            let (own, callees): (Vec<_>, Vec<_>) = (function.instructions().into_iter())
                .filter_map(|call| Some((call, direct_callee(call)?)))
                .unzip();
            calls.insert(function, own);
            targets.insert(function, callees);
        }
        let mut graph = Self { roots, calls, targets, reachable: HashMap::new() };
        let reachable = |(&function, callees): (&Value<'m>, &Vec<_>)| {
            (function, graph.reached_from(callees).into_iter().collect())
        };
        graph.reachable = graph.targets.iter().map(reachable).collect();
        graph
    }

    /// The kernel and the bodies of its item loops.
    pub(crate) fn roots(&self) -> &[Value<'m>] {
        &self.roots
    }

    pub(crate) fn calls(&self, function: Value<'m>) -> &[Value<'m>] {
        &self.calls[&function]
    }

    /// The callee of each of the function's calls.
    pub(crate) fn targets(&self, function: Value<'m>) -> &[Value<'m>] {
        &self.targets[&function]
    }

    /// Every function that is reachable from a root, in reverse post-order: callers first, except
    /// on cycles.
    pub(crate) fn callees(&self) -> Vec<Value<'m>> {
        let first: Vec<_> =
            self.roots.iter().flat_map(|&root| self.targets(root)).copied().collect();
        self.reached_from(&first)
    }

    /// Like [`Self::callees`], for the functions that are reachable from `calls`.
    pub(crate) fn reached_by(&self, calls: &[Value<'m>]) -> Vec<Value<'m>> {
        self.reached_from(&calls.iter().copied().filter_map(direct_callee).collect::<Vec<_>>())
    }

    fn reached_from(&self, first: &[Value<'m>]) -> Vec<Value<'m>> {
        let next = |caller: Option<Value<'m>>| {
            caller.map_or(first, |caller| self.targets(caller)).iter().copied().map(Some).collect()
        };
        reverse_post_order(None, next).into_iter().flatten().collect()
    }

    /// Whether `function` is a transitive callee of `caller`.
    pub(crate) fn reaches(&self, caller: Value<'m>, function: Value<'m>) -> bool {
        self.reachable[&caller].contains(&function)
    }
}
