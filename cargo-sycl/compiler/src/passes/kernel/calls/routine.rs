//! Turns a function into a *routine*, which is entered and left by jumps, and lays out its stack
//! frame.
//!
//! Every value that is live across blocks is demoted to a *slot*: an `alloca` that all activations
//! share, and that SROA later promotes. A caller saves its live slots in its frame if the call may
//! re-enter it or the program is large, and otherwise in registers. A variable lives in the frame
//! only if it is live during a call that may re-enter its function.

use std::collections::{HashMap, HashSet};

use sycl_abi::failure::SourceLocation;

use crate::analysis::call_graph::{self, CallGraph};
use crate::diagnostic::{Diagnostic, Frame, Result};
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Builder, Opcode, Value};
use crate::transform::demote;

/// A function in which each call is followed only by a jump. It is a template for copies, and is no
/// longer valid to call.
pub(super) struct Routine<'m> {
    /// Its instruction count before it was prepared.
    pub(super) size: usize,
    /// The user's line of one of its recursive calls.
    pub(super) location: Option<SourceLocation>,
    /// The slots that a caller fills: the arguments, then the return index.
    pub(super) parameters: Vec<Value<'m>>,
    /// The variables in the frame, with their offsets.
    pub(super) variables: HashMap<Value<'m>, u64>,
    /// For each call, the slots to save, each with its offset in the frame if it goes there.
    pub(super) saved: HashMap<Value<'m>, Vec<(Value<'m>, Option<u64>)>>,
    /// The bytes of the frame, before it is padded to the stack's alignment.
    pub(super) frame: u64,
    pub(super) alignment: u32,
}

/// Whether the function has a `byval` parameter.
pub(super) fn copies_an_argument(function: Value<'_>) -> bool {
    (0..function.parameters().len()).any(|index| function.has_parameter_attribute(index, "byval"))
}

/// The alignment of a slot in a frame. Whole words are the quickest on every device.
pub(super) fn slot_alignment(slot: Value<'_>) -> u32 {
    if slot.allocated_type().size() > 4 { 8 } else { 4 }
}

impl<'m> Routine<'m> {
    /// If it `spills`, it saves its slots in its frame at every call.
    pub(super) fn new(function: Value<'m>, graph: &CallGraph<'m>, spills: bool) -> Result<Self> {
        let (instructions, calls) = (function.instructions(), graph.calls(function));
        refuse_unsupported(function, &instructions, calls)?;
        let recurses = |&call: &Value<'m>| {
            call_graph::direct_callee(call).is_some_and(|callee| graph.reaches(callee, function))
        };
        let recursive: Vec<_> = calls.iter().copied().filter(recurses).collect();

        let (mut variables, mut fixed, mut alignment) = (HashMap::new(), 0u64, 8);
        for variable in allocas(function) {
            if is_live_at(variable, &recursive) {
                let offset = fixed.next_multiple_of(variable.alignment().into());
                let count = variable.operand(0).as_u64().expect("Rust's variables are sized");
                variables.insert(variable, offset);
                fixed = offset + variable.allocated_type().size() * count;
                alignment = alignment.max(variable.alignment());
                lifetime_marks(variable).into_iter().for_each(Value::erase);
            }
        }

        let (mut parameters, slots) = make_slots(function, calls);
        let return_index =
            Builder::at_start(function.entry_block()).alloca(function.module().int(32), 1);
        parameters.push(return_index);
        let mut live: HashMap<_, _> =
            calls.iter().map(|call| (call.block(), vec![return_index])).collect();
        for slot in slots {
            for block in live_out(slot) {
                live.entry(block).and_modify(|live| live.push(slot));
            }
        }
        let (mut saved, mut frame) = (HashMap::new(), 0);
        for &call in calls {
            let mut end = fixed;
            let assign_offset = |&slot: &Value<'m>| {
                let offset = end.next_multiple_of(slot_alignment(slot).into());
                let offset = (spills || recursive.contains(&call)).then_some(offset);
                end = offset.map_or(end, |offset| offset + slot.allocated_type().size());
                (slot, offset)
            };
            saved.insert(call, live[&call.block()].iter().map(assign_offset).collect());
            frame = end.max(frame);
        }
        Ok(Self {
            size: instructions.len(),
            location: recursive.into_iter().find_map(Frame::innermost_user_location),
            parameters,
            variables,
            saved,
            frame,
            alignment,
        })
    }
}

