//! Inputs and outputs that only dereference to a buffer.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, RwLock};

use sycl::algorithms::{gather, map};
use sycl::prelude::*;

use crate::{assert_holds, queue};

#[test]
fn an_input_may_be_behind_a_guard() -> sycl::Result<()> {
    let (queue, output, new) = (queue(), Buffer::zeroed(2), || Buffer::from_slice(&[1, 2]));
    let (cell, mutex, lock) = (RefCell::new(new()), Mutex::new(new()), RwLock::new(new()));
    let (mut factor, times) = (0, |factor: i32| move |it: i32| it * factor);
    macro_rules! check {
        ($($input:expr),*) => {$(
            factor += 1;
            map(&queue, &$input, &output, times(factor))?;
            assert_holds(&output, &[factor, 2 * factor]);
        )*};
    }
    check!(cell.borrow(), cell.borrow_mut(), mutex.lock().unwrap(), LazyLock::new(new));
    check!(lock.read().unwrap(), lock.write().unwrap());
    Ok(())
}

#[test]
fn an_output_that_becomes_another_buffer_keeps_its_other_elements() -> sycl::Result<()> {
    /// Gives the first buffer so many times, and then the second.
    struct Changing([Buffer<usize>; 2], Cell<usize>);

    impl Deref for Changing {
        type Target = Buffer<usize>;

        fn deref(&self) -> &Buffer<usize> {
            let left = self.1.replace(self.1.get().saturating_sub(1));
            &self.0[usize::from(left == 0)]
        }
    }
    for calls in 0..10 {
        let (short, long) = (Buffer::from_slice(&[1, 0]), Buffer::filled(64, 77));
        let output = Changing([short.share(), long.share()], Cell::new(calls));
        if let Err(error) = gather(&queue(), &short, &short, &output) {
            assert_eq!(error.kind(), ErrorKind::InvalidAccess);
        }
        assert_holds(&long.slice(2..), &[77; 62]);
    }
    Ok(())
}
