//! Iterators, slices and strings.

use sycl_tests::prelude::*;

use super::random_words;

#[test]
fn adapters_and_consumers() {
    agrees_with_host(0..30u32, |n| {
        let squares = (0..n).map(|i| i * i);
        let running = squares.clone().scan(0, |sum, x| {
            *sum += x;
            Some(*sum)
        });
        let mut peekable = (1..=n).filter(|i| i % 3 != 0).peekable();
        let mut gaps = 0;
        while let Some(i) = peekable.next() {
            gaps += peekable.peek().map_or(0, |next| next - i);
        }
        (
            squares.clone().rev().skip(2).step_by(3).sum::<u32>(),
            running.take_while(|&sum| sum < 500).last(),
            (0..n).flat_map(|i| 0..i % 4).chain([9]).enumerate().max_by_key(|&(_, x)| x % 9),
            squares.clone().zip([3, 1, 2].into_iter().cycle()).position(|(a, b)| a % 7 == b + 1),
            squares.clone().try_fold(1u8, |product, x| product.checked_mul(x as u8 % 5 + 1)),
            squares.map(|x| x as f32 * 0.1).reduce(|a, b| a + b),
            gaps,
        )
    });
}

#[test]
fn slices_of_a_private_array() {
    agrees_with_host(random_words(100), |word| {
        let (mut bytes, cut) = (word.to_le_bytes(), (word % 9) as usize);
        let mut wide = bytes.map(u32::from);
        let (left, right) = wide.split_at_mut(cut);
        left.reverse();
        left.iter_mut().zip(right.iter()).for_each(|(a, b)| *a += b);
        if let [first, .., last] = right {
            std::mem::swap(first, last);
        }
        wide.copy_within(..cut / 2, 3);
        wide.copy_within(cut.., 0);
        bytes[..cut / 3].fill(7);
        bytes.rotate_left(cut);
        let rising = wide.windows(2).filter(|pair| pair[0] < pair[1]).count();
        let largest = wide.chunks(3).map(|chunk| chunk.iter().sum::<u32>()).max();
        (wide, bytes, rising, largest, wide.get(cut).copied(), wide[..cut].contains(&wide[0]))
    });
}

#[test]
fn slices_of_a_buffer() {
    fn survey(sorted: &[u16], i: usize) -> (Result<usize, usize>, usize, u32, Option<u16>) {
        let below = sorted.partition_point(|&x| usize::from(x) < 5 * i);
        #[allow(unknown_lints, clippy::chunks_exact_to_as_chunks, reason = "it is under test")]
        let sum = sorted[..below].chunks_exact(4).map(|chunk| u32::from(chunk[3] - chunk[0])).sum();
        (sorted.binary_search(&(i as u16)), below, sum, sorted.iter().rev().nth(i).copied())
    }
    on_each_device(|queue| {
        let sorted: Vec<u16> = (0..150).map(|i| i * i / 20 + i).collect();
        let input = Buffer::from_slice(&sorted);
        let found = queue.collect(|h| {
            let input = h.read(&input);
            h.parallel_map(200, move |i| survey(input.as_slice(), i))
        })?;
        assert_holds(&found, (0..200).map(|i| survey(&sorted, i)))
    });
}

#[test]
fn comparing_byte_arrays_and_slices() {
    let inputs = random_words(200).map(|word| (word & 0x0101_0000_8000_0001).to_le_bytes());
    agrees_with_host(inputs, |bytes| {
        let (other, len) = ([1, 0, 0, 0x80, 0, 0, 1, 1], usize::from(bytes[6]) * 3 + 2);
        (
            bytes == other,
            bytes.cmp(&other),
            bytes[..len] == other[..5],
            bytes[..len].cmp(&other[..len]),
        )
    });
}

#[test]
fn strings_in_constant_tables() {
    const WORDS: [&str; 4] = ["", "kernel", "größe 12", "a b c"];
    agrees_with_host(0..4usize, |i| {
        let word = WORDS[i];
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        (word.len(), word.chars().last(), word.starts_with("ker"), word == WORDS[3 - i / 2], digits)
    });
}
