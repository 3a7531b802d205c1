//! Finds the integer arguments that would make a kernel faster if they were constants. The runtime compiles the kernel
//! again for those that stay the same over many launches.
//!
//! They are those that give a divisor, a shift amount, a stride, a loop's trip count or a branch's condition. A value
//! that is only added or compared costs as little in a parameter as in an instruction. Addresses and floats never count.

use std::collections::{BTreeMap, HashSet};

use sycl_abi::launch::LaunchHeader;

use super::cfg::{Cfg, reverse_post_order};
use super::{cycles, folding};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{IntPredicate, Module, Opcode, TypeKind, Value};

/// A driver takes too long over a larger kernel. An exiting process would have to wait for it.
const MAX_INSTRUCTIONS: usize = 10_000;

/// Some bytes of a word of the launch block.
#[derive(Clone, Copy)]
pub(crate) struct Integer {
    pub(crate) offset: u32,
    pub(crate) mask: u64,
}

/// Needs an optimised kernel whose arguments are launch words, and whose failures are not yet lowered.
pub(crate) fn of(module: &Module) -> Vec<Integer> {
    let cfg = Cfg::of(builtin::kernel(module));
    let code: Vec<_> = cfg.blocks.iter().flat_map(|block| block.instructions()).collect();
    if code.len() > MAX_INSTRUCTIONS {
        return Vec::new();
    }
    let loops = cycles::cycles(&cfg, &(0..cfg.blocks.len()).collect(), |_, _| false);
    let in_loops: HashSet<_> = loops.into_iter().flatten().map(|it| cfg.blocks[it]).collect();
    let invariant = Invariant::of(&code);
    let wanted =
        code.iter().flat_map(|&it| invariant.wanted_by(it, in_loops.contains(&it.block())));
    let mut words = BTreeMap::<_, Vec<u64>>::new();
    for (offset, mask) in demanded_words(wanted.filter(|it| invariant.0.contains(it))) {
        // Integers that overlap are one.
        let masks = words.entry(offset).or_default();
        let mask = masks.extract_if(.., |other| *other & mask != 0).fold(mask, |a, b| a | b);
        masks.insert(masks.partition_point(|&other| other < mask), mask);
    }
    let integers =
        |(offset, masks): (_, Vec<_>)| masks.into_iter().map(move |mask| Integer { offset, mask });
    words.into_iter().flat_map(integers).collect()
}

/// The integer instructions that depend only on constants, and on arguments that are not addresses.
struct Invariant<'m>(HashSet<Value<'m>>);

impl<'m> Invariant<'m> {
    /// `code` is in reverse post-order.
    fn of(code: &[Value<'m>]) -> Self {
        let (addresses, mut invariant) = (address_words(code), Self(HashSet::new()));
        for &value in code {
            let is_invariant = match word_offset(value) {
                Some(offset) => offset >= LaunchHeader::SIZE && !addresses.contains(&offset),
                None => {
                    // A struct is the result of arithmetic with overflow.
                    let is_integer =
                        matches!(value.ty().kind(), TypeKind::Int(_) | TypeKind::Struct);
                    folding::is_specialised(value)
                        || is_integer
                            && folding::is_pure(value)
                            && value.operands().iter().all(|&it| invariant.has(it))
                }
            };
            if is_invariant {
                invariant.0.insert(value);
            }
        }
        invariant
    }

    fn has(&self, value: Value<'m>) -> bool {
        value.is_constant() || self.0.contains(&value)
    }

    /// The values that would make `user` cheaper, if they are invariant and were constants.
    fn wanted_by(&self, user: Value<'m>, is_in_loop: bool) -> Vec<Value<'m>> {
        use Opcode::*;
        match user.opcode() {
            UDiv | SDiv | URem | SRem if self.has(user) && !user.operand(1).is_constant() => {
                vec![user]
            }
            _ if self.has(user) => Vec::new(),
            UDiv | SDiv | URem | SRem | Shl | LShr | AShr => vec![user.operand(1)],
            Mul if is_in_loop || user.ty().bits() > 32 => user.operands(),
            Select if is_in_loop => vec![user.operand(0)],
            Br | Switch if !is_check(user) => user.condition().into_iter().collect(),
            ICmp if is_in_loop && !user.users().into_iter().all(is_check) => {
                let of_side = |side| self.trip_count(user.operand(side), user.operand(1 - side));
                (0..2).flat_map(of_side).collect()
            }
            _ => Vec::new(),
        }
    }

    /// If `counter` is an induction variable: its start, its step and the terms of its `bound`.
    fn trip_count(&self, counter: Value<'m>, bound: Value<'m>) -> Vec<Value<'m>> {
        use Opcode::{Add, Freeze, GetElementPtr, Or, Phi, SExt, Sub, Trunc, ZExt};
        let terms = |it: Value<'m>| match it.opcode() {
            Add | Sub | Or | GetElementPtr | Trunc | ZExt | SExt | Freeze if !self.has(it) => {
                it.operands()
            }
            _ => Vec::new(),
        };
        let mut found = Vec::new();
        for phi in reverse_post_order(counter, terms).into_iter().filter(|it| it.opcode() == Phi) {
            let parts: Vec<_> =
                phi.operands().into_iter().flat_map(|it| reverse_post_order(it, terms)).collect();
            if parts.contains(&phi) {
                found.extend(parts.into_iter().chain(reverse_post_order(bound, terms)));
            }
        }
        found
    }
}

