//! Reads of work-group memory that nothing wrote.

use sycl::prelude::*;

use crate::{UNWRITTEN, assert_reports, checked};

#[test]
fn the_last_group_fills_only_part_of_its_tile() {
    checked(|queue| {
        let reverse = |count: usize| {
            queue.submit(|h| {
                let tile = h.local::<u8, _>(256);
                h.parallel_for(NdRange::new(512, 256), move |it| {
                    // Every value of a byte is among these, and must count as written.
                    if it.global_id() < count {
                        tile.set(it.local_id(), it.local_id() as u8);
                    }
                    it.barrier();
                    let found = tile.get(255 - it.local_id()); // read
                    assert_eq!(usize::from(found), 255 - it.local_id());
                })
            })
        };
        reverse(512)?.wait()?;
        assert_reports(reverse(511), &[UNWRITTEN, "work-item 0 of work-group 1 reads at read"]);
        Ok(())
    });
}

#[test]
fn an_array_that_is_made_again_starts_unwritten() {
    checked(|queue| {
        let histograms = |cleared_rounds: usize| {
            queue.submit(|h| {
                h.parallel_for_work_group(2, 4, move |g| {
                    for round in 0..2 {
                        let bins = g.local::<u32, 4>();
                        if round < cleared_rounds {
                            g.parallel_for_work_item(|it| bins.set(it.local_id(), 0));
                        }
                        g.parallel_for_work_item(|it| {
                            bins.atomic(it.local_id()).fetch_add(1, Ordering::Relaxed); // add
                        });
                    }
                })
            })
        };
        histograms(2)?.wait()?;
        let adder = "work-item 0 of work-group 0 reads atomically at add";
        assert_reports(histograms(1), &[UNWRITTEN, adder]);
        Ok(())
    });
}

#[test]
fn an_array_keeps_what_was_written_when_it_moves() {
    fn bytes(g: &Group<'_>, count: usize) -> (u64, sycl::LocalArray<u8, 256>) {
        let bytes = g.local();
        g.parallel_for_work_item_in(count, |it| bytes.set(it.local_id(), it.local_id() as u8));
        (0, bytes)
    }
    checked(|queue| {
        let read = |count: usize| {
            queue.submit(|h| {
                h.parallel_for_work_group(1, 32, move |g| {
                    let (_, moved) = bytes(g, count);
                    (0..256).for_each(|i| _ = moved.get(i)); // read
                })
            })
        };
        read(256)?.wait()?;
        assert_reports(read(100), &[UNWRITTEN, "group scope of work-group 0 reads at read"]);
        Ok(())
    });
}
