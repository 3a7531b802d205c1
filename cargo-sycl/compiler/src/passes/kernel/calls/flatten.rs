//! Copies routines into the calling function, and turns their calls and returns into jumps.
//!
//! A call saves the live slots, stores the callee's parameters and a *return index*, and advances
//! the frame pointer. A return is a switch on that index, over all the routine's call sites.

use std::collections::HashMap;

use super::routine::{self, Routine};
use super::stack::{MAX_BYTES, Stack};
use crate::analysis::call_graph::{self, CallGraph};
use crate::analysis::cfg::reverse_post_order;
use crate::diagnostic::{Diagnostic, Frame, Result};
use crate::ir::sites::Sites;
use crate::llvm::{Block, Builder, IntPredicate, Opcode, Type, Value};
use crate::transform::demote::{self, Slot};

/// Replaces `calls`, all in one function, with jumps into one shared copy of their transitive
/// callees. Returns their stack, if they recurse.
pub(super) fn run<'m>(
    calls: &[Value<'m>],
    graph: &CallGraph<'m>,
    routines: &HashMap<Value<'m>, Routine<'m>>,
    depth: Option<u64>,
    sites: &mut Sites,
) -> Result<Option<Value<'m>>> {
    let (origin, functions) = (calls[0], graph.reached_by(calls));
    let (module, root) = (origin.module(), origin.block().function());
    let stack = Stack::of(&functions, graph, routines, depth);
    if stack.bytes > MAX_BYTES {
        let [needed, most] = [stack.bytes, MAX_BYTES].map(|bytes| bytes.div_ceil(1024));
        return Err(Diagnostic::unsupported(
            origin,
            format!(
                "this recursion needs {needed} KiB of stack in each work-item, and the limit is {most} KiB"
            ),
            "give `sycl::recursion_depth` a smaller depth, or keep large arrays out of the recursive function",
        ));
    }
    if calls.len() > 1 {
        // In the CFG the shared copy can return to any of the calls, which breaks dominance, so
        // demote values to memory.
        calls.iter().copied().for_each(routine::split_after);
        routine::hoist_allocas(root);
        demote::run(root);
    }
    calls.iter().copied().for_each(routine::split_after);
    routine::hoist_allocas(root);

    let memory = Builder::at_start(root.entry_block())
        .alloca(module.int(8).array(stack.bytes), stack.alignment);
    let frames = Frames { memory, pointer: Slot::new(root, module.int(32)), origin };
    let mut copies: HashMap<_, _> =
        functions.iter().map(|&f| (f, Instance::new(f, &routines[&f], frames))).collect();

    let mut registers = Registers::default();
    for function in &functions {
        let (routine, usage) = (&routines[function], stack.usages[function]);
        let copy = &copies[function];
        let builder = frames.at_end(copy.entry);
        if let Some(depth) = usage.depth {
            let overflow = root.append_block();
            let last = module.u32(stack.bytes.saturating_sub(usage.below + usage.frame) as u32);
            let fits = builder.compare(IntPredicate::Ule, frames.pointer.load(&builder), last);
            builder.branch(fits, copy.body, overflow);
            let location =
                routine.location.clone().or_else(|| Frame::innermost_user_location(origin));
            let message = format!(
                "stack overflow: the recursion went deeper than {depth} calls; \
                 to make room for more, call `sycl::recursion_depth::<N>()` in the kernel"
            );
            super::fail(&frames.at_end(overflow), sites, location, message);
        } else {
            builder.jump(copy.body);
        }
        for call in graph.calls(*function) {
            let values = &copies[function].values;
            let Some(&own) = values.get(call) else { continue };
            let slots = routine.saved[call].iter().map(|(slot, offset)| (values[slot], *offset));
            let saved = registers.assign(slots, usage.height);
            frames.call(own, &saved, usage.frame, &mut copies);
        }
    }
    let first = origin.location();
    for &call in calls {
        frames.pointer.store(&Builder::before(call), module.u32(0));
        frames.call(call, &[], 0, &mut copies);
    }
    for copy in functions.iter().map(|function| &copies[function]) {
        let builder = Builder::at_end(copy.exit).at(first);
        let return_index = *copy.parameters.last().expect("every routine has a return index");
        let return_index = builder.load(module.int(32), return_index, 1);
        let cases: Vec<_> =
            (0..).map(|return_index| module.u32(return_index)).zip(copy.returns.clone()).collect();
        match cases.split_first() {
            Some((&(_, default), others)) => builder.switch(return_index, default, others),
            None => builder.unreachable(),
        }
    }
    Ok(stack.usages.values().any(|usage| usage.depth.is_some()).then_some(memory))
}

