//! Random expressions. None has a side effect or panics, except through a call while `armed`, and
//! each can stand before a `.` without parentheses.

use crate::scope::{Place, Scope, Step};
use crate::types::{Type, U32, U64};
use crate::writer::Writer;

/// Each of `$a`, `$b` and `$c` becomes an operand, `$n` a `u32`, and `$T` the type.
const INTEGER_OPERATIONS: &[&str] = &[
    "$a.wrapping_add($b)",
    "$a.wrapping_add($b)",
    "$a.wrapping_sub($b)",
    "$a.wrapping_mul($b)",
    "$a.wrapping_neg()",
    "($a ^ $b)",
    "($a & $b)",
    "($a | $b)",
    "(!$a)",
    "$a.wrapping_div($b | 1)",
    "$a.wrapping_rem($b | 1)",
    "$a.wrapping_rem_euclid($b | 1)",
    "($a / 7)",
    "($a % 24)",
    "$a.checked_div($b).unwrap_or($c)",
    "$a.checked_add($b).unwrap_or($c)",
    "$a.checked_mul($b).unwrap_or($c)",
    "$a.checked_shl($n).unwrap_or($b)",
    "$a.saturating_add($b)",
    "$a.saturating_sub($b)",
    "$a.saturating_mul($b)",
    "$a.wrapping_shl($n)",
    "$a.wrapping_shr($n)",
    "($a >> 3)",
    "$a.rotate_left($n)",
    "$a.rotate_right($n)",
    "$a.wrapping_pow($n % 5)",
    "$a.min($b)",
    "$a.max($b)",
    "$a.midpoint($b)",
    "$a.swap_bytes()",
    "$a.reverse_bits()",
    "($a.abs_diff($b) as $T)",
    "($a.count_ones() as $T)",
    "($a.leading_zeros() as $T)",
    "($a.trailing_zeros() as $T)",
    "($a.cmp(&$b) as $T)",
    "($a.to_le_bytes()[$n as usize % size_of::<$T>()] as $T)",
    "$T::from_le_bytes(spliced($a.to_le_bytes(), $b.to_be_bytes(), $n))",
    "unaligned([$a, $b], $n)",
    "($a & 1).wrapping_mul($b)",
    "($a >> ($T::BITS - 1)).wrapping_mul(11)",
    "(GRID[$a as usize % 2][$n as usize % 3] as $T)",
    "(match $a { 1 => 5, 3 => 9, 4 => 2, 6 => 7, _ => $b })",
    "queued([$a, $b], $n)",
    "$a.clamp(3, 100)",
    "($a.leading_ones() as $T)",
    "($a.checked_ilog2().unwrap_or($n) as $T)",
    "$a.wrapping_div_euclid($b | 1)",
    "$a.unbounded_shr($n % 140)",
    "$a.wrapping_sub($T::from($b < $c))",
];

/// `min` and `max` may give either zero, so adding a positive one settles the sign.
const FLOAT_OPERATIONS: &[&str] = &[
    "($a + $b)",
    "($a - $b)",
    "($a * $b).normal()",
    "($a * $b + $c).normal()",
    "($a / $b).normal()",
    "$a.mul_add($b, $c).normal()",
    "$a.abs().sqrt()",
    "$a.sqrt()",
    "(-$a)",
    "($a % $b).normal()",
    "$a.floor()",
    "$a.round()",
    "$a.round_ties_even()",
    "$a.clamp(-2.5, 100.0)",
    "($a.min($b) + 0.0)",
    "($a.max($b) + 0.0)",
    "$a.ceil()",
    "$a.fract()",
    "$a.signum()",
    "$a.rem_euclid($b).normal()",
];

/// What `changed` may do to a slice `a`, with an index `i` into it.
const SLICE_OPERATIONS: &[&str] = &[
    "a.reverse()",
    "a.swap(i, a.len() - 1)",
    "a.copy_within(i.., 0)",
    "a.rotate_left(1)",
    "a[i..].reverse()",
    "a.sort_unstable_by_key(|x| x.digest())",
    "a.swap(i, a.partition_point(|x| x.digest() % 2 == 0) % a.len())",
    "a.chunks_mut(i + 1).for_each(|chunk| chunk.fill(chunk[0]))",
    "merge_from_the_back(a, i)",
];

