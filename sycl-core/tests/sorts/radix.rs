//! The radix sort.

use std::cmp::Reverse;

use sycl::algorithms::{RadixOrder, argsort, sort, sort_pairs, sort_pairs_with, sort_with};
use sycl::prelude::*;

use crate::inputs::{assert_holds, is_tiled, large, lengths, random, sorted_by};
use crate::queue;

/// A GPU's, for keys of 4 bytes.
const TILE: usize = 256 * 30;

#[test]
fn keys_of_each_size() -> sycl::Result<()> {
    let queue = queue();
    macro_rules! check {
        ($($key:ident: $lengths:expr),*) => {$(
            for len in $lengths {
                let keys = random(len, |rng, _| rng.$key(..));
                let buffer = Buffer::from_slice(&keys);
                sort(&queue, &buffer, &buffer)?;
                assert_holds(&buffer, &sorted_by(&keys, Ord::cmp));
            }
        )*};
    }
    let few = [1, if is_tiled(&queue) { TILE + 3 } else { 33_013 }];
    check!(u32: lengths(TILE), i8: few, i16: few, i64: few);
    Ok(())
}

/// They take a CPU through each of its plans.
#[test]
fn distributions() -> sycl::Result<()> {
    let queue = queue();
    let len = if is_tiled(&queue) { 600 } else { 140_009 };
    let kinds: [fn(u64, u64) -> u64; 8] = [
        |_, at| at,
        |_, at| !at,
        |bits, _| (bits % 7).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        |bits, _| (bits % 2000) << 40,
        |bits, _| bits >> (bits % 64),
        |bits, _| bits & 0xff00_0300_0000_0fff,
        // One bucket has nearly all, and an even or an odd number of digits differ.
        |bits, at| if at == 9 { 1 << 21 } else { bits % 50_000 },
        |bits, at| if at == 9 { 1 << 30 } else { bits % 50_000 },
    ];
    for kind in kinds {
        let keys = random(len, |rng, at| kind(rng.u64(..), at as u64));
        let buffers =
            (&Buffer::from_slice(&keys), &Buffer::from_vec(Vec::from_iter(0..len as u32)));
        sort_pairs(&queue, buffers, buffers)?;
        let (sorted, places) = (buffers.0.to_vec()?, buffers.1.to_vec()?);
        assert!(sorted.iter().zip(&places).all(|(&key, &place)| keys[place as usize] == key));
        assert!(sorted.iter().zip(&places).is_sorted_by(|a, b| a < b));
    }
    Ok(())
}

#[test]
fn floats_and_their_places() -> sycl::Result<()> {
    const SPECIAL: [f64; 6] = [0.0, -0.0, f64::NAN, -f64::NAN, f64::NEG_INFINITY, 1.5];
    let keys = random(3001, |rng, _| {
        SPECIAL.get(rng.usize(..12)).copied().unwrap_or(f64::from_bits(rng.u64(..)))
    });
    let places = Buffer::zeroed(keys.len());
    argsort(&queue(), &keys[..], &places)?;
    assert_holds(
        &places,
        &sorted_by(&Vec::from_iter(0..keys.len()), |&a, &b| keys[a].total_cmp(&keys[b])),
    );
    Ok(())
}

#[test]
fn orders_and_bits() -> sycl::Result<()> {
    let queue = queue();
    let keys = random(if is_tiled(&queue) { TILE + 77 } else { 20_011 }, |rng, _| rng.i32(..));
    let (values, len) = (random(keys.len(), |rng, _| [rng.u8(..), 1, 2]), keys.len());
    for (bits, is_descending) in [(0..32, true), (3..8, false), (13..32, true), (9..9, true)] {
        let rank =
            |at: usize| (u64::from((keys[at] ^ i32::MIN) as u32) % (1 << bits.end)) >> bits.start;
        let mut places = Vec::from_iter(0..len);
        let order = if is_descending {
            places.sort_by_key(|&at| Reverse(rank(at)));
            RadixOrder::DESCENDING.bits(bits.clone())
        } else {
            places.sort_by_key(|&at| rank(at));
            RadixOrder::ASCENDING.bits(bits.clone())
        };
        let output = (&Buffer::zeroed(len), &Buffer::zeroed(len));
        sort_pairs_with(&queue, (&keys[..], &values[..]), output, order)?;
        assert_holds(output.0, &Vec::from_iter(places.iter().map(|&at| keys[at])));
        assert_holds(output.1, &Vec::from_iter(places.iter().map(|&at| values[at])));
    }
    Ok(())
}

#[test]
fn large_values_in_place() -> sycl::Result<()> {
    let items = large(523);
    let keys = Buffer::from_vec(items.iter().map(|item| item.key).collect());
    let values = Buffer::from_slice(&items);
    sort_pairs(&queue(), (&keys, &values), (&keys, &values))?;
    let expected = sorted_by(&items, |a, b| a.key.cmp(&b.key));
    assert_holds(&values, &expected);
    assert_holds(&keys, &Vec::from_iter(expected.iter().map(|item| item.key)));
    Ok(())
}

#[test]
fn values_without_bytes_and_no_keys() -> sycl::Result<()> {
    let (queue, keys, nothing) = (queue(), Buffer::zeroed(3), Buffer::filled(3, ()));
    sort_pairs(&queue, (&[2u8, 3, 1], &nothing), (&keys, &nothing))?;
    assert_holds(&keys, &[1, 2, 3]);
    argsort(&queue, keys.slice(..0), &Buffer::zeroed(0))?;
    let values = Buffer::from_vec(large(0));
    sort_pairs(&queue, (&keys.slice(..0), &values), (&keys.slice(..0), &values))?;
    assert_holds(&values, &[]);
    Ok(())
}

#[test]
fn chains_and_counts() -> sycl::Result<()> {
    let queue = queue();
    let (keys, count) = (Buffer::from_slice(&[5u8, 9, 7, 1, 3]), Buffer::from_slice(&[3]));
    sort_with(&queue, keys.up_to(&count), &keys, RadixOrder::DESCENDING)?;
    assert_holds(&keys, &[9, 7, 5, 1, 3]);
    let recording =
        queue.record(|queue| sort(queue, queue.iter(&keys).map(|key| 10 - key), &keys))?;
    for expected in [[1, 3, 5, 7, 9], [1, 3, 5, 7, 9]] {
        queue.submit(|h| h.replay(&recording))?;
        assert_holds(&keys, &expected);
    }
    Ok(())
}
