//! The consumers and adaptors that store items.

use sycl_tests::prelude::*;

use super::{IDENTITY, affine, compose, lengths, random};

pub(super) fn filters_run_once_and_keep_the_order(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        // None, few, half and all.
        for limit in [0, 1 << 24, 1 << 31, u32::MAX] {
            let (numbers, calls) = (random(len), Buffer::filled(len, 0u8));
            let keep = move |bits| (bits < limit).then(|| affine(bits));
            let kept = queue.iter_mut(&calls).zip(&numbers).filter_map(move |(calls, bits)| {
                *calls += 1;
                keep(bits)
            });
            assert_holds(&kept.collect()?, numbers.iter().copied().filter_map(keep))?;
            assert_holds(&calls, vec![1; len])?;
        }
    }
    Ok(())
}

pub(super) fn a_kernels_own_pointer_is_not_collected(queue: &Queue) -> sycl::Result<()> {
    let name = |n: usize| (n == 601).then_some("own");
    let names = |len| queue.iter(0..len).filter(|n| n % 2 == 1).map(name).to_vec();
    assert_same(&names(600)?, [None; 300]);
    if queue.device().backend() != sycl::BackendKind::Host {
        error_of(names(700), ErrorKind::KernelPanic, &["it means nothing on the host"]);
    }
    Ok(())
}

pub(super) fn large_items_are_filtered_and_reduced(queue: &Queue) -> sycl::Result<()> {
    fn row<const N: usize>(at: usize) -> Option<[u32; N]> {
        (at % 5 < 2).then(|| std::array::from_fn(|i| (at + i) as u32))
    }
    let mix = |a: [u32; 20], b: [u32; 20]| std::array::from_fn(|i| a[i] ^ b[i]);
    for len in lengths(queue) {
        assert_same(&queue.iter(0..len).filter_map(row::<5>).to_vec()?, (0..len).filter_map(row));
        let found = queue.iter(0..len).filter_map(row).reduce([0; 20], mix)?;
        assert_eq!(found, (0..len).filter_map(row).fold([0; 20], mix));
    }
    Ok(())
}

pub(super) fn items_are_numbered_and_scanned_after_a_filter(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let (numbers, is_kept) = (random(len), |bits: &u32| !bits.is_multiple_of(4));
        let found = queue.iter(&numbers).filter(is_kept).map(affine).scan_with(IDENTITY, compose);
        let through = |all: &mut _, next| {
            *all = compose(*all, next);
            Some(*all)
        };
        let expected = numbers.iter().copied().filter(is_kept).map(affine).scan(IDENTITY, through);
        assert_holds(&found.enumerate().collect()?, expected.enumerate())?;
    }
    Ok(())
}

/// Mostly a few items or none, and now and then many.
fn digits(bits: u32) -> impl Iterator<Item = u32> {
    (0..if bits.is_multiple_of(1000) { 5000 } else { bits % 4 }).map(move |digit| bits ^ digit)
}

fn all_digits(queue: &Queue, numbers: &[u32]) -> sycl::Result<Vec<u32>> {
    queue.iter(numbers).flat_map(digits).to_vec()
}

pub(super) fn flat_maps_keep_the_order(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let numbers = random(len);
        assert_same(&all_digits(queue, &numbers)?, numbers.iter().copied().flat_map(digits));
    }
    Ok(())
}

#[test]
fn lengths_stay_on_the_device_in_a_recording() {
    on_each_device(|queue| {
        let (numbers, all, count) = (Buffer::zeroed(3), Buffer::filled(8, 7), Buffer::zeroed(1));
        let sum = Buffer::zeroed(1);
        let steps = queue.record(|queue| {
            queue.iter(&numbers).flat_map(digits).collect_into(&all, &count)?;
            queue.iter(all.up_to(&count)).sum_into(&sum)
        })?;
        for given in [[3, 2, 7], [4, 1, 4], [4, 4, 4]] {
            numbers.copy_from_slice(0, &given)?;
            queue.submit(|h| h.replay(&steps))?;
            let expected: Vec<_> = given.into_iter().flat_map(digits).collect();
            assert_eq!((count.get(0)?, sum.get(0)?), (expected.len(), expected.iter().sum()));
            assert_holds(&all.slice(..expected.len()), expected)?;
        }
        numbers.copy_from_slice(0, &[3, 1000, 3])?;
        queue.submit(|h| h.replay(&steps))?;
        error_of(sum.get(0), ErrorKind::KernelPanic, &["has 5006 items", "room for 8"]);
        Ok(())
    });
}
