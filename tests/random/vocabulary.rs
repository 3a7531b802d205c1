//! The functions that generated kernels call.

/// An element of a kernel's input.
pub(crate) type Words = [u64; 8];

/// Hashes `value` into `trace`. Any change to a scalar `value` changes the result.
pub(crate) fn mix(trace: u64, value: impl Digest) -> u64 {
    (trace.rotate_left(23) ^ value.digest()).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1)
}

pub(crate) fn either<'a, T: ?Sized>(condition: bool, a: &'a T, b: &'a T) -> &'a T {
    if condition { a } else { b }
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
