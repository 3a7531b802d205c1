//! Symbolic range analysis: builds the guard step that computes a value's interval, given the
//! branch conditions that are known to hold.

use std::collections::HashMap;

use sycl_abi::guard::{Operation, Step, StepId};

use super::facts::{self, DominatingFacts, Fact};
use super::steps::{Claim, RangeKind, Steps};
use crate::analysis::cfg::Cfg;
use crate::analysis::group_sizes::MAX_GROUP_SIZE;
use crate::analysis::origin::argument_offset;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value};

/// How many values one side of a check may visit. Beyond that, a value is bounded by its type alone.
const FUEL: u32 = 1000;

/// The most lanes that a sub-group has on any device.
const WIDEST_SUB_GROUP: u64 = 128;

pub(super) struct Bounds<'c, 'm> {
    pub(super) cfg: &'c Cfg<'m>,
    pub(super) facts: DominatingFacts<'c, 'm>,
    pub(super) steps: Steps,
    /// The inductive hypothesis for each phi whose incoming values are being visited.
    pub(super) assumed: HashMap<Value<'m>, StepId>,
    phis: HashMap<Value<'m>, StepId>,
    fuel: u32,
}

impl<'c, 'm> Bounds<'c, 'm> {
    pub(super) fn new(cfg: &'c Cfg<'m>, fails: &'c [bool]) -> Self {
        let (assumed, phis) = Default::default();
        Self {
            cfg,
            facts: DominatingFacts::new(cfg, fails),
            steps: Steps::default(),
            assumed,
            phis,
            fuel: 0,
        }
    }

