//! What accessors of views do in kernels, and the slices that a `Read` lends.

use sycl::{Accessible, AsView};
use sycl_tests::images::own_kernels;
use sycl_tests::prelude::*;

use super::{add_1000, numbered};

#[test]
fn the_even_elements_are_read_and_the_odd_ones_added_to() {
    on_each_device(|queue| {
        let values = Buffer::from_vec((0..41u32).collect());
        queue.submit(|h| {
            let (even, odd) = (h.read(&values.step_by(2)), h.write(&values.view(1..).step_by(2)));
            h.parallel_for(3 * odd.len(), move |i| {
                let sum = even.iter().skip(i / 3).take(2).sum();
                odd.atomic(i / 3).fetch_add(sum, Ordering::Relaxed);
            })
        })?;
        assert_holds(&values, (0..41).map(|at| if at % 2 == 1 { 7 * at } else { at }))
    });
}

#[test]
fn each_item_owns_an_element_of_a_buffer_and_of_two_columns() {
    on_each_device(|queue| {
        let (table, flags) =
            (Buffer::filled([3, 3], Some('a')), Buffer::from_slice(&[true, false, true]));
        queue.submit(|h| {
            h.parallel_for_each(
                (&table.column(0), &flags, &table.column(2)),
                |row, (a, flag, b)| {
                    *b = a.take().filter(|_| *flag).map(|it| (it as u8 + row as u8) as char);
                },
            )
        })?;
        assert_holds(
            &table,
            [[None, Some('a'), Some('a')], [None, Some('a'), None], [None, Some('a'), Some('c')]]
                .concat(),
        )
    });
}

#[test]
fn an_index_is_checked_against_the_view_though_the_buffer_has_it() {
    on_each_device(|queue| {
        let (image, result) = (numbered([4, 8]), numbered([4, 4]));
        let submitted = queue.submit(|h| add_1000(h, &image.view((.., ..3)), &result.as_view()));
        panic_of(submitted, &["the extent is 3 but the index is 3 in dimension 1"]);
        Ok(())
    });
}

#[test]
fn a_guard_removes_the_checks_of_views() {
    for kernel in own_kernels().iter().filter(|kernel| kernel.name.contains("views::add_1000")) {
        let guarded = kernel.variants.first().filter(|variant| variant.guard.is_some());
        assert!(guarded.is_some_and(|variant| !variant.can_fail), "{}", kernel.name);
    }
}

/// Generic code that knows nothing of layouts.
fn read<'h, B: Accessible>(
    h: &Handler<'h>,
    buffer: &B,
) -> Read<'h, <B as Accessible>::Element, B::Extent> {
    h.read(buffer)
}

#[test]
fn a_read_lends_slices() {
    on_each_device(|queue| {
        let (image, sorted) = (numbered([5, 6]), Buffer::from_slice(&[2u16, 3, 5, 7, 11]));
        let run = |view: View<u16, [usize; 2]>, end: usize| {
            let found = queue.collect(|h| {
                let (sorted, image, view) = (read(&h, &sorted), read(&h, &image), h.read(&view));
                h.parallel_map(3, move |i| {
                    let mut sum = 0;
                    for &prime in &sorted {
                        sum += prime;
                    }
                    let place = sorted.partition_point(|&it| it < image.row(i)[4]) as u16;
                    let row = view.row(i); // fails: row
                    let part = &sorted.as_slice()[i..end]; // fails: range
                    [sum + sorted.get(i), place, part.iter().sum(), row[0], row.len() as u16]
                })
            });
            found?.to_vec()
        };
        let expected = [[30, 2, 17, 2, 3], [31, 4, 15, 14, 3], [33, 5, 12, 26, 3]];
        let rectangle = image.view((.., 2..5)).step_by([2, 1]);
        assert_eq!(run(rectangle.clone(), 4)?, expected);
        let panic = ErrorKind::KernelPanic;
        error_of(run(rectangle, 6), panic, &[marked!("range"), "6"]);
        error_of(run(image.view((..2, ..)), 4), panic, &[marked!("row"), "the index is 2"]);
        error_of(run(image.transpose(), 4), panic, &[marked!("row"), "is no slice"]);
        Ok(())
    });
}
