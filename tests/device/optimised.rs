//! The part of the device suite that rustc's optimisations affect most, for a quick run with
//! `--release`.

mod access_patterns;
mod barriers;
mod bounds;
mod checker;
mod destructors;
#[expect(dead_code, reason = "the rest of the suite uses the rest")]
mod ids;
mod level_zero;
mod locks;
mod panics;
#[path = "language/short_variants.rs"]
mod short_variants;
mod stray_f64;

#[test]
fn images_are_valid() {
    sycl_tests::images::validate_own();
}
