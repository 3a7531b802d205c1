//! Calls into other crates.

use sycl_tests::library;
use sycl_tests::prelude::*;

use super::random_words;

#[test]
fn a_function_and_its_table_in_a_library() {
    on_each_device(|queue| {
        let primes =
            library::map(queue, &Buffer::from_slice(&[0, 13, 36, 37]), library::next_prime)?;
        assert_holds(&primes, [Some(2), Some(17), Some(37), None])
    });
}

#[test]
fn functions_that_are_compiled_into_the_standard_library() {
    agrees_with_host(random_words(200), |word| {
        let letter = char::from_u32(word as u32 % 0x600).unwrap_or('?');
        let bytes = (word & 0x7f7f_7f7f_7fff_bfdf).to_le_bytes();
        let valid = str::from_utf8(&bytes).map(str::len).map_err(|error| error.valid_up_to());
        (letter.is_alphabetic(), letter.is_whitespace(), valid, word.isqrt())
    });
}

#[test]
fn a_published_crate() {
    agrees_with_host(random_words(100), |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut deck = [0u8, 1, 2, 3, 4, 5];
        rng.shuffle(&mut deck);
        (deck, rng.i32(-5..100), rng.alphanumeric(), rng.bool())
    });
}
