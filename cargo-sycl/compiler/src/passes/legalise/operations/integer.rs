//! Expands the intrinsics on integers of any width.

use crate::ir::expr::Expr;
use crate::llvm::IntPredicate::{Eq, Ne, Sgt, Slt, Ugt, Ult};
use crate::llvm::{Opcode, Type};
use crate::transform::opaque::Zero;

/// `hide_idioms` is [`HIDE_INTEGER_IDIOMS`](crate::ir::workarounds::Workarounds::HIDE_INTEGER_IDIOMS).
pub(super) fn expand<'m>(
    name: &str,
    arguments: &[Expr<'m>],
    result: Type<'m>,
    hide_idioms: bool,
) -> Option<Expr<'m>> {
    Some(match (name, arguments) {
        ("smin", &[a, b]) => a.compare(Slt, b).select(a, b),
        ("smax", &[a, b]) => a.compare(Sgt, b).select(a, b),
        ("umin", &[a, b]) => a.compare(Ult, b).select(a, b),
        ("umax", &[a, b]) => a.compare(Ugt, b).select(a, b),
        ("abs", &[a, _]) => a.negated_if(a.is_negative()),
        ("scmp" | "ucmp", &[a, b]) => {
            let [above, below] = if name == "scmp" { [Sgt, Slt] } else { [Ugt, Ult] };
            a.compare(above, b).resize(result.bits()).opaque_if(hide_idioms, Zero::Idiom)
                - a.compare(below, b).resize(result.bits())
        }
        ("fshl" | "fshr", &[high, low, amount]) => funnel_shift(name == "fshl", high, low, amount),
        ("bswap", &[a]) => swap_bytes(a, hide_idioms)?,
        ("ctpop" | "ctlz" | "cttz" | "bitreverse", &[a, ..]) => match a.bits() {
            32 | 64 => return None,
            ..64 => promote_bit_operation(name, a),
            _ => split_bit_operation(name, a),
        },
        ("ptrmask", &[pointer, mask]) => {
            let address = pointer.to_bits().resize(mask.bits());
            pointer.offset((address & mask) - address)
        }
        (_, &[a, b]) => match name.split_once('.')? {
            (operation, "with.overflow") => {
                a.assemble(result, overflowing(operation, a, b, hide_idioms)?)
            }
            (operation, "sat") => saturating(operation, a, b, hide_idioms)?,
            _ => return None,
        },
        _ => return None,
    })
}

/// NVIDIA's Vulkan driver recognises the expansion as a byte swap. It miscompiles 16 bits and crashes on 48, so there
/// the mask is hidden. It is correct and fast on 32 and 64 bits, but there the operand is hidden, or the driver would
/// match a narrower swap of a part of it.
fn swap_bytes(a: Expr<'_>, hide_idioms: bool) -> Option<Expr<'_>> {
    let (a, byte) = match a.bits() {
        _ if !hide_idioms => (a, a.constant(u8::MAX)),
        32 | 64 => (a.wholly_opaque(), a.constant(u8::MAX)),
        _ => (a, a.constant(u8::MAX).opaque(Zero::Idiom)),
    };
    let moved = |from| ((a >> from) & byte) << (a.bits() - 8 - from);
    (0..a.bits()).step_by(8).map(moved).reduce(|so_far, byte| so_far | byte)
}

/// `llvm.fshl` or `llvm.fshr`: shifts the concatenation of `high` and `low` by `amount` modulo their width. Gives the
/// high half of a left shift, and the low half of a right shift.
pub(in crate::passes::legalise) fn funnel_shift<'m>(
    left: bool,
    high: Expr<'m>,
    low: Expr<'m>,
    amount: Expr<'m>,
) -> Expr<'m> {
    let bits = high.bits();
    let amount = if bits.is_power_of_two() {
        amount & (bits - 1)
    } else {
        amount.binary(Opcode::URem, bits)
    };
    // A shift by the whole width is poison, so an amount that may be zero takes two steps.
    let first = u32::from(amount.is_zero() || !amount.value.is_constant());
    let rest = amount.constant(bits - first) - amount;
    match (left, amount.is_zero()) {
        (true, true) => high,
        (false, true) => low,
        (true, false) => (high << amount) | (low >> first >> rest),
        (false, false) => (high << first << rest) | (low >> amount),
    }
}

