//! The adaptors that need a kernel of their own, whose output is the source of the rest of the chain.

use std::any::Any;

use super::chain::{Chain, Length, SourceVisitor, prepared};
use super::collect;
use super::kernels::{self, Monoid};
use super::output::Output;
use super::sources::Copied;
use super::stage::{Arity, One, Stage, Varying};
use super::up_to::UpTo;
use crate::{Buffer, Element, Handler, Queue, Result};

/// A chain whose items can be numbered, for `enumerate`, `zip` and `scan_with`. It is sealed.
///
/// After `filter`, `filter_map` or `flat_map`, an item's place depends on all earlier ones. The items are
/// then stored first, so they must be [`Element`]s.
pub trait Indexable: Chain {
    /// The same items, one for each position.
    #[doc(hidden)]
    type Indexed: for<'a> Chain<Item<'a> = Self::Item<'a>, Stage: Stage<Arity = One>>;

    #[doc(hidden)]
    fn indexed(self) -> Self::Indexed;
}

impl<C: Chain<Stage: Stage<Arity: Index<C>>>> Indexable for C {
    type Indexed = <<C::Stage as Stage>::Arity as Index<C>>::Indexed;

    fn indexed(self) -> Self::Indexed {
        <C::Stage as Stage>::Arity::index(self)
    }
}

/// How a chain `C` of this arity gets one item for each position.
#[diagnostic::on_unimplemented(
    message = "the items of this chain cannot be stored, so they cannot be numbered after a filter",
    note = "put `enumerate` or `zip` before the filter, or `map` the items to values that are `Copy`"
)]
pub trait Index<C: Chain> {
    /// The chain that has.
    type Indexed: for<'a> Chain<Item<'a> = C::Item<'a>, Stage: Stage<Arity = One>>;

    /// Makes it.
    fn index(chain: C) -> Self::Indexed;
}

impl<C: Chain<Stage: Stage<Arity = Self>>> Index<C> for One {
    type Indexed = C;

    fn index(chain: C) -> C {
        chain
    }
}

impl<C, T: Element, const EXPANDS: bool> Index<C> for Varying<EXPANDS>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    type Indexed = Stored<C, T>;

    fn index(chain: C) -> Stored<C, T> {
        Stored { chain, items: None }
    }
}

/// What a kernel has stored.
type Items<T> = UpTo<Copied<Buffer<T>>>;

/// A chain whose items are collected before the rest runs.
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct Stored<C, T> {
    chain: C,
    items: Option<Items<T>>,
}

impl<C: for<'a> Chain<Item<'a> = T>, T: Element> Chain for Stored<C, T> {
    type Item<'a> = T;
    type Stage = <Items<T> as Chain>::Stage;
    const MUTATES_EARLY: bool = C::MUTATES_EARLY || C::Stage::HAS_EFFECTS;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        self.chain.visit_sources(visitor);
    }

    fn check(&self, queue: &Queue) -> Result<Length> {
        if let Some(items) = &self.items {
            return items.check(queue);
        }
        let most = self.chain.check(queue)?.most;
        Ok(Length::at_most(if <C::Stage as Stage>::Arity::EXPANDS { usize::MAX } else { most }))
    }

    fn prepare(&mut self, queue: &Queue, waits: bool) -> Result<()> {
        let length = prepared(queue, &mut self.chain, false)?;
        self.items = Some(match collect::with_count(queue, &mut self.chain, length)? {
            (buffer, Some(count)) if waits => {
                UpTo { chain: Copied(buffer.slice(..count.get(0)?)), count: None }
            }
            (buffer, count) => UpTo { chain: Copied(buffer), count },
        });
        Ok(())
    }

    fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        self.items.as_mut().expect("a chain is prepared before it is bound").bind(queue, h)
    }

    fn finish(&mut self) -> Result<()> {
        self.chain.finish()
    }
}

/// The chain of [`scan_with`](super::Iter::scan_with).
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct Scanned<C, T, F> {
    chain: C,
    scan: Monoid<T, F>,
    length: Length,
    items: Option<Items<T>>,
}

impl<C, T, F> Scanned<C, T, F> {
    pub(super) fn new(chain: C, identity: T, op: F) -> Self {
        let scan = Monoid::new(identity, op);
        Self { chain, scan, length: Length::exactly(0), items: None }
    }
}

impl<C, T: Element, F> Chain for Scanned<C, T, F>
where
    C: for<'a> Chain<Item<'a> = T, Stage: Stage<Arity = One>>,
    F: Fn(T, T) -> T + Copy + Send + Sync + 'static,
{
    type Item<'a> = T;
    type Stage = <Items<T> as Chain>::Stage;
    const MUTATES_EARLY: bool = C::MUTATES_EARLY || C::Stage::HAS_EFFECTS;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        self.chain.visit_sources(visitor);
    }

    fn check(&self, queue: &Queue) -> Result<Length> {
        self.chain.check(queue)
    }

    fn prepare(&mut self, queue: &Queue, waits: bool) -> Result<()> {
        self.length = prepared(queue, &mut self.chain, waits)?;
        Ok(())
    }

    fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        let items = match self.items.take() {
            Some(items) => items,
            None => {
                let output = Output::new(self.length.most);
                let count = (!self.length.is_exact).then(|| Output::new(1));
                kernels::scan(
                    queue,
                    &mut self.chain,
                    self.scan.inclusive(),
                    &output,
                    count.as_ref(),
                )?;
                UpTo { chain: Copied(output.buffer), count: count.map(|count| count.buffer) }
            }
        };
        self.items.insert(items).bind(queue, h)
    }

    fn finish(&mut self) -> Result<()> {
        self.chain.finish()
    }

    fn store(
        &mut self,
        queue: &Queue,
        output: &dyn Any,
        count: Option<&Output<usize>>,
    ) -> Option<Result<()>> {
        Some(kernels::scan(
            queue,
            &mut self.chain,
            self.scan.inclusive(),
            output.downcast_ref()?,
            count,
        ))
    }
}
