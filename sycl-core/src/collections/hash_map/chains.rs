//! A map in an iterator: as the source of a chain, and as what `with` lends to its closures.

#![expect(missing_debug_implementations, reason = "only the crate can name these types")]

use super::slots::Shape;
use super::{HashMap, MapRead, MapWrite};
use crate::iter::chain::{Length, Seal, SourceVisitor, Usage};
use crate::iter::memory::{Numbers, SharedTable, Table};
use crate::iter::stage::{Input, Stage, Varying};
use crate::iter::with::{Lender, Unbranded};
use crate::iter::{Chain, IntoChain, Lend};
use crate::{AsView, Dense, Handler, PodElement, Queue, Result};

/// A map that a chain's closures read.
pub struct Reading<K, V>(pub(super) HashMap<K, V>);

/// A map that a chain's closures change.
pub struct Writing<K, V>(pub(super) HashMap<K, V>);

/// A map's words and their shape, in a chain's kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bound<W, K, V>(W, Shape<K, V>);

type ReadWords = Table<u32, usize, Dense>;
pub(super) type ReadBound<K, V> = Bound<ReadWords, K, V>;
pub(super) type WriteBound<K, V> = Bound<SharedTable<u32>, K, V>;

macro_rules! lend {
    ($reference:ty, $lender:ident, $words:ty, $accessor:ident) => {
        impl<K: PodElement, V: PodElement> Lend for $reference {
            type Lender = $lender<K, V>;

            fn lender(self, _: Seal) -> Self::Lender {
                $lender(self.share())
            }
        }

        impl<K: PodElement, V: PodElement> Lender for $lender<K, V> {
            type Bound = Bound<$words, K, V>;

            fn memory(&self) -> &impl AsView {
                &self.0.words
            }

            fn bind(&self, h: &Handler<'_>) -> Self::Bound {
                Bound(<$words>::bind(h, &self.0.words), self.0.shape)
            }
        }

        impl<K: PodElement, V: PodElement> Unbranded for Bound<$words, K, V> {
            type Lent<'a> = $accessor<'a, K, V>;
            const IS_MUTABLE: bool = <$words as Unbranded>::IS_MUTABLE;

            #[inline]
            fn lend<'a>(self) -> Self::Lent<'a> {
                // SAFETY: `bind` took both from one map.
                unsafe { $accessor::new(self.0.lend(), self.1) }
            }
        }
    };
}

lend!(&HashMap<K, V>, Reading, ReadWords, MapRead);
lend!(&mut HashMap<K, V>, Writing, SharedTable<u32>, MapWrite);

impl<K: PodElement, V: PodElement> IntoChain for &HashMap<K, V> {
    type Chain = Reading<K, V>;

    fn into_chain(self, seal: Seal) -> Self::Chain {
        self.lender(seal)
    }
}

/// The pairs of key and value. A position is a slot.
impl<K: PodElement, V: PodElement> Chain for Reading<K, V> {
    type Item<'a> = (K, V);
    type Stage = ReadBound<K, V>;

    fn visit_sources(&self, visitor: &mut impl SourceVisitor) {
        visitor.visit(self.memory(), Usage::Read);
    }

    fn check(&self, _: &Queue) -> Result<Length> {
        self.0.words.check().map(|()| Length::exactly(self.0.shape.slots() as usize))
    }

    fn bind(&mut self, _: &Queue, h: &Handler<'_>) -> Result<Self::Stage> {
        Ok(Lender::bind(self, h))
    }
}

impl<K: PodElement, V: PodElement> Stage for ReadBound<K, V> {
    type Source = Numbers;
    type Item<'a> = (K, V);
    type Arity = Varying<false>;

    #[inline]
    fn source(&self) -> Numbers {
        Numbers { start: 0, len: self.1.slots() as usize }
    }

    #[inline]
    fn items<'a>(&self, slot: usize, _: Input<'a, Self>) -> impl Iterator<Item = Self::Item<'a>> {
        self.lend().pair_in(slot as u32).into_iter()
    }

    fn name() -> Option<&'static str> {
        None
    }
}
