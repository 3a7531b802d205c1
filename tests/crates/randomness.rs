//! `rand` and its generators.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_pcg::Pcg64;
use rand_xoshiro::Xoshiro256PlusPlus;
use sycl_tests::prelude::*;

fn draw(rng: &mut impl Rng) -> (u64, f32, i32, f32) {
    (rng.random(), rng.random(), rng.random_range(-5..1000), rng.random_range(1.0..2.5))
}

#[test]
fn xoshiro_and_pcg() {
    agrees_with_host(0..100, |seed| {
        let mut xoshiro = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut deck = [0u8, 1, 2, 3, 4, 5, 6];
        deck.shuffle(&mut xoshiro);
        xoshiro.jump();
        (deck, draw(&mut xoshiro), draw(&mut Pcg64::seed_from_u64(seed)))
    });
}

/// This one takes its SSE2 path.
#[test]
fn chacha() {
    agrees_with_host(0..100, |seed| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        (0..80).fold(0, |sum, _| sum ^ rng.next_u32())
    });
}

#[test]
fn the_standard_generator() {
    agrees_with_host(0..100, |seed| StdRng::seed_from_u64(seed).next_u64());
}
