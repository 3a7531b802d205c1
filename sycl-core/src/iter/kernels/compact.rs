//! Stores the items of a chain that drops or adds some, in their order. The chain runs once.
//!
//! Tiles that can [look back](crate::tiling::lookback) write straight to the output. All else goes through
//! a [pool](super::pool).

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Values;
use super::pool::{Appender, Blocks, Pool};
use super::tiles::{MAX_TILED_BYTES, Tiles, slots_for};
use super::visit::{bytes_of, expect_runs, items_at};
use crate::iter::chain::Chain;
use crate::iter::memory::Source;
use crate::iter::output::{Output, Slots};
use crate::iter::stage::{Arity, Stage, has_inner_loops};
use crate::tiling::lookback::{TilePrefix, index_in_tile, is_single_pass};
use crate::tiling::partition::{CHUNK, GROUP, MAX_COUNTABLE, Runs, takes_tiles};
use crate::tiling::words::{self, SharedWords, words_of};
use crate::{Buffer, Command, Device, Element, Event, Handler, Queue, Result, unroll};

/// A larger item fills enough of a cache line to be stored straight from its registers.
const MAX_PACKED_WORDS: usize = 4;

/// A larger item is stored only if it is kept.
const MAX_SPECULATED_BYTES: usize = 16;

/// Copies the items of these positions to the start of `output`, as far as that reaches, and sets `count`
/// to their number. If that is more than `capacity`, some of them may be missing. `positions` starts at a multiple of [`CHUNK`].
pub(crate) fn compact<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    positions: Range<usize>,
    capacity: usize,
    output: &Output<T>,
    count: &Output<usize>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let (device, len, mut pool) = (queue.device(), positions.len(), None);
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = chain.bind(queue, &h)?;
        if const { bytes_of::<C::Stage, T>() <= MAX_TILED_BYTES && !has_inner_loops::<C::Stage>() }
            && takes_tiles(device, 4 * GROUP * CHUNK * MAX_PACKED_WORDS.min(2 * words_of::<T>()))?
            && len <= MAX_COUNTABLE
            && (is_single_pass(device, len) || len <= capacity)
        {
            let (kernel, pool) = (OnTiles { stage, output, count }, &mut pool);
            return Ok(match const { slots_for(bytes_of::<C::Stage, T>(), 16) } {
                16 => kernel.launch::<16>(h, device, positions, pool),
                8 => kernel.launch::<8>(h, device, positions, pool),
                _ => kernel.launch::<4>(h, device, positions, pool),
            });
        }
        let runs = Runs::filling(device, len, 1);
        let most = if <C::Stage as Stage>::Arity::EXPANDS { usize::MAX } else { len };
        let pool = pool.insert(Pool::shared(device, runs.count, capacity.min(most)));
        output.check_apart(&h);
        count.check_apart(&h);
        Ok(on_runs(h, stage, positions.start, runs, pool))
    })?;
    pool.map_or(Ok(()), |pool| pool.gather(queue, output, count))
}

/// Submits a command that fails, and so spoils both buffers, if `count` is more than `output` holds.
pub(crate) fn check_room<T: Element>(
    queue: &Queue,
    consumer: &'static str,
    output: &Buffer<T>,
    count: &Buffer<usize>,
) -> Result<Event> {
    queue.submit_chain(Some(consumer), |h| {
        let room = Output::keeping(output).bind(&h).len();
        let count = h.write(count);
        Ok(compare(h, count, room))
    })
}

/// It is inline so that only a program that calls it has its kernel.
#[inline]
fn compare<'h>(h: Handler<'h>, count: crate::Write<'h, usize>, room: usize) -> Command<'h> {
    h.parallel_for(1, move |_| {
        let count = count.get(0);
        assert!(count <= room, "the chain has {count} items, but the output has room for {room}");
    })
}

fn on_runs<'h, T: Element, S: Values<T>>(
    h: Handler<'h>,
    stage: S,
    start: usize,
    runs: Runs,
    pool: &Pool<T>,
) -> Command<'h> {
    let (blocks, taken) = (pool.bind(&h), pool.counter(&h));
    h.parallel_for(runs.launch(), move |it| {
        expect_runs();
        let own = runs.positions(it.global_id());
        let mut at = start.saturating_add(own.start);
        let end = start.saturating_add(own.end).min(stage.source().len());
        // SAFETY: each item is one producer.
        let mut appender = unsafe { Appender::new(blocks, taken, it.global_id()) };
        while at < end {
            // SAFETY: the position is in bounds, and in this item's own run.
            let items = unsafe { items_at(&stage, at) };
            if const { S::Arity::EXPANDS || size_of::<T>() > MAX_SPECULATED_BYTES } {
                items.for_each(|item| appender.push(Some(item)));
            } else {
                appender.push(items.fold(None, |_, item| Some(item)));
            }
            at = at.wrapping_add(1);
        }
        appender.finish();
    })
}

struct OnTiles<'a, S, T> {
    stage: S,
    output: &'a Output<T>,
    count: &'a Output<usize>,
}

