//! Atomic operations on an element of a buffer or of work-group memory.

use core::sync::atomic::{
    AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16, AtomicU32,
    AtomicU64, AtomicUsize, Ordering,
};
use core::{fmt, ptr};

use sycl_abi::intrinsics::{self, LEAST_ATOMIC_ADDEND};
use sycl_abi::on_device;

use self::sealed::{Bitwise, Operations};
use crate::PodElement;
use crate::host::failure;
use crate::host::observer::{Observer, Operation};

/// A type with atomic operations: an integer or a float of up to 64 bits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomic operations",
    note = "atomics are for integers and floats of up to 64 bits: keep a flag in a `u8`"
)]
pub trait AtomicElement: PodElement + Operations {}

/// An [`AtomicElement`] that is an integer.
pub trait AtomicInteger: AtomicElement + Bitwise {}

mod sealed {
    use super::Ordering;

    pub trait Operations: Sized {
        type Cell: Sync + 'static;
        fn atomic_load(cell: &Self::Cell, order: Ordering) -> Self;
        fn atomic_store(cell: &Self::Cell, value: Self, order: Ordering);
        fn atomic_swap(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
        fn atomic_compare_exchange(
            cell: &Self::Cell,
            current: Self,
            new: Self,
            success: Ordering,
            failure: Ordering,
        ) -> Result<Self, Self>;
        fn atomic_add(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
        fn atomic_sub(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
        fn atomic_min(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
        fn atomic_max(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
    }

    pub trait Bitwise: Operations {
        fn atomic_and(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
        fn atomic_nand(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
        fn atomic_or(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
        fn atomic_xor(cell: &Self::Cell, value: Self, order: Ordering) -> Self;
    }
}

/// One element, with the methods of `core`'s atomics and no way to a reference or a pointer.
///
/// Integer arithmetic wraps. Floats are compared bit for bit. A relaxed `fetch_add` or `fetch_sub` of an
/// `f32` or `f64` is one instruction where that gives the host's result; the rest is a compare-and-swap loop.
///
/// A GPU changes an element of 8 or 16 bits by compare-and-swap on the word that holds it. The other
/// elements of that word keep their values, and other items may use them in any way meanwhile.
pub struct Atomic<'a, T: AtomicElement>(&'a T::Cell);

// A derive would require `T::Cell: Copy`.
impl<T: AtomicElement> Copy for Atomic<'_, T> {}

impl<T: AtomicElement> Clone for Atomic<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

macro_rules! read_modify_write {
    ($($(#[$doc:meta])* $name:ident = $operation:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $name(&self, value: T, order: Ordering) -> T {
            let old = T::$operation(self.0, value, order);
            if on_device() { old } else { self.report_read(Operation::Update(order), old) }
        }
    )*};
}

impl<T: AtomicElement> Atomic<'_, T> {
    /// # Safety
    /// `element` is aligned and valid for the lifetime, and on the host only atomics use it.
    #[inline]
    pub(crate) unsafe fn new(element: *mut T) -> Self {
        const { assert!(align_of::<T>() == align_of::<T::Cell>()) };
        // SAFETY: the caller's promise; the cell has the element's size and alignment.
        Self(unsafe { element.cast::<T::Cell>().as_ref_unchecked() })
    }

    /// On the host, tells any observer that the item has read `found`, and gives that back.
    #[inline]
    #[track_caller]
    fn report_read(self, how: Operation, found: T) -> T {
        failure::note_read();
        match Observer::installed() {
            None => found,
            // SAFETY: the cell is an element.
            Some(observer) => unsafe { observer.read(how, self.element(), found) },
        }
    }

    #[inline]
    fn element(self) -> *const T {
        ptr::from_ref(self.0).cast()
    }

    /// Reads the value.
    #[inline]
    #[track_caller]
    pub fn load(&self, order: Ordering) -> T {
        let value = T::atomic_load(self.0, order);
        if on_device() { value } else { self.report_read(Operation::Load(order), value) }
    }

    /// Writes the value.
    #[inline]
    #[track_caller]
    pub fn store(&self, value: T, order: Ordering) {
        T::atomic_store(self.0, value, order);
        if !on_device()
            && let Some(observer) = Observer::installed()
        {
            // SAFETY: the cell is an element.
            unsafe { observer.write(Operation::Store(order), self.element()) };
        }
    }

    /// Writes `new` if the value is `current`. Returns the old value, as `Ok` if it was replaced.
    #[inline]
    #[track_caller]
    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let result = T::atomic_compare_exchange(self.0, current, new, success, failure);
        if on_device() {
            return result;
        }
        match result {
            Ok(old) => Ok(self.report_read(Operation::Update(success), old)),
            Err(old) => Err(self.report_read(Operation::Load(failure), old)),
        }
    }

    /// As [`compare_exchange`](Self::compare_exchange), but allowed to fail for no reason.
    #[inline]
    #[track_caller]
    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        self.compare_exchange(current, new, success, failure)
    }

    /// Replaces the value with what `f` makes of it, and returns the old value. `f` runs again whenever
    /// another item got in between.
    #[inline]
    #[track_caller]
    pub fn update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut f: impl FnMut(T) -> T,
    ) -> T {
        let (Ok(old) | Err(old)) = self.try_update(set_order, fetch_order, |old| Some(f(old)));
        old
    }

    /// The older name of [`try_update`](Self::try_update).
    #[inline]
    #[track_caller]
    pub fn fetch_update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        f: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        self.try_update(set_order, fetch_order, f)
    }

    /// As [`update`](Self::update), but leaves the value alone if `f` gives `None`. Returns the old
    /// value, as `Ok` if it was replaced.
    #[inline]
    #[track_caller]
    pub fn try_update(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut f: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let mut old = self.load(fetch_order);
        while let Some(new) = f(old) {
            match self.compare_exchange(old, new, set_order, fetch_order) {
                Ok(old) => return Ok(old),
                Err(seen) => old = seen,
            }
        }
        Err(old)
    }

    read_modify_write! {
        /// Writes `value`, and returns the old value.
        swap = atomic_swap;
        /// Adds `value`, and returns the old value.
        fetch_add = atomic_add;
        /// Subtracts `value`, and returns the old value.
        fetch_sub = atomic_sub;
        /// Keeps the lesser of the value and `value`, and returns the old value.
        fetch_min = atomic_min;
        /// Keeps the greater of the value and `value`, and returns the old value.
        fetch_max = atomic_max;
    }
}

impl<T: AtomicInteger> Atomic<'_, T> {
    read_modify_write! {
        /// Bitwise "and" with `value`; returns the old value.
        fetch_and = atomic_and;
        /// Bitwise "nand" with `value`; returns the old value.
        fetch_nand = atomic_nand;
        /// Bitwise "or" with `value`; returns the old value.
        fetch_or = atomic_or;
        /// Bitwise "xor" with `value`; returns the old value.
        fetch_xor = atomic_xor;
    }
}

impl<T: AtomicElement + fmt::Debug> fmt::Debug for Atomic<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load(Ordering::Relaxed).fmt(f)
    }
}