const BOOL_OPERATIONS: &[&str] = &["($a && $b)", "($a || $b)", "($a ^ $b)", "($a & !$b)"];

const COMPARISONS: &[&str] =
    &["($a < $b)", "($a <= $b)", "($a > $b)", "($a >= $b)", "($a == $b)", "($a != $b)"];

const INTEGER_TESTS: &[&str] = &[
    "($a & 1 == 0)",
    "($a % 3 == 0)",
    "matches!($a % 16, 1 | 3 | 4 | 9 | 12)",
    "$a.overflowing_add($b).1",
    "$a.overflowing_sub($b).1",
    "$a.overflowing_mul($b).1",
];

impl Writer {
    pub(crate) fn expression(&mut self, scope: &Scope, ty: &Type, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else {
            return self.leaf(scope, ty, 0);
        };
        let special = match self.rng.u32(..20) {
            0..3 => Some(self.leaf(scope, ty, below)),
            3 | 4 => {
                let condition = self.expression(scope, &Type::Bool, below);
                let choice = self.fill("{ $a } else { $b }", scope, ty, below);
                Some(format!("(if {condition} {choice})"))
            }
            5 | 6 => self.chosen_reference(scope, ty, below),
            7 => self.chosen_slice(scope, ty, below),
            8..11 => self.call(scope, ty, below),
            11 if self.chance(40) => Some(self.dynamic_call(scope, ty, below)),
            12 => self.temporary(scope, ty, below),
            _ => None,
        };
        special.unwrap_or_else(|| self.operation(scope, ty, below))
    }

    pub(crate) fn condition(&mut self, scope: &Scope) -> String {
        self.expression(scope, &Type::Bool, 2)
    }

    /// Any `usize`.
    pub(crate) fn index(&mut self, scope: &Scope, depth: u32) -> String {
        let value = if depth == 0 {
            self.plain_place(scope, Type::is_integer)
        } else {
            let ty = self.type_where(Type::is_integer);
            self.expression(scope, &ty, depth)
        };
        format!("({value} as usize)")
    }

    /// An index into `len` elements, often with a constant that a compiler may move into the offset.
    fn index_below(&mut self, scope: &Scope, len: usize, depth: u32) -> String {
        let (index, last, power) = (self.index(scope, depth), len - 1, 1 << len.ilog2());
        match self.rng.u32(..10) {
            0 | 1 => {
                format!("({index} % {power} ^ {}) + {}", self.rng.usize(1..power), len - power)
            }
            2 => format!("{last} - usize::from(!({index} % 7 < 3))"),
            3 => format!("{index}.min({last})"),
            4 => format!("({index} % {power} + {}) % {len}", self.rng.usize(1..len)),
            _ => format!("{index} % {len}"),
        }
    }

    /// The text of a place. Its indices are constants at depth 0, and mostly not otherwise.
    pub(crate) fn place(&mut self, scope: &Scope, place: &Place, depth: u32) -> String {
        place.steps.iter().fold(place.root.clone(), |so_far, step| match *step {
            Step::Field(field) => format!("{so_far}.{field}"),
            Step::Element(len) if depth > 0 && self.chance(80) => {
                format!("{so_far}[{}]", self.index_below(scope, len, depth - 1))
            }
            Step::Element(len) => format!("{so_far}[{}]", self.rng.usize(..len)),
        })
    }

    /// Replaces the marks in a template with operands of type `ty`.
    pub(crate) fn fill(&mut self, template: &str, scope: &Scope, ty: &Type, depth: u32) -> String {
        let mut text = template.replace("$T", &ty.to_string());
        for (mark, ty) in [("$a", ty), ("$b", ty), ("$c", ty), ("$n", &U32)] {
            if text.contains(mark) {
                text = text.replace(mark, &self.expression(scope, ty, depth));
            }
        }
        text
    }

