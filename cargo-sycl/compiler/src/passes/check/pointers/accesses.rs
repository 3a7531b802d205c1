//! Inserts the run-time checks for accesses that the analysis could not decide, and updates shadow
//! memory on writes.

use std::collections::HashMap;

use sycl_abi::failure::{HOST_POINTER, Piece, Site, SourceLocation};

use super::shadow::{ELEMENTS, ShadowAddress, Shadows};
use super::{dereferenced_by, heaps, plan};
use crate::analysis::origin::Access;
use crate::analysis::points_to::WORD;
use crate::diagnostic::Frame;
use crate::ir::builtin::Builtin;
use crate::ir::sites::Sites;
use crate::llvm::{Builder, IntPredicate, Opcode, Value, common_alignment};
use crate::passes::check::refusal::call_path_to;

const ESCAPED: &str = "stored a reference or a pointer of the kernel's own in a buffer: it means \
    nothing on the host, so store the value, or an index, instead";

const FOREIGN_USE: &str = "followed a reference into the heap of another work-item: only that \
    work-item can reach it, so pass the value instead, or allocate it in group scope";

const FOREIGN_RELEASE: &str = "freed or resized memory that another work-item, or the group, \
    allocated: each has a heap of its own";

/// The shadow of a longer copy is checked by a loop.
const LONGEST_UNROLLED_COPY: u64 = 64;

pub(super) fn run(shadows: &Shadows<'_, '_>, sites: &mut Sites, kernel: Option<&SourceLocation>) {
    let plan = shadows.plan;
    let mut instrumenter = Instrumenter { shadows, sites, kernel, callers: HashMap::new() };
    for instruction in shadows.module.definitions().into_iter().flat_map(Value::instructions) {
        if plan.dereferences.contains(&instruction) {
            instrumenter.check_dereference(instruction);
        }
        if plan.escapes.contains(&instruction) {
            instrumenter.check_escape(instruction);
        }
        if plan.foreign_uses.contains(&instruction) {
            instrumenter.check_owner(instruction);
        }
        if shadows.allocates_with_shadow(instruction) {
            clear_block_shadow(instruction);
        }
        if plan.writes.contains(&instruction) {
            match heaps::freed_by(instruction) {
                Some(old) => move_block_shadow(shadows, instruction, old),
                None => write_shadow(shadows, instruction),
            }
        }
    }
}

/// The length of a `memcpy`, a `memmove` or a `memset`.
fn length_of(access: Value<'_>) -> Option<Value<'_>> {
    (access.opcode() == Opcode::Call && Access::of(access).written.is_some())
        .then(|| access.operand(2))
}

fn write_shadow<'m>(shadows: &Shadows<'_, 'm>, write: Value<'m>) {
    let builder = Builder::before(write);
    let Some(length) = length_of(write) else {
        // If the memory has no shadow this stores to the memory itself, which `write` then
        // overwrites.
        let to = shadows.shadow_address(&builder, write.operand(1)).address;
        builder.store(
            shadows.of(&builder, write.operand(0)),
            to,
            write.alignment().min(WORD as u32),
        );
        return;
    };
    let aligned = |shadow: &ShadowAddress<'m>, side| {
        (shadow.address, write.argument_alignment(side).min(WORD as u32))
    };
    let length_if = |condition| builder.select(condition, length, length.ty().zero());
    let to = shadows.shadow_address(&builder, write.operand(0));
    let mut is_cleared = to.exists;
    if plan::writes_addresses(shadows.points_to, write) {
        let from = shadows.shadow_address(&builder, write.operand(1));
        let is_copied = builder.binary(Opcode::And, to.exists, from.exists);
        let may_overlap = write.calls_prefix("llvm.memmove");
        builder.copy_bytes([aligned(&to, 0), aligned(&from, 1)], length_if(is_copied), may_overlap);
        is_cleared = builder.binary(Opcode::Xor, to.exists, is_copied);
    }
    builder.fill_with_zeros(aligned(&to, 0), length_if(is_cleared));
}

