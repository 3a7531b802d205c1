//! The `Handler` actions that move elements: `fill`, `copy` and `prefetch`.
//!
//! The driver does those of contiguous elements. Any others take a kernel, which only a program that uses
//! views has.

use sycl_device_lib::kernel::Map;
use sycl_device_lib::{Axes, Offsets};

use super::{Command, Handler};
use crate::error::error;
use crate::runtime::{Access, AccessMode, Bytes, Operation, frozen_bytes};
use crate::{AsView, Buffer, Element, PodElement, View};

/// A view of any dimensions. With one type for all, a program has one kernel for each element type.
type AnyView<T> = View<T, [usize; 3]>;

/// The names of the kernels, in messages and profiles.
enum FillOfView {}
enum CopyOfView {}

impl<'h> Handler<'h> {
    /// Sets every element of `buffer` to `value`. This needs an image only for a view that is not
    /// contiguous.
    pub fn fill<B: AsView>(self, buffer: &B, value: B::Element) -> Command<'h> {
        let parts = buffer.parts();
        if const { !B::Layout::IS_DENSE } && !parts.is_contiguous() {
            return self.fill_strided(&buffer.as_view().in_three_dimensions(), value);
        }
        self.repeat(parts.bounds(AccessMode::Replace), frozen_bytes(&value))
    }

    /// Fills `buffer` with copies of `pattern`, which is not empty.
    pub(crate) fn fill_with_pattern<T: PodElement>(
        self,
        buffer: &Buffer<T>,
        pattern: &[T],
    ) -> Command<'h> {
        self.repeat(buffer.on_device(AccessMode::Replace), bytemuck::cast_slice(pattern).into())
    }

    fn repeat(self, to: Access, pattern: Bytes) -> Command<'h> {
        self.builder.transfer([to.clone()], Operation::Fill { to, pattern });
        self.done()
    }

    /// Copies the elements of `from` to `to`, in the row-major order of each. This needs an image only for
    /// a view that is not contiguous.
    ///
    /// It is `InvalidAccess` unless they have the same number of elements, and none in common.
    pub fn copy<A, B>(self, from: &A, to: &B) -> Command<'h>
    where
        A: AsView,
        B: AsView<Element = A::Element>,
    {
        if const { A::Layout::IS_DENSE && B::Layout::IS_DENSE } {
            self.copy_contiguous(from, to)
        } else {
            self.copy_views(
                from.as_view().in_three_dimensions(),
                to.as_view().in_three_dimensions(),
            )
        }
    }

    /// Moves `buffer` to the device ahead of the commands that will read it there. That works for
    /// [shared memory](crate::Usm::shared) too, under CUDA.
    pub fn prefetch<B: AsView>(self, buffer: &B) -> Command<'h> {
        let parts = buffer.parts();
        self.builder.transfer([], Operation::Prefetch(parts.bounds(AccessMode::Read)));
        self.builder.bind_parts(&parts, AccessMode::Read);
        self.done()
    }

    fn fill_strided<T: Element>(self, to: &AnyView<T>, value: T) -> Command<'h> {
        self.builder.forget_accessors();
        let (to, extent) = self.exclusive(&to.permute(memory_order(to)), AccessMode::Replace);
        self.launch_range::<FillOfView, _>(extent, Map(to, move |_| value))
    }

    /// Unless their lengths differ, which fails the command, both are contiguous.
    fn copy_contiguous(self, from: &impl AsView, to: &impl AsView) -> Command<'h> {
        let (from, to) = (from.parts(), to.parts());
        let (given, room) = (from.len(), to.len());
        // A slice or a view that is out of bounds has no length, and its own error says more.
        let is_valid = from.storage.check().is_ok() && to.storage.check().is_ok();
        if given != room && is_valid {
            let mismatch =
                error!(InvalidAccess, "cannot copy {given} elements to a buffer of {room}");
            self.builder.fail(mismatch);
        }
        let (from, to) = (from.bounds(AccessMode::Read), to.bounds(AccessMode::Replace));
        self.builder.transfer([from.clone(), to.clone()], Operation::Copy { from, to });
        self.done()
    }

    fn copy_views<T: Element>(self, from: AnyView<T>, to: AnyView<T>) -> Command<'h> {
        if from.len() != to.len() || from.parts().is_contiguous() && to.parts().is_contiguous() {
            return self.copy_contiguous(&from, &to);
        }
        // With equal extents, no work-item has to divide.
        let mut from = reshaped_if_contiguous(&from, &to);
        let mut to = reshaped_if_contiguous(&to, &from);
        let are_alike = from.extent() == to.extent();
        if are_alike {
            let order = memory_order(&to);
            (from, to) = (from.permute(order), to.permute(order));
        }
        self.builder.forget_accessors();
        let (from, (to, extent)) = (self.read(&from), self.exclusive(&to, AccessMode::Replace));
        let element = move |id| {
            let id = if are_alike { id } else { from.extent().id_at(extent.offset_of(id)) };
            // SAFETY: `from` has an element at each row-major position of `extent`.
            unsafe { from.get_unchecked(id) }
        };
        self.launch_range::<CopyOfView, _>(extent, Map(to, element))
    }
}

/// The order of the dimensions in which neighbouring work-items store to neighbouring addresses.
fn memory_order<T: Element>(view: &AnyView<T>) -> [usize; 3] {
    let (extent, mut order) = (view.extent(), [0, 1, 2]);
    let strides = <[usize; 3]>::from_axes(view.parts().layout.strides(extent));
    order.sort_by_key(|&it| std::cmp::Reverse((extent[it] == 1, strides[it])));
    order
}

fn reshaped_if_contiguous<T: Element>(view: &AnyView<T>, like: &AnyView<T>) -> AnyView<T> {
    let reshaped = view.as_contiguous().and_then(|it| it.share().reshape(like.extent()).ok());
    reshaped.map_or_else(|| view.clone(), |buffer| buffer.as_view())
}
