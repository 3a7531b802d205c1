//! Bounds the counters of loops, which an interval for each edge alone cannot.

use sycl_abi::guard::{Operation, Relation, Step, StepId};

use super::bounds::{Bounds, bits};
use super::facts::Fact;
use super::steps::{Spread, unsigned_max};
use crate::llvm::{Opcode, Value};

/// A phi that starts at one value, and has one operation applied to it on its one back edge.
#[derive(Clone, Copy)]
struct Counter<'m> {
    start: Value<'m>,
    opcode: Opcode,
    /// The second operand, which does not change in the loop.
    step: Value<'m>,
    header: usize,
    entry: usize,
    latch: usize,
}

impl<'m> Bounds<'_, 'm> {
    fn counter(&self, phi: Value<'m>) -> Option<Counter<'m>> {
        let header = self.cfg.number(phi.block())?;
        let edges: Option<Vec<_>> =
            phi.incoming().into_iter().map(|(v, b)| Some((v, self.cfg.number(b)?))).collect();
        let mut edges: [_; 2] = edges?.try_into().ok()?;
        edges.sort_by_key(|&(_, from)| from);
        let [(start, entry), (next, latch)] = edges;
        let step = match (next.opcode(), &next.operands()[..]) {
            (Opcode::Add, &[step, own])
            | (Opcode::Add | Opcode::LShr | Opcode::UDiv, &[own, step])
                if own == phi =>
            {
                step
            }
            _ => return None,
        };
        let defined = step.is_instruction().then(|| self.cfg.number(step.block()));
        let invariant = defined.is_none_or(|block| {
            block.is_some_and(|b| b != header && self.cfg.dominates(b, header))
        });
        let natural = entry < header && self.cfg.dominates(header, latch);
        (invariant && natural).then_some(Counter {
            start,
            opcode: next.opcode(),
            step,
            header,
            entry,
            latch,
        })
    }

    fn start_and_step(&mut self, counter: Counter<'m>) -> [StepId; 2] {
        let known = self.facts.on_edge(counter.entry, counter.header);
        [counter.start, counter.step].map(|value| self.of(value, &known))
    }

    /// Holds a counter that moves one way. The proof is by induction: assuming that it has not passed its
    /// start or wrapped, the conditions say that its next value does not either.
    pub(super) fn of_induction(&mut self, phi: Value<'m>) -> Option<StepId> {
        let (counter, width) = (self.counter(phi)?, bits(phi));
        let [start, step] = self.start_and_step(counter);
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
            return (last != up_to_start).then(|| self.steps.provided(up_to_start, &[condition]));
        }
        // Two values that are not negative have a sum that does not wrap.
        let positive = self.steps.add(Step::Between(0, unsigned_max(width) >> 1));
        let from_start = self.steps.add(Step::Given(positive, Relation::GreaterOrEqual, start));
        let all = self
            .of_edges(phi, from_start)
            .filter(|&all| self.steps.spread(all) != Spread::Unbounded)?;
        let conditions = [all, step].map(|id| self.steps.not_negative(id, width));
        Some(self.steps.provided(all, &conditions))
    }

    /// Narrows `id`, which holds `phi`, by the fact that it is its start plus a whole number of steps.
    pub(super) fn of_counter(
        &mut self,
        phi: Value<'m>,
        id: StepId,
        known: &[Fact<'m>],
    ) -> Option<StepId> {
        let counter = self.counter(phi).filter(|counter| counter.opcode == Opcode::Add)?;
        let (width, unbounded) = (bits(phi), self.steps.spread(id) == Spread::Unbounded);
        let unit = |counter: &Counter<'m>| {
            counter.opcode == Opcode::Add && matches!(counter.step.as_i64(), Some(1 | -1))
        };
        if self.assumed.contains_key(&phi)
            || (!unbounded && counter.step.as_i64().is_some_and(|step| step <= 1))
        {
            return None;
        }
        let [start, step] = self.start_and_step(counter);
        let iterations = if unbounded {
            // Another counter of the same loop may say how often it has gone round.
            let tested = |other: &Value<'m>| known.iter().any(|fact| fact.about(*other).is_some());
            let others = phi
                .block()
                .phis()
                .into_iter()
                .filter(|other| *other != phi && other.ty() == phi.ty());
            let (other, clock) = others
                .filter(tested)
                .find_map(|other| Some((other, self.counter(other).filter(unit)?)))?;
            let (first, now) = (self.start_and_step(clock)[0], self.of(other, known));
            let (later, earlier) =
                if clock.step.as_i64() == Some(1) { (now, first) } else { (first, now) };
            self.steps.binary(Operation::Subtract, width, later, earlier)
        } else {
            // Dividing finds the number of steps only if the counter never wraps, which its induction shows.
            let proved = self.of_induction(phi)?;
            let value = self.steps.add(Step::Given(id, Relation::Equal, proved));
            let distance = self.steps.binary(Operation::SaturatingSubtract, width, value, start);
            self.steps.binary(Operation::Divide, width, distance, step)
        };
        let distance = self.steps.binary(Operation::Multiply, width, iterations, step);
        let value = self.steps.binary(Operation::Add, width, start, distance);
        Some(self.steps.add(Step::Given(id, Relation::Equal, value)))
    }
}
