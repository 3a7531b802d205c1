//! The segmented sorts.

use sycl::algorithms::{Rows, segmented_sort, segmented_sort_by, segmented_sort_pairs};
use sycl::prelude::*;

use crate::inputs::{assert_holds, assert_permutation, by_key, large, random, tagged, unruly};
use crate::queue;

/// From `start`, with segments of up to `longest`.
fn offsets(start: usize, len: usize, longest: usize) -> Vec<usize> {
    let mut rng = fastrand::Rng::with_seed(longest as u64);
    std::iter::successors(Some(start), |end| {
        Some(end + rng.usize(..=longest)).filter(|&end| end <= len)
    })
    .collect()
}

#[test]
fn segments_of_any_length() -> sycl::Result<()> {
    let (queue, len) = (queue(), 15_013);
    let items = tagged(len);
    let divisions = [
        vec![40],
        [vec![0; 700], vec![len; 700]].concat(),
        [vec![3, 5], vec![1000; 700], vec![7000, 7001, len - 1]].concat(),
        offsets(0, len, 3),
        offsets(17, len, 900),
        offsets(0, len, 6000),
    ];
    for (index, offsets) in divisions.into_iter().enumerate() {
        let input = Buffer::from_slice(&items);
        let output = if index % 2 == 0 { input.share() } else { Buffer::filled(len, (0, 0)) };
        segmented_sort_by(&queue, &input, &Buffer::from_slice(&offsets), &output, by_key)?;
        let mut expected = items.clone();
        offsets.windows(2).for_each(|ends| expected[ends[0]..ends[1]].sort_by(by_key));
        assert_holds(&output, &expected);
    }
    Ok(())
}

#[test]
fn rows() -> sycl::Result<()> {
    let queue = queue();
    for (rows, width) in [(0, 3), (50, 1), (300, 17), (3, 2176), (2, 4353)] {
        let mut keys = random(rows * width, |rng, _| rng.i32(..));
        let buffer = Buffer::from_slice(&keys);
        segmented_sort(&queue, &buffer, Rows(width), &buffer)?;
        keys.chunks_mut(width).for_each(<[_]>::sort_unstable);
        assert_holds(&buffer, &keys);
    }
    Ok(())
}

#[test]
fn pairs() -> sycl::Result<()> {
    let (queue, mut items) = (queue(), large(301));
    let (keys, places) = (Buffer::zeroed(301), Buffer::zeroed(301));
    let (values, offsets) = (Buffer::from_slice(&items), [1u32, 200, 301]);
    let own = || queue.iter(&values).map(|item| item.key);
    segmented_sort_pairs(&queue, (own(), 0..301), &offsets, (&keys, &places))?;
    segmented_sort_pairs(&queue, (own(), &values), &offsets, (&keys, &values))?;
    items[1..200].sort_by_key(|item| item.key);
    items[200..].sort_by_key(|item| item.key);
    assert_holds(&values, &items);
    assert_holds(&keys, &Vec::from_iter(items.iter().map(|item| item.key)));
    assert_holds(&places, &Vec::from_iter(items.iter().map(|item| item.places[0] as usize)));
    Ok(())
}

#[test]
fn no_order_in_one_segment_spares_the_others() -> sycl::Result<()> {
    let offsets = [0, 90, 200, 300, 9000, 13_000, 13_100];
    let is_unruly = |at: usize| (90..200).contains(&at) || (300..9000).contains(&at);
    let mut items =
        random(13_100, |rng, at| (if is_unruly(at) { 0 } else { rng.u32(1..99) }, at as u32));
    let buffer = Buffer::from_slice(&items);
    segmented_sort_by(&queue(), &buffer, &offsets, &buffer, unruly)?;
    let found = buffer.to_vec()?;
    for segment in offsets.windows(2).map(|ends| ends[0]..ends[1]) {
        items[segment.clone()].sort_by(by_key);
        assert_permutation(&found[segment.clone()], &items[segment.clone()]);
        assert!(is_unruly(segment.start) || found[segment.clone()] == items[segment]);
    }
    Ok(())
}
