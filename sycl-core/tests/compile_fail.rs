//! Each rule that the types enforce, with what rustc says about it.
//!
//! After a change of toolchain, `TRYBUILD=overwrite` rewrites the expected messages.

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