/// Where a slot's value is saved during a call.
#[derive(Clone, Copy)]
enum SaveLocation<'m> {
    Frame(u64),
    Register(Value<'m>),
}

/// The `alloca`s that save values during calls that cannot re-enter their caller. Left in its own
/// slot, each value would appear live at every other call of the same routine. Routines at the same
/// height in the call graph are never active together, so they share these instead.
#[derive(Default)]
struct Registers<'m>(HashMap<(usize, Type<'m>, usize), Value<'m>>);

impl<'m> Registers<'m> {
    /// Assigns a register to each slot that has no offset in the frame.
    fn assign(
        &mut self,
        slots: impl Iterator<Item = (Value<'m>, Option<u64>)>,
        height: usize,
    ) -> Vec<(Value<'m>, SaveLocation<'m>)> {
        let mut taken = HashMap::<_, usize>::new();
        let mut register = |slot: Value<'m>| {
            let ty = slot.allocated_type();
            let index = *taken.entry(ty).and_modify(|index| *index += 1).or_default();
            let new = || Builder::before(slot).alloca(ty, 1);
            SaveLocation::Register(*self.0.entry((height, ty, index)).or_insert_with(new))
        };
        slots
            .map(|(slot, at)| (slot, at.map_or_else(|| register(slot), SaveLocation::Frame)))
            .collect()
    }
}

/// The stack, and the offset of the running routine's frame in it.
#[derive(Clone, Copy)]
struct Frames<'m> {
    memory: Value<'m>,
    pointer: Slot<'m>,
    /// The call whose source location all the copies get.
    origin: Value<'m>,
}

