//! Buffers over borrowed slices.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use sycl::AsView;
use sycl_tests::library::divide;
use sycl_tests::prelude::*;

use super::add_1000;

#[test]
fn results_are_in_the_slice_when_the_scope_ends() {
    on_each_device(|queue| {
        // The larger is more than an upload on the command's own stream takes.
        for rows in [0, 3, 100_000] {
            let input: Vec<_> = (0..4 * rows).map(|at| at as u16).collect();
            let mut output = vec![7; 4 * rows + 1];
            let len = sycl::scope(|s| {
                let from = s.buffer(&input).reshape([rows, 4])?;
                let to = s.buffer_mut(&mut output).slice(1..).reshape([rows, 4])?;
                queue.submit(|h| add_1000(h, &from.as_view(), &to.view((.., ..3))))?;
                queue.submit(|h| h.fill(&from, 0))?;
                Ok(to.len())
            })?;
            assert!(input.iter().copied().eq((0..len).map(|at| at as u16)));
            let element = |at| if at % 4 == 3 { 7 } else { (at as u16).wrapping_add(1000) };
            assert_same(&output, [7].into_iter().chain((0..len).map(element)));
        }
        Ok(())
    });
}

#[test]
fn a_failure_is_reported_and_leaves_its_slice_as_it_was() {
    on_each_device(|queue| {
        let (mut spoiled, mut good) = ([6, 8], [6, 8]);
        let ended = sycl::scope(|s| {
            let spoiled = s.buffer_mut(&mut spoiled);
            divide(queue, &spoiled.slice(..1), 2)?;
            divide(queue, &spoiled.slice(1..), 0)?;
            divide(queue, &s.buffer_mut(&mut good), 2)
        });
        error_of(ended, ErrorKind::KernelPanic, &["divide by zero"]);
        assert_eq!((spoiled, good), ([6, 8], [3, 4]));

        let ended = sycl::scope(|s| {
            let values = s.buffer_mut(&mut good);
            divide(queue, &values, 2)?;
            values.get(2)
        });
        error_of(ended, ErrorKind::InvalidAccess, &["out of a buffer"]);
        assert_eq!(good, [1, 2]);
        Ok(())
    });
}

#[test]
fn what_outlives_the_scope_no_longer_uses_the_slice() {
    on_each_device(|queue| {
        let (gate, mut values) = (Buffer::<u32>::zeroed(2), vec![16, 32, 48, 64]);
        let held = gate.host_read()?;
        let (buffer, recording) = sycl::scope(|s| {
            let buffer = s.buffer_mut(&mut values);
            divide(queue, &buffer.slice(..1), 2)?;
            // This reads the buffer only once the scope has ended.
            queue.submit(|h| h.copy(&buffer.slice(2..), &gate))?;
            let recording = queue.record(|queue| divide(queue, &buffer.slice(..2), 4).map(drop))?;
            Ok((buffer.share(), recording))
        })?;
        assert_eq!(values, [8, 32, 48, 64]);
        values.fill(1);
        drop(held);
        queue.submit(|h| h.replay(&recording))?;
        assert_holds(&buffer, [2, 8, 48, 64])?;
        assert_eq!(values, [1; 4]);
        assert_holds(&gate, [48, 64])
    });
}

#[test]
fn a_panic_or_a_forgotten_accessor_ends_the_borrow_too() {
    on_each_device(|queue| {
        let (mut values, mut kept) = ([4, 6], None);
        let unwound = panic::catch_unwind(AssertUnwindSafe(|| {
            sycl::scope::<()>(|s| {
                divide(queue, &kept.insert(s.buffer_mut(&mut values)).slice(..1), 2)?;
                panic::resume_unwind(Box::new(()))
            })
        }));
        assert!(unwound.is_err() && values == [4, 6]);
        values = [0; 2];
        assert_holds(&kept.unwrap(), [2, 6])?;

        let ended = sycl::scope(|s| {
            let buffer = s.buffer_mut(&mut values);
            let mut accessor = buffer.host_write()?;
            accessor[0] = 9;
            mem::forget(accessor);
            Ok(())
        });
        error_of(ended, ErrorKind::Deadlock, &[]);
        assert_eq!(values, [0; 2]);
        Ok(())
    });
}
