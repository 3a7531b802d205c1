//! The work-group, as the group scope of a hierarchical kernel sees it.

use core::fmt;
use core::marker::PhantomData;

use super::{Item, LocalArray, LocalArray2d, Private, item_loop, reduce};
use crate::accessor::Brand;
use crate::{Element, Extent, PodElement};

/// Keeps a [`Group`] from being `Sync`, under a name that rustc's message shows.
trait ItemLoopsCannotNestOrUseTheGroup {}

/// A work-group of a hierarchical kernel, from `Handler::parallel_for_work_group`.
///
/// The code that holds it is *group scope*: ordinary Rust that runs as if once for the group, so each
/// side effect in it happens once. The body of an item loop is *item scope*. It may read any
/// group-scope variable, and write those that allow it through `&`. It cannot use the `Group`, so item
/// loops do not nest; its [`Item`] knows the group's id.
pub struct Group<'g, E = usize> {
    pub(super) id: E,
    pub(super) size: E,
    pub(super) range: E,
    marker: PhantomData<(Brand<'g>, dyn ItemLoopsCannotNestOrUseTheGroup)>,
}

impl<'g, E: Extent> Group<'g, E> {
    #[inline]
    pub(crate) fn new(id: E, size: E, range: E) -> Self {
        Self { id, size, range, marker: PhantomData }
    }

    /// The work-group's id.
    #[inline]
    pub fn group_id(&self) -> E {
        self.id
    }

    /// The row-major position of [`group_id`](Self::group_id).
    #[inline]
    pub fn group_linear_id(&self) -> usize {
        self.range.offset_of(self.id)
    }

    /// The extent of the whole launch, in work-groups.
    #[inline]
    pub fn group_range(&self) -> E {
        self.range
    }

    /// The work-group's extent, in physical items.
    #[inline]
    pub fn local_range(&self) -> E {
        self.size
    }

    /// Runs `body` once for each physical item, with a barrier before and after.
    #[inline]
    pub fn parallel_for_work_item<F: Fn(Item<'_, E>) + Sync>(&self, body: F) {
        item_loop::physical(self, &body);
    }

    /// Runs `body` once for each id of a logical `range` of any size, with a barrier before and after.
    ///
    /// A logical item runs on the physical one whose id is its own modulo the group's extent. Those
    /// that share a physical item run in ascending order.
    #[inline]
    pub fn parallel_for_work_item_in<F: Fn(Item<'_, E>) + Sync>(&self, range: E, body: F) {
        item_loop::logical(self, range, &body);
    }

    /// An array in work-group memory, with unspecified contents.
    #[inline]
    pub fn local<T: PodElement, const N: usize>(&self) -> LocalArray<T, N> {
        LocalArray::new()
    }

    /// An array of `R` rows and `C` columns in work-group memory, with unspecified contents.
    #[inline]
    pub fn local_2d<T: PodElement, const R: usize, const C: usize>(&self) -> LocalArray2d<T, R, C> {
        LocalArray2d::new()
    }

    /// A variable for each physical item, which starts as `value` and is kept across item loops.
    ///
    /// # Panics
    /// On a device other than the host, if more than 16 results of this one call are alive at once.
    #[inline]
    #[track_caller]
    pub fn private<T: Element>(&self, value: T) -> Private<'g, T> {
        Private::new(self, value)
    }

    /// Combines the values of all physical items. The order is unspecified, but the same from run to
    /// run on one device.
    #[inline]
    #[must_use]
    pub fn reduce<T: Element>(&self, values: &Private<'g, T>, op: impl Fn(T, T) -> T + Sync) -> T {
        reduce::reduce(self, values, &op)
    }
}

impl<E: Extent> fmt::Debug for Group<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").field("group_id", &self.id).finish_non_exhaustive()
    }
}
