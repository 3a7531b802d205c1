//! A crate that chooses SIMD code by run-time feature detection, and caches its choice.

use crc32fast::Hasher;
use sycl_tests::prelude::*;

/// Indexing keeps the hashers in memory, where their choice of code cannot be folded.
fn by_first_byte(bytes: &[u8]) -> [u32; 2] {
    let mut hashers = [Hasher::new(), Hasher::new()];
    for chunk in bytes.chunks(200) {
        hashers[usize::from(chunk[0] % 2)].update(chunk);
    }
    hashers.map(Hasher::finalize)
}

#[test]
fn crc32_takes_its_portable_path() {
    let bytes: Vec<u8> = (0..2000u32).map(|i| (i * i / 7) as u8).collect();
    let sums = |bytes: &[u8], i: usize| {
        let bytes = &bytes[i..i * 50];
        (crc32fast::hash(bytes), by_first_byte(bytes))
    };
    on_each_device(|queue| {
        let input = Buffer::from_slice(&bytes);
        let found = queue.collect(|h| {
            let input = h.read(&input);
            h.parallel_map(40, move |i| sums(input.as_slice(), i))
        })?;
        assert_holds(&found, (0..40).map(|i| sums(&bytes, i)))
    });
}
