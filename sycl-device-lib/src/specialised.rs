//! Specialisation constants.

use core::fmt;
use core::mem::MaybeUninit;

use bytemuck::NoUninit;
use sycl_abi::{intrinsics, on_device};

/// The size of the largest value, in 32-bit words.
const MAX_WORDS: usize = 32;

/// A value that is chosen at run time, and is a constant to the driver that compiles the kernel.
///
/// A kernel captures it like any other value. The driver then compiles the kernel once for each
/// distinct value, and can unroll the loops, drop the branches and simplify the divisions that depend on
/// it. That takes milliseconds or more, and only a kernel's latest 128 results are kept, so this is for
/// settings with few values, such as a filter's radius.
///
/// Only a value that the kernel captures, alone or as a field, is a constant. One that it reads from a
/// buffer, makes itself or picks from an array at run time gives the same result as a plain value, at
/// the same cost.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub struct Specialised<T> {
    value: T,
    /// Completes the value's last word, so that equal values have equal words.
    zeros: [u8; 3],
}

impl<T: NoUninit> Specialised<T> {
    /// Takes a number, a `bool`, or an array, struct or enum that is [`NoUninit`], of up to 128 bytes.
    /// A larger type does not compile.
    #[inline]
    pub const fn new(value: T) -> Self {
        const { assert!(size_of::<T>() <= 4 * MAX_WORDS, "a specialised value has at most 128 bytes") };
        Self { value, zeros: [0; 3] }
    }

    /// The value.
    #[inline]
    pub fn get(&self) -> T {
        if !on_device() {
            return self.value;
        }
        let mut copy = MaybeUninit::<Self>::uninit();
        let (from, to) = ((&raw const *self).cast::<u32>(), copy.as_mut_ptr().cast::<u32>());
        // Not a loop: the compiler looks for constant offsets before it unrolls.
        macro_rules! words {
            ($($index:literal)*) => {
                const { assert!([$($index),*].len() == MAX_WORDS) };
                $(if const { $index < size_of::<T>().div_ceil(4) } {
                    // SAFETY: both sides are aligned and have this word, which `value` and `zeros`
                    // initialise. It is below 2^32.
                    unsafe { *to.add($index) = intrinsics::specialised(*from.add($index) as usize) as u32 };
                })*
            };
        }
        words!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
        // SAFETY: `value` comes first, and all its bytes have been copied unchanged.
        unsafe { *copy.as_ptr().cast::<T>() }
    }
}

impl<T: fmt::Debug> fmt::Debug for Specialised<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Specialised").field(&self.value).finish()
    }
}
