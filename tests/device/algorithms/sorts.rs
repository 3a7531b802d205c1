//! Radix sorts.

use sycl::algorithms::{sort, sort_pairs};
use sycl_tests::prelude::*;

use super::{lengths, random};

/// Floats of every kind, many of them equal, each with its place in the input.
pub(super) fn floats_with_values(queue: &Queue) -> sycl::Result<()> {
    const SPECIAL: [f32; 5] = [0.0, -0.0, f32::INFINITY, -1.5, f32::from_bits(u32::MAX >> 1)];
    let key = |bits: u32| SPECIAL.get(bits as usize % 16).copied().unwrap_or(f32::from_bits(bits));
    for len in lengths(queue).into_iter().map(|len| len / 2) {
        let keys: Vec<_> = random(len).into_iter().map(key).collect();
        let mut places = Vec::from_iter(0..len as u32);
        let input = (&Buffer::from_slice(&keys), &Buffer::from_slice(&places));
        let output = (&Buffer::zeroed(len), &Buffer::zeroed(len));
        sort_pairs(queue, input, output)?;
        places.sort_by(|&a, &b| keys[a as usize].total_cmp(&keys[b as usize]));
        let sorted: Vec<_> = output.0.to_vec()?.into_iter().map(f32::to_bits).collect();
        assert_same(&sorted, places.iter().map(|&place| keys[place as usize].to_bits()));
        assert_holds(output.1, places)?;
    }
    Ok(())
}

/// One step, so the keys end in the spare buffer.
pub(super) fn bytes_in_place(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let mut keys: Vec<_> = random(len).into_iter().map(|bits| bits as u8).collect();
        let buffer = Buffer::from_slice(&keys);
        sort(queue, &buffer, &buffer)?;
        keys.sort_unstable();
        assert_holds(&buffer, keys)?;
    }
    Ok(())
}
