//! Bounds the induction variables of loops, which a union of the incoming intervals cannot.

use sycl_abi::guard::{Operation, Relation, Step, StepId};

use super::bounds::{Bounds, bits};
use super::facts::Fact;
use super::steps::{RangeKind, unsigned_max};
use crate::llvm::{Opcode, Value};

/// A phi that starts at one value, and has one operation applied to it on its one back edge.
#[derive(Clone, Copy)]
pub(super) struct InductionVariable<'m> {
    pub(super) start: Value<'m>,
    pub(super) opcode: Opcode,
    /// The second operand, which is loop-invariant.
    pub(super) step: Value<'m>,
    pub(super) header: usize,
    pub(super) entry: usize,
    pub(super) latch: usize,
}

impl<'m> Bounds<'_, 'm> {
    /// The incoming values of a phi that has two, in the order of their blocks.
    fn edges(&self, phi: Value<'m>) -> Option<[(Value<'m>, usize); 2]> {
        let edges: Option<Vec<_>> =
            phi.incoming().into_iter().map(|(v, b)| Some((v, self.cfg.number(b)?))).collect();
        let mut edges: [_; 2] = edges?.try_into().ok()?;
        edges.sort_by_key(|&(_, from)| from);
        Some(edges)
    }

    pub(super) fn counter(&self, phi: Value<'m>) -> Option<InductionVariable<'m>> {
        let header = self.cfg.number(phi.block())?;
        let [(start, entry), (next, latch)] = self.edges(phi)?;
        let step = match (next.opcode(), &next.operands()[..]) {
            (Opcode::Add, &[step, own])
            | (Opcode::Add | Opcode::LShr | Opcode::UDiv, &[own, step])
                if own == phi =>
            {
                step
            }
            _ => return None,
        };
        let natural = entry < header && self.cfg.dominates(header, latch);
        (natural && self.is_invariant(step, header)).then_some(InductionVariable {
            start,
            opcode: next.opcode(),
            step,
            header,
            entry,
            latch,
        })
    }

    fn start_and_step(&mut self, counter: InductionVariable<'m>) -> [StepId; 2] {
        let known = self.facts.on_edge(counter.entry, counter.header);
        [counter.start, counter.step].map(|value| self.of(value, &known))
    }

    /// Bounds a monotonic induction variable. The proof is by induction: assuming that it has not
    /// passed its start or wrapped, the conditions say that its next value does not either.
    pub(super) fn of_induction(&mut self, phi: Value<'m>) -> Option<StepId> {
        let (counter, width) = (self.counter(phi)?, bits(phi));
        let [start, step] = self.start_and_step(counter);
        if counter.opcode == Opcode::Add
            && let Some(id) = self.of_equality_exit(phi, counter, [start, step])
        {
            return Some(id);
        }
        if self.seems_negative(start, width) {
            return self.of_signed_ascent(phi);
        }
        let any = self.steps.any(width);
        let up_to_start = self.steps.add(Step::Given(any, Relation::LessOrEqual, start));
        if counter.opcode != Opcode::Add {
            return Some(up_to_start);
        }
        if let Some(decrement) = counter.step.as_i64().filter(|&step| step < 0) {
            self.assumed.insert(phi, up_to_start);
            let last = self.of(phi, &self.facts.on_edge(counter.latch, counter.header));
            self.assumed.remove(&phi);
            let condition =
                (last, Relation::GreaterOrEqual, self.steps.constant(decrement.unsigned_abs()));
            return (last != up_to_start)
                .then(|| self.steps.with_conditions(up_to_start, &[condition]));
        }
        // Two values that are not negative have a sum that does not wrap.
        let positive = self.steps.add(Step::Between(0, unsigned_max(width) >> 1));
        let from_start = self.steps.add(Step::Given(positive, Relation::GreaterOrEqual, start));
        let all =
            self.of_edges(phi, from_start).filter(|&all| self.steps.is_informative(all, width))?;
        let conditions = [all, step].map(|id| self.steps.not_negative(id, width));
        Some(self.steps.with_conditions(all, &conditions))
    }

    /// Whether a counter with this `start` is taken for a signed one.
    fn seems_negative(&self, start: StepId, width: u32) -> bool {
        self.steps.sample(start).signed(width as u8).low < 0
            && self.steps.is_informative(start, width)
    }

    /// Bounds a phi that, as a signed integer, seems never to fall below its start, like the counter of `-r..=r`. The
    /// condition is the inductive step: if it has not yet, then no incoming value does.
    pub(super) fn of_signed_ascent(&mut self, phi: Value<'m>) -> Option<StepId> {
        let (header, width) = (self.cfg.number(phi.block())?, bits(phi));
        let [(start, entry), (_, latch)] = self.edges(phi)?;
        if entry >= header || latch < header {
            return None;
        }
        let start = self.of(start, &self.facts.on_edge(entry, header));
        let (start, any) = (self.steps.flip_sign(start, width), self.steps.any(width));
        let least = self.steps.binary(Operation::Least, width, start, start);
        let above = self.steps.add(Step::Given(any, Relation::GreaterOrEqual, least));
        let above = self.steps.flip_sign(above, width);
        let all = self.of_edges(phi, above)?;
        let flipped = self.steps.flip_sign(all, width);
        let holds = self.steps.sample(flipped).low >= self.steps.sample(least).low;
        (holds && self.steps.is_informative(all, width))
            .then(|| self.steps.with_conditions(all, &[(flipped, Relation::GreaterOrEqual, least)]))
    }

    /// Bounds an induction variable whose loop exits when it, or its next value, equals a limit, as with an iterator
    /// over an array. The conditions say that it does not step over the limit.
    fn of_equality_exit(
        &mut self,
        phi: Value<'m>,
        counter: InductionVariable<'m>,
        [start, step]: [StepId; 2],
    ) -> Option<StepId> {
        let known = self.facts.on_edge(counter.latch, counter.header);
        let next = phi.incoming_from(self.cfg.blocks[counter.latch]);
        let decrement = counter.step.as_i64().filter(|&step| step < 0).map(i64::unsigned_abs);
        // A counter that is itself tested on its way down is bounded without conditions on its limit.
        let tested = [Some(phi).filter(|_| decrement.is_none()), Some(next)];
        let mut tests = known.iter().flat_map(|fact| tested.map(|it| fact.about(it?))).flatten();
        let end = tests.find(|fact| {
            fact.relation == Relation::NotEqual && self.is_invariant(fact.right, counter.header)
        })?;
        let limit = self.of(end.right, &self.facts.on_edge(counter.entry, counter.header));
        if [start, step, limit].iter().any(|&id| self.steps.range_kind(id) != RangeKind::Uniform) {
            return None;
        }
        let (width, zero) = (bits(phi), self.steps.constant(0));
        let (low, high, step) = match decrement {
            Some(decrement) => (limit, start, self.steps.constant(decrement)),
            None => (start, limit, step),
        };
        if self.steps.sample(low).low > self.steps.sample(high).low {
            return None;
        }
        let distance = self.steps.binary(Operation::Subtract, width, high, low);
        let rest = self.steps.binary(Operation::Remainder, width, distance, step);
        let order = if end.left == next { Relation::Less } else { Relation::LessOrEqual };
        let conditions =
            [(low, order, high), (step, Relation::Greater, zero), (rest, Relation::Equal, zero)];
        let any = self.steps.any(width);
        let above = self.steps.add(Step::Given(any, Relation::GreaterOrEqual, low));
        let mut run = self.steps.add(Step::Given(above, Relation::LessOrEqual, high));
        if end.left == next {
            run = self.steps.add(Step::Given(run, Relation::NotEqual, limit));
        }

        Some(self.steps.with_conditions(run, &conditions))
    }

    pub(super) fn is_invariant(&self, value: Value<'m>, header: usize) -> bool {
        let outside = |block| block != header && self.cfg.dominates(block, header);
        !value.is_instruction() || self.cfg.number(value.block()).is_some_and(outside)
    }

    /// Narrows `id`, which bounds `phi`, using that it equals its start plus a whole number of
    /// steps.
    pub(super) fn of_counter(
        &mut self,
        phi: Value<'m>,
        id: StepId,
        known: &[Fact<'m>],
    ) -> Option<StepId> {
        let counter = self.counter(phi).filter(|counter| counter.opcode == Opcode::Add)?;
        let (width, unbounded) = (bits(phi), self.steps.range_kind(id) == RangeKind::Unbounded);
        let steady = |counter: &InductionVariable<'m>| {
            counter.opcode == Opcode::Add && matches!(counter.step.as_i64(), Some(1.. | -1))
        };
        if self.assumed.contains_key(&phi)
            || (!unbounded && counter.step.as_i64().is_some_and(|step| step <= 1))
        {
            return None;
        }
        if let Some(id) = self.of_step_by(counter, id, known) {
            return Some(id);
        }
        let [start, step] = self.start_and_step(counter);
        let iterations = if unbounded {
            // Another induction variable of the same loop may give the iteration count.
            let tested = |other: &Value<'m>| known.iter().any(|fact| fact.about(*other).is_some());
            let others = phi
                .block()
                .phis()
                .into_iter()
                .filter(|other| *other != phi && other.ty() == phi.ty());
            let (other, reference) = others
                .filter(tested)
                .find_map(|other| Some((other, self.counter(other).filter(steady)?)))?;
            let (first, now) = (self.start_and_step(reference)[0], self.of(other, known));
            match reference.step.as_i64() {
                Some(1) => self.steps.binary(Operation::Subtract, width, now, first),
                Some(-1) => self.steps.binary(Operation::Subtract, width, first, now),
                _ => self.iteration_count(other, reference, now)?,
            }
        } else {
            self.iteration_count(phi, counter, id)?
        };
        let distance = self.steps.binary(Operation::Multiply, width, iterations, step);
        let value = self.steps.binary(Operation::Add, width, start, distance);
        Some(self.steps.add(Step::Given(id, Relation::Equal, value)))
    }

    /// The iteration count, from an induction variable that `id` bounds. The division is valid only
    /// if it never wraps, which its inductive proof shows. A signed counter does wrap, at zero.
    fn iteration_count(
        &mut self,
        phi: Value<'m>,
        counter: InductionVariable<'m>,
        id: StepId,
    ) -> Option<StepId> {
        let ([start, step], width) = (self.start_and_step(counter), bits(phi));
        if self.seems_negative(start, width) {
            return None;
        }
        let proved = self.of_induction(phi)?;
        let value = self.steps.add(Step::Given(id, Relation::Equal, proved));
        let distance = self.steps.binary(Operation::SaturatingSubtract, width, value, start);
        Some(self.steps.binary(Operation::Divide, width, distance, step))
    }
}
