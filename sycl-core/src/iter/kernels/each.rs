//! The consumers whose positions do not depend on each other.

use std::mem::MaybeUninit;

use super::Values;
use super::visit::{bytes_of, expect_runs, fold_run, items_at, unroll_if_short, visit_chunks};
use crate::iter::chain::{Chain, Length};
use crate::iter::in_place::Aliased;
use crate::iter::memory::Source;
use crate::iter::output::{Output, Slots};
use crate::iter::stage::{One, Stage, has_inner_loops};
use crate::tiling::partition::{CHUNK, Runs, prefers_tiles};
use crate::{Aspect, Command, Device, Element, Event, Handler, Queue, Result};

/// A larger item is enough bytes in flight for a work-item.
const MAX_CHUNKED_BYTES: usize = 16;

/// Runs `chain` for its effects.
pub(crate) fn for_each<C: Chain>(queue: &Queue, chain: &mut C, length: Length) -> Result<Event> {
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = chain.bind(queue, &h)?;
        Ok(launch(h, queue.device(), stage, length, Discard))
    })
}

/// Stores the item of each position at the same place in `output`, as far as that reaches. `count` gets
/// the length, if that is on the device or `COUNTS`.
pub(crate) fn store<C, T: Element, const COUNTS: bool>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
    output: &Output<T>,
    count: Option<&Output<usize>>,
) -> Result<Event>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    assert!(!length.is_exact || length.most <= output.buffer.len(), "the items fit the output");
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = chain.bind(queue, &h)?;
        let count = count.map_or(Slots::NONE, |count| count.bind(&h));
        let store = Store::<T, COUNTS> { output: output.bind(&h), count };
        Ok(launch(h, queue.device(), stage, length, store))
    })
}

/// As [`store`], into an output that may be [in place](Output::in_place).
pub(crate) fn store_in_place<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
    output: &Output<T>,
    count: Option<&Output<usize>>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T, Stage: Stage<Arity = One>>,
{
    assert!(!length.is_exact || length.most <= output.buffer.len(), "the items fit the output");
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = Aliased(chain.bind(queue, &h)?);
        let count = count.map_or(Slots::NONE, |count| count.bind(&h));
        let store = Store::<T, false> { output: output.bind(&h), count };
        if const { bytes_of::<C::Stage, T>() <= MAX_CHUNKED_BYTES && !has_inner_loops::<C::Stage>() }
            && prefers_tiles(queue.device())?
        {
            return Ok(in_chunks(h, stage, length, store));
        }
        Ok(launch(h, queue.device(), stage, length, store))
    })?;
    Ok(())
}

/// The compiler cannot move a load above a store that may alias it, so each item loads a chunk first.
fn in_chunks<'h, T: Element, S: Values<T>>(
    h: Handler<'h>,
    stage: S,
    length: Length,
    Store { output, count }: Store<T, false>,
) -> Command<'h> {
    h.parallel_for(length.most.div_ceil(CHUNK).max(1), move |chunk| {
        let (len, first) = (stage.source().len(), CHUNK * chunk);
        // SAFETY: each item has its own positions, which are in the source and in the output. Each has one item.
        unsafe {
            if S::Source::IS_COUNTED {
                count.set_if_within(chunk, len);
            }
            let len = len.min(output.len());
            if chunk < len / CHUNK {
                let mut items = [MaybeUninit::uninit(); CHUNK];
                visit_chunks::<S, CHUNK, CHUNK>(
                    &stage,
                    |_| chunk,
                    |index, item| _ = items[index].write(item),
                );
                return output.as_uninit().set_chunk(chunk, items);
            }
            unroll_if_short(CHUNK, |index| {
                let at = first.wrapping_add(index);
                if at < len {
                    items_at(&stage, at).for_each(|item| output.set(at, item));
                }
            });
        }
    })
}

/// What becomes of the items of `S`.
trait Sink<S: Stage>: Copy + Send + Sync + 'static {
    /// Whether the kernel must look at the length, to check it or to store it.
    const NEEDS_LEN: bool = S::Source::IS_COUNTED;

    /// # Safety
    /// One item of the launch calls it.
    unsafe fn set_len(&self, _len: usize) {}

    /// # Safety
    /// No other work-item has this position.
    unsafe fn take(&self, _position: usize, _item: S::Item<'_>) {}
}

#[derive(Clone, Copy)]
struct Discard;

impl<S: Stage> Sink<S> for Discard {}

#[derive(Clone, Copy)]
struct Store<T, const COUNTS: bool> {
    output: Slots<T>,
    count: Slots<usize>,
}

impl<T: Element, S: Values<T>, const COUNTS: bool> Sink<S> for Store<T, COUNTS> {
    const NEEDS_LEN: bool = COUNTS || S::Source::IS_COUNTED;

    #[inline]
    unsafe fn set_len(&self, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.count.set_if_within(0, len) }
    }

    #[inline]
    unsafe fn take(&self, position: usize, item: T) {
        if !S::Source::IS_COUNTED || position < self.output.len() {
            // SAFETY: the caller's promise, and `store` has checked a length that the host knows.
            unsafe { self.output.set(position, item) }
        }
    }
}

fn launch<'h, S: Stage, K: Sink<S>>(
    h: Handler<'h>,
    device: &Device,
    stage: S,
    length: Length,
    sink: K,
) -> Command<'h> {
    if const { has_inner_loops::<S>() } {
        return in_runs(h, device, stage, length, sink);
    }
    h.parallel_for(length.most.max(K::NEEDS_LEN.into()), move |at| {
        // SAFETY: each item has its own position. The extent of the launch is the length, unless that is
        // tested here.
        unsafe {
            if const { K::NEEDS_LEN } {
                let len = stage.source().len();
                if at == 0 {
                    sink.set_len(len);
                }
                if at >= len {
                    return;
                }
            }
            items_at(&stage, at).for_each(|item| sink.take(at, item));
        }
    })
}

fn in_runs<'h, S: Stage, K: Sink<S>>(
    h: Handler<'h>,
    device: &Device,
    stage: S,
    length: Length,
    sink: K,
) -> Command<'h> {
    let runs = match device.has(Aspect::Gpu) {
        true => Runs::with_length(device, length.most, 1),
        false => Runs::filling(device, length.most, 1),
    };
    h.parallel_for(runs.launch(), move |it| {
        expect_runs();
        let positions = runs.positions(it.global_id());
        // SAFETY: each item has its own run. Only a stage with one item for each position is stored.
        unsafe {
            if K::NEEDS_LEN && it.global_id() == 0 {
                sink.set_len(stage.source().len());
            }
            fold_run(&stage, positions.clone(), positions.start, |at, item| {
                sink.take(at, item);
                at.wrapping_add(1)
            });
        }
    })
}
