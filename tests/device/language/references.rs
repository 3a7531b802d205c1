//! References whose kind of memory is known only at run time.

use sycl_tests::prelude::*;

#[test]
fn a_recursion_walks_slices_in_a_buffer_a_table_work_group_and_private_memory() {
    static TABLE: [u16; 3] = [1000, 2000, 3000];
    fn sum(values: &[u16]) -> u32 {
        match values.split_at(values.len() / 2) {
            ([], rest) => rest.iter().copied().map(u32::from).sum(),
            (left, right) => sum(left) + sum(right),
        }
    }
    on_each_device(|queue| {
        let (input, sums) = (Buffer::from_slice(&[1u16, 2, 3, 4, 5]), Buffer::<u32>::zeroed(8));
        queue.submit(|h| {
            let (input, sums) = (h.read(&input), h.write(&sums));
            h.parallel_for_work_group(2, 4, move |g| {
                // An atomic that items write makes all of group scope's variables work-group memory.
                let visits = std::sync::atomic::AtomicU32::new(0);
                let shared = [100 * input[g.group_id()]; 4];
                g.parallel_for_work_item(|it| {
                    let own = [it.global_id() as u16; 2];
                    let slices: [&[u16]; 4] = [input.as_slice(), &TABLE, &shared, &own];
                    sums.set(it.global_id(), sum(slices[it.local_id()]));
                    visits.fetch_add(1, Ordering::Relaxed);
                });
                assert_eq!(visits.into_inner(), 4);
            })
        })?;
        assert_holds(&sums, [15, 6000, 400, 6, 15, 6000, 800, 14])
    });
}

#[test]
fn a_slice_is_part_of_a_variable_or_the_empty_one() {
    agrees_with_host(
        (0..8).flat_map(|start| (0..8).map(move |end| [start, end])),
        |[start, end]| {
            let ring: [u8; 8] = std::array::from_fn(|k| (start + 3 * k) as u8);
            let (older, newer): (&[u8], &[u8]) = match start <= end {
                true => (&ring[start..end], &[]),
                false => (&ring[start..], &ring[..end]),
            };
            older
                .iter()
                .chain(newer)
                .fold(1, |hash: u32, &byte| hash.wrapping_mul(31) ^ u32::from(byte))
        },
    );
}
