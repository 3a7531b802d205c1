//! Where buffers' bytes are, and when they are freed.

use super::mock::Setup;
use super::{arguments, launch};
use crate::{Buffer, Element, ErrorKind, Result};

#[test]
fn any_pattern_fills_any_length_without_an_image() -> Result<()> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(value: T, other: T) -> Result<()> {
        let mut setup = Setup::new(0);
        setup.formats.clear();
        let (queue, _) = setup.open();
        for len in [0, 1, 3, 20_011] {
            let (lazy, target) = (Buffer::filled(len, other), Buffer::filled(len, value));
            assert_eq!(lazy.to_vec()?, vec![other; len]);
            queue.submit(|h| h.copy(&lazy, &target))?;
            assert_eq!(target.to_vec()?, vec![other; len]);
            queue.submit(|h| h.fill(&target, value))?;
            assert_eq!(target.to_vec()?, vec![value; len]);
        }
        Ok(())
    }
    check(1u8, 2)?;
    check([1u8, 2, 3], [4; 3])?;
    check((1u8, 2.5f64), (0, 0.0))?;
    check(Some(true), None)?;
    check((), ())
}

#[test]
fn a_buffer_moves_between_devices_with_its_latest_contents() -> Result<()> {
    let ((first, _), (second, _)) = (Setup::new(0).open(), Setup::new(0).open());
    let (data, copy) = (Buffer::from_slice(&[1, 2, 3]), Buffer::zeroed(3));
    let seen_on =
        |queue: &crate::Queue| queue.submit(|h| h.copy(&data, &copy)).and_then(|_| copy.to_vec());
    assert_eq!([seen_on(&first)?, seen_on(&second)?], [[1, 2, 3]; 2]);
    data.copy_from_slice(1, &[7])?;
    assert_eq!([seen_on(&first)?, seen_on(&second)?, data.to_vec()?], [[1, 7, 3]; 3]);
    first.submit(|h| h.fill(&data, 4))?;
    data.copy_from_slice(2, &[8])?;
    assert_eq!([seen_on(&second)?, seen_on(&first)?, data.to_vec()?], [[4, 4, 8]; 3]);
    Ok(())
}

#[test]
fn a_dropped_buffer_is_reused_or_else_freed_after_its_work() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).open();
    let before = log.lock().allocations;
    for len in [4, 4, 8, 4, 8] {
        launch(&queue, 4, [], &Buffer::zeroed(len))?;
    }
    let counts = || {
        let log = log.lock();
        (log.allocations - before, log.frees, log.waits)
    };
    assert_eq!(counts(), (2, 0, 0));
    queue.wait()?;
    assert_eq!(counts(), (2, 2, 1));
    Ok(())
}

#[test]
fn a_buffer_that_is_too_large_is_an_error_when_it_is_used() {
    let (queue, _) = Setup::new(arguments(0)).open();
    let error = launch(&queue, 1, [], &Buffer::zeroed(1 << 40)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert!(error.to_string().contains("at most 16777216 bytes"), "{error}");

    let absurd = Buffer::filled([usize::MAX, 3], 1u16);
    let errors = [
        queue.submit(|h| h.fill(&absurd, 0)).err(),
        absurd.to_vec().err(),
        absurd.get([5, 1]).err(),
    ];
    assert_eq!(errors.map(|error| error.map(|it| it.kind())), [Some(ErrorKind::OutOfMemory); 3]);
}
