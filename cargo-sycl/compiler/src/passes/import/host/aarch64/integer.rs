//! NEON's integer arithmetic and table look-ups.

use super::{across, pairwise};
use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::IntPredicate::{Eq, Ne, Ult};
use crate::llvm::{Opcode, Type};
use crate::passes::import::host::lanes::{self, saturate};

pub(super) fn translate<'m>(name: &str, arguments: &[Expr<'m>], ty: Type<'m>) -> Option<Expr<'m>> {
    let bits = lane_type(ty).int_bits()?;
    let map = |a, operation: &dyn Fn(Expr<'m>) -> _| lanes::map(a, ty, operation);
    let zip = |a, b, operation: &dyn Fn(Expr<'m>, Expr<'m>) -> _| lanes::zip([a, b], ty, operation);
    let wide = |x: Expr<'m>, signed| x.resize_as(signed, 2 * x.bits());
    Some(match (name, arguments) {
        ("abs", &[a]) => map(a, &|x| x.negated_if(x.is_negative())),
        ("cls", &[a]) => map(a, &|x| (x ^ x.sign_mask()).count_zeros("ctlz") - 1),
        ("addp", &[a, b]) => pairwise(&[a, b], ty, |a, b| a + b),
        ("raddhn" | "rsubhn", &[a, b]) => zip(a, b, &|a, b| {
            let sum = if name == "raddhn" { a + b } else { a - b };
            ((sum + (1 << (bits - 1))) >> bits).resize(bits)
        }),
        ("sqabs" | "sqneg", &[a]) => map(a, &|x| {
            let negated = x.constant(0u8).intrinsic("ssub.sat", &[x]);
            if name == "sqabs" { x.is_negative().select(negated, x) } else { negated }
        }),
        ("suqadd" | "usqadd", &[a, b]) => zip(a, b, &|a, b| {
            let signed = name == "suqadd";
            saturate(wide(a, signed) + wide(b, !signed), bits, signed)
        }),
        ("sqxtun", &[a]) => map(a, &|x| saturate(x, bits, false)),
        ("sqshrun" | "sqrshrun", &[a, count]) => {
            map(a, &|x| saturate(shift_right(x, count, true, name == "sqrshrun"), bits, false))
        }
        ("rshrn", &[a, count]) => map(a, &|x| shift_right(x, count, false, true).resize(bits)),
        ("sqshlu", &[a, counts]) => zip(a, counts, &|x, count| {
            saturating_shift_left(x.intrinsic("smax", &[x.constant(0u8)]), count, false)
        }),
        ("vsli" | "vsri", &[a, b, count]) => zip(a, b, &|kept, inserted| {
            let shift = |x| match name {
                "vsli" => shift_left(x, count),
                _ => shift_right(x, count, false, false),
            };
            (kept & !shift(kept.low_bits(bits))) | shift(inserted)
        }),
        ("sqdmull" | "sqdmulls", &[a, b]) => zip(a, b, &|a, b| {
            let product = wide(a, true) * wide(b, true);
            product.intrinsic("sadd.sat", &[product])
        }),
        ("sqdmulh" | "sqrdmulh", &[a, b]) => zip(a, b, &|a, b| {
            let product = wide(a, true) * wide(b, true);
            saturate(doubled_high_half(product, name == "sqrdmulh"), bits, true)
        }),
        ("sqrdmlah" | "sqrdmlsh", &[sums, a, b]) => {
            let terms = lanes::of(sums).into_iter().zip(lanes::of(a)).zip(lanes::of(b));
            let add = |((sum, a), b)| {
                let product = wide(a, true) * wide(b, true);
                let term =
                    if name == "sqrdmlah" { product } else { product.constant(0u8) - product };
                saturate(wide(sum, true) + doubled_high_half(term, true), bits, true)
            };
            lanes::join(ty, terms.map(add))
        }
        ("sdot" | "udot" | "usdot", &[sums, a, b]) => {
            let product = |i| {
                a.member(i).resize_as(name == "sdot", 32)
                    * b.member(i).resize_as(name != "udot", 32)
            };
            let add = |(i, sum): (u32, _)| (4 * i..4 * i + 4).fold(sum, |sum, i| sum + product(i));
            lanes::join(ty, (0..).zip(sums.lanes()).map(add))
        }
        ("tbl1" | "tbl2" | "tbl3" | "tbl4", &[ref tables @ .., indices]) => {
            look_up(tables, indices, indices.with(ty.zero()))
        }
        ("tbx1" | "tbx2" | "tbx3" | "tbx4", &[defaults, ref tables @ .., indices]) => {
            look_up(tables, indices, defaults)
        }
        _ => return either_sign(name, arguments, ty),
    })
}

/// The instructions that start with `s` for signed lanes, and with `u` for unsigned ones.
fn either_sign<'m>(name: &str, arguments: &[Expr<'m>], ty: Type<'m>) -> Option<Expr<'m>> {
    let (sign, name) = name.split_at_checked(1).filter(|(sign, _)| ["s", "u"].contains(sign))?;
    let (signed, bits) = (sign == "s", lane_type(ty).bits());
    let zip = |a, b, operation: &dyn Fn(Expr<'m>, Expr<'m>) -> _| lanes::zip([a, b], ty, operation);
    let call = |name: &str, a: Expr<'m>, b| a.intrinsic(&format!("{sign}{name}"), &[b]);
    let (wide, result) =
        (|x: Expr<'m>| x.resize_as(signed, 2 * bits), |x: Expr<'m>| x.resize_as(signed, bits));
    let narrow = |x: Expr<'m>| match signed {
        true => saturate(x, bits, true),
        false => call("min", x, x.low_bits(bits)).resize(bits),
    };
    Some(match (name, arguments) {
        ("abd", &[a, b]) => zip(a, b, &|a, b| call("max", a, b) - call("min", a, b)),
        ("hadd", &[a, b]) => zip(a, b, &|a, b| result((wide(a) + wide(b)) >> 1)),
        ("rhadd", &[a, b]) => zip(a, b, &|a, b| result((wide(a) + wide(b) + 1) >> 1)),
        ("hsub", &[a, b]) => zip(a, b, &|a, b| result((wide(a) - wide(b)) >> 1)),
        ("qadd" | "qsub", &[a, b]) => zip(a, b, &|a, b| call(&format!("{}.sat", &name[1..]), a, b)),
        ("maxp" | "minp", &[a, b]) => pairwise(&[a, b], ty, |a, b| call(&name[..3], a, b)),
        ("addlp", &[a]) => pairwise(&[a], ty, |a, b| result(a) + result(b)),
        ("addlv", &[a]) => across(&a.lanes(), &|a, b| result(a) + result(b)),
        ("qxtn", &[a]) => lanes::map(a, ty, narrow),
        ("qshrn" | "qrshrn", &[a, count]) => {
            lanes::map(a, ty, |x| narrow(shift_right(x, count, signed, name == "qrshrn")))
        }
        // The low byte of each count has a sign, and a negative count shifts right.
        ("shl" | "rshl" | "qshl" | "qrshl", &[a, counts]) => zip(a, counts, &|x, count| {
            let count = count.resize(8);
            let right = shift_right(x, count.constant(0u8) - count, signed, name.contains('r'));
            let left = match name.starts_with('q') {
                true => saturating_shift_left(x, count, signed),
                false => shift_left(x, count),
            };
            count.is_negative().select(right, left)
        }),
        _ => return None,
    })
}

