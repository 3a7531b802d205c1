//! Views that are wrong, that wait for each other, that fail, or that are recorded.

use sycl::AsView;
use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use super::{add_1000, numbered};

#[test]
fn a_view_that_is_out_of_bounds_or_overlaps_is_refused() {
    on_each_device(|queue| {
        let (image, (five, four)) = (numbered([4, 6]), (5, 4));
        let whole = image.as_view();
        for (bad, phrase) in [
            (image.view([0..4, 2..7]), "2..7 in dimension 1 is out of the extent [4, 6]"),
            (image.view((.., five..four)).transpose(), "5..4 in dimension 1"),
            (image.view((..=usize::MAX, ..)).step_by([0, 1]), "in dimension 0"),
            (image.transpose().view((.., ..5)).view((1.., ..)), "out of the extent [6, 4]"),
            (image.step_by([1, 0]), "cannot step by zero"),
            (image.permute([1, 1]), "each dimension from 0 to 1 once"),
            (image.slice(5..).transpose(), "out of a buffer"),
        ] {
            let refused =
                |result: sycl::Result<()>| error_of(result, ErrorKind::InvalidAccess, &[phrase]);
            refused(queue.submit(|h| add_1000(h, &whole, &bad)).map(drop));
            refused(queue.submit(|h| h.fill(&bad, 0)).map(drop));
            refused(queue.submit(|h| h.copy(&bad, &image.transpose())).map(drop));
            refused(bad.to_vec().map(drop));
            refused(bad.column(0).get(0).map(drop));
            refused(bad.copy_from_slice(0, &[1]));
        }
        let (column, invalid) = (image.column(1), ErrorKind::InvalidAccess);
        error_of(image.column(6).to_vec(), invalid, &["6..7 in dimension 1"]);
        error_of(column.get(4), invalid, &["out of a view of extent 4"]);
        error_of(column.copy_from_slice(2, &[9; 3]), invalid, &["overrun a view of 4"]);
        error_of(queue.submit(|h| h.copy(&column, &image.row(0))), invalid, &["4 elements"]);
        let square = image.view((.., ..4));
        error_of(
            queue.submit(|h| add_1000(h, &square, &square.transpose())),
            invalid,
            &["`read` and `write`"],
        );
        assert_holds(&image, 0..24)
    });
}

#[test]
fn commands_on_other_rows_do_not_wait() {
    on_each_device(|queue| {
        let (image, volume) = (numbered([6, 4]), numbered([3, 4, 2]));
        let (row, rows) = (image.slice(3..4), volume.share().reshape([12, 2])?.slice(6..8));
        let held = (row.host_write()?, rows.host_write()?);
        let even = image.step_by([2, 1]);
        queue.submit(|h| add_1000(h, &even.view((.., ..2)), &even.view((.., 2..))))?.wait()?;
        queue.submit(|h| h.fill(&image.view((4.., ..1)), 7))?.wait()?;
        queue.submit(|h| h.fill(&volume.view((.., ..2, 1..)), 7))?.wait()?;
        assert_eq!(even.column(3).to_vec()?, [1001, 1009, 1017]);

        let blocked = queue.submit(|h| h.fill(&image.column(1), 9))?;
        error_of(blocked.wait(), ErrorKind::Deadlock, &[]);
        drop(held);
        assert_eq!(image.row(5).to_vec()?, [7, 9, 22, 23]);
        Ok(())
    });
}

#[test]
fn a_failure_spoils_only_the_views_own_elements() {
    on_each_device(|queue| {
        let (host, panic) = (host_queue()?, ErrorKind::KernelPanic);
        for way in 0..4 {
            let (image, other, small) = (numbered([3, 4]), numbered([3, 4]), numbered([1, 1]));
            let (left, right) = (image.view((.., ..2)), image.view((.., 2..)));
            panic_of(queue.submit(|h| add_1000(h, &small.as_view(), &left)), &[]);
            error_of(left.to_vec(), panic, &["out of bounds"]);
            error_of(image.to_vec(), panic, &[]);
            assert_eq!((right.to_vec()?, image.get([1, 3])?), (vec![2, 3, 6, 7, 10, 11], 7));

            // This one fails before its device has the elements around it.
            panic_of(queue.submit(|h| add_1000(h, &left, &other.view((.., 1..3)))), &[]);
            assert_eq!(other.step_by([1, 3]).to_vec()?, [0, 3, 4, 7, 8, 11]);

            // A write of the neighbours neither fails nor clears the failure.
            host.submit(|h| h.fill(&right, 5))?.wait()?;
            right.column(1).copy_from_slice(0, &[6; 3])?;
            error_of(left.get([1, 0]), panic, &[]);
            match way {
                0 => _ = queue.submit(|h| h.fill(&left, 1005))?,
                1 => _ = queue.submit(|h| h.copy(&Buffer::filled(6, 1005), &left.transpose()))?,
                2 => left.copy_from_slice(0, &[1005; 6])?,
                _ => {
                    _ = queue
                        .submit(|h| add_1000(h, &Buffer::filled([3, 2], 5).as_view(), &left))?
                }
            }
            assert_holds(&image, [1005, 1005, 5, 6].repeat(3))?;
        }
        Ok(())
    });
}

#[test]
fn a_replay_keeps_what_lies_outside_its_views() {
    on_each_device(|queue| {
        let (image, result) = (numbered([2, 4]), numbered([2, 4]));
        let recording = queue.record(|queue| {
            let own = Buffer::filled([2, 4], 3);
            queue.submit(|h| add_1000(h, &own.step_by([1, 2]), &image.step_by([1, 2])))?;
            queue.submit(|h| h.fill(&own.column(2), 4))?;
            queue.submit(|h| h.copy(&own, &result))?;
            Ok(())
        })?;
        for round in 0..2 {
            image.column(1).copy_from_slice(0, &[round, 9])?;
            queue.submit(|h| h.replay(&recording))?;
            assert_holds(&image, [1003, round, 1003, 3, 1003, 9, 1003, 7])?;
            assert_holds(&result, [3, 3, 4, 3].repeat(2))?;
        }
        Ok(())
    });
}
