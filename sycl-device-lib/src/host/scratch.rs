//! The memory through which the items of a work-group or a sub-group exchange values in a collective.

use alloc::vec::Vec;
use core::alloc::Layout;
use core::cell::{Cell, RefCell};

/// A double buffer. An item cannot start the collective after next until every other has started the
/// next, and so has finished reading this one's values.
#[derive(Default)]
pub(super) struct Scratch {
    /// The address and the size of the area for the next collective.
    next: Cell<(usize, usize)>,
    other: Cell<(usize, usize)>,
    /// Includes the areas that became too small, of which an item may still have the address.
    blocks: RefCell<Vec<Vec<u8>>>,
}

impl Scratch {
    /// The same memory for all callers with the same layout until [`flip`](Self::flip), unless another
    /// asks for more.
    #[inline]
    pub(super) fn area(&self, layout: Layout) -> *mut u8 {
        let (align, bytes) = (layout.align(), layout.size() + layout.align());
        if self.next.get().1 < bytes {
            self.grow(2 * bytes);
        }
        ((self.next.get().0 + (align - 1)) & !(align - 1)) as *mut u8
    }

    #[cold]
    fn grow(&self, bytes: usize) {
        let mut block = Vec::<u8>::with_capacity(bytes);
        self.next.set((block.as_mut_ptr().expose_provenance(), bytes));
        self.blocks.borrow_mut().push(block);
    }

    #[inline]
    pub(super) fn flip(&self) {
        self.next.swap(&self.other);
    }
}
