//! The greatest items.

use sycl::algorithms::{Rows, top_k, top_k_by, top_k_of_rows, top_k_with_places};
use sycl::prelude::*;

use crate::inputs::{assert_holds, by_key, large, random, sorted_by, tagged, unruly};
use crate::queue;

#[test]
fn the_first_of_equals_wins() -> sycl::Result<()> {
    let queue = queue();
    let random_keys = |len| Vec::from_iter(tagged(len).into_iter().map(|(key, _)| key));
    let cases =
        [(0, 0), (9, 0), (1, 1), (23, 23), (997, 1), (17_011, 100), (13_309, 1536), (13_309, 3400)];
    let cases = cases.map(|(len, k)| (random_keys(len), k));
    for (keys, k) in cases.into_iter().chain([(vec![5; 7001], 40), ((0..7001).collect(), 40)]) {
        let (output, places) = (Buffer::zeroed(k), Buffer::zeroed(k));
        top_k_with_places(&queue, &keys[..], &output, &places)?;
        let expected =
            &sorted_by(&Vec::from_iter(0..keys.len()), |&a, &b| keys[b].cmp(&keys[a]))[..k];
        assert_holds(&places, expected);
        let (expected, alone) =
            (Vec::from_iter(expected.iter().map(|&at| keys[at])), Buffer::zeroed(k));
        assert_holds(&output, &expected);
        top_k(&queue, &keys[..], &alone)?;
        assert_holds(&alone, &expected);
    }
    Ok(())
}

#[test]
fn chains_floats_and_large_items() -> sycl::Result<()> {
    let queue = queue();
    let values = Buffer::from_slice(&[1.0f32, f32::NAN.abs(), -3.0, f32::INFINITY, 2.0]);
    top_k(&queue, queue.iter(&values).filter(|value| value.is_finite()), &values.slice(3..))?;
    assert_holds(&values.slice(3..), &[2.0, 1.0]);
    top_k(&queue, &values, &values.slice(..1))?;
    assert!(values.get(0)?.is_nan());

    let (items, output) = (tagged(13_309), Buffer::filled(3400, (0, 0)));
    top_k_by(&queue, &items[..], &output, by_key)?;
    assert_holds(&output, &sorted_by(&items, |a, b| by_key(b, a))[..3400]);

    let items = large(1009);
    let output = Buffer::filled(30, items[0]);
    top_k_by(&queue, &items[..], &output, |a, b| a.key.cmp(&b.key))?;
    assert_holds(&output, &sorted_by(&items, |a, b| b.key.cmp(&a.key))[..30]);
    Ok(())
}

#[test]
fn of_rows() -> sycl::Result<()> {
    let queue = queue();
    for (rows, width, k) in [(0, 4, 0), (3, 4, 0), (70, 61, 5), (2, 7001, 3)] {
        let keys = random(rows * width, |rng, _| rng.i16(-99..99));
        let (output, places) = (Buffer::zeroed(rows * k), Buffer::zeroed(rows * k));
        top_k_of_rows(&queue, &keys[..], Rows(width), &output, &places)?;
        let best = |row: &[i16]| {
            sorted_by(&Vec::from_iter(row.iter().copied().zip(0..)), |a, b| b.0.cmp(&a.0))
                .into_iter()
                .take(k)
        };
        let (keys, columns): (Vec<_>, Vec<usize>) = keys.chunks(width).flat_map(best).unzip();
        assert_holds(&output, &keys);
        assert_holds(&places, &columns);
    }
    Ok(())
}

#[test]
fn no_order_gives_items_from_different_places() -> sycl::Result<()> {
    let items = random(5003, |rng, at| (rng.u32(..3), at as u32));
    for k in [50, 2400] {
        let output = Buffer::filled(k, (9, 9));
        top_k_by(&queue(), &items[..], &output, unruly)?;
        let found = sorted_by(&output.to_vec()?, |a, b| a.1.cmp(&b.1));
        assert!(found.is_sorted_by(|a, b| a.1 < b.1));
        assert!(found.iter().all(|item| by_key(item, &items[item.1 as usize]).is_eq()));
    }
    Ok(())
}