    /// Favours recent variables over the constant tables, which are the oldest.
    fn recent(&mut self, newest_first: Vec<Place>) -> Option<Place> {
        let oldest = self.rng.choice(0..newest_first.len())?;
        newest_first.into_iter().nth(self.rng.usize(..=oldest))
    }

    /// A place with constant indices, whose type `fits`, as `u64` must.
    fn plain_place(&mut self, scope: &Scope, fits: impl Fn(&Type) -> bool) -> String {
        let place = self.recent(scope.places(|place| fits(&place.ty)));
        self.place(scope, &place.expect("every scope has a table of `u64`"), 0)
    }

    fn leaf(&mut self, scope: &Scope, ty: &Type, depth: u32) -> String {
        if self.chance(12) {
            return self.literal(ty);
        }
        if let Some(place) = self.recent(scope.places(|place| place.ty == *ty))
            && self.chance(85)
        {
            return self.place(scope, &place, depth + 1);
        }
        let word = match self.rng.choice(&scope.loads) {
            Some(load) if ty.is_number() => load.replace('#', &self.index(scope, depth)),
            _ => self.plain_place(scope, |ty| *ty == U64),
        };
        self.unpack(ty, &word)
    }

    fn operation(&mut self, scope: &Scope, ty: &Type, depth: u32) -> String {
        let (templates, operand) = match ty {
            Type::Integer { .. } if self.chance(25) => {
                let from = self.type_where(|ty| ty.is_number() || *ty == Type::Bool);
                return format!("({} as {ty})", self.expression(scope, &from, depth));
            }
            Type::Float { .. } if self.chance(20) => {
                let from = self.type_where(Type::is_number);
                return format!("({} as {ty}).normal()", self.expression(scope, &from, depth));
            }
            Type::Integer { .. } => (INTEGER_OPERATIONS, ty.clone()),
            Type::Float { .. } => (FLOAT_OPERATIONS, ty.clone()),
            Type::Bool => match self.rng.u32(..10) {
                0 | 1 => (BOOL_OPERATIONS, Type::Bool),
                2..5 => (INTEGER_TESTS, self.type_where(Type::is_integer)),
                5 => (&["($a == $b)"][..], self.any_type()),
                _ => (COMPARISONS, self.type_where(Type::is_number)),
            },
            Type::Array(..) if self.chance(50) => {
                let template = format!("changed($a, $n, |a, i| {})", self.pick(SLICE_OPERATIONS));
                return self.fill(&template, scope, ty, depth);
            }
            _ => {
                let mut part =
                    |writer: &mut Self, ty: &Type| writer.expression(scope, ty, depth / 2);
                return self.construct(ty, &mut part).unwrap_or_default();
            }
        };
        let template = self.pick(templates);
        self.fill(template, scope, &operand, depth)
    }

    /// Reads through a reference that may point to a variable, a constant table or a buffer.
    fn chosen_reference(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Option<String> {
        let [a, b] = self.two_places(scope, depth, |place| place.ty == *ty)?;
        Some(format!("(*either({}, &{a}, &{b}))", self.expression(scope, &Type::Bool, depth)))
    }

    fn chosen_slice(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Option<String> {
        let holds =
            |place: &Place| matches!(&place.ty, Type::Array(element, _) if **element == *ty);
        let [a, b] = self.two_places(scope, depth, holds)?;
        let condition = self.expression(scope, &Type::Bool, depth);
        let read = match ty {
            Type::Integer { .. } if self.rng.bool() => {
                "iter().fold($a, |sum, x| sum.rotate_left(1).wrapping_add(*x))"
            }
            _ => "get($n as usize % 8).copied().unwrap_or($a)",
        };
        let read = self.fill(read, scope, ty, depth);
        Some(format!("either({condition}, &{a}[..], &{b}[..]).{read}"))
    }

    fn two_places(
        &mut self,
        scope: &Scope,
        depth: u32,
        fits: impl Fn(&Place) -> bool,
    ) -> Option<[String; 2]> {
        let places = scope.places(fits);
        let pair = [self.rng.choice(&places)?, self.rng.choice(&places)?];
        Some(pair.map(|place| self.place(scope, place, depth)))
    }
}
