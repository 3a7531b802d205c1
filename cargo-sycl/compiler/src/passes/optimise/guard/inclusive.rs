//! Turns the counter of `start..=end` into an induction variable.
//!
//! So that it cannot overflow, that iterator stops counting at `end`, and sets a flag instead. No analysis sees a counted
//! loop in that, so it is neither unrolled nor well bounded. But once the flag is set the loop ends without looking at the
//! counter, which may therefore just as well go on.

use sycl_abi::guard::Relation;

use super::facts::{self, DominatingFacts, Fact};
use crate::analysis::cfg::Cfg;
use crate::llvm::{Builder, IntPredicate, Opcode, Value};

/// Changes no edge of `cfg`.
pub(super) fn run<'m>(cfg: &Cfg<'m>, facts: &DominatingFacts<'_, 'm>) {
    for (header, block) in cfg.blocks.iter().enumerate() {
        let &[first, second] = &cfg.predecessors[header][..] else { continue };
        let latch = first.max(second);
        if first.min(second) < header && cfg.dominates(header, latch) {
            let (flags, counters): (Vec<_>, Vec<_>) =
                block.phis().into_iter().partition(|phi| phi.ty().int_bits() == Some(1));
            let cycle = Loop { cfg, facts, header, latch };
            for flag in flags {
                counters.iter().find_map(|&counter| cycle.rewrite(counter, flag));
            }
        }
    }
}

struct Loop<'a, 'c, 'm> {
    cfg: &'a Cfg<'m>,
    facts: &'a DominatingFacts<'c, 'm>,
    header: usize,
    latch: usize,
}

impl<'m> Loop<'_, '_, 'm> {
    fn rewrite(&self, counter: Value<'m>, flag: Value<'m>) -> Option<()> {
        let (latch, known) =
            (self.cfg.blocks[self.latch], self.facts.on_edge(self.latch, self.header));
        counter
            .ty()
            .int_bits()
            .filter(|&bits| bits <= 64 && self.is_unused_once_set(counter, flag))?;
        let is_increment = |it: Value<'m>| {
            it.opcode() == Opcode::Add
                && it.operand(0) == counter
                && it.operand(1).as_u64() == Some(1)
        };
        let (increments, others): (Vec<_>, Vec<_>) = self
            .facts
            .cases(counter.incoming_from(latch), &known)
            .into_iter()
            .partition(|(it, _)| is_increment(*it));
        let is_outside = |it: Value<'m>| {
            !it.is_instruction()
                || self.cfg.number(it.block()).is_some_and(|block| {
                    block != self.header && self.cfg.dominates(block, self.header)
                })
        };
        let is_test = |it: &Fact<'m>| {
            matches!(it.relation, Relation::Equal | Relation::GreaterOrEqual)
                && is_outside(it.right)
        };
        let is_last =
            others.first()?.1.iter().rev().filter_map(|it| it.about(counter)).find(is_test)?;

        let flags = self.facts.cases(flag.incoming_from(latch), &known);
        let is_that_test = |(value, known): &(Value<'m>, Vec<Fact<'m>>)| match value.as_u64() {
            Some(truth) => says(known, is_last, truth == 1),
            None => {
                let mut meaning = Vec::new();
                facts::implied(*value, true, &mut meaning)
                    && meaning.len() == 1
                    && says(&meaning, is_last, true)
            }
        };
        if increments.is_empty()
            || !others.iter().all(|(_, known)| says(known, is_last, true))
            || !flags.iter().all(is_that_test)
        {
            return None;
        }
        let builder = Builder::before(latch.terminator());
        // The sum overflows only once it is unused. With the flag for that, LLVM merges the loop's two tests.
        let next = builder.binary(Opcode::Add, counter, counter.ty().constant(1u8));
        let (predicate, next) = match (is_last.relation, is_last.signed) {
            (Relation::Equal, _) => (IntPredicate::Eq, next),
            (_, true) => (IntPredicate::Sge, next.with_nsw()),
            (_, false) => (IntPredicate::Uge, next.with_nuw()),
        };
        for (phi, value) in
            [(counter, next), (flag, builder.compare(predicate, counter, is_last.right))]
        {
            phi.set_operand(phi.incoming().iter().position(|&(_, from)| from == latch)?, value);
        }
        Some(())
    }

    /// Whether the header leaves the loop if `flag` is set, and nothing then uses `counter`.
    fn is_unused_once_set(&self, counter: Value<'m>, flag: Value<'m>) -> bool {
        let header = self.cfg.blocks[self.header];
        let (Some(condition), &[_, stays]) =
            (header.terminator().condition(), &self.cfg.successors[self.header][..])
        else {
            return false;
        };
        let is_either = condition.opcode() == Opcode::Select
            && condition.operand(0) == flag
            && condition.operand(1).as_u64() == Some(1);
        let is_inside =
            |block| self.cfg.number(block).is_none_or(|block| self.cfg.dominates(stays, block));
        let is_harmless = |user: Value<'m>| match user.opcode() {
            Opcode::Phi => {
                user.incoming().into_iter().all(|(value, from)| value != counter || is_inside(from))
            }
            Opcode::ICmp if is_either && user.users() == [condition] => true,
            _ => is_inside(user.block()),
        };
        (condition == flag || is_either)
            && self.cfg.predecessors[stays].len() == 1
            && counter.users().into_iter().all(is_harmless)
    }
}

/// Whether one of `known` is `test`, or else its negation.
fn says<'m>(known: &[Fact<'m>], test: Fact<'m>, truth: bool) -> bool {
    let relation = match (truth, test.relation) {
        (true, same) => same,
        (false, Relation::Equal) => Relation::NotEqual,
        (false, _) => Relation::Less,
    };
    let mut facts = known.iter().filter_map(|it| it.about(test.left));
    facts.any(|it| it.relation == relation && it.right == test.right && it.signed == test.signed)
}
