//! `map`, `reduce`, the scans, `filter`, `partition` and `histogram`.

use std::sync::atomic::AtomicUsize;

use fastrand::Rng;
use sycl::algorithms::{exclusive_scan, filter, histogram, inclusive_scan, map, partition, reduce};
use sycl::prelude::*;

use crate::{Value, assert_holds, assert_starts, operands, queue, scanned};

crate::for_each_element!(maps_and_scans, filters_and_partitions);

fn maps_and_scans<T: Value>() -> sycl::Result<()> {
    let (queue, mut rng) = (queue(), Rng::with_seed(1));
    for &len in T::LENGTHS {
        let values = T::random(&mut rng, len);
        let (input, output) = operands(&values, rng.bool());
        map(&queue, &input, &output, |it| it.then(it))?;
        assert_holds(&output, &Vec::from_iter(values.iter().map(|&it| it.then(it))));

        let is_in_place = rng.bool();
        let (input, output) = operands(&values, is_in_place);
        inclusive_scan(&queue, &input, &output, T::IDENTITY, T::then)?;
        assert_holds(&output, &Vec::from_iter(scanned(&values, true)));
        let (input, output) = operands(&values, !is_in_place);
        exclusive_scan(&queue, &input, &output, T::IDENTITY, T::then)?;
        assert_holds(&output, &Vec::from_iter(scanned(&values, false)));
    }
    Ok(())
}

fn filters_and_partitions<T: Value>() -> sycl::Result<()> {
    let (queue, mut rng, count) = (queue(), Rng::with_seed(2), Buffer::filled(1, 9));
    for &len in T::LENGTHS {
        let (values, limit) = (T::random(&mut rng, len), [0, 3, 128, 128, 256][rng.usize(..5)]);
        let test = move |it: T| it.bits() % 256 < limit;
        let (kept, others): (Vec<_>, Vec<_>) = values.iter().partition(|&&it| test(it));
        for is_in_place in [false, true] {
            let (input, output) = operands(&values, is_in_place);
            filter(&queue, &input, &output, &count, test)?;
            assert_starts(&output, &kept, &values);
            assert_eq!(count.get(0)?, kept.len());

            let (input, output) = operands(&values, is_in_place);
            partition(&queue, &input, &output, &count, test)?;
            assert_holds(&output, &[&kept[..], &others].concat());
            assert_eq!(count.get(0)?, kept.len());
        }
        let short = Buffer::filled(kept.len() / 2, T::IDENTITY);
        filter(&queue, &values, &short, &count, test)?;
        assert_holds(&short, &kept[..kept.len() / 2]);
        assert_eq!(count.get(0)?, kept.len());
    }
    Ok(())
}

#[test]
fn reductions_and_histograms_take_any_chain() -> sycl::Result<()> {
    let (queue, mut rng) = (queue(), Rng::with_seed(3));
    for (len, bins) in [(0, 3), (5, 0), (1021, 100), (20_011, 100), (20_011, 2000), (4099, 20_000)]
    {
        let values: Vec<_> = (0..len).map(|_| rng.usize(..bins + 5)).collect();
        let (counts, sum) = (Buffer::filled(bins, 7), Buffer::filled(2, 7));
        let mut expected = vec![0; bins + 5];
        values.iter().filter(|&it| it % 3 > 0).for_each(|&it| expected[it] += 1);
        histogram(&queue, queue.iter(&values).filter(|it| it % 3 > 0), &counts, |it| it)?;
        assert_holds(&counts, &expected[..bins]);

        let repeated = || queue.iter(&values).flat_map(|it| std::iter::repeat_n(it, it % 3));
        histogram(&queue, repeated(), &counts, |it| it)?;
        assert_holds(&counts, &Vec::from_iter((0..bins).map(|it| expected[it] * (it % 3) as u32)));
        reduce(&queue, repeated(), &sum, 0, |a, b| a + b)?;
        assert_holds(&sum, &[values.iter().map(|it| it * (it % 3)).sum(), 7]);
    }
    Ok(())
}

#[test]
fn a_length_on_the_device_stays_there() -> sycl::Result<()> {
    let (queue, values) = (queue(), u32::random(&mut Rng::with_seed(4), 9001));
    let (input, len, count) = (Buffer::from_slice(&values), Buffer::zeroed(1), Buffer::zeroed(1));
    let [mapped, sums, parts] = [(); 3].map(|()| Buffer::filled(8000, 0));
    let steps = queue.record(|queue| {
        map(queue, input.up_to(&len), &mapped, |it| !it)?;
        inclusive_scan(queue, input.up_to(&len), &sums, u32::IDENTITY, u32::then)?;
        partition(queue, input.up_to(&len), &parts, &count, |it| it % 2 == 0)
    })?;
    for items in [0, 1, 4097, 8000] {
        len.copy_from_slice(0, &[items])?;
        queue.submit(|h| h.replay(&steps))?;
        let (mut values, old) = (values[..items].to_vec(), [0; 8000]);
        assert_starts(&mapped, &Vec::from_iter(values.iter().map(|it| !it)), &old);
        assert_starts(&sums, &Vec::from_iter(scanned(&values, true)), &old);
        values.sort_by_key(|it| it % 2);
        assert_starts(&parts, &values, &old);
    }
    Ok(())
}

