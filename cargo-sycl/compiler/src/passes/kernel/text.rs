//! Marks formatting and parsing code, if there is much of it, for the
//! [`interpreter`](crate::passes::legalise::interpreter).
//!
//! *Text code* is `core::fmt::write`, any function named `parse`, `from_str` or one of those with a
//! suffix, and all their callees. The cheapest of these functions stay compiled. [`mark`] finds the
//! others by their debug information, and leaves a [`Builtin::EnterText`] at each entry and a
//! [`Builtin::LeaveText`] at each exit. These markers survive optimisation, and do not change any
//! result.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use crate::analysis::cfg::{Cfg, reverse_post_order};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Block, Builder, DebugLocation, Module, Opcode, Value, ValueKind};
use crate::symbol;

/// The function through which all formatting goes.
pub(super) const FORMAT: &str = "core::fmt::write";

/// The [`compile_cost`] that takes a driver two or three seconds. An interpreter takes about one to
/// compile.
pub(crate) const HIGH_COST: usize = 4000;

/// The total [`compile_cost`], before lowering, of the functions that may stay compiled next to an
/// interpreter.
const LOW_COST: usize = HIGH_COST / 8;

/// Estimates the time that a driver takes to compile `instructions`. That grows with the square of
/// the number of simultaneously live values, which a block's phi count approximates.
pub(crate) fn compile_cost<'m>(instructions: impl IntoIterator<Item = Value<'m>>) -> usize {
    let compile_cost = |instruction: Value<'_>| match instruction.opcode() {
        Opcode::Load | Opcode::Store => 10,
        Opcode::Phi => 1 + instruction.block().phis().len() / 2,
        _ => 1,
    };
    instructions.into_iter().map(compile_cost).sum()
}

/// The paths of the functions that are to be interpreted.
pub(crate) type Marked = HashSet<Rc<str>>;

/// Classifies instructions as text code or not, with a cache by debug location.
#[derive(Default)]
pub(super) struct Classifier<'m>(HashMap<DebugLocation<'m>, Option<Rc<str>>>);

impl<'m> Classifier<'m> {
    pub(super) fn is_in(&mut self, marked: &Marked, instruction: Value<'m>) -> bool {
        !marked.is_empty() && self.function_of(instruction).is_some_and(|it| marked.contains(&it))
    }

    /// The outermost formatting or parsing function that `instruction` was inlined from, or else
    /// that it calls.
    fn function_of(&mut self, instruction: Value<'m>) -> Option<Rc<str>> {
        let function_at = |at: DebugLocation<'m>| {
            self.0.entry(at).or_insert_with(|| text_function(&at.function_symbol()?)).clone()
        };
        let inlined =
            instruction.location().and_then(|at| at.inline_chain().filter_map(function_at).last());
        inlined
            .or_else(|| definitions_used_by(instruction).find_map(|it| it.with_name(text_function)))
    }
}

/// The path of a function, if it formats or parses.
fn text_function(symbol: &str) -> Option<Rc<str>> {
    // Most names are not worth demangling.
    if !["3fmt5write", "parse", "from_str"].iter().any(|part| symbol.contains(part)) {
        return None;
    }
    let path = symbol::demangle(symbol);
    let words: Vec<_> = symbol::function_name(&path).split('_').collect();
    (path == FORMAT || matches!(words[..], ["parse", ..] | ["from", "str", ..]))
        .then(|| path.into())
}

/// The function that `instruction` calls, or the body of its item loop.
fn definitions_used_by(instruction: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let operands = (instruction.opcode() == Opcode::Call).then(|| instruction.operands());
    let is_defined = |f: &Value<'_>| f.kind() == ValueKind::Function && !f.is_declaration();
    operands.into_iter().flatten().filter(is_defined)
}

/// The transitive callees of `code`.
fn reached_by<'m>(code: &[Value<'m>]) -> HashSet<Value<'m>> {
    let next = |caller: Option<Value<'m>>| {
        let code = caller.map_or_else(|| code.to_vec(), Value::instructions);
        code.into_iter().flat_map(definitions_used_by).map(Some).collect()
    };
    reverse_post_order(None, next).into_iter().flatten().collect()
}

