//! Structs, enums, generics and traits.

use std::num::NonZero;
use std::ops::{Add, Mul};

use sycl_tests::prelude::*;

use super::random_words;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Point,
    Circle { radius: f32 },
    Box(u8, u64),
    Polygon([i16; 3], bool),
}

fn shape(word: u64) -> Shape {
    match word % 4 {
        0 => Shape::Point,
        1 => Shape::Circle { radius: (word >> 50) as f32 },
        2 => Shape::Box((word >> 8) as u8, word),
        _ => Shape::Polygon([8, 24, 40].map(|shift| (word >> shift) as i16), word & 4 == 0),
    }
}

#[test]
fn enums_whose_variants_overlap_in_memory() {
    agrees_with_host(random_words(100).map(shape), |mut old| {
        let new = match &mut old {
            Shape::Point => Shape::Box(1, 2),
            Shape::Circle { radius } => shape(*radius as u64),
            Shape::Box(small, large) => shape(*large >> (*small % 32)),
            Shape::Polygon(corners, closed) => {
                corners.swap(0, 1 + usize::from(*closed));
                Shape::Circle { radius: corners[0].into() }
            }
        };
        (old, new, old == new)
    });
}

#[test]
fn enums_packed_into_niches() {
    let flags = [None, Some(None), Some(Some(false)), Some(Some(true))];
    let inputs = flags.into_iter().flat_map(|flag| [0, 0x41, 0xd800].map(|code| (flag, code)));
    agrees_with_host(inputs, |(flag, code): (Option<Option<bool>>, u32)| {
        let flipped = flag.map(|inner| inner.map(|b| !b).xor((code == 0).then_some(true)));
        let result: Result<Option<Shape>, u8> =
            flag.ok_or(3).map(|f| f.map(|_| shape(code.into())));
        (flipped, flag.flatten(), NonZero::new(code), char::from_u32(code), result)
    });
}

#[test]
fn an_optional_matrix_from_a_function_that_is_not_inlined() {
    #[inline(never)]
    fn scaled(factor: f32) -> Option<[[f32; 4]; 4]> {
        let row = |r: usize| std::array::from_fn(|c| factor * (4 * r + c) as f32);
        (factor > 0.0).then(|| std::array::from_fn(row))
    }
    agrees_with_host([(-1.0, 0), (0.5, 1), (3.0, 3)], |(factor, index): (f32, usize)| {
        let matrix = scaled(factor).or_else(|| scaled(factor + index as f32));
        (matrix, matrix.map(|m| m[index][3 - index]))
    });
}

#[test]
fn generics_traits_and_operators() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Vector<T, const N: usize>([T; N]);
    impl<T: Copy + Add<Output = T>, const N: usize> Add for Vector<T, N> {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(std::array::from_fn(|i| self.0[i] + other.0[i]))
        }
    }
    trait Norm {
        type Scalar: Add<Output = Self::Scalar>;
        fn squared(&self) -> Self::Scalar;
        fn doubled(&self) -> Self::Scalar {
            self.squared() + self.squared()
        }
    }
    impl<T: Copy + Default + Add<Output = T> + Mul<Output = T>, const N: usize> Norm for Vector<T, N> {
        type Scalar = T;
        fn squared(&self) -> T {
            self.0.iter().fold(T::default(), |sum, &x| sum + x * x)
        }
    }
    fn twice<T>(f: impl Fn(T) -> T) -> impl Fn(T) -> T {
        move |x| f(f(x))
    }
    agrees_with_host(-20..20, |x: i32| {
        let (whole, real) = (Vector([x, 2 * x, 3]), Vector([x as f32 * 0.3; 5]));
        (twice(|v| v + whole)(whole), whole.doubled(), twice(|v| v + v)(real).squared())
    });
}

#[test]
fn derived_traits_on_nested_structs() {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    struct Inner {
        flag: bool,
        values: [u16; 3],
    }
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    #[repr(align(64))]
    struct Outer {
        tag: u8,
        inner: [Inner; 2],
        wide: i64,
    }
    let make = |word: u64| {
        let inner = Inner { flag: word & 2 == 0, values: [1, (word >> 9) as u16 % 2, 3] };
        Outer { tag: word as u8 % 2, inner: [inner, Inner::default()], wide: word as i64 >> 62 }
    };
    agrees_with_host(random_words(200).map(|w| (make(w), make(w >> 20))), |(a, mut b)| {
        let order = (a.cmp(&b), a == b);
        b.inner[usize::from(a.tag)].values[usize::from(b.tag) + 1] += 5;
        (order, a.max(b), Outer { wide: a.wide, ..Outer::default() })
    });
}
