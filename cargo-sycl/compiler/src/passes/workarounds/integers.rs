//! Hides, behind opaque zeros, the integer patterns that NVIDIA's Vulkan driver miscompiles. "The driver" here is that
//! one.
//!
//! Needs what [`scalars`](crate::passes::legalise::scalars()) leaves.

use std::collections::HashSet;

use crate::analysis::cfg::{Cfg, reverse_post_order};
use crate::analysis::cycles::{self, Loop};
use crate::analysis::folding;
use crate::ir::builtin::Builtin;
use crate::ir::expr::Expr;
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Builder, IntPredicate, Opcode, Space, Value};
use crate::transform::opaque::Zero;

pub(super) fn run(function: Value<'_>, workarounds: Workarounds) {
    let instructions_if =
        |flag| if workarounds.contains(flag) { function.instructions() } else { Vec::new() };
    let absolutes = instructions_if(Workarounds::ABS_AS_MAX).into_iter();
    absolutes.filter(|it| it.calls_prefix("llvm.abs.")).for_each(write_as_maximum);

    // These match on how values are computed, so they must run before any value is hidden.
    let cfg = Cfg::of(function);
    let loops = cycles::loops(&cfg, &(0..cfg.blocks.len()).collect());
    let mut writes = instructions_if(Workarounds::HIDE_STORE_INDICES);
    writes.retain(|&it| may_have_selected_index(it, &cfg, &loops));
    let sums = match workarounds.contains(Workarounds::HIDE_WRAPPING_SUMS) {
        true => tests_for_wrapping(&cfg, &loops),
        false => Vec::new(),
    };
    let bounds = instructions_if(Workarounds::HIDE_SHIFT_BOUNDS).into_iter();
    let bounds: Vec<_> = bounds.filter_map(bound_of_a_shift).collect();
    let swaps = instructions_if(Workarounds::HIDE_INTEGER_IDIOMS).into_iter();
    let mut shifts: Vec<_> = swaps.flat_map(shifts_that_may_swap_bytes).collect();
    // A second zero would cancel the first.
    let mut seen = HashSet::new();
    shifts.retain(|&shift| seen.insert(shift));

    function.instructions().into_iter().for_each(|it| hide_one(it, workarounds));
    shifts.into_iter().for_each(|shift| hide_operand(shift, 1, Zero::Idiom));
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
        let word = Expr::before(instruction, instruction.operand(0));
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

/// If `join` is the `or` of a left and a right shift, those whose amount may fold to a constant. With an amount of 8,
/// the driver would find a 16-bit byte swap.
fn shifts_that_may_swap_bytes<'m>(join: Value<'m>) -> Vec<Value<'m>> {
    use Opcode::{AShr, And, Freeze, LShr, Or, Shl, Trunc, ZExt};
    if join.opcode() != Or || join.ty().int_bits().is_none_or(|bits| bits < 16) {
        return Vec::new();
    }
    let sources = |it: Value<'m>| match it.opcode() {
        _ if it == join => it.operands(),
        And | Freeze | Trunc | ZExt => it.operands(),
        _ => Vec::new(),
    };
    let mut shifts = reverse_post_order(join, sources);
    shifts.retain(|it| matches!(it.opcode(), Shl | LShr | AShr));
    let has_both =
        shifts.iter().any(|it| it.opcode() == Shl) && shifts.iter().any(|it| it.opcode() != Shl);
    shifts.retain(|it| has_both && folding::may_become_constant(it.operand(1)));
    shifts
}

fn truncates_to_a_bit(cast: Value<'_>) -> bool {
    cast.opcode() == Opcode::Trunc && cast.ty().int_bits() == Some(1)
}

fn is_sub_group_width(call: Value<'_>) -> bool {
    Builtin::called_by(call) == Some(Builtin::SubGroupWidth)
}

fn hide_index(write: Value<'_>) {
    let (module, pointer) = (write.module(), write.accessed_pointer().expect("it is an access"));
    let zero = Expr::before(write, module.u32(0)).opaque(Zero::Index);
    let hidden = Builder::before(write).element(module.int(32), pointer, zero.value);
    write.replace_operand(pointer, hidden);
}

