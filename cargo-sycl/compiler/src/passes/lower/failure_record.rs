//! Generates the kernel's side of the protocol in [`sycl_abi::launch`]: status words and the failure record.

use std::mem::offset_of;

use sycl_abi::failure::FailureRecord;
use sycl_abi::launch::{LaunchHeader, WATCHED_SLOTS};

use crate::ir::builtin::{self, Builtin};
use crate::ir::launch::{global_address, header_field};
use crate::llvm::{AtomicOp, Block, Builder, IntPredicate, Module, Opcode, Ordering, Value};
use crate::transform::demote::Slot;

fn status_word<'m>(builder: &Builder<'m>, slot: Value<'m>) -> Value<'m> {
    let module = builder.module();
    let status =
        global_address(builder, header_field(builder, offset_of!(LaunchHeader, status), 64));
    builder.element(module.int(32), status, builder.resize(slot, module.int(64)))
}

fn own_status_word<'m>(builder: &Builder<'m>) -> Value<'m> {
    status_word(builder, header_field(builder, offset_of!(LaunchHeader, slot), 32))
}

/// Whether a work-item of this launch has failed. The load is relaxed, so it becomes true only eventually.
pub(super) fn has_failed<'m>(builder: &Builder<'m>) -> Value<'m> {
    let module = builder.module();
    let word = builder.load(module.int(32), own_status_word(builder), 4);
    word.set_ordering(Some(Ordering::Relaxed));
    builder.compare(IntPredicate::Ne, word, module.u32(0))
}

/// Terminates the builder's block with code that writes the record, unless another work-item has. Returns the
/// continuation block.
pub(super) fn write<'m>(builder: &Builder<'m>, site: Value<'m>, values: &[Value<'m>]) -> Block<'m> {
    let module = builder.module();
    let [first, end] = [(); 2].map(|()| builtin::kernel(module).append_block());
    let before =
        builder.atomic(AtomicOp::Xchg, own_status_word(builder), module.u32(1), Ordering::Relaxed);
    builder.branch(builder.compare(IntPredicate::Eq, before, module.u32(0)), first, end);

    let builder = Builder::at_end(first);
    let record =
        global_address(&builder, header_field(&builder, offset_of!(LaunchHeader, record), 64));
    let store = |offset: usize, word| builder.store(word, builder.offset(record, offset as u64), 8);
    for (index, &value) in values.iter().enumerate() {
        store(offset_of!(FailureRecord, values) + 8 * index, value);
    }
    let number = builder.binary(Opcode::Add, site, module.u32(1));
    store(offset_of!(FailureRecord, site), builder.resize(number, module.int(64)));
    builder.jump(end);
    end
}

/// Redirects every failure in `blocks` to one block that writes the record. Returns the block that follows it, which
/// the caller must terminate.
pub(crate) fn gather_failures<'m>(module: &'m Module, blocks: &[Block<'m>]) -> Block<'m> {
    let kernel = builtin::kernel(module);
    let calls = |builtin| -> Vec<_> {
        let instructions = blocks.iter().flat_map(|block| block.instructions());
        instructions.filter(|&call| Builtin::called_by(call) == Some(builtin)).collect()
    };
    let (report, site) = (kernel.append_block(), Slot::new(kernel, module.int(32)));
    let mut values = Vec::new();
    for call in calls(Builtin::FailureValue) {
        let index = call.operand(0).as_u64().expect("values are never merged") as usize;
        values.resize_with(values.len().max(index + 1), || Slot::new(kernel, module.int(64)));
        values[index].store(&Builder::before(call), call.operand(1));
        call.erase();
    }
    for call in calls(Builtin::Fail) {
        site.store(&Builder::before(call), call.operand(0));
        jump_instead(call, report);
    }
    let builder = Builder::at_end(report);
    let values: Vec<_> = values.into_iter().map(|value| value.load(&builder)).collect();
    let end = write(&builder, site.load(&builder), &values);
    calls(Builtin::FailSilently).into_iter().for_each(|call| jump_instead(call, end));
    end
}

/// Replaces a `noreturn` call, and the rest of its block, with a jump.
fn jump_instead<'m>(call: Value<'m>, to: Block<'m>) {
    let block = call.block();
    block.successors().into_iter().for_each(|next| next.remove_predecessor(block));
    let rest: Vec<_> =
        std::iter::successors(Some(call), |instruction| instruction.next()).collect();
    rest.into_iter().rev().for_each(Value::erase);
    Builder::at_end(block).jump(to);
}

/// Adds the prologue that skips the kernel if a command that it depends on has failed. A launch that watches no status
/// word pays one comparison of a parameter. Returns the block from which the other launches enter the kernel's body.
pub(crate) fn skip_after_failed_input(module: &Module) -> Block<'_> {
    let first = after_variables(module);
    let (entry, body) = (first.split_before(), first.block());
    let [watch, inherit, relay, skip] = [(); 4].map(|()| body.insert_before());
    let watched = offset_of!(LaunchHeader, watched);

    let builder = Builder::at_end(entry);
    let first_slots = header_field(&builder, watched, 32);
    builder.branch(builder.compare(IntPredicate::Ne, first_slots, module.u32(0)), watch, body);

    let builder = Builder::at_end(watch);
    let failed = (0..WATCHED_SLOTS).fold(module.u32(0), |failed, index| {
        let word = builder.load(
            module.int(32),
            status_word(&builder, header_field(&builder, watched + 2 * index, 16)),
            4,
        );
        word.set_metadata("invariant.load", &[]);
        builder.binary(Opcode::Or, failed, word)
    });
    builder.branch(builder.compare(IntPredicate::Ne, failed, module.u32(0)), inherit, relay);

    let builder = Builder::at_end(inherit);
    builder.store(module.u32(1), own_status_word(&builder), 4);
    builder.jump(skip);

    let builder = Builder::at_end(relay);
    let only_relays = header_field(&builder, offset_of!(LaunchHeader, relay), 32);
    builder.branch(builder.compare(IntPredicate::Ne, only_relays, module.u32(0)), skip, body);
    Builder::at_end(skip).ret(None);
    relay
}

/// Moves the entry block's `alloca`s to its start, and returns the first instruction after them.
pub(super) fn after_variables(module: &Module) -> Value<'_> {
    let entry = builtin::kernel(module).entry_block();
    let (variables, code): (Vec<_>, Vec<_>) =
        entry.instructions().into_iter().partition(|i| i.opcode() == Opcode::Alloca);
    let builder = Builder::before(code[0]);
    variables.into_iter().for_each(|variable| builder.take(variable));
    code[0]
}
