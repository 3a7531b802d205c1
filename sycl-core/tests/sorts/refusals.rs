//! What only the host can show: its errors, and closures with state.

use std::sync::atomic::AtomicUsize;

use sycl::ErrorKind::{self, InvalidAccess, InvalidLaunch, KernelPanic, Unsupported};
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
    assert_refused(
        algorithms::merge(q, two, two, two),
        InvalidAccess,
        "have 2 and 2 elements, so its output needs 4, but has 2",
    );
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
fn an_output_may_be_longer_only_if_the_device_counts_the_input() -> sycl::Result<()> {
    let (q, keys, roomy) = (&queue(), &Buffer::from_slice(&[2u32, 1]), &Buffer::filled(5, 9));
    let sums = || q.iter(keys).scan_with(0, |a, b| a + b);
    assert_refused(algorithms::sort(q, sums(), roomy), InvalidAccess, "have 2 and 5");
    assert_refused(algorithms::sort_by(q, sums(), roomy, Ord::cmp), InvalidAccess, "have 2 and 5");

    let twice = || q.iter(keys).flat_map(|key| [key; 2]);
    algorithms::sort(q, twice(), roomy)?;
    assert_holds(roomy, &[1, 1, 2, 2, 9]);
    algorithms::sort_by(q, twice(), roomy, |a, b| b.cmp(a))?;
    assert_holds(roomy, &[2, 2, 1, 1, 9]);

    let [one, two] = [1, 2].map(|count| Buffer::from_slice(&[count]));
    let pairs = (keys.up_to(&one), roomy.up_to(&two));
    assert_refused(algorithms::sort_pairs(q, pairs, (keys, roomy)), InvalidAccess, "have 1 and 2");
    algorithms::sort_pairs(q, (keys.up_to(&two), &[7, 8, 0]), (keys, roomy))?;
    assert_holds(roomy, &[8, 7, 1, 1, 9]);
    Ok(())
}

#[test]
fn a_length_on_the_device_cannot_be_recorded() {
    let (keys, count) = (&Buffer::from_slice(&[2u32, 1]), &Buffer::from_slice(&[1]));
    let cause = |name| format!("`{name}` of an input whose length is on the device waits");
    let recording = queue().record(|q| algorithms::sort(q, keys.up_to(count), keys));
    assert_refused(recording, Unsupported, &cause("sort"));
    let recording = queue().record(|q| algorithms::top_k(q, keys.up_to(count), keys));
    assert_refused(recording, Unsupported, &cause("top_k"));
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