/// Clears what earlier blocks left in the shadow of a new one.
fn clear_block_shadow(call: Value<'_>) {
    let builder = Builder::after(call);
    let exists = builder.compare(IntPredicate::Ne, call, call.ty().zero());
    let distance = Builtin::HeapShadow.call(&builder, &[]);
    let shadow = builder.element(call.module().int(8), call, distance);
    builder.fill_with_zeros((shadow, WORD as u32), words_if(&builder, exists, call.operand(0)));
}

/// Makes the shadow of the block `old` follow it through a call that resizes it.
fn move_block_shadow<'m>(shadows: &Shadows<'_, 'm>, call: Value<'m>, old: Value<'m>) {
    let (builder, byte) = (Builder::after(call), call.module().int(8));
    let from = shadows.shadow_address(&builder, old);
    let to = builder.element(byte, call, from.distance);
    let succeeded = builder.compare(IntPredicate::Ne, call, call.ty().zero());
    let exists = builder.binary(Opcode::And, from.exists, succeeded);
    let [size, new_size] = [1, 3].map(|index| words_if(&builder, exists, call.operand(index)));
    let kept = builder.select(builder.compare(IntPredicate::Ult, size, new_size), size, new_size);
    builder.copy_bytes([to, from.address].map(|it| (it, WORD as u32)), kept, true);
    let added = builder.binary(Opcode::Sub, new_size, kept);
    builder.fill_with_zeros((builder.element(byte, to, kept), WORD as u32), added);
}

/// The size of a block of `bytes`, which is whole words, or zero unless `condition`.
fn words_if<'m>(builder: &Builder<'m>, condition: Value<'m>, bytes: Value<'m>) -> Value<'m> {
    let module = builder.module();
    let bytes = builder.select(condition, bytes, module.u64(0));
    let past = builder.binary(Opcode::Add, bytes, module.u64(WORD - 1));
    builder.binary(Opcode::And, past, module.u64(!(WORD - 1)))
}

struct Instrumenter<'a, 'm> {
    shadows: &'a Shadows<'a, 'm>,
    sites: &'a mut Sites,
    kernel: Option<&'a SourceLocation>,
    /// For each function, the innermost line of user code on a call path to it.
    callers: HashMap<Value<'m>, Option<SourceLocation>>,
}

