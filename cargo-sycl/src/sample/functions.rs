//! The functions that the sample's kernels call. This file is compiled both into them and into the
//! command, which computes the expected results with it.

/// A value that takes `rounds` iterations of a loop to find.
pub(crate) fn scramble(seed: u32, rounds: u32) -> u32 {
    (0..rounds).fold(seed, |x, round| (x ^ (x >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(round))
}

/// The line at which [`exercise`] panics.
pub(crate) const PANIC_LINE: u32 = line!() + 4;

/// A value that depends on each kind of constant, operation and control flow.
pub(crate) fn exercise(item: u32, items: u32) -> u32 {
    assert!(item < items, "item {item} of {items}");
    let seed = scramble(item, 3 + item % 4);
    let parts = [floats(seed), integers(seed), tables(seed), calls(seed), depth(seed % 7, seed)];
    parts.iter().fold(0, |hash, &part| scramble(hash ^ part, 2))
}

/// Every image of [`exercise`] holds these bits.
pub(crate) const FACTOR: f32 = 1.234_567_9;

fn floats(seed: u32) -> u32 {
    let single = (seed >> 8) as f32 * FACTOR - 9e6;
    let double = f64::from(seed as i32) / 3.7 + 0.1;
    let chosen = if single < 0.5 { -single / 7.0 } else { single.min(5e6) + single.max(1e5) };
    chosen.to_bits() ^ (double as f32).abs().to_bits() ^ (double * 8.0) as i32 as u32
}

fn integers(seed: u32) -> u32 {
    let wide = u128::from(seed).wrapping_mul(0x1234_5678_9abc_def0_0fed_cba9_8765_4321) >> 61;
    let (signed, divisor) = (seed as i32, (seed % 13 + 1) as i32);
    let bits = seed.rotate_left(seed).swap_bytes() ^ seed.count_ones() ^ seed.leading_zeros();
    let narrow = (seed as u8).saturating_add(200) ^ (seed as i16 >> 3).max(-5) as u8;
    let compared = u32::from(signed < 77) | u32::from(seed <= 1 << 30) << 1;
    wide as u32
        ^ ((signed / divisor) ^ (signed % divisor)) as u32
        ^ bits
        ^ u32::from(narrow)
        ^ compared
}

fn tables(seed: u32) -> u32 {
    static ROWS: [(&str, f32, u16); 3] =
        [("one", 0.25, 7), ("three", -1e9, 0), ("fifteen", 0.0, 9)];
    let (name, weight, count) = ROWS[seed as usize % ROWS.len()];
    let mut counts = [0u32; 8];
    for byte in name.bytes() {
        counts[usize::from(byte) % 8] += u32::from(count) + 1;
    }
    match seed >> 4 & 7 {
        0 => weight.to_bits(),
        1 | 5 => counts[seed as usize % 8],
        2 => counts.iter().sum(),
        _ => weight.to_bits() ^ counts[5],
    }
}

fn calls(seed: u32) -> u32 {
    let steps: [&dyn Fn(u32) -> Option<u32>; 2] = [&|x| x.checked_add(seed), &|x| x.checked_sub(9)];
    steps[(seed >> 3 & 1) as usize](seed >> 1).unwrap_or(3)
}

fn depth(levels: u32, seed: u32) -> u32 {
    if levels == 0 { seed } else { depth(levels - 1, seed ^ levels).wrapping_mul(3) ^ levels }
}
