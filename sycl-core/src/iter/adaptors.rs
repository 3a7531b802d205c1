//! The adaptors that run inside the consumer's kernel.

use std::any::type_name;

use super::chain::{Chain, Length, SourceVisitor};
use super::stage::{Arity, Input, One, Stage, Varying};
use crate::{Handler, Queue, Result};

/// Changes the items of each position of a stage `S`.
pub trait Adaptor<S: Stage>: Copy + Send + Sync + 'static {
    /// What it gives.
    type Item<'a>;
    /// How many of those a position has.
    type Arity: Arity;

    /// Whether what it gives can change memory.
    const HAS_EFFECTS: bool = false;

    /// As [`Stage::IS_PURE`].
    const IS_PURE: bool = false;

    /// Adapts the `items` of one position.
    fn apply<'a>(
        &self,
        position: usize,
        items: impl Iterator<Item = S::Item<'a>>,
    ) -> impl Iterator<Item = Self::Item<'a>>;

    /// The name of its closure.
    fn name() -> Option<&'static str>;
}

/// A chain or a stage, and an adaptor after it.
#[derive(Clone, Copy, Debug)]
pub struct Then<C, A>(pub(super) C, pub(super) A);

impl<C: Chain, A: Adaptor<C::Stage>> Chain for Then<C, A> {
    type Item<'a> = A::Item<'a>;
    type Stage = Then<C::Stage, A>;
    const MUTATES_EARLY: bool = C::MUTATES_EARLY;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        self.0.visit_sources(visitor);
    }

    fn check(&self, queue: &Queue) -> Result<Length> {
        self.0.check(queue)
    }

    fn prepare(&mut self, queue: &Queue, waits: bool) -> Result<()> {
        self.0.prepare(queue, waits)
    }

    fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        Ok(Then(self.0.bind(queue, h)?, self.1))
    }

    fn finish(&mut self) -> Result<()> {
        self.0.finish()
    }
}

impl<S: Stage, A: Adaptor<S>> Stage for Then<S, A> {
    type Source = S::Source;
    type Item<'a> = A::Item<'a>;
    type Arity = A::Arity;
    const HAS_EFFECTS: bool = S::HAS_EFFECTS || A::HAS_EFFECTS;
    const IS_PURE: bool = S::IS_PURE && A::IS_PURE;

    #[inline]
    fn source(&self) -> S::Source {
        self.0.source()
    }

    #[inline]
    fn items<'a>(&self, at: usize, input: Input<'a, Self>) -> impl Iterator<Item = Self::Item<'a>> {
        self.1.apply(at, self.0.items(at, input))
    }

    fn name() -> Option<&'static str> {
        S::name().or(A::name())
    }
}

/// Defines an adaptor that is `Iterator`'s method of the same name.
macro_rules! adaptor {
    ($name:ident, $method:ident, [$($generics:tt)*], [$($closure:tt)*], $item:ty, $arity:ty) => {
        #[doc = concat!("The closure of [`", stringify!($method), "`](super::Iter::", stringify!($method), ").")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name<F>(pub(super) F);

        impl<S: Stage, F, $($generics)*> Adaptor<S> for $name<F>
        where
            F: $($closure)* + Copy + Send + Sync + 'static,
        {
            type Item<'a> = $item;
            type Arity = $arity;

            #[inline]
            fn apply<'a>(
                &self,
                _: usize,
                items: impl Iterator<Item = S::Item<'a>>,
            ) -> impl Iterator<Item = Self::Item<'a>> {
                items.$method(&self.0)
            }

            fn name() -> Option<&'static str> {
                Some(type_name::<F>())
            }
        }
    };
}

type Filtered<S> = <<S as Stage>::Arity as Arity>::Filtered;

adaptor!(Map, map, [U], [for<'c> Fn(S::Item<'c>) -> U], U, S::Arity);
adaptor!(Filter, filter, [], [for<'c> Fn(&S::Item<'c>) -> bool], S::Item<'a>, Filtered<S>);
adaptor!(FilterMap, filter_map, [U], [for<'c> Fn(S::Item<'c>) -> Option<U>], U, Filtered<S>);
adaptor!(FlatMap, flat_map, [I: IntoIterator], [for<'c> Fn(S::Item<'c>) -> I], I::Item, Varying<true>);

/// The adaptor of [`enumerate`](super::Iter::enumerate).
#[derive(Clone, Copy, Debug)]
pub struct Enumerate;

impl<S: Stage<Arity = One>> Adaptor<S> for Enumerate {
    type Item<'a> = (usize, S::Item<'a>);
    type Arity = One;

    #[inline]
    fn apply<'a>(
        &self,
        position: usize,
        items: impl Iterator<Item = S::Item<'a>>,
    ) -> impl Iterator<Item = Self::Item<'a>> {
        items.map(move |item| (position, item))
    }

    fn name() -> Option<&'static str> {
        None
    }
}

/// Makes each item a key with no value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AsKey;

impl<S: Stage> Adaptor<S> for AsKey {
    type Item<'a> = (S::Item<'a>, ());
    type Arity = S::Arity;
    const IS_PURE: bool = true;

    #[inline]
    fn apply<'a>(
        &self,
        _: usize,
        items: impl Iterator<Item = S::Item<'a>>,
    ) -> impl Iterator<Item = Self::Item<'a>> {
        items.map(|item| (item, ()))
    }

    fn name() -> Option<&'static str> {
        None
    }
}
