//! Affine values: integers and addresses of the form `first + lane * stride`, either provably or speculatively.
//!
//! `(id as u32 + 1) as usize`, `id.min(last)` and `id % width` are affine in nearly every packet. Each gets a
//! speculative affine form, with a scalar test of whether it is valid. Only memory accesses and checks use those tests,
//! so the rest are removed as dead code.

use super::emitter::{Emitter, Vectorised};
use super::shapes::linear;
use crate::llvm::IntPredicate::{Eq, Sle, Uge, Ugt, Ule, Ult};
use crate::llvm::{Opcode, Type, Value};

/// The value `first + lane * stride`.
#[derive(Clone, Copy)]
pub(super) struct Affine<'m> {
    /// The value that the first lane has, or would have if it were active.
    pub(super) first: Value<'m>,
    pub(super) stride: i64,
    /// Whether the active lanes have this form. `None` if that is certain.
    pub(super) is_valid: Option<Value<'m>>,
}

impl<'m> Affine<'m> {
    pub(super) fn uniform(first: Value<'m>) -> Self {
        Self { first, stride: 0, is_valid: None }
    }
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn affine(&self, old: Value<'m>) -> Option<Affine<'m>> {
        match self.vectorised(old) {
            Vectorised::Affine(affine) => Some(affine),
            Vectorised::Vector(_, affine) => affine,
        }
    }

    /// An affine value as a vector.
    pub(super) fn to_vector(&self, affine: Affine<'m>) -> Value<'m> {
        match affine.first.ty() {
            _ if affine.stride == 0 => self.splat(affine.first),
            ty if ty.space().is_some() => {
                self.advance(affine.first, self.steps(self.distance(ty), affine.stride))
            }
            ty => self.advance(self.splat(affine.first), self.steps(ty, affine.stride)),
        }
    }

    /// One lane of an affine value.
    pub(super) fn affine_lane(&self, affine: Affine<'m>, lane: Value<'m>) -> Value<'m> {
        if affine.stride == 0 {
            return affine.first;
        }
        let (builder, ty) = (&self.builder, self.distance(affine.first.ty()));
        let stride = ty.constant(affine.stride.cast_unsigned());
        self.advance(affine.first, builder.binary(Opcode::Mul, builder.resize(lane, ty), stride))
    }

    fn distance(&self, ty: Type<'m>) -> Type<'m> {
        self.module.int(ty.bits())
    }

    fn advance(&self, from: Value<'m>, distance: Value<'m>) -> Value<'m> {
        match from.ty().space() {
            Some(_) => self.builder.element(self.module.int(8), from, distance),
            None => self.builder.binary(Opcode::Add, from, distance),
        }
    }

    /// The affine form of an operation that is [`linear`] in affine operands, or whose operands are all speculatively
    /// uniform.
    pub(super) fn combine(&self, old: Value<'m>) -> Option<Affine<'m>> {
        use Opcode::*;
        let operands: Option<Vec<_>> =
            old.operands().into_iter().map(|it| self.affine(it)).collect();
        let operands = operands?;
        let is_harmless = matches!(old.opcode(), Mul | And | Or | Xor | Shl | LShr | ZExt | SExt);
        let stride = linear(old, |operand| Some(self.affine(operand)?.stride))
            .or((is_harmless && operands.iter().all(|affine| affine.stride == 0)).then_some(0))?;
        let first = match old.opcode() {
            Or if stride != 0 || old.is_disjoint() => {
                self.advance(operands[0].first, operands[1].first)
            }
            _ => self.recompute(old, |operand| {
                self.affine(operand).map_or(operand, |affine| affine.first)
            }),
        };
        Some(self.assuming(
            Affine { first, stride, is_valid: None },
            operands.iter().filter_map(|l| l.is_valid),
        ))
    }

    /// A speculative affine form for an integer or an address that [`shapes`](super::shapes) found to be varying.
    pub(super) fn speculate(&self, old: Value<'m>) -> Option<Affine<'m>> {
        use Opcode::*;
        if old.ty().space().is_none() && old.ty().int_bits().is_none_or(|bits| bits == 1) {
            return None;
        }
        self.combine(old).or_else(|| match old.opcode() {
            Select => self.speculate_select(old),
            ZExt | SExt => {
                let (affine, _) = self.non_wrapping(old.operand(0), old.opcode() == SExt)?;
                Some(Affine {
                    first: self.builder.cast(old.opcode(), affine.first, old.ty()),
                    ..affine
                })
            }
            LShr | AShr | UDiv | URem | And => self.speculate_division(old),
            Call => self.speculate_min_max(old),
            _ => None,
        })
    }

    fn assuming(
        &self,
        affine: Affine<'m>,
        tests: impl IntoIterator<Item = Value<'m>>,
    ) -> Affine<'m> {
        let is_valid = affine
            .is_valid
            .into_iter()
            .chain(tests)
            .reduce(|all, test| self.logical_and(all, test));
        Affine { is_valid, ..affine }
    }

    /// The affine form of `old` on condition that it does not wrap within the packet, and the value of its last lane.
    fn non_wrapping(&self, old: Value<'m>, signed: bool) -> Option<(Affine<'m>, Value<'m>)> {
        let affine = self.affine(old)?;
        let span = affine.stride.checked_mul(self.width().into()).filter(|&span| span >= 0)?;
        if old.ty().int_bits()? == 1 || span >> (old.ty().bits() - 1) != 0 {
            return None;
        }
        let last = self.affine_lane(affine, self.module.u32(self.width() - 1));
        let in_order = self.builder.compare(if signed { Sle } else { Ule }, affine.first, last);
        Some((self.assuming(affine, [in_order]), last))
    }

    /// A scalar test that implies that a comparison of an affine value with a uniform bound is `truth` in all lanes.
    pub(super) fn implies_comparison(
        &self,
        comparison: Value<'m>,
        truth: bool,
    ) -> Option<Value<'m>> {
        let is_order = |it: &Value<'m>| {
            it.opcode() == Opcode::ICmp && matches!(it.int_predicate(), Ult | Ule | Ugt | Uge)
        };
        let sides = Some(comparison).filter(is_order)?.operands();
        let [left, right] = [sides[0], sides[1]].map(|side| self.uniform(side));
        let (affine, last) = match (left, right) {
            (None, Some(_)) => self.non_wrapping(sides[0], false)?,
            (Some(_), None) => self.non_wrapping(sides[1], false)?,
            _ => return None,
        };
        let ends = [affine.first, last].map(|end| {
            let predicate = comparison.int_predicate();
            let outcome =
                self.builder.compare(predicate, left.unwrap_or(end), right.unwrap_or(end));
            if truth { outcome } else { self.not(outcome) }
        });
        self.assuming(affine, ends).is_valid
    }

