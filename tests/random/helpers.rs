//! The functions that generated kernels call.

use std::fmt;

use sycl::prelude::*;

/// An element of a kernel's input.
pub(crate) type Words = [u64; 8];

/// Hashes `value` into `trace`. Any change to a scalar `value` changes the result.
pub(crate) fn mix(trace: u64, value: impl Digest) -> u64 {
    (trace.rotate_left(23) ^ value.digest()).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1)
}

pub(crate) fn either<'a, T: ?Sized>(condition: bool, a: &'a T, b: &'a T) -> &'a T {
    if condition { a } else { b }
}

/// A check that never runs, but that no guard can prove unless `index` is in bounds.
pub(crate) fn never_read(input: Read<'_, Words>, index: usize) {
    if input[0][0] == 0x5eed_5eed_5eed_5eed {
        _ = input[index];
    }
}

pub(crate) fn through<T>(call: &mut dyn FnMut() -> T) -> T {
    call()
}

/// The bytes from some place in `a` on into `b`.
pub(crate) fn spliced<const N: usize>(a: [u8; N], b: [u8; N], place: u32) -> [u8; N] {
    let (both, mut bytes) = ([a, b], [0; N]);
    bytes.copy_from_slice(&both.as_flattened()[place as usize % N..][..N]);
    bytes
}

/// One of `values`, by way of memory in which neither is aligned.
pub(crate) fn unaligned<T: Copy>([a, b]: [T; 2], which: u32) -> T {
    #[repr(C, packed)]
    struct Packed<T>(u8, T);
    [Packed(0, a), Packed(0, b)][which as usize % 2].1
}

/// A table whose rows are no power of two apart.
pub(crate) static GRID: [[u32; 3]; 2] = [[3, 1, 4], [15, 9, 26]];

/// The oldest value in a small ring that `values` were pushed to in turn.
pub(crate) fn queued<T: Copy>(values: [T; 2], pushes: u32) -> T {
    let (mut ring, mut back) = ([values[1]; 5], 0);
    for turn in 0..pushes as usize % 13 {
        ring[back] = values[turn % 2];
        back = if back == 4 { 0 } else { back + 1 };
    }
    ring[back]
}

/// `array`, after `change` has had it as a slice, and an index into it.
pub(crate) fn changed<T, const N: usize>(
    mut array: [T; N],
    index: u32,
    change: impl FnOnce(&mut [T], usize),
) -> [T; N] {
    change(&mut array, index as usize % N);
    array
}

/// Merges the runs on each side of `middle` without a branch, as a sort does. No slice has over 8 elements.
pub(crate) fn merge_from_the_back<T: Digest>(values: &mut [T], middle: usize) {
    let runs: [T; 8] = std::array::from_fn(|i| values[i % values.len()]);
    let (mut left, mut right) = (middle, values.len());
    while left > 0 && right > middle {
        let (a, b) = (runs[left - 1], runs[right - 1]);
        let is_left = b.digest() < a.digest();
        values[left + right - middle - 1] = if is_left { a } else { b };
        left -= usize::from(is_left);
        right -= usize::from(!is_left);
    }
}

/// One of `values`, by way of a variable of some kilobytes.
pub(crate) fn scattered<T: Copy>([a, b]: [T; 2], place: u32) -> T {
    let mut large = [a; 2500];
    large[place as usize % 2500] = b;
    large[(place as usize % 2500) & !1]
}

/// One of two closures, whose captures are on the heap.
pub(crate) fn boxed_closure<T: Copy + 'static>(a: T, b: T, which: u32) -> Box<dyn Fn() -> T> {
    if which.is_multiple_of(2) {
        Box::new(move || a)
    } else {
        Box::new(move || [a, b][which as usize / 2 % 2])
    }
}

/// A character of one to four bytes.
pub(crate) fn letter(value: impl Digest) -> char {
    ['a', 'Z', 'é', '→', '🦀'][value.digest() as usize % 5]
}

/// A hash of the text, or of as much as a small buffer takes.
pub(crate) fn written(text: fmt::Arguments<'_>) -> u64 {
    struct Line([u8; 24], usize);
    impl fmt::Write for Line {
        fn write_str(&mut self, part: &str) -> fmt::Result {
            let room = self.0.get_mut(self.1..self.1 + part.len()).ok_or(fmt::Error)?;
            room.copy_from_slice(part.as_bytes());
            self.1 += part.len();
            Ok(())
        }
    }
    let mut line = Line([0; 24], 0);
    mix(fmt::write(&mut line, text).is_ok().digest(), line.0)
}

/// Adds to the first of `words` while it holds the second as a lock.
pub(crate) fn add_under_lock(words: Local<'_, u32>, value: u32) {
    while words.atomic(1).swap(1, Ordering::Acquire) == 1 {}
    words.set(0, words.get(0).wrapping_add(value));
    words.atomic(1).store(0, Ordering::Release);
}

/// A lane among the same four as the item's own.
pub(crate) fn in_quad(sub_group: SubGroup<'_>, which: u32) -> usize {
    (sub_group.lane() & !3 | which as usize & 3).min(sub_group.size() - 1)
}

/// Sends `value` to another lane and back, a different number of times in each sub-group.
pub(crate) fn round_trips<T: Element>(sub_group: SubGroup<'_>, mut value: T) -> T {
    for _ in 0..sub_group.group_id() % 3 * 2 {
        value = sub_group.shuffle(value, sub_group.size() - 1 - sub_group.lane());
    }
    value
}

/// [`Digest`], for a `dyn`.
pub(crate) trait Hash {
    fn hash(&self) -> u64;
}

impl<T: Digest> Hash for T {
    fn hash(&self) -> u64 {
        self.digest()
    }
}

/// The bits of a value that every device must agree on: not padding, and not a NaN's payload.
pub(crate) trait Digest: Copy {
    fn digest(self) -> u64;
}

macro_rules! digest {
    ($($($ty:ty),+ => |$value:ident| $digest:expr;)+) => {$($(
        impl Digest for $ty {
            fn digest(self) -> u64 {
                let $value = self;
                $digest
            }
        }
    )+)+};
}

digest! {
    bool, u8, u16, u32, i8, i16, i32, i64 => |x| x as u64;
    u64 => |x| x;
    u128, i128 => |x| mix((x >> 64) as u64, x as u64);
    f32, f64 => |x| if x.is_nan() { 1 } else { x.to_bits().digest() };
}

impl<A: Digest, B: Digest> Digest for (A, B) {
    fn digest(self) -> u64 {
        mix(self.0.digest(), self.1)
    }
}

impl<A: Digest, B: Digest, C: Digest> Digest for (A, B, C) {
    fn digest(self) -> u64 {
        mix((self.0, self.1).digest(), self.2)
    }
}

impl<T: Digest, const N: usize> Digest for [T; N] {
    fn digest(self) -> u64 {
        self.into_iter().fold(0, mix)
    }
}

impl<T: Digest> Digest for Option<T> {
    fn digest(self) -> u64 {
        self.map_or(0, |value| mix(1, value))
    }
}

/// Keeps results clear of `f32` subnormals, which a device may flush.
pub(crate) trait Normal: Sized {
    fn normal(self) -> Self {
        self
    }
}

impl Normal for f32 {
    fn normal(self) -> Self {
        if self.abs() < 1e-20 { 0.0 } else { self }
    }
}

impl Normal for f64 {}
