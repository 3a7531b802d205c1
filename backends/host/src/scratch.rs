//! The memory through which the items of a work-group or a sub-group exchange values in a collective.

use std::alloc::Layout;

/// A double buffer. An item cannot start the collective after next until every other has started the
/// next, and so has finished reading this one's values.
#[derive(Default)]
pub(crate) struct Scratch {
    areas: [Vec<u8>; 2],
    /// Areas that became too small, of which an item may still have the address.
    outgrown: Vec<Vec<u8>>,
}

impl Scratch {
    /// The same memory for all callers with the same parity and layout, unless another asks for more.
    pub(crate) fn area(&mut self, parity: bool, layout: Layout) -> *mut u8 {
        let (area, bytes) = (&mut self.areas[usize::from(parity)], layout.size() + layout.align());
        if area.capacity() < bytes {
            self.outgrown.push(std::mem::replace(area, Vec::with_capacity(2 * bytes)));
        }
        area.as_mut_ptr().map_addr(|address| address.next_multiple_of(layout.align()))
    }
}
