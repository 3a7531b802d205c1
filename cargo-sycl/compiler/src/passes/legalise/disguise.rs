//! Hides from NVIDIA's Vulkan driver the values that it would miscompile, by mixing in an [opaque](super::opaque) zero.
//!
//! Needs what [`scalars`](super::scalars()) leaves. It must run once, since a second zero would cancel the first.

use std::collections::HashSet;

use super::opaque::Zero;
use super::term::Term;
use super::{conversions, division};
use crate::analysis::cfg::{Cfg, reverse_post_order};
use crate::analysis::cycles::{self, Loop};
use crate::analysis::folding;
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::llvm::{Builder, IntPredicate, Machine, Module, Opcode, Space, Value};

pub(crate) fn disguise(module: &mut Module, machine: &Machine) -> Result<()> {
    for function in module.definitions() {
        conversions::separate_conversions(function);
        conversions::keep_signs_of_zeros(function);
        let is_absolute = |it: &Value<'_>| it.calls_prefix("llvm.abs.");
        function.instructions().into_iter().filter(is_absolute).for_each(write_as_maximum);
        disguise_in(function);
        division::expand(function);
    }
    // This leaves one copy of each zero, and of each reciprocal.
    Ok(module.run("function(early-cse,dce)", Some(machine))?)
}

fn disguise_in(function: Value<'_>) {
    // These look at how values are made, so they come before any is disguised.
    let cfg = Cfg::of(function);
    let loops = cycles::loops(&cfg, &(0..cfg.blocks.len()).collect());
    let (mut writes, tests) = (function.instructions(), tests_for_wrapping(&cfg, &loops));
    let bounds: Vec<_> = function.instructions().into_iter().filter_map(bound_of_a_shift).collect();
    writes.retain(|&it| may_choose_an_element(it, &cfg, &loops));
    for instruction in function.instructions() {
        disguise_one(instruction);
    }
    for (comparison, side) in tests {
        disguise_operand(comparison, side, Zero::Sum);
    }
    for (comparison, side) in bounds {
        disguise_operand(comparison, side, Zero::Idiom);
    }
    writes.into_iter().for_each(disguise_index);
}

fn disguise_index(write: Value<'_>) {
    let (module, pointer) = (write.module(), write.accessed_pointer().expect("it is an access"));
    let zero = Term::before(write, module.u32(0)).disguised(Zero::Index);
    let disguised = Builder::before(write).element(module.int(32), pointer, zero.value);
    write.replace_operand(pointer, disguised);
}

fn disguise_one(instruction: Value<'_>) {
    let needs_result = [may_negate_narrow_integer, may_isolate_a_bit, loads_narrow_integer];
    if needs_result.iter().any(|test| test(instruction)) {
        disguise_result(instruction);
    } else if may_mask_with_one(instruction) {
        // The mask is the constant, if there is one, and otherwise either operand.
        let constant = instruction.operands().iter().position(|it| it.is_constant());
        for mask in constant.map_or(0..2, |at| at..at + 1) {
            if !is_made_of_ballots(instruction.operand(mask)) {
                disguise_operand(instruction, mask, Zero::Operand);
            }
        }
    } else if converts_to_64_bits(instruction) {
        disguise_conversion(instruction);
    } else if let factors @ [_, ..] = &factors_that_may_look_negative(instruction)[..] {
        factors.iter().for_each(|&factor| disguise_operand(instruction, factor, Zero::Idiom));
    } else if may_saturate(instruction) {
        disguise_operand(instruction, 1, Zero::Idiom);
    } else if stores_packed_byte(instruction) {
        disguise_operand(instruction, 0, Zero::Operand);
    } else if instruction.opcode() == Opcode::Trunc && instruction.ty().int_bits() == Some(1) {
        let word = Term::before(instruction, instruction.operand(0));
        let bit = word & word.constant(1u8).disguised(Zero::Operand);
        instruction.replace(bit.compare(IntPredicate::Ne, 0).value);
    } else if Builtin::called_by(instruction) == Some(Builtin::SubGroupWidth) {
        disguise_width(instruction);
    }
}

/// The zeros of two results would cancel where they meet in the operation that mixed them in.
fn disguise_result(instruction: Value<'_>) {
    let result = Term::after(instruction);
    let (added, others): (Vec<_>, _) =
        instruction.users().into_iter().partition(|&user| leads_to_xor(user));
    for (users, operation) in [(added, Opcode::Add), (others, Opcode::Xor)] {
        if !users.is_empty() {
            let disguised = result.disguised_by(operation, Zero::Result).value;
            users.into_iter().for_each(|user| user.replace_operand(instruction, disguised));
        }
    }
}

/// A shift needs the high half, whatever uses its result.
fn disguise_conversion(conversion: Value<'_>) {
    Term::wrap_result(conversion, |result| result >> result.constant(0u8).disguised(Zero::Idiom));
}