/// An unsigned `count`, limited to what LLVM can shift `x` by, and whether it was within that limit.
fn limit<'m>(count: Expr<'m>, x: Expr<'m>) -> (Expr<'m>, Expr<'m>) {
    let is_within = count.compare(Ult, x.bits());
    (is_within.select(count, x.bits() - 1).resize(x.bits()), is_within)
}

/// A count beyond the width shifts everything out.
fn shift_left<'m>(x: Expr<'m>, count: Expr<'m>) -> Expr<'m> {
    let (count, is_within) = limit(count, x);
    is_within.select(x << count, 0)
}

fn saturating_shift_left<'m>(x: Expr<'m>, count: Expr<'m>, signed: bool) -> Expr<'m> {
    let shifted = shift_left(x, count);
    let largest = x.low_bits(x.bits() - u32::from(signed));
    let bound = if signed { largest ^ x.sign_mask() } else { largest };
    shift_right(shifted, count, signed, false).compare(Ne, x).select(bound, shifted)
}

/// A count beyond the width shifts everything out. If it `rounds`, which takes a count of at least one, it adds the
/// last bit that it shifts out.
fn shift_right<'m>(x: Expr<'m>, count: Expr<'m>, signed: bool, rounds: bool) -> Expr<'m> {
    let by = |count| match limit(count, x) {
        (count, _) if signed => x.binary(Opcode::AShr, count),
        (count, is_within) => is_within.select(x >> count, 0),
    };
    if rounds { by(count) + (by(count - 1) & 1) } else { by(count) }
}

/// The high half of twice a signed `product`, in the product's width.
fn doubled_high_half(product: Expr<'_>, rounds: bool) -> Expr<'_> {
    shift_right(product, product.constant(product.bits() / 2 - 1), true, rounds)
}

/// The bytes at `indices` of several `tables` of 16. An index beyond those keeps its lane of `defaults`.
fn look_up<'m>(tables: &[Expr<'m>], indices: Expr<'m>, defaults: Expr<'m>) -> Expr<'m> {
    let tables: Vec<_> = tables.iter().map(|table| table.to_bits()).collect();
    lanes::zip([indices, defaults], defaults.ty(), |index, default| {
        (0..).zip(&tables).fold(default, |other, (number, &table)| {
            (index >> 4).compare(Eq, number).select(lanes::byte_at(table, index), other)
        })
    })
}
