//! Finds the scope, group or item, of each instruction, and whether each work-item may have its own
//! copy of group scope's variables.

use std::collections::{HashMap, HashSet};

use crate::analysis::cfg::Cfg;
use crate::analysis::origin::{Access, Origin, origins};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Module, Opcode, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope<'m> {
    Group,
    /// The item loop that starts at this marker.
    Item(Value<'m>),
}

/// The reachable instructions of a kernel whose item loops are inlined between their markers.
pub(super) struct Scopes<'m> {
    pub(super) instructions: Vec<(Value<'m>, Scope<'m>)>,
}

impl<'m> Scopes<'m> {
    pub(super) fn of(module: &'m Module) -> Self {
        let cfg = Cfg::of(builtin::kernel(module));
        let (mut instructions, mut at_end) = (Vec::new(), Vec::new());
        for (number, block) in cfg.blocks.iter().enumerate() {
            let earlier =
                cfg.predecessors[number].iter().find_map(|&from| at_end.get(from).copied());
            let mut scope = earlier.unwrap_or(Scope::Group);
            for instruction in block.instructions() {
                match Builtin::called_by(instruction) {
                    Some(Builtin::EnterItemScope) => scope = Scope::Item(instruction),
                    Some(Builtin::LeaveItemScope) => scope = Scope::Group,
                    _ => {}
                }
                instructions.push((instruction, scope));
            }
            at_end.push(scope);
        }
        Self { instructions }
    }
}

/// Whether an item loop, before it is inlined, atomically loads or stores what may be a group-scope
/// variable. SROA would promote it to a copy for each work-item, and leave no sign of the access.
pub(super) fn may_promote_atomics(module: &Module) -> bool {
    let bodies =
        module.definitions().into_iter().filter(|&function| function != builtin::kernel(module));
    bodies.flat_map(Value::instructions).any(|access| {
        let through_accessor =
            |origin: &Origin<'_>| matches!(origin, Origin::Buffer | Origin::WorkGroup);
        matches!(access.opcode(), Opcode::Load | Opcode::Store)
            && access.ordering().is_some()
            && !Access::of(access)
                .pointers()
                .flat_map(origins)
                .all(|origin| through_accessor(&origin))
    })
}

/// The variables that must be in work-group memory in the fast form, or `None` if that form would
/// be incorrect.
pub(super) fn shared_in_fast_form<'m>(scopes: &Scopes<'m>) -> Option<Vec<Value<'m>>> {
    let scope_of: HashMap<_, _> = scopes.instructions.iter().copied().collect();
    let (mut shared, mut first_use) = (Vec::new(), HashMap::new());
    let mut in_group_scope = HashSet::new();
    for &(instruction, scope) in &scopes.instructions {
        if instruction.calls_prefix("llvm.lifetime") {
            continue;
        }
        for operand in instruction.operands() {
            // A value that is live out of its item loop was a group-scope variable that the loop
            // writes.
            if scope_of
                .get(&operand)
                .is_some_and(|&defined| defined != Scope::Group && defined != scope)
            {
                return None;
            }
            if operand.opcode() == Opcode::Alloca {
                let first = *first_use.entry(operand).or_insert(scope);
                in_group_scope.extend((scope == Scope::Group || scope != first).then_some(operand));
            }
        }
        if Builtin::called_by(instruction) == Some(Builtin::LocalHandle) {
            for origin in origins(instruction.operand(0)) {
                let Origin::Stack(variable) = origin else { return None };
                if !shared.contains(&variable) {
                    shared.push(variable);
                }
            }
        }
    }

    in_group_scope.retain(|variable| !shared.contains(variable));
    let replicated = |origin: &Origin<'m>| matches!(origin, Origin::Stack(variable) if in_group_scope.contains(variable));
    let unknown = |origin: &Origin<'m>| matches!(origin, Origin::Loaded(_) | Origin::Unknown);
    let keeps_copies_equal = |&(instruction, scope): &(Value<'m>, Scope<'m>)| {
        // If it is stored, the address of the leader's copy could escape to the other work-items.
        if scope == Scope::Group
            && instruction.opcode() == Opcode::Store
            && origins(instruction.operand(0)).iter().any(replicated)
        {
            return false;
        }
        let access = Access::of(instruction);
        let targets = access.written.map(origins).unwrap_or_default();
        // Other groups may write a buffer while this one's items copy from it.
        let is_stable = |origin: &Origin<'m>| *origin != Origin::Buffer && !unknown(origin);
        let by_all = scope == Scope::Group
            && targets.iter().all(replicated)
            && access.read.is_none_or(|from| origins(from).iter().all(is_stable));
        by_all || !targets.iter().any(|target| replicated(target) || unknown(target))
    };
    (in_group_scope.is_empty() || scopes.instructions.iter().all(keeps_copies_equal))
        .then_some(shared)
}
