//! The adaptor that gives each item an accessor of another buffer, or of a hash map.

use super::adaptors::{Adaptor, Then};
use super::chain::{Chain, Length, Seal, SourceVisitor, Usage};
use super::elements::Elements;
use super::memory::{SharedTable, Table};
use super::stage::Stage;
use crate::{
    AsView, Buffer, Element, Extent, Handler, Layout, PodElement, Queue, Read, Result, Write,
};

/// What [`with`](super::Iter::with) lends to a chain's closures: [`Elements`], or a reference to a
/// [`HashMap`](crate::collections::HashMap). It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer, a view, a slice of elements or a reference to a `sycl` hash map",
    note = "elements must be `Copy + Send + Sync + 'static`, which generic code writes as `T: sycl::Element`",
    note = "for a type that is only known to be `AsView` or `Accessible`, pass `x.as_view()`"
)]
pub trait Lend {
    #[doc(hidden)]
    type Lender: Lender;

    #[doc(hidden)]
    fn lender(self, seal: Seal) -> Self::Lender;
}

impl<S: Elements> Lend for S {
    type Lender = S::View;

    fn lender(self, seal: Seal) -> S::View {
        self.handle(seal)
    }
}

/// What a chain holds on the host, to bind it to the consumer's command.
pub trait Lender {
    /// What the kernel holds.
    type Bound: Unbranded;

    /// The memory that is lent.
    fn memory(&self) -> &impl AsView;

    /// Declares that memory in a command.
    fn bind(&self, h: &Handler<'_>) -> Self::Bound;
}

/// An accessor without its command's brand, as [`Table`] is.
pub trait Unbranded: Copy + Send + Sync + 'static {
    /// The accessor, for one call of the chain.
    type Lent<'a>;
    /// Whether it can write.
    const IS_MUTABLE: bool;

    /// Gives it that brand.
    fn lend<'a>(self) -> Self::Lent<'a>;
}

impl<V: AsView> Lender for V {
    type Bound = Table<V::Element, V::Extent, V::Layout>;

    fn memory(&self) -> &impl AsView {
        self
    }

    fn bind(&self, h: &Handler<'_>) -> Self::Bound {
        Table::bind(h, self)
    }
}

impl<T: Element, E: Extent, L: Layout> Unbranded for Table<T, E, L> {
    type Lent<'a> = Read<'a, T, E, L>;
    const IS_MUTABLE: bool = false;

    #[inline]
    fn lend<'a>(self) -> Self::Lent<'a> {
        Table::lend(self)
    }
}

/// A buffer of which each item gets a [`Write`].
#[derive(Debug)]
pub(crate) struct Writable<T>(pub(crate) Buffer<T>);

impl<T: PodElement> Lend for Writable<T> {
    type Lender = Self;

    fn lender(self, _: Seal) -> Self {
        self
    }
}

impl<T: PodElement> Lender for Writable<T> {
    type Bound = SharedTable<T>;

    fn memory(&self) -> &impl AsView {
        &self.0
    }

    fn bind(&self, h: &Handler<'_>) -> Self::Bound {
        SharedTable::bind(h, &self.0)
    }
}

impl<T: PodElement> Unbranded for SharedTable<T> {
    type Lent<'a> = Write<'a, T>;
    const IS_MUTABLE: bool = true;

    #[inline]
    fn lend<'a>(self) -> Self::Lent<'a> {
        SharedTable::lend(self)
    }
}

/// The chain of [`with`](super::Iter::with).
#[derive(Debug)]
pub struct With<C, L>(pub(super) C, pub(super) L);

impl<C: Chain, L: Lender> Chain for With<C, L> {
    type Item<'a> = (C::Item<'a>, <L::Bound as Unbranded>::Lent<'a>);
    type Stage = Then<C::Stage, Paired<L::Bound>>;
    const MUTATES_EARLY: bool = C::MUTATES_EARLY;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        self.0.visit_sources(visitor);
        let usage = if L::Bound::IS_MUTABLE { Usage::Changed } else { Usage::Read };
        visitor.visit(self.1.memory(), usage);
    }

    fn check(&self, queue: &Queue) -> Result<Length> {
        self.0.check(queue)
    }

    fn prepare(&mut self, queue: &Queue, waits: bool) -> Result<()> {
        self.0.prepare(queue, waits)
    }

    fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        Ok(Then(self.0.bind(queue, h)?, Paired(self.1.bind(h))))
    }

    fn finish(&mut self) -> Result<()> {
        self.0.finish()
    }
}

/// The adaptor of [`with`](super::Iter::with).
#[derive(Clone, Copy, Debug)]
pub struct Paired<A>(A);

impl<S: Stage, A: Unbranded> Adaptor<S> for Paired<A> {
    type Item<'a> = (S::Item<'a>, A::Lent<'a>);
    type Arity = S::Arity;
    const HAS_EFFECTS: bool = A::IS_MUTABLE;

    #[inline]
    fn apply<'a>(
        &self,
        _: usize,
        items: impl Iterator<Item = S::Item<'a>>,
    ) -> impl Iterator<Item = Self::Item<'a>> {
        items.map(|item| (item, self.0.lend()))
    }

    fn name() -> Option<&'static str> {
        None
    }
}
