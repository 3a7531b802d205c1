//! The layout of a kernel's heap, which the compiler initialises and the device library's allocator keeps.
//!
//! A heap is a [`Header`] followed by blocks. A block that is in use has no header, since Rust gives its size when
//! it is freed. Each free one starts with a [`FreeBlock`]. All offsets are from the start of the header.

/// The bytes of a work-item's heap, unless its kernel asks for more or fewer. A `Vec` doubles as it grows, so this
/// holds 8 KiB of data.
pub const DEFAULT_ITEM_BYTES: usize = 16 << 10;

/// The same for a work-group's heap, which is in work-group memory.
pub const DEFAULT_GROUP_BYTES: usize = 8 << 10;

/// Half of the private memory that CUDA allows a thread.
pub const MAX_BYTES: usize = 256 << 10;

/// The start of a free block, which is also the least size and alignment of any block.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct FreeBlock {
    /// The offset of the next free block above this one, or zero. Two free blocks are never adjacent.
    pub next: u32,
    /// The size of this block.
    pub bytes: u32,
}

/// The start of a heap.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Header {
    /// The head of the free list, as an empty block.
    pub head: FreeBlock,
    /// The compiler's number for the user's call that library code is allocating for.
    pub caller: u32,
}

/// The words that make an empty heap with room for `bytes`, each with its offset. `bytes` is a multiple of the
/// header's size, and not zero.
pub fn initial_words(bytes: u32) -> [(u32, u32); 5] {
    let first = size_of::<Header>() as u32;
    [(0, first), (4, 0), (8, 0), (first, 0), (first + 4, bytes)]
}
