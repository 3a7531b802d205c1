//! Guards: conditions on a launch under which none of a kernel's bounds checks can fail.
//!
//! Most checks compare an index made of ids, loop counters and arguments with an extent that is also an
//! argument. The compiler cannot decide them, but the host can once it knows the launch, by interval
//! arithmetic. A [`Guard`] is a small program for that. If it holds, the runtime launches a variant of
//! the kernel that was compiled without those checks.

mod interval;

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use self::interval::Interval;
use crate::launch::read_argument;

/// The most steps in a guard, which bounds what it adds to a `submit`.
pub const MAX_STEPS: usize = 512;

/// A guard holds only for launches with at most this many work-items in each dimension.
pub const MAX_ITEMS: u64 = 1 << 31;

/// The index of an earlier [`Step`].
pub type StepId = u16;

/// One instruction of a guard. It computes an interval for one unsigned integer value of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    /// Any value from the first to the second, inclusive.
    Between(u64, u64),
    /// The integer of so many bytes at this offset in the arguments.
    Argument(u32, u8),
    /// A work-item's id in its group, in a dimension.
    LocalId(u8),
    /// A work-group's id, in a dimension.
    GroupId(u8),
    /// The work-group's extent, in a dimension.
    GroupSize(u8),
    /// An operation on integers of so many bits, which wraps.
    Binary(Operation, u8, StepId, StepId),
    /// The union of two intervals, as for a `phi` or a `select`.
    Either(StepId, StepId),
    /// The first value, narrowed by a branch condition that relates it to the second.
    Given(StepId, Relation, StepId),
}

/// An operation on unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say all")]
pub enum Operation {
    Add,
    Subtract,
    SaturatingSubtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Min,
    Max,
}

/// A comparison of unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say all")]
pub enum Relation {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

/// The conditions under which a variant may be launched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guard {
    /// At most [`MAX_STEPS`], each built on earlier ones.
    pub steps: Vec<Step>,
    /// Relations that must hold for all values of both steps.
    pub claims: Vec<(StepId, Relation, StepId)>,
}

impl Guard {
    /// Whether every claim is proved for a launch with these arguments and this shape.
    pub fn holds(&self, arguments: &[u8], groups: [u64; 3], group_size: [u32; 3]) -> bool {
        let fits = |(groups, size): (&u64, u32)| groups.saturating_mul(size.into()) <= MAX_ITEMS;
        groups.iter().zip(group_size).all(fits)
            && self.prove(arguments, groups, group_size).unwrap_or(false)
    }

    /// `None` if the guard is malformed.
    fn prove(&self, arguments: &[u8], groups: [u64; 3], group_size: [u32; 3]) -> Option<bool> {
        // Most guards are short, and initialising an array for the longest would cost more than
        // evaluating them.
        match self.steps.len() {
            ..=32 => self.prove_in(&mut [Interval::NONE; 32], arguments, groups, group_size),
            _ => self.prove_in(&mut [Interval::NONE; MAX_STEPS], arguments, groups, group_size),
        }
    }

    fn prove_in(
        &self,
        bounds: &mut [Interval],
        arguments: &[u8],
        groups: [u64; 3],
        group_size: [u32; 3],
    ) -> Option<bool> {
        let size = |dimension: u8| group_size.get(usize::from(dimension)).map(|&n| u64::from(n));
        for (index, step) in self.steps.iter().enumerate() {
            let earlier = |id: StepId| bounds.get(..index)?.get(usize::from(id)).copied();
            *bounds.get_mut(index)? = match *step {
                Step::Between(low, high) => Interval { low, high },
                Step::Argument(at, bytes) => Interval::exactly(read_argument(arguments, at, bytes)),
                Step::LocalId(dimension) => Interval::below(size(dimension)?),
                Step::GroupId(dimension) => Interval::below(*groups.get(usize::from(dimension))?),
                Step::GroupSize(dimension) => Interval::exactly(size(dimension)?),
                Step::Binary(op, bits, a, b) => earlier(a)?.apply(op, bits, earlier(b)?),
                Step::Either(a, b) => earlier(a)?.join(earlier(b)?),
                Step::Given(a, relation, b) => earlier(a)?.given(relation, earlier(b)?),
            };
        }
        let bound = |id: StepId| bounds.get(..self.steps.len())?.get(usize::from(id)).copied();
        self.claims.iter().try_fold(true, |all, &(a, relation, b)| {
            Some(all && bound(a)?.always(relation, bound(b)?))
        })
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    /// `if id < n { a[id] }`, with `n` and the length of `a` as arguments.
    fn guarded_index() -> Guard {
        let steps = vec![
            Step::GroupId(0),
            Step::GroupSize(0),
            Step::Binary(Operation::Multiply, 64, 0, 1),
            Step::LocalId(0),
            Step::Binary(Operation::Add, 64, 2, 3),
            Step::Argument(0, 8),
            Step::Given(4, Relation::Less, 5),
            Step::Argument(8, 8),
        ];
        Guard { steps, claims: vec![(6, Relation::Less, 7)] }
    }

    fn holds(guard: &Guard, n: u64, len: u64) -> bool {
        let arguments = [n.to_le_bytes(), len.to_le_bytes()].concat();
        guard.holds(&arguments, [n.div_ceil(256), 1, 1], [256, 1, 1])
    }

    #[test]
    fn a_guard_holds_exactly_while_the_index_is_in_bounds() {
        assert!(holds(&guarded_index(), 1000, 1000));
        assert!(!holds(&guarded_index(), 1000, 999));
    }

    #[test]
    fn a_huge_launch_or_a_malformed_guard_proves_nothing() {
        assert!(!holds(&guarded_index(), MAX_ITEMS + 1, u64::MAX));
        assert!(!holds(&Guard { steps: vec![Step::Either(0, 0)], claims: vec![] }, 1, 1));
    }
}
