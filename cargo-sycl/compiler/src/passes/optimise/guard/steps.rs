//! Builds the steps of a guard, with hash-consing, and a compile-time estimate of each step's
//! interval.

use std::collections::HashMap;

use sycl_abi::guard::{Guard, Operation, Relation, Step, StepId};

pub(super) type Claim = (StepId, Relation, StepId);

/// An estimate of a step's interval. It only decides what is worth claiming: a claim that turns out
/// false costs the launch its fast variant, never its correctness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RangeKind {
    /// One value for the whole launch.
    Uniform,
    Bounded,
    /// Bounded by little more than its type.
    Unbounded,
}

struct Node {
    step: Step,
    range_kind: RangeKind,
    /// Whether, read as signed, the value is unlikely to be negative.
    positive: bool,
    /// The side conditions that must also be claimed for the step to bound its value.
    conditions: Vec<Claim>,
}

#[derive(Default)]
pub(super) struct Steps {
    nodes: Vec<Node>,
    ids: HashMap<Step, StepId>,
}

pub(super) fn unsigned_max(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

fn operands(step: Step) -> Option<[StepId; 2]> {
    match step {
        Step::Binary(_, _, a, b) | Step::Either(a, b) | Step::Given(a, _, b) => Some([a, b]),
        _ => None,
    }
}

impl Steps {
    /// Whether there is room for the steps of one more check.
    pub(super) fn has_room(&self) -> bool {
        self.nodes.len() < usize::from(StepId::MAX / 2)
    }

    fn node(&self, id: StepId) -> &Node {
        &self.nodes[usize::from(id)]
    }

    pub(super) fn range_kind(&self, id: StepId) -> RangeKind {
        self.node(id).range_kind
    }

    /// Whether the value, read as signed, is unlikely to be negative.
    pub(super) fn is_positive(&self, id: StepId) -> bool {
        self.node(id).positive
    }

    pub(super) fn add(&mut self, step: Step) -> StepId {
        if let Some(&id) = self.ids.get(&step) {
            return id;
        }
        let (range_kind, positive) = self.estimate(step);
        let id = StepId::try_from(self.nodes.len()).expect("callers ask whether there is room");
        self.nodes.push(Node { step, range_kind, positive, conditions: Vec::new() });
        self.ids.insert(step, id);
        id
    }

    fn estimate(&self, step: Step) -> (RangeKind, bool) {
        use Operation::{And, Divide, Min, Remainder, SaturatingSubtract, ShiftRight, Subtract};
        let Some([a, b]) = operands(step).map(|ids| ids.map(|id| self.node(id))) else {
            return match step {
                Step::Between(low, high) if low == high => (RangeKind::Uniform, high < 1 << 31),
                Step::Between(_, high) => (
                    RangeKind::Unbounded,
                    !(high.wrapping_add(1).trailing_zeros()).is_multiple_of(8),
                ),
                Step::Argument(..) | Step::GroupSize(_) => (RangeKind::Uniform, true),
                _ => (RangeKind::Bounded, true),
            };
        };
        let (wider, narrower) = (a.range_kind.max(b.range_kind), a.range_kind.min(b.range_kind));
        let capped = |cap: RangeKind| cap.max(wider.min(RangeKind::Bounded));
        match step {
            Step::Binary(_, _, _, _) if wider == RangeKind::Uniform => (wider, true),
            Step::Binary(And | Min, ..) => (capped(narrower), a.positive || b.positive),
            Step::Binary(Remainder, ..) => (capped(b.range_kind), b.positive),
            Step::Binary(Divide | ShiftRight | SaturatingSubtract, ..) => {
                (capped(a.range_kind), a.positive)
            }
            Step::Binary(Subtract, ..) => (wider, false),
            Step::Given(_, Relation::Less | Relation::LessOrEqual | Relation::Equal, _) => {
                (a.range_kind.min(b.range_kind.max(RangeKind::Bounded)), a.positive || b.positive)
            }
            Step::Given(..) => (a.range_kind, a.positive),
            Step::Either(first, second) if first != second => {
                (wider.max(RangeKind::Bounded), a.positive && b.positive)
            }
            _ => (wider, a.positive && b.positive),
        }
    }

    pub(super) fn constant(&mut self, value: u64) -> StepId {
        self.add(Step::Between(value, value))
    }

    /// The full range of an integer of `bits` bits.
    pub(super) fn any(&mut self, bits: u32) -> StepId {
        self.add(Step::Between(0, unsigned_max(bits)))
    }

    pub(super) fn binary(
        &mut self,
        operation: Operation,
        bits: u32,
        a: StepId,
        b: StepId,
    ) -> StepId {
        self.add(Step::Binary(operation, bits as u8, a, b))
    }

    /// A step like `id`, whose use makes `conditions` part of the guard.
    pub(super) fn with_conditions(&mut self, id: StepId, conditions: &[Claim]) -> StepId {
        let conditional = self.add(Step::Either(id, id));
        self.nodes[usize::from(conditional)].conditions.extend(conditions);
        conditional
    }

    /// The claim that a value of `bits` bits is non-negative when read as signed.
    pub(super) fn not_negative(&mut self, id: StepId, bits: u32) -> Claim {
        (id, Relation::LessOrEqual, self.constant(unsigned_max(bits) >> 1))
    }

    /// Treats a signed value as unsigned, on condition that it is non-negative. `None` if that is
    /// unlikely.
    pub(super) fn signed(&mut self, id: StepId, bits: u32) -> Option<StepId> {
        self.node(id).positive.then(|| {
            let condition = self.not_negative(id, bits);
            self.with_conditions(id, &[condition])
        })
    }

    /// The guard that proves `claims`, with only the steps that it needs.
    pub(super) fn guard(&self, claims: &[Claim]) -> Guard {
        let (mut claims, mut needed) = (claims.to_vec(), std::collections::BTreeSet::new());
        let mut pending: Vec<_> = claims.iter().flat_map(|&(a, _, b)| [a, b]).collect();
        while let Some(id) = pending.pop() {
            if needed.insert(id) {
                let node = self.node(id);
                pending.extend(operands(node.step).into_iter().flatten());
                pending.extend(node.conditions.iter().flat_map(|&(a, _, b)| [a, b]));
                claims.extend(&node.conditions);
            }
        }
        let (mut guard, mut new) = (Guard::default(), HashMap::<StepId, StepId>::new());
        for id in needed {
            let step = match self.node(id).step {
                Step::Either(a, b) if a == b => {
                    new.insert(id, new[&a]);
                    continue;
                }
                Step::Binary(operation, bits, a, b) => {
                    Step::Binary(operation, bits, new[&a], new[&b])
                }
                Step::Either(a, b) => Step::Either(new[&a], new[&b]),
                Step::Given(a, relation, b) => Step::Given(new[&a], relation, new[&b]),
                leaf => leaf,
            };
            new.insert(id, guard.steps.len() as StepId);
            guard.steps.push(step);
        }
        let mut seen = std::collections::HashSet::new();
        let claims = claims.into_iter().map(|(a, relation, b)| (new[&a], relation, new[&b]));
        guard.claims = claims.filter(|&claim| seen.insert(claim)).collect();
        guard
    }
}
