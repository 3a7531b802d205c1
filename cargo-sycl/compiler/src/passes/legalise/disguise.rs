//! Hides from a driver the values that it would miscompile, by mixing in a zero that it cannot know.
//!
//! Needs what [`scalars`](super::scalars()) leaves. It must run once, since a second zero would cancel the first.

use std::collections::HashSet;

use super::term::Term;
use crate::analysis::cfg::Cfg;
use crate::analysis::cycles;
use crate::diagnostic::Result;
use crate::llvm::{IntPredicate, Machine, Module, Opcode, Value};

pub(crate) fn disguise(module: &mut Module, machine: &Machine) -> Result<()> {
    module.definitions().into_iter().for_each(disguise_in);
    // This leaves one copy of the zero.
    Ok(module.run("function(early-cse)", Some(machine))?)
}

fn disguise_in(function: Value<'_>) {
    for (comparison, side) in tests_for_wrapping(function) {
        let counter = Term::before(comparison, comparison.operand(side));
        comparison.set_operand(side, counter.disguised().value);
    }
    for instruction in function.instructions() {
        if ![is_wide_division, may_negate_16_bits, may_isolate_a_bit]
            .iter()
            .any(|is| is(instruction))
        {
            continue;
        }
        let disguised = match Term::inputs(instruction)[..] {
            [a, b] if instruction.opcode() == Opcode::And && b.value.is_constant() => {
                (a & b).disguised_again()
            }
            [a, b] => a.binary(instruction.opcode(), b).disguised(),
            [a] => (a & 1).disguised_again().compare(IntPredicate::Ne, 0),
            _ => continue,
        };
        instruction.replace(disguised.value);
    }
}

/// NVIDIA's drivers take the negation of -32768 for 32768 in what follows. A difference may become a negation.
fn may_negate_16_bits(instruction: Value<'_>) -> bool {
    instruction.opcode() == Opcode::Sub && instruction.ty().int_bits() == Some(16)
}

/// NVIDIA's Vulkan driver takes two loads for one if their addresses differ only in the dividend of a
/// 64-bit quotient or remainder.
fn is_wide_division(instruction: Value<'_>) -> bool {
    use Opcode::{SDiv, SRem, UDiv, URem};
    matches!(instruction.opcode(), UDiv | URem | SDiv | SRem) && instruction.ty().bits() == 64
}

/// Whether a driver may come to see `x & 1` in `instruction`.
///
/// The LLVM in NVIDIA's Vulkan driver turns `(x & 1) * y` into a choice on `x` truncated to one bit, and its
/// code generator then tests other bits of `x` too. The product may be one that the driver forms itself,
/// from a sum or a choice, so the bit is hidden where it is made. An operand that is no constant here may
/// become one there, by specialisation or unrolling.
fn may_isolate_a_bit(instruction: Value<'_>) -> bool {
    let Some(bits) = instruction.ty().int_bits() else { return false };
    let right = || instruction.operand(1).as_u64();
    match instruction.opcode() {
        Opcode::Trunc => bits == 1,
        _ if bits == 1 => false,
        Opcode::And => match instruction.operands().iter().find_map(|it| it.as_u64()) {
            Some(mask) => mask == 1,
            // If the mask turned out even, a comparison would tell the driver what the zero is.
            None => instruction.users().iter().any(|user| user.opcode() != Opcode::ICmp),
        },
        Opcode::URem | Opcode::SRem => right().is_none_or(|divisor| divisor == 2),
        // The translator keeps a narrow integer in a word, under a mask.
        Opcode::LShr | Opcode::AShr
            if bits < 32 || instruction.operand(0).opcode() == Opcode::Shl =>
        {
            right().is_none_or(|amount| amount == u64::from(bits - 1))
        }
        _ => false,
    }
}

/// The comparisons of a sum that a loop advances with the value that it started from, and the sum's side.
///
/// NVIDIA's Vulkan driver takes a loop that ends at `a + k < a`, the test for overflow, to end after one turn.
fn tests_for_wrapping(function: Value<'_>) -> Vec<(Value<'_>, usize)> {
    let (cfg, mut found) = (Cfg::of(function), Vec::new());
    for cycle in cycles::loops(&cfg, &(0..cfg.blocks.len()).collect()) {
        let inside: Vec<_> =
            cycle.blocks.iter().flat_map(|&it| cfg.blocks[it].instructions()).collect();
        let varying: HashSet<_> = inside.iter().copied().collect();
        for comparison in inside.into_iter().filter(|&it| orders_integers(it)) {
            let is_sum = |&side: &usize| {
                let (sum, start) = (comparison.operand(side), comparison.operand(1 - side));
                varying.contains(&sum)
                    && !varying.contains(&start)
                    && !start.is_constant()
                    && has_term(sum, start)
            };
            let test = (0..2).find(is_sum).map(|side| (comparison, side));
            found.extend(test.filter(|test| !found.contains(test)));
        }
    }
    found
}

fn orders_integers(instruction: Value<'_>) -> bool {
    instruction.opcode() == Opcode::ICmp
        && !matches!(instruction.int_predicate(), IntPredicate::Eq | IntPredicate::Ne)
        && instruction.operand(0).ty().int_bits().is_some()
}

/// Whether `term` is among what is added up, through any number of turns, to make `sum`.
fn has_term<'m>(sum: Value<'m>, term: Value<'m>) -> bool {
    use Opcode::{Add, Freeze, Or, Phi, SExt, Sub, Trunc, ZExt};
    let (mut seen, mut pending) = (HashSet::new(), vec![sum]);
    while let Some(value) = pending.pop() {
        if seen.insert(value)
            && matches!(value.opcode(), Add | Sub | Or | Phi | Trunc | ZExt | SExt | Freeze)
        {
            pending.extend(value.operands());
        }
    }
    seen.contains(&term)
}
