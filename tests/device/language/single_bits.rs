//! Values that can only be 0 or 1, whose products optimisers turn into selects.

use sycl_tests::prelude::*;

use super::pairs;

static ROWS: [[u32; 3]; 4] = [[2, 3, 5], [7, 11, 13], [17, 19, 23], [29, 31, 37]];

/// Each has other bits set than the one that a case below takes.
const WORDS: [u64; 14] = [0, 1, 2, 3, 4, 6, 128, 254, 1 << 15, 1 << 31, 1 << 32, 1 << 63, !0, !1];

#[test]
fn a_bit_chooses_a_row() {
    agrees_with_host(pairs(&WORDS), |(a, b)| ROWS[a as usize % 2][b as usize % 3]);
}

/// Each bit has a word of its own, so that no optimiser merges two cases.
#[test]
fn a_bit_is_a_factor_however_it_is_made() {
    let two = Specialised::new(2u32);
    let inputs = pairs(&WORDS).map(|(a, b)| ([a; 10], b));
    agrees_with_host(inputs, move |(a, b): ([u64; 10], u64)| {
        let bits = [
            a[0] as usize % 2 + 2,
            usize::from(a[1] as u8 >> 7),
            usize::from(a[2] as u16 >> 15),
            usize::from((a[3] as i8) < 0),
            (a[4] >> 2) as usize % 2,
            (a[5] as u32 % two.get()) as usize,
            (a[6] & u64::from(two.get() - 1)) as usize,
        ];
        let rows = bits.map(|bit| ROWS[bit][b as usize % 3]);
        let diagonal = ROWS[a[7] as usize % 2][a[7] as usize % 2];
        (rows, diagonal, (a[8] & 1) * b, (a[9] as u32 & 1) * b as u32, a)
    });
}

#[test]
fn a_bit_is_a_factor_after_a_branch() {
    let inputs = pairs(&WORDS).map(|(a, b)| ([a, b, a ^ b, b >> 1], b));
    agrees_with_host(inputs, |(words, b): ([u64; 4], u64)| {
        let row = if words[0] & 1 == 0 { words[(b % 7) as usize / 2] } else { 9 };
        ROWS[row as usize % 2][b as usize % 3]
    });
}

#[test]
fn the_low_bit_of_an_ordering() {
    agrees_with_host(pairs(&WORDS), |(a, b)| {
        let differ = (a as u8).cmp(&(b as u8)) as usize % 2;
        (ROWS[differ][b as usize % 3], (a as u32).cmp(&(b as u32)) as u32 & 1 == 0)
    });
}
