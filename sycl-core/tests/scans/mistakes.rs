//! Bad arguments, and closures that panic.

use std::fmt::Debug;

use sycl::ErrorKind::{InvalidAccess, KernelPanic, Unsupported};
use sycl::algorithms::*;
use sycl::prelude::*;

use crate::queue;

type Numbers = Buffer<usize>;

#[track_caller]
fn refused(result: sycl::Result<impl Debug>, kind: ErrorKind, parts: &[&str]) {
    let error = result.unwrap_err();
    let has_parts = parts.iter().all(|part| error.to_string().contains(part));
    assert!(error.kind() == kind && has_parts, "{:?}: {error}", error.kind());
}

#[test]
fn what_the_host_knows_is_refused_and_changes_nothing() -> sycl::Result<()> {
    let (q, add) = (&queue(), usize::wrapping_add);
    let [four, three, count, empty] = [4, 3, 1, 0].map(|len| Buffer::filled(len, 7));
    let invalid = |result, parts| refused(result, InvalidAccess, parts);
    invalid(map(q, &four, &three, |it| it), &["`map`", "4 and 3"]);
    invalid(inclusive_scan(q, &three, &four, 0, add), &["`inclusive_scan`", "3 and 4"]);
    invalid(partition(q, &four, &three, &count, |_| true), &["`partition`", "4 and 3"]);
    invalid(exclusive_scan_by_key(q, &four, &four, &three, 0, add), &["by_key", "4 and 3"]);
    invalid(reduce_by_key(q, &four, &three, &four, &three, &count, add), &["4 and 3"]);
    invalid(reduce_by_key(q, &four, &four, &four, &four, &count, add), &["overlaps another"]);
    invalid(unique(q, &four, &four, &empty), &["count is empty"]);
    invalid(reduce(q, &four, &empty, 0, add), &["result is empty"]);
    let by_rows = |width| segmented_reduce(q, &four, Rows(width), &three, 0, add);
    invalid(by_rows(3), &["rows of 3", "4 items", "`segmented_reduce`"]);
    invalid(by_rows(0), &["rows of 0"]);
    invalid(by_rows(2), &["2 segments", "3 elements"]);
    let by_offsets = |offsets: &[u32]| segmented_inclusive_scan(q, &four, offsets, &four, 0, add);
    invalid(
        by_offsets(&[0, 3, 2, 4]),
        &["`segmented_inclusive_scan`", "offset 2 falls from 3 to 2"],
    );
    invalid(by_offsets(&[0, 5]), &["offset 1 is 5", "only 4 items"]);
    invalid(by_offsets(&[]), &["no offsets"]);
    let recorded = q.record(|q| segmented_reduce(q, four.up_to(&count), Rows(1), &three, 0, add));
    refused(recorded, Unsupported, &["cannot be recorded"]);
    assert_eq!([four.to_vec()?, three.to_vec()?, count.to_vec()?].concat(), [7; 8]);
    Ok(())
}

#[test]
fn what_the_device_finds_fails_each_output() -> sycl::Result<()> {
    let (q, add, new) = (&queue(), usize::wrapping_add, Buffer::<usize>::zeroed);
    let fails = |run: &dyn Fn(&Buffer<usize>) -> sycl::Result<()>, parts: &[&str]| {
        let output = new(3);
        run(&output).unwrap();
        refused(output.to_vec(), KernelPanic, parts);
    };
    let (five, short) =
        (|| q.iter(0..10).filter(|it| it % 2 == 0), "has 5 items, but the output has room for 3");
    fails(&|out| map(q, five(), out, |it| it), &["`map`", short]);
    fails(&|out| exclusive_scan(q, five(), out, 0, add), &["`exclusive_scan`", short]);
    fails(&|out| inclusive_scan_by_key(q, five(), five(), out, 0, add), &["by_key", short]);
    fails(&|out| partition(q, five(), out, &new(1), |it| it > 4), &["`partition`", short]);
    fails(&|out| unique(q, 0..5, out, &new(1)), &["`unique`", short]);
    fails(
        &|out| reduce_by_key(q, 0..5, 0..5, out, &new(5), &new(1), add),
        &["`reduce_by_key`", short],
    );
    fails(&|out| reduce_by_key(q, 0..5, 0..5, &new(3), &new(5), out, add), &[short]);
    for (offsets, fault) in
        [([0u32, 3, 2, 4], "offset 2 falls from 3 to 2"), ([0, 1, 2, 6], "offset 3 is 6")]
    {
        let offsets = Buffer::from_slice(&offsets);
        fails(
            &|out| segmented_reduce(q, 0..5, &offsets, out, 0, add),
            &["`segmented_reduce`", fault],
        );
    }
    Ok(())
}

#[test]
fn no_part_waits_for_one_that_has_panicked() -> sycl::Result<()> {
    let (q, len, add) = (&queue(), 30_000, usize::wrapping_add);
    let items = || {
        q.iter(0..len).map(|it| {
            assert!(it != 4001, "a bad item");
            it / 10_000
        })
    };
    let fails = |run: &dyn Fn(&Numbers, &Numbers) -> sycl::Result<()>| {
        let (output, count) = (Buffer::zeroed(len), Buffer::zeroed(1));
        run(&output, &count).unwrap();
        refused(output.to_vec(), KernelPanic, &["a bad item"]);
    };
    fails(&|out, count| partition(q, items(), out, count, |it| it == 1));
    fails(&|out, count| reduce_by_key(q, items(), 0..len, out, &Buffer::zeroed(3), count, add));
    fails(&|out, _| exclusive_scan_by_key(q, items(), 0..len, out, 0, add));
    fails(&|out, _| segmented_inclusive_scan(q, items(), Rows(len), out, 0, add));
    fails(&|out, _| segmented_reduce(q, items(), Rows(len), &out.slice(..1), 0, add));
    Ok(())
}
