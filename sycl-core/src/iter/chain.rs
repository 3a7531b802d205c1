//! A chain as the host holds it, until a consumer binds it to a command.

use std::any::Any;

use super::output::Output;
use super::stage::Stage;
use crate::error::error;
use crate::runtime::AccessMode;
use crate::{AsView, Buffer, Handler, Queue, Result};

/// A source and its adaptors: the type parameter of an [`Iter`](super::Iter). It is sealed.
///
/// A function that returns a chain of `f32` says `Iter<'q, impl for<'a> Chain<Item<'a> = f32>>`, or
/// [`Indexable`](super::Indexable) in its place if the caller is to number the items.
pub trait Chain {
    /// What the next closure is given. `'a` is that one call.
    type Item<'a>;

    #[doc(hidden)]
    type Stage: for<'a> Stage<Item<'a> = Self::Item<'a>>;

    /// Whether a kernel before the consumer's changes a source.
    #[doc(hidden)]
    const MUTATES_EARLY: bool = false;

    /// Whether [`as_buffer`](Self::as_buffer) always gives one.
    #[doc(hidden)]
    const IS_BUFFER: bool = false;

    /// The buffer whose elements are just the chain's items, if there is one.
    #[doc(hidden)]
    fn as_buffer(&self) -> Option<Buffer<Self::Item<'static>>> {
        None
    }

    /// Shows `visitor` the sources of all the chain's kernels.
    #[doc(hidden)]
    fn visit_sources(&self, _visitor: &mut impl SourceVisitor) {}

    /// Checks the chain, and runs nothing. After [`prepare`](Self::prepare) it may know more of the length.
    #[doc(hidden)]
    fn check(&self, queue: &Queue) -> Result<Length>;

    /// Submits what must run before the length is known, and if it `waits` reads the lengths that this leaves
    /// on the device. It is called once, after [`check`](Self::check).
    #[doc(hidden)]
    fn prepare(&mut self, _queue: &Queue, _waits: bool) -> Result<()> {
        Ok(())
    }

    /// Declares the chain's buffers in a command of `queue`. It may submit earlier commands.
    #[doc(hidden)]
    fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage>;

    /// Returns what has changed to the host's slices, once the consumer has submitted all its commands.
    #[doc(hidden)]
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// If the chain ends in a kernel that stores its items, has that write `output`, an
    /// [`Output`] of its exact length. That saves a copy.
    #[doc(hidden)]
    fn store(
        &mut self,
        _queue: &Queue,
        _output: &dyn Any,
        _count: Option<&Output<usize>>,
    ) -> Option<Result<()>> {
        None
    }
}

/// Prepares a chain that has been checked, and gives its length.
pub(super) fn prepared<C: Chain>(queue: &Queue, chain: &mut C, waits: bool) -> Result<Length> {
    // A launch that failed on unequal lengths would spoil what the chain changes, so the host compares them.
    chain.prepare(queue, waits || C::Stage::HAS_EFFECTS && !queue.is_recording())?;
    chain.check(queue)
}

/// What is shown the buffers and views that a chain uses.
pub trait SourceVisitor {
    /// One of them.
    fn visit(&mut self, source: &impl AsView, usage: Usage);
}

/// What a chain does with a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Each position loads the element at the same place.
    Loaded,
    /// Any position may read any element.
    Read,
    Changed,
}

/// Declares all sources in one command, which finds those that are invalid or overlap.
impl SourceVisitor for &Handler<'_> {
    fn visit(&mut self, source: &impl AsView, usage: Usage) {
        if usage == Usage::Changed {
            self.exclusive(source, AccessMode::Exclusive);
        } else {
            self.read(source);
        }
    }
}

/// What [`Queue::iter`](crate::Queue::iter) and [`Iter::zip`](super::Iter::zip) take. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a queue cannot iterate over `{Self}`",
    label = "expected `&buffer`, a view, `&slice`, a `Range<usize>`, or a tuple of up to six of them",
    note = "a range must be `start..end` of `usize`: convert its items with `map`",
    note = "elements must be `Copy + Send + Sync + 'static`, which generic code writes as `T: sycl::Element`",
    note = "for a type that is only known to be `AsView` or `Accessible`, pass `x.as_view()`"
)]
pub trait IntoChain {
    /// The chain that gives its elements.
    type Chain: Chain;

    #[doc(hidden)]
    fn into_chain(self, seal: Seal) -> Self::Chain;

    /// Its elements, if they are on the host.
    #[doc(hidden)]
    fn on_host(&self, _: Seal) -> Option<&[<Self::Chain as Chain>::Item<'static>]> {
        None
    }
}

/// Keeps other crates from implementing a trait.
#[derive(Clone, Copy, Debug)]
pub struct Seal;

/// What the host knows of the number of positions in a chain's source.
#[derive(Clone, Copy, Debug)]
pub struct Length {
    pub(crate) most: usize,
    /// If not, the true length is on the device.
    pub(crate) is_exact: bool,
}

impl Length {
    pub(crate) fn exactly(len: usize) -> Self {
        Self { most: len, is_exact: true }
    }

    pub(crate) fn at_most(most: usize) -> Self {
        Self { most, is_exact: false }
    }

    /// The length of chains side by side. The kernel compares those that the host cannot.
    pub(crate) fn zip(members: &[Self]) -> Result<Self> {
        let mut exact = members.iter().filter(|it| it.is_exact).map(|it| it.most);
        if let Some(first) = exact.next()
            && let Some(other) = exact.find(|&other| other != first)
        {
            return Err(error!(
                InvalidAccess,
                "cannot zip sources of {first} and {other} items: cut the longer one with `slice`"
            ));
        }
        let most = members.iter().map(|it| it.most).min().unwrap_or(0);
        Ok(Self { most, is_exact: members.iter().all(|it| it.is_exact) })
    }
}

/// The first element of `buffer`, where a consumer leaves `what`.
pub(crate) fn first_of<T: crate::Element>(buffer: &Buffer<T>, what: &str) -> Result<Buffer<T>> {
    buffer.check()?;
    if buffer.is_empty() {
        return Err(error!(InvalidAccess, "the buffer for {what} is empty"));
    }
    Ok(buffer.slice(..1))
}
