//! Inserts or finds all the items of an input. A CPU prefetches the slots of those that are to come.

use std::ops::Range;

use super::chains::{ReadBound, Reading, WriteBound, Writing};
use super::slots::Shape;
use super::{HashMap, MapRead, MapWrite};
use crate::algorithms::batches::{self, Work, pipelined};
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
    let (device, default) = (queue.device(), map.default);
    if const { batches::suit::<C>() } && !prefers_tiles(device)? {
        return batches::for_each(NAME, pairs, &Writing(map), Insert);
    }
    let pairs = pairs.with(&mut map);
    if const { Shape::<K, V>::HAS_DOUBLE_WORDS } && device.has(Aspect::Atomic64) {
        return pairs
            .for_each(move |((key, value), map)| map.insert_by_double_words(key, value, default));
    }
    pairs.for_each(|((key, value), map)| map.insert_unread(key, value))
}

#[derive(Clone, Copy)]
struct Insert;

// SAFETY: `pipelined` starts each position once.
unsafe impl<K: PodElement, V: PodElement> Work<(K, V), WriteBound<K, V>> for Insert {
    type Output = ();

    #[inline]
    fn run(
        self,
        map: MapWrite<'_, K, V>,
        positions: Range<usize>,
        pair: impl Fn(usize) -> (K, V),
        _: impl Fn(usize, ()),
    ) {
        let start = |at| {
            let pair = pair(at);
            map.prefetch(pair.0, 2);
            pair
        };
        pipelined(positions, start, |_, (key, value)| map.insert_unread(key, value));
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

// SAFETY: `pipelined` starts and finishes each position once.
unsafe impl<K: PodElement, V: PodElement, U: Element, F> Work<K, ReadBound<K, V>> for Get<F>
where
    F: Fn(Option<V>) -> U + Element,
{
    type Output = U;

    #[inline]
    fn run(
        self,
        map: MapRead<'_, K, V>,
        positions: Range<usize>,
        key: impl Fn(usize) -> K,
        put: impl Fn(usize, U),
    ) {
        let start = |at| {
            let key = key(at);
            map.prefetch(key);
            key
        };
        pipelined(positions, start, |at, key| put(at, self.0(map.get(key))));
    }
}
