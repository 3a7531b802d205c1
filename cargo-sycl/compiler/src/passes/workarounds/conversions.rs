//! Keeps NVIDIA's drivers from merging conversions that differ.
//!
//! Needs the launch words assigned to parameters. Leaves an [opaque zero](crate::transform::opaque) in each
//! operand that would trigger a merge.

use crate::analysis::cfg::reverse_post_order;
use crate::analysis::folding;
use crate::ir::expr::Expr;
use crate::ir::intrinsic::{self, lane_type};
use crate::llvm::{Opcode, TypeKind, Value};
use crate::transform::opaque::Zero;

/// Implements [`SEPARATE_CONVERSIONS`](crate::ir::workarounds::Workarounds::SEPARATE_CONVERSIONS). The drivers fold a
/// conversion of a boolean into the instruction that defines it, and do so again after a bitcast. So the bits of
/// `f32::from(true)`, once widened, are 1 and not 0x3f800000.
pub(super) fn separate_conversions(function: Value<'_>) {
    for cast in function.instructions().into_iter().filter(|&it| joins_conversions(it)) {
        if cast.ty().int_bits().is_some() {
            Expr::wrap_result(cast, |bits| bits.opaque(Zero::Idiom));
        } else {
            // A second `xor` would cancel the first, if the bits come from another such cast.
            let bits = Expr::before(cast, cast.operand(0));
            cast.set_operand(0, bits.opaque_by(Opcode::Add, Zero::Idiom).value);
        }
    }
}

/// Implements [`HIDE_CONVERTED_CONSTANTS`](crate::ir::workarounds::Workarounds::HIDE_CONVERTED_CONSTANTS). Wider
/// integers count too, since their conversions expand to 64-bit ones.
pub(super) fn hide_converted_constants(function: Value<'_>) {
    for cast in function.instructions().into_iter().filter(|&it| converts(it)) {
        let operand = cast.operand(0);
        if matches!(lane_type(operand.ty()).kind(), TypeKind::Int(64..) | TypeKind::Float(64))
            && (is_float(cast) || is_float(operand))
            && folding::may_become_constant(operand)
        {
            cast.set_operand(0, hide_number(Expr::before(cast, operand)).value);
        }
    }
}

pub(super) fn hide_number(number: Expr<'_>) -> Expr<'_> {
    match number.ty().kind() {
        TypeKind::Vector(..) => {
            number.assemble(number.ty(), number.lanes().into_iter().map(hide_number))
        }
        _ => number.to_bits().opaque(Zero::Operand).reinterpret(number.ty()),
    }
}

fn joins_conversions(cast: Value<'_>) -> bool {
    use TypeKind::{Float, Int};
    // A driver may turn a select or phi into a conversion, or fold it away.
    let forwards =
        |it: Value<'_>| matches!(it.opcode(), Opcode::Select | Opcode::Phi | Opcode::Freeze);
    let uses = |it| if it == cast || forwards(it) { it.users() } else { Vec::new() };
    cast.opcode() == Opcode::BitCast
        && matches!(
            (cast.operand(0).ty().kind(), cast.ty().kind()),
            (Float(_), Int(_)) | (Int(_), Float(_))
        )
        && (converts(cast.operand(0)) || forwards(cast.operand(0)))
        && reverse_post_order(cast, uses).into_iter().any(converts)
}

pub(super) fn is_float(value: Value<'_>) -> bool {
    matches!(lane_type(value.ty()).kind(), TypeKind::Float(_))
}

fn converts(value: Value<'_>) -> bool {
    value.opcode().is_conversion()
        || matches!(intrinsic::called_by(value).as_deref(), Some("fptoui.sat" | "fptosi.sat"))
}
