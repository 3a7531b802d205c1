//! Scans, and the filter and the partition that are built on one.

use sycl::algorithms::{exclusive_scan, filter, inclusive_scan, partition};
use sycl_tests::prelude::*;

use super::{lengths, random};

/// `x -> a * x + b`. An `a` of zero stands for bad input.
pub(super) type Affine = [u32; 2];

pub(super) const IDENTITY: Affine = [1, 0];

/// The first and then the second, which is not commutative.
fn compose([a, b]: Affine, [c, d]: Affine) -> Affine {
    assert!(c != 0, "a factor of zero");
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

pub(super) fn sum(queue: &Queue, input: &Buffer<u32>, output: &Buffer<u32>) -> sycl::Result<()> {
    exclusive_scan(queue, input, output, 0, u32::wrapping_add)
}

pub(super) fn scans(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let (numbers, sums) = (random(len), Buffer::zeroed(len));
        sum(queue, &Buffer::from_slice(&numbers), &sums)?;
        let before = |sum: &mut u32, &x| Some(std::mem::replace(sum, sum.wrapping_add(x)));
        assert_holds(&sums, numbers.iter().scan(0, before))?;

        let maps: Vec<_> = numbers.iter().map(|&bits| [bits | 1, bits >> 7]).collect();
        let composed = Buffer::from_slice(&maps);
        inclusive_scan(queue, &composed, &composed, IDENTITY, compose)?;
        let through = |all: &mut Affine, &next| {
            *all = compose(*all, next);
            Some(*all)
        };
        assert_holds(&composed, maps.iter().scan(IDENTITY, through))?;
    }
    Ok(())
}

/// The first tile never publishes its total, and later ones must not wait for it for ever.
pub(super) fn a_panic_ends_a_scan(queue: &Queue) -> sycl::Result<()> {
    let len = lengths(queue).pop().expect("there are lengths");
    let (maps, composed) = (Buffer::filled(len, IDENTITY), Buffer::zeroed(len));
    maps.copy_from_slice(4001, &[[0, 0]])?;
    inclusive_scan(queue, &maps, &composed, IDENTITY, compose)?;
    error_of(composed.to_vec(), ErrorKind::KernelPanic, &["a factor of zero", "scans.rs"]);
    Ok(())
}

pub(super) fn keep_odd(
    queue: &Queue,
    input: &Buffer<u32>,
    output: &Buffer<u32>,
    count: &Buffer<usize>,
) -> sycl::Result<()> {
    filter(queue, input, output, count, |x| x % 2 == 1)
}

pub(super) fn filters(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let numbers = random(len);
        let odd: Vec<_> = numbers.iter().copied().filter(|x| x % 2 == 1).collect();
        for room in [len, len / 4, 5] {
            let (output, count) = (Buffer::filled(room, 8), Buffer::filled(1, usize::MAX));
            keep_odd(queue, &Buffer::from_slice(&numbers), &output, &count)?;
            assert_holds(&count, [odd.len()])?;
            assert_holds(&output, odd.iter().copied().chain(std::iter::repeat(8)).take(room))?;
        }
        let (values, count) = (Buffer::from_slice(&numbers), Buffer::zeroed(1));
        keep_odd(queue, &values, &values, &count)?;
        assert_holds(&values, odd.iter().chain(&numbers[odd.len()..]).copied())?;
    }
    Ok(())
}

/// Its elements have three bytes, and are not `Pod`.
pub(super) fn partitions(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let item = |bits: u32| (bits % 3 == 1, [bits as u8, (bits >> 8) as u8]);
        let mut items: Vec<_> = random(len).into_iter().map(item).collect();
        let (input, count) = (Buffer::from_slice(&items), Buffer::filled(1, usize::MAX));
        items.sort_by_key(|&(passes, _)| !passes);
        for output in [Buffer::filled(len, item(0)), input.share()] {
            partition(queue, &input, &output, &count, |(passes, _)| passes)?;
            assert_holds(&output, items.iter().copied())?;
            assert_holds(&count, [items.partition_point(|&(passes, _)| passes)])?;
        }
    }
    Ok(())
}
