//! Keeps large functions that use the heap from being inlined while the program is simplified.
//!
//! Code that is written for kernels is small enough to inline whole, which gives the best result. Code that uses the
//! heap is often a library of another kind, such as big integers or JSON, which inlining would make a hundred times
//! larger. So such a function is first simplified alone, to see its real size. If it is large,
//! [`calls`](crate::passes::kernel::calls) decides later, from each kernel's call counts.

use std::collections::{HashMap, HashSet};

use crate::analysis::call_graph::direct_callee;
use crate::analysis::cfg::reverse_post_order;
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::linking::is_imported;
use crate::llvm::{Module, Value};
use crate::symbol;
use crate::transform::inline;

/// The most instructions, with those of its inlined callees, of a function that is always inlined.
const LARGE: usize = 300;

/// The functions that are kept from being inlined until they are measured.
#[derive(Default)]
pub(super) struct Deferred {
    waiting: Vec<String>,
    seen: HashSet<String>,
}

impl Deferred {
    /// Adds the functions that have just been found to use the heap.
    pub(super) fn extend(&mut self, program: &Module) {
        let mut originals = HashMap::new();
        for function in candidates(program) {
            // A function that is internal to its units is linked from each, under a numbered name.
            let name = function.name();
            let key = (symbol::without_suffix(&name).to_owned(), function.value_type());
            let original = *originals.entry(key).or_insert(function);
            if original != function {
                function.replace_uses(original);
            } else if self.seen.insert(name.clone()) {
                function.remove_attribute("alwaysinline");
                self.waiting.push(name);
            }
        }
    }

    /// Needs all that they call inlined into them. Leaves the large ones `noinline`, and the others marked for
    /// inlining. Returns whether there were any.
    pub(super) fn release(&mut self, program: &Module) -> bool {
        let functions: Vec<_> =
            self.waiting.drain(..).filter_map(|it| program.function(&it)).collect();
        decide(&functions);
        !functions.is_empty()
    }
}

/// Inlines each such function that one kernel has only one use of, so that the analyses see it in its context.
pub(super) fn inline_single_uses(kernel: &mut Module) -> Result<()> {
    let mut functions = reaching(kernel, uses_heap);
    functions.retain(|&function| {
        let is_call = |user: &Value<'_>| direct_callee(*user) == Some(function);
        function.has_attribute("noinline")
            && matches!(&function.users()[..], [only] if is_call(only))
    });
    // Group scope is better off with calls, which its leader can make alone.
    if functions.is_empty() || Builtin::EnterGroupScope.is_called_in(kernel) {
        return Ok(());
    }
    for function in functions {
        function.remove_attribute("noinline");
        function.add_attribute("alwaysinline");
    }
    inline::run(kernel)
}

fn uses_heap(builtin: Builtin) -> bool {
    matches!(builtin, Builtin::HeapAllocate | Builtin::HeapResize | Builtin::HeapRelease)
}

fn candidates(program: &Module) -> Vec<Value<'_>> {
    let mut functions = reaching(program, uses_heap);
    if functions.is_empty() {
        return functions;
    }
    let collective: HashSet<_> = reaching(program, Builtin::is_convergent).into_iter().collect();
    functions.retain(|function| {
        // The rest of the standard library is thin layers, which shrink only when they meet their constants.
        let path = symbol::demangle(&function.name());
        let may_be_large = !symbol::is_library(&path)
            || path.trim_start_matches('<').starts_with("alloc::collections")
            || matches!(symbol::function_name(&path), "drop_in_place" | "driftsort_main");
        may_be_large
            && function.has_attribute("alwaysinline")
            && !function.has_attribute("noreturn")
            && !collective.contains(function)
    });
    functions
}

/// The imported functions that call one of some builtins, directly or through others.
fn reaching(program: &Module, is_wanted: impl Fn(Builtin) -> bool) -> Vec<Value<'_>> {
    let is_root = |function: &Value<'_>| {
        function
            .with_name(|name| Builtin::named(name.strip_prefix("sycl.")?))
            .is_some_and(&is_wanted)
    };
    let mut pending: Vec<_> = program.functions().into_iter().filter(is_root).collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(callee) = pending.pop() {
        let callers = callee.calls().into_iter().map(|call| call.block().function());
        for caller in callers.filter(|&caller| is_imported(caller) && seen.insert(caller)) {
            found.push(caller);
            pending.push(caller);
        }
    }
    found
}

fn decide<'m>(functions: &[Value<'m>]) {
    let undecided: HashSet<_> = functions.iter().copied().collect();
    let callees = |function: Value<'m>| {
        let callees = function.instructions().into_iter().filter_map(direct_callee);
        callees.filter(|callee| undecided.contains(callee))
    };
    let next = |caller: Option<Value<'m>>| match caller {
        Some(caller) => callees(caller).map(Some).collect(),
        None => functions.iter().copied().map(Some).collect(),
    };
    // What a call of each function adds to its caller. Callees come first, except on a cycle.
    let mut sizes = HashMap::new();
    for function in reverse_post_order(None, next).into_iter().flatten().rev() {
        let inlined: usize = callees(function).map(|it| *sizes.entry(it).or_insert(0)).sum();
        let size = function.instructions().len() + inlined;
        let is_inlined = size <= LARGE && !sizes.contains_key(&function);
        function.add_attribute(if is_inlined { "alwaysinline" } else { "noinline" });
        sizes.insert(function, if is_inlined { size } else { 0 });
    }
}
