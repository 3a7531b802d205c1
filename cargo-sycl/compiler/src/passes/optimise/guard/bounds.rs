//! Symbolic range analysis: builds the guard step that computes a value's interval, given the
//! branch conditions that are known to hold.

use std::collections::HashMap;

use sycl_abi::guard::{Operation, Relation, Step, StepId};

use super::facts::{self, DominatingFacts, Fact};
use super::steps::{Claim, RangeKind, Steps, unsigned_max};
use crate::analysis::cfg::Cfg;
use crate::analysis::origin::argument_offset;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Value};

/// How many values one side of a check may visit. Beyond that, a value is bounded by its type alone.
const FUEL: u32 = 1000;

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
                if fact.signed { self.steps.signed(id, bits(side)) } else { Some(id) }
            });
            let [a, b] = [left?, right?].map(|id| self.steps.range_kind(id));
            (a.min(b) == RangeKind::Uniform && a.max(b) <= RangeKind::Bounded).then_some((
                left?,
                fact.relation,
                right?,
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
        // Lower bounds first: they show that a signed value is not negative.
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
        let bits = bits(fact.left);
        let above_minus_one =
            fact.signed && fact.relation == Relation::Greater && fact.right.as_i64() == Some(-1);
        let (relation, limit) = if above_minus_one {
            (Relation::GreaterOrEqual, self.steps.constant(0))
        } else {
            (fact.relation, self.of(fact.right, earlier))
        };
        let (own, other) = (self.steps.range_kind(id), self.steps.range_kind(limit));
        if other == RangeKind::Unbounded || (own == RangeKind::Uniform && other != own) {
            return None;
        }
        let (id, limit) = match fact.signed {
            false => (id, limit),
            true if fact.is_lower_bound() => {
                let positive = self.steps.add(Step::Between(0, unsigned_max(bits) >> 1));
                (
                    self.steps.add(Step::Given(id, Relation::Equal, positive)),
                    self.steps.signed(limit, bits)?,
                )
            }
            true => (self.steps.signed(id, bits)?, self.steps.signed(limit, bits)?),
        };
        Some(self.steps.add(Step::Given(id, relation, limit)))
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
            Opcode::ZExt | Opcode::Freeze => return operand(self, 0),
            Opcode::SExt => {
                return operand(self, 0)
                    .and_then(|id| self.steps.signed(id, bits(value.operand(0))));
            }
            Opcode::Trunc => {
                let (whole, mask) = (operand(self, 0)?, self.steps.constant(unsigned_max(width)));
                let narrows = self.steps.range_kind(whole) != RangeKind::Unbounded;
                return narrows.then(|| self.steps.binary(Operation::And, 64, whole, mask));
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
                return Some(self.steps.add(Step::Either(then, otherwise)));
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
        let mut operands = [0, 1].map(|index| Some(self.of(call.operand(index), known)));
        if name.starts_with("llvm.s") {
            operands = operands.map(|id| self.steps.signed(id?, width));
        }
        match operands {
            [Some(a), Some(b)] => Some(self.steps.binary(operation, width, a, b)),
            // The greater of anything and a value that is not negative is not negative.
            [None, Some(floor)] | [Some(floor), None] if operation == Operation::Max => {
                let positive = self.steps.add(Step::Between(0, unsigned_max(width) >> 1));
                Some(self.steps.add(Step::Given(positive, Relation::GreaterOrEqual, floor)))
            }
            _ => None,
        }
    }

    fn of_phi(&mut self, phi: Value<'m>) -> Option<StepId> {
        if let Some(&id) = self.assumed.get(&phi).or(self.phis.get(&phi)) {
            return Some(id);
        }
        let id = self.of_induction(phi).or_else(|| {
            let any = self.steps.any(bits(phi));
            self.of_edges(phi, any)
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
            all = Some(all.map_or(id, |all| self.steps.add(Step::Either(all, id))));
        }
        self.assumed.remove(&phi);
        all
    }
}

pub(super) fn bits(value: Value<'_>) -> u32 {
    value.ty().int_bits().expect("only integers are bounded")
}

fn is_at_least<'m>(a: Value<'m>, b: Value<'m>, known: &[Fact<'m>]) -> bool {
    known
        .iter()
        .filter_map(|fact| fact.about(a))
        .any(|fact| fact.right == b && fact.is_lower_bound() && !fact.signed)
}
