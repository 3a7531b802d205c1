//! Searches, `gather`, `scatter` and the hash map.

use std::collections::BTreeMap;

use sycl::algorithms::{gather, lower_bound, scatter};
use sycl::collections::HashMap;
use sycl_tests::prelude::*;

use super::{lengths, random};

/// The needles are in no order at first, and then ascend.
pub(super) fn searches(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue).into_iter().map(|len| len / 4) {
        let (mut sorted, mut needles) = (random(len), random(len + 1));
        sorted.iter_mut().chain(&mut needles).for_each(|key| *key %= len as u32 + 1);
        sorted.sort_unstable();
        needles[len / 2..].sort_unstable();
        let places = Buffer::zeroed(len + 1);
        lower_bound(queue, &sorted, &needles, &places)?;
        assert_holds(
            &places,
            needles.iter().map(|needle| sorted.partition_point(|it| it < needle)),
        )?;
    }
    Ok(())
}

#[test]
fn a_scatter_undoes_a_gather() {
    on_each_device(|queue| {
        for len in lengths(queue) {
            let (values, mut places) = (random(len), Vec::from_iter(0..len));
            fastrand::Rng::with_seed(1).shuffle(&mut places);
            let buffer = Buffer::from_slice(&values);
            gather(queue, &buffer, &places, &buffer)?;
            assert_holds(&buffer, places.iter().map(|&place| values[place]))?;
            scatter(queue, &buffer, &places, &buffer)?;
            assert_holds(&buffer, values)?;
        }
        let (input, output) = (Buffer::<u32>::zeroed(5), Buffer::zeroed(1));
        gather(queue, &input, &[1 << 32], &output)?;
        error_of(
            output.to_vec(),
            ErrorKind::KernelPanic,
            &["`gather`", "4294967296", "5 elements"],
        );
        Ok(())
    });
}

/// Many items have each key, and keys have words in common.
#[test]
fn a_group_by_counts_cells_between_barriers() {
    let cell = |bits: u32| [bits % 7, bits / 7 % 5, bits / 35 % 40].map(|it| it as i32 - 1);
    on_each_device(|queue| {
        let points = random(lengths(queue).pop().unwrap().next_multiple_of(64));
        let count = |counts: &HashMap<[i32; 3], u32>| {
            queue.submit(|h| {
                let (points, counts) = (h.read(&Buffer::from_slice(&points)), h.write_map(counts));
                h.parallel_for(NdRange::new(points.len(), 64), move |it| {
                    counts.entry(cell(points[it.global_id()])).fetch_add(1, Ordering::Relaxed);
                    it.barrier();
                    assert!(counts.contains_key(cell(points[it.global_id() ^ 63])));
                })
            })
        };
        let (counts, mut expected) = (HashMap::with_capacity(1400), BTreeMap::new());
        count(&counts)?;
        points.iter().for_each(|&bits| *expected.entry(cell(bits)).or_default() += 1);
        let mut found = queue.iter(&counts).to_vec()?;
        found.sort_unstable();
        assert_same(&found, expected);
        panic_of(count(&HashMap::with_capacity(100)), &["capacity of 100 keys is full"]);
        Ok(())
    });
}

#[test]
fn a_find_among_inserts_sees_only_whole_values() {
    on_each_device(|queue| {
        let len = lengths(queue).pop().unwrap();
        let keys = len as u32 / 200;
        let (narrow, wide) =
            (HashMap::with_capacity(keys as usize), HashMap::with_capacity(keys as usize));
        let new = Buffer::<u32>::zeroed(1);
        queue.submit(|h| {
            let (narrow, wide, new) = (h.write_map(&narrow), h.write_map(&wide), h.write(&new));
            h.parallel_for_work_group(len / 64, 64, move |g| {
                g.parallel_for_work_item(|it| {
                    // No value is zero, and each tells its key.
                    let value = it.global_id() as u32 + 1;
                    let (key, other) = (value % keys, (value + 70) % keys);
                    let added =
                        [narrow.insert(key, value), wide.insert(u64::from(key), [value; 3])];
                    new.atomic(0)
                        .fetch_add(u32::from(added[0]) + u32::from(added[1]), Ordering::Relaxed);
                    let is_stored = |value: u32| value != 0 && value % keys == other;
                    assert!(narrow.contains_key(key) && narrow.get(other).is_none_or(is_stored));
                    // An item finds its own key, even if its value was overwritten at once.
                    for sought in [key, other] {
                        let is_whole =
                            |[a, b, c]: [u32; 3]| a != 0 && a % keys == sought && a == b && b == c;
                        assert!(wide.get(sought.into()).map_or(sought != key, is_whole));
                    }
                })
            })
        })?;
        assert_holds(&new, [2 * keys])?;
        Ok(())
    });
}

/// It is read on the device that built it, and on another.
pub(super) fn a_map_of_pairs(queue: &Queue) -> sycl::Result<()> {
    let len = lengths(queue).pop().unwrap();
    let key = |n: usize| [n % 3, n / 3 % 100, n / 300].map(|it| (it as u32).wrapping_sub(1));
    let (map, found) = (HashMap::with_capacity(len), Buffer::filled(len + 9, None));
    map.extend(queue, queue.iter(0..2 * len).map(move |n| (key(n / 2), (n / 2) as u16)))?;
    for reader in [queue, &Queue::on(&Device::select("host")?)?] {
        map.get_each(reader, reader.iter(0..len + 9).map(key), &found, |value| value)?;
        assert_holds(&found, (0..len + 9).map(|n| (n < len).then_some(n as u16)))?;
    }
    Ok(())
}

/// Half of the pairs have one of three keys, and the others fill a run's own table.
pub(super) fn a_group_by(queue: &Queue) -> sycl::Result<()> {
    let keys = random(50_021).into_iter().map(|bits| bits >> if bits % 2 == 0 { 30 } else { 15 });
    let pairs = Vec::from_iter(keys.zip((0..7u8).cycle().map(f32::from)));
    let (sums, mut expected) = (HashMap::with_capacity(pairs.len()), BTreeMap::new());
    sums.aggregate(queue, &pairs, |sum, value| sum.fetch_add(value, Ordering::Relaxed))?;
    pairs.iter().for_each(|&(key, value)| *expected.entry(key).or_default() += value);
    let mut found = Queue::on(&Device::select("host")?)?.iter(&sums).to_vec()?;
    found.sort_unstable_by_key(|&(key, _)| key);
    assert_same(&found, expected);
    Ok(())
}

#[test]
#[ignore = "runs in a child"]
fn maps_in_a_child() {
    a_find_among_inserts_sees_only_whole_values();
    on_each_device(a_map_of_pairs);
}

#[test]
fn large_keys_need_no_64_bit_atomics() {
    let variables = [("SYCL_MASK", "global-atomics-64"), ("SYCL_ALGORITHMS", "tiles")];
    sycl_tests::child::run_with("algorithms::tables::maps_in_a_child", &variables);
}
