//! Finds the kernels that use no thread or lock when they run on the host, even while unwinding.
//!
//! The host back end may abandon such a kernel in mid-execution. On the host a panic runs
//! destructors, but device images have no landing pads, so no other check sees that code. This
//! analysis therefore links the host's code into a module of its own. It is conservative: a kernel
//! that reaches anything unknown is left out.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::bitcode::Index;
use crate::diagnostic::Result;
use crate::ir::linking;
use crate::llvm::{Block, Context, Linkage, Module, Opcode, Space, Value, ValueKind};
use crate::symbol;

/// A function or a constant, and whether it is reached through a landing pad.
type Node<'m> = (Value<'m>, bool);

/// The entry symbols of the kernels that use no thread or lock.
pub(crate) fn thread_free_entries(index: &Index<'_>) -> Result<HashSet<String>> {
    let mut module = Module::new(&Context::without_names());
    for entry in index.entries() {
        module.declare(entry, module.void().function(&[module.pointer(Space::Generic)]));
    }
    loop {
        let entries: Vec<_> = index.entries().iter().filter_map(|it| module.function(it)).collect();
        let mut walk = Walk::over(&entries, index);
        if walk.missing.is_empty() {
            let suspect = walk.propagate_suspects();
            let thread_free =
                entries.into_iter().filter(|&entry| !suspect.contains(&(entry, false)));
            return Ok(thread_free.map(Value::name).collect());
        }
        for (unit, symbols) in walk.missing {
            linking::link(&mut module, index.bitcode(unit), &symbols)?;
        }
        for entry in index.entries().iter().filter_map(|entry| module.function(entry)) {
            entry.set_linkage(Linkage::External);
        }
    }
}

#[derive(Default)]
struct Walk<'m> {
    users: HashMap<Node<'m>, Vec<Node<'m>>>,
    suspect: Vec<Node<'m>>,
    /// The symbols that are still to be linked, by unit.
    missing: BTreeMap<usize, Vec<String>>,
}

impl<'m> Walk<'m> {
    fn over(entries: &[Value<'m>], index: &Index<'_>) -> Self {
        use ValueKind::{Aggregate, Expression, Function, GlobalVariable};
        let mut walk = Self::default();
        let mut pending: Vec<_> = entries.iter().map(|&entry| (entry, false)).collect();
        while let Some(node @ (value, is_unwinding)) = pending.pop() {
            let alike = |next| (next, is_unwinding);
            let used = match value.kind() {
                Function | GlobalVariable if !walk.should_visit(node, index) => continue,
                Function => walk.used_by_code(node),
                GlobalVariable => value.initializer().into_iter().map(alike).collect(),
                _ => value.operands().into_iter().map(alike).collect(),
            };
            for next in used {
                if matches!(next.0.kind(), Function | GlobalVariable | Expression | Aggregate) {
                    let users = walk.users.entry(next).or_default();
                    pending.extend(users.is_empty().then_some(next));
                    users.push(node);
                }
            }
        }
        walk
    }

    /// Whether to visit a symbol's definition. If not, the symbol is classified by its name.
    fn should_visit(&mut self, node @ (value, is_unwinding): Node<'m>, index: &Index<'_>) -> bool {
        let name = value.name();
        let path = symbol::demangle(&name);
        let is_panic = value.kind() == ValueKind::Function
            && path.starts_with("core::")
            && value.has_attribute("noreturn");
        let harmless = ["llvm.", "sycl_abi::intrinsics::", "memcmp", "bcmp"];
        if is_panic || harmless.iter().any(|start| path.starts_with(start)) {
            return false;
        }
        let is_service = symbol::is_host_service(&name);
        // The precompiled standard library is not generic over the kernel's types. It can reach
        // user code only by an indirect call, and a formatter of its own types calls only the
        // writer.
        let is_formatter = path.ends_with("::fmt") || path.ends_with("Formatter>::write_str");
        if !is_service && index.is_precompiled(&name) && (is_formatter || !is_unwinding) {
            return false;
        }
        if !is_service && !value.is_declaration() {
            return true;
        }
        match index.unit_of(&name).filter(|_| !is_service) {
            Some(unit) => self.missing.entry(unit).or_default().push(name),
            // Outside unwinding, a kernel may print, and a device need not take the host's branch
            // after CPU feature detection.
            None if is_unwinding || path.contains("thread") || path.contains("::sync::") => {
                self.suspect.push(node);
            }
            None => {}
        }
        false
    }

    fn used_by_code(&mut self, node @ (function, is_unwinding): Node<'m>) -> Vec<Node<'m>> {
        let mut pending = vec![(function.entry_block(), is_unwinding)];
        let (mut seen, mut used) = (HashSet::new(), Vec::new());
        while let Some((block, is_unwinding)) = pending.pop() {
            for instruction in block.instructions() {
                if is_unwinding && calls_through_pointer(instruction) {
                    self.suspect.push(node);
                }
                used.extend(instruction.operands().into_iter().map(|it| (it, is_unwinding)));
            }
            let next = successors(block).map(|(next, is_pad)| (next, is_unwinding || is_pad));
            pending.extend(next.filter(|&next| seen.insert(next)));
        }
        used
    }

    /// Every node from which a suspect one is reachable.
    fn propagate_suspects(&mut self) -> HashSet<Node<'m>> {
        let mut suspect = HashSet::new();
        while let Some(node) = self.suspect.pop() {
            if suspect.insert(node) {
                self.suspect.extend(self.users.get(&node).into_iter().flatten());
            }
        }
        suspect
    }
}

fn calls_through_pointer(instruction: Value<'_>) -> bool {
    let is_computed = |it: &Value<'_>| it.is_instruction() || it.kind() == ValueKind::Argument;
    matches!(instruction.opcode(), Opcode::Call | Opcode::Invoke)
        && instruction.operands().last().is_some_and(is_computed)
}

/// The successors, each with whether it is a landing pad. Omits the host's side of a branch on
/// `on_device`, which is this library's own code.
fn successors(block: Block<'_>) -> impl Iterator<Item = (Block<'_>, bool)> {
    let end = block.terminator();
    let is_on_device = |condition: Value<'_>| {
        let callee = condition.is_instruction().then(|| condition.callee()).flatten();
        callee
            .is_some_and(|it| it.with_name(|name| name.contains("8sycl_abi10intrinsics9on_device")))
    };
    let count = match end.opcode() {
        Opcode::Br if end.condition().is_some_and(is_on_device) => 1,
        _ => usize::MAX,
    };
    let is_pad = move |edge| end.opcode() == Opcode::Invoke && edge == 1;
    block.successors().into_iter().take(count).enumerate().map(move |(edge, to)| (to, is_pad(edge)))
}
