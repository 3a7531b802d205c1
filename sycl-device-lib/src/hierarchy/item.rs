//! The work-item, as the item scope of a hierarchical kernel sees it.

use core::marker::PhantomData;

use crate::Extent;

/// A work-item in an item loop of a [`Group`](super::Group).
///
/// Its *logical* id counts through the loop's range. Its *physical* id is that modulo the group's
/// extent. It cannot leave the loop's body, and is neither `Send` nor `Sync`.
#[derive(Clone, Copy, Debug)]
pub struct Item<'i, E = usize> {
    pub(super) logical_id: E,
    pub(super) logical_range: E,
    pub(super) physical_id: E,
    pub(super) physical_range: E,
    pub(super) group_id: E,
    pub(super) group_range: E,
    pub(super) marker: PhantomData<*const &'i ()>,
}

impl<E: Extent> Item<'_, E> {
    /// The logical id.
    #[inline]
    pub fn local_id(&self) -> E {
        self.logical_id
    }

    /// The row-major position of [`local_id`](Self::local_id).
    #[inline]
    pub fn local_linear_id(&self) -> usize {
        self.logical_range.offset_of(self.logical_id)
    }

    /// The loop's logical range.
    #[inline]
    pub fn local_range(&self) -> E {
        self.logical_range
    }

    /// The physical id.
    #[inline]
    pub fn physical_local_id(&self) -> E {
        self.physical_id
    }

    /// The work-group's extent.
    #[inline]
    pub fn physical_local_range(&self) -> E {
        self.physical_range
    }

    /// The physical item's id in the whole launch.
    #[inline]
    pub fn global_id(&self) -> E {
        self.group_id.global_id(self.physical_range, self.physical_id)
    }

    /// The row-major position of [`global_id`](Self::global_id).
    #[inline]
    pub fn global_linear_id(&self) -> usize {
        self.global_range().offset_of(self.global_id())
    }

    /// The extent of the whole launch, in physical items.
    #[inline]
    pub fn global_range(&self) -> E {
        self.group_range.zip_axes(self.physical_range, usize::wrapping_mul)
    }

    /// The work-group's id.
    #[inline]
    pub fn group_id(&self) -> E {
        self.group_id
    }

    /// The row-major position of [`group_id`](Self::group_id).
    #[inline]
    pub fn group_linear_id(&self) -> usize {
        self.group_range.offset_of(self.group_id)
    }

    /// The extent of the whole launch, in work-groups.
    #[inline]
    pub fn group_range(&self) -> E {
        self.group_range
    }

    #[inline]
    pub(super) fn physical_linear_id(&self) -> usize {
        self.physical_range.offset_of(self.physical_id)
    }
}
