//! The consumers that give one value.

use sycl_tests::prelude::*;

use super::{IDENTITY, affine, compose, lengths, random};

pub(super) fn reductions_keep_the_order(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let (numbers, is_kept) = (random(len), |bits: &u32| !bits.is_multiple_of(3));
        let found = queue.iter(&numbers).filter(is_kept).map(affine).reduce(IDENTITY, compose)?;
        assert_eq!(
            found,
            numbers.iter().copied().filter(is_kept).map(affine).fold(IDENTITY, compose)
        );
    }
    Ok(())
}

pub(super) fn sums_take_each_item_once(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let (numbers, count) = (random(len + 3), Buffer::filled(1, len));
        let found: u64 = queue.iter(&numbers).up_to(&count).map(u64::from).sum()?;
        assert_eq!(found, numbers[..len].iter().copied().map(u64::from).sum());
    }
    Ok(())
}

pub(super) fn ties_go_as_in_std(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let bytes: Vec<_> = random(len).into_iter().map(|bits| bits as u8).collect();
        let (ours, theirs) =
            (|| queue.iter(&bytes).enumerate(), || bytes.iter().copied().enumerate());
        let (key, order) =
            (|it: &(usize, u8)| it.1 / 4, |a: &(usize, u8), b: &(usize, u8)| a.1.cmp(&b.1));
        assert_eq!(ours().min_by_key(key)?, theirs().min_by_key(key));
        assert_eq!(ours().max_by(order)?, theirs().max_by(order));
    }
    Ok(())
}

pub(super) fn searches_find_the_first(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let numbers = random(len);
        for limit in [0, u32::MAX / 100, u32::MAX / 20_000] {
            let (is_odd, is_small) = (|bits: &u32| bits % 2 == 1, move |bits| bits < limit);
            let found = queue.iter(&numbers).filter(is_odd).position(is_small)?;
            assert_eq!(found, numbers.iter().copied().filter(is_odd).position(is_small));
        }
    }
    Ok(())
}

#[test]
fn a_search_of_an_endless_range_stops() {
    on_each_device(|queue| {
        let wanted = 40_000 * queue.device().max_compute_units();
        assert_eq!(queue.iter(7..usize::MAX).find(move |&n| n >= wanted)?, Some(wanted));
        Ok(())
    });
}
