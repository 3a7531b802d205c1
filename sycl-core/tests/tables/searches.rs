//! `lower_bound`, `upper_bound` and their `_by` forms.

use std::cmp;

use fastrand::Rng;
use sycl::algorithms::{lower_bound, lower_bound_by, upper_bound, upper_bound_by};
use sycl::prelude::*;

use super::{LENGTHS, queue, refused};

fn bounds_agree<T: Element + PartialOrd>(sorted: &[T], needles: &[T]) -> sycl::Result<()> {
    let (queue, places) = (queue(), Buffer::zeroed(needles.len()));
    let expected = |is_before: fn(&T, &T) -> bool| {
        Vec::from_iter(
            needles.iter().map(|needle| sorted.partition_point(|it| is_before(it, needle))),
        )
    };
    lower_bound(&queue, sorted, needles, &places)?;
    assert_eq!(places.to_vec()?, expected(T::lt));
    upper_bound(&queue, sorted, needles, &places)?;
    assert_eq!(places.to_vec()?, expected(T::le));
    Ok(())
}

#[test]
fn needles_in_any_order_are_found() -> sycl::Result<()> {
    let mut rng = Rng::with_seed(1);
    for (len, count) in
        LENGTHS.into_iter().zip(LENGTHS).chain(LENGTHS.into_iter().zip(LENGTHS.into_iter().rev()))
    {
        for range in [3, 20_000] {
            let mut sorted = Vec::from_iter((0..len).map(|_| rng.i32(0..range)));
            let mut needles = Vec::from_iter((0..count).map(|_| rng.i32(-1..=range)));
            sorted.sort_unstable();
            bounds_agree(&sorted, &needles)?;
            needles.sort_unstable();
            bounds_agree(&sorted, &needles)?;
            // A few that break the order, in either direction.
            needles.iter_mut().step_by(97).for_each(|needle| *needle = rng.i32(0..range));
            bounds_agree(&sorted, &needles)?;
        }
    }
    Ok(())
}

#[test]
fn elements_may_have_any_size_or_be_nan() -> sycl::Result<()> {
    bounds_agree(&[(); 5], &[(); 40])?;
    let small = |n: u32| [(n >> 16) as u8, (n >> 8) as u8, n as u8];
    let large = |n: u32| std::array::from_fn::<u32, 64, _>(|at| if at == 63 { n } else { 7 });
    let (sorted, needles) = ((0..300).map(|n| n / 2 * 1000), (0..70).rev().map(|n| n * 2500));
    bounds_agree(
        &Vec::from_iter(sorted.clone().map(small)),
        &Vec::from_iter(needles.clone().map(small)),
    )?;
    bounds_agree(&Vec::from_iter(sorted.map(large)), &Vec::from_iter(needles.map(large)))?;

    let floats = [f32::NEG_INFINITY, -0.0, 0.0, 1.5, f32::NAN, f32::NAN];
    bounds_agree(&floats, &floats)?;
    let (queue, places) = (queue(), Buffer::zeroed(6));
    lower_bound_by(&queue, &floats, &floats, &places, f32::total_cmp)?;
    assert_eq!(places.to_vec()?, [0, 1, 2, 3, 4, 4]);
    upper_bound_by(&queue, &floats, &floats, &places, f32::total_cmp)?;
    assert_eq!(places.to_vec()?, [1, 2, 3, 4, 6, 6]);
    Ok(())
}

#[test]
fn places_may_need_more_than_32_bits() -> sycl::Result<()> {
    let (queue, len, places) = (queue(), (1 << 32) + 5, Buffer::zeroed(2));
    upper_bound(&queue, &Buffer::filled(len, ()), &[(); 2], &places)?;
    assert_eq!(places.to_vec()?, [len; 2]);
    lower_bound(&queue, &Buffer::filled(len, ()), &[(); 2], &places)?;
    assert_eq!(places.to_vec()?, [0; 2]);
    Ok(())
}

#[test]
fn a_comparison_that_is_no_order_gives_places_within_the_input() -> sycl::Result<()> {
    let (queue, places) = (queue(), Buffer::zeroed(5000));
    for len in LENGTHS {
        let noise =
            |a: &usize, b: &usize| (a * 7 + b / 40).wrapping_mul(0x9e37_79b9).count_ones() % 3;
        let compare = move |a: &usize, b: &usize| -> cmp::Ordering { noise(a, b).cmp(&1) };
        lower_bound_by(&queue, 0..len, 0..5000, &places, compare)?;
        assert!(places.to_vec()?.into_iter().all(|place| place <= len));
    }
    Ok(())
}

#[test]
fn chains_views_and_overlaps_work() -> sycl::Result<()> {
    let (queue, count) = (queue(), Buffer::filled(1, 2));
    let (tens, places) = (Buffer::from_slice(&[0usize, 10, 20, 30]), Buffer::filled(5, 9));
    lower_bound(&queue, &tens, queue.iter(0..40).filter(|n| n % 15 == 0), &places)?;
    assert_eq!(places.to_vec()?, [0, 2, 3, 9, 9]);
    let steps = queue.record(|queue| upper_bound(queue, &tens, tens.up_to(&count), &places))?;
    queue.submit(|h| h.replay(&steps))?;
    assert_eq!(places.to_vec()?, [1, 2, 3, 9, 9]);
    lower_bound(&queue, tens.step_by(2), &[25, 5], &places.step_by(2))?;
    assert_eq!(places.to_vec()?, [2, 2, 1, 9, 9]);
    upper_bound(&queue, queue.iter(0..9).map(|n| 2 * n), &places, &places)?;
    assert_eq!(places.to_vec()?, [2, 2, 1, 5, 5]);
    lower_bound(&queue, &tens, &[31, 21, 11, 1], &tens)?;
    assert_eq!(tens.to_vec()?, [4, 3, 2, 1]);
    Ok(())
}

#[test]
fn a_short_output_is_an_error() -> sycl::Result<()> {
    let (queue, places, count) = (queue(), Buffer::zeroed(2), Buffer::filled(1, 3));
    let too_short = lower_bound(&queue, 0..9, 0..3, &places);
    refused(too_short, ErrorKind::InvalidAccess, &["`lower_bound` has 3 results", "room for 2"]);
    upper_bound(&queue, 0..9, queue.iter(0..9).up_to(&count), &places)?;
    refused(places.to_vec(), ErrorKind::KernelPanic, &["upper_bound", "3 items", "room for 2"]);
    let places = Buffer::zeroed(2);
    lower_bound(&queue, 0..9, queue.iter(0..9).filter(|n| n % 2 == 0), &places)?;
    refused(places.to_vec(), ErrorKind::KernelPanic, &["lower_bound", "5 items", "room for 2"]);
    Ok(())
}
