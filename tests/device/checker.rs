//! The checker is silent on the rest of the suite. `sycl-core/tests/checker/` has what it must find.

#[test]
#[cfg_attr(debug_assertions, ignore = "runs the suite again, which is quick only when optimised")]
fn finds_nothing_in_the_suite() {
    let about_other_devices = ["capabilities::", "devices::", "driver_cache::", "level_zero::"];
    let too_slow = ["images::", "beyond_32_bits"];
    let race_on_purpose = ["races::"];
    let skip = [&about_other_devices[..], &too_slow, &race_on_purpose].concat();
    sycl_tests::checker::pass_all_but(&skip);
}