/// Rejects what a routine cannot contain. Only a recursive function can get here with either.
fn refuse_unsupported<'m>(
    function: Value<'m>,
    instructions: &[Value<'m>],
    calls: &[Value<'m>],
) -> Result<()> {
    // A checked barrier is lowered so that it works under any control flow.
    let unchecked = |&&call: &&Value<'m>| {
        call_graph::is_collective(call) && Builtin::called_by(call) != Some(Builtin::CheckedBarrier)
    };
    if let Some(&collective) = instructions.iter().find(unchecked) {
        return Err(Diagnostic::unsupported(
            collective,
            "an item loop or a sub-group operation cannot be part of a recursion",
            "write the recursion as a loop; a call through `dyn` or a function pointer counts as a \
             call of every function with that signature",
        ));
    }
    match calls.first().filter(|_| copies_an_argument(function)) {
        Some(&call) => Err(Diagnostic::unsupported(
            call,
            "a recursive `extern \"C\"` function cannot take a large struct by value",
            "pass a reference, or remove `extern \"C\"`",
        )),
        None => Ok(()),
    }
}

fn allocas(function: Value<'_>) -> Vec<Value<'_>> {
    function.instructions().into_iter().filter(|i| i.opcode() == Opcode::Alloca).collect()
}

fn lifetime_marks(variable: Value<'_>) -> Vec<Value<'_>> {
    variable.users().into_iter().filter(|user| user.calls_prefix("llvm.lifetime")).collect()
}

/// Whether one of `calls` may come between the start and the end of the variable's lifetime.
fn is_live_at<'m>(variable: Value<'m>, calls: &[Value<'m>]) -> bool {
    let (mut pending, ends): (Vec<_>, Vec<_>) =
        lifetime_marks(variable).into_iter().partition(|m| m.calls_prefix("llvm.lifetime.start"));
    if pending.is_empty() || calls.is_empty() {
        return !calls.is_empty();
    }
    let mut seen = HashSet::new();
    while let Some(first) = pending.pop() {
        let mut rest = std::iter::successors(Some(first), |instruction| instruction.next());
        match rest.find(|instruction| calls.contains(instruction) || ends.contains(instruction)) {
            Some(found) if calls.contains(&found) => return true,
            Some(_) => {}
            None => {
                let next = first.block().successors().into_iter().filter(|&next| seen.insert(next));
                pending.extend(next.filter_map(Block::first));
            }
        }
    }
    false
}

/// Ends the block of `call` after it, with a jump to the rest.
pub(super) fn split_after(call: Value<'_>) {
    let rest = call.next().expect("a call does not end its block");
    Builder::at_end(rest.split_before()).at(call.location()).jump(rest.block());
}

/// Returns the slots of the parameters, and all slots.
fn make_slots<'m>(function: Value<'m>, calls: &[Value<'m>]) -> (Vec<Value<'m>>, Vec<Value<'m>>) {
    let variables: HashSet<_> = allocas(function).into_iter().collect();
    calls.iter().copied().for_each(split_after);
    hoist_allocas(function);
    demote::run(function);
    // Again, so that a result is put in its slot after the other slots are restored.
    calls.iter().copied().for_each(split_after);
    let slot_for = |parameter: Value<'m>| {
        let slot = Builder::at_start(function.entry_block()).alloca(parameter.ty(), 1);
        for user in parameter.users() {
            user.replace_operand(parameter, Builder::before(user).load(parameter.ty(), slot, 1));
        }
        slot
    };
    let parameters = function.parameters().into_iter().map(slot_for).collect();
    (
        parameters,
        allocas(function).into_iter().filter(|alloca| !variables.contains(alloca)).collect(),
    )
}

/// Hoists to the entry block any `alloca` that splitting a block has moved out of it.
pub(super) fn hoist_allocas(function: Value<'_>) {
    let entry = function.entry_block();
    for variable in allocas(function).into_iter().filter(|variable| variable.block() != entry) {
        Builder::at_start(entry).take(variable);
    }
}

/// The blocks at whose end `slot` is live.
fn live_out(slot: Value<'_>) -> Vec<Block<'_>> {
    let (stores, loads): (Vec<_>, Vec<_>) =
        slot.users().into_iter().partition(|user| user.opcode() == Opcode::Store);
    let follows_a_store = |load: Value<'_>| {
        let mut nearby = stores.iter().filter(|store| store.block() == load.block());
        nearby.any(|&store| std::iter::successors(Some(store), |i| i.next()).any(|i| i == load))
    };
    let written: HashSet<_> = stores.iter().map(|store| store.block()).collect();
    let mut pending: Vec<_> =
        loads.into_iter().filter(|&load| !follows_a_store(load)).map(Value::block).collect();
    let (mut live, mut seen) = (Vec::new(), HashSet::new());
    while let Some(block) = pending.pop() {
        for before in block.predecessors().into_iter().filter(|&before| seen.insert(before)) {
            live.push(before);
            pending.extend(Some(before).filter(|before| !written.contains(before)));
        }
    }
    live
}