    /// The claims that imply `condition == truth` in `block`, if they are likely to hold.
    pub(super) fn claim(
        &mut self,
        condition: Value<'m>,
        truth: bool,
        block: usize,
    ) -> Option<Vec<Claim>> {
        let mut wanted = Vec::new();
        let condition =
            facts::divisor_is_minus_one(condition).filter(|_| !truth).unwrap_or(condition);
        if !facts::implied(condition, truth, &mut wanted) || !self.steps.has_room() {
            return None;
        }
        let known = self.facts.in_block(block);
        let mut claim = |fact: Fact<'m>| {
            let [left, right] = [fact.left, fact.right].map(|side| {
                // Each side gets its own fuel, so that a complex index does not leave its limit
                // unbounded.
                self.fuel = FUEL;
                let id = self.of(side, &known);
                if fact.signed { self.steps.flip_sign(id, bits(side)) } else { id }
            });
            let [a, b] = [left, right].map(|id| self.steps.range_kind(id));
            (a.min(b) == RangeKind::Uniform && a.max(b) <= RangeKind::Bounded).then_some((
                left,
                fact.relation,
                right,
            ))
        };
        wanted.into_iter().map(&mut claim).collect()
    }

    /// A step that bounds `value` at `user`, if there is room for more steps.
    pub(super) fn at(&mut self, value: Value<'m>, user: Value<'m>) -> Option<StepId> {
        let block = self.cfg.number(user.block()).filter(|_| self.steps.has_room())?;
        self.fuel = FUEL;
        Some(self.of(value, &self.facts.in_block(block)))
    }

    /// A step that bounds `value`, an integer of at most 64 bits, wherever the facts `known` hold.
    pub(super) fn of(&mut self, value: Value<'m>, known: &[Fact<'m>]) -> StepId {
        if let Some(constant) = value.as_u64() {
            return self.steps.constant(constant);
        }
        let Some(fuel) = self.fuel.checked_sub(1) else { return self.steps.any(bits(value)) };
        self.fuel = fuel;
        let mut id = self.of_operation(value, known).unwrap_or_else(|| self.steps.any(bits(value)));
        // Lower bounds first, since a signed upper bound is used only beside one.
        for lower in [true, false] {
            for (index, fact) in known.iter().enumerate() {
                if let Some(fact) = fact.about(value).filter(|fact| fact.is_lower_bound() == lower)
                {
                    id = self.narrow(id, fact, &known[..index]).unwrap_or(id);
                }
            }
        }
        if value.opcode() == Opcode::Phi {
            self.of_counter(value, id, known).unwrap_or(id)
        } else {
            id
        }
    }

    fn narrow(&mut self, id: StepId, fact: Fact<'m>, earlier: &[Fact<'m>]) -> Option<StepId> {
        let (bits, limit) = (bits(fact.left), self.of(fact.right, earlier));
        let (own, other) = (self.steps.range_kind(id), self.steps.range_kind(limit));
        if !self.steps.is_informative(limit, bits) || (own == RangeKind::Uniform && other != own) {
            return None;
        }
        if !fact.signed {
            return Some(self.steps.add(Step::Given(id, fact.relation, limit)));
        }

        let [flipped, limit] = [id, limit].map(|id| self.steps.flip_sign(id, bits));
        (fact.is_lower_bound() || self.steps.is_bounded_below(id, bits)).then(|| {
            let given = self.steps.add(Step::Given(flipped, fact.relation, limit));
            self.steps.flip_sign(given, bits)
        })
    }

    fn of_operation(&mut self, value: Value<'m>, known: &[Fact<'m>]) -> Option<StepId> {
        let width = bits(value);
        let operand = |bounds: &mut Self, index| {
            let operand = value.operand(index);
            operand.ty().int_bits().filter(|&bits| bits <= 64).map(|_| bounds.of(operand, known))
        };
        let operation = match value.opcode() {
            Opcode::Add => Operation::Add,
            Opcode::Sub if is_at_least(value.operand(0), value.operand(1), known) => {
                Operation::SaturatingSubtract
            }
            Opcode::Sub => Operation::Subtract,
            Opcode::Mul => Operation::Multiply,
            Opcode::UDiv => Operation::Divide,
            Opcode::URem => Operation::Remainder,
            Opcode::SRem => Operation::SignedRemainder,
            Opcode::Shl => Operation::ShiftLeft,
            Opcode::LShr => Operation::ShiftRight,
            // An alignment test then depends only on the low byte of a buffer's address, which most
            // buffers share.
            Opcode::And
                if let (Some(offset), Some(mask @ ..256)) =
                    (argument_offset(value.operand(0)), value.operand(1).as_u64()) =>
            {
                let (byte, mask) =
                    (self.steps.add(Step::Argument(offset, 1)), self.steps.constant(mask));
                return Some(self.steps.binary(Operation::And, width, byte, mask));
            }
            Opcode::And => Operation::And,
            Opcode::Or => Operation::Or,
            Opcode::Xor => Operation::Xor,
            Opcode::Freeze => return operand(self, 0),
            Opcode::ZExt => {
                return operand(self, 0)
                    .map(|id| self.steps.zero_extend(id, bits(value.operand(0))));
            }
            Opcode::SExt => {
                let (id, from) = (operand(self, 0)?, bits(value.operand(0)));
                let flipped = self.steps.flip_sign(id, from);
                let (flipped, sign) =
                    (self.steps.zero_extend(flipped, from), self.steps.constant(1 << (from - 1)));
                return Some(self.steps.binary(Operation::Subtract, width, flipped, sign));
            }
            Opcode::Trunc => {
                let (whole, zero) = (operand(self, 0)?, self.steps.constant(0));
                let low = self.steps.binary(Operation::Add, width, whole, zero);
                return self.steps.is_informative(low, width).then_some(low);
            }
            Opcode::Load if width.is_multiple_of(8) => {
                return Some(
                    self.steps.add(Step::Argument(argument_offset(value)?, (width / 8) as u8)),
                );
            }
            Opcode::Select => {
                let [then, otherwise] = [true, false].map(|truth| {
                    let mut known = known.to_vec();
                    facts::implied(value.operand(0), truth, &mut known);
                    self.of(value.operand(if truth { 1 } else { 2 }), &known)
                });
                return Some(self.steps.binary(Operation::Union, width, then, otherwise));
            }
            Opcode::Phi => return self.of_phi(value),
            Opcode::Call => return self.of_call(value, known),
            Opcode::ExtractValue if value.indices() == [0] => {
                return self.of_call(value.operand(0), known);
            }
            _ => return None,
        };
        let (a, b) = (operand(self, 0)?, operand(self, 1)?);
        Some(self.steps.binary(operation, width, a, b))
    }

    fn of_call(&mut self, call: Value<'m>, known: &[Fact<'m>]) -> Option<StepId> {
        let dimension =
            || call.operand(0).as_u64().filter(|&dimension| dimension < 3).map(|d| d as u8);
        match Builtin::called_by(call) {
            Some(Builtin::LocalId) => return Some(self.steps.add(Step::LocalId(dimension()?))),
            Some(Builtin::GroupId) => return Some(self.steps.add(Step::GroupId(dimension()?))),
            Some(Builtin::GroupSize) => return Some(self.steps.add(Step::GroupSize(dimension()?))),
            Some(Builtin::Lane) => {
                return Some(self.steps.add(Step::Between(0, WIDEST_SUB_GROUP - 1)));
            }
            Some(Builtin::SubGroupWidth) => {
                return Some(self.steps.add(Step::Between(1, WIDEST_SUB_GROUP)));
            }
            Some(Builtin::SubGroupId) => {
                return Some(self.steps.add(Step::Between(0, MAX_GROUP_SIZE.into())));
            }
            Some(Builtin::Specialised) => return Some(self.of(call.operand(0), known)),
            _ => {}
        }
        const INTRINSICS: [(&str, Operation); 8] = [
            ("llvm.umin.", Operation::Min),
            ("llvm.umax.", Operation::Max),
            ("llvm.smin.", Operation::Min),
            ("llvm.smax.", Operation::Max),
            ("llvm.usub.sat.", Operation::SaturatingSubtract),
            ("llvm.uadd.with.overflow.", Operation::Add),
            ("llvm.usub.with.overflow.", Operation::Subtract),
            ("llvm.umul.with.overflow.", Operation::Multiply),
        ];
        let &(name, operation) = INTRINSICS.iter().find(|(name, _)| call.calls_prefix(name))?;
        let width = call.operand(0).ty().int_bits().filter(|&bits| bits <= 64)?;
        let [a, b] = [0, 1].map(|index| self.of(call.operand(index), known));
        if !name.starts_with("llvm.s") {
            return Some(self.steps.binary(operation, width, a, b));
        }
        let is_bounded_below = |id| self.steps.is_bounded_below(id, width);
        (operation == Operation::Max || is_bounded_below(a) && is_bounded_below(b)).then(|| {
            let [a, b] = [a, b].map(|id| self.steps.flip_sign(id, width));
            let flipped = self.steps.binary(operation, width, a, b);
            self.steps.flip_sign(flipped, width)
        })
    }

    fn of_phi(&mut self, phi: Value<'m>) -> Option<StepId> {
        if let Some(&id) = self.assumed.get(&phi).or(self.phis.get(&phi)) {
            return Some(id);
        }
        let id = self.of_induction(phi).or_else(|| {
            let any = self.steps.any(bits(phi));
            let id = self.of_edges(phi, any)?;
            let is_vague = !self.steps.is_informative(id, bits(phi));
            is_vague.then(|| self.of_signed_ascent(phi)).flatten().or(Some(id))
        })?;
        // Do not cache a bound that rests on another phi's hypothesis: it is false without that
        // one's conditions.
        if self.assumed.is_empty() {
            self.phis.insert(phi, id);
        }
        Some(id)
    }

    /// A step that bounds all incoming values of `phi`, on the hypothesis that `assumed` bounds the
    /// phi itself.
    pub(super) fn of_edges(&mut self, phi: Value<'m>, assumed: StepId) -> Option<StepId> {
        let block = self.cfg.number(phi.block())?;
        self.assumed.insert(phi, assumed);
        let mut all = None;
        for (value, from) in phi.incoming() {
            let Some(from) = self.cfg.number(from) else { continue };
            let id = self.of(value, &self.facts.on_edge(from, block));
            all =
                Some(all.map_or(id, |all| self.steps.binary(Operation::Union, bits(phi), all, id)));
        }
        self.assumed.remove(&phi);
        all
    }
}

pub(super) fn bits(value: Value<'_>) -> u32 {
    value.ty().int_bits().expect("only integers are bounded")
}

pub(super) fn is_at_least<'m>(a: Value<'m>, b: Value<'m>, known: &[Fact<'m>]) -> bool {
    known
        .iter()
        .filter_map(|fact| fact.about(a))
        .any(|fact| fact.right == b && fact.is_lower_bound() && !fact.signed)
}
