//! Scans and reductions by key in one pass over tiles.
//!
//! A tile finds the first item of each group, and then does a [segmented scan](crate::tiling::segmented). It needs the
//! key before its first. If that comes from a closure or may be overwritten, the tile before publishes it as soon as it is
//! loaded. Otherwise it is read again.

use std::mem::MaybeUninit;

use super::{Pairs, ReduceByKey, Same, ScanByKey};
use crate::iter::kernels::pack::{Packer, Ranks, packed_words};
use crate::iter::kernels::tiles::Tiles;
use crate::iter::kernels::visit::{items_at, unroll_if_short};
use crate::iter::kernels::{Monoid, Op, Scan};
use crate::iter::memory::{Source, unrolled};
use crate::tiling::lookback::{Published, SUB_GROUPS, TilePrefix, is_last_lane};
use crate::tiling::partition::GROUP;
use crate::tiling::segmented::{Carry, Scanned, scan_tile, shifted};
use crate::tiling::words::{self, words_of};
use crate::{Element, Handler, Local, NdItem, unroll};

/// The work-group memory that suffices for either kernel.
pub(super) const fn local_bytes<K, V: Element>() -> usize {
    Packer::<4>::bytes(4) + 4 * (SUB_GROUPS + 1) * words_of::<K>() + TilePrefix::<Carry<V>>::BYTES
}

/// A work-item's slots.
struct Loaded<K: Copy, V: Copy, const N: usize> {
    keys: [MaybeUninit<K>; N],
    values: [MaybeUninit<V>; N],
    /// A bit for each slot that has an item, and for each of those that starts a group.
    used: u32,
    heads: u32,
}

/// Gives each sub-group the key before its first.
#[derive(Clone, Copy)]
struct Neighbours<'h, K> {
    of_tiles: Published<'h, K>,
    /// The key before each sub-group and after the last, and then whether the first of these is there.
    of_sub_groups: Local<'h, u32>,
    is_in_place: bool,
}

impl<'h, K: Element> Neighbours<'h, K> {
    const HAS_FIRST: usize = (SUB_GROUPS + 1) * words_of::<K>();

    fn new<T: Element>(
        h: &Handler<'h>,
        tiles: usize,
        is_in_place: bool,
    ) -> (TilePrefix<'h, T>, Self) {
        let (prefix, of_tiles) = TilePrefix::with_edges(h, tiles, tiles > 1);
        (prefix, Self { of_tiles, of_sub_groups: h.local(Self::HAS_FIRST + 1), is_in_place })
    }

    /// Loads a tile, and finds its heads. If the launch fails meanwhile, the tile's first item counts as one.
    ///
    /// # Safety
    /// The whole group calls it, with the tile that it has taken.
    #[inline]
    unsafe fn load<V: Element, S: Pairs<K, V>, const N: usize>(
        &self,
        it: &NdItem<'_>,
        (tiles, tile): (Tiles<N>, usize),
        stage: &S,
        same: impl Same<K>,
    ) -> Loaded<K, V, N> {
        let (lanes, len) = (it.sub_group(), tiles.len_in(stage));
        let (start, rereads) = (tile.wrapping_mul(tiles.size), S::IS_PURE && !self.is_in_place);
        let (follows, mut key) = (tile > 0 && start < len, None);
        if rereads && follows && lanes.group_id() == 0 {
            // SAFETY: it is in bounds, and nothing changes it.
            key = unsafe { items_at(stage, start.wrapping_sub(1)) }.next().map(|(key, _)| key);
        }
        let (mut keys, mut values, mut used) =
            ([MaybeUninit::uninit(); N], [MaybeUninit::uninit(); N], 0);
        // SAFETY: the caller's promise.
        unsafe {
            tiles.visit(it, tile, stage, |slot, (key, value)| {
                (keys[slot], values[slot]) = (MaybeUninit::new(key), MaybeUninit::new(value));
                used |= 1u32.wrapping_shl(slot as u32);
            });
        }
        let word =
            |sub_group: usize, index: usize| sub_group.min(SUB_GROUPS) * words_of::<K>() + index;
        let sub_group = lanes.group_id();
        if is_last_lane(it) {
            words::split(keys[N - 1], |index, bits| {
                self.of_sub_groups.set(word(sub_group + 1, index), bits)
            });
        }
        if !rereads && it.local_id() == GROUP - 1 && start.wrapping_add(tiles.size) < len {
            // SAFETY: the next tile has an item, so this one is full.
            self.of_tiles.set(tile, unsafe { keys[N - 1].assume_init() });
        }
        if sub_group == 0 {
            if !rereads && follows {
                key = self.of_tiles.wait_for(it, tile.wrapping_sub(1));
            }
            if is_last_lane(it) {
                self.of_sub_groups.set(Self::HAS_FIRST, key.is_some().into());
                let key = key.map_or(MaybeUninit::uninit(), MaybeUninit::new);
                words::split(key, |index, bits| self.of_sub_groups.set(index, bits));
            }
        }
        it.barrier();
        let first = words::join(|index| self.of_sub_groups.get(word(sub_group, index)));
        let has_first = self.of_sub_groups.get(Self::HAS_FIRST) != 0;

        let earlier = shifted(it, &keys, first);
        let mut heads = u32::from(!has_first && it.local_id() == 0) & used;
        let compared = used & !heads;
        unroll_if_short(N, |slot| {
            let bit = 1u32.wrapping_shl(slot as u32);
            // SAFETY: a slot that is compared has an item, and so has the position before it.
            let is_same =
                || unsafe { same(earlier[slot].assume_init_ref(), keys[slot].assume_init_ref()) };
            if compared & bit != 0 && !is_same() {
                heads |= bit;
            }
        });
        Loaded { keys, values, used, heads }
    }
}

