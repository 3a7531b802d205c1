//! Map, reduce and histogram.

use sycl::algorithms::{histogram, map, reduce};
use sycl_tests::prelude::*;

use super::{lengths, random};

pub(super) fn map_and_reduce(queue: &Queue) -> sycl::Result<()> {
    let fraction = |bits: u32| (bits >> 8) as f32 / 16_777_216.0;
    for len in lengths(queue) {
        let (bits, fractions) = (random(len), Buffer::zeroed(len));
        map(queue, Buffer::from_slice(&bits), &fractions, fraction)?;
        assert_holds(&fractions, bits.iter().copied().map(fraction))?;

        let sum = || {
            let total = Buffer::filled(1, f32::NAN);
            reduce(queue, &fractions, &total, 0.0, |a, b| a + b)?;
            total.get(0)
        };
        let exact: f64 = bits.iter().map(|&bits| f64::from(fraction(bits))).sum();
        assert!((f64::from(sum()?) - exact).abs() <= 2e-6 * exact, "{} is not {exact}", sum()?);
        assert_eq!(sum()?.to_bits(), sum()?.to_bits());
    }
    Ok(())
}

pub(super) fn histograms(queue: &Queue) -> sycl::Result<()> {
    for len in lengths(queue) {
        let values: Vec<_> =
            random(len).into_iter().map(|bits| (bits >> (bits % 16)) as u16).collect();
        let input = Buffer::from_slice(&values);
        // Copies of a few counters, and more than work-group memory holds. Some values fall in no bin.
        for bins in [0, 100, 20_000] {
            let (counts, mut expected) = (Buffer::filled(bins, 7), vec![0; 1 << 16]);
            histogram(queue, &input, &counts, |value| usize::from(value / 3))?;
            values.iter().for_each(|&value| expected[usize::from(value / 3)] += 1);
            assert_holds(&counts, expected.into_iter().take(bins))?;
        }
    }
    Ok(())
}
