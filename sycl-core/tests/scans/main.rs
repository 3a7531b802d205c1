//! The algorithms that go over their input once, against `std`, on `host`. Each test also runs in a child, with a
//! GPU's kernels. The device suite checks them on other devices, and without forward progress.

mod by_key;
mod mistakes;
mod plain;
mod pointers;
mod segmented;

use std::fmt::Debug;
use std::process::Command;

use fastrand::Rng;
use sycl::prelude::*;

/// Around a chunk, a sub-group's share of a tile and each size of tile, and primes.
const LENGTHS: [usize; 14] = [0, 1, 2, 5, 127, 257, 511, 512, 1025, 4095, 4096, 4097, 8193, 20_011];

/// For elements that are slow to move.
const FEW_LENGTHS: [usize; 4] = [0, 1, 67, 4099];

fn queue() -> Queue {
    Queue::on(&Device::select("host").unwrap()).unwrap()
}

/// An element with an operation that does not commute, if it has any bytes.
trait Value: Element + PartialEq + Debug {
    const IDENTITY: Self;
    const LENGTHS: &[usize] = &LENGTHS;

    fn of(bits: u32) -> Self;
    fn then(self, later: Self) -> Self;
    /// Some bits of it.
    fn bits(self) -> u32;

    fn random(rng: &mut Rng, len: usize) -> Vec<Self> {
        (0..len).map(|_| Self::of(rng.u32(..))).collect()
    }
}

/// `x -> a * x + b`, of which `a` is the high half.
impl Value for u32 {
    const IDENTITY: Self = 1 << 16;

    fn of(bits: u32) -> Self {
        bits | 1 << 16
    }

    fn then(self, later: Self) -> Self {
        let [a, b, c, d] = [self >> 16, self & 0xffff, later >> 16, later & 0xffff];
        (a * c) << 16 | (b * c + d) & 0xffff
    }

    fn bits(self) -> u32 {
        self
    }
}

/// Three bytes that are not `Pod`: such a map of bytes, and a parity.
type Small = (u8, u8, bool);

impl Value for Small {
    const IDENTITY: Self = (1, 0, false);
    const LENGTHS: &[usize] = &[0, 3, 1021, 9001];

    fn of(bits: u32) -> Self {
        ((bits >> 8) as u8 | 1, bits as u8, bits >> 16 & 1 == 1)
    }

    fn then(self, (c, d, odd): Self) -> Self {
        (self.0.wrapping_mul(c), self.1.wrapping_mul(c).wrapping_add(d), self.2 ^ odd)
    }

    fn bits(self) -> u32 {
        self.1.into()
    }
}

impl<const N: usize> Value for [u32; N] {
    const IDENTITY: Self = [u32::IDENTITY; N];
    const LENGTHS: &[usize] = &FEW_LENGTHS;

    fn of(bits: u32) -> Self {
        let mut all = [u32::of(bits); N];
        all.iter_mut().skip(1).step_by(7).for_each(|it| *it ^= 6);
        all
    }

    fn then(mut self, later: Self) -> Self {
        self.iter_mut().zip(later).for_each(|(it, later)| *it = it.then(later));
        self
    }

    fn bits(self) -> u32 {
        self.first().copied().unwrap_or(0)
    }
}

/// Makes a test of each generic check, for elements of 4, 3, 0 and 256 bytes.
macro_rules! for_each_element {
    ($($check:ident),*) => {
        mod of_each_element {$(
            #[test]
            fn $check() -> sycl::Result<()> {
                super::$check::<u32>()?;
                super::$check::<crate::Small>()?;
                super::$check::<[u32; 0]>()?;
                super::$check::<[u32; 64]>()
            }
        )*}
    };
}
use for_each_element;

/// The inclusive scan, or else the exclusive one.
fn scanned<T: Value>(values: &[T], is_inclusive: bool) -> impl Iterator<Item = T> {
    values.iter().scan(T::IDENTITY, move |total, &value| {
        let before = std::mem::replace(total, total.then(value));
        Some(if is_inclusive { *total } else { before })
    })
}

fn total<T: Value>(values: &[T]) -> T {
    values.iter().copied().fold(T::IDENTITY, T::then)
}

/// Checks that `buffer` starts with `expected`, and that its other elements are still those of `old`.
#[track_caller]
fn assert_starts<T: Element + PartialEq + Debug>(buffer: &Buffer<T>, expected: &[T], old: &[T]) {
    let (found, wanted) = (buffer.to_vec().unwrap(), expected.iter().chain(&old[expected.len()..]));
    assert_eq!(found.len(), old.len());
    if let Some((at, (found, wanted))) =
        found.iter().zip(wanted).enumerate().find(|(_, (a, b))| a != b)
    {
        panic!("element {at} of {} is {found:?}, and not {wanted:?}", old.len());
    }
}

#[track_caller]
fn assert_holds<T: Element + PartialEq + Debug>(buffer: &Buffer<T>, expected: &[T]) {
    assert_starts(buffer, expected, expected);
}

/// A buffer with `values`, and an output: that buffer, or another with the same elements.
fn operands<T: Element>(values: &[T], is_in_place: bool) -> (Buffer<T>, Buffer<T>) {
    let input = Buffer::from_slice(values);
    let output = if is_in_place { input.share() } else { Buffer::from_slice(values) };
    (input, output)
}

#[test]
fn tiles_agree() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--skip", "agree"]).env("SYCL_ALGORITHMS", "tiles").output().unwrap();
    let [text, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success() && !text.contains(" 0 passed"), "{text}{errors}");
}
