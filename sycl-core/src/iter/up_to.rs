//! A length that stays on the device.

use super::chain::{Chain, IntoChain, Length, Seal, SourceVisitor, Usage, first_of};
use super::elements::{Elements, ElementsMut};
use super::memory::{Prefix, Table};
use super::sources::{Copied, InPlace};
use super::stage::{Input, One, Stage};
use crate::{AsView, Buffer, Element, Extent, Handler, Queue, Result, View};

/// The first items of a chain, as many as a buffer says when the chain runs. From [`Buffer::up_to`].
#[derive(Debug)]
#[must_use = "this is a source for `Queue::iter`"]
pub struct UpTo<C> {
    pub(super) chain: C,
    /// `None` for all items.
    pub(super) count: Option<Buffer<usize>>,
}

impl<C> UpTo<C> {
    fn first_count(&self) -> Result<Option<Buffer<usize>>> {
        self.count.as_ref().map(|count| first_of(count, "the count of `up_to`")).transpose()
    }
}

impl<T: Element, E: Extent> Buffer<T, E> {
    /// A source for [`Queue::iter`] with only the first elements: as many as the first element of `count`
    /// says when the chain runs. The host need not wait for that number. If it is more than there are, the
    /// launch fails.
    pub fn up_to(&self, count: &Buffer<usize>) -> UpTo<Copied<Self>> {
        UpTo { chain: Copied(self.share()), count: Some(count.share()) }
    }
}

impl<T: Element, E: Extent> View<T, E> {
    /// As [`Buffer::up_to`].
    pub fn up_to(&self, count: &Buffer<usize>) -> UpTo<Copied<Self>> {
        UpTo { chain: Copied(self.clone()), count: Some(count.share()) }
    }
}

impl<V: AsView> IntoChain for UpTo<Copied<V>> {
    type Chain = Self;

    fn into_chain(self, _: Seal) -> Self {
        self
    }
}

impl<V: AsView + Elements<View = V>> IntoChain for &UpTo<Copied<V>> {
    type Chain = UpTo<Copied<V>>;

    fn into_chain(self, seal: Seal) -> Self::Chain {
        UpTo {
            chain: Copied(self.chain.0.handle(seal)),
            count: self.count.as_ref().map(Buffer::share),
        }
    }
}

impl<'s, V: AsView> ElementsMut<'s> for UpTo<Copied<V>> {
    type Chain = UpTo<InPlace<'s, V>>;

    fn into_chain_mut(self, _: Seal) -> Self::Chain {
        UpTo { chain: InPlace(self.chain.0, None), count: self.count }
    }
}

impl<'s, V: AsView + Elements<View = V>> ElementsMut<'s> for &UpTo<Copied<V>> {
    type Chain = UpTo<InPlace<'s, V>>;

    fn into_chain_mut(self, seal: Seal) -> Self::Chain {
        self.into_chain(seal).into_chain_mut(seal)
    }
}

impl<C: Chain<Stage: Stage<Arity = One>>> Chain for UpTo<C> {
    type Item<'a> = C::Item<'a>;
    type Stage = Prefix<C::Stage>;
    const MUTATES_EARLY: bool = C::MUTATES_EARLY;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        self.chain.visit_sources(visitor);
        if let Some(count) = &self.count {
            visitor.visit(&count.slice(..count.len().min(1)), Usage::Read);
        }
    }

    fn check(&self, queue: &Queue) -> Result<Length> {
        let length = self.chain.check(queue)?;
        Ok(if self.first_count()?.is_some() { Length::at_most(length.most) } else { length })
    }

    fn prepare(&mut self, queue: &Queue, waits: bool) -> Result<()> {
        self.chain.prepare(queue, waits)
    }

    fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        let count = self.first_count()?.map_or_else(Table::empty, |count| Table::bind(h, &count));
        Ok(Prefix { all: self.chain.bind(queue, h)?, count })
    }

    fn finish(&mut self) -> Result<()> {
        self.chain.finish()
    }
}

impl<S: Stage<Arity = One>> Stage for Prefix<S> {
    type Source = Prefix<S::Source>;
    type Item<'a> = S::Item<'a>;
    type Arity = One;
    const HAS_EFFECTS: bool = S::HAS_EFFECTS;
    const IS_PURE: bool = S::IS_PURE;

    #[inline]
    fn source(&self) -> Self::Source {
        Prefix { all: self.all.source(), count: self.count }
    }

    #[inline]
    fn items<'a>(&self, at: usize, input: Input<'a, Self>) -> impl Iterator<Item = Self::Item<'a>> {
        self.all.items(at, input)
    }

    fn name() -> Option<&'static str> {
        S::name()
    }
}