/// Mixes the zero in with an `add` for users that lead to an `xor`, and with an `xor` for the others. The zeros of two
/// results would cancel in the same operation that mixed them in.
fn hide_result(instruction: Value<'_>) {
    let result = Expr::after(instruction);
    let (added, others): (Vec<_>, _) =
        instruction.users().into_iter().partition(|&user| leads_to_xor(user));
    for (users, operation) in [(added, Opcode::Add), (others, Opcode::Xor)] {
        if !users.is_empty() {
            let hidden = result.opaque_by(operation, Zero::Result).value;
            users.into_iter().for_each(|user| user.replace_operand(instruction, hidden));
        }
    }
}

/// Shifts right by an opaque zero, which keeps the high half live whatever uses the result.
fn hide_conversion(conversion: Value<'_>) {
    Expr::wrap_result(conversion, |result| result >> result.constant(0u8).opaque(Zero::Idiom));
}

/// Whether `user` is an `xor`, or forwards its operand to one.
fn leads_to_xor(user: Value<'_>) -> bool {
    use Opcode::{Freeze, Phi, SExt, Select, Trunc, Xor, ZExt};
    let passes_on =
        |it: Value<'_>| matches!(it.opcode(), Trunc | ZExt | SExt | Freeze | Phi | Select);
    let next = |it| if passes_on(it) { it.users() } else { Vec::new() };
    reverse_post_order(user, next).iter().any(|it| it.opcode() == Xor)
}

fn hide_operand(instruction: Value<'_>, index: usize, zero: Zero) {
    let operand = Expr::before(instruction, instruction.operand(index));
    instruction.set_operand(index, operand.opaque(zero).value);
}

/// Implements [`Workarounds::HIDE_PARTIAL_SUB_GROUP_WIDTH`].
fn hide_width(call: Value<'_>) {
    let (builder, module) = (Builder::before(call), call.module());
    let ask =
        |builtin: Builtin, arguments: &[_]| Expr::before(call, builtin.call(&builder, arguments));
    let [x, y, z] = [0, 1, 2].map(|axis| ask(Builtin::HardwareGroupSize, &[module.u32(axis)]));
    let width = ask(Builtin::SubGroupWidth, &[]);
    let all_are_full = ((x * y * z) & (width - 1)).compare(IntPredicate::Eq, 0);
    call.replace(all_are_full.select(width, width.opaque(Zero::SubGroupWidth)).value);
}

/// Whether [`Workarounds::HIDE_STORE_INDICES`] applies to `access`. The driver keeps small arrays in registers, and
/// miscompiles an index that is selected between two constants. An index that depends only on the induction variables
/// of the enclosing loops is not one, and is left for unrolling to fold.
fn may_have_selected_index<'m>(access: Value<'m>, cfg: &Cfg<'m>, loops: &[Loop]) -> bool {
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

/// Whether [`Workarounds::HIDE_NARROW_LOADS`] applies. Where such a load extracts a byte from a word, the driver may
/// also match a byte swap that it cannot compile.
fn loads_narrow_integer(load: Value<'_>) -> bool {
    load.opcode() == Opcode::Load
        && is_narrow(load)
        && load.users().iter().any(|user| user.opcode() != Opcode::Store)
}

/// The driver may also match a byte swap in the shifts and masks that insert bytes into a word.
fn stores_packed_byte(store: Value<'_>) -> bool {
    store.opcode() == Opcode::Store
        && store.operand(0).ty().int_bits() == Some(8)
        && !store.operand(0).is_constant()
        && store.operand(1).ty().space() != Some(Space::Global)
}

/// Whether [`Workarounds::HIDE_NARROW_NEGATIONS`] applies. Any subtraction may fold to a negation.
fn may_negate_narrow_integer(instruction: Value<'_>) -> bool {
    instruction.opcode() == Opcode::Sub && is_narrow(instruction)
}

/// Whether [`Workarounds::HIDE_64_BIT_CONVERSIONS`] applies.
fn converts_to_64_bits(cast: Value<'_>) -> bool {
    matches!(cast.opcode(), Opcode::FPToUI | Opcode::FPToSI) && cast.ty().int_bits() == Some(64)
}

/// The driver matches a saturating subtraction in `if x >= k { x - k } else { x }`, once `k` has folded to 1.
fn may_saturate(difference: Value<'_>) -> bool {
    difference.opcode() == Opcode::Sub
        && !difference.operand(1).is_constant()
        && folding::may_be_specialised(difference.operand(1))
        && !folding::is_constant_once_specialised(difference)
        && difference.users().iter().any(|user| user.opcode() == Opcode::Select)
}

