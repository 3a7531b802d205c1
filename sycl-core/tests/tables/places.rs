//! `gather` and `scatter`.

use std::fmt::Debug;

use fastrand::Rng;
use sycl::algorithms::{gather, scatter};
use sycl::prelude::*;

use super::{LENGTHS, queue, refused};

fn permutes_and_restores<T: PodElement + PartialEq + Debug>(
    element: impl Fn(usize) -> T,
) -> sycl::Result<()> {
    let (queue, mut rng) = (queue(), Rng::with_seed(2));
    for len in LENGTHS {
        let (values, mut places) = (Vec::from_iter((0..len).map(&element)), Vec::from_iter(0..len));
        rng.shuffle(&mut places);
        let (buffer, permuted) = (Buffer::from_slice(&values), Buffer::zeroed(len));
        gather(&queue, &buffer, &places, &permuted)?;
        assert!(permuted.to_vec()?.into_iter().eq(places.iter().map(|&place| values[place])));
        gather(&queue, &buffer, &places, &buffer)?;
        assert_eq!(buffer.to_vec()?, permuted.to_vec()?);
        scatter(&queue, &buffer, &places, &buffer)?;
        assert_eq!(buffer.to_vec()?, values);
    }
    Ok(())
}

#[test]
fn a_scatter_undoes_a_gather() -> sycl::Result<()> {
    permutes_and_restores(|n| n as u32)?;
    permutes_and_restores(|_| ())?;
    permutes_and_restores(|n| [n as u8, (n >> 8) as u8, 1])?;
    permutes_and_restores(|n| [n; 32])
}

#[test]
fn chains_and_views_leave_the_rest_of_the_output() -> sycl::Result<()> {
    let (queue, options) = (queue(), Buffer::filled(4, Some(9)));
    let halves = queue.iter(0..6).map(|n| (n % 2 == 0).then_some(n / 2));
    gather(&queue, halves, queue.iter(0..6).filter(|&n| n > 3), &options.step_by(2))?;
    assert_eq!(options.to_vec()?, [Some(2), Some(9), None, Some(9)]);

    let (values, count) = (Buffer::filled(6, 9), Buffer::filled(1, 2));
    scatter(&queue, queue.iter(0..4).filter(|n| n % 2 == 1), &[2, 0], &values.step_by(2))?;
    assert_eq!(values.to_vec()?, [3, 9, 9, 9, 1, 9]);
    let steps = queue.record(|queue| scatter(queue, values.up_to(&count), 2..4, &values))?;
    queue.submit(|h| h.replay(&steps))?;
    assert_eq!(values.to_vec()?, [3, 9, 3, 9, 1, 9]);
    Ok(())
}

#[test]
fn racing_items_leave_one_of_their_values() -> sycl::Result<()> {
    let (queue, values) = (queue(), Buffer::zeroed(7));
    scatter(&queue, 0..5000, queue.iter(0..5000).map(|n| n % 7), &values)?;
    assert!(values.to_vec()?.into_iter().map(|n| n % 7).eq(0..7));
    Ok(())
}

#[test]
fn bad_places_and_lengths_are_errors() -> sycl::Result<()> {
    let (queue, [first, second]) = (queue(), [2, 2].map(Buffer::zeroed));
    let (short, unequal) =
        (gather(&queue, 0..9, 0..3, &first), scatter(&queue, 0..1, 0..2, &first));
    refused(short, ErrorKind::InvalidAccess, &["`gather` has 3 results", "room for 2"]);
    refused(unequal, ErrorKind::InvalidAccess, &["`scatter`", "1 and 2 items"]);
    gather(&queue, 0..9, &[0, 9], &first)?;
    refused(first.to_vec(), ErrorKind::KernelPanic, &["`gather`", "place 9", "9 elements"]);
    scatter(&queue, 0..2, &[0, 1 << 32], &second)?;
    refused(
        second.to_vec(),
        ErrorKind::KernelPanic,
        &["`scatter`", "place 4294967296", "2 elements"],
    );
    Ok(())
}
