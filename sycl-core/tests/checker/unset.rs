//! Reads of elements that a `write_only` kernel has not set.

use sycl::prelude::*;

use crate::{assert_reports, checked};

const UNSET: &str = "read of an element that a `write_only` kernel has not set";

/// Sets all but the element at 5, to the byte that marks unwritten work-group memory.
fn set_most<'h>(h: Handler<'h>, to: &Buffer<u8>) -> Command<'h> {
    let to = h.write_only(to);
    h.parallel_for(to.len(), move |i| {
        if i != 5 {
            to.set(i, 0xcb);
        }
    })
}

#[track_caller]
fn assert_host_is_told<T: std::fmt::Debug>(read: sycl::Result<T>) {
    let text = read.unwrap_err().to_string();
    assert!(text.contains(UNSET) && text.contains("set_most"), "{text}");
}

#[test]
fn a_kernel_reads_what_it_has_discarded() {
    checked(|queue| {
        let count = |is_kept: bool| {
            let counts = Buffer::<u32>::zeroed(4);
            queue.submit(|h| {
                if is_kept {
                    h.write(&counts.slice(2..));
                }
                let counts = h.write_only(&counts);
                h.parallel_for(4, move |i| {
                    if i < 2 {
                        counts.set(i, 0);
                    }
                    counts.update(i, |count| *count += 1); // add
                })
            })
        };
        count(true)?.wait()?;
        assert_reports(count(false), &[UNSET, "work-item 2 reads at add"]);
        Ok(())
    });
}

#[test]
fn later_work_reads_only_what_was_set() {
    checked(|queue| {
        let (values, copy) = (Buffer::from_vec(vec![1; 8]), Buffer::zeroed(9));
        queue.submit(|h| set_most(h, &values))?;
        queue.submit(|h| h.copy(&values, &copy.slice(1..)))?;
        let read = |way: usize, at: usize| {
            queue.submit(|h| {
                let copy = h.read(&copy);
                h.parallel_for(1, move |_| match way {
                    0 => _ = copy[at],                    // index
                    1 => _ = copy.get(at),                // get
                    2 => _ = copy.get_chunk::<2>(at / 2), // chunk
                    _ => _ = copy.as_slice(),             // slice
                })
            })
        };
        for (way, line) in ["index", "get", "chunk", "slice"].into_iter().enumerate() {
            assert_reports(read(way, 6), &[UNSET, &format!("work-item 0 reads at {line}")]);
        }
        (0..3).try_for_each(|way| read(way, 5)?.wait())?;

        assert_eq!((values.get(4)?, values.slice(6..).to_vec()?), (0xcb, vec![0xcb; 2]));
        assert_host_is_told(values.get(5));
        assert_host_is_told(copy.to_vec());
        assert_host_is_told(values.host_read());
        assert_host_is_told(queue.submit(|h| h.parallel_for_each(&values, |_, x| *x += 1))?.wait());
        Ok(())
    });
}

#[test]
fn any_write_sets_an_element() {
    checked(|queue| {
        let values = Buffer::zeroed(8);
        let gap = values.slice(5..6);
        for way in 0..4 {
            queue.submit(|h| set_most(h, &values))?;
            match way {
                0 => gap.copy_from_slice(0, &[7])?,
                1 => _ = queue.submit(|h| h.fill(&gap, 7))?,
                2 => _ = queue.submit(|h| h.copy(&Buffer::filled(1, 7), &gap))?,
                _ => {
                    queue.submit(|h| {
                        let values = h.write(&values);
                        h.parallel_for(1, move |_| values.set(5, 7))
                    })?;
                }
            }
            assert_eq!(values.to_vec()?[4..7], [0xcb, 7, 0xcb]);
        }

        // The next owners of the memory start afresh.
        for _ in 0..2 {
            queue.submit(|h| set_most(h, &Buffer::zeroed(8)))?.wait()?;
            assert_eq!(queue.collect(|h| h.parallel_map(8, |_| 1u8))?.to_vec()?, [1; 8]);
            queue.submit(|h| set_most(h, &Buffer::zeroed(8)))?.wait()?;
            assert_eq!(Usm::<u8>::device(queue.device(), 8)?.to_vec()?, [0; 8]);
        }
        Ok(())
    });
}

#[test]
fn a_view_discards_and_reads_only_its_own_elements() {
    checked(|queue| {
        let values = Buffer::from_vec(vec![1u8; 8]);
        let (even, odd) = (values.step_by(2), values.view(1..).step_by(2));
        queue.submit(|h| {
            let (even, odd) = (h.read(&even), h.write_only(&odd));
            h.parallel_for(3, move |i| odd.set(i, even[i] + even[i + 1]))
        })?;
        queue.submit(|h| h.parallel_for_each(&values.view(..7).step_by(3), |_, x| *x += 1))?;
        assert_eq!((even.to_vec()?, odd.view(..3).to_vec()?), (vec![2, 1, 1, 2], vec![2, 3, 2]));
        assert!(odd.to_vec().unwrap_err().to_string().contains(UNSET));

        let sum = |end: usize| {
            queue.submit(|h| {
                let values = h.read(&values);
                h.parallel_for(1, move |_| _ = (2..end).fold(0, |_, at| values[at])) // range
            })
        };
        sum(7)?.wait()?;
        assert_reports(sum(8), &[UNSET, "work-item 0 reads at range"]);
        Ok(())
    });
}
