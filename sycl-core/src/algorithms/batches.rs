//! Kernels for a CPU whose items each go to a random place in a table. A work-item has several items of its run in
//! hand at once, so that their cache misses overlap.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::store::with_room;
use crate::iter::chain::Length;
use crate::iter::kernels::Values;
use crate::iter::kernels::visit::{expect_runs, items_at};
use crate::iter::memory::Source;
use crate::iter::output::Slots;
use crate::iter::stage::{Arity, Stage};
use crate::iter::with::{Lender, Unbranded};
use crate::iter::{Chain, Iter};
use crate::tiling::partition::Runs;
use crate::{AsView, Command, Element, Handler, Queue, Result};

/// More than the cache misses that a core has in flight.
pub(crate) const BATCH: usize = 32;

/// Whether the items of `C` can be taken in batches: there is a small one for each position.
pub(crate) const fn suit<C: Chain>() -> bool {
    <C::Stage as Stage>::Arity::IS_ONE && size_of::<C::Item<'static>>() <= 64
}

/// The work on the items `T` of a run, with a `table` `A`. Each work-item starts with a copy.
///
/// # Safety
/// `run` calls `item` and `put` only with its positions, and at most once with each.
pub(crate) unsafe trait Work<T, A: Unbranded>: Element {
    /// What is stored for an item.
    type Output: Element;

    /// Calls `put` with each of `positions`, and the result for its `item`.
    fn run(
        self,
        table: A::Lent<'_>,
        positions: Range<usize>,
        item: impl Fn(usize) -> T,
        put: impl Fn(usize, Self::Output),
    );
}

/// Calls `start` with each position, and `finish` with its result a [`BATCH`] of positions later.
#[inline]
pub(crate) fn pipelined<T: Copy>(
    positions: Range<usize>,
    start: impl Fn(usize) -> T,
    finish: impl Fn(usize, T),
) {
    let mut started = [MaybeUninit::uninit(); BATCH];
    for step in 0..positions.len().saturating_add(BATCH) {
        let cell = &mut started[step % BATCH];
        if let Some(earlier) = step.checked_sub(BATCH) {
            // SAFETY: that step was below the length, and wrote this cell.
            finish(positions.start + earlier, unsafe { cell.assume_init() });
        }
        if step < positions.len() {
            cell.write(start(positions.start + step));
        }
    }
}

/// Stores the result of each of `items`, which [`suit`], as [`store::items`](super::store::items) does.
pub(crate) fn store<C, T: Element, L: Lender, W: Work<T, L::Bound>>(
    algorithm: &'static str,
    items: Iter<'_, C>,
    table: &L,
    output: &impl AsView<Element = W::Output>,
    work: W,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let is_input = items.overlaps(output) || table.memory().parts().conflicts(&output.parts());
    items.consume(|queue, chain, length| {
        with_room::<C::Stage, _>(algorithm, queue, length, output, is_input, |output, count| {
            let submitted = queue.submit_chain(C::Stage::name().or(Some(algorithm)), |h| {
                let inputs = (chain.bind(queue, &h)?, table.bind(&h));
                let outputs = (output.bind(&h), count.map_or(Slots::NONE, |count| count.bind(&h)));
                Ok(launch(h, queue, length, inputs, outputs, work))
            });
            submitted.map(drop)
        })
    })
}

/// Works on `items`, which [`suit`], for the effects on `table`.
pub(crate) fn for_each<C, T: Element, L: Lender>(
    algorithm: &'static str,
    items: Iter<'_, C>,
    table: &L,
    work: impl Work<T, L::Bound>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    items.consume(|queue, chain, length| {
        let submitted = queue.submit_chain(C::Stage::name().or(Some(algorithm)), |h| {
            let inputs = (chain.bind(queue, &h)?, table.bind(&h));
            Ok(launch(h, queue, length, inputs, (Slots::NONE, Slots::NONE), work))
        });
        submitted.map(drop)
    })
}

fn launch<'h, T: Element, A: Unbranded, W: Work<T, A>>(
    h: Handler<'h>,
    queue: &Queue,
    length: Length,
    (stage, table): (impl Values<T>, A),
    (output, count): (Slots<W::Output>, Slots<usize>),
    work: W,
) -> Command<'h> {
    let runs = Runs::filling(queue.device(), length.most, BATCH);
    h.parallel_for(runs.launch(), move |it| {
        expect_runs();
        let (run, len) = (runs.positions(it.global_id()), stage.source().len());
        if it.global_id() == 0 {
            // SAFETY: only this item uses the count.
            unsafe { count.set_if_within(0, len) };
        }
        // SAFETY: each position of this item's own run is asked for once, and only below the length.
        let item = |at| unsafe { items_at(&stage, at) }.next().expect("a position has one item");
        // SAFETY: the position is in this item's own run.
        let put = |at, result| unsafe { output.set_if_within(at, result) };
        work.run(table.lend(), run.start..run.end.min(len), item, put);
    })
}
