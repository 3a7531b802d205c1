//! The chains that have no adaptor yet.

use std::ops::Range;

use sycl_device_lib::{Axes, Offsets};

use super::chain::{Chain, IntoChain, Length, Seal, SourceVisitor, Usage};
use super::elements::Elements;
use super::memory::{Numbers, Owned, Slices, Table};
use super::stage::Bare;
use crate::error::error;
use crate::{AsView, Buffer, Element, Extent, Handler, Queue, Result, View};

impl IntoChain for Range<usize> {
    type Chain = Numbers;

    fn into_chain(self, _: Seal) -> Numbers {
        Numbers { start: self.start, len: self.len() }
    }
}

impl Chain for Numbers {
    type Item<'a> = usize;
    type Stage = Bare<Self>;

    fn check(&self, _: &Queue) -> Result<Length> {
        Ok(Length::exactly(self.len))
    }

    fn bind(&mut self, _: &Queue, _: &Handler<'_>) -> Result<Self::Stage> {
        Ok(Bare(*self))
    }
}

/// The elements of a buffer or a view, by value.
#[derive(Debug)]
pub struct Copied<V>(pub(super) V);

impl<T: Element> Copied<Buffer<T>> {
    pub(crate) fn of(buffer: &Buffer<T>) -> Self {
        Self(buffer.share())
    }
}

impl<S: Elements + ?Sized> IntoChain for &S {
    type Chain = Copied<S::View>;

    fn into_chain(self, seal: Seal) -> Self::Chain {
        Copied(self.handle(seal))
    }

    fn on_host(&self, seal: Seal) -> Option<&[<S::View as AsView>::Element]> {
        S::host_elements(self, seal)
    }
}

impl<S: Elements + ?Sized> IntoChain for &mut S {
    type Chain = Copied<S::View>;

    fn into_chain(self, seal: Seal) -> Self::Chain {
        Copied(S::handle(self, seal))
    }

    fn on_host(&self, seal: Seal) -> Option<&[<S::View as AsView>::Element]> {
        S::host_elements(self, seal)
    }
}

impl<T: Element, E: Extent> IntoChain for Buffer<T, E> {
    type Chain = Copied<Self>;

    fn into_chain(self, _: Seal) -> Self::Chain {
        Copied(self)
    }
}

impl<T: Element, E: Extent> IntoChain for View<T, E> {
    type Chain = Copied<Self>;

    fn into_chain(self, _: Seal) -> Self::Chain {
        Copied(self)
    }
}

impl<V: AsView> Chain for Copied<V> {
    type Item<'a> = V::Element;
    type Stage = Bare<Table<V::Element, V::Extent, V::Layout>>;
    const IS_BUFFER: bool = V::Layout::IS_DENSE;

    fn as_buffer(&self) -> Option<Buffer<V::Element>> {
        self.0.as_view().as_contiguous().map(Buffer::share)
    }

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        visitor.visit(&self.0, Usage::Loaded);
    }

    fn check(&self, _: &Queue) -> Result<Length> {
        len_of(&self.0).map(Length::exactly)
    }

    fn bind(&mut self, _: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        Ok(Bare(Table::bind(h, &self.0)))
    }
}

/// Mutable references to the elements of a buffer or a view.
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct InPlace<'s, V: AsView>(pub(super) V, pub(super) Option<&'s mut [V::Element]>);

impl<V: AsView> Chain for InPlace<'_, V> {
    type Item<'a> = &'a mut V::Element;
    type Stage = Bare<Owned<V::Element, V::Extent, V::Layout>>;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        visitor.visit(&self.0, Usage::Changed);
    }

    fn check(&self, queue: &Queue) -> Result<Length> {
        if self.1.is_some() {
            queue
                .check_can_wait("a chain that changes a slice", "put the elements in a `Buffer`")?;
        }
        len_of(&self.0).map(Length::exactly)
    }

    fn bind(&mut self, _: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        Ok(Bare(Owned::bind(h, &self.0)))
    }

    fn finish(&mut self) -> Result<()> {
        let view = self.0.as_view();
        let (Some(slice), Some(buffer)) = (&mut self.1, view.as_contiguous()) else {
            return Ok(());
        };
        // This fails before the slice is touched, which a download that is queued behind the kernel might not.
        slice.copy_from_slice(&buffer.host_read()?);
        Ok(())
    }
}

/// The chunks of [`Copied`] or [`InPlace`] elements, and their size.
#[derive(Debug)]
pub struct Chunks<C>(pub(super) C, pub(super) usize);

macro_rules! chunks {
    ($elements:ty, $memory:ident, $usage:ident, $item:ty) => {
        impl<V: AsView> Chain for Chunks<$elements> {
            type Item<'a> = $item;
            type Stage = Bare<Slices<$memory<V::Element, V::Extent, V::Layout>>>;

            fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
                visitor.visit(&self.0.0, Usage::$usage);
            }

            fn check(&self, queue: &Queue) -> Result<Length> {
                let len = self.0.check(queue)?.most;
                check_chunks(&self.0.0, self.1).map(|()| Length::exactly(len.div_ceil(self.1)))
            }

            fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
                let Bare(elements) = self.0.bind(queue, h)?;
                // SAFETY: `check` has accepted the chunks.
                Ok(Bare(unsafe { Slices::new(elements, self.1) }))
            }

            fn finish(&mut self) -> Result<()> {
                self.0.finish()
            }
        }
    };
}

chunks!(Copied<V>, Table, Read, &'a [V::Element]);
chunks!(InPlace<'_, V>, Owned, Changed, &'a mut [V::Element]);

/// The number of elements, or the error of a slice or a view that is out of bounds.
pub(crate) fn len_of(elements: &impl AsView) -> Result<usize> {
    let view = elements.as_view();
    view.parts().storage.check().map(|()| view.len())
}

/// Fails unless the elements of each chunk are adjacent.
fn check_chunks(elements: &impl AsView, size: usize) -> Result<()> {
    if size == 0 {
        return Err(error!(InvalidAccess, "the size of a chunk must not be zero"));
    }
    let parts = elements.parts();
    let ([width, ..], [step, ..]) = (parts.extent.to_axes(1), parts.layout.strides(parts.extent));
    if size == 1 || parts.is_contiguous() || step == 1 && width.is_multiple_of(size) {
        return Ok(());
    }
    Err(error!(
        InvalidAccess,
        "chunks of {size} elements of a view of extent {:?} would span its gaps, which a slice cannot: \
         choose a size that divides its rows, or copy it with `to_buffer`",
        parts.extent
    ))
}