impl<'m> Instrumenter<'_, 'm> {
    fn check_dereference(&mut self, instruction: Value<'m>) {
        let (shadows, zero) = (self.shadows, self.shadows.module.u64(0));
        for (pointer, what) in dereferenced_by(instruction) {
            if !shadows.points_to.pointer(pointer).may_be_from_host {
                continue;
            }
            let builder = Builder::before(instruction);
            let mut fails = builder.compare(IntPredicate::Eq, shadows.tag(&builder, pointer), zero);
            if let Some(length) = length_of(instruction) {
                let has_bytes = builder.compare(IntPredicate::Ne, length, length.ty().zero());
                fails = builder.binary(Opcode::And, fails, has_bytes);
            }
            let message = format!(
                "followed a {what} that the kernel captured or read from a buffer: \
                 {HOST_POINTER}, so pass the value, or an index, instead"
            );
            self.fail_if(fails, instruction, message);
        }
    }

    /// Any work-item may use the group's blocks, but only a block's owner may free it.
    fn check_owner(&mut self, instruction: Value<'m>) {
        let (shadows, freed) = (self.shadows, heaps::freed_by(instruction));
        for pointer in Access::of(instruction).pointers().chain(freed) {
            if heaps::blocks(&shadows.points_to.pointer(pointer)).next().is_none() {
                continue;
            }
            let builder = Builder::before(instruction);
            let is_positive = |it: Value<'m>| builder.compare(IntPredicate::Ne, it, it.ty().zero());
            let (is_block, owner) = shadows.owner(&builder, pointer);
            let is_other =
                builder.compare(IntPredicate::Ne, owner, Builtin::HeapOwner.call(&builder, &[]));
            let (applies, message) = match freed {
                Some(_) => (is_block, FOREIGN_RELEASE),
                None => (is_positive(owner), FOREIGN_USE),
            };
            let conditions = [applies].into_iter().chain(length_of(instruction).map(is_positive));
            let fails = conditions.fold(is_other, |all, it| builder.binary(Opcode::And, all, it));
            self.fail_if(fails, instruction, message.into());
        }
    }

    fn check_escape(&mut self, write: Value<'m>) {
        let (shadows, builder) = (self.shadows, Builder::before(write));
        let length = length_of(write);
        let tag = shadows.tag(&builder, write.operand(usize::from(length.is_none())));
        let is_buffer = builder.compare(IntPredicate::Eq, tag, shadows.module.u64(ELEMENTS));
        let shadow = match length.map(|length| (length, length.as_u64())) {
            None => shadows.of(&builder, write.operand(0)),
            Some((_, Some(bytes @ ..=LONGEST_UNROLLED_COPY))) => {
                let from = (write.operand(1), write.argument_alignment(1));
                shadows.load(&builder, from, bytes, shadows.points_to.written(write))
            }
            Some((length, bytes)) => {
                let from = shadows.shadow_address(&builder, write.operand(1));
                let is_read = builder.binary(Opcode::And, is_buffer, from.exists);
                let length = builder.select(is_read, length, length.ty().zero());
                // Use wide loads: a driver may unroll the loop, and takes minutes to compile a load
                // for each byte.
                let alignment = u64::from(write.argument_alignment(1)).min(WORD);
                let unit = common_alignment(alignment, bytes.unwrap_or(1)) as u32;
                or_reduce(write, from.address, length, unit)
            }
        };
        let builder = Builder::before(write);
        let is_address = builder.compare(IntPredicate::Ne, shadow, shadow.ty().zero());
        self.fail_if(builder.binary(Opcode::And, is_buffer, is_address), write, ESCAPED.into());
    }

    fn fail_if(&mut self, condition: Value<'m>, before: Value<'m>, message: String) {
        let function = before.block().function();
        let caller =
            || call_path_to(function).into_iter().rev().find_map(Frame::innermost_user_location);
        let location = Frame::innermost_user_location(before)
            .or_else(|| self.callers.entry(function).or_insert_with(caller).clone())
            .or_else(|| self.kernel.cloned());
        let site = self.sites.add(Site { location, message: vec![Piece::Text(message)] });

        let (head, failure) = (before.split_before(), function.append_block());
        Builder::at_end(head).branch(condition, failure, before.block());
        let builder = Builder::at_end(failure).at(before.location());
        Builtin::Fail.call(&builder, &[function.module().u32(site)]);
        builder.unreachable();
    }
}

/// Inserts a loop `before` an instruction that ORs together `length` bytes from `start`, `unit`
/// bytes at a time.
fn or_reduce<'m>(before: Value<'m>, start: Value<'m>, length: Value<'m>, unit: u32) -> Value<'m> {
    let (byte, ty) = (before.module().int(8), before.module().int(8 * unit));
    let (head, rest) = (before.split_before(), before.block());
    let [test, body] = [(); 2].map(|()| rest.insert_before());
    Builder::at_end(head).jump(test);

    let builder = Builder::at_end(test);
    let [index, union] = [length.ty(), ty].map(|ty| builder.phi(ty, &[(ty.zero(), head)]));
    builder.branch(builder.compare(IntPredicate::Ult, index, length), body, rest);

    let builder = Builder::at_end(body);
    let found = builder.load(ty, builder.element(byte, start, index), unit);
    union.add_incoming(builder.binary(Opcode::Or, union, found), body);
    index.add_incoming(builder.binary(Opcode::Add, index, length.ty().constant(unit)), body);
    builder.jump(test);
    // Unrolling would only slow down compilation.
    body.terminator().set_loop_property("llvm.loop.unroll.disable");
    union
}
