//! Writes one unrolled copy of a loop, as its [`Plan`] says.

use std::collections::{HashMap, HashSet};

use super::affine::{self, Extended};
use super::plan::{Exit, Iterations, Plan, buffer_of};
use crate::ir::expr::Expr;
use crate::llvm::{Block, Builder, IntPredicate, Opcode, Value};

/// Puts a copy that runs `factor` iterations at once on the edge from `entry` to the loop's header. Returns the block
/// from which the header is now entered.
pub(super) fn copy<'m>(plan: &Plan<'m>, entry: Block<'m>, factor: u32, repeats: bool) -> Block<'m> {
    let (header, phis) = (plan.header(), plan.header().phis());
    let [first, rest] = [(); 2].map(|()| header.insert_before());
    entry.redirect(header, first);
    let starts: Vec<_> = phis.iter().map(|phi| (phi.incoming_from(entry), entry)).collect();
    let state: Vec<_> =
        starts.iter().map(|&start| Builder::at_end(first).phi(start.0.ty(), &[start])).collect();
    Builder::at_end(first).jump(rest);

    let mut values = vec![HashMap::new(); factor as usize];
    values[0].extend(phis.iter().copied().zip(state.iter().copied()));
    let mut copy = Emitter {
        plan,
        values,
        steps: HashMap::new(),
        position: first.terminator(),
        tests: Vec::new(),
        failed: Vec::new(),
        rest,
    };
    copy.early_stages();
    let latch = (0..factor as usize)
        .fold(copy.position.block(), |from, iteration| copy.iteration(iteration, from));
    let next: Vec<_> =
        phis.iter().map(|phi| copy.value(copy.last(), phi.incoming_from(plan.latch()))).collect();
    if repeats {
        latch.redirect(rest, first);
        state.iter().zip(&next).for_each(|(phi, &next)| phi.add_incoming(next, latch));
    }

    let builder = Builder::at_end(rest);
    let resume = |(&state, &next): (&Value<'m>, &Value<'m>)| {
        let edges = copy
            .failed
            .iter()
            .map(|&from| (state, from))
            .chain((!repeats).then_some((next, latch)));
        builder.phi(state.ty(), &edges.collect::<Vec<_>>())
    };
    let resumed: Vec<_> = state.iter().zip(&next).map(resume).collect();
    builder.jump(header);
    phis.iter().zip(resumed).for_each(|(phi, value)| phi.add_incoming(value, rest));
    // The old edge keeps the header's phis, and so the plan, valid until the clean-up folds its branch.
    let jump = entry.terminator();
    Builder::before(jump).branch(entry.function().module().bool(true), first, header);
    jump.erase();
    rest
}

struct Emitter<'p, 'm> {
    plan: &'p Plan<'m>,
    /// For each iteration, its copy of each of the loop's values.
    values: Vec<HashMap<Value<'m>, Value<'m>>>,
    /// The step of each affine address.
    steps: HashMap<Value<'m>, Value<'m>>,
    /// The jump that ends the current stage.
    position: Value<'m>,
    /// What must be true at the end of the current stage.
    tests: Vec<Expr<'m>>,
    /// The blocks that go to `rest` if their tests fail.
    failed: Vec<Block<'m>>,
    /// Leads to the original loop.
    rest: Block<'m>,
}

