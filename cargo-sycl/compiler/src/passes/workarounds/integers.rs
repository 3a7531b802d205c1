//! Hides the integers that NVIDIA's Vulkan driver would miscompile.
//!
//! Needs what [`scalars`](crate::passes::legalise::scalars()) leaves.

use std::collections::HashSet;

use crate::analysis::cfg::{Cfg, reverse_post_order};
use crate::analysis::cycles::{self, Loop};
use crate::analysis::folding;
use crate::ir::builtin::Builtin;
use crate::ir::term::Term;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Builder, IntPredicate, Opcode, Space, Value};
use crate::passes::legalise::opaque::Zero;

pub(super) fn run(function: Value<'_>, workarounds: Workarounds) {
    let instructions_if =
        |flag| if workarounds.contains(flag) { function.instructions() } else { Vec::new() };
    let absolutes = instructions_if(Workarounds::ABS_AS_MAX).into_iter();
    absolutes.filter(|it| it.calls_prefix("llvm.abs.")).for_each(write_as_maximum);

    // These look at how values are computed, so they come before any is hidden.
    let cfg = Cfg::of(function);
    let loops = cycles::loops(&cfg, &(0..cfg.blocks.len()).collect());
    let mut writes = instructions_if(Workarounds::HIDE_STORE_INDICES);
    writes.retain(|&it| may_choose_an_element(it, &cfg, &loops));
    let sums = match workarounds.contains(Workarounds::HIDE_WRAPPING_SUMS) {
        true => tests_for_wrapping(&cfg, &loops),
        false => Vec::new(),
    };
    let bounds = instructions_if(Workarounds::HIDE_SHIFT_BOUNDS).into_iter();
    let bounds: Vec<_> = bounds.filter_map(bound_of_a_shift).collect();

    function.instructions().into_iter().for_each(|it| hide_one(it, workarounds));
    sums.into_iter().for_each(|(test, side)| hide_operand(test, side, Zero::Sum));
    bounds.into_iter().for_each(|(test, side)| hide_operand(test, side, Zero::Idiom));
    writes.into_iter().for_each(hide_index);
}

