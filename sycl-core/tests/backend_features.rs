//! The cargo features of the back ends. `cargo xtask test` also runs this with all of them off.

use sycl::{Device, ErrorKind};

#[test]
fn a_back_end_that_is_compiled_out_names_its_feature() {
    for (name, is_enabled) in [
        ("cuda", cfg!(feature = "cuda")),
        ("level-zero", cfg!(feature = "level-zero")),
        ("vulkan", cfg!(feature = "vulkan")),
        ("opencl", cfg!(feature = "opencl")),
        ("cpu", cfg!(feature = "cpu")),
    ] {
        let reason = format!("{name}: this program was built without the cargo feature `{name}`");
        let selector = if is_enabled { format!("{name}:99") } else { name.into() };
        let error = Device::select(&selector).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        assert_eq!(error.to_string().contains(&reason), !is_enabled, "{error}");
    }
}

#[test]
fn the_host_needs_no_feature() {
    assert_eq!(Device::select("host").unwrap().selector(), "host:0");
}