/// Needs every call direct.
pub(crate) fn mark(module: &Module) -> Marked {
    let mut classifier = Classifier::default();
    let (mut callers, mut text) = (vec![builtin::kernel(module)], BTreeMap::<_, Vec<_>>::new());
    let mut visited = 0;
    while let Some(caller) = callers.get(visited) {
        visited += 1;
        for instruction in caller.instructions() {
            if let Some(function) = classifier.function_of(instruction) {
                text.entry(function).or_default().push(instruction);
            } else {
                let new = definitions_used_by(instruction).filter(|f| !callers.contains(f));
                callers.extend(new.collect::<Vec<_>>());
            }
        }
    }
    // The threshold is lower here, since lowering adds accesses and phis.
    if cost_with_callees(&text.values().flatten().copied().collect::<Vec<_>>()) <= HIGH_COST / 3 {
        return Marked::new();
    }
    let mut costs: Vec<_> = text.iter().map(|(it, code)| (cost_with_callees(code), it)).collect();
    costs.sort_unstable();
    let mut total = 0;
    let costly = costs.into_iter().skip_while(|(compile_cost, _)| {
        total += compile_cost;
        total <= LOW_COST
    });
    let marked: Marked = costly.map(|(_, function)| function.clone()).collect();
    let reachable =
        reached_by(&marked.iter().flat_map(|it| &text[it]).copied().collect::<Vec<_>>());
    for caller in callers.into_iter().filter(|caller| !reachable.contains(caller)) {
        mark_function(caller, |instruction| classifier.is_in(&marked, instruction));
    }
    marked
}

fn cost_with_callees(code: &[Value<'_>]) -> usize {
    compile_cost(
        code.iter().copied().chain(reached_by(code).into_iter().flat_map(Value::instructions)),
    )
}

/// Inserts the markers in one function. Only calls and branches are classified, since LLVM moves
/// other instructions far from their source position.
fn mark_function<'m>(function: Value<'m>, mut is_text: impl FnMut(Value<'m>) -> bool) {
    let cfg = Cfg::of(function);
    let [mut starts_in_text, mut ends_in_text] = [(); 2].map(|()| vec![false; cfg.blocks.len()]);
    let after_phis = |block: Block<'m>| block.instructions().split_off(block.phis().len());
    for (number, block) in cfg.blocks.iter().enumerate() {
        let earlier = cfg.predecessors[number].iter().filter(|&&from| from < number);
        let earlier: Vec<_> = earlier.map(|&from| ends_in_text[from]).collect();
        let (mut inside, mut mixed) = (earlier.contains(&true), earlier.contains(&false));
        starts_in_text[number] = inside && !mixed;
        let code = after_phis(*block);
        let mut since = code[0];
        for instruction in code {
            let branches = instruction == block.terminator()
                && instruction.condition().is_some()
                && instruction.location().is_some();
            if !branches && definitions_used_by(instruction).next().is_none() {
                continue;
            }
            let is_text = is_text(instruction);
            if is_text && (!inside || mixed) {
                Builtin::EnterText.call(&Builder::before(instruction), &[]);
            } else if inside && !is_text {
                Builtin::LeaveText.call(&Builder::before(since), &[]);
            }
            (inside, mixed, since) = (is_text, false, instruction.next().unwrap_or(instruction));
        }
        // The code after a call belongs to the caller again, even if it has no branch.
        let end = block.terminator();
        if inside && end.location().is_some() && !is_text(end) {
            Builtin::LeaveText.call(&Builder::before(since), &[]);
            inside = false;
        }
        ends_in_text[number] = inside && !mixed;
        for &header in cfg.successors[number].iter().filter(|&&to| to <= number) {
            if !ends_in_text[number] && std::mem::take(&mut starts_in_text[header]) {
                Builtin::EnterText.call(&Builder::before(after_phis(cfg.blocks[header])[0]), &[]);
            }
        }
    }
}

pub(crate) fn is_marked(module: &Module) -> bool {
    Builtin::EnterText.is_called_in(module)
}

/// Removes the markers, for a target that compiles all code.
pub(crate) fn unmark(module: &Module) {
    for builtin in [Builtin::EnterText, Builtin::LeaveText, Builtin::Bytecode] {
        builtin.calls(module).into_iter().for_each(Value::erase);
    }
}