/// Whether this is a branch to a failure. Such a check saves next to nothing by folding.
fn is_check(branch: Value<'_>) -> bool {
    let fails = |end: Value<'_>| end.opcode() == Opcode::Unreachable;
    branch.opcode() == Opcode::Br
        && branch.block().successors().into_iter().any(|block| fails(block.terminator()))
}

fn word_offset(call: Value<'_>) -> Option<u32> {
    let is_word = Builtin::called_by(call) == Some(Builtin::LaunchWord);
    is_word.then(|| call.operand(0).as_u64())?.map(|offset| offset as u32)
}

/// The offsets of the launch words that become pointers.
fn address_words(code: &[Value<'_>]) -> HashSet<u32> {
    use Opcode::{Add, And, Freeze, IntToPtr, LShr, Or, Phi, Select, Shl, Trunc, ZExt};
    let mut pending: Vec<_> = code.iter().copied().filter(|it| it.opcode() == IntToPtr).collect();
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        if seen.insert(value) && value.ty().int_bits().is_none_or(|bits| bits >= 64) {
            match value.opcode() {
                IntToPtr | Add | And | Or | Shl | LShr | Trunc | ZExt | Freeze | Phi => {
                    pending.extend(value.operands());
                }
                Select => pending.extend(&value.operands()[1..]),
                _ => {}
            }
        }
    }
    seen.into_iter().filter_map(word_offset).collect()
}

/// The launch words that `values` are computed from, with a mask of whole bytes for each way that one is used.
fn demanded_words<'m>(values: impl Iterator<Item = Value<'m>>) -> Vec<(u32, u64)> {
    let mut pending: Vec<_> = values.map(|value| (value, u64::MAX)).collect();
    let (mut seen, mut words) = (HashSet::new(), Vec::new());
    while let Some((value, mask)) = pending.pop() {
        if mask == 0 || value.is_constant() || !seen.insert((value, mask)) {
            continue;
        }
        let bytes = u64::from_le_bytes(mask.to_le_bytes().map(|it| if it == 0 { 0 } else { 0xff }));
        match word_offset(value) {
            Some(offset) => words.push((offset, bytes)),
            None => pending.extend(
                value.operands().into_iter().map(|it| (it, demanded_bits(value, mask, it))),
            ),
        }
    }
    words
}

/// The bits of `operand` on which the bits `mask` of its `user` depend. Wider integers than 64 bits count as a whole.
pub(crate) fn demanded_bits<'m>(user: Value<'m>, mask: u64, operand: Value<'m>) -> u64 {
    use Opcode::*;
    let all = |it: Value<'_>| {
        it.ty().int_bits().filter(|&bits| bits <= 64).map(|bits| u64::MAX >> (64 - bits))
    };
    let (Some(result), Some(whole)) = (all(user), all(operand)) else { return u64::MAX };
    let (mask, constant) = (mask & result, user.operands().get(1).and_then(|it| it.as_u64()));
    whole
        & match (user.opcode(), constant) {
            (Trunc | ZExt | Freeze | Or | Xor, _) => mask,
            (And, _) => mask & constant.unwrap_or(u64::MAX),
            (Shl, Some(amount @ ..64)) => mask >> amount,
            (LShr, Some(amount @ ..64)) => mask << amount,
            (AShr, Some(amount @ ..64)) => mask << amount | whole ^ whole >> 1,
            (Add | Sub | Mul, _) => u64::MAX.checked_shr(mask.leading_zeros()).unwrap_or(0),
            // This is how LLVM tests the high half of a word.
            (ICmp, Some(0xffff_ffff)) if user.int_predicate() == IntPredicate::Ugt => {
                u64::MAX << 32
            }
            (ICmp, Some(0x1_0000_0000)) if user.int_predicate() == IntPredicate::Ult => {
                u64::MAX << 32
            }
            _ => u64::MAX,
        }
}
