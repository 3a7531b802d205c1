//! A reduction that keeps the order of its terms, so that the operation need not commute.
//!
//! Each work-group or run leaves the total of consecutive positions. The same kernels then reduce those
//! totals, in the same command, until one is left.

use std::ops::Range;

use super::visit::{bytes_of, expect_runs, fold_run, items_at, visit_batch};
use super::{Monoid, Op, Values};
use crate::error::error;
use crate::iter::chain::Chain;
use crate::iter::memory::Source;
use crate::iter::output::{Output, Slots, Written};
use crate::iter::stage::{Bare, Stage, has_inner_loops};
use crate::tiling::partition::{GROUP, Runs, UNIT_THREADS, prefers_tiles, takes_tiles};
use crate::{Command, Device, Element, Handler, NdRange, Queue, Result};

/// The largest total that lanes exchange in every round.
const MAX_SHUFFLED_BYTES: usize = 64;

/// The most positions that a work-item takes while there is memory for more totals. That limits the
/// rounding error of floats, and how long a failed launch goes on.
const MAX_ITEM_POSITIONS: usize = 1 << 12;

/// The memory for the totals of one launch.
const TOTALS_BYTES: usize = 64 << 20;

/// A whole number of waves whether 2, 3, 4, 6 or 8 groups fit a compute unit at once.
const GROUPS_PER_UNIT: usize = 24;

/// The most positions for each work-item of a launch that fills the device only once.
const ONE_WAVE_POSITIONS: usize = 128;

/// The work-groups for each core in a reduction in any order.
const GROUPS_PER_CORE: usize = 8;

/// The work-group size of a reduction in any order: the most lanes that a CPU has.
const CPU_LANES: usize = 16;

/// The fewest totals that a work-item combines.
const MIN_TOTALS: usize = 64;

/// Combines the items of these positions of `chain`, and leaves `finish` of that in `result`.
pub(crate) fn reduce<C, T: Element, R: Element, const MAY_COMMUTE: bool>(
    queue: &Queue,
    chain: &mut C,
    positions: Range<usize>,
    Monoid { identity, op, commutes }: Monoid<T, impl Op<T>, MAY_COMMUTE>,
    finish: impl Fn(T) -> R + Copy + Send + Sync + 'static,
    result: &Output<R>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    if positions.len() > isize::MAX as usize {
        return Err(error!(InvalidLaunch, "a chain has at most {} positions", isize::MAX));
    }
    let (monoid, device) = (Monoid { identity, op, commutes }, queue.device());
    queue.submit_chain(C::Stage::name(), |h| {
        let reduction = Reduction { monoid, finish, totals: Slots::NONE, result: result.bind(&h) };
        // SAFETY: each part of the launch before has set its total, and the next has totals of its own.
        let terms = |totals| Bare(unsafe { Written::new(totals) });
        let stage = chain.bind(queue, &h)?;
        let mut totals;
        if const { MAY_COMMUTE && !has_inner_loops::<C::Stage>() }
            && commutes
            && !prefers_tiles(device)?
        {
            totals = in_any_order(h.earlier(), device, stage, positions, monoid, 1);
            while totals.len() > MIN_TOTALS {
                let all = 0..totals.len();
                totals = in_any_order(
                    h.earlier(),
                    device,
                    terms(totals),
                    all,
                    monoid,
                    MAX_ITEM_POSITIONS,
                );
            }
        } else {
            totals = reduction.launch(h.earlier(), device, stage, positions, 1)?;
        }
        while totals.len() > 0 {
            totals = reduction.launch(
                h.earlier(),
                device,
                terms(totals),
                0..totals.len(),
                MIN_TOTALS,
            )?;
        }
        Ok(h.done())
    })?;
    Ok(())
}