impl<'m> Frames<'m> {
    fn at_end(self, block: Block<'m>) -> Builder<'m> {
        Builder::at_end(block).at(self.origin.location())
    }

    fn address(self, builder: &Builder<'m>, offset: u64) -> Value<'m> {
        let module = builder.module();
        let start = builder.resize(self.pointer.load(builder), module.int(64));
        builder.offset(builder.element(module.int(8), self.memory, start), offset)
    }

    /// The address and alignment at which `slot` is saved.
    fn locate(
        self,
        builder: &Builder<'m>,
        slot: Value<'m>,
        saved_at: SaveLocation<'m>,
    ) -> (Value<'m>, u32) {
        match saved_at {
            SaveLocation::Frame(offset) => {
                (self.address(builder, offset), routine::slot_alignment(slot))
            }
            SaveLocation::Register(register) => (register, 1),
        }
    }

    fn shift(self, builder: &Builder<'m>, opcode: Opcode, bytes: u64) {
        let bytes = builder.module().u32(bytes as u32);
        self.pointer.store(builder, builder.binary(opcode, self.pointer.load(builder), bytes));
    }

    /// Replaces a call that ends its block, in a caller whose frame has `frame` bytes.
    fn call(
        self,
        call: Value<'m>,
        saved: &[(Value<'m>, SaveLocation<'m>)],
        frame: u64,
        copies: &mut HashMap<Value<'m>, Instance<'m>>,
    ) {
        let callee = call_graph::direct_callee(call).and_then(|callee| copies.get_mut(&callee));
        let callee = callee.expect("all that is called has been copied");
        let (block, builder) = (call.block(), Builder::before(call));
        for &(slot, saved_at) in saved {
            let (address, alignment) = self.locate(&builder, slot, saved_at);
            builder.store(builder.load(slot.allocated_type(), slot, 1), address, alignment);
        }
        let return_index = call.module().u32(callee.returns.len() as u32);
        for (argument, &slot) in
            call.arguments().into_iter().chain([return_index]).zip(&callee.parameters)
        {
            builder.store(argument, slot, 1);
        }
        self.shift(&builder, Opcode::Add, frame);

        let rest = block.successors()[0];
        block.redirect(rest, callee.entry);
        callee.returns.push(rest);
        let builder = Builder::at_start(rest).at(call.location());
        self.shift(&builder, Opcode::Sub, frame);
        for &(slot, saved_at) in saved {
            let (address, alignment) = self.locate(&builder, slot, saved_at);
            builder.store(builder.load(slot.allocated_type(), address, alignment), slot, 1);
        }
        match callee.result {
            Some(result) => call.replace(result.load(&builder)),
            None => call.erase(),
        }
    }
}

/// A copy of a routine.
struct Instance<'m> {
    /// The target of calls, which checks for stack overflow. The copied code starts at `body`.
    entry: Block<'m>,
    body: Block<'m>,
    /// The target of returns, which switches to the continuation of each call in `returns`.
    exit: Block<'m>,
    returns: Vec<Block<'m>>,
    parameters: Vec<Value<'m>>,
    result: Option<Slot<'m>>,
    /// The copy of each instruction.
    values: HashMap<Value<'m>, Value<'m>>,
}

impl<'m> Instance<'m> {
    fn new(function: Value<'m>, routine: &Routine<'m>, frames: Frames<'m>) -> Self {
        let root = frames.origin.block().function();
        let (result, _) = function.value_type().signature();
        let result = (!result.is_void()).then(|| Slot::new(root, result));
        let entry = root.append_block();
        let order = reverse_post_order(function.entry_block(), Block::successors);
        let blocks: HashMap<_, _> = order.iter().map(|&b| (b, root.append_block())).collect();
        let exit = root.append_block();

        let mut values = HashMap::new();
        for block in &order {
            let builder = frames.at_end(blocks[block]);
            for original in block.instructions() {
                let operands = original.operands().into_iter().map(|operand| {
                    let in_frame = routine.variables.get(&operand);
                    let address = in_frame.map(|&offset| frames.address(&builder, offset));
                    address.or_else(|| values.get(&operand).copied())
                });
                let operands: Vec<_> = operands.collect();
                match original.opcode() {
                    Opcode::Alloca if routine.variables.contains_key(&original) => {}
                    Opcode::Alloca => {
                        let variable = Builder::at_start(root.entry_block())
                            .alloca(original.allocated_type(), original.alignment());
                        variable.set_operand(0, original.operand(0));
                        values.insert(original, variable);
                    }
                    Opcode::Ret => {
                        if let Some(result) = result {
                            result.store(&builder, operands[0].unwrap_or(original.operand(0)));
                        }
                        builder.jump(exit);
                    }
                    _ if original.calls_prefix("llvm.experimental.noalias") => {}
                    _ => drop(values.insert(original, copy(&builder, original, &operands))),
                }
            }
            for (edge, next) in block.successors().iter().enumerate() {
                blocks[block].set_successor(edge, blocks[next]);
            }
        }
        let parameters = routine.parameters.iter().map(|slot| values[slot]).collect();
        Self {
            entry,
            body: blocks[&order[0]],
            exit,
            returns: Vec::new(),
            parameters,
            result,
            values,
        }
    }
}

/// Copies an instruction, without the metadata and markers that hold only within one activation of
/// its function.
fn copy<'m>(
    builder: &Builder<'m>,
    original: Value<'m>,
    operands: &[Option<Value<'m>>],
) -> Value<'m> {
    let copy = builder.copy(original);
    for (index, operand) in operands.iter().enumerate() {
        operand.iter().for_each(|&operand| copy.set_operand(index, operand));
    }
    ["alias.scope", "noalias", "llvm.loop"].into_iter().for_each(|name| copy.remove_metadata(name));
    if copy.opcode() == Opcode::Call {
        copy.clear_tail_call();
    }
    copy
}
