//! Each kind of source.

use sycl_tests::prelude::*;

use super::random;

#[test]
fn a_tuple_takes_every_kind_of_source() {
    on_each_device(|queue| {
        let grid = Buffer::from_vec((0..12u8).collect()).reshape([3, 4])?;
        let (long, count) = (Buffer::from_vec((100..200u64).collect()), Buffer::filled(1, 12));
        let (units, host, table) =
            (Buffer::filled(12, ()), random(12), Buffer::from_slice(&['a', 'b']));
        let all =
            queue.iter((&grid, grid.transpose(), 5..17, &host[..], long.up_to(&count), &units));
        let found =
            all.with(&table).map(|(item, table)| (item, table[item.2 % table.len()])).collect()?;
        let item =
            |i: usize| (i as u8, (i % 3 * 4 + i / 3) as u8, 5 + i, host[i], 100 + i as u64, ());
        assert_holds(&found, (0..12).map(|i| (item(i), ['b', 'a'][i % 2])))
    });
}

#[test]
fn chunks_are_slices_and_the_last_may_be_short() {
    fn rotate(index: usize, chunk: &mut [u32], other: &[u32]) {
        chunk.rotate_left(index % chunk.len());
        chunk[0] ^= other.iter().fold(0, |all, it| all ^ it);
    }
    on_each_device(|queue| {
        for (len, size) in [(0, 3), (1, usize::MAX), (1000, 7), (4096, 512)] {
            let (mut found, mut expected, other) =
                (random(len), random(len), random(len + 1).split_off(1));
            let both = queue.chunks_mut(&mut found, size).zip(queue.chunks(&other, size));
            both.enumerate().for_each(|(index, (chunk, other))| rotate(index, chunk, other))?;
            let both = expected.chunks_mut(size).zip(other.chunks(size));
            both.enumerate().for_each(|(index, (chunk, other))| rotate(index, chunk, other));
            assert_same(&found, expected);
        }
        Ok(())
    });
}

#[test]
fn views_of_one_buffer_change_only_their_own_elements() {
    on_each_device(|queue| {
        let grid = Buffer::from_vec((0..12u32).collect()).reshape([3, 4])?;
        let (left, right) = (grid.view((1.., ..2)), grid.view((1.., 2..)));
        queue.chunks_mut(&left, 2).zip(queue.iter_mut(right.column(1))).for_each(
            |(row, last)| {
                *last = row.iter().sum();
                row.reverse();
            },
        )?;
        assert_holds(&grid, [0, 1, 2, 3, 5, 4, 6, 9, 9, 8, 10, 17])
    });
}

#[test]
fn a_chain_runs_nothing_until_it_is_consumed() {
    on_each_device(|queue| {
        let values = Buffer::from_slice(&[1u32, 2, 3]);
        let sums = queue.iter(&values).scan_with(0, u32::wrapping_add);
        values.copy_from_slice(0, &[10])?;
        assert_holds(&sums.collect()?, [10, 12, 15])
    });
}