fn hide_one(instruction: Value<'_>, workarounds: Workarounds) {
    let needs = |flag, test: fn(Value<'_>) -> bool| workarounds.contains(flag) && test(instruction);
    if needs(Workarounds::HIDE_NARROW_NEGATIONS, may_negate_narrow_integer)
        || needs(Workarounds::HIDE_SINGLE_BITS, may_isolate_a_bit)
        || needs(Workarounds::HIDE_NARROW_LOADS, loads_narrow_integer)
    {
        hide_result(instruction);
    } else if needs(Workarounds::HIDE_SINGLE_BITS, may_mask_with_one) {
        // The mask is the constant, if there is one, and otherwise either operand.
        let constant = instruction.operands().iter().position(|it| it.is_constant());
        for mask in constant.map_or(0..2, |at| at..at + 1) {
            if !is_made_of_ballots(instruction.operand(mask)) {
                hide_operand(instruction, mask, Zero::Operand);
            }
        }
    } else if needs(Workarounds::HIDE_SINGLE_BITS, truncates_to_a_bit) {
        let word = Term::before(instruction, instruction.operand(0));
        let bit = word & word.constant(1u8).opaque(Zero::Operand);
        instruction.replace(bit.compare(IntPredicate::Ne, 0).value);
    } else if needs(Workarounds::HIDE_64_BIT_CONVERSIONS, converts_to_64_bits) {
        hide_conversion(instruction);
    } else if needs(Workarounds::HIDE_INTEGER_IDIOMS, may_saturate) {
        hide_operand(instruction, 1, Zero::Idiom);
    } else if needs(Workarounds::HIDE_INTEGER_IDIOMS, stores_packed_byte) {
        hide_operand(instruction, 0, Zero::Operand);
    } else if needs(Workarounds::HIDE_PARTIAL_SUB_GROUP_WIDTH, is_sub_group_width) {
        hide_width(instruction);
    } else if workarounds.contains(Workarounds::HIDE_LARGE_FACTORS) {
        for factor in factors_that_may_look_negative(instruction) {
            hide_operand(instruction, factor, Zero::Idiom);
        }
    }
}

fn truncates_to_a_bit(cast: Value<'_>) -> bool {
    cast.opcode() == Opcode::Trunc && cast.ty().int_bits() == Some(1)
}

fn is_sub_group_width(call: Value<'_>) -> bool {
    Builtin::called_by(call) == Some(Builtin::SubGroupWidth)
}

fn hide_index(write: Value<'_>) {
    let (module, pointer) = (write.module(), write.accessed_pointer().expect("it is an access"));
    let zero = Term::before(write, module.u32(0)).opaque(Zero::Index);
    let disguised = Builder::before(write).element(module.int(32), pointer, zero.value);
    write.replace_operand(pointer, disguised);
}

/// The zeros of two results would cancel where they meet in the operation that mixed them in.
fn hide_result(instruction: Value<'_>) {
    let result = Term::after(instruction);
    let (added, others): (Vec<_>, _) =
        instruction.users().into_iter().partition(|&user| leads_to_xor(user));
    for (users, operation) in [(added, Opcode::Add), (others, Opcode::Xor)] {
        if !users.is_empty() {
            let disguised = result.opaque_by(operation, Zero::Result).value;
            users.into_iter().for_each(|user| user.replace_operand(instruction, disguised));
        }
    }
}

/// A shift needs the high half, whatever uses its result.
fn hide_conversion(conversion: Value<'_>) {
    Term::wrap_result(conversion, |result| result >> result.constant(0u8).opaque(Zero::Idiom));
}

/// Whether `user` is an `xor`, or passes its operand on to one.
fn leads_to_xor(user: Value<'_>) -> bool {
    use Opcode::{Freeze, Phi, SExt, Select, Trunc, Xor, ZExt};
    let passes_on =
        |it: Value<'_>| matches!(it.opcode(), Trunc | ZExt | SExt | Freeze | Phi | Select);
    let next = |it| if passes_on(it) { it.users() } else { Vec::new() };
    reverse_post_order(user, next).iter().any(|it| it.opcode() == Xor)
}

fn hide_operand(instruction: Value<'_>, index: usize, zero: Zero) {
    let operand = Term::before(instruction, instruction.operand(index));
    instruction.set_operand(index, operand.opaque(zero).value);
}

/// NVIDIA's Vulkan compiler may crash once it has unrolled the shuffles of a sub-group that is not full.
fn hide_width(call: Value<'_>) {
    let (builder, module) = (Builder::before(call), call.module());
    let ask =
        |builtin: Builtin, arguments: &[_]| Term::before(call, builtin.call(&builder, arguments));
    let [x, y, z] = [0, 1, 2].map(|axis| ask(Builtin::HardwareGroupSize, &[module.u32(axis)]));
    let width = ask(Builtin::SubGroupWidth, &[]);
    let all_are_full = ((x * y * z) & (width - 1)).compare(IntPredicate::Eq, 0);
    call.replace(all_are_full.select(width, width.opaque(Zero::SubGroupWidth)).value);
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
            && !folding::is_constant_once_unrolled(pointer, is_running)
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
        && folding::is_constant_once_specialised(difference.operand(1))
        && !folding::is_constant_once_specialised(difference)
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
            && !folding::is_constant_once_specialised(other)
            && match factor.as_u64() {
                Some(known) => harmful.contains(&known),
                None => folding::is_constant_once_specialised(factor) || folds_alone(),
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
    let may_fold_away = |it: Value<'_>| it.operands().into_iter().any(folding::may_become_constant);
    let sources = |it: Value<'m>| match it.opcode() {
        Trunc | SExt | Freeze | Phi | Select => it.operands(),
        Add | Sub | And | Or | Xor if may_fold_away(it) => it.operands(),
        _ => Vec::new(),
    };
    let may_shift = |it: &Value<'_>| match it.opcode() {
        Shl => {
            folding::may_be_constant(it.operand(1)) && !folding::is_constant_once_specialised(*it)
        }
        Mul => may_fold_away(*it) && !folding::is_constant_once_specialised(*it),
        _ => false,
    };
    let is_bound = |&side: &usize| {
        folding::may_be_constant(comparison.operand(side))
            && reverse_post_order(comparison.operand(1 - side), sources).iter().any(may_shift)
    };
    (0..2).find(is_bound).map(|side| (comparison, side))
}

/// It takes an absolute value to be never negative, which that of the least integer is.
fn write_as_maximum(absolute: Value<'_>) {
    let x = Term::before(absolute, absolute.operand(0));
    let negated = x.constant(0u8).opaque(Zero::Idiom) - x;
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
        && !folding::is_constant_once_specialised(instruction)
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
