//! Inserts or finds all the items of an input. A CPU takes them in batches, whose slots it prefetches.

use super::chains::{ReadBound, Reading, WriteBound, Writing};
use super::slots::Shape;
use super::{HashMap, MapRead, MapWrite};
use crate::algorithms::batches::{self, BATCH, Work};
use crate::algorithms::store;
use crate::error::error;
use crate::iter::{Chain, Iter};
use crate::tiling::partition::prefers_tiles;
use crate::{AsView, Aspect, Element, PodElement, Queue, Result};

/// Refuses `pairs` for a `method` of `map` that come from that map.
pub(super) fn check_apart<K, V>(
    method: &str,
    map: &HashMap<K, V>,
    pairs: &Iter<'_, impl Chain>,
) -> Result<()> {
    if !pairs.overlaps(&map.words) {
        return Ok(());
    }
    Err(error!(
        InvalidAccess,
        "the pairs of `{method}` come from a chain that uses the same map: `collect` them first"
    ))
}

pub(super) fn extend<C, K: PodElement, V: PodElement>(
    queue: &Queue,
    mut map: HashMap<K, V>,
    pairs: Iter<'_, C>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = (K, V)>,
{
    const NAME: &str = "HashMap::extend";
    check_apart(NAME, &map, &pairs)?;
    let device = queue.device();
    if const { batches::suit::<C>() } && !prefers_tiles(device)? {
        return batches::for_each(NAME, pairs, &Writing(map), Insert);
    }
    let default = map.default;
    let pairs = pairs.with(&mut map);
    if const { Shape::<K, V>::HAS_DOUBLE_WORDS } && device.has(Aspect::Atomic64) {
        return pairs
            .for_each(move |((key, value), map)| map.insert_by_double_words(key, value, default));
    }
    pairs.for_each(|((key, value), map)| map.insert_unread(key, value))
}

#[derive(Clone, Copy)]
struct Insert;

impl<K: PodElement, V: PodElement> Work<(K, V), WriteBound<K, V>> for Insert {
    type Found = ();
    type Output = ();

    #[inline]
    fn start(&mut self, map: MapWrite<'_, K, V>, batch: &[(K, V); BATCH]) -> [(); BATCH] {
        batch.iter().for_each(|&(key, _)| map.prefetch(key, 2));
        [(); BATCH]
    }

    #[inline]
    fn finish(&self, map: MapWrite<'_, K, V>, (key, value): (K, V), (): ()) {
        map.insert_unread(key, value);
    }
}

pub(super) fn get_each<C, K: PodElement, V: PodElement, U: Element>(
    queue: &Queue,
    map: &HashMap<K, V>,
    keys: Iter<'_, C>,
    output: &impl AsView<Element = U>,
    f: impl Fn(Option<V>) -> U + Element,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = K>,
{
    const NAME: &str = "HashMap::get_each";
    if const { batches::suit::<C>() } && !prefers_tiles(queue.device())? {
        return batches::store(NAME, keys, &Reading(map.share()), output, Get(f));
    }
    store::items(NAME, keys.with(map).map(move |(key, map)| f(map.get(key))), output)
}

#[derive(Clone, Copy)]
struct Get<F>(F);

impl<K: PodElement, V: PodElement, U: Element, F> Work<K, ReadBound<K, V>> for Get<F>
where
    F: Fn(Option<V>) -> U + Element,
{
    type Found = ();
    type Output = U;

    #[inline]
    fn start(&mut self, map: MapRead<'_, K, V>, keys: &[K; BATCH]) -> [(); BATCH] {
        keys.iter().for_each(|&key| map.prefetch(key));
        [(); BATCH]
    }

    #[inline]
    fn finish(&self, map: MapRead<'_, K, V>, key: K, (): ()) -> U {
        self.0(map.get(key))
    }
}
