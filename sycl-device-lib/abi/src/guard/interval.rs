//! Interval arithmetic on integers that wrap.

use super::{Operation, Relation};

/// The values from `low` to `high`, inclusive. Empty, for code that cannot run, if `low > high`.
///
/// Values are unsigned, except that an interval which wraps around, such as that of `id - 1`, starts below zero. A
/// negative number then stands for its two's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The least value.
    pub low: i128,
    /// The greatest value.
    pub high: i128,
}

impl Interval {
    pub(super) const NONE: Self = Self { low: 1, high: 0 };

    pub(super) fn between(low: u64, high: u64) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub(super) fn below(end: u64) -> Self {
        Self { low: 0, high: i128::from(end) - 1 }
    }

    fn is_empty(self) -> bool {
        self.low > self.high
    }

    fn plus(self, offset: i128) -> Self {
        Self { low: self.low + offset, high: self.high + offset }
    }

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The same values, read as unsigned integers below `modulus`.
    fn unsigned(self, modulus: i128) -> Self {
        let last = modulus - 1;
        if self.low < 0 {
            Self { low: 0, high: last }
        } else {
            Self { high: self.high.min(last), ..self }
        }
    }

    /// The same values, with those that are all negative as signed integers moved below zero.
    fn near_zero(self, modulus: i128) -> Self {
        if self.low >= modulus / 2 { self.plus(-modulus) } else { self }
    }

    /// The same values, read as signed integers of this many bits.
    #[must_use]
    pub fn signed(self, bits: u8) -> Self {
        let (half, near) = (modulus(bits) / 2, self.near_zero(modulus(bits)));
        if near.low >= -half && near.high < half {
            near
        } else {
            Self { low: -half, high: half - 1 }
        }
    }

    /// An interval that contains every result of `operation` on integers of `bits` bits.
    pub(super) fn apply(self, operation: Operation, bits: u8, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (false, false) => {}
            (true, _) if operation == Operation::Union => return other,
            (_, true) if operation == Operation::Union => return self,
            _ => return Self::NONE,
        }
        let modulus = modulus(bits);
        match self
            .exact(operation, bits, other)
            .filter(|it| it.high.abs_diff(it.low) < modulus.unsigned_abs())
        {
            Some(exact) => exact.plus(-(exact.high & -modulus)),
            None => Self { low: 0, high: modulus - 1 },
        }
    }

    /// The results before they wrap. `None` if they may be anything.
    fn exact(self, operation: Operation, bits: u8, other: Self) -> Option<Self> {
        let modulus = modulus(bits);
        let [Self { low: a, high: b }, Self { low: c, high: d }] =
            [self, other].map(|it| it.unsigned(modulus));
        let all_ones_over =
            |value: i128| (value.unsigned_abs() + 1).next_power_of_two().cast_signed() - 1;
        let (low, high) = match operation {
            Operation::ShiftLeft | Operation::ShiftRight if d >= bits.min(64).into() => {
                return None;
            }
            Operation::Add => (self.low + other.low, self.high + other.high),
            Operation::Subtract => (self.low - other.high, self.high - other.low),
            Operation::SaturatingSubtract => ((a - d).max(0), (b - c).max(0)),
            Operation::Multiply => return self.near_zero(modulus).times(other.near_zero(modulus)),
            Operation::ShiftLeft => {
                return self.near_zero(modulus).times(Self { low: 1 << c, high: 1 << d });
            }
            Operation::Divide => (a / d.max(1), b / c.max(1)),
            Operation::Remainder if b < c => (a, b),
            Operation::Remainder if a == b && c == d && c > 0 => (a % c, a % c),
            Operation::Remainder => (0, b.min((d - 1).max(0))),
            Operation::SignedRemainder => {
                let [dividend, divisor] = [self, other].map(|it| it.signed(bits));
                let most = (divisor.high.max(-divisor.low) - 1).max(0);
                (dividend.low.clamp(-most, 0), dividend.high.clamp(0, most))
            }
            Operation::ShiftRight => (a >> d, b >> c),
            Operation::And if a == b && c == d => (a & c, a & c),
            // A mask of low bits that covers every value changes none.
            Operation::And if c == d && c == all_ones_over(c) && b <= c => (a, b),
            Operation::And if c == d => (0, b.min(c & all_ones_over(b))),
            Operation::And => (0, b.min(d)),
            Operation::Or => (a.max(c), all_ones_over(b.max(d)).min(b + d)),
            Operation::Xor => (0, all_ones_over(b.max(d)).min(b + d)),
            Operation::Min => (a.min(c), b.min(d)),
            Operation::Max => (a.max(c), b.max(d)),
            Operation::Union => {
                let hulls = [0, -modulus, modulus].map(|offset| self.hull(other.plus(offset)));
                return hulls.into_iter().min_by_key(|it| it.high - it.low);
            }
            Operation::Unsigned => (a, b),
            Operation::Least => (a, a),
        };
        Some(Self { low, high })
    }

    fn times(self, other: Self) -> Option<Self> {
        let by = |x: i128| {
            let (first, last) = (x.checked_mul(other.low)?, x.checked_mul(other.high)?);
            Some(Self { low: first.min(last), high: first.max(last) })
        };
        Some(by(self.low)?.hull(by(self.high)?))
    }

    /// The values that stand in `relation` to some value of `other`.
    pub(super) fn given(self, relation: Relation, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::NONE;
        }
        let [own, Self { low, high }] = [self, other].map(|it| it.unsigned(modulus(64)));
        match relation {
            Relation::Less => Self { high: own.high.min(high - 1), ..own },
            Relation::LessOrEqual => Self { high: own.high.min(high), ..own },
            Relation::Greater => Self { low: own.low.max(low + 1), ..own },
            Relation::GreaterOrEqual => Self { low: own.low.max(low), ..own },
            Relation::Equal => Self { low: own.low.max(low), high: own.high.min(high) },
            Relation::NotEqual if low == high && low == self.low => Self { low: low + 1, ..self },
            Relation::NotEqual if low == high && low == self.high => Self { high: low - 1, ..self },
            Relation::NotEqual => self,
        }
    }

    /// Whether every value stands in `relation` to every value of `other`.
    pub(super) fn always(self, relation: Relation, other: Self) -> bool {
        let [a, b] = [self, other].map(|it| it.unsigned(modulus(64)));
        self.is_empty()
            || other.is_empty()
            || match relation {
                Relation::Less => a.high < b.low,
                Relation::LessOrEqual => a.high <= b.low,
                Relation::Greater => a.low > b.high,
                Relation::GreaterOrEqual => a.low >= b.high,
                Relation::Equal => a.low == a.high && a == b,
                Relation::NotEqual => a.high < b.low || a.low > b.high,
            }
    }
}

