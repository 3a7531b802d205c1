//! Raw bytes of kernel arguments and fill patterns.
//!
//! A value may have padding, which is undefined. To *freeze* it, as in LLVM, is to give each such
//! byte an arbitrary but fixed value, so that it can be read.

use std::arch::asm;

use smallvec::SmallVec;

/// A byte vector that is inline for all but the largest closures.
pub(crate) type Bytes = SmallVec<[u8; 256]>;

/// The bytes of `value`, with its padding frozen.
#[inline]
pub(crate) fn frozen_bytes<T: Copy>(value: &T) -> Bytes {
    let mut bytes = Bytes::new();
    freeze_into(&mut bytes, value);
    bytes
}

/// As [`frozen_bytes`], but in place, which avoids moving the whole inline array.
#[inline]
pub(crate) fn freeze_into<T: Copy>(bytes: &mut Bytes, value: &T) {
    if bytes.capacity() < size_of::<T>() {
        bytes.grow(size_of::<T>());
    }
    // SAFETY: the vector has room for a `T`. All its bytes are initialised once they are frozen.
    unsafe {
        let start = bytes.as_mut_ptr();
        start.copy_from_nonoverlapping((&raw const *value).cast(), size_of::<T>());
        freeze(start);
        bytes.set_len(size_of::<T>());
    }
}

/// Freezes the allocation at `start`: the optimiser must assume that this initialises every byte.
#[inline]
pub(crate) fn freeze(start: *mut u8) {
    // SAFETY: the assembly is empty.
    unsafe { asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags)) };
}

/// The 32-bit word with which a fill gives the same bytes as with `pattern`, if there is one.
pub(crate) fn repeated_word(pattern: &[u8]) -> Option<u32> {
    let mut repeated = pattern.iter().copied().cycle();
    let word = [repeated.next()?, repeated.next()?, repeated.next()?, repeated.next()?];
    let same = word.into_iter().cycle().zip(repeated).take(4 * pattern.len()).all(|(a, b)| a == b);
    same.then_some(u32::from_le_bytes(word))
}

/// Repeats `pattern` over `bytes` at `to`. The last may be cut short.
///
/// # Safety
/// `to` is writable for `bytes`.
pub(crate) unsafe fn repeat(pattern: &[u8], to: *mut u8, bytes: usize) {
    let mut done = pattern.len().min(bytes);
    // SAFETY: each copy ends within `bytes`, and reads the pattern or what lies before its own start.
    unsafe {
        to.copy_from_nonoverlapping(pattern.as_ptr(), done);
        while done < bytes {
            let more = done.min(bytes - done);
            to.add(done).copy_from_nonoverlapping(to, more);
            done += more;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_a_word_only_if_it_repeats_every_four_bytes() {
        assert_eq!(repeated_word(&[7]), Some(0x0707_0707));
        assert_eq!(repeated_word(&[1, 2]), Some(0x0201_0201));
        assert_eq!(repeated_word(&[5, 5, 5]), Some(0x0505_0505));
        assert_eq!(repeated_word(&[1, 2, 3, 4, 1, 2, 3, 4]), Some(0x0403_0201));
        assert_eq!(repeated_word(&[1, 2, 1]), None);
        assert_eq!(repeated_word(&[1, 2, 3, 4, 1]), None);
        assert_eq!(repeated_word(&[0, 0, 0, 0, 0, 0, 0xf0, 0x3f]), None);
    }
}