impl<'m> Emitter<'_, 'm> {
    fn last(&self) -> usize {
        self.values.len() - 1
    }

    /// An iteration's copy of `value`. One that does not exist yet is made in the current stage.
    fn value(&mut self, iteration: usize, value: Value<'m>) -> Value<'m> {
        if self.plan.is_invariant(value) {
            return value;
        }
        if let Some(&known) = self.values[iteration].get(&value) {
            return known;
        }
        let copy = if let Some(&step) = self.steps.get(&value).filter(|_| iteration > 0) {
            // A constant step becomes the access's offset.
            let previous = self.value(iteration - 1, value);
            Builder::before(self.position).element(value.module().int(8), previous, step)
        } else if value.opcode() == Opcode::Phi {
            self.value(iteration - 1, value.incoming_from(self.plan.latch()))
        } else {
            let copy =
                Builder::before(self.position).copy_with(value, |it| self.value(iteration, it));
            copy.drop_flags_and_metadata();
            if value.has_metadata("invariant.load") {
                copy.set_metadata("invariant.load", &[]);
            }
            copy
        };
        *self.values[iteration].entry(value).or_insert(copy)
    }

    fn expr(&mut self, iteration: usize, value: Value<'m>) -> Expr<'m> {
        let value = self.value(iteration, value);
        let expr = Expr::before(self.position, value);
        if value.ty().space().is_some() {
            expr.cast(Opcode::PtrToInt, value.module().int(value.ty().bits()))
        } else {
            expr
        }
    }

    fn early_stages(&mut self) {
        let plan = self.plan;
        let addresses = plan
            .addresses
            .iter()
            .copied()
            .filter(|&it| !plan.is_invariant(it) && plan.stage(it) == Some(0));
        self.steps = addresses.filter_map(|it| Some((it, self.step(it)?.value))).collect();
        let last_load = plan.loads.iter().filter_map(|&load| plan.stage(load)).max();
        let last_exit =
            plan.exits.iter().filter_map(|exit| plan.stage(exit.branch.operand(0))).max();
        for stage in 0..=last_load.max(last_exit).unwrap_or(0) {
            let loads = |stage| {
                plan.loads.iter().copied().filter(move |&load| plan.stage(load) == Some(stage))
            };
            for iteration in 0..=self.last() {
                loads(stage).for_each(|load| _ = self.value(iteration, load));
            }
            let exits =
                plan.exits.iter().filter(|exit| plan.stage(exit.branch.operand(0)) == Some(stage));
            exits.for_each(|&exit| self.test_exit(exit));
            // An address may itself need a load or a division of this stage, but none of the next.
            for load in loads(stage + 1).filter(|&load| plan.is_speculative(load)) {
                self.test_address(load);
            }
            self.end_stage();
        }
        for iteration in 0..=self.last() {
            let affine: Vec<_> =
                plan.addresses.iter().filter(|it| self.steps.contains_key(it)).collect();
            affine.into_iter().for_each(|&address| _ = self.value(iteration, address));
        }
    }

    /// Even a stage without tests gets its branch, so that `rest` is never left without an edge.
    fn end_stage(&mut self) {
        let (block, next) = (self.position.block(), self.rest.insert_before());
        // A test may be poison where an earlier one is false. But a load that is frozen is taken for one that may race.
        let freeze = |test: Expr<'m>| {
            let needs_it = self.may_be_poison(test.value);
            if needs_it { test.with(test.builder().freeze(test.value)) } else { test }
        };
        let passes = self.tests.iter().copied().map(freeze).reduce(|all, test| all & test);
        self.tests.clear();
        let passes = passes.map_or(block.function().module().bool(true), |it| it.value);
        Builder::before(self.position).branch(passes, next, self.rest);
        self.position.erase();
        self.failed.push(block);
        Builder::at_end(next).jump(self.rest);
        self.position = next.terminator();
    }

    /// The stages' own instructions make no poison, so it can only come from a phi or from before the loop.
    fn may_be_poison(&self, test: Value<'m>) -> bool {
        let is_staged = |block| block == self.position.block() || self.failed.contains(&block);
        let (mut pending, mut seen) = (vec![test], HashSet::new());
        while let Some(value) = pending.pop() {
            if !value.is_instruction() || value.opcode() == Opcode::Load || !seen.insert(value) {
                continue;
            }
            if value.opcode() == Opcode::Phi || !is_staged(value.block()) {
                return true;
            }
            pending.extend(value.operands());
        }
        false
    }

    /// The step of a value that is affine, whose conditions become tests.
    fn step(&mut self, value: Value<'m>) -> Option<Expr<'m>> {
        // The stride between work-items is no constant, and the tests would cost more than they save.
        if self.plan.iterations == Iterations::WorkItems {
            return None;
        }
        let (step, extended) = affine::step(self.plan, value, self.position)?;
        extended.into_iter().for_each(|it| self.test_no_wrap(it));
        Some(step)
    }

    /// Tests that a value does not wrap between the first iteration and the last.
    fn test_no_wrap(&mut self, Extended { value, step, is_signed }: Extended<'m>) {
        use IntPredicate::{Eq, Sge, Uge, Ult};
        let first = self.expr(0, value);
        let last = first + step * step.constant(self.last() as u64);
        // With so short a step the value wraps at most once, which reverses the order of the two.
        let longest = 1u64 << (step.bits() - 5);
        let is_short = (step + step.constant(longest)).compare(Ult, step.constant(2 * longest));
        let ascends = last.compare(if is_signed { Sge } else { Uge }, first);
        self.tests.extend([is_short, ascends.compare(Eq, step.compare(Sge, 0))]);
    }

    /// The last iteration keeps its branch at the latch, so that it can be the loop's last.
    fn is_tested_early(&self, branch: Value<'m>, iteration: usize) -> bool {
        iteration < self.last() || branch.block() != self.plan.latch()
    }

    fn test_exit(&mut self, Exit { branch, stays_if }: Exit<'m>) {
        let count = self.last() + usize::from(self.is_tested_early(branch, self.last()));
        self.test_condition(branch.operand(0), stays_if, count);
    }

    /// Tests that `condition` is `truth` in the first `count` iterations.
    fn test_condition(&mut self, condition: Value<'m>, truth: bool, count: usize) {
        let parts = match condition.opcode() {
            _ if self.plan.is_invariant(condition) => None,
            Opcode::And if truth => Some([0, 1]),
            Opcode::Or if !truth => Some([0, 1]),
            Opcode::Select if truth && condition.operand(2).as_u64() == Some(0) => Some([0, 1]),
            Opcode::Select if !truth && condition.operand(1).as_u64() == Some(1) => Some([0, 2]),
            _ => None,
        };
        if let Some(parts) = parts {
            return parts
                .into_iter()
                .for_each(|it| self.test_condition(condition.operand(it), truth, count));
        }
        let iterations = match self.test_comparison(condition, truth, count) {
            Some(remaining) => remaining,
            None => (0..count).collect(),
        };
        for iteration in iterations {
            let holds = self.expr(iteration, condition);
            self.tests.push(if truth { holds } else { !holds });
        }
    }

    /// Tests at once what it can of a comparison of an affine value with a limit. Returns the iterations that must still be
    /// tested singly.
    fn test_comparison(
        &mut self,
        comparison: Value<'m>,
        truth: bool,
        count: usize,
    ) -> Option<Vec<usize>> {
        use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Ugt};
        if comparison.opcode() != Opcode::ICmp || self.plan.is_invariant(comparison) || count < 3 {
            return None;
        }
        let side = comparison.operands().iter().position(|&it| self.plan.is_invariant(it))?;
        let (limit, value) = (comparison.operand(side), comparison.operand(1 - side));
        match comparison.int_predicate() {
            predicate @ (Eq | Ne) if (predicate == Ne) != truth => None,
            // Not to be zero is to be above it, which is a matter of order.
            Eq | Ne if !limit.is_constant() || limit != limit.ty().zero() => {
                let step = self.step(value)?.value.as_i64()?;
                let span = step
                    .unsigned_abs()
                    .checked_mul(count as u64 - 1)
                    .filter(|&span| span < 1 << 15)?;
                let [first, limit] = [value, limit].map(|it| self.expr(0, it));
                let distance = if step < 0 { first - limit } else { limit - first };
                self.tests.push(distance.compare(Ugt, distance.constant(span)));
                Some(Vec::new())
            }
            predicate => {
                let is_signed = matches!(predicate, Sge | Sgt | Sle | Slt);
                // A shift keeps the order, as where a slice's iterator computes how many elements are left.
                let is_shift =
                    !is_signed && value.opcode() == Opcode::LShr && value.operand(1).is_constant();
                let value = if is_shift { value.operand(0) } else { value };
                let step = self.step(value)?;
                self.test_no_wrap(Extended { value, step, is_signed });
                Some(vec![0, count - 1])
            }
        }
    }

    /// Tests that a load stays in its buffer in the later iterations, which an earlier one's check might have prevented.
    fn test_address(&mut self, load: Value<'m>) {
        let (buffer, step) = (
            buffer_of(load).expect("the plan found it"),
            self.steps.get(&load.operand(0)).copied(),
        );
        // Two neighbours in one buffer show that the step is short, so the first and the last have the others between them.
        let is_short =
            |step: Value<'_>| step.as_i64().is_some_and(|it| it.unsigned_abs() < 1 << 32);
        let needs_test =
            |&it: &usize| it == self.last() || step.is_none_or(|step| it == 1 && !is_short(step));
        for iteration in (1..=self.last()).filter(needs_test).collect::<Vec<_>>() {
            let offset = self.expr(iteration, load.operand(0)) - self.expr(iteration, buffer);
            let bytes = self.expr(iteration, buffer.operand(1));
            let end = bytes.intrinsic("usub.sat", &[bytes.constant(load.ty().store_size() - 1)]);
            self.tests.push(offset.compare(IntPredicate::Ult, end));
        }
    }

    /// Copies what an iteration has not done early. `from` has the edge to `rest` that is to enter it, and so has the
    /// returned block for what follows.
    fn iteration(&mut self, iteration: usize, from: Block<'m>) -> Block<'m> {
        let plan = self.plan;
        let blocks: HashMap<_, _> =
            plan.blocks.iter().map(|&it| (it, self.rest.insert_before())).collect();
        from.redirect(self.rest, blocks[&plan.header()]);
        plan.header().phis().into_iter().for_each(|phi| _ = self.value(iteration, phi));
        for &block in &plan.blocks {
            let (builder, branch) = (Builder::at_end(blocks[&block]), block.terminator());
            for instruction in block.instructions() {
                // The scopes of the copies would be taken for one.
                if instruction == branch
                    || self.values[iteration].contains_key(&instruction)
                    || instruction.calls_prefix("llvm.experimental.noalias")
                {
                    continue;
                }
                let copy = if instruction.opcode() == Opcode::Phi {
                    let edges = instruction
                        .incoming()
                        .into_iter()
                        .filter(|&(_, from)| plan.has_edge(from, block))
                        .map(|(it, from)| (self.value(iteration, it), blocks[&from]));
                    builder.phi(instruction.ty(), &edges.collect::<Vec<_>>())
                } else {
                    builder.copy_with(instruction, |it| self.value(iteration, it))
                };
                ["alias.scope", "noalias"].into_iter().for_each(|name| copy.remove_metadata(name));
                self.values[iteration].insert(instruction, copy);
            }
            let inside = |to: Block<'m>| {
                if to == plan.header() { Some(self.rest) } else { blocks.get(&to).copied() }
            };
            let targets: Vec<_> =
                block.successors().into_iter().map(|to| (to, inside(to))).collect();
            match plan
                .exits
                .iter()
                .find(|exit| exit.branch == branch)
                .filter(|_| self.is_tested_early(branch, iteration))
            {
                Some(exit) => {
                    builder.jump(targets[usize::from(!exit.stays_if)].1.expect("it stays"))
                }
                None => {
                    builder
                        .copy_with(branch, |it| self.value(iteration, it))
                        .remove_metadata("llvm.loop");
                    for (index, (to, copy)) in targets.into_iter().enumerate() {
                        match copy {
                            Some(copy) => blocks[&block].set_successor(index, copy),
                            None => to.phis().into_iter().for_each(|phi| {
                                phi.add_incoming(
                                    self.value(iteration, phi.incoming_from(block)),
                                    blocks[&block],
                                );
                            }),
                        }
                    }
                }
            }
        }
        blocks[&plan.latch()]
    }
}
