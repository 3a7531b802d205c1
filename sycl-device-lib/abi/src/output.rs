//! The layout of the buffer that a kernel's `print!` writes to, and its parser.
//!
//! The memory starts with an [`OutputHeader`] and is otherwise zero. Work-items append their text piece by
//! piece as *fragments*: a [`Fragment`], then its bytes, padded to a multiple of four. The last fragment of
//! a call of `print!` has no bytes and names the stream, so a call that did not finish, or did not fit,
//! prints nothing. A [`number`] in the text is left for the host to format.

pub mod number;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

/// The start of a launch's output.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct OutputHeader {
    /// The bytes after this header.
    pub capacity: u32,
    /// The bytes that fragments have asked for. More than `capacity` if one did not fit.
    pub used: u32,
}

/// The start of a fragment.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Fragment {
    /// One more than the offset of the call's first fragment.
    pub call: u32,
    /// The number of bytes, or a [`Stream`].
    pub length: u32,
}

/// Where text goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Stream {
    /// Standard output.
    Stdout = u32::MAX,
    /// Standard error.
    Stderr = u32::MAX - 1,
}

/// Calls `print` with the text of each complete `print!` in `fragments`, in the order in which they
/// finished.
pub fn read(mut fragments: &[u8], mut print: impl FnMut(Stream, &[u8])) {
    let mut open = BTreeMap::<u32, Vec<u8>>::new();
    let word = |bytes: &mut &[u8]| Some(u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?));
    while let (Some(call @ 1..), Some(length)) = (word(&mut fragments), word(&mut fragments)) {
        match [Stream::Stdout, Stream::Stderr].into_iter().find(|&stream| stream as u32 == length) {
            Some(stream) => print(stream, &number::expand(&open.remove(&call).unwrap_or_default())),
            None => {
                let length = length as usize;
                let Some(padded) = fragments.split_off(..length.next_multiple_of(4)) else {
                    return;
                };
                open.entry(call).or_default().extend(&padded[..length]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_calls_come_apart_and_unfinished_ones_are_dropped() {
        let text = u32::from_le_bytes;
        let words = [
            &[1, 2, text(*b"ab??")][..],
            &[13, 1, text(*b"x???")],
            &[25, 4, text(*b"lost")],
            &[13, Stream::Stderr as u32],
            &[1, 1, text(*b"\n???")],
            &[1, Stream::Stdout as u32],
            &[25, 1000, 0],
        ];
        let bytes: Vec<_> = words.concat().into_iter().flat_map(u32::to_le_bytes).collect();
        let mut calls = Vec::new();
        read(&bytes, |stream, text| calls.push((stream, text.to_vec())));
        assert_eq!(calls, [(Stream::Stderr, b"x".to_vec()), (Stream::Stdout, b"ab\n".to_vec())]);
    }
}
