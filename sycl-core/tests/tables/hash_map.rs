//! The hash map.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fastrand::Rng;
use sycl::collections::HashMap;
use sycl::prelude::*;

use super::{queue, refused};

fn contents<K: PodElement + Ord, V: PodElement>(
    map: &HashMap<K, V>,
) -> sycl::Result<BTreeMap<K, V>> {
    let pairs = queue().iter(map).to_vec()?;
    let by_key = BTreeMap::from_iter(pairs.iter().copied());
    assert_eq!(by_key.len(), pairs.len(), "a key has two slots");
    Ok(by_key)
}

/// Bytes that are mostly zeros or ones, as a reserved key's would be.
fn random<T: PodElement>(rng: &mut Rng) -> T {
    let (mut value, background) = (T::zeroed(), if rng.bool() { 0 } else { 255 });
    for byte in sycl::bytemuck::bytes_of_mut(&mut value) {
        *byte = if rng.usize(..size_of::<T>()) < 1 { rng.u8(..) } else { background };
    }
    value
}

fn agrees_with_std<K: PodElement + Ord + Debug, V: PodElement + PartialEq + Debug>()
-> sycl::Result<()> {
    let (queue, mut rng) = (queue(), Rng::with_seed(3));
    for len in [0, 1, 2, 7, 61, 700] {
        let keys = Vec::from_iter((0..len).map(|_| random::<K>(&mut rng)));
        let mut expected = BTreeMap::from_iter(keys.iter().map(|&key| (key, V::zeroed())));
        let mut map = HashMap::<K, V>::with_capacity(expected.len());
        for round in 0..4 {
            expected.values_mut().for_each(|value| *value = random(&mut rng));
            let pairs = Vec::from_iter(keys.iter().map(|key| (*key, expected[key])));
            if round % 2 == 1 {
                map.extend(&queue, &pairs)?;
            } else {
                let inserts = queue.iter(&pairs).with(&mut map);
                let new = inserts.filter(|&((key, value), map)| map.insert(key, value)).count()?;
                assert_eq!(new, if round == 0 { expected.len() } else { 0 });
            }
            assert_eq!(contents(&map)?, expected);
        }
        let needles = Vec::from_iter(keys.into_iter().chain((0..40).map(|_| random(&mut rng))));
        let values = Vec::from_iter(needles.iter().map(|key| expected.get(key).copied()));
        let found = Buffer::filled(needles.len(), None);
        map.get_each(&queue, &needles, &found, |value| value)?;
        assert_eq!(found.to_vec()?, values);
        assert_eq!(
            queue.iter(&needles).with(&mut map).map(|(key, map)| map.get(key)).to_vec()?,
            values
        );
        assert_eq!(map.len(&queue)?, expected.len());
        map.clear(&queue)?;
        assert!(map.is_empty(&queue)?);
    }
    Ok(())
}

#[test]
fn keys_and_values_may_have_any_size() -> sycl::Result<()> {
    agrees_with_std::<u32, u32>()?;
    agrees_with_std::<u64, u8>()?;
    agrees_with_std::<u64, u64>()?;
    agrees_with_std::<[i32; 3], u64>()?;
    agrees_with_std::<u8, [u8; 3]>()?;
    agrees_with_std::<[u8; 3], u16>()?;
    agrees_with_std::<i16, [u32; 2]>()?;
    agrees_with_std::<(), u128>()?;
    agrees_with_std::<[u64; 32], ()>()?;
    agrees_with_std::<[u8; 5], [u64; 32]>()
}

#[test]
fn entries_start_at_the_default() -> sycl::Result<()> {
    let (queue, mut least) = (queue(), HashMap::with_capacity_and_default(7, u64::MAX));
    let step = queue.record(|queue| {
        least.clear(queue)?;
        queue.iter(100..3000).with(&mut least).for_each(|(n, least)| {
            least.entry(n as u32 % 7).fetch_min(n as u64, Ordering::Relaxed);
        })
    })?;
    for _ in 0..2 {
        queue.submit(|h| h.replay(&step))?;
        queue.iter(5..9).with(&mut least).for_each(|(key, least)| {
            least.get_mut(key as u32).map(|value| value.fetch_sub(100, Ordering::Relaxed));
        })?;
        let expected = BTreeMap::from_iter((0..).zip([105, 106, 100, 101, 102, 3, 4]));
        assert_eq!(contents(&least)?, expected);
    }
    Ok(())
}

