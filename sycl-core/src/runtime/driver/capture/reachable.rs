//! Finds the pointers among a launch's parameters, and so the allocations that it can reach.
//!
//! Addresses lie only in the parameters, in spilled arguments and in an image's constants: the compiler
//! refuses a kernel that follows a reference from a buffer. A stored `DevicePtr` is not recognised.

use std::mem::offset_of;
use std::sync::Arc;

use sycl_abi::capture::{Address, Buffer, Word};
use sycl_abi::launch::{LaunchHeader, read_argument};
use sycl_abi::table::Image;
use sycl_hal::{Result, Stream};

use super::wrapper::{Allocations, Block};

/// The most alignment padding that is assumed between an allocation's start and its buffer's.
const LARGEST_PADDING: u64 = 4096;

/// A value this large is unlikely to fall within an allocation by chance.
const LARGE_ADDRESS: u64 = 1 << 40;

#[derive(Default)]
pub(super) struct ReachableMemory {
    pub(super) parameters: Vec<Word>,
    pub(super) buffers: Vec<Buffer>,
    /// One for each of `buffers`.
    pub(super) blocks: Vec<Arc<Block>>,
}

/// What a 64-bit word can be, judging by its position.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Number,
    Address,
    /// Part of a closure's captures, so either a number or an accessor's handle.
    Captured,
}

impl Kind {
    /// The kind of the word at `offset` in the launch block.
    fn at(offset: u32) -> Self {
        const NUMBERS: [usize; 2] =
            [offset_of!(LaunchHeader, watched), offset_of!(LaunchHeader, slot)];
        match offset as usize {
            _ if offset >= LaunchHeader::SIZE => Self::Captured,
            at if at < offset_of!(LaunchHeader, status) || NUMBERS.contains(&at) => Self::Number,
            _ => Self::Address,
        }
    }
}

/// The memory that a launch of `image` with these parameter `words` can reach.
///
/// # Safety
/// As for [`Block::contents`], for each of `allocations`.
pub(super) unsafe fn find(
    stream: &mut dyn Stream,
    allocations: &Allocations,
    image: &Image,
    words: &[u64],
) -> Result<ReachableMemory> {
    let mut reached = ReachableMemory::default();
    for (&at, &word) in image.parameters.iter().zip(words) {
        let address = reached.add(allocations, word, Kind::at(at));
        reached.parameters.push(address.map_or(Word::Number(word), Word::Address));
        let Some(Address { buffer, offset }) = address else { continue };
        let (places, kind): (Vec<_>, _) = if at == LaunchHeader::ARGUMENTS {
            ((offset..reached.buffers[buffer].bytes).step_by(8).collect(), Kind::Captured)
        } else if at as usize == offset_of!(LaunchHeader, constants) {
            (
                image.constants.relocations.iter().map(|&at| offset + u64::from(at)).collect(),
                Kind::Address,
            )
        } else {
            continue;
        };
        // SAFETY: the caller's promise.
        let contents = unsafe { reached.blocks[buffer].contents(stream) }?;
        for place in places {
            let held = reached.add(allocations, read_argument(&contents, place as u32, 8), kind);
            reached.buffers[buffer].addresses.extend(held.map(|address| (place, address)));
        }
    }
    Ok(reached)
}

impl ReachableMemory {
    /// If `word` is an address, adds its allocation, and returns it as a buffer and an offset.
    fn add(&mut self, allocations: &Allocations, word: u64, kind: Kind) -> Option<Address> {
        let block = match kind {
            Kind::Number => None,
            // An empty slice of constants may start at their end.
            Kind::Address => allocations
                .containing(word)
                .or_else(|| allocations.containing(word.checked_sub(1)?)),
            Kind::Captured => allocations.containing(word),
        }?;
        let offset = word - block.inner.address();
        // Some drivers' addresses are as small as a program's own numbers, so there a handle must be
        // at its buffer's start.
        let is_start = offset < LARGEST_PADDING && offset < 1 << word.trailing_zeros().min(63);
        let is_handle = is_start || word >= LARGE_ADDRESS;
        if kind == Kind::Captured && !is_handle {
            return None;
        }
        let known = self.blocks.iter().position(|known| Arc::ptr_eq(known, &block));
        let buffer = known.unwrap_or_else(|| {
            let (bytes, mapped) = (block.bytes, block.mapped);
            self.buffers.push(Buffer { bytes, mapped, addresses: Vec::new() });
            self.blocks.push(block);
            self.blocks.len() - 1
        });
        Some(Address { buffer, offset })
    }
}
