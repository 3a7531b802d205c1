//! Merges neighbouring loads and stores of a buffer into accesses of up to 16 bytes.
//!
//! An element's type says little of its alignment, but a buffer's address is known at each launch. So this pass assumes
//! that the arguments which an address is made of are aligned, and returns those assumptions for the guard to test.
//!
//! Needs the kernel optimised, and its arguments still loaded from its parameter.

mod alignment;

use std::collections::BTreeMap;

use self::alignment::{Address, assumptions_for};
pub(crate) use self::alignment::{Aligned, Assumptions};
use crate::analysis::origin::Access;
use crate::ir::builtin::{self, Builtin};
use crate::ir::expr::Expr;
use crate::llvm::{Builder, Module, Opcode, Space, Type, TypeKind, Value};

/// The sizes of the merged accesses, in bytes.
const WIDTHS: [u64; 3] = [16, 8, 4];

/// A longer copy stays a loop.
const LONGEST_COPY: u64 = 128;

/// Adds to `aligned` what the merged accesses need, of the kinds that it `may_assume`.
pub(crate) fn run(module: &Module, may_assume: Assumptions, aligned: &mut Aligned) {
    let kernel = builtin::kernel(module);
    kernel.instructions().into_iter().for_each(expand_copy);
    for block in kernel.blocks() {
        for width in WIDTHS {
            // Merging erases loads, which another chunk's address may be made of.
            let mut chunks = chunks(&block.instructions(), width);
            chunks.retain(|chunk| {
                let needed = assumptions_for(&chunk.address, width, may_assume);
                for &(at, bytes) in needed.iter().flatten() {
                    aligned.insert(at, aligned.get(&at).map_or(bytes, |&known| bytes.max(known)));
                }
                needed.is_some()
            });
            chunks.into_iter().for_each(|chunk| chunk.merge(width));
        }
    }
}

fn is_in_buffer(pointer: Value<'_>) -> bool {
    pointer.ty().space() == Some(Space::Global)
}

/// Turns the copy of a struct from one buffer to another into loads and stores of its words.
fn expand_copy(copy: Value<'_>) {
    let is_copy = copy.calls_prefix("llvm.memcpy") || copy.calls_prefix("llvm.memmove");
    let Some(length) = is_copy.then(|| copy.operand(2).as_u64()).flatten() else { return };
    let is_in_words =
        length.is_multiple_of(4) && [0, 1].iter().all(|&side| copy.argument_alignment(side) >= 4);
    if length <= LONGEST_COPY
        && is_in_words
        && copy.operand(3).as_u64() == Some(0)
        && [0, 1].iter().all(|&side| is_in_buffer(copy.operand(side)))
    {
        let (builder, word) = (Builder::before(copy), copy.module().int(32));
        let at = |side, offset| builder.offset(copy.operand(side), offset);
        let words: Vec<_> = (0..length)
            .step_by(4)
            .map(|offset| (offset, builder.load(word, at(1, offset), 4)))
            .collect();
        words.into_iter().for_each(|(offset, word)| _ = builder.store(word, at(0, offset), 4));
        copy.erase();
    }
}

/// Loads or stores that can move together, and lie in bytes that are aligned if the variable part of `address` is.
struct Chunk<'m> {
    address: Address<'m>,
    /// Each access, in the order of the code, with its offset in the chunk.
    members: Vec<(Value<'m>, u64)>,
}

fn accessed_type(access: Value<'_>) -> Type<'_> {
    if access.opcode() == Opcode::Store { access.operand(0).ty() } else { access.ty() }
}

/// Whether `access` is a plain load or store of numbers in a buffer. A frozen load may race, and stays as it is.
fn can_merge(access: Value<'_>) -> bool {
    let is_number = |ty: Type<'_>| {
        matches!(ty.kind(), TypeKind::Int(8 | 16 | 32 | 64 | 128) | TypeKind::Float(32 | 64))
    };
    matches!(access.opcode(), Opcode::Load | Opcode::Store)
        && access.accessed_pointer().is_some_and(is_in_buffer)
        && access.ordering().is_none()
        && !access.is_volatile()
        && (is_invariant(access)
            || access.users().iter().all(|user| user.opcode() != Opcode::Freeze))
        && match accessed_type(access).kind() {
            TypeKind::Vector(lane, count) => is_number(lane) && count.is_power_of_two(),
            _ => is_number(accessed_type(access)),
        }
}

fn is_invariant(access: Value<'_>) -> bool {
    access.has_metadata("invariant.load")
}