impl<T: Element, S: Values<T>> OnTiles<'_, S, T> {
    /// Each sub-group compacts its items in work-group memory, so that its stores are coalesced.
    fn launch<'h, const N: usize>(
        self,
        h: Handler<'h>,
        device: &Device,
        positions: Range<usize>,
        pool: &mut Option<Pool<T>>,
    ) -> Command<'h> {
        /// The chunks that go through work-group memory together. More would lower occupancy.
        const fn batch(slots: usize) -> usize {
            (slots / CHUNK).div_ceil(2)
        }
        let (stage, tiles) = (self.stage, Tiles::<N>::of(device, positions));
        let (blocks, count) = match is_single_pass(device, tiles.count) {
            true => (Blocks::direct(self.output.bind(&h)), self.count.bind(&h)),
            false => {
                self.output.check_apart(&h);
                self.count.check_apart(&h);
                (pool.insert(Pool::divided(tiles.count, tiles.size)).bind(&h), Slots::NONE)
            }
        };
        let prefix = TilePrefix::new(&h, device, tiles.count);
        let words = if words_of::<T>() <= MAX_PACKED_WORDS { words_of::<T>() } else { 0 };
        let packed = SharedWords(h.local(words * GROUP * batch(N) * CHUNK));
        h.parallel_for(tiles.launch(), move |it| {
            let (tile, lanes) = (prefix.take_tile(&it), it.sub_group());
            let (mut values, mut kept) = ([MaybeUninit::<T>::uninit(); N], 0u32);
            // SAFETY: each group has taken its own tile.
            unsafe {
                tiles.visit(&it, tile, &stage, |slot, item| {
                    values[slot] = MaybeUninit::new(item);
                    kept |= 1u32.wrapping_shl(slot as u32);
                });
            }

            // One scan serves all chunks, whose counts are packed in one word.
            let mut counts = 0u64;
            unroll(N / CHUNK, |chunk| {
                counts |= u64::from((kept >> (CHUNK * chunk) & 0xf).count_ones()) << (16 * chunk);
            });
            let earlier = lanes.exclusive_scan(counts, 0, u64::wrapping_add);
            let totals =
                lanes.broadcast(earlier.wrapping_add(counts), lanes.size().wrapping_sub(1));
            let of_chunk = |counts: u64, chunk: usize| u32::from((counts >> (16 * chunk)) as u16);
            let mut total = 0u32;
            unroll(N / CHUNK, |chunk| total = total.wrapping_add(of_chunk(totals, chunk)));

            let base = tile.wrapping_mul(blocks.block) as u32;
            let before = prefix.before(&it, tile, total, 0, u32::wrapping_add);
            let mut end = base.wrapping_add(before);
            // SAFETY: the scan gives each item that is kept its own place, and only those are stored.
            let store = |at: u32, value| unsafe { blocks.items.set_if_within(at as usize, value) };
            let first = index_in_tile(&it, batch(N), 0)
                .wrapping_sub(lanes.lane())
                .wrapping_mul(CHUNK) as u32;
            let (width, room) = (lanes.max_size() as u32, const { GROUP * batch(N) * CHUNK });
            unroll(N / CHUNK / const { batch(N) }, |round| {
                let start = end;
                // The remainder changes nothing, but makes the bounds plain.
                let place = |at: u32, word: usize| {
                    word * room + first.wrapping_sub(start).wrapping_add(at) as usize % room
                };
                unroll(const { batch(N) }, |chunk| {
                    let chunk = round * const { batch(N) } + chunk;
                    let mut next = end.wrapping_add(of_chunk(earlier, chunk));
                    unroll(CHUNK, |index| {
                        let slot = CHUNK * chunk + index;
                        if kept & 1 << slot != 0 {
                            if const { words_of::<T>() <= MAX_PACKED_WORDS } {
                                words::split(values[slot], |word, bits| {
                                    // SAFETY: the place is in bounds, and is this item's alone.
                                    unsafe { packed.set(place(next, word), bits) }
                                });
                            } else {
                                store(next, values[slot]);
                            }
                            next = next.wrapping_add(1);
                        }
                    });
                    end = end.wrapping_add(of_chunk(totals, chunk));
                });
                if const { words_of::<T>() <= MAX_PACKED_WORDS } {
                    lanes.barrier();
                    let mut at = (start & width.wrapping_neg()).wrapping_add(lanes.lane() as u32);
                    while at < end {
                        if at >= start {
                            // SAFETY: some lane has set these words before the barrier.
                            store(at, words::join(|word| unsafe { packed.get(place(at, word)) }));
                        }
                        at = at.wrapping_add(width);
                    }
                    lanes.barrier();
                }
            });
            if it.local_id() == GROUP - 1 {
                let through = before.wrapping_add(total) as usize;
                // SAFETY: this is one item of each tile, and only the last tile sets the count.
                unsafe {
                    blocks.own(tile, through);
                    count.set_if_within(
                        it.group_range().wrapping_sub(1).wrapping_sub(tile),
                        through,
                    );
                }
            }
        })
    }
}
