//! What does not depend on the device: each consumer's meaning, and the errors that the host finds. The
//! device suite checks their kernels.

use std::sync::atomic::AtomicUsize;

use sycl::iter::{Chain, Iter};
use sycl::prelude::*;

fn queue() -> Queue {
    Queue::on(&Device::select("host").unwrap()).unwrap()
}

/// Checks a consumer and its `_into` form against `std`'s, for several inputs.
macro_rules! as_in_std {
    ($($name:ident / $into:ident($($argument:expr)?) -> $result:ty;)*) => {$(
        #[test]
        fn $name() -> sycl::Result<()> {
            let queue = queue();
            for values in [&[][..], &[5], &[2, -1, 3, 1, -3, 2], &[-1, 1].repeat(70_000)] {
                let expected: $result = values.iter().copied().$name($($argument)?);
                assert_eq!(queue.iter(values).$name($($argument)?)?, expected);
                let result = Buffer::filled(2, <$result>::default());
                queue.iter(values).$into(&result, $($argument)?)?;
                assert_eq!(result.to_vec()?, [expected, <$result>::default()]);
            }
            Ok(())
        }
    )*};
}

as_in_std! {
    count / count_into() -> usize;
    sum / sum_into() -> i32;
    product / product_into() -> i32;
    min / min_into() -> Option<i32>;
    max / max_into() -> Option<i32>;
    min_by / min_by_into(|a: &i32, b: &i32| a.abs().cmp(&b.abs())) -> Option<i32>;
    max_by / max_by_into(|a: &i32, b: &i32| a.abs().cmp(&b.abs())) -> Option<i32>;
    min_by_key / min_by_key_into(|it: &i32| it.abs()) -> Option<i32>;
    max_by_key / max_by_key_into(|it: &i32| it.abs()) -> Option<i32>;
    any / any_into(|it: i32| it > 2) -> bool;
    all / all_into(|it: i32| it < 3) -> bool;
    find / find_into(|it: &i32| *it < 2) -> Option<i32>;
    position / position_into(|it: i32| it == 1) -> Option<usize>;
}

#[test]
fn sums_follow_the_trait() -> sycl::Result<()> {
    let queue = queue();
    let checked = |n: usize| if n % 5000 == 4999 { Err(n) } else { Ok(n) };
    assert_eq!(queue.iter(0..100_000).map(checked).sum::<Result<usize, _>>()?, Err(4999));
    assert!(queue.iter(0..0).map(|_| 1.0).sum::<f32>()?.is_sign_negative());
    Ok(())
}

#[test]
fn each_closure_runs_once_for_an_item() -> sycl::Result<()> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    fn counted<T>(value: T) -> T {
        CALLS.fetch_add(1, Ordering::Relaxed);
        value
    }
    let queue = queue();
    let halves = queue.iter(0..1000).filter(|n| counted(n % 2 == 0)).flat_map(|n| counted([n; 3]));
    let last =
        halves.map(counted).scan_with(0, usize::max).enumerate().max_by_key(|it| counted(it.1))?;
    assert_eq!(
        (last, CALLS.load(Ordering::Relaxed)),
        (Some((1499, 998)), 1000 + 500 + 1500 + 1500)
    );
    Ok(())
}

#[test]
fn a_function_can_return_a_chain() -> sycl::Result<()> {
    fn scaled<'q, T>(
        queue: &'q Queue,
        x: &Buffer<T>,
        by: T,
    ) -> Iter<'q, impl for<'a> Chain<Item<'a> = T> + use<T>>
    where
        T: Element + std::ops::Mul<Output = T>,
    {
        queue.iter(x).map(move |x| x * by)
    }
    assert_eq!(scaled(&queue(), &Buffer::from_slice(&[1, 2]), 3).filter(|&x| x > 3).to_vec()?, [6]);
    Ok(())
}

type Page = [usize; 2048];

