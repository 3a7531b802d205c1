//! The kernels that consume a chain. Each visits a position once, which is what makes mutable sources sound.
//!
//! Most come in two forms. On *tiles*, the lanes of a sub-group take neighbouring positions. On *runs*, each
//! work-item takes consecutive positions, which suits a CPU and any size of item.

pub(crate) mod blocks;
mod compact;
mod each;
pub(crate) mod pack;
mod pool;
mod reduce;
mod scan;
pub(crate) mod tiles;
pub(crate) mod visit;

pub(crate) use self::compact::{MAX_SPECULATED_BYTES, check_room, compact, filter, partition};
pub(crate) use self::each::{for_each, store, store_in_place};
pub(crate) use self::reduce::reduce;
pub(crate) use self::scan::{Scan, scan};
use super::stage::Stage;
use crate::Element;

/// An associative operation, and the value that it leaves others unchanged with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Monoid<T, F, const MAY_COMMUTE: bool = false> {
    pub(crate) identity: T,
    pub(crate) op: F,
    /// Whether a reduction may also reorder the terms. Only if the type allows is there a kernel for that.
    commutes: bool,
}

impl<T, F> Monoid<T, F> {
    pub(crate) fn new(identity: T, op: F) -> Self {
        Self { identity, op, commutes: false }
    }

    pub(crate) fn commuting_if(self, commutes: bool) -> Monoid<T, F, true> {
        Monoid { identity: self.identity, op: self.op, commutes }
    }
}

/// What a kernel can call to combine two values.
pub(crate) trait Op<T>: Fn(T, T) -> T + Copy + Send + Sync + 'static {}

impl<T, F: Fn(T, T) -> T + Copy + Send + Sync + 'static> Op<T> for F {}

/// A stage whose items are values, and so can be stored.
pub(crate) trait Values<T: Element>: for<'a> Stage<Item<'a> = T> {}

impl<T: Element, S: for<'a> Stage<Item<'a> = T>> Values<T> for S {}
