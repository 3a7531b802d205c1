//! Combines the values of equal keys.
//!
//! A GPU updates the map for each pair. Cores would take turns to own its cache lines, so on a CPU each run combines
//! its pairs in a table in work-group memory, and moves them to the map when that is full.

use super::bulk::check_apart;
use super::chains::Writing;
use super::slots::{Shape, word};
use super::{HashMap, MapWrite};
use crate::algorithms::batches::pipelined;
use crate::iter::kernels::Values;
use crate::iter::kernels::visit::{expect_runs, fold_run};
use crate::iter::stage::Stage;
use crate::iter::with::{Lender, Unbranded};
use crate::iter::{Chain, Iter};
use crate::tiling::partition::prefers_tiles;
use crate::{
    Aspect, Atomic, AtomicElement, Command, Device, Element, Handler, Local, NdRange, PodElement,
    Queue, Result, unroll,
};

const NAME: &str = "HashMap::aggregate";

/// A table's slots for each entry. At so low a load, few probes mispredict a branch.
const SLOTS_PER_ENTRY: usize = 4;

/// The fewest positions that are worth a table of their own.
const MIN_RUN: usize = 4096;

pub(super) fn aggregate<C, K: PodElement, V: AtomicElement>(
    queue: &Queue,
    mut map: HashMap<K, V>,
    pairs: Iter<'_, C>,
    update: impl Fn(Atomic<'_, V>, V) + Element,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = (K, V)>,
{
    check_apart(NAME, &map, &pairs)?;
    let device = queue.device();
    if prefers_tiles(device)? || size_of::<V>() == 8 && !device.has(Aspect::LocalAtomic64) {
        return pairs
            .with(&mut map)
            .for_each(move |((key, value), map)| update(map.entry(key), value));
    }
    pairs.consume(|queue, chain, length| {
        let submitted = queue.submit_chain(C::Stage::name().or(Some(NAME)), |h| {
            let stage = chain.bind(queue, &h)?;
            Ok(in_runs(h, device, (stage, length.most), &Writing(map.share()), update))
        });
        submitted.map(drop)
    })
}

fn in_runs<'h, K: PodElement, V: AtomicElement>(
    h: Handler<'h>,
    device: &Device,
    (stage, len): (impl Values<(K, V)>, usize),
    map: &Writing<K, V>,
    update: impl Fn(Atomic<'_, V>, V) + Element,
) -> Command<'h> {
    let (shape, cores) = (map.0.shape, device.max_compute_units().max(1));
    // An eighth is left for alignment, and for the chain's own use.
    let room = device.local_mem_size() / 8 * 7 / Table::<K, V>::ENTRY_BYTES;
    let entries = room.min(shape.slots() as usize).min(len).clamp(1, u16::MAX.into());
    // Each run ends by moving its table, so a core has several only if they are far longer than that.
    let runs_per_core = (len / cores / (16 * entries)).clamp(1, 8);
    let run = len.div_ceil(cores * runs_per_core).max(MIN_RUN);
    let table = Table {
        slots: h.local(SLOTS_PER_ENTRY * entries),
        keys: h.local(entries),
        values: h.local(entries),
        shape,
    };
    let map = map.bind(&h);
    h.parallel_for(NdRange::new(len.div_ceil(run).max(1), 1), move |it| {
        expect_runs();
        let (start, map) = (it.global_id() * run, map.lend());
        let add = |mut used, (key, value)| {
            if used == table.keys.len() {
                table.move_to(map, used, update);
                table.clear();
                used = 0;
            }
            table.add(used, key, value, update)
        };
        table.clear();
        // SAFETY: each item has its own run.
        let used = unsafe { fold_run(&stage, start..start.saturating_add(run), 0, add) };
        table.move_to(map, used, update);
    })
}

/// One work-item's hash table, with linear probing. Its entries are in the order of their keys' first pairs.
#[derive(Clone, Copy)]
struct Table<'h, K, V> {
    /// One more than the index of an entry, or zero.
    slots: Local<'h, u16>,
    keys: Local<'h, K>,
    values: Local<'h, V>,
    shape: Shape<K, V>,
}

impl<K: PodElement, V: AtomicElement> Table<'_, K, V> {
    const ENTRY_BYTES: usize = SLOTS_PER_ENTRY * size_of::<u16>() + size_of::<K>() + size_of::<V>();

    #[inline]
    fn clear(self) {
        (0..self.slots.len()).for_each(|slot| self.slots.set(slot, 0));
    }

    /// Adds a pair to the entries that are `used`, which are not all, and returns their new number.
    #[inline]
    fn add(self, used: usize, key: K, value: V, update: impl Fn(Atomic<'_, V>, V)) -> usize {
        let slots = self.slots.len();
        let mut slot = (self.shape.hash(key) as usize).wrapping_mul(slots) >> 32;
        while let Some(entry) = usize::from(self.slots.get(slot)).checked_sub(1) {
            let (found, mut is_equal) = (self.keys.get(entry), true);
            unroll(Shape::<K, V>::TAG + 1, |index| {
                is_equal &= word(found, index) == word(key, index)
            });
            if is_equal {
                update(self.values.atomic(entry), value);
                return used;
            }
            slot = if slot + 1 == slots { 0 } else { slot + 1 };
        }
        self.slots.set(slot, used as u16 + 1);
        self.keys.set(used, key);
        self.values.set(used, value);
        used + 1
    }

    #[inline]
    fn move_to(self, map: MapWrite<'_, K, V>, used: usize, update: impl Fn(Atomic<'_, V>, V)) {
        pipelined(
            0..used,
            |entry| map.prefetch(self.keys.get(entry), 2),
            |entry, ()| update(map.entry(self.keys.get(entry)), self.values.get(entry)),
        );
    }
}