#[test]
fn a_chain_too_long_for_memory_is_collected_in_parts() -> sycl::Result<()> {
    let queue = queue();
    let len = queue.device().global_mem_size() / size_of::<Page>() / 3;
    let pages = queue.iter(0..len).filter(move |at| at % (len / 50) == 0).map(|at| [at; 2048]);
    let found = pages.enumerate().map(|(index, page)| (index, page[7]));
    assert_eq!(found.to_vec()?, (0..len).step_by(len / 50).enumerate().collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_flat_map_may_give_more_than_there_was_room_for() -> sycl::Result<()> {
    let (queue, calls) = (queue(), Buffer::filled(4, 0));
    let pages = |first: usize| (0..2100).map(move |at| -> Page { [2100 * first + at; 2048] });
    let all = queue.iter(0..4).flat_map(pages).collect()?;
    assert!(all.len() == 8400 && queue.iter(&all).enumerate().all(|(at, page)| page[2047] == at)?);

    let counted = queue.iter_mut(&calls).flat_map(move |calls| {
        *calls += 1;
        pages(0)
    });
    refused(counted.collect(), ErrorKind::OutOfMemory, "8400 items");
    assert_eq!(calls.to_vec()?, [1; 4]);
    Ok(())
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: sycl::Result<T>, kind: ErrorKind, part: &str) {
    let error = result.unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(part),
        "{:?}: {error}",
        error.kind()
    );
}

#[test]
fn mistakes_are_refused_and_change_nothing() -> sycl::Result<()> {
    use ErrorKind::InvalidAccess;
    let (queue, values, count) = (queue(), Buffer::from_slice(&[1, 2, 3, 4]), Buffer::filled(1, 9));
    let grid = values.share().reshape([2, 2])?;
    refused(
        queue.iter_mut(&values).zip(0..3).for_each(|(it, _)| *it = 0),
        InvalidAccess,
        "4 and 3 items",
    );
    refused(queue.iter((0..4, &values, 0..5)).count(), InvalidAccess, "4 and 5 items");
    refused(
        queue.chunks_mut(&values, 0).for_each(|it| it.fill(0)),
        InvalidAccess,
        "must not be zero",
    );
    refused(queue.chunks(grid.transpose(), 2).count(), InvalidAccess, "span its gaps");
    refused(queue.iter((grid.view((..3, ..)), 0..6)).count(), InvalidAccess, "out of the extent");
    refused(queue.iter_mut(&values).with(grid.column(1)).count(), InvalidAccess, "mutable source");
    refused(
        queue.iter_mut(grid.row(0)).zip(queue.iter_mut(grid.column(0))).count(),
        InvalidAccess,
        "mutable source",
    );
    refused(
        queue.iter(&values).filter(|_| true).collect_into(&values, &count),
        InvalidAccess,
        "output",
    );
    refused(queue.iter(&values).sum_into(&values), InvalidAccess, "output");
    refused(
        queue.iter(&[0; 5]).collect_into(&values, &count),
        InvalidAccess,
        "5 items, but the output has room for 4",
    );
    refused(
        queue.iter(0..1).count_into(&Buffer::zeroed(0)),
        InvalidAccess,
        "for the result is empty",
    );
    refused(
        queue.iter(values.up_to(&Buffer::zeroed(0))).count(),
        InvalidAccess,
        "`up_to` is empty",
    );
    refused(queue.iter(0..usize::MAX).count(), ErrorKind::InvalidLaunch, "at most");
    refused(
        queue.record(|queue| queue.iter(&values).sum().map(drop)),
        ErrorKind::Unsupported,
        "`_into`",
    );
    assert_eq!((values.to_vec()?, count.get(0)?), (vec![1, 2, 3, 4], 9));
    Ok(())
}

#[test]
fn mistakes_are_found_before_any_kernel_of_a_chain_changes_a_source() -> sycl::Result<()> {
    use ErrorKind::InvalidAccess;
    let (queue, values, places) = (queue(), Buffer::from_slice(&[1, 2, 3]), Buffer::filled(4, 9));
    let taken = || queue.iter_mut(&values).map(std::mem::take);
    refused(taken().scan_with(0, i32::max).zip(&values).count(), InvalidAccess, "mutable source");
    let numbered = taken().filter(|_| true).enumerate();
    refused(numbered.with(places.view(..5)).count(), InvalidAccess, "out of the extent");
    let odd = queue.iter(0..4).filter(|n| n % 2 == 1);
    refused(queue.iter_mut(&values).zip(odd).for_each(|(it, _)| *it = 0), InvalidAccess, "3 and 2");
    let numbered = || taken().filter(|_| true).enumerate();
    refused(numbered().zip((0..3, 0..4)).count(), InvalidAccess, "3 and 4");
    refused(numbered().zip(queue.chunks(&places, 0)).count(), InvalidAccess, "must not be zero");
    let [even, odd] = [0, 1].map(|rest| queue.iter(0..5).filter(move |n| n % 2 == rest));
    refused(queue.iter_mut(&values).zip((even, odd)).count(), InvalidAccess, "3 and 2");
    refused(queue.iter(0..4).collect_into(&places, &places), InvalidAccess, "output");
    assert_eq!((values.to_vec()?, places.to_vec()?), (vec![1, 2, 3], vec![9; 4]));
    Ok(())
}

#[test]
fn a_result_that_failed_can_be_written_again() -> sycl::Result<()> {
    let (queue, result) = (queue(), Buffer::zeroed(1));
    for (divisor, room, expected) in [(0, 2, None), (1, 9, Some(5))] {
        queue.iter(0..5).map(move |_| 1 / divisor).sum_into(&result)?;
        assert_eq!(result.get(0).ok(), expected);
        queue.iter(0..5).map(move |n| n / divisor).collect_into(&Buffer::zeroed(9), &result)?;
        assert_eq!(result.get(0).ok(), expected);
        queue.iter(0..5).filter(|_| true).collect_into(&Buffer::zeroed(room), &result)?;
        assert_eq!(result.get(0).ok(), expected);
    }
    Ok(())
}

#[test]
fn several_sources_and_the_start_of_one_can_be_changed() -> sycl::Result<()> {
    let (queue, mut host, count) = (queue(), vec![7, 8], Buffer::filled(1, 2));
    let (values, empty) = (Buffer::from_slice(&[1, 2, 3]), Buffer::<u8, _>::zeroed([0, 2]));
    queue.iter_mut((values.up_to(&count), &mut host)).for_each(|(a, b)| std::mem::swap(a, b))?;
    assert_eq!((values.to_vec()?, host), (vec![7, 8, 3], vec![1, 2]));
    assert_eq!(queue.iter_mut((empty.column(0), empty.column(1))).count()?, 0);
    Ok(())
}

#[test]
fn a_views_read_is_a_slice_unless_it_has_gaps() -> sycl::Result<()> {
    let (queue, values) = (queue(), Buffer::from_slice(&[1, 2, 3, 4]));
    let common = |view: View<usize>| {
        queue.iter(0..3).with(view).filter(|(n, table)| table.contains(n)).count()
    };
    assert_eq!(common(values.view(1..))?, 1);
    refused(common(values.step_by(2)), ErrorKind::KernelPanic, "is no slice");
    Ok(())
}
