//! Ids and work-group memory in nd-range launches.

use sycl_tests::prelude::*;

use crate::ids::Id;

/// Each item reports its ids, and those of the item at the other end of its group.
fn ids_and_mirror<E: Id>(shapes: &[(E, E)]) {
    on_each_device(|queue| {
        for &(groups, size) in shapes {
            let global = groups.combine(size, |a, b| a * b);
            let seen = Buffer::<[[usize; 3]; 6], _>::zeroed(global);
            queue.submit(|h| {
                let (seen, tile) = (h.write(&seen), h.local::<[usize; 3], _>(size));
                h.parallel_for(NdRange::new(global, size), move |it| {
                    tile.set(it.local_id(), it.global_id().padded(0));
                    it.barrier();
                    let mirror = tile.extent().combine(it.local_id(), |n, i| n.wrapping_sub(i + 1));
                    let ids = [it.local_id(), it.group_id(), it.local_range(), it.group_range()];
                    let [a, b, c, d] = ids.map(|id| id.padded(0));
                    seen.set(
                        it.global_id(),
                        [a, b, c, d, it.global_range().padded(0), tile.get(mirror)],
                    );
                })
            })?;
            let expected = |id: E| {
                let (local, group) =
                    (id.combine(size, |i, n| i % n), id.combine(size, |i, n| i / n));
                let mirror = id.combine(size, |i, n| i / n * n + n - 1 - i % n);
                [local, group, size, groups, global, mirror].map(|id| id.padded(0))
            };
            println!("{groups:?} groups of {size:?}");
            assert_holds(&seen, global.ids().map(expected))?;
        }
        Ok(())
    });
}

#[test]
fn ids_in_one_dimension() {
    ids_and_mirror(&[(0, 8), (1, 1), (5, 1), (1, 7), (3, 32), (4, 33), (2, 128), (70_001, 2)]);
}

#[test]
fn ids_in_two_dimensions() {
    ids_and_mirror(&[([0, 2], [4, 4]), ([2, 3], [5, 7]), ([3, 1], [1, 64]), ([1, 2], [128, 1])]);
    ids_and_mirror(&[([66_000, 1], [1, 1]), ([1, 66_000], [1, 1])]);
}

#[test]
fn ids_in_three_dimensions() {
    ids_and_mirror(&[([2, 3, 4], [3, 5, 2]), ([1, 1, 2], [64, 1, 2]), ([66_000, 1, 1], [1, 1, 1])]);
}

#[test]
fn the_largest_group_with_all_work_group_memory() {
    on_each_device(|queue| {
        let size = queue.device().max_work_group_size();
        // A kernel may need a few words of its own to agree on failure.
        let words = (queue.device().local_mem_size() - 256) / 4;
        let sums = Buffer::<u32>::zeroed(2 * size);
        queue.submit(|h| {
            let (sums, tile) = (h.write(&sums), h.local::<u32, _>(words));
            h.parallel_for(NdRange::new(2 * size, size), move |it| {
                let mine = (it.local_id()..words).step_by(size);
                mine.clone().for_each(|i| tile.set(i, (i + it.group_id()) as u32));
                it.barrier();
                sums.set(it.global_id(), mine.map(|i| tile.get(words - 1 - i)).sum());
            })
        })?;
        let sum = |id: usize| -> u32 {
            (id % size..words).step_by(size).map(|i| (words - 1 - i + id / size) as u32).sum()
        };
        assert_holds(&sums, (0..2 * size).map(sum))
    });
}

#[test]
fn local_arrays_of_several_types_and_sizes_do_not_overlap() {
    on_each_device(|queue| {
        for size in [1, 5, 33, 64] {
            let seen = Buffer::<[u64; 5]>::zeroed(3 * size);
            queue.submit(|h| {
                let seen = h.write(&seen);
                let (bytes, wide) = (h.local::<u8, _>(size), h.local::<u64, _>(size));
                let (empty, shorts) = (h.local::<u32, _>(0), h.local::<[u16; 3], _>(size));
                let floats = h.local::<f32, _>([size, 2]);
                h.parallel_for(NdRange::new(3 * size, size), move |it| {
                    let (i, id) = (it.local_id(), it.global_id());
                    bytes.set(i, id as u8);
                    wide.set(i, !(id as u64));
                    shorts.set(i, [1, id as u16, 3]);
                    shorts.update(i, |x| x[2] += x[1]);
                    floats.set([i, 1], id as f32);
                    it.barrier();
                    let j = (i + 1) % size;
                    let (byte, short) = (bytes.get(j).into(), shorts.get(j)[2].into());
                    let lengths = (empty.len() + floats.len()) as u64;
                    seen.set(id, [byte, wide.get(j), short, floats.get([j, 1]) as u64, lengths]);
                })
            })?;
            let next = (0..3 * size).map(|id| (id / size * size + (id + 1) % size) as u64);
            assert_holds(&seen, next.map(|id| [id, !id, id + 3, id, 2 * size as u64]))?;
        }
        Ok(())
    });
}

#[test]
fn a_tiled_transpose_of_a_ragged_matrix() {
    on_each_device(|queue| {
        let (rows, columns, edge) = (37usize, 53usize, 8);
        let input = Buffer::from_vec((0..rows * columns).map(|i| i as u16).collect());
        let (input, output) = (input.reshape([rows, columns])?, Buffer::zeroed([columns, rows]));
        queue.submit(|h| {
            let (input, output) = (h.read(&input), h.write(&output));
            let tile = h.local::<u16, _>([edge, edge + 1]);
            let global = [rows.next_multiple_of(edge), columns.next_multiple_of(edge)];
            h.parallel_for(NdRange::new(global, [edge, edge]), move |it| {
                let ([r, c], [top, left]) = (it.local_id(), it.group_id().map(|id| id * edge));
                if top + r < rows && left + c < columns {
                    tile.set([r, c], input[[top + r, left + c]]);
                }
                it.barrier();
                if left + r < columns && top + c < rows {
                    output.set([left + r, top + c], tile.get([c, r]));
                }
            })
        })?;
        assert_holds(&output, [columns, rows].ids().map(|[c, r]| (r * columns + c) as u16))
    });
}