/// A compare-and-swap loop that emulates one operation, so the checker is not told of its steps.
#[inline]
fn replace_with<T: AtomicElement>(cell: &T::Cell, order: Ordering, f: impl Fn(T) -> T) -> T {
    let mut old = T::atomic_load(cell, Ordering::Relaxed);
    loop {
        match T::atomic_compare_exchange(cell, old, f(old), order, Ordering::Relaxed) {
            Ok(old) => return old,
            Err(seen) => old = seen,
        }
    }
}

/// Load, store, swap and compare-and-swap, which treat a value as plain bits.
macro_rules! bit_operations {
    ($cell:ty, $to_bits:path, $from_bits:path) => {
        type Cell = $cell;

        #[inline]
        fn atomic_load(cell: &$cell, order: Ordering) -> Self {
            $from_bits(cell.load(order))
        }

        #[inline]
        fn atomic_store(cell: &$cell, value: Self, order: Ordering) {
            cell.store($to_bits(value), order);
        }

        #[inline]
        fn atomic_swap(cell: &$cell, value: Self, order: Ordering) -> Self {
            $from_bits(cell.swap($to_bits(value), order))
        }

        #[inline]
        fn atomic_compare_exchange(
            cell: &$cell,
            current: Self,
            new: Self,
            success: Ordering,
            failure: Ordering,
        ) -> Result<Self, Self> {
            match cell.compare_exchange($to_bits(current), $to_bits(new), success, failure) {
                Ok(old) => Ok($from_bits(old)),
                Err(old) => Err($from_bits(old)),
            }
        }
    };
}

macro_rules! native {
    ($($name:ident = $method:ident),*) => {$(
        #[inline]
        fn $name(cell: &Self::Cell, value: Self, order: Ordering) -> Self {
            cell.$method(value, order)
        }
    )*};
}

