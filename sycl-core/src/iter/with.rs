//! The adaptor that gives each item a `Read` of another buffer.

use super::adaptors::{Adaptor, Then};
use super::chain::{Chain, Length, SourceVisitor};
use super::memory::Table;
use super::stage::Stage;
use crate::{AsView, Buffer, Element, Extent, Handler, Layout, Queue, Read, Result};

/// The chain of [`with`](super::Iter::with).
#[derive(Debug)]
pub struct With<C, V>(pub(super) C, pub(super) V);

impl<C: Chain, V: AsView> Chain for With<C, V> {
    type Item<'a> = (C::Item<'a>, Read<'a, V::Element, V::Extent, V::Layout>);
    type Stage = Then<C::Stage, Table<V::Element, V::Extent, V::Layout>>;
    const MUTATES_EARLY: bool = C::MUTATES_EARLY;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        self.0.visit_sources(visitor);
        visitor.visit(&self.1, false);
    }

    fn stored_count(&self) -> Option<&Buffer<usize>> {
        self.0.stored_count()
    }

    fn prepare(&mut self, queue: &Queue) -> Result<Length> {
        self.0.prepare(queue)
    }

    fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        Ok(Then(self.0.bind(queue, h)?, Table::bind(h, &self.1)))
    }

    fn finish(&mut self) -> Result<()> {
        self.0.finish()
    }
}

impl<S: Stage, T: Element, E: Extent, L: Layout> Adaptor<S> for Table<T, E, L> {
    type Item<'a> = (S::Item<'a>, Read<'a, T, E, L>);
    type Arity = S::Arity;

    #[inline]
    fn apply<'a>(
        &self,
        _: usize,
        items: impl Iterator<Item = S::Item<'a>>,
    ) -> impl Iterator<Item = Self::Item<'a>> {
        items.map(|item| (item, self.lend()))
    }

    fn name() -> Option<&'static str> {
        None
    }
}
