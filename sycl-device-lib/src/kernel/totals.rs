//! Several reductions as one, whose values are tuples and whose members go to separate buffers.

use super::{Exclusive, ReductionOutput};
use crate::Element;

/// The operation of a reduction: a closure, or a tuple of them that combines tuples member by member.
pub trait Combine<T>: Copy + Send + Sync {
    /// Combines two values.
    fn combine(&self, left: T, right: T) -> T;
}

impl<T, F: Fn(T, T) -> T + Copy + Send + Sync> Combine<T> for F {
    #[inline]
    fn combine(&self, left: T, right: T) -> T {
        self(left, right)
    }
}

/// The buffer for the result of one reduction.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Total<T, C> {
    /// Its elements are valid.
    pub buffer: Exclusive<T>,
    /// Whether a result is combined with the element, rather than replacing it.
    pub accumulates: bool,
    /// Combines two values.
    pub combine: C,
}

impl<T: Element, C: Combine<T>> ReductionOutput<T> for Total<T, C> {
    #[inline]
    unsafe fn load(&self, position: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.buffer.load(position) }
    }

    #[inline]
    unsafe fn store(&self, position: usize, mut result: T) {
        // SAFETY: the caller's promise, and the buffer's elements are valid.
        unsafe {
            if self.accumulates {
                result = self.combine.combine(self.load(position), result);
            }
            self.buffer.store(position, result);
        }
    }

    fn as_buffer(&self) -> Option<Exclusive<T>> {
        (!self.accumulates).then_some(self.buffer)
    }
}

macro_rules! tuples {
    ($(($($value:ident $member:ident $index:tt),*))*) => {$(
        impl<$($value, $member: Combine<$value>),*> Combine<($($value,)*)> for ($($member,)*) {
            #[inline]
            fn combine(&self, left: ($($value,)*), right: ($($value,)*)) -> ($($value,)*) {
                ($(self.$index.combine(left.$index, right.$index),)*)
            }
        }

        impl<$($value, $member: ReductionOutput<$value>),*> ReductionOutput<($($value,)*)>
            for ($($member,)*)
        {
            #[inline]
            unsafe fn load(&self, position: usize) -> ($($value,)*) {
                // SAFETY: the caller's promise covers each member.
                unsafe { ($(self.$index.load(position),)*) }
            }

            #[inline]
            unsafe fn store(&self, position: usize, result: ($($value,)*)) {
                // SAFETY: the caller's promise covers each member.
                unsafe { $(self.$index.store(position, result.$index);)* }
            }
        }
    )*};
}

tuples! {
    (T A 0, U B 1)
    (T A 0, U B 1, V C 2)
    (T A 0, U B 1, V C 2, W D 3)
    (T A 0, U B 1, V C 2, W D 3, X E 4)
    (T A 0, U B 1, V C 2, W D 3, X E 4, Y F 5)
}
