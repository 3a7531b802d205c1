//! Operations on the lanes of a SIMD register that each processor's intrinsics share.

use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::{Type, TypeKind};

fn is_vector(ty: Type<'_>) -> bool {
    matches!(ty.kind(), TypeKind::Vector(..))
}

/// The lanes of a vector. A scalar is its own only lane.
pub(super) fn of(x: Expr<'_>) -> Vec<Expr<'_>> {
    if is_vector(x.ty()) { x.lanes() } else { vec![x] }
}

/// The vector or scalar of type `ty` that starts with `lanes`, and has zeros after them.
pub(super) fn join<'m>(ty: Type<'m>, lanes: impl IntoIterator<Item = Expr<'m>>) -> Expr<'m> {
    let mut lanes = lanes.into_iter();
    let first = lanes.next().expect("a register has a lane");
    if !is_vector(ty) {
        return first;
    }
    let zeros = std::iter::repeat(first.with(lane_type(ty).zero()));
    first.assemble(ty, [first].into_iter().chain(lanes).chain(zeros).take(ty.members().len()))
}

/// Converts each lane of `source`, and [joins](join) the results.
pub(super) fn map<'m>(
    source: Expr<'m>,
    ty: Type<'m>,
    convert: impl Fn(Expr<'m>) -> Expr<'m>,
) -> Expr<'m> {
    join(ty, of(source).into_iter().map(convert))
}

/// Combines the lanes of `a` with those of `b`, and [joins](join) the results.
pub(super) fn zip<'m>(
    [a, b]: [Expr<'m>; 2],
    ty: Type<'m>,
    combine: impl Fn(Expr<'m>, Expr<'m>) -> Expr<'m>,
) -> Expr<'m> {
    join(ty, of(a).into_iter().zip(of(b)).map(|(a, b)| combine(a, b)))
}

/// Saturates a signed integer to `bits` bits.
pub(super) fn saturate(x: Expr<'_>, bits: u32, signed: bool) -> Expr<'_> {
    let largest = x.low_bits(bits - u32::from(signed));
    let least = if signed { !largest } else { x.constant(0u8) };
    x.intrinsic("smin", &[largest]).intrinsic("smax", &[least]).resize(bits)
}

/// The byte of a 128-bit integer that the low four bits of `index` choose.
pub(super) fn byte_at<'m>(bytes: Expr<'m>, index: Expr<'m>) -> Expr<'m> {
    (bytes >> ((index & 15).resize(128) << 3)).resize(8)
}
