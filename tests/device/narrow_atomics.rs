//! Atomics of 8 and 16 bits, which a GPU performs on the whole word, leave the rest of that word alone.

use std::sync::atomic::Ordering::Relaxed;

use sycl_tests::prelude::*;

const GROUP: usize = 64;
const ROUNDS: usize = 37;

/// In a buffer and in work-group memory, all items add to the even elements while one item for each
/// odd element counts it up with plain accesses. No length is a whole number of words.
macro_rules! beside_plain_writes {
    ($($name:ident: $ty:ty;)*) => {$(
        #[test]
        fn $name() {
            on_each_device(|queue| {
                for (len, groups) in [(1, 1), (3, 5), (13, 40), (61, 3)] {
                    // The slice shares its first and last words with elements that no item may change.
                    let whole = Buffer::<$ty>::from_vec([vec![77], vec![0; len], vec![78]].concat());
                    let (at_the_end, copies) = (Buffer::<$ty>::from_vec(vec![0; len]), Buffer::zeroed([groups, len]));
                    queue.submit(|h| {
                        let (inner, at_the_end) = (h.write(&whole.slice(1..=len)), h.write(&at_the_end));
                        let (local, copies) = (h.local::<$ty, _>(len), h.write(&copies));
                        h.parallel_for(NdRange::new(groups * GROUP, GROUP), move |it| {
                            let id = it.local_id();
                            if id < len {
                                local.set(id, 0);
                            }
                            it.barrier();
                            for round in 0..ROUNDS {
                                let counter = (id + round) % len.div_ceil(2) * 2;
                                inner.atomic(counter).fetch_add(3, Relaxed);
                                local.atomic(counter).fetch_add(3, Relaxed);
                                at_the_end.atomic(len - 1).fetch_sub(1, Relaxed);
                                if id < len && id % 2 == 1 {
                                    local.update(id, |count| *count += 1);
                                    if it.group_id() == id % groups {
                                        inner.update(id, |count| *count += 1);
                                    }
                                }
                            }
                            it.barrier();
                            if id < len {
                                copies.set([it.group_id(), id], local.get(id));
                            }
                        })
                    })?;
                    let expected = |groups: usize| (0..len).map(move |i| {
                        let steps = (0..GROUP).flat_map(|id| id..id + ROUNDS);
                        let hits = steps.filter(|step| step % len.div_ceil(2) * 2 == i).count();
                        (if i % 2 == 1 { ROUNDS } else { 3 * groups * hits }) as $ty
                    });
                    assert_holds(&whole, [77].into_iter().chain(expected(groups)).chain([78]))?;
                    assert_holds(&copies, (0..groups).flat_map(|_| expected(1)))?;
                    let last = (groups * GROUP * ROUNDS).wrapping_neg() as $ty;
                    assert_holds(&at_the_end, (1..len).map(|_| 0).chain([last]))?;
                }
                Ok(())
            });
        }
    )*};
}

beside_plain_writes! {
    bytes_beside_plain_writes: u8;
    half_words_beside_plain_writes: i16;
}