fn modulus(bits: u8) -> i128 {
    1 << bits.clamp(1, 64)
}

#[cfg(test)]
mod tests {
    use super::Operation::*;
    use super::Relation::*;
    use super::*;

    fn contains(interval: Interval, value: u64) -> bool {
        (interval.low..=interval.high.min(15)).any(|member| member & 7 == i128::from(value & 7))
    }

    /// Every pair of 3-bit intervals, with every pair of their values.
    fn for_all(mut check: impl FnMut(Interval, Interval, u64, u64)) {
        let intervals = || {
            (-7..8).flat_map(|low| (low..8.min(low + 8)).map(move |high| Interval { low, high }))
        };
        for (a, b) in intervals().flat_map(|a| intervals().map(move |b| (a, b))) {
            for x in a.low..=a.high {
                (b.low..=b.high).for_each(|y| check(a, b, x as u64 & 7, y as u64 & 7));
            }
        }
    }

    #[test]
    fn operations_hold_every_result() {
        for_all(|a, b, x, y| {
            let signed = |x: u64| (x << 61).cast_signed() >> 61;
            let results = [
                (SignedRemainder, signed(x).checked_rem(signed(y)).map(i64::cast_unsigned)),
                (Union, Some(x)),
                (Union, Some(y)),
                (Unsigned, Some(x)),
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
                let inside = result.is_none_or(|result| contains(a.apply(operation, 3, b), result));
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
                assert!(if truth {
                    contains(a.given(relation, b), x)
                } else {
                    !a.always(relation, b)
                });
            }
        });
    }

    #[test]
    fn full_width_products_that_wrap_bound_nothing() {
        let all = Interval::between(0, u64::MAX);
        assert_eq!(all.apply(Multiply, 64, all), all);
        assert_eq!(
            Interval { low: 1, high: 9 }.apply(Add, 64, Interval::between(u64::MAX, u64::MAX)),
            Interval::below(9)
        );
    }

    #[test]
    fn an_interval_that_wraps_around_zero_keeps_its_ends() {
        let minus_one = Interval::between(u32::MAX.into(), u32::MAX.into());
        let around = minus_one.apply(Union, 32, Interval::below(2));
        assert_eq!(Interval::below(10).apply(Add, 32, around), Interval { low: -1, high: 10 });
        assert_eq!(
            around.apply(Multiply, 32, Interval::between(5, 5)),
            Interval { low: -5, high: 5 }
        );
        assert!(!around.always(Less, Interval::between(10, 10)));
    }
}
