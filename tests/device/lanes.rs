//! Faults that could arise where a CPU runs consecutive work-items as the lanes of a vector.

use sycl::BackendKind;
use sycl_tests::prelude::*;

const ITEMS: usize = 301;

/// Indices that rise from item to item in most vectors and not in all, and some that never do.
fn indices(id: usize, [near_wrap, limit, width]: [usize; 3]) -> [usize; 11] {
    let byte = (id as u8).wrapping_add(near_wrap as u8);
    [
        byte.into(),
        (isize::from(byte.cast_signed()) + 128).cast_unsigned(),
        (id as u32).wrapping_sub(width as u32) as usize % ITEMS,
        id.saturating_sub(width).min(limit),
        id / width,
        id % width,
        id & limit,
        if id < limit { id + 1 } else { width },
        ITEMS - 1 - id,
        3 * id + 1,
        (id << 40) / (width << 36),
    ]
}

#[test]
fn an_index_that_wraps_or_is_clamped_within_a_vector_reads_its_own_element() {
    on_each_device(|queue| {
        let table = Buffer::from_vec((0..4 * ITEMS as u32).collect());
        let seen = Buffer::<u32, _>::zeroed([11, ITEMS]);
        for numbers in [[250, 127, 37], [120, 100, 16]] {
            queue.submit(|h| {
                let (table, seen) = (h.read(&table), h.write(&seen));
                h.parallel_for(ITEMS, move |id| {
                    let read = indices(id, numbers).map(|index| table[index]);
                    (0..).zip(read).for_each(|(row, value)| seen.set([row, id], value));
                })
            })?;
            assert_holds(
                &seen,
                (0..11 * ITEMS).map(|at| indices(at % ITEMS, numbers)[at / ITEMS] as u32),
            )?;
        }
        Ok(())
    });
}

#[test]
fn stores_with_gaps_or_in_reverse_leave_what_lies_between() {
    on_each_device(|queue| {
        let (triples, bytes) = (Buffer::filled(ITEMS, [7u32; 3]), Buffer::filled(ITEMS, 7u8));
        queue.submit(|h| {
            let (triples, bytes) = (h.write(&triples), h.write(&bytes));
            h.parallel_for(ITEMS, move |id| {
                if !id.is_multiple_of(3) {
                    triples.update(id, |[_, middle, _]| *middle += id as u32);
                    bytes.set(ITEMS - 1 - id, id as u8);
                }
            })
        })?;
        let written = |id: usize| Some(id).filter(|id| !id.is_multiple_of(3));
        assert_holds(&triples, (0..ITEMS).map(|id| [7, 7 + written(id).unwrap_or(0) as u32, 7]))?;
        assert_holds(&bytes, (0..ITEMS).rev().map(|id| written(id).map_or(7, |id| id as u8)))
    });
}

#[test]
fn a_value_that_only_some_rows_have_outlives_a_barrier() {
    on_each_device(|queue| {
        let (input, output) =
            (Buffer::from_slice(&[1.5f32, 2.5]), Buffer::<f32, _>::zeroed([2, 16]));
        queue.submit(|h| {
            let (input, output) = (h.read(&input), h.write(&output));
            h.parallel_for(NdRange::new([2, 16], [2, 16]), move |it| {
                let [row, column] = it.local_id();
                let first = (row == 0).then(|| input[0]);
                let second = (row == 1).then(|| input[1]);
                it.barrier();
                first.into_iter().for_each(|value| output.set([1, column], value));
                second.into_iter().for_each(|value| output.set([0, column], value));
            })
        })?;
        assert_holds(&output, [[2.5; 16], [1.5; 16]].concat())
    });
}

/// No GPU's driver promises this.
#[test]
fn items_on_a_processor_can_wait_their_turn() {
    on_each_device(|queue| {
        if ![BackendKind::Cpu, BackendKind::Host].contains(&queue.device().backend()) {
            return Ok(());
        }
        let counters = Buffer::<u32>::zeroed(2);
        queue.submit(|h| {
            let counters = h.write(&counters);
            h.parallel_for(ITEMS, move |_| {
                let ticket = counters.atomic(0).fetch_add(1, Ordering::Relaxed);
                while counters.atomic(1).load(Ordering::Acquire) != ticket {}
                counters.atomic(1).store(ticket + 1, Ordering::Release);
            })
        })?;
        assert_holds(&counters, [ITEMS as u32; 2])
    });
}

#[test]
fn lanes_that_take_different_ways_back_keep_their_own_values() {
    fn walk(&[last, skips, chosen]: &[u32; 3], id: u32) -> u64 {
        let mut value = 0u64;
        for _ in 0..=last {
            if skips & 32 == 0 {
                continue;
            }
            if id == chosen {
                value = value.rotate_left(23).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
            }
        }
        value
    }
    on_each_device(|queue| {
        let shared = [5, 0xfd, 0];
        let buffer = Buffer::from_slice(&[shared]);
        let values = queue.collect(|h| {
            let shared = h.read(&buffer);
            h.parallel_map(ITEMS, move |id| walk(&shared[0], id as u32))
        })?;
        assert_holds(&values, (0..ITEMS as u32).map(|id| walk(&shared, id)))
    });
}

/// Each arm has branches of its own, and ends with a value that is the same for all items.
#[test]
fn a_branch_chooses_between_uniform_values() {
    let words: Vec<u32> = (0..ITEMS as u32).map(|n| n.wrapping_mul(0x9e37_79b9) >> 9).collect();
    let input = Buffer::from_slice(&words);
    let choose = |words: &[u32], id: usize| {
        let (own, far) = (words[id], words[words[id] as usize % ITEMS]);
        if own & 2 == 0 {
            ((own as f32).sqrt() as u32, words[1])
        } else {
            let next = if far & 4 == 0 { words[far as usize % ITEMS] } else { far / (own | 1) };
            (words[next as usize % ITEMS], 7)
        }
    };
    on_each_device(|queue| {
        let found = queue.collect(|h| {
            let input = h.read(&input);
            h.parallel_map(ITEMS, move |id| {
                choose(input.as_slice().first_chunk::<ITEMS>().unwrap(), id)
            })
        })?;
        assert_holds(&found, (0..ITEMS).map(|id| choose(&words, id)))
    });
}