pub(super) fn scan<K: Element, V: Element, const N: usize>(
    h: Handler<'_>,
    stage: impl Pairs<K, V>,
    ScanByKey { same, scan, output, count }: ScanByKey<V, impl Same<K>, impl Scan<V>>,
    is_in_place: bool,
) {
    let tiles = Tiles::<N>::dense(0..output.len());
    let (prefix, neighbours) = Neighbours::new(&h, tiles.count, is_in_place);
    let _ = h.parallel_for(tiles.launch(), move |it| {
        let (Monoid { identity, op, .. }, is_inclusive) = (scan.monoid(), scan.is_inclusive());
        // SAFETY: no two items use one element of a buffer, unless a fence orders them.
        let tile = unsafe { prefix.take_tile(&it) };
        let exclusive = (!is_inclusive).then_some((identity, 0));
        // SAFETY: each group has taken its own tile, which is within the output. Slots that have no item come last,
        // and are not stored. One item of the launch sets the count.
        unsafe {
            let Loaded { values, used, heads, .. } =
                neighbours.load(&it, (tiles, tile), &stage, same);
            let values = scan_tile(&it, (&prefix, tile), values, heads | !used, op, exclusive);
            let Some(values) = values else { return };
            tiles.store(&it, tile, tiles.len_in(&stage), &values, output.as_uninit());
            count.set_if_within(it.global_id(), stage.source().len());
        }
    });
}

/// Each head stores its key, and the total of the group before it.
pub(super) fn reduce<K: Element, V: Element, const N: usize>(
    h: Handler<'_>,
    stage: impl Pairs<K, V>,
    len: usize,
    kernel: ReduceByKey<K, V, impl Same<K>, impl Op<V>>,
    is_in_place: bool,
) {
    let tiles = Tiles::<N>::dense(0..len);
    let (prefix, neighbours) = Neighbours::new(&h, tiles.count, is_in_place);
    let packer = Packer::<N>::new(&h, packed_words::<(MaybeUninit<K>, MaybeUninit<V>)>());
    let _ = h.parallel_for(tiles.launch(), move |it| {
        // SAFETY: no two items use one element of a buffer, unless a fence orders them.
        let tile = unsafe { prefix.take_tile(&it) };
        let ReduceByKey { same, op, count, .. } = kernel;
        let (out_keys, out_values) = (kernel.keys.as_uninit(), kernel.values.as_uninit());
        // SAFETY: each group has taken its own tile. Slots that have no item come last, and count as heads. The scan
        // gives each head its own place, which is no later than its position. One slot has the last position.
        unsafe {
            let Loaded { keys, values, used, heads } =
                neighbours.load(&it, (tiles, tile), &stage, same);
            let ranks = Ranks::<N>::of(it.sub_group(), heads);
            let scanned = Scanned::of(&it, values, heads | !used, op);
            let own = Carry::new(ranks.total().max(scanned.has_head.into()), scanned.total);
            let monoid = (Carry::EMPTY, move |a: Carry<V>, b| a.then(b, op));
            let before = prefix.before_with::<true>(&it, tile, own, monoid, is_in_place, |_| false);
            let Some(before) = before else { return };
            let totals = scanned.after(before.total, op);

            if ranks.total() > 0 {
                let earlier = shifted(&it, &totals, before.total);
                let pairs = unrolled(|slot| MaybeUninit::new((keys[slot], earlier[slot])));
                packer.store(&it, &ranks, &pairs, before.heads(), |at, pair| {
                    let (key, total) = pair.assume_init();
                    out_keys.set_if_within(at as usize, key);
                    out_values.set_if_within((at as usize).wrapping_sub(1), total);
                });
            }

            let len = tiles.len_in(&stage);
            if len == 0 {
                count.set_if_within(it.global_id(), 0);
            } else if tile == len.wrapping_sub(1) / (GROUP * N) {
                let groups = before.heads().wrapping_add(ranks.total()) as usize;
                let last = used & !Tiles::<N>::below(&it, tile, len.wrapping_sub(1));
                let mut total = totals[0];
                unroll(N, |slot| total = if last & 1 << slot != 0 { totals[slot] } else { total });
                if last != 0 {
                    out_values.set_if_within(groups.wrapping_sub(1), total);
                    count.set_if_within(0, groups);
                }
            }
        }
    });
}
