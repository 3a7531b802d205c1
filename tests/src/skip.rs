//! Reports tests and devices that are skipped.

use std::io::Write;

/// Prints past the test runner's capture, so that it is seen when the test passes.
pub fn announce(what: &str) {
    let _ = writeln!(std::io::stderr().lock(), "SKIPPED: {what}");
}

/// For something that CI must have and a user's machine may lack.
#[track_caller]
pub fn missing(what: &str) {
    assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "CI=true forbids skipping {what}");
    announce(what);
}
