//! Integers and addresses that grow by a constant from lane to lane, for certain or very likely.
//!
//! `(id as u32 + 1) as usize`, `id.min(last)` and `id % width` lie on a line in nearly every run. Each is
//! given one, with a scalar test of whether it holds. Only accesses and checks ask, so all the rest of
//! these tests are dead code.

use super::emitter::{Emitter, Lanes};
use super::shapes::linear;
use crate::llvm::IntPredicate::{Eq, Sle, Uge, Ugt, Ule, Ult};
use crate::llvm::{Opcode, Type, Value};

#[derive(Clone, Copy)]
pub(super) struct Line<'m> {
    /// The value that the first lane has, or would have if it were active.
    pub(super) first: Value<'m>,
    pub(super) stride: i64,
    /// Whether the active lanes lie on it, unless that is certain.
    pub(super) holds: Option<Value<'m>>,
}

impl<'m> Line<'m> {
    pub(super) fn uniform(first: Value<'m>) -> Self {
        Self { first, stride: 0, holds: None }
    }
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn line(&self, old: Value<'m>) -> Option<Line<'m>> {
        match self.lanes(old) {
            Lanes::Line(line) => Some(line),
            Lanes::Vector(_, line) => line,
        }
    }

    /// All lanes of a line.
    pub(super) fn spread(&self, line: Line<'m>) -> Value<'m> {
        match line.first.ty() {
            _ if line.stride == 0 => self.splat(line.first),
            ty if ty.space().is_some() => {
                self.advance(line.first, self.steps(self.distance(ty), line.stride))
            }
            ty => self.advance(self.splat(line.first), self.steps(ty, line.stride)),
        }
    }

    /// One lane of a line.
    pub(super) fn point(&self, line: Line<'m>, lane: Value<'m>) -> Value<'m> {
        if line.stride == 0 {
            return line.first;
        }
        let (builder, ty) = (&self.builder, self.distance(line.first.ty()));
        let stride = ty.constant(line.stride.cast_unsigned());
        self.advance(line.first, builder.binary(Opcode::Mul, builder.resize(lane, ty), stride))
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

    /// The line of an operation that is [`linear`] in operands that have lines, or whose operands are all
    /// likely to be uniform.
    pub(super) fn combine(&self, old: Value<'m>) -> Option<Line<'m>> {
        use Opcode::*;
        let lines: Option<Vec<_>> = old.operands().into_iter().map(|it| self.line(it)).collect();
        let lines = lines?;
        let is_harmless = matches!(old.opcode(), Mul | And | Or | Xor | Shl | LShr | ZExt | SExt);
        let stride = linear(old, |operand| Some(self.line(operand)?.stride))
            .or((is_harmless && lines.iter().all(|line| line.stride == 0)).then_some(0))?;
        let first = match old.opcode() {
            Or if stride != 0 || old.is_disjoint() => self.advance(lines[0].first, lines[1].first),
            _ => {
                self.recompute(old, |operand| self.line(operand).map_or(operand, |line| line.first))
            }
        };
        Some(self.given(Line { first, stride, holds: None }, lines.iter().filter_map(|l| l.holds)))
    }

    /// A line for an integer or an address whose shape is not certain.
    pub(super) fn guess(&self, old: Value<'m>) -> Option<Line<'m>> {
        use Opcode::*;
        if old.ty().space().is_none() && old.ty().int_bits().is_none_or(|bits| bits == 1) {
            return None;
        }
        self.combine(old).or_else(|| match old.opcode() {
            Select => self.guess_choice(old),
            ZExt | SExt => {
                let (line, _) = self.rising(old.operand(0), old.opcode() == SExt)?;
                Some(Line { first: self.builder.cast(old.opcode(), line.first, old.ty()), ..line })
            }
            LShr | AShr | UDiv | URem | And => self.guess_part(old),
            Call => self.guess_extreme(old),
            _ => None,
        })
    }

    fn given(&self, line: Line<'m>, tests: impl IntoIterator<Item = Value<'m>>) -> Line<'m> {
        let holds = line.holds.into_iter().chain(tests).reduce(|all, test| self.both(all, test));
        Line { holds, ..line }
    }

    /// The line of `old`, on condition that it does not wrap, and its last lane.
    fn rising(&self, old: Value<'m>, signed: bool) -> Option<(Line<'m>, Value<'m>)> {
        let line = self.line(old)?;
        let span = line.stride.checked_mul(self.width().into()).filter(|&span| span >= 0)?;
        if old.ty().int_bits()? == 1 || span >> (old.ty().bits() - 1) != 0 {
            return None;
        }
        let last = self.point(line, self.module.u32(self.width() - 1));
        let in_order = self.builder.compare(if signed { Sle } else { Ule }, line.first, last);
        Some((self.given(line, [in_order]), last))
    }

    /// A scalar test that is enough to show that a comparison of a line with a uniform limit is `truth`
    /// in all lanes.
    pub(super) fn surely(&self, comparison: Value<'m>, truth: bool) -> Option<Value<'m>> {
        let is_order = |it: &Value<'m>| {
            it.opcode() == Opcode::ICmp && matches!(it.int_predicate(), Ult | Ule | Ugt | Uge)
        };
        let sides = Some(comparison).filter(is_order)?.operands();
        let [left, right] = [sides[0], sides[1]].map(|side| self.uniform(side));
        let (line, last) = match (left, right) {
            (None, Some(_)) => self.rising(sides[0], false)?,
            (Some(_), None) => self.rising(sides[1], false)?,
            _ => return None,
        };
        let ends = [line.first, last].map(|end| {
            let predicate = comparison.int_predicate();
            let outcome =
                self.builder.compare(predicate, left.unwrap_or(end), right.unwrap_or(end));
            if truth { outcome } else { self.not(outcome) }
        });
        self.given(line, ends).holds
    }

    /// All lanes are likely to choose the side that differs among them.
    fn guess_choice(&self, old: Value<'m>) -> Option<Line<'m>> {
        let side = |index| Some((index, self.line(old.operand(index))?));
        let (index, line) =
            [1, 2].into_iter().filter_map(side).find(|(_, line)| line.stride != 0)?;
        let condition = self.vector(old.operand(0));
        let dissent =
            self.both(self.mask, if index == 1 { self.not(condition) } else { condition });
        let agreed = Line { holds: Some(self.not(self.any(dissent))), ..line };
        Some(self.given(agreed, line.holds))
    }

    /// A run is likely to lie within one multiple of a uniform divisor.
    fn guess_part(&self, old: Value<'m>) -> Option<Line<'m>> {
        use Opcode::*;
        let (builder, opcode, right) = (&self.builder, old.opcode(), self.uniform(old.operand(1))?);
        let (line, last) = self.rising(old.operand(0), opcode == AShr)?;
        let apply = |opcode, value| builder.binary(opcode, value, right);
        let agree = |part: &dyn Fn(Value<'m>) -> Value<'m>| {
            builder.compare(Eq, part(line.first), part(last))
        };
        let (first, shift) = (apply(opcode, line.first), right.as_u64().filter(|&bits| bits < 64));
        Some(match (opcode, shift) {
            (LShr | AShr, Some(shift)) if u64::from(line.stride.trailing_zeros()) >= shift => {
                Line { first, stride: line.stride >> shift, ..line }
            }
            (LShr | AShr | UDiv, _) => {
                self.given(Line { first, stride: 0, ..line }, [agree(&|x| apply(opcode, x))])
            }
            (URem, _) => self.given(Line { first, ..line }, [agree(&|x| apply(UDiv, x))]),
            _ => {
                // The bits that are kept must be all of those below some place.
                let above = builder.binary(Add, right, right.ty().constant(1u8));
                let is_remainder = self.not(apply(And, above));
                self.given(Line { first, ..line }, [is_remainder, agree(&|x| apply(Or, x))])
            }
        })
    }

    /// A run is likely to lie wholly inside a uniform limit.
    fn guess_extreme(&self, old: Value<'m>) -> Option<Line<'m>> {
        let names = ["llvm.umin", "llvm.smin", "llvm.umax", "llvm.smax"];
        let name = names.into_iter().find(|name| old.calls_prefix(name))?;
        let (side, limit) =
            (0..2).find_map(|side| Some((1 - side, self.uniform(old.operand(side))?)))?;
        let signed = name.starts_with("llvm.s");
        let (line, last) = self.rising(old.operand(side), signed)?;
        let (low, high) = if name.ends_with("min") { (last, limit) } else { (limit, line.first) };
        Some(self.given(line, [self.builder.compare(if signed { Sle } else { Ule }, low, high)]))
    }
}
