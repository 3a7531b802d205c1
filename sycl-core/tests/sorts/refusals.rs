//! What only the host can show: its errors, and closures with state.

use std::sync::atomic::AtomicUsize;

use sycl::ErrorKind::{self, InvalidAccess, InvalidLaunch, KernelPanic};
use sycl::algorithms::{self, RadixOrder, Rows};
use sycl::prelude::*;

use crate::inputs::{assert_holds, assert_permutation, tagged};
use crate::queue;

#[track_caller]
fn assert_refused<T>(result: sycl::Result<T>, kind: ErrorKind, text: &str) {
    let error = result.err().expect("an error");
    assert!(error.kind() == kind && error.to_string().contains(text), "{error}");
}

#[test]
fn arguments_that_do_not_fit_change_nothing() {
    let q = &queue();
    let (two, four) = (&Buffer::from_slice(&[2u32, 1]), &Buffer::from_slice(&[4u32, 3, 2, 1]));
    let (places, three) = (&Buffer::zeroed(2), &Buffer::zeroed(3));
    let lengths = |name| format!("`{name}` must be of one length, but have 4 and 2 elements");
    assert_refused(algorithms::sort(q, four, two), InvalidAccess, &lengths("sort"));
    assert_refused(algorithms::argsort(q, four, places), InvalidAccess, &lengths("argsort"));
    assert_refused(algorithms::sort_by(q, four, two, Ord::cmp), InvalidAccess, &lengths("sort_by"));
    assert_refused(algorithms::merge(q, two, two, two), InvalidAccess, &lengths("merge"));
    assert_refused(
        algorithms::sort_pairs(q, (four, four), (four, four)),
        InvalidAccess,
        "overlaps",
    );
    assert_refused(
        algorithms::top_k(q, two, four),
        InvalidAccess,
        "4 elements, but its input only 2",
    );
    assert_refused(
        algorithms::top_k_with_places(q, four, two, three),
        InvalidAccess,
        "have 2 and 3",
    );
    assert_refused(
        algorithms::top_k_of_rows(q, four, Rows(1), two, places),
        InvalidAccess,
        "4 rows of 1",
    );
    assert_refused(
        algorithms::top_k_of_rows(q, four, Rows(0), two, places),
        InvalidAccess,
        "rows of 0",
    );
    assert_refused(
        algorithms::segmented_sort(q, four, &[0u32, 3, 2], four),
        InvalidAccess,
        "falls from 3 to 2",
    );
    let order = RadixOrder::ASCENDING.bits(8..33);
    assert_refused(
        algorithms::sort_with(q, two, two, order),
        InvalidLaunch,
        "8..33, but its keys have 0..32",
    );
    assert_holds(two, &[2, 1]);
    assert_holds(four, &[4, 3, 2, 1]);

    algorithms::segmented_sort(q, four, &Buffer::from_slice(&[0u32, 3, 2]), four).unwrap();
    assert_refused(four.to_vec(), KernelPanic, "falls from 3 to 2");
    assert!(q.wait().is_err());
}

#[test]
fn a_chain_runs_once_and_a_comparison_may_change_its_mind() -> sycl::Result<()> {
    static VISITS: AtomicUsize = AtomicUsize::new(0);
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let (queue, items) = (queue(), tagged(20_011));
    let (input, output) = (Buffer::from_slice(&items), Buffer::filled(items.len(), (0, 0)));
    let counted = queue.iter(&input).map(|item| (item, VISITS.fetch_add(1, Ordering::Relaxed)).0);
    algorithms::sort_by(&queue, counted, &output, |_, _| {
        (CALLS.fetch_add(1, Ordering::Relaxed).count_ones() % 2).cmp(&1)
    })?;
    assert_permutation(&output.to_vec()?, &items);
    assert_eq!(VISITS.load(Ordering::Relaxed), items.len());
    Ok(())
}
