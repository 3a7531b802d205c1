//! Collections without a block, whose pointers dangle.

use sycl_tests::prelude::*;

#[test]
#[expect(clippy::bytes_nth, reason = "the iterator is what holds the dangling pointer")]
fn an_empty_string_has_no_bytes_before_or_after_it_grows() {
    let cases = (0..24).map(|at| (at % 3, at % 8));
    agrees_with_host(cases, |(which, place): (usize, usize)| {
        let mut text = String::from(["", "ab", "words"][which]);
        let mut found = [text.bytes().nth(place); 4];
        for (turn, found) in found.iter_mut().enumerate().skip(1).take(place % 4) {
            if (place + turn) % 3 == 0 {
                text.push_str(&"more"[which..]);
            }
            *found = text.bytes().nth(place / turn);
        }
        found
    });
}
