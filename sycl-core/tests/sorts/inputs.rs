//! Seeded inputs, and what the checks share.

use std::cmp::Ordering;
use std::fmt::Debug;

use fastrand::Rng;
use sycl::Element;
use sycl::prelude::*;

/// Whether the device takes tiles. Those are shorter than a CPU's runs, and slow on the host.
pub(crate) fn is_tiled(queue: &Queue) -> bool {
    queue.device().has(Aspect::Gpu)
        || std::env::var("SYCL_ALGORITHMS").is_ok_and(|it| it == "tiles")
}

/// Nothing, primes, and lengths around one `tile` and beyond several.
pub(crate) fn lengths(tile: usize) -> [usize; 9] {
    [0, 1, 2, 23, 257, tile - 1, tile, tile + 1, 4 * tile + 13]
}

pub(crate) fn random<T>(len: usize, mut item: impl FnMut(&mut Rng, usize) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|at| item(&mut rng, at)).collect()
}

/// Keys of which many are equal, each with its place.
pub(crate) fn tagged(len: usize) -> Vec<(u32, u32)> {
    random(len, |rng, at| (rng.u32(..=len as u32 / 3), at as u32))
}

pub(crate) fn by_key(a: &(u32, u32), b: &(u32, u32)) -> Ordering {
    a.0.cmp(&b.0)
}

/// It is no order if a key is 0, as `partial_cmp` is none with NaN. Otherwise it is [`by_key`].
pub(crate) fn unruly(a: &(u32, u32), b: &(u32, u32)) -> Ordering {
    let noise = (a.1 ^ b.1.rotate_left(13)).wrapping_mul(0x9e37_79b9) >> 30;
    if a.0 == 0 || b.0 == 0 { noise.cmp(&2) } else { by_key(a, b) }
}

/// An element of 256 bytes, with padding and values that are not valid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Large {
    pub(crate) key: u16,
    pub(crate) is_odd: bool,
    pub(crate) places: [u32; 63],
}

pub(crate) fn large(len: usize) -> Vec<Large> {
    random(len, |rng, at| Large {
        key: rng.u16(..50),
        is_odd: at % 2 == 1,
        places: [at as u32; 63],
    })
}

pub(crate) fn sorted_by<T: Clone>(items: &[T], compare: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort_by(compare);
    items
}

#[track_caller]
pub(crate) fn assert_holds<T: Element + PartialEq + Debug>(buffer: &Buffer<T>, expected: &[T]) {
    let found = buffer.to_vec().unwrap();
    assert_eq!(found.len(), expected.len());
    if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("element {at} of {} is {:?}, not {:?}", found.len(), found[at], expected[at]);
    }
}

#[track_caller]
pub(crate) fn assert_permutation(found: &[(u32, u32)], input: &[(u32, u32)]) {
    assert!(sorted_by(found, Ord::cmp) == sorted_by(input, Ord::cmp), "of {} items", input.len());
}
