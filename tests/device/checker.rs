//! The checker is silent on the rest of the suite. `sycl-core/tests/checker/` has what it must find.

#[test]
#[cfg_attr(debug_assertions, ignore = "runs the suite again, which is quick only when optimised")]
fn finds_nothing_in_the_suite() {
    let about_other_devices = ["capabilities::", "devices::", "driver_cache::", "level_zero::"];
    let too_slow = ["images::", "beyond_32_bits"];
    let wrong_on_purpose = ["races::checks_of_", "races::the_value_that_is_checked"];
    let skip = [&about_other_devices[..], &too_slow, &wrong_on_purpose].concat();
    sycl_tests::checker::pass_all_but(&skip);
}