/// The chunks of `width` bytes that the `code` of a block accesses in pieces.
fn chunks<'m>(code: &[Value<'m>], width: u64) -> Vec<Chunk<'m>> {
    // By the position of their first accesses. An open chunk can still take members.
    let (mut open, mut closed) = (BTreeMap::<usize, Chunk<'m>>::new(), Vec::new());
    for (position, &instruction) in code.iter().enumerate() {
        let address = can_merge(instruction)
            .then(|| instruction.accessed_pointer().map(Address::of))
            .flatten();
        let size = || accessed_type(instruction).store_size();
        let is_disturbed = |_: &usize, chunk: &mut Chunk<'m>| {
            let is_elsewhere = address
                .as_ref()
                .is_some_and(|it| chunk.is_apart_from(it, size(), instruction, width));
            conflicts(chunk.members[0].0, instruction) && !is_elsewhere
        };
        closed.extend(open.extract_if(.., is_disturbed).map(|(_, chunk)| chunk));
        let Some(mut address) = address else { continue };
        let offset = address.constant.rem_euclid(width.cast_signed()).cast_unsigned();
        address.constant = address.constant.wrapping_sub_unsigned(offset);
        let kind = |it: Value<'_>| (it.opcode(), is_invariant(it));
        if offset + size() <= width && offset.is_multiple_of(size()) {
            match open
                .values_mut()
                .find(|it| it.address == address && kind(it.members[0].0) == kind(instruction))
            {
                Some(chunk) => chunk.members.push((instruction, offset)),
                None => {
                    _ = open
                        .insert(position, Chunk { address, members: vec![(instruction, offset)] })
                }
            }
        }
    }
    closed
        .into_iter()
        .chain(open.into_values())
        .filter(|chunk| chunk.is_worth_merging(width))
        .collect()
}

/// Whether `access` may not be moved past `other`, unless they touch different bytes.
fn conflicts<'m>(access: Value<'m>, other: Value<'m>) -> bool {
    let Access { read, written } = Access::of(other);
    let may_be_buffer =
        |pointer: Value<'_>| matches!(pointer.ty().space(), Some(Space::Global | Space::Generic));
    let synchronises =
        other.ordering().is_some() || Builtin::called_by(other).is_some_and(|it| !it.is_pure());
    let reads =
        read.is_some_and(may_be_buffer) && !is_invariant(other) && access.opcode() == Opcode::Store;
    !is_invariant(access) && (synchronises || reads || written.is_some_and(may_be_buffer))
}

impl<'m> Chunk<'m> {
    /// Whether `access`, of `size` bytes at `address`, touches none of the bytes that matter. A store may join the others
    /// of its chunk.
    fn is_apart_from(
        &self,
        address: &Address<'m>,
        size: u64,
        access: Value<'m>,
        width: u64,
    ) -> bool {
        let start = i128::from(address.constant) - i128::from(self.address.constant);
        let misses = |offset: u64, length: u64| {
            start + i128::from(size) <= offset.into() || start >= (offset + length).into()
        };
        let misses_members =
            self.members.iter().all(|&(it, offset)| misses(offset, accessed_type(it).store_size()));
        // Loads move up to the first, so a store must also miss those that are yet to come.
        let is_load_chunk =
            self.members[0].0.opcode() == Opcode::Load && access.opcode() == Opcode::Store;
        address.terms == self.address.terms
            && if is_load_chunk { misses(0, width) } else { misses_members }
    }

    /// Stores must cover the chunk. Loads must have its first and last bytes, so that it lies in the buffer.
    fn is_worth_merging(&self, width: u64) -> bool {
        let bytes = |&(it, offset): &(Value<'_>, u64)| {
            ((1u32 << accessed_type(it).store_size()) - 1) << offset
        };
        let (covered, first) =
            (self.members.iter().map(bytes).fold(0, |all, it| all | it), self.members[0].0);
        let needed =
            if first.opcode() == Opcode::Store { (1 << width) - 1 } else { 1 | 1 << (width - 1) };
        covered & needed == needed
            && (self.members.len() > 1 || u64::from(first.alignment()) < width)
    }

    fn merge(self, width: u64) {
        let (first, last) = (self.members[0], self.members[self.members.len() - 1]);
        let is_store = first.0.opcode() == Opcode::Store;
        let (access, offset) = if is_store { last } else { first };
        let (builder, module) = (Builder::before(access), access.module());
        let pointer = access.accessed_pointer().expect("it is an access");
        let start = builder.element(module.int(8), pointer, module.u64(offset.wrapping_neg()));
        let ty = if width == 16 { module.int(32).vector(4) } else { module.int(8 * width as u32) };
        let whole = if is_store { ty.zero() } else { builder.load(ty, start, width as u32) };
        let mut whole = Expr::before(access, whole);
        // The chunk as lanes of a member's size, and the member's index among them.
        let lanes = |member: Value<'m>, offset: u64| {
            let size = accessed_type(member).store_size();
            (
                module.int(8 * size as u32).vector((width / size) as u32),
                module.u32((offset / size) as u32),
            )
        };
        if is_store {
            for &(store, offset) in &self.members {
                // Padding may be poison, which would spread to its neighbours.
                let ((lanes, lane), bits) =
                    (lanes(store, offset), whole.with(builder.freeze(store.operand(0))).to_bits());
                whole = whole.with(builder.with_lane(
                    whole.cast(Opcode::BitCast, lanes).value,
                    lane,
                    bits.value,
                ));
            }
            builder.store(whole.cast(Opcode::BitCast, ty).value, start, width as u32);
        } else {
            if is_invariant(access) {
                whole.value.set_metadata("invariant.load", &[]);
            }
            for &(load, offset) in &self.members {
                let (lanes, lane) = lanes(load, offset);
                let bits = builder.lane(whole.cast(Opcode::BitCast, lanes).value, lane);
                load.replace_uses(builder.cast(Opcode::BitCast, bits, load.ty()));
            }
        }
        self.members.into_iter().for_each(|(member, _)| member.erase());
    }
}
