//! Segmented reductions and scans.

use fastrand::Rng;
use sycl::algorithms::{
    Rows, Segments, segmented_exclusive_scan, segmented_inclusive_scan, segmented_reduce,
};
use sycl::prelude::*;

use crate::{Value, assert_holds, assert_starts, operands, queue, scanned, total};

crate::for_each_element!(by_offsets, by_rows);

fn check<T: Value, S: Segments>(
    rng: &mut Rng,
    len: usize,
    offsets: &[usize],
    segments: impl Fn() -> S,
) -> sycl::Result<()> {
    let (queue, values) = (queue(), T::random(rng, len));
    let parts = || offsets.windows(2).map(|pair| &values[pair[0]..pair[1]]);
    let totals = Buffer::filled(offsets.len() - 1, T::of(5));
    segmented_reduce(&queue, &values, segments(), &totals, T::IDENTITY, T::then)?;
    assert_holds(&totals, &Vec::from_iter(parts().map(total)));

    let ((input, output), is_inclusive) = (operands(&values, rng.bool()), rng.bool());
    let scan = if is_inclusive { segmented_inclusive_scan } else { segmented_exclusive_scan };
    scan(&queue, &input, segments(), &output, T::IDENTITY, T::then)?;
    let inside = parts().flat_map(|part| scanned(part, is_inclusive));
    assert_starts(
        &output,
        &Vec::from_iter(values[..offsets[0]].iter().copied().chain(inside)),
        &values,
    );
    Ok(())
}

fn by_offsets<T: Value>() -> sycl::Result<()> {
    let mut rng = Rng::with_seed(7);
    let mut means = [1, 5, 100, 3000, 30_000].into_iter().cycle();
    for &len in T::LENGTHS.iter().chain(T::LENGTHS.iter().rev().take(2)) {
        let count = len / means.next().unwrap() + 1;
        let mut offsets: Vec<_> = (0..count).map(|_| rng.usize(..=len)).collect();
        offsets.extend([0, len].into_iter().filter(|_| rng.bool()));
        offsets.sort_unstable();
        let narrow = Buffer::from_vec(offsets.iter().map(|&it| it as u32).collect());
        check::<T, _>(&mut rng, len, &offsets, || &narrow)?;
    }
    Ok(())
}

fn by_rows<T: Value>() -> sycl::Result<()> {
    let (mut rng, most) = (Rng::with_seed(8), T::LENGTHS[T::LENGTHS.len() - 1]);
    for (width, len) in
        [(3, 0), (1, 1500), (6, most), (1000, most), (1024, most), (4099, most), (most, most)]
    {
        let offsets: Vec<_> = (0..=len).step_by(width).collect();
        check::<T, _>(&mut rng, len / width * width, &offsets, || Rows(width))?;
    }
    Ok(())
}

#[test]
fn one_huge_segment_among_empty_ones() -> sycl::Result<()> {
    let (mut rng, len) = (Rng::with_seed(9), 30_011);
    for (first, last) in [(0, len), (8192, 16_384), (3, 3)] {
        let offsets = [vec![first; 9000], vec![last; 5000]].concat();
        check::<u32, _>(&mut rng, len, &offsets, || &offsets)?;
    }
    Ok(())
}

#[test]
fn offsets_and_items_may_be_chains() -> sycl::Result<()> {
    let (queue, sums, add) = (queue(), Buffer::zeroed(3), usize::wrapping_add);
    let odd = || queue.iter(0..12).filter(|it| it % 2 == 1);
    segmented_reduce(&queue, odd(), queue.iter(0..4).scan_with(0, add), &sums, 0, add)?;
    assert_holds(&sums, &[1, 8, 27]);
    segmented_reduce(&queue, &sums, 0..4, &sums, 0, add)?;
    assert_holds(&sums, &[1, 8, 27]);
    let scans = Buffer::filled(7, 99);
    segmented_inclusive_scan(&queue, odd(), Rows(3), &scans, 0, add)?;
    assert_holds(&scans, &[1, 4, 9, 7, 16, 27, 99]);
    Ok(())
}

#[test]
fn a_replay_takes_the_offsets_as_they_are_then() -> sycl::Result<()> {
    let (queue, values) = (queue(), u32::random(&mut Rng::with_seed(10), 9001));
    let (input, offsets) = (Buffer::from_slice(&values), Buffer::<usize>::zeroed(4));
    let (totals, scans) = (Buffer::zeroed(3), Buffer::zeroed(9001));
    let steps = queue.record(|queue| {
        segmented_reduce(queue, &input, &offsets, &totals, u32::IDENTITY, u32::then)?;
        segmented_inclusive_scan(queue, &input, &offsets, &scans, u32::IDENTITY, u32::then)
    })?;
    for now in [[0, 5, 4096, 9001], [0, 9, 3, 9001], [0, 0, 7000, 9001]] {
        offsets.copy_from_slice(0, &now)?;
        queue.submit(|h| h.replay(&steps))?;
        if !now.is_sorted() {
            let error = totals.to_vec().unwrap_err().to_string();
            assert!(error.contains("offset 2 falls from 9 to 3"), "{error}");
            continue;
        }
        let parts = || now.windows(2).map(|pair| &values[pair[0]..pair[1]]);
        assert_holds(&totals, &Vec::from_iter(parts().map(total)));
        assert_holds(&scans, &Vec::from_iter(parts().flat_map(|part| scanned(part, true))));
    }
    Ok(())
}
