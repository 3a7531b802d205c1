//! Turns accessors' handles into addresses, and loads and stores elements that work-items may access at the same time.

use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering, compiler_fence};

use sycl_abi::{intrinsics, on_device};

use crate::host::Key;
use crate::host::observer::{Observer, Operation, UNWRITTEN};
use crate::{Extent, PodElement, host};

/// The start of a buffer that the launch may write.
#[inline]
#[track_caller]
pub(crate) fn global<T>(handle: u64) -> *mut T {
    // SAFETY: in an image a buffer's handle is its address.
    if on_device() { unsafe { intrinsics::global_address(handle) } } else { host::resolve(handle) }
        .cast()
}

/// The start of a group-scope variable, which every item of the group shares.
#[inline]
pub(crate) fn group_variable<T>(variable: *mut T) -> *mut T {
    if on_device() {
        // SAFETY: only hierarchical kernels make such variables.
        unsafe { intrinsics::local_address(intrinsics::local_handle(variable.cast())).cast() }
    } else {
        variable
    }
}

/// On the host, the element at `id` of a group-scope variable, unless an observer must be told of the access.
///
/// # Panics
/// May, if `id` is out of bounds.
#[inline]
#[track_caller]
pub(crate) fn direct_variable_element<T, E: Extent>(
    start: *mut T,
    extent: E,
    id: E,
) -> Option<*mut T> {
    if Observer::installed().is_some() {
        return None;
    }
    extent.check_id(id);
    Some(start.wrapping_add(extent.offset_of(id)))
}

/// Reads an element that other items may be writing.
///
/// # Safety
/// `from` is aligned and valid, and on the host all who share it use this, [`store`] or atomics.
#[inline]
#[track_caller]
pub(crate) unsafe fn load<T: PodElement>(from: *mut T) -> T {
    // SAFETY: the caller's promise. In an image a racing load gives some value, and any is valid.
    unsafe { if on_device() { prevent_reload(from.read()) } else { load_relaxed(from) } }
}

/// Returns a `value` that an image has just copied from shared memory. Without the fence, LLVM could
/// serve later copies of it from that memory, which may have changed. The device compiler removes the
/// fence.
#[inline(always)]
pub(crate) fn prevent_reload<T>(value: T) -> T {
    if const { !matches!(size_of::<T>(), 1 | 2 | 4 | 8) } {
        compiler_fence(Ordering::Acquire);
    }
    value
}

/// Writes an element that other items may be using.
///
/// # Safety
/// As for [`load`].
#[inline]
#[track_caller]
pub(crate) unsafe fn store<T: PodElement>(to: *mut T, value: T) {
    // SAFETY: the caller's promise.
    unsafe { if on_device() { to.write(value) } else { store_relaxed(to, value) } }
}

/// On the host, tells any observer that `count` elements have unspecified contents from now on.
///
/// # Safety
/// They are in the work-group memory of the group that this thread runs.
#[inline(never)]
#[track_caller]
pub(crate) unsafe fn invalidate_on_host<T: PodElement>(first: *mut T, count: usize) {
    let Some(observer) = Observer::installed() else { return };
    for index in 0..count {
        let mut mark = T::zeroed();
        bytemuck::bytes_of_mut(&mut mark).fill(UNWRITTEN);
        // SAFETY: the caller's promise.
        unsafe {
            store_pieces(first.add(index), mark);
            observer.write(Operation::Invalidate, first.add(index));
        }
    }
}

/// Runs `$body` for each piece of a `T`, with the widest atomic type that its alignment allows.
macro_rules! for_each_piece {
    ($t:ty, |$atomic:ident, $index:ident| $body:expr) => {
        match align_of::<$t>() {
            1 => for_each_piece!(@ $t, AtomicU8, $atomic, $index, $body),
            2 => for_each_piece!(@ $t, AtomicU16, $atomic, $index, $body),
            4 => for_each_piece!(@ $t, AtomicU32, $atomic, $index, $body),
            _ => for_each_piece!(@ $t, AtomicU64, $atomic, $index, $body),
        }
    };
    (@ $t:ty, $piece:ty, $atomic:ident, $index:ident, $body:expr) => {{
        type $atomic = $piece;
        let mut $index = 0;
        while $index < size_of::<$t>() / size_of::<$piece>() {
            $body;
            $index += 1;
        }
    }};
}

#[inline]
#[track_caller]
unsafe fn load_relaxed<T: PodElement>(from: *mut T) -> T {
    // SAFETY: the promise of `load`.
    unsafe {
        let value = load_pieces(from);
        match Observer::installed() {
            None => value,
            Some(observer) => observer.read(Operation::Read, from, value),
        }
    }
}

#[inline]
#[track_caller]
unsafe fn store_relaxed<T: PodElement>(to: *mut T, value: T) {
    // SAFETY: the promise of `store`.
    unsafe {
        store_pieces(to, value);
        if let Some(observer) = Observer::installed() {
            observer.write(Operation::Write, to);
        }
    }
}

/// The host's load, which is not reported to any observer.
///
/// # Safety
/// As for [`load`].
#[inline]
pub(crate) unsafe fn load_pieces<T: PodElement>(from: *mut T) -> T {
    let (mut value, key) = (MaybeUninit::<T>::uninit(), Key::remember());
    // SAFETY: the pieces are aligned and cover a `T`, for which any bits are valid. The key was just read.
    unsafe {
        for_each_piece!(T, |Piece, index| {
            let piece = (*from.cast::<Piece>().add(index)).load(Ordering::Relaxed);
            *(&raw mut value).cast::<Piece>().add(index) = Piece::new(piece);
        });
        key.assume_current();
        value.assume_init()
    }
}

/// The host's store, which is not reported to any observer.
///
/// # Safety
/// As for [`load`].
#[inline]
pub(crate) unsafe fn store_pieces<T: PodElement>(to: *mut T, value: T) {
    let key = Key::remember();
    // SAFETY: the pieces are aligned and cover a `T`, which has no padding. The key was just read.
    unsafe {
        for_each_piece!(T, |Piece, index| {
            let piece = (&raw const value).cast::<Piece>().add(index).read().into_inner();
            (*to.cast::<Piece>().add(index)).store(piece, Ordering::Relaxed);
        });
        key.assume_current();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip<T: PodElement + PartialEq + core::fmt::Debug>(value: T) {
        let mut memory = [T::zeroed(); 3];
        // SAFETY: the element is in the array, which nothing else uses.
        unsafe {
            store(&raw mut memory[1], value);
            assert_eq!(load(&raw mut memory[1]), value);
        }
        assert_eq!(memory, [T::zeroed(), value, T::zeroed()]);
    }

    #[test]
    fn elements_of_every_alignment_move_whole_and_alone() {
        round_trip([1u8, 2, 3]);
        round_trip([1u16, 2, 3]);
        round_trip([1.5f32, 2.5]);
        round_trip(u128::MAX - 1);
    }
}
