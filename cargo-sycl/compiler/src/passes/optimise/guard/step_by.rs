//! Bounds the value of `(start..end).step_by(step)`.
//!
//! The standard library computes how many values there are, `ceil((end - start) / step)`, and counts them with a second
//! induction variable. Intervals lose the relation between that count and `start`, and so cannot show that each value is
//! below `end`. This recognises the count instead.

use sycl_abi::guard::{Operation, Relation, Step, StepId};

use super::bounds::{Bounds, bits, is_at_least};
use super::facts::{self, Fact};
use super::loops::InductionVariable;
use crate::llvm::{Opcode, Value};

impl<'m> Bounds<'_, 'm> {
    /// Narrows `id`, which bounds `counter`, if the facts `known` say that it has taken fewer steps than such a count.
    pub(super) fn of_step_by(
        &mut self,
        counter: InductionVariable<'m>,
        id: StepId,
        known: &[Fact<'m>],
    ) -> Option<StepId> {
        let others = self.cfg.blocks[counter.header].phis();
        let count = others.into_iter().find_map(|other| self.count_of(other, known))?;
        let (at_entry, mut distances) =
            (self.facts.on_edge(counter.entry, counter.header), Vec::new());
        self.dividends(count, counter.step, &at_entry, &mut distances)?;
        // Fewer than `ceil(distance / step)` steps cover less than `distance`.
        let (width, start) = (bits(counter.start), self.of(counter.start, &at_entry));
        let mut ends = Vec::new();
        for (distance, known) in distances {
            for (distance, known) in self.facts.cases(distance, &known) {
                if bits(distance) > width {
                    return None;
                } else if distance.as_u64() != Some(0) {
                    ends.push(match minuend(distance, counter.start, &known) {
                        Some(end) => self.of(end, &known),
                        None => self.sum_without_wrapping(start, distance, width, &known),
                    });
                }
            }
        }
        let end = ends.into_iter().reduce(|a, b| self.steps.binary(Operation::Max, width, a, b))?;
        let id = self.steps.add(Step::Given(id, Relation::GreaterOrEqual, start));
        Some(self.steps.add(Step::Given(id, Relation::Less, end)))
    }

    fn sum_without_wrapping(
        &mut self,
        start: StepId,
        distance: Value<'m>,
        width: u32,
        known: &[Fact<'m>],
    ) -> StepId {
        let (id, from) = (self.of(distance, known), bits(distance));
        let distance = self.steps.zero_extend(id, from);
        let sum = self.steps.binary(Operation::Add, width, start, distance);
        let conditions = [start, distance].map(|id| self.steps.not_negative(id, width));
        self.steps.with_conditions(sum, &conditions)
    }

    /// A number that the loop's completed iterations are below, by what is `known` of its induction variable `phi`.
    fn count_of(&self, phi: Value<'m>, known: &[Fact<'m>]) -> Option<Value<'m>> {
        let counter = self.counter(phi).filter(|it| it.opcode == Opcode::Add)?;
        // The test must have passed in every earlier iteration too.
        let on_latch = self.facts.on_edge(counter.latch, counter.header);
        let count = |facts: &[Fact<'m>]| {
            facts.iter().filter_map(|fact| fact.about(phi)).find_map(|fact| {
                match (counter.step.as_i64()?, fact.relation) {
                    _ if fact.signed => None,
                    (1, Relation::Less | Relation::NotEqual)
                        if counter.start.as_u64() == Some(0) =>
                    {
                        Some(fact.right)
                    }
                    (-1, Relation::Greater | Relation::NotEqual)
                        if fact.right.as_u64() == Some(0) =>
                    {
                        Some(counter.start)
                    }
                    _ => None,
                }
            })
        };
        count(known)
            .filter(|&it| count(&on_latch) == Some(it) && self.is_invariant(it, counter.header))
    }

    /// Adds to `found` each `d` such that `count` may be `ceil(d / step)`. `None` if it may be anything else, except a smaller number.
    fn dividends(
        &self,
        count: Value<'m>,
        step: Value<'m>,
        known: &[Fact<'m>],
        found: &mut Vec<(Value<'m>, Vec<Fact<'m>>)>,
    ) -> Option<()> {
        for (case, known) in self.facts.cases(count, known) {
            if case.as_u64() == Some(0) {
                continue;
            }
            let has_remainder = |fact: &Fact<'m>, dividend| {
                fact.relation == Relation::NotEqual
                    && fact.right.as_u64() == Some(0)
                    && divides(fact.left, step, true) == Some(dividend)
            };
            let rounded_up = |quotient: Value<'m>, carry: Value<'m>| {
                let dividend = divides(quotient, step, false)?;
                let mut when_one = known.clone();
                match carry.opcode() {
                    Opcode::ZExt if bits(carry.operand(0)) == 1 => {
                        _ = facts::implied(carry.operand(0), true, &mut when_one)
                    }
                    _ if carry.as_u64() == Some(1) => {}
                    _ => return None,
                }
                when_one.iter().any(|fact| has_remainder(fact, dividend)).then_some(dividend)
            };
            let dividend = match (case.opcode(), &case.operands()[..]) {
                (Opcode::Add, &[a, b]) => rounded_up(a, b).or_else(|| rounded_up(b, a)),
                _ => divides(case, step, false),
            };
            found.push((dividend?, known));
        }
        Some(())
    }
}

/// The `d` for which `value` is the quotient `d / step`, or else the `remainder`.
fn divides<'m>(value: Value<'m>, step: Value<'m>, remainder: bool) -> Option<Value<'m>> {
    let value = without_extension(value);
    let power = step.as_u64().filter(|it| it.is_power_of_two());
    let right = || value.operand(1).as_u64();
    let matches = match (value.opcode(), remainder) {
        (Opcode::UDiv, false) | (Opcode::URem, true) => is_same(value.operand(1), step),
        (Opcode::LShr, false) => power.is_some_and(|it| right() == Some(it.ilog2().into())),
        (Opcode::And, true) => power.is_some_and(|it| right() == Some(it - 1)),
        _ => false,
    };
    matches.then(|| without_extension(value.operand(0)))
}

/// The `end` for which `distance` is `end - start` or zero, without wrapping.
fn minuend<'m>(distance: Value<'m>, start: Value<'m>, known: &[Fact<'m>]) -> Option<Value<'m>> {
    let is_exact = match distance.opcode() {
        Opcode::Sub => {
            distance.has_nuw() || is_at_least(distance.operand(0), distance.operand(1), known)
        }
        _ => distance.calls_prefix("llvm.usub.sat."),
    };
    (is_exact && is_same(distance.operand(1), start) && bits(distance) == bits(start))
        .then(|| distance.operand(0))
}

fn is_same<'m>(a: Value<'m>, b: Value<'m>) -> bool {
    without_extension(a) == without_extension(b)
        || a.as_u64().is_some_and(|it| b.as_u64() == Some(it))
}

fn without_extension(value: Value<'_>) -> Value<'_> {
    if value.opcode() == Opcode::ZExt { without_extension(value.operand(0)) } else { value }
}