    /// Speculates that all lanes select the operand that is not uniform.
    fn speculate_select(&self, old: Value<'m>) -> Option<Affine<'m>> {
        let side = |index| Some((index, self.affine(old.operand(index))?));
        let (index, affine) =
            [1, 2].into_iter().filter_map(side).find(|(_, affine)| affine.stride != 0)?;
        let condition = self.vector(old.operand(0));
        let dissent =
            self.logical_and(self.mask, if index == 1 { self.not(condition) } else { condition });
        let agreed = Affine { is_valid: Some(self.not(self.any(dissent))), ..affine };
        Some(self.assuming(agreed, affine.is_valid))
    }

    /// Speculates that all lanes have the same quotient by a uniform divisor. Shifts and masks count as divisions.
    fn speculate_division(&self, old: Value<'m>) -> Option<Affine<'m>> {
        use Opcode::*;
        let (builder, opcode, right) = (&self.builder, old.opcode(), self.uniform(old.operand(1))?);
        let (affine, last) = self.non_wrapping(old.operand(0), opcode == AShr)?;
        let apply = |opcode, value| builder.binary(opcode, value, right);
        let agree = |part: &dyn Fn(Value<'m>) -> Value<'m>| {
            builder.compare(Eq, part(affine.first), part(last))
        };
        let (first, shift) =
            (apply(opcode, affine.first), right.as_u64().filter(|&bits| bits < 64));
        Some(match (opcode, shift) {
            (LShr | AShr, Some(shift)) if u64::from(affine.stride.trailing_zeros()) >= shift => {
                Affine { first, stride: affine.stride >> shift, ..affine }
            }
            (LShr | AShr | UDiv, _) => {
                self.assuming(Affine { first, stride: 0, ..affine }, [agree(&|x| apply(opcode, x))])
            }
            (URem, _) => self.assuming(Affine { first, ..affine }, [agree(&|x| apply(UDiv, x))]),
            _ => {
                // The mask must be one less than a power of two.
                let above = builder.binary(Add, right, right.ty().constant(1u8));
                let is_remainder = self.not(apply(And, above));
                self.assuming(Affine { first, ..affine }, [is_remainder, agree(&|x| apply(Or, x))])
            }
        })
    }

    /// Speculates that no lane is clamped by a `min` or `max` with a uniform bound.
    fn speculate_min_max(&self, old: Value<'m>) -> Option<Affine<'m>> {
        let names = ["llvm.umin", "llvm.smin", "llvm.umax", "llvm.smax"];
        let name = names.into_iter().find(|name| old.calls_prefix(name))?;
        let (side, limit) =
            (0..2).find_map(|side| Some((1 - side, self.uniform(old.operand(side))?)))?;
        let signed = name.starts_with("llvm.s");
        let (affine, last) = self.non_wrapping(old.operand(side), signed)?;
        let (low, high) = if name.ends_with("min") { (last, limit) } else { (limit, affine.first) };
        Some(
            self.assuming(
                affine,
                [self.builder.compare(if signed { Sle } else { Ule }, low, high)],
            ),
        )
    }
}