macro_rules! by_compare_exchange {
    ($($name:ident = $combine:path),*) => {$(
        #[inline]
        fn $name(cell: &Self::Cell, value: Self, order: Ordering) -> Self {
            replace_with::<Self>(cell, order, |old| $combine(old, value))
        }
    )*};
}

macro_rules! integers {
    ($($integer:ty: $cell:ty),*) => {$(
        impl AtomicElement for $integer {}
        impl AtomicInteger for $integer {}

        impl Operations for $integer {
            bit_operations!($cell, core::convert::identity, core::convert::identity);
            native!(atomic_add = fetch_add, atomic_sub = fetch_sub);
            native!(atomic_min = fetch_min, atomic_max = fetch_max);
        }

        impl Bitwise for $integer {
            native!(atomic_and = fetch_and, atomic_nand = fetch_nand);
            native!(atomic_or = fetch_or, atomic_xor = fetch_xor);
        }
    )*};
}

macro_rules! floats {
    ($($float:ty: $cell:ty, $add:ident if $exact:expr;)*) => {$(
        impl AtomicElement for $float {}

        impl Operations for $float {
            bit_operations!($cell, Self::to_bits, Self::from_bits);
            by_compare_exchange!(atomic_min = Self::min, atomic_max = Self::max);

            #[inline]
            fn atomic_add(cell: &$cell, value: Self, order: Ordering) -> Self {
                if on_device() && matches!(order, Ordering::Relaxed) {
                    // SAFETY: this is an image.
                    if $exact(value) || unsafe { intrinsics::is_relaxed() } {
                        // SAFETY: this is an image, the cell holds a float, and the value is in range or may be flushed.
                        return unsafe { intrinsics::$add(cell.as_ptr().cast(), value) };
                    }
                    // So small an addend seldom changes the sum, and then nothing need be written.
                    let old = Self::atomic_load(cell, order);
                    if (old + value).to_bits() == old.to_bits() {
                        return old;
                    }
                }
                replace_with::<Self>(cell, order, |old| old + value)
            }

            #[inline]
            fn atomic_sub(cell: &$cell, value: Self, order: Ordering) -> Self {
                Self::atomic_add(cell, -value, order)
            }
        }
    )*};
}

/// No target adds these atomically.
#[cfg(feature = "half")]
macro_rules! halves {
    ($($half:ty),*) => {$(
        impl AtomicElement for $half {}

        impl Operations for $half {
            bit_operations!(AtomicU16, Self::to_bits, Self::from_bits);
            by_compare_exchange!(atomic_add = core::ops::Add::add, atomic_sub = core::ops::Sub::sub);
            by_compare_exchange!(atomic_min = Self::min, atomic_max = Self::max);
        }
    )*};
}

#[cfg(feature = "half")]
halves!(half::f16, half::bf16);
integers!(u8: AtomicU8, i8: AtomicI8, u16: AtomicU16, i16: AtomicI16);
integers!(u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64);
integers!(usize: AtomicUsize, isize: AtomicIsize);
floats! {
    f32: AtomicU32, atomic_add_f32 if |value: f32| value.abs() >= LEAST_ATOMIC_ADDEND;
    f64: AtomicU64, atomic_add_f64 if |_| true;
}

#[cfg(test)]
mod tests {
    use core::sync::atomic::Ordering::Relaxed;

    use super::*;

    #[test]
    fn flushing_changes_no_sum_with_the_least_addend() {
        let (least, subnormal) = (LEAST_ATOMIC_ADDEND, f32::MIN_POSITIVE.next_down());
        assert_eq!([least + subnormal, least - subnormal], [least; 2]);
        assert!((least - least.next_down()).is_normal());
    }

    #[test]
    fn floats_add_and_compare_by_bits() {
        let cell = AtomicU32::new(1.5f32.to_bits());
        let atomic = Atomic::<f32>(&cell);
        assert_eq!(atomic.fetch_add(2.0, Ordering::AcqRel), 1.5);
        assert_eq!(atomic.fetch_max(f32::NAN, Relaxed), 3.5);
        assert_eq!(atomic.fetch_sub(3.5, Ordering::Release), 3.5);
        assert_eq!(atomic.compare_exchange(-0.0, 1.0, Relaxed, Relaxed), Err(0.0));
        atomic.store(f32::NAN, Relaxed);
        assert!(atomic.fetch_min(-4.0, Relaxed).is_nan());
        assert_eq!(atomic.load(Relaxed), -4.0);
    }
}
