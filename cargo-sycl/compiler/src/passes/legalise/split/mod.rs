//! Type legalisation: replaces each value of an illegal type with several simpler values, its *parts*.
//!
//! [`Members`] and [`Limbs`] each say which types they split, and how operations work on the parts. This module has
//! what they share: the traversal, phis, selects and constant expressions.

mod limbs;
mod members;

use std::collections::HashMap;

pub(super) use self::limbs::Limbs;
pub(crate) use self::limbs::{MULTIPLY_HIGH, multiply_high};
pub(super) use self::members::Members;
use super::supported;
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::ir::expr::Expr;
use crate::llvm::{Builder, Opcode, Type, Value, ValueKind};

/// The parts of one value. A value that is not split is its own only part.
type Parts<'m> = Vec<Expr<'m>>;

pub(super) trait Splitting {
    fn splits(ty: Type<'_>) -> bool;

    /// The types of the parts of a type that is split.
    fn part_types(ty: Type<'_>) -> Vec<Type<'_>>;

    /// The parts of a constant of a type that is split. It is not a constant expression.
    fn constant(constant: Expr<'_>) -> Option<Parts<'_>>;

    /// Inserts before `instruction` the equivalent code on the parts of its operands. Returns the parts of its result,
    /// or `None` if the instruction cannot be split.
    fn lower<'m>(instruction: Value<'m>, operands: &[Parts<'m>]) -> Option<Parts<'m>>;
}

/// Every block of `function` must be reachable.
pub(super) fn run<S: Splitting>(function: Value<'_>) -> Result<()> {
    function.instructions().into_iter().for_each(convert_expressions::<S>);
    let mut known = HashMap::new();
    let (mut phis, mut replaced) = (Vec::new(), Vec::new());
    // In reverse post-order an operand is split before its user, unless that is a phi.
    for instruction in Cfg::of(function).blocks.into_iter().flat_map(|block| block.instructions()) {
        let (ty, operands) = (instruction.ty(), instruction.operands());
        if !S::splits(ty) && !operands.iter().any(|operand| S::splits(operand.ty())) {
            continue;
        }
        let parts = if instruction.opcode() == Opcode::Phi {
            phis.push(instruction);
            let phi = |ty| Expr::before(instruction, Builder::before(instruction).phi(ty, &[]));
            Some(S::part_types(ty).into_iter().map(phi).collect())
        } else {
            let parts = |&operand| parts_of::<S>(&known, Expr::before(instruction, operand));
            let operands: Option<Vec<_>> = operands.iter().map(parts).collect();
            operands.and_then(|operands| lower::<S>(instruction, &operands))
        };
        let parts: Parts<'_> = parts.ok_or_else(|| supported::refusal(instruction))?;
        if S::splits(ty) {
            known.insert(instruction, parts.iter().map(|part| part.value).collect());
        } else if let [whole] = parts[..] {
            instruction.replace_uses(whole.value);
        }
        replaced.push(instruction);
    }
    for phi in phis {
        for (value, from) in phi.incoming() {
            let parts = parts_of::<S>(&known, Expr::before(from.terminator(), value));
            let parts = parts.ok_or_else(|| supported::refusal(phi))?;
            known[&phi]
                .iter()
                .zip(parts)
                .for_each(|(phi, part)| phi.add_incoming(part.value, from));
        }
    }
    replaced.into_iter().rev().for_each(Value::erase);
    Ok(())
}

fn parts_of<'m, S: Splitting>(
    known: &HashMap<Value<'m>, Vec<Value<'m>>>,
    term: Expr<'m>,
) -> Option<Parts<'m>> {
    match known.get(&term.value) {
        Some(parts) => Some(parts.iter().map(|&part| term.with(part)).collect()),
        None if !S::splits(term.ty()) => Some(vec![term]),
        None if term.value.is_constant() => S::constant(term),
        None => None,
    }
}

fn lower<'m, S: Splitting>(instruction: Value<'m>, operands: &[Parts<'m>]) -> Option<Parts<'m>> {
    match (instruction.opcode(), operands) {
        (Opcode::Freeze, [parts]) => {
            Some(parts.iter().map(|part| part.with(part.builder().freeze(part.value))).collect())
        }
        (Opcode::Select, [conditions, then, otherwise]) => {
            let choices = conditions.iter().cycle().zip(then.iter().zip(otherwise));
            Some(choices.map(|(condition, (&a, &b))| condition.select(a, b)).collect())
        }
        _ => S::lower(instruction, operands),
    }
}

/// Converts the constant expressions in `user` that involve a type to be split into instructions.
fn convert_expressions<S: Splitting>(user: Value<'_>) {
    for (index, operand) in user.operands().into_iter().enumerate() {
        // A phi may list one block twice, and both entries must then have the same value.
        if expression_involves(operand, S::splits) && user.operand(index) == operand {
            if user.opcode() == Opcode::Phi {
                let incoming = user.incoming();
                let from = incoming[index].1;
                let converted =
                    to_instructions::<S>(Expr::before(from.terminator(), operand)).value;
                let edges = incoming.iter().enumerate().filter(|(_, edge)| edge.1 == from);
                edges.for_each(|(index, _)| user.set_operand(index, converted));
            } else {
                user.set_operand(index, to_instructions::<S>(Expr::before(user, operand)).value);
            }
        }
    }
}

/// Whether `value` is a constant expression that involves a type for which `is_sought` holds.
pub(super) fn expression_involves(value: Value<'_>, is_sought: fn(Type<'_>) -> bool) -> bool {
    let involves =
        |value: Value<'_>| is_sought(value.ty()) || expression_involves(value, is_sought);
    value.kind() == ValueKind::Expression
        && (is_sought(value.ty()) || value.operands().into_iter().any(involves))
}

fn to_instructions<S: Splitting>(term: Expr<'_>) -> Expr<'_> {
    if !expression_involves(term.value, S::splits) {
        return term;
    }
    let operand = |index| to_instructions::<S>(term.with(term.value.operand(index)));
    // The builder would fold an operation on constants back into an expression.
    let first = term.with(term.builder().freeze(operand(0).value));
    match term.value.opcode() {
        opcode @ (Opcode::Add | Opcode::Sub | Opcode::Xor) => first.binary(opcode, operand(1)),
        opcode if term.value.operands().len() == 1 => first.cast(opcode, term.ty()),
        Opcode::GetElementPtr if term.ty().space().is_some() => {
            let (constant, scaled) = term.value.offsets();
            let start = term.with(term.module().u64(constant.cast_unsigned()));
            first.offset(scaled.into_iter().fold(start, |so_far, (index, stride)| {
                so_far
                    + to_instructions::<S>(term.with(index)).resize_as(true, 64)
                        * start.constant(stride)
            }))
        }
        _ => term,
    }
}