/// Adds a launch for a CPU, in which each lane of a vector has a total of its own, and takes `fewest` positions or more.
/// That is vectorised whatever the closures are. Returns the totals.
fn in_any_order<T: Element, S: Values<T>>(
    h: Handler<'_>,
    device: &Device,
    stage: S,
    Range { start, end }: Range<usize>,
    Monoid { identity, op, .. }: Monoid<T, impl Op<T>>,
    fewest: usize,
) -> Slots<T> {
    let lanes = if device.info().image_format.is_some() {
        CPU_LANES.min(device.max_work_group_size())
    } else {
        1
    };
    let rounds = (end - start).div_ceil(lanes);
    let each = rounds
        .div_ceil(GROUPS_PER_CORE * device.max_compute_units().max(1))
        .clamp(fewest, MAX_ITEM_POSITIONS);
    let each = each.max(rounds.div_ceil(TOTALS_BYTES / (lanes * size_of::<T>() + 1) + 1));
    let groups = rounds.div_ceil(each).max(1);
    let totals = Output::new(groups * lanes).bind(&h);
    let _ = h.parallel_for(NdRange::new(groups * lanes, lanes), move |it| {
        let (lanes, mut total) = (it.local_range(), identity);
        let share = each.wrapping_mul(lanes);
        let mut at = start.saturating_add(it.group_id().wrapping_mul(share));
        let mut left = end.min(stage.source().len()).saturating_sub(at).min(share);
        // SAFETY: each position is before the end, and is this item's alone, as is its total.
        unsafe {
            let term = |at: usize, round: usize| {
                let at = at.wrapping_add(round.wrapping_mul(lanes)).wrapping_add(it.local_id());
                items_at(&stage, at).fold(identity, |_, item| item)
            };
            // The loops' tests are the same for all lanes, so they need no masks.
            while left >= lanes << 2 {
                total = op(total, op(op(term(at, 0), term(at, 1)), op(term(at, 2), term(at, 3))));
                (at, left) = (at.wrapping_add(lanes << 2), left.wrapping_sub(lanes << 2));
            }
            while left > 0 {
                if it.local_id() < left {
                    total = op(total, term(at, 0));
                }
                (at, left) = (at.wrapping_add(lanes), left.saturating_sub(lanes));
            }
            totals.set(it.global_id(), total);
        }
    });
    totals
}

/// The arguments of a launch, apart from its terms.
#[derive(Clone, Copy)]
struct Reduction<T, F, G, R> {
    monoid: Monoid<T, F>,
    finish: G,
    /// One for each part of the launch, or none if it has only one.
    totals: Slots<T>,
    result: Slots<R>,
}

/// How a launch on tiles divides its positions.
#[derive(Clone, Copy)]
struct Shares {
    start: usize,
    end: usize,
    groups: usize,
    /// The positions of each work-item.
    each: usize,
    /// Whether a work-item takes a batch of positions in each round, and not just one. Then `start` and
    /// `each` are multiples of that.
    is_batched: bool,
}

