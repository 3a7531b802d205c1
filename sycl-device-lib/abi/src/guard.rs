//! Guards: conditions on a launch under which none of a kernel's bounds checks can fail.
//!
//! Most checks compare an index made of ids, loop counters and arguments with an extent that is also an
//! argument. The compiler cannot decide them, but the host can once it knows the launch, by interval
//! arithmetic. A [`Guard`] is a small program for that. If it holds, the runtime launches a variant of
//! the kernel that was compiled without those checks.

mod interval;

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

pub use self::interval::Interval;
use crate::launch::read_argument;

/// The most steps in a guard, which bounds what it adds to a `submit`.
pub const MAX_STEPS: usize = 512;

/// A guard holds only for launches with at most this many work-items in each dimension.
pub const MAX_ITEMS: u64 = 1 << 31;

/// The index of an earlier [`Step`].
pub type StepId = u16;

/// One instruction of a guard. It computes an interval for one integer value of the kernel.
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

    /// The first value, narrowed by a branch condition that relates it to the second.
    Given(StepId, Relation, StepId),
}

impl Step {
    /// The step's interval in a launch, given those of the `earlier` steps. `None` if it is malformed.
    pub fn interval(
        self,
        launch: &Launch<impl Fn(u32, u8) -> u64>,
        earlier: impl Fn(StepId) -> Option<Interval>,
    ) -> Option<Interval> {
        let size =
            |dimension: u8| launch.group_size.get(usize::from(dimension)).map(|&n| u64::from(n));
        let exactly = |value| Interval::between(value, value);
        Some(match self {
            Self::Between(low, high) => Interval::between(low, high),
            Self::Argument(at, bytes) => exactly((launch.argument)(at, bytes)),
            Self::LocalId(dimension) => Interval::below(size(dimension)?),
            Self::GroupId(dimension) => {
                Interval::below(*launch.groups.get(usize::from(dimension))?)
            }
            Self::GroupSize(dimension) => exactly(size(dimension)?),
            Self::Binary(op, bits, a, b) => earlier(a)?.apply(op, bits, earlier(b)?),
            Self::Given(a, relation, b) => earlier(a)?.given(relation, earlier(b)?),
        })
    }
}

/// All that a guard may depend on.
pub struct Launch<A> {
    /// Reads the integer of so many bytes at an offset in the arguments.
    pub argument: A,
    /// The number of work-groups.
    pub groups: [u64; 3],
    /// The extent of each.
    pub group_size: [u32; 3],
}

/// An operation on integers, which are unsigned unless it says otherwise.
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
    SignedRemainder,
    /// Either operand, as for a `phi` or a `select`.
    Union,
    /// The first operand, zero-extended.
    Unsigned,
    /// The least value of the first operand's interval.
    Least,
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
    /// The offsets of integers in the arguments, each with a power of two that it must be a multiple of.
    pub aligned: Vec<(u32, u8)>,
}

impl Guard {
    /// Whether every claim is proved for a launch with these arguments and this shape.
    pub fn holds(&self, arguments: &[u8], groups: [u64; 3], group_size: [u32; 3]) -> bool {
        let fits = |(groups, size): (&u64, u32)| groups.saturating_mul(size.into()) <= MAX_ITEMS;
        let is_aligned =
            |&(at, bytes): &(u32, u8)| read_argument(arguments, at, 1).is_multiple_of(bytes.into());
        groups.iter().zip(group_size).all(fits)
            && self.aligned.iter().all(is_aligned)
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
        let argument = |at, bytes| read_argument(arguments, at, bytes);
        let launch = Launch { argument, groups, group_size };
        for (index, step) in self.steps.iter().enumerate() {
            let earlier = |id: StepId| bounds.get(..index)?.get(usize::from(id)).copied();
            *bounds.get_mut(index)? = step.interval(&launch, earlier)?;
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
        Guard { steps, claims: vec![(6, Relation::Less, 7)], ..Guard::default() }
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
    fn an_argument_that_must_be_aligned_is_tested() {
        let guard = Guard { aligned: vec![(0, 4)], ..guarded_index() };
        assert_eq!([1000, 1002].map(|n| holds(&guard, n, 2000)), [true, false]);
    }

    #[test]
    fn a_huge_launch_or_a_malformed_guard_proves_nothing() {
        assert!(!holds(&guarded_index(), MAX_ITEMS + 1, u64::MAX));
        assert!(!holds(
            &Guard { steps: vec![Step::Given(0, Relation::Less, 0)], ..Guard::default() },
            1,
            1
        ));
    }
}
