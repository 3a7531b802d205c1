//! Runs a unit test on each usable Vulkan device.

use std::env;
use std::io::{self, Write};

use crate::adapter::{self, VulkanAdapter};
use crate::api;

pub(crate) fn on_each_adapter(test: impl Fn(VulkanAdapter)) {
    let adapters = api::instance().and_then(adapter::all).unwrap_or_default();
    if adapters.iter().all(Result::is_err) {
        assert!(env::var("CI").as_deref() != Ok("true"), "no Vulkan device");
        // Past the harness's capture, so that it is seen.
        let _ = writeln!(io::stderr(), "SKIPPED, no Vulkan device");
    }
    adapters.into_iter().flatten().for_each(test);
}
