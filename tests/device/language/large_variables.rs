//! Variables that are too large for registers.

use sycl_tests::prelude::*;

/// Counts in a table of `N` words.
fn tally<const N: usize>(seed: usize) -> u64 {
    let mut table = [seed as u64; N];
    for k in 0..20 {
        table[(k * 997 + seed) % N] += 1 << (3 * k);
    }
    table[(seed * 998) % N] ^ table[(19 * 997 + seed) % N]
}

#[test]
fn each_item_of_a_launch_in_pieces_has_its_own_large_array() {
    on_each_device(|queue| {
        // 96 KiB for each of 32 places in 45 groups is more than a small device lends at once.
        let found = Buffer::<u64, [usize; 3]>::zeroed([3, 5, 9]);
        let run = |queue: &Queue| {
            let launch = queue.submit(|h| {
                let found = h.write(&found);
                h.parallel_for(NdRange::new([3, 5, 9], [1, 1, 3]), move |it| {
                    let [z, y, x] = it.global_id();
                    let id = (z * 5 + y) * 9 + x;
                    let mut own = [id as u8; 96 << 10];
                    own[id * 700] = 255;
                    it.barrier();
                    let sum = own[id * 700 - id.min(2)..][..5].iter().map(|&byte| u64::from(byte));
                    found.update([z, y, x], |old| *old += sum.sum::<u64>());
                })
            });
            launch.map(drop)
        };
        run(queue)?;
        let recording = queue.record(run)?;
        queue.submit(|h| h.replay(&recording))?;
        assert_holds(&found, (0..135).map(|id| 2 * (255 + 4 * id)))
    });
}

#[test]
fn a_kernel_with_a_large_array_also_has_many_arguments() {
    let weights: [usize; 20] = std::array::from_fn(|k| std::hint::black_box(k + 1));
    agrees_with_host(0..70, move |i| {
        weights.iter().fold(0, |sum, w| sum * 3 + w) as u64 ^ tally::<700>(i)
    });
}

#[test]
fn references_of_every_width_lead_to_a_large_variable_or_to_a_table() {
    #[derive(Clone, Copy)]
    struct Row(u8, u16, f32, u64);
    static ROWS: [Row; 2] = [Row(1, 2, 3.0, 4 << 40), Row(5, 6, 7.0, 8)];
    agrees_with_host(0..70usize, |i| {
        let mut own = [Row(i as u8, 300, 0.5, !0); 200];
        own[i] = Row(9, i as u16, i as f32, (i as u64) << 31);
        let rows = [&own[i], &ROWS[i % 2], &own[i + 1]];
        let &Row(a, b, c, d) = rows[i % 3];
        (a, b, c.to_bits(), d)
    });
}

#[test]
fn a_stable_sort_of_byte_pairs() {
    agrees_with_host(0..40usize, |i| {
        let mut pairs: [(u8, u8); 45] = std::array::from_fn(|k| ((k * k * i % 11) as u8, k as u8));
        pairs.sort_by_key(|&(key, _)| key);
        pairs.map(|(_, place)| place)
    });
}
