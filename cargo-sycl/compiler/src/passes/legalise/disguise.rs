//! Hides from a driver the values that it would miscompile, by mixing in a zero that it cannot know.
//!
//! Needs what [`scalars`](super::scalars()) leaves. It must run once, since a second zero would cancel the first.

use std::collections::HashSet;

use super::term::Term;
use crate::analysis::cfg::Cfg;
use crate::analysis::cycles;
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::llvm::{Builder, IntPredicate, Machine, Module, Opcode, Value};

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
        let inputs = || Term::inputs(instruction);
        if Builtin::called_by(instruction) == Some(Builtin::SubGroupWidth) {
            disguise_width(instruction);
        } else if may_mask_with_one(instruction) {
            let has_constant = inputs().iter().any(|it| it.value.is_constant());
            for (index, input) in inputs().into_iter().enumerate() {
                if input.value.is_constant() == has_constant {
                    instruction.set_operand(index, input.disguised_as_operand().value);
                }
            }
        } else if instruction.opcode() == Opcode::Trunc && instruction.ty().int_bits() == Some(1) {
            let word = inputs()[0];
            let bit = word & word.constant(1u8).disguised_as_operand();
            instruction.replace(bit.compare(IntPredicate::Ne, 0).value);
        } else if [is_wide_division, may_negate_16_bits, may_isolate_a_bit]
            .iter()
            .any(|is| is(instruction))
            && let [a, b] = inputs()[..]
        {
            instruction.replace(a.binary(instruction.opcode(), b).disguised().value);
        }
    }
}

/// NVIDIA's Vulkan compiler may crash once it has unrolled the shuffles of a sub-group that is not full.
fn disguise_width(call: Value<'_>) {
    let (builder, module) = (Builder::before(call), call.module());
    let ask =
        |builtin: Builtin, arguments: &[_]| Term::before(call, builtin.call(&builder, arguments));
    let [x, y, z] = [0, 1, 2].map(|axis| ask(Builtin::HardwareGroupSize, &[module.u32(axis)]));
    let width = ask(Builtin::SubGroupWidth, &[]);
    let all_are_full = ((x * y * z) & (width - 1)).compare(IntPredicate::Eq, 0);
    call.replace(all_are_full.select(width, width.disguised()).value);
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

/// Whether a driver may come to see `x & 1` in this `and`.
///
/// NVIDIA's Vulkan driver miscompiles a truncation to one bit: it tests other bits too. Its LLVM makes one of
/// `(x & 1) * y`, which may be a product that it has formed itself, and of arithmetic of which only `& 1` is
/// used. An operand that is no constant here may become one there, by specialisation or unrolling.
fn may_mask_with_one(instruction: Value<'_>) -> bool {
    instruction.opcode() == Opcode::And
        && instruction.ty().int_bits().is_some_and(|bits| bits > 1)
        && instruction.operands().iter().find_map(|it| it.as_u64()).is_none_or(|mask| mask == 1)
}

/// Whether it may turn this into [such an `and`](may_mask_with_one).
fn may_isolate_a_bit(instruction: Value<'_>) -> bool {
    let Some(bits) = instruction.ty().int_bits().filter(|&bits| bits > 1) else { return false };
    let right = || instruction.operand(1).as_u64();
    match instruction.opcode() {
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
