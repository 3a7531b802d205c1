//! Mistakes are errors that name their cause, and change nothing.

use sycl_tests::prelude::*;

fn add(queue: &Queue, to: &Buffer<u32>, from: &Buffer<u32>, count: usize) -> sycl::Result<()> {
    let from = from.up_to(&Buffer::filled(1, count));
    queue.iter_mut(to).zip(from).for_each(|(to, from)| *to += from)
}

#[test]
fn lengths_on_the_device_are_checked_there() {
    on_each_device(|queue| {
        let cases = [
            (3, 5, 4, "sources of 3 and 4 items"),
            (3, 2, 3, "is 3, but there are only 2"),
            (0, 0, 1, "is 1,"),
        ];
        for (to, from, count, message) in cases {
            add(queue, &Buffer::zeroed(to), &Buffer::zeroed(from), count)?;
            error_of(queue.wait(), ErrorKind::KernelPanic, &[message]);
        }
        let values = Buffer::from_slice(&[1, 2, 3]);
        error_of(
            add(queue, &values.slice(1..), &values, 2),
            ErrorKind::InvalidAccess,
            &["mutable source"],
        );
        add(queue, &values.slice(2..), &values.slice(..2), 1)?;
        assert_holds(&values, [1, 2, 4])
    });
}

#[test]
fn a_panic_names_its_line_and_leaves_a_slice_as_it_was() {
    on_each_device(|queue| {
        let mut values = [4, 2, 0, 1];
        let result = queue.iter_mut(&mut values).for_each(|it| *it = 8 / *it); // fails: division
        error_of(
            result,
            ErrorKind::KernelPanic,
            &[marked!("division"), "bad_input::a_panic_names_its_line"],
        );
        assert_eq!(values, [4, 2, 0, 1]);
        Ok(())
    });
}
