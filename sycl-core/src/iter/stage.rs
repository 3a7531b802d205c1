//! A chain as a kernel holds it: the items that each position of its source turns into.

use std::iter;

use super::memory::Source;

/// A chain whose buffers are bound to a command. All its adaptors are safe code.
pub trait Stage: Copy + Send + Sync + 'static {
    /// The memory that it starts from.
    type Source: Source;
    /// What it gives. `'a` is one call of the chain.
    type Item<'a>;
    /// How many items a position has.
    type Arity: Arity;

    /// Whether its closures can change memory: the source, or what `with` lends them.
    const HAS_EFFECTS: bool = Self::Source::IS_MUTABLE;

    /// Whether it has no closure and changes nothing, so that a kernel may visit a position again.
    const IS_PURE: bool = false;

    /// Its source.
    fn source(&self) -> Self::Source;

    /// The items of `position`, where the source has `input`.
    fn items<'a>(
        &self,
        position: usize,
        input: Input<'a, Self>,
    ) -> impl Iterator<Item = Self::Item<'a>>;

    /// The name of its first closure, for messages.
    fn name() -> Option<&'static str>;
}

/// What a stage's source gives for a position.
pub(crate) type Input<'a, S> = <<S as Stage>::Source as Source>::Item<'a>;

/// Whether a position is a loop of its own, over a chunk or over the items of a `flat_map`.
pub(crate) const fn has_inner_loops<S: Stage>() -> bool {
    S::Source::GIVES_SLICES || S::Arity::EXPANDS
}

/// How many items each position of a source turns into.
pub trait Arity {
    /// Whether it is always one.
    const IS_ONE: bool;
    /// Whether it may be more than one.
    const EXPANDS: bool;
    /// The arity after a filter.
    type Filtered: Arity;
}

/// One item for each position.
#[derive(Debug)]
pub struct One;

/// None or one item for each position, or any number if `EXPANDS`.
#[derive(Debug)]
pub struct Varying<const EXPANDS: bool>;

impl Arity for One {
    const IS_ONE: bool = true;
    const EXPANDS: bool = false;
    type Filtered = Varying<false>;
}

impl<const EXPANDS: bool> Arity for Varying<EXPANDS> {
    const IS_ONE: bool = false;
    const EXPANDS: bool = EXPANDS;
    type Filtered = Self;
}

/// A source with no adaptor.
#[derive(Clone, Copy, Debug)]
pub struct Bare<S>(pub(crate) S);

impl<S: Source> Stage for Bare<S> {
    type Source = S;
    type Item<'a> = S::Item<'a>;
    type Arity = One;
    const IS_PURE: bool = !S::IS_MUTABLE;

    #[inline]
    fn source(&self) -> S {
        self.0
    }

    #[inline]
    fn items<'a>(&self, _: usize, input: Input<'a, Self>) -> impl Iterator<Item = Self::Item<'a>> {
        iter::once(input)
    }

    fn name() -> Option<&'static str> {
        None
    }
}
