//! Finds the values that change by the same amount in each iteration of a loop.
//!
//! Arithmetic wraps, so this is exact in a value's own width. It holds for an extension of that value only while the value
//! does not wrap, which the unrolled loop tests.

use super::plan::Plan;
use crate::ir::expr::Expr;
use crate::llvm::{Opcode, Space, Value};

/// How many instructions deep a value is followed.
const DEPTH: u32 = 12;

/// A value that must not wrap in the iterations that run together.
#[derive(Clone, Copy)]
pub(super) struct Extended<'m> {
    pub(super) value: Value<'m>,
    pub(super) step: Expr<'m>,
    pub(super) is_signed: bool,
}

/// The amount by which `value` grows in each iteration, in bytes for a pointer, and what that rests on. Any code for it
/// is put before `position`.
pub(super) fn step<'m>(
    plan: &Plan<'m>,
    value: Value<'m>,
    position: Value<'m>,
) -> Option<(Expr<'m>, Vec<Extended<'m>>)> {
    let mut search = Search { plan, position, extended: Vec::new() };
    Some((search.step(value, DEPTH)?, search.extended))
}

struct Search<'p, 'm> {
    plan: &'p Plan<'m>,
    position: Value<'m>,
    extended: Vec<Extended<'m>>,
}

impl<'m> Search<'_, 'm> {
    fn expr(&self, value: Value<'m>) -> Expr<'m> {
        Expr::before(self.position, value)
    }

    /// A step of zero for `value`, if that is an integer or a pointer to device memory.
    fn zero(&self, value: Value<'m>) -> Option<Expr<'m>> {
        let bits =
            value.ty().int_bits().or((value.ty().space() == Some(Space::Global)).then_some(64));
        Some(self.expr(value.module().int(bits.filter(|bits| (16..=64).contains(bits))?).zero()))
    }

    fn step(&mut self, value: Value<'m>, depth: u32) -> Option<Expr<'m>> {
        let zero = self.zero(value)?;
        if self.plan.is_invariant(value) {
            return Some(zero);
        }
        let (depth, operands) = (depth.checked_sub(1)?, value.operands());
        match value.opcode() {
            Opcode::Phi if value.block() == self.plan.header() => {
                self.distance(value.incoming_from(self.plan.latch()), value, depth)
            }
            Opcode::Add => Some(self.step(operands[0], depth)? + self.step(operands[1], depth)?),
            Opcode::Sub => Some(self.step(operands[0], depth)? - self.step(operands[1], depth)?),
            Opcode::Mul => {
                let side = operands.iter().position(|&it| self.plan.is_invariant(it))?;
                Some(self.step(operands[1 - side], depth)? * self.expr(operands[side]))
            }
            Opcode::Shl if operands[1].is_constant() => {
                Some(self.step(operands[0], depth)? << self.expr(operands[1]))
            }
            // Whether an `or` is disjoint in later iterations is not tested, so it needs a step that keeps it so.
            Opcode::Or if value.is_disjoint() => {
                let (step, bits) = (self.step(operands[0], depth)?, operands[1].as_u64()?);
                (step.value.as_u64()?.trailing_zeros() >= u64::BITS - bits.leading_zeros())
                    .then_some(step)
            }
            Opcode::Trunc | Opcode::PtrToInt => {
                Some(self.step(operands[0], depth)?.resize(zero.bits()))
            }
            Opcode::ZExt | Opcode::SExt => {
                let step = self.step(operands[0], depth)?;
                self.extended.push(Extended {
                    value: operands[0],
                    step,
                    is_signed: value.opcode() == Opcode::SExt,
                });
                Some(step.resize_as(true, zero.bits()))
            }
            Opcode::GetElementPtr => {
                let base = self.step(operands[0], depth)?;
                value.offsets().1.into_iter().try_fold(base, |sum, (index, stride)| {
                    let step = self.step(index, depth).filter(|step| step.bits() == 64)?;
                    Some(sum + step * step.constant(stride))
                })
            }
            _ => None,
        }
    }

    /// `value - phi`, if that is the same in every iteration.
    fn distance(&self, value: Value<'m>, phi: Value<'m>, depth: u32) -> Option<Expr<'m>> {
        if value == phi {
            return self.zero(phi);
        }
        let (depth, operands) =
            (depth.checked_sub(1).filter(|_| !self.plan.is_invariant(value))?, value.operands());
        let invariant = |it| self.plan.is_invariant(it).then(|| self.expr(it));
        match value.opcode() {
            Opcode::Add => {
                let side = operands.iter().position(|&it| self.plan.is_invariant(it))?;
                Some(self.distance(operands[1 - side], phi, depth)? + self.expr(operands[side]))
            }
            Opcode::Sub => Some(self.distance(operands[0], phi, depth)? - invariant(operands[1])?),
            Opcode::GetElementPtr => {
                let ((constant, terms), base) =
                    (value.offsets(), self.distance(operands[0], phi, depth)?);
                terms.into_iter().try_fold(
                    base + base.constant(constant.cast_unsigned()),
                    |sum, (index, stride)| {
                        Some(sum + invariant(index)?.resize_as(true, 64) * sum.constant(stride))
                    },
                )
            }
            _ => None,
        }
    }
}