#[test]
fn pairs_replace_a_default() -> sycl::Result<()> {
    let map = HashMap::with_capacity_and_default(2, -1i16);
    map.extend(&queue(), &[(5u32, 0), (6, -1)])?;
    assert_eq!(contents(&map)?, [(5, 0), (6, -1)].into());
    Ok(())
}

#[test]
fn a_find_among_inserts_sees_only_whole_values() -> sycl::Result<()> {
    let (queue, mut map) = (queue(), HashMap::<[usize; 2], [usize; 5]>::with_capacity(3));
    let seen = queue.iter(1..20_000).with(&mut map).filter_map(|(n, map)| {
        map.insert([n % 3, 0], [n; 5]);
        map.get([(n + 1) % 3, 0]).map(|value| ((n + 1) % 3, value))
    });
    let seen = seen.to_vec()?;
    assert!(seen.len() > 10_000);
    assert!(
        seen.iter()
            .all(|&(key, value)| value == [value[0]; 5] && value[0] != 0 && value[0] % 3 == key)
    );
    Ok(())
}

#[test]
fn an_insert_that_races_is_never_followed_by_an_older_value() -> sycl::Result<()> {
    let (queue, mut map) = (queue(), HashMap::<usize, [usize; 64]>::with_capacity(4));
    for round in 1..40 {
        // The first insert of a key races too.
        if round % 2 == 0 {
            map.clear(&queue)?;
        }
        let stale = queue.iter(0..400).with(&mut map).filter(move |&(n, map)| {
            map.insert(n % 4, [round; 64]);
            map.get(n % 4) != Some([round; 64])
        });
        assert_eq!(stale.count()?, 0);
    }
    Ok(())
}

/// The longest has more keys than a run's own table holds, and some that are in every such table.
#[test]
fn values_are_combined_by_key() -> sycl::Result<()> {
    let (queue, mut rng) = (queue(), Rng::with_seed(5));
    for (len, keys) in [(0, 1), (1, 1), (4097, 1), (5003, 61), (9001, 9001)] {
        // Large keys make those tables short.
        let key = |n: u32| [[n / 7, n % 7]; 32];
        let pairs = Vec::from_iter((0..len).map(|_| {
            let end = if rng.usize(..4) == 0 { keys.min(3) } else { keys };
            (rng.u32(..end), rng.u64(..1 << 40))
        }));
        let sums = HashMap::with_capacity_and_default(keys as usize, 1000);
        let mut expected = BTreeMap::new();
        let step = queue.record(|queue| {
            let odd = queue.iter(&pairs).filter(|pair| pair.1 % 2 == 1);
            sums.aggregate(queue, odd.map(move |(n, value)| (key(n), value)), |sum, value| {
                sum.fetch_add(value, Ordering::Relaxed)
            })
        })?;
        for _ in 0..2 {
            queue.submit(|h| h.replay(&step))?;
            for &(n, value) in pairs.iter().filter(|pair| pair.1 % 2 == 1) {
                *expected.entry(key(n)).or_insert(1000) += value;
            }
            assert_eq!(contents(&sums)?, expected);
        }
    }
    Ok(())
}

#[test]
fn floats_are_equal_keys_if_their_bits_are() -> sycl::Result<()> {
    let (queue, products) = (queue(), HashMap::with_capacity_and_default(3, 1u8));
    let pairs = [(0.0, 2), (f32::NAN, 3), (-0.0, 5), (f32::NAN, 7), (0.0, 11)];
    products.aggregate(&queue, &pairs, |product, factor| {
        product.update(Ordering::Relaxed, Ordering::Relaxed, |old| old * factor)
    })?;
    let found = Buffer::filled(4, None);
    products.get_each(&queue, &[0.0, -0.0, f32::NAN, -f32::NAN], &found, |value| value)?;
    assert_eq!(found.to_vec()?, [Some(22), Some(5), Some(21), None]);
    Ok(())
}

