//! The steps of a guard while it is being built: each once, with what is known of it beforehand.

use std::collections::HashMap;

use sycl_abi::guard::{Guard, Operation, Relation, Step, StepId};

pub(super) type Claim = (StepId, Relation, StepId);

/// What a step's interval will be like. This only decides what is worth claiming: a claim that turns out
/// false costs the launch its fast variant, never its correctness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Spread {
    /// One value for the whole launch.
    Single,
    Bounded,
    /// Limited by little but its type.
    Unbounded,
}

struct Node {
    step: Step,
    spread: Spread,
    /// Whether, read as signed, the value is unlikely to be negative.
    positive: bool,
    /// What must be claimed too, for the step to hold the value.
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

    pub(super) fn spread(&self, id: StepId) -> Spread {
        self.node(id).spread
    }

    /// Whether the value, read as signed, is unlikely to be negative.
    pub(super) fn is_positive(&self, id: StepId) -> bool {
        self.node(id).positive
    }

    pub(super) fn add(&mut self, step: Step) -> StepId {
        if let Some(&id) = self.ids.get(&step) {
            return id;
        }
        let (spread, positive) = self.foresee(step);
        let id = StepId::try_from(self.nodes.len()).expect("callers ask whether there is room");
        self.nodes.push(Node { step, spread, positive, conditions: Vec::new() });
        self.ids.insert(step, id);
        id
    }

    fn foresee(&self, step: Step) -> (Spread, bool) {
        use Operation::{And, Divide, Min, Remainder, SaturatingSubtract, ShiftRight, Subtract};
        let Some([a, b]) = operands(step).map(|ids| ids.map(|id| self.node(id))) else {
            return match step {
                Step::Between(low, high) if low == high => (Spread::Single, high < 1 << 31),
                Step::Between(_, high) => {
                    (Spread::Unbounded, !(high.wrapping_add(1).trailing_zeros()).is_multiple_of(8))
                }
                Step::Argument(..) | Step::GroupSize(_) => (Spread::Single, true),
                _ => (Spread::Bounded, true),
            };
        };
        let (wider, narrower) = (a.spread.max(b.spread), a.spread.min(b.spread));
        let capped = |cap: Spread| cap.max(wider.min(Spread::Bounded));
        match step {
            Step::Binary(_, _, _, _) if wider == Spread::Single => (wider, true),
            Step::Binary(And | Min, ..) => (capped(narrower), a.positive || b.positive),
            Step::Binary(Remainder, ..) => (capped(b.spread), b.positive),
            Step::Binary(Divide | ShiftRight | SaturatingSubtract, ..) => {
                (capped(a.spread), a.positive)
            }
            Step::Binary(Subtract, ..) => (wider, false),
            Step::Given(_, Relation::Less | Relation::LessOrEqual | Relation::Equal, _) => {
                (a.spread.min(b.spread.max(Spread::Bounded)), a.positive || b.positive)
            }
            Step::Given(..) => (a.spread, a.positive),
            Step::Either(first, second) if first != second => {
                (wider.max(Spread::Bounded), a.positive && b.positive)
            }
            _ => (wider, a.positive && b.positive),
        }
    }

    pub(super) fn constant(&mut self, value: u64) -> StepId {
        self.add(Step::Between(value, value))
    }

    /// Any integer of so many bits.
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
    pub(super) fn provided(&mut self, id: StepId, conditions: &[Claim]) -> StepId {
        let conditional = self.add(Step::Either(id, id));
        self.nodes[usize::from(conditional)].conditions.extend(conditions);
        conditional
    }

    /// The claim that a value of so many bits is the same read as signed.
    pub(super) fn not_negative(&mut self, id: StepId, bits: u32) -> Claim {
        (id, Relation::LessOrEqual, self.constant(unsigned_max(bits) >> 1))
    }

    /// A signed value as an unsigned one, if it is likely to be both.
    pub(super) fn signed(&mut self, id: StepId, bits: u32) -> Option<StepId> {
        self.node(id).positive.then(|| {
            let condition = self.not_negative(id, bits);
            self.provided(id, &[condition])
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
