//! The loops in which the host runs the items of a range launch or a reduction: one row at a time.

use core::hint;
use core::ops::Range;

use super::Key;
use crate::Extent;

/// Splits row-major positions of an extent into runs along axis 0, each a first id and a length.
pub(crate) struct Rows<E> {
    extent: E,
    next: [usize; 3],
    left: usize,
}

impl<E: Extent> Rows<E> {
    #[inline]
    pub(crate) fn new(extent: E, positions: Range<usize>) -> Self {
        Self { extent, next: extent.id_at(positions.start).to_axes(0), left: positions.len() }
    }
}

impl<E: Extent> Iterator for Rows<E> {
    type Item = (E, usize);

    #[inline]
    fn next(&mut self) -> Option<(E, usize)> {
        if self.left == 0 {
            return None;
        }
        let ([x, y, z], [width, height, _]) = (self.next, self.extent.to_axes(1));
        let length = if width - x < self.left { width - x } else { self.left };
        self.next = if y + 1 < height { [0, y + 1, z] } else { [0, 0, z + 1] };
        self.left -= length;
        Some((E::from_axes([x, y, z]), length))
    }
}

/// Calls `row`, an `#[inline(always)]` function that loops over a kernel's closure, and tells LLVM the
/// key before each item. If the key has no flags, this is a copy of `row` that LLVM optimises for that.
///
/// # Safety
/// As for `row`.
#[inline(always)]
pub(crate) unsafe fn run_row<K, E, O>(
    row: unsafe fn(&K, E, O, Key),
    kernel: &K,
    first: E,
    output: O,
) {
    #[inline]
    fn copy<T: Copy>(value: &T) -> T {
        *value
    }
    let key = Key::current();
    // SAFETY: the caller's promise.
    unsafe {
        if key.has_flags() {
            hint::black_box(row)(kernel, first, output, key);
        } else {
            // LLVM inlines a large closure only if it has one caller, so `row` must not be copied before
            // that. This hides the callee until LLVM has inlined `copy`, which it does after `row`'s calls.
            let copy: fn(&_) -> _ = copy;
            copy(&row)(kernel, first, output, key);
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::Axes;

    #[test]
    fn the_rows_of_any_positions_have_their_ids_in_order() {
        let extent = [2, 3, 4];
        for positions in (0..=24).flat_map(|end| (0..=end).map(move |start| start..end)) {
            let ids =
                |([z, y, x], length): ([usize; 3], _)| (x..x + length).map(move |x| [z, y, x]);
            let found: Vec<_> = Rows::new(extent, positions.clone()).flat_map(ids).collect();
            assert_eq!(found, positions.map(|at| extent.id_at(at)).collect::<Vec<_>>());
        }
    }
}
