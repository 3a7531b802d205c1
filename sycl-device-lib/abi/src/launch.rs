//! The layout of a kernel's parameters, and the protocol by which failure propagates between launches.
//!
//! The *launch block* is a [`LaunchHeader`] followed by the kernel's arguments. An image does not
//! receive all of it: [`Image::parameters`](crate::table::Image::parameters) lists the 8-byte words
//! that it reads, and only those travel as kernel parameters or push constants.
//!
//! # Failure
//!
//! A device has an array of `u32` *status words* in its own memory and, index for index, an array of
//! [`FailureRecord`](crate::failure::FailureRecord)s that the host can read. An index is a *slot*;
//! slot 0 is never used and its word stays zero. A launch that may fail is given a slot whose word and
//! record are zero. The first work-item to fail sets the word and writes the record.
//!
//! A launch is queued before its inputs are known to be good, so it *watches* the slots of the
//! unfinished launches that wrote them. If one of those words is set, it sets its own word, writes no
//! record and runs nothing. A launch that neither may fail nor watches needs no slot.

use core::mem::offset_of;

use serde::{Deserialize, Serialize};

/// Work-group memory that a launch asks for starts at a multiple of this.
pub const LOCAL_ALIGNMENT: usize = 128;

/// How many slots one launch can watch.
pub const WATCHED_SLOTS: usize = 4;

/// The implicit arguments that the runtime passes to every kernel. Addresses are the device's.
///
/// Every image reads the first word, so that is its first parameter.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LaunchHeader {
    /// This launch's slot.
    pub slot: u32,
    /// Zero or one. If one, the launch only propagates failure from the slots that it watches to its
    /// own, and does not run the kernel. A chain of such launches lets a command watch any number of
    /// slots.
    pub relay: u32,
    /// Added to the hardware's group ids, for a launch that is split to fit the device. [`Coarsening`] uses a high half.
    pub group_offset: [u64; 3],
    /// The address of the status words.
    pub status: u64,
    /// The address of this launch's failure record.
    pub record: u64,
    /// The slots that this launch watches, padded at the end with zeros.
    pub watched: [u16; WATCHED_SLOTS],
    /// The address of the image's [`constants`](crate::table::Image::constants), if it has any.
    pub constants: u64,
    /// The address of the launch's [output](crate::output), for an image that
    /// [prints](crate::table::Image::prints).
    pub output: u64,
    /// The address of a copy of the arguments, aligned as their type is, for an image that
    /// [spills](crate::table::Image::spills).
    pub arguments: u64,
}

impl LaunchHeader {
    /// Where the arguments start in the launch block.
    pub const SIZE: u32 = size_of::<Self>() as u32;
    /// Where [`Self::output`] lies in the launch block.
    pub const OUTPUT: u32 = offset_of!(Self, output) as u32;
    /// Where [`Self::arguments`] lies in the launch block.
    pub const ARGUMENTS: u32 = offset_of!(Self, arguments) as u32;

    /// The word at byte `offset` of the launch block. Bytes past the end read as zero.
    #[inline]
    pub fn word(&self, arguments: &[u8], offset: u32) -> u64 {
        match offset.checked_sub(Self::SIZE) {
            Some(offset) => read_argument(arguments, offset, 8),
            None => {
                // SAFETY: the header is integers with no padding, aligned to and a multiple of 8.
                let words: &[u64; Self::SIZE as usize / 8] = unsafe { &*(&raw const *self).cast() };
                words[offset as usize / 8]
            }
        }
    }
}

/// Says that each hardware group of an image can run several work-groups.
///
/// Only a guarded variant can, so its group ids fit 32 bits. The high half of [`LaunchHeader::group_offset`] on `axis`
/// is either zero or the number of work-groups on that axis. If it is that number, the launch has `factor` times fewer
/// hardware groups there, rounded up, and each steps through the work-groups by that stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coarsening {
    /// From 0 to 2.
    pub axis: u8,
    /// The most work-groups that one hardware group runs.
    pub factor: u8,
}

impl Coarsening {
    /// Turns the group offset and the grid of a launch into those of a coarsened one.
    pub fn apply(self, offset: &mut [u64; 3], groups: &mut [u32; 3]) {
        let axis = usize::from(self.axis);
        offset[axis] |= u64::from(groups[axis]) << 32;
        groups[axis] = groups[axis].div_ceil(self.factor.into());
    }
}

/// The little-endian integer of up to 8 `bytes` at `offset`. Bytes past the end read as zero.
#[inline]
pub fn read_argument(arguments: &[u8], offset: u32, bytes: u8) -> u64 {
    let rest = arguments.get(offset as usize..).unwrap_or_default();
    match rest.first_chunk::<8>() {
        Some(word) if bytes >= 8 => u64::from_le_bytes(*word),
        _ => {
            let bytes = rest.iter().take(usize::from(bytes.min(8)));
            bytes.rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_from_the_header_then_the_arguments() {
        let header = LaunchHeader { slot: 7, relay: 1, ..LaunchHeader::default() };
        let arguments = [1, 0, 0, 0, 0, 0, 0, 2, 3, 4];
        assert_eq!(header.word(&arguments, offset_of!(LaunchHeader, slot) as u32), 1 << 32 | 7);
        assert_eq!(header.word(&arguments, LaunchHeader::SIZE), 2 << 56 | 1);
        assert_eq!(header.word(&arguments, LaunchHeader::SIZE + 8), 0x0403);
        assert_eq!(header.word(&arguments, LaunchHeader::SIZE + 16), 0);
    }
}