/// Whether `user` is an `xor`, or passes its operand on to one.
fn leads_to_xor(user: Value<'_>) -> bool {
    use Opcode::{Freeze, Phi, SExt, Select, Trunc, Xor, ZExt};
    let passes_on =
        |it: Value<'_>| matches!(it.opcode(), Trunc | ZExt | SExt | Freeze | Phi | Select);
    let next = |it| if passes_on(it) { it.users() } else { Vec::new() };
    reverse_post_order(user, next).iter().any(|it| it.opcode() == Xor)
}

fn disguise_operand(instruction: Value<'_>, index: usize, zero: Zero) {
    let operand = Term::before(instruction, instruction.operand(index));
    instruction.set_operand(index, operand.disguised(zero).value);
}

/// NVIDIA's Vulkan compiler may crash once it has unrolled the shuffles of a sub-group that is not full.
fn disguise_width(call: Value<'_>) {
    let (builder, module) = (Builder::before(call), call.module());
    let ask =
        |builtin: Builtin, arguments: &[_]| Term::before(call, builtin.call(&builder, arguments));
    let [x, y, z] = [0, 1, 2].map(|axis| ask(Builtin::HardwareGroupSize, &[module.u32(axis)]));
    let width = ask(Builtin::SubGroupWidth, &[]);
    let all_are_full = ((x * y * z) & (width - 1)).compare(IntPredicate::Eq, 0);
    call.replace(all_are_full.select(width, width.disguised(Zero::SubGroupWidth)).value);
}

/// NVIDIA's Vulkan driver keeps small arrays in registers. If the index of a store is a choice between two
/// constants, it may write to the wrong one. An index that follows the counters of the loops around it is no
/// such choice, and is left for unrolling to make a constant.
fn may_choose_an_element<'m>(access: Value<'m>, cfg: &Cfg<'m>, loops: &[Loop]) -> bool {
    let is_running = |header| {
        let (header, here) = (cfg.number(header), cfg.number(access.block()));
        header.zip(here).is_some_and(|(header, here)| {
            loops.iter().any(|it| it.entries.contains(&header) && it.blocks.contains(&here))
        })
    };
    // An atomic operation on a private array becomes a load and a store.
    access.accessed_pointer().is_some_and(|pointer| {
        access.opcode() != Opcode::Load
            && matches!(pointer.ty().space(), Some(Space::Private | Space::Generic))
            && !folding::follows_counters(pointer, is_running)
    })
}

/// That driver narrows the arithmetic on such a value, and then takes its register for extended with zeros when it
/// has the sign. And where the load takes a byte from a word, it may find a swap of bytes that it cannot do.
fn loads_narrow_integer(load: Value<'_>) -> bool {
    load.opcode() == Opcode::Load
        && is_narrow(load)
        && load.users().iter().any(|user| user.opcode() != Opcode::Store)
}

/// It may find such a swap in the shifts and masks that put bytes into a word, too.
fn stores_packed_byte(store: Value<'_>) -> bool {
    store.opcode() == Opcode::Store
        && store.operand(0).ty().int_bits() == Some(8)
        && !store.operand(0).is_constant()
        && store.operand(1).ty().space() != Some(Space::Global)
}

/// It takes the negation of -128 or -32768 for a positive number in what follows. A difference may become a negation.
fn may_negate_narrow_integer(instruction: Value<'_>) -> bool {
    instruction.opcode() == Opcode::Sub && is_narrow(instruction)
}

/// If only the low half of the result is used, it may convert to 32 bits instead, and that saturates.
fn converts_to_64_bits(cast: Value<'_>) -> bool {
    matches!(cast.opcode(), Opcode::FPToUI | Opcode::FPToSI) && cast.ty().int_bits() == Some(64)
}

/// It finds a saturating difference in `if x >= k { x - k } else { x }`, once `k` has become 1.
fn may_saturate(difference: Value<'_>) -> bool {
    difference.opcode() == Opcode::Sub
        && !difference.operand(1).is_constant()
        && folding::once_specialised(difference.operand(1))
        && !folding::once_specialised(difference)
        && difference.users().iter().any(|user| user.opcode() == Opcode::Select)
}

/// It multiplies in 32 bits if a 64-bit value has been extended with its sign, and takes a factor of 2^31 for
/// negative. These are the operands that may become such a factor, or the amount of a shift by as much.
fn factors_that_may_look_negative(product: Value<'_>) -> Vec<usize> {
    let (sides, harmful) = match product.opcode() {
        _ if product.ty().int_bits() != Some(64) => return Vec::new(),
        Opcode::Mul => (0..2, 1 << 31..1 << 32),
        Opcode::Shl => (1..2, 31..32),
        _ => return Vec::new(),
    };
    let may_look_negative = |&side: &usize| {
        let (factor, other) = (product.operand(side), product.operand(1 - side));
        // Unrolling makes constants of a loop's counters, and of their products too.
        let folds_alone =
            || folding::may_become_constant(factor) && !folding::may_become_constant(product);
        other.opcode() != Opcode::ZExt
            && !folding::once_specialised(other)
            && match factor.as_u64() {
                Some(known) => harmful.contains(&known),
                None => folding::once_specialised(factor) || folds_alone(),
            }
    };
    sides.filter(may_look_negative).collect()
}