#[test]
fn values_may_replace_their_keys() -> sycl::Result<()> {
    let (queue, map) = (queue(), HashMap::with_capacity(50));
    map.extend(&queue, (0..50, 100..150))?;
    let keys = Buffer::from_vec(Vec::from_iter((0..77).rev()));
    map.get_each(&queue, &keys, &keys, |value| value.unwrap_or(0))?;
    assert!(keys.to_vec()?.into_iter().eq([0; 27].into_iter().chain((100..150).rev())));
    Ok(())
}

#[test]
fn regular_keys_and_a_part_of_another_maps_fit() -> sycl::Result<()> {
    const LEN: usize = 1 << 13;
    let (queue, map, half) =
        (queue(), HashMap::with_capacity(LEN), HashMap::with_capacity(LEN / 2));
    for shift in [0, 19, 26, 51] {
        map.clear(&queue)?;
        map.extend(&queue, queue.iter(0..LEN).map(move |n| (n << shift, ())))?;
        assert_eq!(map.len(&queue)?, LEN);
    }
    half.extend(&queue, queue.iter(&map).collect()?.slice(..LEN / 2))?;
    assert_eq!(half.len(&queue)?, LEN / 2);
    Ok(())
}

#[test]
fn a_full_map_fails_until_it_is_cleared() -> sycl::Result<()> {
    let queue = queue();
    for capacity in [0, 5, 1000] {
        let (map, keys) = (HashMap::with_capacity(capacity), 0..2 * capacity + 5);
        map.extend(&queue, (keys.clone(), keys.clone()))?;
        let parts = [&format!("capacity of {capacity} keys is full"), "`HashMap::with_capacity`"];
        refused(map.len(&queue), ErrorKind::KernelPanic, &parts);
        map.clear(&queue)?;
        map.aggregate(&queue, (keys.clone(), keys), |sum, n| sum.fetch_add(n, Ordering::Relaxed))?;
        refused(map.len(&queue), ErrorKind::KernelPanic, &parts);
        map.clear(&queue)?;
        map.extend(&queue, (0..capacity, 0..capacity))?;
        assert_eq!(map.len(&queue)?, map.capacity());
    }
    Ok(())
}

#[test]
fn mistakes_are_refused() {
    let (queue, map) = (queue(), HashMap::<usize, usize>::with_capacity(5));
    refused(map.extend(&queue, &map), ErrorKind::InvalidAccess, &["the same map", "`collect`"]);
    let doubled = map.aggregate(&queue, &map, |sum, n| sum.fetch_add(n, Ordering::Relaxed));
    refused(doubled, ErrorKind::InvalidAccess, &["`HashMap::aggregate`", "the same map"]);
    let short = map.get_each(&queue, 0..3, &Buffer::filled(2, None), |value| value);
    refused(short, ErrorKind::InvalidAccess, &["`HashMap::get_each` has 3 results"]);
    let both = queue.submit(|h| {
        let (reader, writer) = (h.read_map(&map), h.write_map(&map));
        h.parallel_for(1, move |key| assert_eq!(reader.get(key), writer.get(key)))
    });
    refused(both, ErrorKind::InvalidAccess, &["read"]);
    let huge = HashMap::<u8, u8>::with_capacity(usize::MAX);
    refused(huge.len(&queue), ErrorKind::OutOfMemory, &["at most 1000000000 keys"]);
    refused(huge.clear(&queue), ErrorKind::OutOfMemory, &["at most"]);
    refused(huge.extend(&queue, &[(1, 1)]), ErrorKind::OutOfMemory, &["at most"]);
}

#[test]
fn a_chain_that_changes_a_map_never_runs_twice() -> sycl::Result<()> {
    let (queue, mut calls) = (queue(), HashMap::<(), u32>::with_capacity(1));
    // More than `collect` first makes room for.
    let items = queue.iter(0..1).with(&mut calls).flat_map(|(_, calls)| {
        calls.entry(()).fetch_add(1, Ordering::Relaxed);
        std::iter::repeat_n([0u8; 1 << 12], (1 << 15) + 1)
    });
    refused(items.collect(), ErrorKind::OutOfMemory, &["cannot run again"]);
    assert_eq!(queue.iter(&calls).to_vec()?, [((), 1)]);
    Ok(())
}