/// `ctpop`, `ctlz`, `cttz` or `bitreverse` of an odd width below 64, by promotion to 32 or 64 bits.
fn promote_bit_operation<'m>(name: &str, a: Expr<'m>) -> Expr<'m> {
    let word = a.resize(a.bits().next_multiple_of(32));
    let spare = word.bits() - a.bits();
    let result = match name {
        "ctpop" => word.intrinsic(name, &[]),
        "ctlz" => word.count_zeros(name) - spare,
        "cttz" => (word | !word.low_bits(a.bits())).count_zeros(name),
        _ => word.intrinsic(name, &[]) >> spare,
    };
    result.resize(a.bits())
}

/// `ctpop`, `ctlz`, `cttz` or `bitreverse` of more than 64 bits, from the results for the low 64 and for the rest.
fn split_bit_operation<'m>(name: &str, a: Expr<'m>) -> Expr<'m> {
    let (low, high) = (a.resize(64), (a >> 64).resize(a.bits() - 64));
    let of = |half: Expr<'m>| half.intrinsic(name, &[]);
    let zeros = |near: Expr<'m>, far: Expr<'m>| {
        let beyond = far.count_zeros(name).resize(32) + near.bits();
        near.compare(Eq, 0).select(beyond, near.count_zeros(name).resize(32))
    };
    let result = match name {
        "ctpop" => of(low).resize(32) + of(high).resize(32),
        "ctlz" => zeros(high, low),
        "cttz" => zeros(low, high),
        _ => (of(low).resize(a.bits()) << high.bits()) | of(high).resize(a.bits()),
    };
    result.resize(a.bits())
}

/// The wrapped result and the overflow flag.
fn overflowing<'m>(
    operation: &str,
    a: Expr<'m>,
    b: Expr<'m>,
    hide_idioms: bool,
) -> Option<[Expr<'m>; 2]> {
    Some(match operation {
        "uadd" => {
            let sum = a + b;
            [sum, sum.compare(Ult, a)]
        }
        "usub" => [a - b, a.compare(Ult, b)],
        "sadd" => {
            let sum = a + b;
            [sum, ((sum ^ a) & (sum ^ b)).is_negative()]
        }
        "ssub" => {
            let difference = a - b;
            [difference, ((a ^ b) & (a ^ difference)).is_negative()]
        }
        "umul" | "smul" => {
            let doubled = |term: Expr<'m>| term.resize_as(operation == "smul", 2 * a.bits());
            let exact = doubled(a) * doubled(b);
            let product = exact.resize(a.bits());
            let again = product.opaque_if(hide_idioms && a.bits() <= 32, Zero::Product);
            [product, doubled(again).compare(Ne, exact)]
        }
        _ => return None,
    })
}

fn saturating<'m>(
    operation: &str,
    a: Expr<'m>,
    b: Expr<'m>,
    hide_idioms: bool,
) -> Option<Expr<'m>> {
    let limit = match operation {
        "uadd" => a.low_bits(a.bits()),
        "usub" => a.constant(0u8),
        // A signed sum or difference can overflow only in the direction of `a`'s sign.
        "sadd" | "ssub" => a.sign_mask() ^ a.low_bits(a.bits() - 1),
        _ => return None,
    };
    let [wrapped, overflowed] = overflowing(operation, a, b, hide_idioms)?;
    Some(overflowed.select(limit.opaque_if(hide_idioms && a.bits() == 64, Zero::Idiom), wrapped))
}