impl<T: Element, F: Op<T>, G, R: Element> Reduction<T, F, G, R>
where
    G: Fn(T) -> R + Copy + Send + Sync + 'static,
{
    const MAX_TOTALS: usize = TOTALS_BYTES / (size_of::<T>() + 1) + 1;

    /// Adds one launch, whose items each take `fewest` positions or more. Returns its totals, of which there
    /// are none if it sets the result.
    fn launch<S: Values<T>>(
        mut self,
        h: Handler<'_>,
        device: &Device,
        stage: S,
        positions: Range<usize>,
        fewest: usize,
    ) -> Result<Slots<T>> {
        let totals =
            |parts: usize| if parts > 1 { Output::new(parts).bind(&h) } else { Slots::NONE };
        if const { size_of::<T>() <= MAX_SHUFFLED_BYTES && !has_inner_loops::<S>() }
            && takes_tiles(device, 64 * size_of::<T>())?
        {
            let shares = Self::shares(device, &positions, fewest, batch_of::<S, T>());
            self.totals = totals(shares.groups);
            let Command { .. } = match const { batch_of::<S, T>() } {
                16 => self.on_tiles::<_, 16>(h, stage, shares),
                8 => self.on_tiles::<_, 8>(h, stage, shares),
                4 => self.on_tiles::<_, 4>(h, stage, shares),
                _ => self.on_tiles::<_, 1>(h, stage, shares),
            };
        } else {
            let len = positions.len();
            let run = Runs::filling(device, len, fewest).run.min(MAX_ITEM_POSITIONS);
            let runs = Runs::with_length(device, len, run.max(len.div_ceil(Self::MAX_TOTALS)));
            self.totals = totals(runs.count);
            let Command { .. } = self.on_runs(h, stage, positions.start, runs);
        }
        Ok(self.totals)
    }

    fn shares(
        device: &Device,
        &Range { start, end }: &Range<usize>,
        fewest: usize,
        batch: usize,
    ) -> Shares {
        let (len, units) = (end - start, device.max_compute_units().max(1));
        // One wave ends sooner than several short ones. The cost of a long input's positions evens out over more.
        let groups_per_unit = if len <= units * UNIT_THREADS * ONE_WAVE_POSITIONS {
            UNIT_THREADS / GROUP
        } else {
            GROUPS_PER_UNIT
        };
        // Batches must leave enough items to fill the device.
        let is_long = len / batch >= units * UNIT_THREADS / 4 || fewest > 1;
        let is_batched = is_long && start.is_multiple_of(batch);
        // One group reduces the totals of a launch, unless they are very many.
        let each =
            len.div_ceil(units * groups_per_unit * GROUP).max(fewest.min(len.div_ceil(GROUP)));
        let each = each.clamp(1, MAX_ITEM_POSITIONS).max(len.div_ceil(Self::MAX_TOTALS * GROUP));
        let each = if is_batched { each.next_multiple_of(batch) } else { each };
        Shares { start, end, groups: len.div_ceil(each * GROUP).max(1), each, is_batched }
    }

    /// A sub-group takes consecutive positions. In each round its lanes take `N` each. Unless the operation
    /// commutes, they then combine them.
    fn on_tiles<'h, S: Values<T>, const N: usize>(
        self,
        h: Handler<'h>,
        stage: S,
        shares: Shares,
    ) -> Command<'h> {
        h.parallel_for(NdRange::new(shares.groups * GROUP, GROUP), move |it| {
            let (Monoid { identity, op, commutes }, lanes) = (self.monoid, it.sub_group());
            let across_lanes = |own| if commutes { own } else { lanes.reduce(own, op) };
            let (lane, width) = (lanes.lane(), lanes.max_size());
            let first_item = (it.group_id().wrapping_mul(GROUP))
                .wrapping_add(lanes.group_id().wrapping_mul(width));
            let mut at = shares.start.wrapping_add(first_item.wrapping_mul(shares.each));
            let end = shares.end.min(stage.source().len());
            let mut left = end.saturating_sub(at).min(width.wrapping_mul(shares.each));
            let (mut total, round) = (identity, width.wrapping_mul(N));
            while N > 1 && shares.is_batched && left >= round {
                let (first, mut own) = ((at / N).wrapping_add(lane).wrapping_mul(N), identity);
                let position = |index| first.wrapping_add(index);
                // SAFETY: these positions are before the end, and are this lane's alone.
                unsafe { visit_batch::<S, N>(&stage, position, |_, item| own = op(own, item)) };
                total = op(total, across_lanes(own));
                (at, left) = (at.wrapping_add(round), left.wrapping_sub(round));
            }
            while left > 0 {
                let mut own = identity;
                if lane < left {
                    // SAFETY: as above.
                    own = unsafe { items_at(&stage, at.wrapping_add(lane)) }.fold(own, |_, it| it);
                }
                total = op(total, across_lanes(own));
                (at, left) = (at.wrapping_add(width), left.saturating_sub(width));
            }
            let total = it.group().reduce(if commutes || lane == 0 { total } else { identity }, op);
            if it.local_id() == 0 {
                // SAFETY: each group is one part.
                unsafe { self.leave(it.group_id(), total) };
            }
        })
    }

    fn on_runs<'h>(
        self,
        h: Handler<'h>,
        stage: impl Values<T>,
        start: usize,
        runs: Runs,
    ) -> Command<'h> {
        h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            let (Monoid { identity, op, .. }, own) = (self.monoid, runs.positions(it.global_id()));
            let own = start.saturating_add(own.start)..start.saturating_add(own.end);
            // SAFETY: each item has its own run, and is one part.
            unsafe { self.leave(it.global_id(), fold_run(&stage, own, identity, op)) };
        })
    }

    /// # Safety
    /// It is called once for each part of the launch.
    #[inline]
    unsafe fn leave(&self, part: usize, total: T) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.totals.len() {
                0 => self.result.set_if_within(0, (self.finish)(total)),
                _ => self.totals.set_if_within(part, total),
            }
        }
    }
}

/// How many positions a lane takes in a round: enough for two of the widest loads, and more if its total
/// is slow to exchange.
const fn batch_of<S: Stage, T>() -> usize {
    match bytes_of::<S, ()>() {
        0..=2 => 16,
        3..=4 if size_of::<T>() > 8 => 16,
        3..=8 => 8,
        9..=32 => 4,
        _ => 1,
    }
}
