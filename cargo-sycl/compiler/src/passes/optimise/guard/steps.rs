//! Builds the steps of a guard, with hash-consing, and a compile-time estimate of each step's
//! interval.

use std::collections::HashMap;

use sycl_abi::guard::{Guard, Interval, Launch, Operation, Relation, Step, StepId};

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

/// What is known of a step at compile time.
struct Node {
    step: Step,
    range_kind: RangeKind,
    /// Its interval in the [`SAMPLE`] launch.
    sample: Interval,
    /// Whether its interval may be far wider than its values. That is so if it subtracts a value that varies, as in
    /// `i - i % n`, since intervals forget how operands are related, or if it scales one that only its type bounds.
    is_loose: bool,
    /// The side conditions that must also be claimed for the step to bound its value.
    conditions: Vec<Claim>,
}

/// A typical launch, which shows whether a value is likely to be small or negative.
const SAMPLE: Launch<fn(u32, u8) -> u64> = Launch {
    argument: |_, bytes| if bytes == 1 { 100 } else { 1000 },
    groups: [10; 3],
    group_size: [100; 3],
};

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
        Step::Binary(_, _, a, b) | Step::Given(a, _, b) => Some([a, b]),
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

    /// The step's interval in a typical launch.
    pub(super) fn sample(&self, id: StepId) -> Interval {
        self.node(id).sample
    }

    /// Whether the step's interval may be far wider than its values.
    pub(super) fn is_loose(&self, id: StepId) -> bool {
        self.node(id).is_loose
    }

    /// Whether `claim` may well be false of a launch in which the check that it stands for passes.
    pub(super) fn is_doubtful(&self, (a, _, b): Claim) -> bool {
        [a, b].into_iter().any(|id| self.is_loose(id) || self.sample(id).low < 0)
    }

    /// Whether the step is likely to say more about an integer of `bits` bits than its type does.
    pub(super) fn is_informative(&self, id: StepId, bits: u32) -> bool {
        let (Interval { low, high }, quarter) =
            (self.sample(id), i128::from(unsigned_max(bits) / 4));
        self.range_kind(id) != RangeKind::Unbounded || high - low < quarter
    }

    /// Whether a signed integer of `bits` bits is likely to have a lower bound. Without one, an upper bound is of no use.
    pub(super) fn is_bounded_below(&self, id: StepId, bits: u32) -> bool {
        self.range_kind(id) != RangeKind::Unbounded
            || self.sample(id).signed(bits as u8).low > -(1 << (bits - 1))
    }

    pub(super) fn add(&mut self, step: Step) -> StepId {
        if let Some(&id) = self.ids.get(&step) {
            return id;
        }
        let (range_kind, is_loose) = self.estimate(step);
        let sample =
            step.interval(&SAMPLE, |id| Some(self.sample(id))).expect("its operands exist");
        let id = StepId::try_from(self.nodes.len()).expect("callers ask whether there is room");
        self.nodes.push(Node { step, range_kind, sample, is_loose, conditions: Vec::new() });
        self.ids.insert(step, id);
        id
    }

    /// The step's kind, and whether it is loose.
    fn estimate(&self, step: Step) -> (RangeKind, bool) {
        use Operation::*;
        use RangeKind::{Bounded, Unbounded, Uniform};
        let Some([a, b]) = operands(step).map(|ids| ids.map(|id| self.node(id))) else {
            let kind = match step {
                Step::Between(low, high) if low != high => Unbounded,
                Step::Between(..) | Step::Argument(..) | Step::GroupSize(_) => Uniform,
                _ => Bounded,
            };
            return (kind, false);
        };
        let (wider, narrower) = (a.range_kind.max(b.range_kind), a.range_kind.min(b.range_kind));
        let capped = |cap: RangeKind| cap.max(wider.min(Bounded));
        let (any_loose, both_loose) = (a.is_loose || b.is_loose, a.is_loose && b.is_loose);
        match step {
            Step::Binary(Union, _, first, second) if first != second => {
                (wider.max(Bounded), any_loose)
            }
            Step::Binary(..) if wider == Uniform => (Uniform, false),
            Step::Binary(Least, ..) => (Uniform, false),
            Step::Binary(And | Min, ..) => (capped(narrower), both_loose),
            Step::Binary(Remainder | SignedRemainder, ..) => (capped(b.range_kind), b.is_loose),
            Step::Binary(Divide | ShiftRight | SaturatingSubtract, ..) => {
                (capped(a.range_kind), a.is_loose)
            }
            Step::Binary(Multiply, ..) if wider == Unbounded => (
                wider,
                any_loose
                    || [a, b].iter().any(|it| {
                        it.range_kind != Unbounded && !matches!(it.step, Step::Between(..))
                    }),
            ),
            Step::Binary(Subtract, ..) => (wider, any_loose || b.range_kind != Uniform),
            Step::Given(_, Relation::Less | Relation::LessOrEqual | Relation::Equal, _) => (
                a.range_kind.min(b.range_kind.max(Bounded)),
                b.is_loose || a.is_loose && b.range_kind != Uniform,
            ),
            Step::Given(..) => (a.range_kind, a.is_loose),
            _ => (wider, any_loose),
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
        let conditional = self.binary(Operation::Union, 64, id, id);
        self.nodes[usize::from(conditional)].conditions.extend(conditions);
        conditional
    }

    /// The claim that a value of `bits` bits is non-negative when read as signed.
    pub(super) fn not_negative(&mut self, id: StepId, bits: u32) -> Claim {
        (id, Relation::LessOrEqual, self.constant(unsigned_max(bits) >> 1))
    }

    /// Flips the sign bit, which turns the order of signed integers into that of unsigned ones, and back.
    pub(super) fn flip_sign(&mut self, id: StepId, bits: u32) -> StepId {
        let sign = self.constant(1 << (bits - 1));
        match self.node(id).step {
            Step::Binary(Operation::Add, width, flipped, addend)
                if u32::from(width) == bits && addend == sign =>
            {
                flipped
            }
            _ => self.binary(Operation::Add, bits, id, sign),
        }
    }

    /// Extends an integer of `bits` bits with zeros.
    pub(super) fn zero_extend(&mut self, id: StepId, bits: u32) -> StepId {
        match operands(self.node(id).step) {
            Some(_) => self.binary(Operation::Unsigned, bits, id, id),
            None => id,
        }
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
                Step::Binary(Operation::Union, _, a, b) if a == b => {
                    new.insert(id, new[&a]);
                    continue;
                }
                Step::Binary(operation, bits, a, b) => {
                    Step::Binary(operation, bits, new[&a], new[&b])
                }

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
