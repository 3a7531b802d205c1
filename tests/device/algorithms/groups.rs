//! Reductions and scans by key and by segments. `sycl-core`'s own tests have many more cases, on `host`.

use sycl::algorithms::{
    Rows, exclusive_scan_by_key, reduce_by_key, segmented_exclusive_scan, segmented_reduce,
};
use sycl_tests::prelude::*;

use super::scans::{Affine, IDENTITY};
use super::{lengths, random};

/// It cannot fail, since lavapipe takes long to compile a vote after each call.
fn compose([a, b]: Affine, [c, d]: Affine) -> Affine {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

fn checked(map: Affine) -> Affine {
    assert!(map[0] != 0, "a factor of zero");
    map
}

fn maps(len: usize) -> Vec<Affine> {
    random(len).into_iter().map(|bits| [bits | 1, bits >> 7]).collect()
}

/// Tiny segments, of which some are empty, and then one that has half of all items.
fn offsets(len: usize) -> Vec<u32> {
    let mut offsets: Vec<_> = random(len / 9).iter().map(|bits| bits % (len as u32 / 2)).collect();
    offsets.extend([0, len as u32, len as u32]);
    offsets.sort_unstable();
    offsets
}

fn segments<'a>(
    maps: &'a [Affine],
    offsets: &'a [u32],
) -> impl Iterator<Item = &'a [Affine]> + Clone {
    offsets.windows(2).map(|pair| &maps[pair[0] as usize..pair[1] as usize])
}

fn total(maps: &[Affine]) -> Affine {
    maps.iter().copied().fold(IDENTITY, compose)
}

fn before_each(maps: &[Affine]) -> impl Iterator<Item = Affine> {
    maps.iter().scan(IDENTITY, |all, &next| Some(std::mem::replace(all, compose(*all, next))))
}

pub(super) fn by_key(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let (maps, mut offsets, mut keys) = (maps(len), offsets(len), Vec::new());
        offsets.dedup();
        offsets.iter().for_each(|&end| keys.resize(end as usize, end));
        let (keys, values, count) =
            (Buffer::from_vec(keys), Buffer::from_slice(&maps), Buffer::zeroed(1));

        let scanned = Buffer::zeroed(len);
        exclusive_scan_by_key(queue, &keys, &values, &scanned, IDENTITY, compose)?;
        assert_holds(&scanned, segments(&maps, &offsets).flat_map(before_each))?;

        let groups = offsets.len() - 1;
        reduce_by_key(
            queue,
            &keys,
            queue.iter(&values).map(checked),
            &keys,
            &values,
            &count,
            compose,
        )?;
        assert_holds(&count, [groups])?;
        assert_holds(&keys.slice(..groups), offsets[1..].iter().copied())?;
        assert_holds(
            &values,
            segments(&maps, &offsets).map(total).chain(maps[groups..].iter().copied()),
        )?;
    }
    // The first tile never publishes its total.
    let len = lengths(queue).pop().expect("there are lengths");
    let (keys, values) = (Buffer::<u32>::zeroed(len), Buffer::filled(len, IDENTITY));
    values.copy_from_slice(1001, &[[0, 0]])?;
    reduce_by_key(
        queue,
        &keys,
        queue.iter(&values).map(checked),
        &keys,
        &values,
        &Buffer::zeroed(1),
        compose,
    )?;
    error_of(keys.to_vec(), ErrorKind::KernelPanic, &["a factor of zero"]);
    let (keys, values) = (Buffer::from_slice(&[1u32, 2]), Buffer::filled(2, IDENTITY));
    let (maps, short) = (queue.iter(&values).map(checked), Buffer::zeroed(1));
    reduce_by_key(queue, &keys, maps, &keys, &short, &Buffer::zeroed(1), compose)?;
    error_of(keys.to_vec(), ErrorKind::KernelPanic, &["`reduce_by_key`", "2 items", "room for 1"]);
    Ok(())
}

pub(super) fn by_segments(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let (maps, offsets) = (maps(len), offsets(len));
        let (values, bounds) = (Buffer::from_slice(&maps), Buffer::from_slice(&offsets));
        let totals = Buffer::zeroed(offsets.len() - 1);
        segmented_reduce(queue, &values, &bounds, &totals, IDENTITY, compose)?;
        assert_holds(&totals, segments(&maps, &offsets).map(total))?;

        let (rows, totals, scanned) = (
            values.slice(..len / 70 * 70),
            Buffer::zeroed(len / 70),
            Buffer::zeroed(len / 70 * 70),
        );
        segmented_reduce(queue, &rows, Rows(70), &totals, IDENTITY, compose)?;
        assert_holds(&totals, maps.chunks_exact(70).map(total))?;
        segmented_exclusive_scan(queue, &rows, Rows(70), &scanned, IDENTITY, compose)?;
        assert_holds(&scanned, maps.chunks_exact(70).flat_map(before_each))?;

        segmented_exclusive_scan(queue, &values, &bounds, &values, IDENTITY, compose)?;
        assert_holds(&values, segments(&maps, &offsets).flat_map(before_each))?;
    }
    let (values, falling) = (Buffer::filled(4, IDENTITY), Buffer::from_slice(&[0u32, 3, 2]));
    segmented_exclusive_scan(queue, &values, &falling, &values, IDENTITY, compose)?;
    error_of(
        values.to_vec(),
        ErrorKind::KernelPanic,
        &["`segmented_exclusive_scan`", "offset 2 falls from 3 to 2"],
    );
    Ok(())
}
