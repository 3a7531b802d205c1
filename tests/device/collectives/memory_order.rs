//! Fences, the sub-group's barrier, and atomic sums at the edge of what hardware does exactly.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use sycl_tests::prelude::*;

use super::{lanes_around, with_sub_groups};

const ITEMS: usize = 70;

#[test]
fn lanes_see_each_others_writes_after_their_barrier() {
    with_sub_groups(|queue| {
        let (ids, seen) = (Buffer::<usize>::zeroed(ITEMS), Buffer::<[usize; 3]>::zeroed(ITEMS));
        queue.submit(|h| {
            let (ids, seen, tile) = (h.write(&ids), h.write(&seen), h.local::<usize, _>(ITEMS));
            h.parallel_for(NdRange::new(ITEMS, ITEMS), move |it| {
                let (sub_group, id) = (it.sub_group(), it.local_id());
                tile.set(id, id + 1);
                ids.set(id, id + 2);
                sub_group.barrier();
                let mirror = id + sub_group.size() - 1 - 2 * sub_group.lane();
                seen.set(id, [sub_group.max_size(), tile.get(mirror), ids.get(mirror)]);
            })
        })?;
        let width = seen.get(0)?[0];
        let expected = (0..ITEMS).map(|id| {
            let lanes = lanes_around(id, width, ITEMS);
            let mirror = lanes.start + lanes.end - 1 - id;
            [width, mirror + 1, mirror + 2]
        });
        assert_holds(&seen, expected)
    });
}

/// Each sub-group passes another number of its own barriers between two of the work-group's.
#[test]
fn a_sub_groups_barriers_do_not_pair_with_the_work_groups() {
    with_sub_groups(|queue| {
        let seen = Buffer::<[usize; 2]>::zeroed(ITEMS);
        queue.submit(|h| {
            let (seen, tile) = (h.write(&seen), h.local::<usize, _>(ITEMS));
            h.parallel_for(NdRange::new(ITEMS, ITEMS), move |it| {
                let (sub_group, id) = (it.sub_group(), it.local_id());
                let mut value = id;
                for _ in 0..(sub_group.group_id() + 2) % 3 {
                    tile.set(id, value);
                    sub_group.barrier();
                    value = tile.get(id - sub_group.lane()) + sub_group.lane() + ITEMS;
                    sub_group.barrier();
                }
                tile.set(id, value);
                it.barrier();
                seen.set(id, [sub_group.max_size(), tile.get(ITEMS - 1 - id)]);
            })
        })?;
        let width = seen.get(0)?[0];
        assert_holds(&seen, (0..ITEMS).rev().map(|id| [width, id + (id / width + 2) % 3 * ITEMS]))
    });
}

/// The last item of each group to arrive sums its group's data, and the last of those sums the sums.
#[test]
fn data_is_published_within_each_scope() {
    const GROUPS: usize = 50;
    on_each_device(|queue| {
        let data = Buffer::<usize, _>::zeroed([GROUPS, ITEMS]);
        let [sums, arrived] = [(); 2].map(|()| Buffer::<u32>::zeroed(GROUPS + 1));
        queue.submit(|h| {
            let (data, sums, arrived) = (h.write(&data), h.write(&sums), h.write(&arrived));
            h.parallel_for(NdRange::new(GROUPS * ITEMS, ITEMS), move |it| {
                let group = it.group_id();
                data.set([group, it.local_id()], it.global_id());
                sycl::fence(Release, MemoryScope::WorkGroup);
                if arrived.atomic(group).fetch_add(1, Relaxed) as usize == ITEMS - 1 {
                    sycl::fence(SeqCst, MemoryScope::WorkGroup);
                    sums.set(group, (0..ITEMS).map(|at| data.get([group, at]) as u32).sum());
                    sycl::fence(AcqRel, MemoryScope::Device);
                    if arrived.atomic(GROUPS).fetch_add(1, Relaxed) as usize == GROUPS - 1 {
                        sycl::fence(Acquire, MemoryScope::Device);
                        sums.set(GROUPS, (0..GROUPS).map(|group| sums.get(group)).sum());
                    }
                }
            })
        })?;
        assert_eq!(sums.get(GROUPS)?, (0..(GROUPS * ITEMS) as u32).sum());
        Ok(())
    });
}

#[test]
fn atomic_sums_keep_subnormals() {
    on_devices_with(&[Aspect::Fp32Subnormals], |queue| {
        let (tiny, least) = (f32::MIN_POSITIVE, sycl_abi::intrinsics::LEAST_ATOMIC_ADDEND);
        let edges = [0.0, tiny / 4.0, tiny, tiny * 1.5, least.next_down(), least, 1.0];
        let edges = edges.map(|x| [x, -x]).concat();
        let cells = Buffer::from_slice(&edges.repeat(edges.len()));
        let (addends, old) = (Buffer::from_slice(&edges), Buffer::<f32>::zeroed(cells.len()));
        queue.submit(|h| {
            let (cells, addends, old) = (h.write(&cells), h.read(&addends), h.write(&old));
            h.parallel_for(cells.len(), move |i| {
                old.set(i, cells.atomic(i).fetch_add(addends[i / addends.len()], Relaxed));
            })
        })?;
        let bits = |values: Vec<f32>| values.into_iter().map(f32::to_bits).collect::<Vec<_>>();
        let sums = edges.iter().flat_map(|b| edges.iter().map(move |a| (a + b).to_bits()));
        assert_same(&bits(cells.to_vec()?), sums);
        assert_same(&bits(old.to_vec()?), bits(edges.repeat(edges.len())));
        Ok(())
    });
}
