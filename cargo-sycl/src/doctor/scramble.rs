/// A value that takes `rounds` turns of a loop to find. The doctor's kernel is given this same text.
pub(crate) fn scramble(seed: u32, rounds: u32) -> u32 {
    (0..rounds).fold(seed, |x, round| (x ^ (x >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(round))
}
