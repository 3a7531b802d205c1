//! Races between different ways to the same bytes.

use sycl::prelude::*;
use sycl::{DevicePtr, Usm};

use crate::{GLOBAL_RACE, LOCAL_RACE, UNWRITTEN, assert_reports, checked};

#[test]
fn two_slices_of_a_buffer_overlap() {
    checked(|queue| {
        let halves = |second: usize| {
            let whole = Buffer::<u16>::zeroed(6000);
            queue.submit(|h| {
                let (low, high) = (h.write(&whole.slice(..3000)), h.write(&whole.slice(second..)));
                h.parallel_for(3000, move |i| {
                    low.set(i, 1); // low
                    high.set(i, 2); // high
                })
            })
        };
        halves(3000)?.wait()?;
        let lines = ["work-item 0 writes at high", "work-item 2999 writes at low"];
        assert_reports(halves(2999), &[GLOBAL_RACE, lines[0], lines[1]]);
        Ok(())
    });
}

#[test]
fn a_pointer_reaches_one_byte_of_an_element_of_another_item() {
    checked(|queue| {
        let patch = |shift: usize| {
            let words = Usm::<[u64; 3]>::device(queue.device(), 400)?;
            let bytes = DevicePtr::<u8>::from_address(words.as_ptr().address());
            queue.submit(|h| {
                let words = h.write(&words);
                h.parallel_for(399, move |i| {
                    words.set(i, [1; 3]); // whole
                    if i >= 300 {
                        // SAFETY: the byte is in the allocation, which this command writes.
                        unsafe { bytes.at(24 * i - shift).write(2) }; // byte
                    }
                })
            })
        };
        patch(0)?.wait()?;
        let lines = ["work-item 299 writes at whole", "work-item 300 writes at byte"];
        assert_reports(patch(1), &[GLOBAL_RACE, lines[0], lines[1]]);
        Ok(())
    });
}

#[test]
fn a_chunk_holds_elements_of_other_items() {
    checked(|queue| {
        let gather = |has_barrier: bool| {
            queue.submit(|h| {
                let tile = h.local::<f32, _>(32);
                h.parallel_for(NdRange::new(8, 8), move |it| {
                    tile.set_chunk(it.local_id(), [1.0; 4]); // narrow
                    has_barrier.then(|| it.barrier());
                    _ = tile.get_chunk::<8>(it.local_id() / 2); // wide
                })
            })
        };
        gather(true)?.wait()?;
        let reader = "work-item 0 of work-group 0 reads at wide";
        let writer = "work-item 1 of work-group 0 writes at narrow";
        assert_reports(gather(false), &[LOCAL_RACE, reader, writer]);
        Ok(())
    });
}

#[test]
fn a_copy_has_its_target_from_its_start_to_its_finish() {
    checked(|queue| {
        let refill = |waits_for_readers: bool, finishes: bool| {
            let input = Buffer::filled(8, 1u32);
            queue.submit(|h| {
                let (input, tile) = (h.read(&input), h.local::<u32, _>(8));
                h.parallel_for(NdRange::new(2, 2), move |it| {
                    let id = it.local_id();
                    tile.set_chunk(id, [0; 4]);
                    it.barrier();
                    _ = tile.get(4 - 4 * id); // old
                    waits_for_readers.then(|| it.barrier());
                    let copy = it.start_copy::<4, _, _>(input, id, tile, id); // start
                    it.barrier();
                    finishes.then(|| copy.finish());
                    it.barrier();
                    assert_eq!(tile.get(4 - 4 * id), 1); // new
                })
            })
        };
        refill(true, true)?.wait()?;
        let writer = "work-item 0 of work-group 0 writes at start";
        let reader = "work-item 1 of work-group 0 reads at old";
        assert_reports(refill(false, true), &[LOCAL_RACE, writer, reader]);
        let reader = "work-item 0 of work-group 0 reads at new";
        assert_reports(refill(true, false), &[UNWRITTEN, reader]);
        Ok(())
    });
}
