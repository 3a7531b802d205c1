//! The values that a driver may fold to constants.

use std::collections::HashSet;

use crate::builtin::Builtin;
use crate::llvm::{Opcode, Value};

/// Whether `value` is a constant once the image is specialised.
pub(crate) fn once_specialised(value: Value<'_>) -> bool {
    is_made_of(value, |_| false)
}

/// Whether `value` is a constant, or a fixed place in a variable, once loops are unrolled too.
pub(crate) fn once_unrolled(value: Value<'_>) -> bool {
    is_made_of(value, |it| it.opcode() == Opcode::Alloca || is_counter(it))
}

/// Whether all that `value` is computed from is constant, specialised, arithmetic, or `allowed`.
fn is_made_of<'m>(value: Value<'m>, allowed: fn(Value<'m>) -> bool) -> bool {
    use Opcode::*;
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if value.is_constant() || !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr
            | Trunc | ZExt | SExt | Freeze | ICmp | Select | GetElementPtr | AddrSpaceCast => {}
            _ if allowed(value) => {}
            _ => match Builtin::called_by(value) {
                Some(Builtin::SpecialisedConstant | Builtin::HardwareGroupSize) => continue,
                _ => return false,
            },
        }
        pending.extend(value.operands());
    }
    true
}

fn is_counter(value: Value<'_>) -> bool {
    let steps = |next: &Value<'_>| next.is_instruction() && next.operands().contains(&value);
    value.opcode() == Opcode::Phi && value.operands().iter().filter(|it| !steps(it)).count() == 1
}
