//! `reduce_by_key`, the scans by key, and `unique`.

use std::sync::atomic::AtomicU32;

use fastrand::Rng;
use sycl::algorithms::{
    exclusive_scan_by_key, inclusive_scan_by_key, reduce_by_key, unique, unique_by,
};
use sycl::prelude::*;

use crate::{Value, assert_holds, assert_starts, operands, queue, scanned, total};

crate::for_each_element!(groups_of_values, groups_of_keys);

/// Keys that change at about every `mean`-th position, and may recur later.
fn keys<K: Value>(rng: &mut Rng, len: usize, mean: usize) -> Vec<K> {
    let next = |key: &mut u32, _| {
        *key += u32::from(rng.usize(..mean) == 0);
        Some(K::of(*key % 3))
    };
    (0..len).scan(0, next).collect()
}

fn check<K: Value, V: Value>(rng: &mut Rng, len: usize, mean: usize) -> sycl::Result<()> {
    let (queue, count) = (queue(), Buffer::filled(1, 9));
    let (keys, values) = (keys::<K>(rng, len, mean), V::random(rng, len));
    let firsts: Vec<_> = keys.chunk_by(K::eq).map(|group| group[0]).collect();
    let mut rest = &values[..];
    let groups: Vec<_> =
        keys.chunk_by(K::eq).map(|it| rest.split_off(..it.len()).unwrap()).collect();

    let ((input, output), is_inclusive) = (operands(&values, rng.bool()), rng.bool());
    let scan = if is_inclusive { inclusive_scan_by_key } else { exclusive_scan_by_key };
    scan(&queue, &keys, &input, &output, V::IDENTITY, V::then)?;
    assert_holds(&output, &Vec::from_iter(groups.iter().flat_map(|it| scanned(it, is_inclusive))));

    let ((in_keys, out_keys), (input, output)) =
        (operands(&keys, rng.bool()), operands(&values, rng.bool()));
    reduce_by_key(&queue, &in_keys, &input, &out_keys, &output, &count, V::then)?;
    assert_eq!(count.get(0)?, groups.len());
    assert_starts(&out_keys, &firsts, &keys);
    assert_starts(&output, &Vec::from_iter(groups.iter().map(|it| total(it))), &values);

    let (input, output) = operands(&keys, rng.bool());
    unique(&queue, &input, &output, &count)?;
    assert_eq!(count.get(0)?, groups.len());
    assert_starts(&output, &firsts, &keys);
    Ok(())
}

fn check_lengths<K: Value, V: Value>(lengths: &[usize]) -> sycl::Result<()> {
    let mut rng = Rng::with_seed(6);
    let mut means = [1, 3, 100, 3000, usize::MAX].into_iter().cycle();
    for &len in lengths.iter().chain(lengths.iter().rev().take(2)) {
        check::<K, V>(&mut rng, len, means.next().unwrap())?;
    }
    Ok(())
}

fn groups_of_values<V: Value>() -> sycl::Result<()> {
    check_lengths::<u32, V>(V::LENGTHS)
}

fn groups_of_keys<K: Value>() -> sycl::Result<()> {
    check_lengths::<K, u32>(&K::LENGTHS[K::LENGTHS.len() - 2..])
}

#[test]
fn a_nan_equals_nothing_and_the_first_of_equal_keys_is_kept() -> sycl::Result<()> {
    let (queue, keys) = (queue(), [-0.0, 0.0, f32::NAN, f32::NAN, 1.0, 1.0].repeat(1500));
    let (firsts, sums, count) = (Buffer::zeroed(6000), Buffer::zeroed(6000), Buffer::zeroed(1));
    reduce_by_key(
        &queue,
        &keys,
        queue.iter(0..9000).map(|_| 1),
        &firsts,
        &sums,
        &count,
        |a, b| a + b,
    )?;
    assert_holds(&sums, &[2, 1, 1, 2].repeat(1500));
    let bits = queue.iter(firsts.up_to(&count)).map(f32::to_bits).collect()?;
    assert_holds(&bits, &[-0.0, f32::NAN, f32::NAN, 1.0].map(f32::to_bits).repeat(1500));
    Ok(())
}

#[test]
fn neighbours_are_compared_in_their_order_after_a_filter() -> sycl::Result<()> {
    let (queue, output, count) = (queue(), Buffer::zeroed(1000), Buffer::zeroed(1));
    unique_by(&queue, queue.iter(0..10_000).filter(|it| it % 10 != 9), &output, &count, |a, b| {
        a + 1 == *b
    })?;
    assert_eq!(count.get(0)?, 1000);
    assert_holds(&output, &Vec::from_iter((0..10_000).step_by(10)));
    Ok(())
}

#[test]
fn an_equality_that_lies_still_gives_groups() -> sycl::Result<()> {
    #[derive(Clone, Copy)]
    struct Key(usize);

    impl PartialEq for Key {
        fn eq(&self, _: &Self) -> bool {
            static CALLS: AtomicU32 = AtomicU32::new(0);
            CALLS.fetch_add(1, Ordering::Relaxed).wrapping_mul(0x9e37_79b9) >> 31 == 0
        }
    }
    let (queue, len, count) = (queue(), 20_011, Buffer::zeroed(1));
    let (firsts, lengths) = (Buffer::filled(len, Key(0)), Buffer::zeroed(len));
    let (keys, ones) = (queue.iter(0..len).map(Key), queue.iter(0..len).map(|_| 1));
    reduce_by_key(&queue, keys, ones, &firsts, &lengths, &count, |a, b| a + b)?;
    let groups = queue.iter((firsts.up_to(&count), lengths.up_to(&count))).to_vec()?;
    let end = groups.iter().try_fold(0, |at, &(first, len)| (first.0 == at).then_some(at + len));
    assert_eq!(end, Some(len));
    Ok(())
}
