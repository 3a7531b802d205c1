//! Chains side by side: a tuple as a source, and `zip`.

use super::chain::{Chain, IntoChain, Length, Seal, SourceVisitor};
use super::elements::ElementsMut;
use super::stage::{Input, One, Stage};
use super::stored::Indexable;
use crate::{Handler, Queue, Result};

/// A tuple of chains or stages that have one item for each position.
#[derive(Clone, Copy, Debug)]
pub struct Zip<T>(pub(super) T);

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: IntoChain<Chain: Indexable>),*> IntoChain for ($($member,)*) {
            type Chain = Zip<($(<$member::Chain as Indexable>::Indexed,)*)>;

            fn into_chain(self, seal: Seal) -> Self::Chain {
                Zip(($(self.$index.into_chain(seal).indexed(),)*))
            }
        }

        impl<'s, $($member: ElementsMut<'s, Chain: Chain<Stage: Stage<Arity = One>>>),*> ElementsMut<'s> for ($($member,)*) {
            type Chain = Zip<($($member::Chain,)*)>;

            fn into_chain_mut(self, seal: Seal) -> Self::Chain {
                Zip(($(self.$index.into_chain_mut(seal),)*))
            }
        }

        impl<$($member: Chain<Stage: Stage<Arity = One>>),*> Chain for Zip<($($member,)*)> {
            type Item<'a> = ($($member::Item<'a>,)*);
            type Stage = Zip<($($member::Stage,)*)>;
            const MUTATES_EARLY: bool = $($member::MUTATES_EARLY)||*;

            fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
                $(self.0.$index.visit_sources(visitor);)*
            }

            fn check(&self, queue: &Queue) -> Result<Length> {
                Length::zip(&[$(self.0.$index.check(queue)?),*])
            }

            fn prepare(&mut self, queue: &Queue, waits: bool) -> Result<()> {
                $(self.0.$index.prepare(queue, waits)?;)*
                Ok(())
            }

            fn bind(&mut self, queue: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
                Ok(Zip(($(self.0.$index.bind(queue, h)?,)*)))
            }

            fn finish(&mut self) -> Result<()> {
                $(self.0.$index.finish()?;)*
                Ok(())
            }
        }

        impl<$($member: Stage<Arity = One>),*> Stage for Zip<($($member,)*)> {
            type Source = ($($member::Source,)*);
            type Item<'a> = ($($member::Item<'a>,)*);
            type Arity = One;
            const HAS_EFFECTS: bool = $($member::HAS_EFFECTS)||*;
            const IS_PURE: bool = $($member::IS_PURE)&&*;

            #[inline]
            fn source(&self) -> Self::Source {
                ($(self.0.$index.source(),)*)
            }

            #[inline]
            fn items<'a>(&self, at: usize, input: Input<'a, Self>) -> impl Iterator<Item = Self::Item<'a>> {
                let all = move || Some(($(self.0.$index.items(at, input.$index).next()?,)*));
                all().into_iter()
            }

            fn name() -> Option<&'static str> {
                None$(.or($member::name()))*
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
