//! The merge sort, and `merge`.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;

use sycl::algorithms::{argsort_by, merge, merge_by, sort_by, sort_by_key};
use sycl::prelude::*;

use crate::inputs::{
    assert_holds, assert_permutation, by_key, large, lengths, random, sorted_by, tagged, unruly,
};
use crate::queue;

/// A GPU's, for elements of 8 bytes.
const TILE: usize = 256 * 13;

#[test]
fn a_sort_is_stable() -> sycl::Result<()> {
    let queue = queue();
    for (index, len) in lengths(TILE).into_iter().chain([2 * TILE + 1]).enumerate() {
        let items = tagged(len);
        let input = Buffer::from_slice(&items);
        let output = if index % 3 == 2 { Buffer::filled(len, (0, 0)) } else { input.share() };
        sort_by(&queue, &input, &output, by_key)?;
        assert_holds(&output, &sorted_by(&items, by_key));
    }
    Ok(())
}

#[test]
fn ordered_inputs() -> sycl::Result<()> {
    let (queue, len) = (queue(), 2 * TILE as u32 - 5);
    for key in [|_| 7, |at| at / 3, |at: u32| !at / 3] {
        let items = Vec::from_iter((0..len).map(|at| (key(at), at)));
        let buffer = Buffer::from_slice(&items);
        sort_by(&queue, &buffer, &buffer, by_key)?;
        assert_holds(&buffer, &sorted_by(&items, by_key));
    }
    Ok(())
}

#[test]
fn elements_of_any_size() -> sycl::Result<()> {
    let queue = queue();
    let nothing = Buffer::filled(5000, ());
    sort_by(&queue, &nothing, &nothing, |_, _| Ordering::Less)?;
    merge_by(&queue, &nothing.slice(..9), &nothing.slice(9..), &nothing, Ord::cmp)?;
    assert_holds(&nothing, &[(); 5000]);

    let colours = random(4409, |rng, _| [rng.u8(..9), rng.u8(..9), rng.u8(..)]);
    let buffer = Buffer::from_slice(&colours);
    sort_by_key(&queue, &buffer, &buffer, |&[a, b, _]| (Reverse(a), b))?;
    assert_holds(&buffer, &sorted_by(&colours, |x, y| y[0].cmp(&x[0]).then(x[1].cmp(&y[1]))));

    let items = large(1009);
    let (buffer, places) = (Buffer::from_slice(&items), Buffer::zeroed(items.len()));
    argsort_by(&queue, &buffer, &places, |a, b| a.key.cmp(&b.key))?;
    sort_by_key(&queue, &buffer, &buffer, |item| item.key)?;
    let expected = sorted_by(&items, |a, b| a.key.cmp(&b.key));
    assert_holds(&buffer, &expected);
    assert_holds(&places, &Vec::from_iter(expected.iter().map(|item| item.places[0] as usize)));

    let merged = Buffer::filled(2 * items.len(), items[0]);
    merge_by(&queue, &buffer, &buffer, &merged, |a, b| a.key.cmp(&b.key))?;
    assert_holds(&merged, &sorted_by(&expected.repeat(2), |a, b| a.key.cmp(&b.key)));
    Ok(())
}

#[test]
fn chains_views_and_counts() -> sycl::Result<()> {
    let queue = queue();
    let values = Buffer::from_slice(&[4u32, 8, 1, 9, 6, 3]);
    let places = Buffer::filled(4, 9);
    argsort_by(&queue, queue.iter(&values).filter(|value| value % 2 == 0), &places, |a, b| {
        b.cmp(a)
    })?;
    assert_holds(&places, &[1, 2, 0, 9]);
    sort_by_key(&queue, values.up_to(&Buffer::from_slice(&[3])), &values, |&value| value)?;
    assert_holds(&values, &[1, 4, 8, 9, 6, 3]);
    let others = values.step_by(2);
    sort_by_key(&queue, queue.iter(&others).map(|value| 10 - value), &others, |&value| value)?;
    assert_holds(&values, &[2, 4, 4, 9, 9, 3]);
    Ok(())
}

#[test]
fn a_merge_is_stable() -> sycl::Result<()> {
    let queue = queue();
    for (left, right) in [(0, 0), (0, 5), (1, 0), (1, TILE), (TILE - 7, 7), (2 * TILE + 3, 4099)] {
        let mut items = tagged(left + right);
        items[..left].sort_by(by_key);
        items[left..].sort_by(by_key);
        let buffer = Buffer::from_slice(&items);
        merge_by(&queue, &buffer.slice(..left), &buffer.slice(left..), &buffer, by_key)?;
        assert_holds(&buffer, &sorted_by(&items, by_key));
    }
    let floats = Buffer::zeroed(5);
    merge(&queue, &[-0.0f32, 1.0, f32::NAN.abs()], &[-2.0, 0.0], &floats)?;
    let bits = [-2.0f32, -0.0, 0.0, 1.0, f32::NAN.abs()].map(f32::to_bits);
    assert!(floats.to_vec()?.into_iter().map(f32::to_bits).eq(bits));
    Ok(())
}

#[test]
fn no_order_gives_a_permutation() -> sycl::Result<()> {
    let queue = queue();
    for (len, keys) in [(61, 1), (4 * TILE + 13, 1), (4 * TILE + 13, 20)] {
        let items = random(len, |rng, at| (rng.u32(..keys), at as u32));
        let (input, output) = (Buffer::from_slice(&items), Buffer::filled(len, (0, 0)));
        sort_by(&queue, &input, &output, unruly)?;
        assert_permutation(&output.to_vec()?, &items);
        merge_by(&queue, &input.slice(..len / 2), &input.slice(len / 2..), &output, unruly)?;
        assert_permutation(&output.to_vec()?, &items);
    }
    Ok(())
}

/// The splits that crossed in one replay must not be remembered in the next.
#[test]
fn a_replay_starts_afresh() -> sycl::Result<()> {
    let (queue, len) = (queue(), 2 * TILE + 9);
    let buffer = Buffer::filled(len, (0, 0));
    let recording = queue.record(|queue| sort_by(queue, &buffer, &buffer, unruly))?;
    let replay = |keys: Range<u32>| {
        let items = random(len, |rng, at| (rng.u32(keys.clone()), at as u32));
        queue.submit(|h| h.copy(&Buffer::from_slice(&items), &buffer))?;
        queue.submit(|h| h.replay(&recording)).map(|_| items)
    };
    replay(0..1)?;
    let items = replay(1..999)?;
    assert_holds(&buffer, &sorted_by(&items, by_key));
    Ok(())
}

#[test]
fn a_panic_comes_out_of_the_output() -> sycl::Result<()> {
    let (queue, output) = (queue(), Buffer::zeroed(9000));
    let input = queue.iter(0..9000).map(|at| if at == 7000 { f32::NAN } else { at as f32 });
    sort_by(&queue, input, &output, |a, b| a.partial_cmp(b).unwrap())?;
    assert_eq!(output.to_vec().unwrap_err().kind(), sycl::ErrorKind::KernelPanic);
    assert!(queue.wait().is_err());
    Ok(())
}
