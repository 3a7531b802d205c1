//! Predicts which values a driver's compiler may constant-fold, after specialisation or unrolling.

use std::collections::HashSet;

use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Opcode, Value, ValueKind};

/// Whether `value` is a constant once the image is specialised.
pub(crate) fn is_constant_once_specialised(value: Value<'_>) -> bool {
    is_computed_from(value, is_arithmetic, is_specialised)
}

/// Whether `value` is a constant once the image is specialised, if the runtime also makes all the
/// [specialisable](super::specialisable) parameters constants.
pub(crate) fn may_be_specialised(value: Value<'_>) -> bool {
    let is_operation = |it: Value<'_>| is_pure(it) && it.opcode() != Opcode::Phi;
    is_constant_once_specialised(value)
        || is_computed_from(value, is_operation, is_specialisable)
            && !is_computed_from(value, is_operation, is_specialised)
}

fn is_arithmetic(value: Value<'_>) -> bool {
    use Opcode::*;
    matches!(
        value.opcode(),
        UDiv | SDiv | URem | SRem | And | Or | Xor | LShr | AShr | ICmp | Select
    ) || is_polynomial_operation(value)
}

/// Whether `value` is not yet a constant, but depends on no id or memory and only on specialisable
/// arguments, so that it may fold once its code is specialised, unrolled or duplicated.
pub(crate) fn may_become_constant(value: Value<'_>) -> bool {
    !value.is_constant() && may_be_constant(value)
}

/// Whether `value` is a constant, or [may become one](may_become_constant).
pub(crate) fn may_be_constant(value: Value<'_>) -> bool {
    is_computed_from(value, is_pure, is_specialisable)
}

/// Whether `value` is not `undef`, and is computed without phis from constants and specialisation
/// constants.
pub(crate) fn is_fixed(value: Value<'_>) -> bool {
    value.kind() != ValueKind::Undefined
        && is_computed_from(value, |it| is_pure(it) && it.opcode() != Opcode::Phi, is_specialised)
}

pub(crate) fn is_pure(value: Value<'_>) -> bool {
    use Opcode::{AtomicCmpXchg, AtomicRmw, Load};
    !matches!(value.opcode(), Load | AtomicRmw | AtomicCmpXchg)
        && Builtin::called_by(value).is_none()
}

pub(crate) fn is_specialised(value: Value<'_>) -> bool {
    use Builtin::{HardwareGroupSize, SpecialisedConstant};
    matches!(Builtin::called_by(value), Some(SpecialisedConstant | HardwareGroupSize))
}

fn is_specialisable(value: Value<'_>) -> bool {
    is_specialised(value) || Builtin::called_by(value) == Some(Builtin::Specialisable)
}

/// Whether `value` is a polynomial in the induction variables of loops whose headers satisfy
/// `is_enclosing`, or the address at such an offset in an `alloca`. Unrolling those loops folds it.
pub(crate) fn is_constant_once_unrolled<'m>(
    value: Value<'m>,
    is_enclosing: impl Fn(Block<'m>) -> bool,
) -> bool {
    let is_step = |it: Value<'m>| {
        (is_polynomial_operation(it) || is_induction_variable(it) && is_enclosing(it.block()))
            && it.ty().int_bits() != Some(1)
    };
    is_computed_from(value, is_step, |it| {
        it.opcode() == Opcode::Alloca || is_constant_once_specialised(it)
    })
}

/// Whether `value` is computed only by `operation`s, from constants and `leaf` values.
fn is_computed_from<'m>(
    value: Value<'m>,
    operation: impl Fn(Value<'m>) -> bool,
    leaf: impl Fn(Value<'m>) -> bool,
) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if value.is_constant() || !seen.insert(value) {
            continue;
        }
        if operation(value) {
            pending.extend(value.operands());
        } else if !leaf(value) {
            return false;
        }
    }
    true
}

fn is_polynomial_operation(value: Value<'_>) -> bool {
    use Opcode::*;
    match value.opcode() {
        Add | Sub | Mul | Shl | Trunc | ZExt | SExt | Freeze | GetElementPtr | AddrSpaceCast => {
            true
        }
        Or => value.is_disjoint(),
        _ => false,
    }
}

/// Whether this is a phi with one start value, to which every other edge adds a step.
fn is_induction_variable(value: Value<'_>) -> bool {
    let steps = |next: &Value<'_>| {
        matches!(next.opcode(), Opcode::Add | Opcode::GetElementPtr)
            && next.operands().contains(&value)
    };
    value.opcode() == Opcode::Phi && value.operands().iter().filter(|it| !steps(it)).count() == 1
}
