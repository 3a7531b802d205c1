//! Code that rustc wrote for the host's processor and its C library.

use std::ffi::CStr;
use std::hint::{black_box, spin_loop};

use sycl_tests::prelude::*;

use super::random_words;

#[test]
fn hints_and_c_strings_and_comparisons_of_bytes() {
    agrees_with_host(random_words(200), |word| {
        spin_loop();
        let (bytes, len) =
            (black_box(word & 0x0003_0101_0301_0183).to_le_bytes(), word as usize % 5);
        let (left, right) = (&bytes[..len], &bytes[3..3 + len]);
        // SAFETY: the last byte is zero.
        let text = unsafe { CStr::from_ptr(bytes.as_ptr().cast()) };
        (left == right, left.cmp(right), text.count_bytes())
    });
}

#[test]
fn a_device_has_none_of_the_processors_optional_features() {
    on_each_device(|queue| {
        let detect = |_: u32| {
            cfg_select! {
                target_arch = "aarch64" => {{
                    use std::arch::is_aarch64_feature_detected;
                    [is_aarch64_feature_detected!("aes"), is_aarch64_feature_detected!("neon")]
                }}
                _ => { [is_x86_feature_detected!("aes"), is_x86_feature_detected!("sse2")] }
            }
        };
        let found = sycl_tests::library::map(queue, &Buffer::from_slice(&[0]), detect)?;
        let is_host = queue.device().backend() == sycl::BackendKind::Host;
        assert_holds(
            &found,
            [if is_host { detect(0) } else { [cfg!(target_feature = "aes"), true] }],
        )
    });
}
