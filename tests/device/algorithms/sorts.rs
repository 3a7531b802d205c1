//! The kernels of the sorts. `sycl-core/tests/sorts` checks their logic more widely.

use std::cmp::{self, Reverse};
use std::env;

use sycl::algorithms::{
    RadixOrder, segmented_sort_by, sort, sort_pairs, sort_pairs_with, top_k_by,
};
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

/// Enough keys for a CPU's buckets: spread evenly, and then nearly all in one.
pub(super) fn floats_descending(queue: &Queue) -> sycl::Result<()> {
    let len = if queue.device().has(Aspect::Gpu) || env::var_os("SYCL_ALGORITHMS").is_none() {
        140_009
    } else {
        3
    };
    for mask in [u32::MAX, 0xf_ffff] {
        let mut keys: Vec<_> = random(len).into_iter().map(|bits| bits & mask).collect();
        keys[1] = 1 << 30;
        let floats = Buffer::from_vec(keys.iter().copied().map(f32::from_bits).collect());
        let pairs = (&floats, &Buffer::from_slice(&keys));
        sort_pairs_with(queue, pairs, pairs, RadixOrder::DESCENDING.bits(1..32))?;
        let rank = |bits: u32| if bits >> 31 == 1 { !bits } else { bits | 1 << 31 };
        keys.sort_by_key(|&bits| Reverse(rank(bits) >> 1));
        assert_holds(pairs.1, keys)?;
    }
    Ok(())
}

/// A key, something that is not `Pod`, and a place.
type Record = (u16, bool, u32);

/// It is no order if a key is 0.
fn by_key(a: &Record, b: &Record) -> cmp::Ordering {
    if a.0 == 0 || b.0 == 0 {
        ((a.2 ^ b.2 << 7).wrapping_mul(0x9e37_79b9) >> 30).cmp(&2)
    } else {
        a.0.cmp(&b.0)
    }
}

fn records(len: usize) -> Vec<Record> {
    random(len)
        .into_iter()
        .zip(0..)
        .map(|(bits, place)| (1 + (bits % 999) as u16, bits > 1 << 31, place))
        .collect()
}

/// Short segments, a long one among empty ones, and one that has no order.
pub(super) fn segments_by_comparison(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let (mut items, unruly) = (records(len), len / 2..len - len / 16);
        items[unruly.clone()].iter_mut().for_each(|item| item.0 = 0);
        let short = (1..).map(|index| index * index / 7).take_while(|&offset| offset < len / 16);
        let offsets: Vec<_> = short.chain([unruly.start; 300]).chain([unruly.end, len]).collect();
        let buffer = Buffer::from_slice(&items);
        segmented_sort_by(queue, &buffer, &offsets[..], &buffer, by_key)?;
        for segment in offsets.windows(2).map(|ends| ends[0]..ends[1]) {
            items[segment].sort_by_key(|item| item.0);
        }
        let mut found = buffer.to_vec()?;
        found[unruly].sort_by_key(|item| item.2);
        assert_same(&found, items);
    }
    Ok(())
}

/// The larger number is too many to select, so all are sorted.
pub(super) fn greatest(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let mut items = records(len);
        let input = Buffer::from_slice(&items);
        items.sort_by_key(|item| Reverse(item.0));
        for k in [len.min(600), len / 3] {
            let output = Buffer::filled(k, (0, false, 0));
            top_k_by(queue, &input, &output, by_key)?;
            assert_holds(&output, items[..k].to_vec())?;
        }
    }
    Ok(())
}