#[test]
fn an_output_may_overlap_in_any_way() -> sycl::Result<()> {
    let (queue, values) = (queue(), u32::random(&mut Rng::with_seed(5), 6000));
    let buffer = Buffer::from_slice(&values);
    inclusive_scan(&queue, buffer.slice(..5999), &buffer.slice(1..), u32::IDENTITY, u32::then)?;
    assert_holds(&buffer.slice(1..), &Vec::from_iter(scanned(&values[..5999], true)));

    let buffer = Buffer::from_slice(&values);
    let reversed =
        queue.iter(&buffer).enumerate().with(&buffer).map(|((at, _), all)| all[5999 - at]);
    map(&queue, reversed, &buffer, |it| it)?;
    assert_holds(&buffer, &Vec::from_iter(values.iter().rev().copied()));

    let grid = Buffer::from_slice(&[1, 2, 3, 4]).reshape([2, 2])?;
    inclusive_scan(&queue, grid.transpose(), &grid, 0, |a, b| a + b)?;
    assert_eq!(grid.to_vec()?, [1, 4, 6, 10]);
    map(&queue, (grid.column(0), grid.column(1)), &grid.column(1), |(a, b)| a + b)?;
    assert_eq!(grid.to_vec()?, [1, 5, 6, 16]);

    let (pairs, count) = (Buffer::from_slice(&[1, 2, 3, 4]), Buffer::zeroed(1));
    filter(&queue, queue.iter(&pairs).flat_map(|it| [it, -it]), &pairs, &count, |it| it != 2)?;
    assert_eq!((pairs.to_vec()?, count.get(0)?), (vec![1, -1, -2, 3], 7));
    Ok(())
}

#[test]
fn each_closure_runs_once_for_an_item() -> sycl::Result<()> {
    use sycl::algorithms::{
        Rows, reduce_by_key, segmented_exclusive_scan, segmented_reduce, unique,
    };
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    fn counted<T>(value: T) -> T {
        CALLS.fetch_add(1, Ordering::Relaxed);
        value
    }
    let (queue, len, add) = (queue(), 9000, usize::wrapping_add);
    let [first, second, count] = [len, len, 1].map(Buffer::zeroed);
    let items = || queue.iter(0..len).map(|it| counted(it / 7));
    map(&queue, items(), &first, counted)?;
    partition(&queue, items(), &first, &count, |it| counted(it % 2 == 0))?;
    filter(&queue, items(), &first, &count, |it| counted(it % 2 == 0))?;
    reduce_by_key(&queue, items(), items(), &first, &second, &count, add)?;
    unique(&queue, items(), &first, &count)?;
    exclusive_scan(&queue, items(), &first, 0, add)?;
    segmented_exclusive_scan(&queue, items(), Rows(9), &first, 0, add)?;
    segmented_reduce(&queue, items(), Rows(9), &first.slice(..1000), 0, add)?;
    queue.wait()?;
    assert_eq!(CALLS.load(Ordering::Relaxed), 12 * len);
    Ok(())
}

/// These take several windows.
#[test]
fn a_long_input_of_large_elements_keeps_its_order() -> sycl::Result<()> {
    type Page = [usize; 512];
    let (queue, len, count) = (queue(), 36_001, Buffer::zeroed(1));
    let (pages, totals) = (Buffer::filled(361, [0; 512]), Buffer::zeroed(361));
    let items = || queue.iter(0..len).map(|at| -> Page { [at; 512] });
    filter(&queue, items(), &pages, &count, |page| page[0] % 100 == 0)?;
    let firsts = || queue.iter(pages.up_to(&count)).map(|page| page[511]).to_vec();
    assert_eq!(firsts()?, Vec::from_iter((0..len).step_by(100)));

    let keys = queue.iter(0..len).map(|at| -> Page { [at / 100; 512] });
    sycl::algorithms::reduce_by_key(&queue, keys, 0..len, &pages, &totals, &count, |a, b| a + b)?;
    assert_eq!(firsts()?, Vec::from_iter(0..361));
    assert_holds(
        &totals,
        &Vec::from_iter((0..361).map(|it| (100 * it..len.min(100 * it + 100)).sum())),
    );
    Ok(())
}