/// The operands that [`Workarounds::HIDE_LARGE_FACTORS`] applies to. The driver multiplies a sign-extended value in 32
/// bits, so these are the factors that may fold to 2^31 or more, and the shift amounts that may fold to 31.
fn factors_that_may_look_negative(product: Value<'_>) -> Vec<usize> {
    let (sides, harmful) = match product.opcode() {
        _ if product.ty().int_bits() != Some(64) => return Vec::new(),
        Opcode::Mul => (0..2, 1 << 31..1 << 32),
        Opcode::Shl => (1..2, 31..32),
        _ => return Vec::new(),
    };
    let may_look_negative = |&side: &usize| {
        let (factor, other) = (product.operand(side), product.operand(1 - side));
        // Unrolling folds induction variables to constants, and their products too.
        let folds_alone = || {
            folding::may_become_constant(factor)
                && (!folding::may_become_constant(product) || folding::may_be_specialised(other))
        };
        other.opcode() != Opcode::ZExt
            && !folding::is_constant_once_specialised(other)
            && match factor.as_u64() {
                Some(known) => harmful.contains(&known),
                None => folding::may_be_specialised(factor) || folds_alone(),
            }
    };
    sides.filter(may_look_negative).collect()
}

/// If [`Workarounds::HIDE_SHIFT_BOUNDS`] applies, the signed comparison and the index of its constant operand. The
/// driver compares `x << n` in `n` fewer bits, which loses the sign.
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

/// Implements [`Workarounds::ABS_AS_MAX`].
fn write_as_maximum(absolute: Value<'_>) {
    let x = Expr::before(absolute, absolute.operand(0));
    let negated = x.constant(0u8).opaque(Zero::Idiom) - x;
    absolute.replace(x.intrinsic("smax", &[negated]).value);
}

fn is_narrow(value: Value<'_>) -> bool {
    matches!(value.ty().int_bits(), Some(8 | 16))
}

/// Whether the driver may fold this `and` to `x & 1`. See [`Workarounds::HIDE_SINGLE_BITS`].
///
/// The driver miscompiles a truncation to `i1`: it tests other bits too. Its LLVM forms such a truncation from
/// `(x & 1) * y`, which may be a product that it created itself, and from arithmetic of which only `& 1` is used. An
/// operand that is not constant here may become one there, by specialisation or unrolling.
fn may_mask_with_one(instruction: Value<'_>) -> bool {
    instruction.opcode() == Opcode::And
        && instruction.ty().int_bits().is_some_and(|bits| bits > 1)
        && instruction.operands().iter().find_map(|it| it.as_u64()).is_none_or(|mask| mask == 1)
        && !folding::is_constant_once_specialised(instruction)
}

/// Whether `value` is a bitwise combination of ballots. A driver cannot know which lanes vote, so it may fold such a
/// value to no bits or to all, but never to 1.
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

/// Whether the driver may turn this instruction into [such an `and`](may_mask_with_one).
fn may_isolate_a_bit(instruction: Value<'_>) -> bool {
    let Some(bits) = instruction.ty().int_bits().filter(|&bits| bits > 1) else { return false };
    let right = || instruction.operand(1).as_u64();
    let may_leave_one_bit = || right().is_none_or(|amount| amount == u64::from(bits - 1));
    match instruction.opcode() {
        Opcode::URem | Opcode::SRem => right().is_none_or(|divisor| divisor == 2),
        // The SPIR-V translator keeps a narrow integer in 32 bits, under a mask.
        Opcode::Shl | Opcode::LShr | Opcode::AShr if bits < 32 => may_leave_one_bit(),
        Opcode::LShr | Opcode::AShr if instruction.operand(0).opcode() == Opcode::Shl => {
            may_leave_one_bit()
        }
        _ => false,
    }
}

/// The tests that [`Workarounds::HIDE_WRAPPING_SUMS`] applies to: each comparison of a loop-carried sum with its start
/// value, as in `a + k < a`, with the index of the sum's operand.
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

/// Whether `term` is one of the addends of `sum`, looking through phis and casts.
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