/// It compares `x << n` with a constant in `n` fewer bits, and then loses the sign. This gives such a signed
/// comparison and the constant's side.
fn bound_of_a_shift<'m>(comparison: Value<'m>) -> Option<(Value<'m>, usize)> {
    use IntPredicate::{Sge, Sgt, Sle, Slt};
    use Opcode::{Add, And, Freeze, ICmp, Mul, Or, Phi, SExt, Select, Shl, Sub, Trunc, Xor};
    if comparison.opcode() != ICmp || !matches!(comparison.int_predicate(), Slt | Sle | Sgt | Sge) {
        return None;
    }
    let may_be_known = |it: Value<'_>| it.is_constant() || folding::may_become_constant(it);
    let may_fold_away = |it: Value<'_>| it.operands().into_iter().any(folding::may_become_constant);
    let sources = |it: Value<'m>| match it.opcode() {
        Trunc | SExt | Freeze | Phi | Select => it.operands(),
        Add | Sub | And | Or | Xor if may_fold_away(it) => it.operands(),
        _ => Vec::new(),
    };
    let may_shift = |it: &Value<'_>| match it.opcode() {
        Shl => may_be_known(it.operand(1)) && !folding::once_specialised(*it),
        Mul => may_fold_away(*it) && !folding::once_specialised(*it),
        _ => false,
    };
    let is_bound = |&side: &usize| {
        may_be_known(comparison.operand(side))
            && reverse_post_order(comparison.operand(1 - side), sources).iter().any(may_shift)
    };
    (0..2).find(is_bound).map(|side| (comparison, side))
}

/// It takes an absolute value to be never negative, which that of the least integer is.
fn write_as_maximum(absolute: Value<'_>) {
    let x = Term::before(absolute, absolute.operand(0));
    let negated = x.constant(0u8).disguised(Zero::Idiom) - x;
    absolute.replace(x.intrinsic("smax", &[negated]).value);
}

fn is_narrow(value: Value<'_>) -> bool {
    matches!(value.ty().int_bits(), Some(8 | 16))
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
        && !folding::once_specialised(instruction)
}

/// No driver can bound which lanes vote, so such a value may fold to no bits or to all, but never to one.
fn is_made_of_ballots(value: Value<'_>) -> bool {
    let combines = |it: Value<'_>| matches!(it.opcode(), Opcode::And | Opcode::Xor | Opcode::Phi);
    let is_part = |it: Value<'_>| {
        combines(it)
            || Builtin::called_by(it) == Some(Builtin::Ballot)
            || it.opcode() == Opcode::SExt && it.operand(0).ty().int_bits() == Some(1)
            || it.as_u64().is_some_and(|bits| bits == 0 || bits.count_ones() == it.ty().bits())
    };
    let (mut seen, mut pending) = (HashSet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        if !is_part(value) {
            return false;
        }
        if seen.insert(value) && combines(value) {
            pending.extend(value.operands());
        }
    }
    true
}

/// Whether it may turn this into [such an `and`](may_mask_with_one).
fn may_isolate_a_bit(instruction: Value<'_>) -> bool {
    let Some(bits) = instruction.ty().int_bits().filter(|&bits| bits > 1) else { return false };
    let right = || instruction.operand(1).as_u64();
    let may_leave_one_bit = || right().is_none_or(|amount| amount == u64::from(bits - 1));
    match instruction.opcode() {
        Opcode::URem | Opcode::SRem => right().is_none_or(|divisor| divisor == 2),
        // The translator keeps a narrow integer in a word, under a mask.
        Opcode::Shl | Opcode::LShr | Opcode::AShr if bits < 32 => may_leave_one_bit(),
        Opcode::LShr | Opcode::AShr if instruction.operand(0).opcode() == Opcode::Shl => {
            may_leave_one_bit()
        }
        _ => false,
    }
}

/// The comparisons of a sum that a loop advances with the value that it started from, and the sum's side.
///
/// NVIDIA's Vulkan driver takes a loop that ends at `a + k < a`, the test for overflow, to end after one turn.
fn tests_for_wrapping<'m>(cfg: &Cfg<'m>, loops: &[Loop]) -> Vec<(Value<'m>, usize)> {
    let mut found = Vec::new();
    for cycle in loops {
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
