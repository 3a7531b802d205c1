//! Indices with a constant term, which optimisers fold into the offset or narrow.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use sycl::prelude::*;
use sycl_tests::prelude::*;

const FORMS: usize = 12;

/// Each has a word of its own, so that no optimiser merges two cases.
fn indices(x: &[u64; FORMS]) -> [usize; FORMS] {
    [
        (x[0] as usize % 8) ^ 7,
        (x[1] as usize % 8) ^ 3,
        (x[2] as u8 as usize % 8) ^ 5,
        ((x[3] as usize % 4) ^ 1) + 4,
        (x[4] as usize % 4 * 2) ^ 3,
        (x[5] as u32 as usize % 8) ^ 4,
        (x[6] >> 61) as usize ^ 6,
        !x[7] as usize % 8,
        7 - x[8] as usize % 8,
        7 - usize::from(x[9] % 7 >= 3),
        usize::from(x[10] as i16 >= 0) + 3,
        (x[11] as usize % 4 + 2) ^ 1,
    ]
}

fn inputs() -> impl Iterator<Item = [u64; FORMS]> {
    (0..64u64).map(|n| [n.wrapping_mul(0x9e37_79b9_7f4a_7c15); FORMS])
}

#[test]
fn a_flipped_index_into_a_buffer() {
    let rows: Vec<[u64; 8]> = (0..64).map(|i| std::array::from_fn(|j| i * 8 + j as u64)).collect();
    let expected: Vec<_> =
        inputs().zip(&rows).map(|(x, row)| indices(&x).map(|at| row[at])).collect();
    let (rows, inputs) = (Buffer::from_vec(rows), Buffer::from_vec(inputs().collect()));
    on_each_device(|queue| {
        let found = Buffer::<[u64; FORMS]>::zeroed(64);
        queue.submit(|h| {
            let (rows, inputs, found) = (h.read(&rows), h.read(&inputs), h.write(&found));
            h.parallel_for(64, move |i| found.set(i, indices(&inputs[i]).map(|at| rows[i][at])))
        })?;
        assert_holds(&found, expected.iter().copied())
    });
}

#[test]
fn a_flipped_index_into_a_constant_or_a_variable() {
    static PRIMES: [u16; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
    agrees_with_host(inputs(), |x| {
        let mut sums = [0u32; 8];
        for (at, n) in indices(&x).into_iter().zip(1..) {
            sums[at] += n;
        }
        (indices(&x).map(|at| PRIMES[at]), sums)
    });
}

/// The remainder becomes a choice of `place - 5`, of which the product with the stride needs only 31 bits.
#[test]
fn an_index_wraps_round_a_variable() {
    let bits =
        (0..64u64).map(|n| (std::array::from_fn(|i| (n + 7 * i as u64) << 40 | n >> i), n as u32));
    agrees_with_host(bits, |(mut values, first): ([u64; 5], u32)| {
        values[first as usize % 5] ^= 1 << 50;
        let place = values.partition_point(|value| value % 2 == 0) % 5;
        let sum = ((values[0] & 3) + (values[1] & 1) + (values[2] & 1)) as usize % 5;
        (values[place], values[sum])
    });
}

#[test]
fn a_store_goes_to_one_of_two_fixed_elements() {
    let inputs = (0..16i16).map(|n| (std::array::from_fn(|i| 100 * n - 37 * i as i16), n));
    agrees_with_host(inputs, |(mut values, n): ([i16; 7], i16)| {
        let limit = values[n as usize % 7].max(4);
        let chosen = if 90 * n <= limit { &mut values[4] } else { &mut values[0] };
        (std::mem::replace(chosen, n), values)
    });
}

#[test]
fn an_atomic_write_goes_to_one_of_two_fixed_elements() {
    agrees_with_host(0..16, |n: i32| {
        let values: [_; 7] = std::array::from_fn(|i| AtomicI32::new(100 * n - 37 * i as i32));
        let limit = values[n as usize % 7].load(Relaxed).max(4);
        let chosen = if 90 * n <= limit { &values[4] } else { &values[0] };
        (chosen.fetch_add(n, Relaxed), values.map(AtomicI32::into_inner))
    });
}
