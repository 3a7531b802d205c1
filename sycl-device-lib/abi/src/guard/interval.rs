//! Interval arithmetic on unsigned integers that wrap.

use super::{Operation, Relation};

/// The values from `low` to `high`, inclusive. Empty, for code that cannot run, if `low > high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub(super) low: u64,
    pub(super) high: u64,
}

impl Interval {
    pub(super) const NONE: Self = Self { low: u64::MAX, high: 0 };

    pub(super) fn exactly(value: u64) -> Self {
        Self { low: value, high: value }
    }

    pub(super) fn below(end: u64) -> Self {
        end.checked_sub(1).map_or(Self::NONE, |high| Self { low: 0, high })
    }

    fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub(super) fn join(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self { low: self.low.min(other.low), high: self.high.max(other.high) },
        }
    }

    /// An interval that contains every result of `operation` on integers of `bits` bits.
    pub(super) fn apply(self, operation: Operation, bits: u8, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::NONE;
        }
        let max = u64::MAX >> (64 - bits.clamp(1, 64));
        let [a, b, c, d] = [self.low, self.high, other.low, other.high].map(u128::from);
        let modulus = u128::from(max) + 1;
        let all_ones_over = |value: u128| (value + 1).next_power_of_two() - 1;
        let shifts = d < u128::from(bits.min(64));
        let (low, high) = match operation {
            Operation::Add => (a + c, b + d),
            Operation::Subtract => {
                ((a + modulus).saturating_sub(d), (b + modulus).saturating_sub(c))
            }
            Operation::SaturatingSubtract => (a.saturating_sub(d), b.saturating_sub(c)),
            Operation::Multiply => (a * c, b * d),
            Operation::Divide => (a / d.max(1), b / c.max(1)),
            Operation::Remainder if b < c => (a, b),
            Operation::Remainder if a == b && c == d && c > 0 => (a % c, a % c),
            Operation::Remainder => (0, b.min(d.saturating_sub(1))),
            Operation::ShiftLeft if shifts => (a << c, b << d),
            Operation::ShiftRight if shifts => (a >> d, b >> c),
            Operation::ShiftLeft | Operation::ShiftRight => (0, max.into()),
            Operation::And if a == b && c == d => (a & c, a & c),
            // A mask of low bits that covers every value changes none.
            Operation::And if c == d && c == all_ones_over(c) && b <= c => (a, b),
            Operation::And if c == d => (0, b.min(c & all_ones_over(b))),
            Operation::And => (0, b.min(d)),
            Operation::Or => (a.max(c), all_ones_over(b.max(d)).min(b + d)),
            Operation::Xor => (0, all_ones_over(b.max(d)).min(b + d)),
            Operation::Min => (a.min(c), b.min(d)),
            Operation::Max => (a.max(c), b.max(d)),
        };
        // The results stay a range if both ends wrap the same number of times.
        if low >> bits.min(64) == high >> bits.min(64) {
            Self { low: low as u64 & max, high: high as u64 & max }
        } else {
            Self { low: 0, high: max }
        }
    }

    /// The values that stand in `relation` to some value of `other`.
    pub(super) fn given(self, relation: Relation, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::NONE;
        }
        let above = |value: u64| {
            value.checked_add(1).map_or(Self::NONE, |low| Self { low, high: u64::MAX })
        };
        let allowed = match relation {
            Relation::Less => Self::below(other.high),
            Relation::LessOrEqual => Self { low: 0, high: other.high },
            Relation::Greater => above(other.low),
            Relation::GreaterOrEqual => Self { low: other.low, high: u64::MAX },
            Relation::Equal => other,
            Relation::NotEqual if other == Self::exactly(self.low) => above(self.low),
            Relation::NotEqual if other == Self::exactly(self.high) => Self::below(self.high),
            Relation::NotEqual => self,
        };
        Self { low: self.low.max(allowed.low), high: self.high.min(allowed.high) }
    }

    /// Whether every value stands in `relation` to every value of `other`.
    pub(super) fn always(self, relation: Relation, other: Self) -> bool {
        self.is_empty()
            || other.is_empty()
            || match relation {
                Relation::Less => self.high < other.low,
                Relation::LessOrEqual => self.high <= other.low,
                Relation::Greater => self.low > other.high,
                Relation::GreaterOrEqual => self.low >= other.high,
                Relation::Equal => self.low == self.high && self == other,
                Relation::NotEqual => self.high < other.low || self.low > other.high,
            }
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::*;
    use super::Relation::*;
    use super::*;

    /// Every pair of 3-bit intervals, with every pair of their values.
    fn for_all(mut check: impl FnMut(Interval, Interval, u64, u64)) {
        let intervals = || (0..8).flat_map(|low| (low..8).map(move |high| Interval { low, high }));
        for (a, b) in intervals().flat_map(|a| intervals().map(move |b| (a, b))) {
            for x in a.low..=a.high {
                (b.low..=b.high).for_each(|y| check(a, b, x, y));
            }
        }
    }

    #[test]
    fn operations_hold_every_result() {
        for_all(|a, b, x, y| {
            let results = [
                (Add, Some(x + y)),
                (Subtract, Some(x.wrapping_sub(y))),
                (SaturatingSubtract, Some(x.saturating_sub(y))),
                (Multiply, Some(x * y)),
                (Divide, x.checked_div(y)),
                (Remainder, x.checked_rem(y)),
                (ShiftLeft, Some(x << y)),
                (ShiftRight, Some(x >> y)),
                (And, Some(x & y)),
                (Or, Some(x | y)),
                (Xor, Some(x ^ y)),
                (Min, Some(x.min(y))),
                (Max, Some(x.max(y))),
            ];
            for (operation, result) in results {
                let Interval { low, high } = a.apply(operation, 3, b);
                let inside = result.is_none_or(|result| (low..=high).contains(&(result & 7)));
                assert!(inside, "{operation:?} of {x} in {a:?} and {y} in {b:?}");
            }
        });
    }

    #[test]
    fn relations_keep_what_may_hold_and_prove_only_what_must() {
        for_all(|a, b, x, y| {
            let truths = [
                (Less, x < y),
                (LessOrEqual, x <= y),
                (Greater, x > y),
                (GreaterOrEqual, x >= y),
                (Equal, x == y),
                (NotEqual, x != y),
            ];
            for (relation, truth) in truths {
                let Interval { low, high } = a.given(relation, b);
                assert!(if truth { (low..=high).contains(&x) } else { !a.always(relation, b) });
            }
        });
    }

    #[test]
    fn full_width_products_that_wrap_bound_nothing() {
        let all = Interval { low: 0, high: u64::MAX };
        assert_eq!(all.apply(Multiply, 64, all), all);
        assert_eq!(
            Interval { low: 1, high: 9 }.apply(Add, 64, Interval::exactly(u64::MAX)),
            Interval::below(9)
        );
    }
}
