//! Tests the accesses that are in doubt, and has writes keep the shadows of objects up to date.

use std::collections::HashMap;

use sycl_abi::failure::{HOST_POINTER, Piece, Site, SourceLocation};

use super::shadow::{ELEMENTS, Place, Shadows};
use super::{followed_by, plan};
use crate::Frame;
use crate::analysis::origin::Access;
use crate::analysis::points_to::WORD;
use crate::ir::builtin::Builtin;
use crate::ir::sites::Sites;
use crate::llvm::{Builder, IntPredicate, Opcode, Value, common_alignment};
use crate::passes::check::refusal::way_to;

const EXPORTED: &str = "stored a reference or a pointer of the kernel's own in a buffer: it means \
    nothing on the host, so store the value, or an index, instead";

/// The shadow of a longer copy is tested by a loop.
const LONGEST_AT_ONCE: u64 = 64;

pub(super) fn run(shadows: &Shadows<'_, '_>, sites: &mut Sites, kernel: Option<&SourceLocation>) {
    let plan = shadows.plan;
    let mut tester = Tester { shadows, sites, kernel, callers: HashMap::new() };
    for instruction in shadows.module.definitions().into_iter().flat_map(Value::instructions) {
        if plan.follows.contains(&instruction) {
            tester.test_followed(instruction);
        }
        if plan.exports.contains(&instruction) {
            tester.test_written(instruction);
        }
        if plan.writes.contains(&instruction) {
            write_shadow(shadows, instruction);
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
        // If the memory has no shadow this goes to the memory itself, which `write` then puts right.
        let to = shadows.place(&builder, write.operand(1)).address;
        builder.store(
            shadows.of(&builder, write.operand(0)),
            to,
            write.alignment().min(WORD as u32),
        );
        return;
    };
    let aligned =
        |place: &Place<'m>, side| (place.address, write.argument_alignment(side).min(WORD as u32));
    let length_if = |condition| builder.select(condition, length, length.ty().zero());
    let to = shadows.place(&builder, write.operand(0));
    let mut is_cleared = to.exists;
    if plan::writes_addresses(shadows.flow, write) {
        let from = shadows.place(&builder, write.operand(1));
        let is_copied = builder.binary(Opcode::And, to.exists, from.exists);
        let may_overlap = write.calls_prefix("llvm.memmove");
        builder.copy_bytes([aligned(&to, 0), aligned(&from, 1)], length_if(is_copied), may_overlap);
        is_cleared = builder.binary(Opcode::Xor, to.exists, is_copied);
    }
    builder.fill_with_zeros(aligned(&to, 0), length_if(is_cleared));
}

struct Tester<'a, 'm> {
    shadows: &'a Shadows<'a, 'm>,
    sites: &'a mut Sites,
    kernel: Option<&'a SourceLocation>,
    /// For each function, the user's last line on the way to it.
    callers: HashMap<Value<'m>, Option<SourceLocation>>,
}

impl<'m> Tester<'_, 'm> {
    fn test_followed(&mut self, instruction: Value<'m>) {
        let (shadows, zero) = (self.shadows, self.shadows.module.u64(0));
        for (pointer, what) in followed_by(instruction) {
            if !shadows.flow.pointer(pointer).may_be_from_host {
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

    fn test_written(&mut self, write: Value<'m>) {
        let (shadows, builder) = (self.shadows, Builder::before(write));
        let length = length_of(write);
        let tag = shadows.tag(&builder, write.operand(usize::from(length.is_none())));
        let is_buffer = builder.compare(IntPredicate::Eq, tag, shadows.module.u64(ELEMENTS));
        let shadow = match length.map(|length| (length, length.as_u64())) {
            None => shadows.of(&builder, write.operand(0)),
            Some((_, Some(bytes @ ..=LONGEST_AT_ONCE))) => {
                let from = (write.operand(1), write.argument_alignment(1));
                shadows.load(&builder, from, bytes, shadows.flow.written(write))
            }
            Some((length, bytes)) => {
                let from = shadows.place(&builder, write.operand(1));
                let is_read = builder.binary(Opcode::And, is_buffer, from.exists);
                let length = builder.select(is_read, length, length.ty().zero());
                // A driver may unroll the loop, and then takes minutes to compile a load for each byte.
                let alignment = u64::from(write.argument_alignment(1)).min(WORD);
                let unit = common_alignment(alignment, bytes.unwrap_or(1)) as u32;
                union_of_units(write, from.address, length, unit)
            }
        };
        let builder = Builder::before(write);
        let is_address = builder.compare(IntPredicate::Ne, shadow, shadow.ty().zero());
        self.fail_if(builder.binary(Opcode::And, is_buffer, is_address), write, EXPORTED.into());
    }

    fn fail_if(&mut self, condition: Value<'m>, before: Value<'m>, message: String) {
        let function = before.block().function();
        let caller = || way_to(function).into_iter().rev().find_map(Frame::innermost_user_location);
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

/// The bitwise union of `length` bytes from `start`, `unit` at a time, found by a loop just `before` an instruction.
fn union_of_units<'m>(
    before: Value<'m>,
    start: Value<'m>,
    length: Value<'m>,
    unit: u32,
) -> Value<'m> {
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
    // Unrolled, it would only be slow to compile.
    body.terminator().set_loop_property("llvm.loop.unroll.disable");
    union
}
