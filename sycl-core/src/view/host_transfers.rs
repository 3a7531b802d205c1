//! Copies between a view and the host's memory.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::{iter, ptr};

use sycl_device_lib::{Axes, Offsets};

use super::{AsView, View};
use crate::error::error;
use crate::runtime::{Access, AccessMode, no_host_memory};
use crate::{Element, Extent, Result, Strided};

/// Each method is like the buffer's, in the view's own row-major order. It waits, and needs no image.
impl<T: Element, E: Extent> View<T, E> {
    /// All the elements.
    ///
    /// # Errors
    /// If a command that could write them failed, as for every read.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (mut elements, len) = (with_capacity(self.len())?, self.len());
        // SAFETY: the vector has room for `len` elements, which a read that succeeds initialises.
        unsafe {
            self.read(0, ptr::slice_from_raw_parts_mut(elements.as_mut_ptr(), len))?;
            elements.set_len(len);
        }
        Ok(elements)
    }

    /// The element at `id`.
    ///
    /// # Errors
    /// `InvalidAccess` if `id` is out of bounds.
    pub fn get(&self, id: E) -> Result<T> {
        let extent = self.span.check().map(|()| self.extent)?;
        if !extent.has_id(id) {
            return Err(error!(InvalidAccess, "{id:?} is out of a view of extent {extent:?}"));
        }
        self.span.get(self.layout.offset_of(extent, id))
    }

    /// Fills `elements` with those that start at the position `offset`.
    ///
    /// # Errors
    /// `InvalidAccess` if they run past the end.
    pub fn copy_to_slice(&self, offset: usize, elements: &mut [T]) -> Result<()> {
        // SAFETY: the slice is writable, and receives only valid elements.
        unsafe { self.read(offset, elements) }
    }

    /// Replaces the elements that start at the position `offset`.
    ///
    /// # Errors
    /// `InvalidAccess` if they run past the end.
    pub fn copy_from_slice(&self, offset: usize, mut elements: &[T]) -> Result<()> {
        if let Some(buffer) = self.as_contiguous() {
            return buffer.copy_from_slice(offset, elements);
        }
        for part in self.boxes(offset, elements.len())? {
            let given;
            (given, elements) = elements.split_at(part.len());
            let mut sorted = Vec::new();
            if let Some(places) = part.places_in_memory() {
                sorted = with_capacity(given.len())?;
                sorted.extend_from_slice(given);
                places.zip(given).for_each(|(place, &element)| sorted[place] = element);
            }
            let mut from = if sorted.is_empty() { given } else { &sorted }.as_ptr().cast::<u8>();
            for access in part.accesses(AccessMode::Replace) {
                // SAFETY: the accesses together have the bytes of those elements, in their order.
                unsafe { access.scatter(from) }?;
                from = from.wrapping_add(access.bytes().len());
            }
        }
        Ok(())
    }

    /// # Safety
    /// `elements` is writable.
    unsafe fn read(&self, offset: usize, elements: *mut [T]) -> Result<()> {
        if let Some(buffer) = self.as_contiguous() {
            // SAFETY: the caller's promise.
            return unsafe { buffer.read(offset, elements) };
        }
        let mut next = elements.cast::<T>();
        for part in self.boxes(offset, elements.len())? {
            let places = part.places_in_memory();
            let mut sorted: Vec<MaybeUninit<T>> =
                with_capacity(places.as_ref().map_or(0, |_| part.len()))?;
            let mut to: *mut u8 =
                if places.is_some() { sorted.as_mut_ptr().cast() } else { next.cast() };
            // SAFETY: the boxes have as many elements as `elements`, and the accesses have the bytes of one
            // box. So those initialise `sorted`, of which each place is an element.
            unsafe {
                for access in part.accesses(AccessMode::Read) {
                    access.gather(to)?;
                    to = to.add(access.bytes().len());
                }
                for (at, place) in places.into_iter().flatten().enumerate() {
                    next.add(at).write(sorted.as_ptr().add(place).read().assume_init());
                }
                next = next.add(part.len());
            }
        }
        Ok(())
    }

    /// The boxes, at most five, that have the `count` positions from `offset` in their order.
    fn boxes(&self, offset: usize, count: usize) -> Result<Vec<View<T, [usize; 3]>>> {
        let (len, whole) = (self.len(), self.in_three_dimensions());
        self.span.on_host(AccessMode::Read)?;
        let Some(end) = offset.checked_add(count).filter(|&end| end <= len) else {
            return Err(error!(
                InvalidAccess,
                "{count} elements from {offset} overrun a view of {len}"
            ));
        };
        let (extent, mut boxes, mut start) = (whole.extent, Vec::new(), offset);
        let sizes = [extent[1] * extent[2], extent[2], 1];
        while start < end {
            // Take whole planes, or else whole rows, or else elements.
            let fits = |size: usize| start.is_multiple_of(size) && size <= end - start;
            let (first, along) =
                (extent.id_at(start), sizes.iter().take_while(|&&it| !fits(it)).count());
            let taken = ((end - start) / sizes[along]).min(extent[along] - first[along]);
            let range = |dimension: usize| -> Range<usize> {
                let len = if dimension == along { taken } else { 1 };
                if dimension > along {
                    0..extent[dimension]
                } else {
                    first[dimension]..first[dimension] + len
                }
            };
            boxes.push(whole.view([0, 1, 2].map(range)));
            start += taken * sizes[along];
        }
        Ok(boxes)
    }

    fn accesses(&self, mode: AccessMode) -> impl Iterator<Item = Access> {
        let (first, others) = self.parts().accesses(mode);
        iter::once(first).chain(others)
    }

    /// For each position, the rank of its element's address. `None` if those are the positions.
    fn places_in_memory(&self) -> Option<impl Iterator<Item = usize> + use<T, E>> {
        let (lens @ [width, height, depth], strides) = self.axes();
        let inside = |axis: usize| (0..3).filter(move |&other| strides[other] < strides[axis]);
        let packed @ [dx, dy, dz] = [0, 1, 2].map(|axis| inside(axis).map(|it| lens[it]).product());
        let places = (0..depth).flat_map(move |z| {
            (0..height).flat_map(move |y| (0..width).map(move |x| z * dz + y * dy + x * dx))
        });
        (!Strided::new(self.extent, packed).is_contiguous(self.extent)).then_some(places)
    }
}

fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    elements
        .try_reserve_exact(len)
        .map_err(|_| no_host_memory(len.saturating_mul(size_of::<T>())))?;
    Ok(elements)
}
