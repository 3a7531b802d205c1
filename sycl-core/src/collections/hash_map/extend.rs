//! Inserts all the pairs of an input.

use super::chains::{WriteBound, Writing};
use super::slots::{Shape, Stop};
use super::{HashMap, MapWrite};
use crate::algorithms::batches::{self, BATCH, Work};
use crate::error::error;
use crate::iter::{Chain, Iter};
use crate::tiling::partition::prefers_tiles;
use crate::{Aspect, PodElement, Queue, Result};

pub(super) fn extend<C, K: PodElement, V: PodElement>(
    queue: &Queue,
    mut map: HashMap<K, V>,
    pairs: Iter<'_, C>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = (K, V)>,
{
    if pairs.overlaps(&map.words) {
        return Err(error!(
            InvalidAccess,
            "the pairs of `HashMap::extend` come from a chain that uses the same map: `collect` them first"
        ));
    }
    let device = queue.device();
    if const { batches::suit::<C>() } && !prefers_tiles(device)? {
        return batches::for_each("HashMap::extend", pairs, &Writing(map), Insert);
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
    type Found = Stop<K>;
    type Output = ();

    #[inline]
    fn start(&mut self, map: MapWrite<'_, K, V>, batch: &[(K, V); BATCH]) -> [Stop<K>; BATCH] {
        map.probe_all(batch)
    }

    #[inline]
    fn finish(&self, map: MapWrite<'_, K, V>, (key, value): (K, V), stop: Stop<K>) {
        map.insert_at(stop, key, value);
    }
}
