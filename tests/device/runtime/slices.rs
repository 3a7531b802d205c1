//! Parts of buffers, and write-only access.

use sycl_tests::prelude::*;

use super::{POISON, count, is_poisoned, mix, step};

#[test]
fn a_write_only_part_keeps_what_lies_outside() {
    on_each_device(|queue| {
        for values in [Buffer::from_vec(vec![7; 300]), Buffer::filled(300, 7)] {
            queue.submit(|h| count(h, &values.slice(100..).slice(1..=3), 50))?;
            queue.submit(|h| mix(h, &values.slice(100..105), &values.slice(295..)))?;
            let mut expected = vec![7; 300];
            expected[101..104].copy_from_slice(&[50, 51, 52]);
            expected[295..].copy_from_slice(&[7, 50, 51, 52, 7].map(|input| step(7, input)));
            assert_holds(&values, expected)?;
        }
        Ok(())
    });
}

#[test]
fn parts_of_bytes_and_of_rows_are_filled_and_copied_exactly() {
    on_each_device(|queue| {
        let (bytes, mut model) = (Buffer::filled(23, 1u8), [1; 23]);
        for (value, range) in (2..).zip([0..23, 1..2, 3..22, 4..9, 8..12, 20..23, 5..5]) {
            queue.submit(|h| h.fill(&bytes.slice(range.clone()), value))?;
            model[range].fill(value);
        }
        queue.submit(|h| h.copy(&bytes.slice(..7), &bytes.slice(13..20)))?;
        model.copy_within(..7, 13);
        assert_holds(&bytes, model)?;

        let matrix = Buffer::from_vec((0..12u32).collect()).reshape([4, 3])?;
        let rows = matrix.slice(1..3);
        assert_eq!((rows.extent(), rows.get([1, 0])?), ([2, 3], 6));
        queue.submit(|h| h.fill(&rows, 99))?;
        assert_holds(&matrix, [0, 1, 2, 99, 99, 99, 99, 99, 99, 9, 10, 11])
    });
}

#[test]
fn a_part_that_is_out_of_bounds_or_overlaps_is_refused() {
    on_each_device(|queue| {
        let values = Buffer::filled(10, 3);
        let (five, four) = (5, 4);
        for bad in
            [values.slice(5..11), values.slice(five..four), values.slice(..=usize::MAX).slice(..0)]
        {
            let phrase = &["is out of a buffer of extent 10"];
            error_of(queue.submit(|h| count(h, &bad, 0)), ErrorKind::InvalidAccess, phrase);
            error_of(queue.submit(|h| h.copy(&values, &bad)), ErrorKind::InvalidAccess, phrase);
            error_of(bad.to_vec(), ErrorKind::InvalidAccess, phrase);
            error_of(bad.host_read(), ErrorKind::InvalidAccess, phrase);
        }
        let (low, high) = (values.slice(..5), values.slice(4..9));
        error_of(
            queue.submit(|h| mix(h, &low, &high)),
            ErrorKind::InvalidAccess,
            &["`read` and `write`"],
        );
        error_of(queue.submit(|h| h.copy(&low, &high)), ErrorKind::InvalidAccess, &["used again"]);
        assert_holds(&values, [3; 10])
    });
}

#[test]
fn writing_no_elements_of_no_size_clears_no_failure() -> sycl::Result<()> {
    let (queue, units) = (sycl_tests::devices::host_queue()?, Buffer::filled(1, ()));
    queue.submit(|h| {
        h.host_write(&units);
        h.host_task(|| Err("failed".into()))
    })?;
    units.copy_from_slice(0, &[])?;
    queue.submit(|h| h.fill(&units.slice(..0), ()))?;
    error_of(units.get(0), ErrorKind::HostTask, &["failed"]);
    Ok(())
}

#[test]
fn a_failure_spoils_only_its_part_until_that_is_overwritten() {
    on_each_device(|queue| {
        let (poison, values) = (Buffer::filled(4, POISON), Buffer::filled(12, 1));
        queue.submit(|h| mix(h, &poison, &values.slice(4..8)))?;
        queue.submit(|h| mix(h, &values.slice(..4), &values.slice(8..)))?.wait()?;
        assert_holds(&values.slice(8..), [step(1, 1); 4])?;
        queue.submit(|h| count(h, &values.slice(3..7), 0))?.wait()?;
        is_poisoned(values.get(5));
        queue.submit(|h| count(h, &values.slice(4..), 4))?;
        assert_holds(&values, [1, 1, 1, 0].into_iter().chain(4..12))
    });
}
